//! Six questions on whether a person can understand this setup, each answered from evidence.

use std::path::Path;

use super::Status::Fail;
use super::{Check, Inventory};
use crate::config::{self, Layer, Settings};
use crate::hook::wiring;
use crate::store::tables::rows::Call;
use crate::transcript::claude::layout;
use crate::transcript::{Event, Transcript, short_id};
use crate::{tally, text};

const TOOLS_ON_A_SCREEN: usize = 40;
pub const TOO_OPAQUE_FROM: usize = 2;

/// `calls` are those of the recent past, and `traced` is the session to follow.
pub fn audit(
    settings: &Settings,
    cwd: &Path,
    calls: &[Call],
    traced: Option<&Transcript>,
    vaulted: usize,
) -> [Check; 6] {
    let inventory = Inventory::take(cwd);
    let fault = |applies: bool, fault: &str| applies.then(|| fault.to_owned());
    let set: Vec<String> = settings
        .values()
        .into_iter()
        .map(|(key, _)| (settings.layer_of(&key), key))
        .filter(|(layer, _)| *layer != Layer::Default)
        .map(|(layer, key)| format!("{key} ({layer})"))
        .collect();
    let mode = inventory
        .valid_settings()
        .rev()
        .find_map(|settings| settings.mode.as_deref())
        .unwrap_or("the client's default");
    let (allow, deny) = inventory
        .valid_settings()
        .fold((0, 0), |(allow, deny), settings| (allow + settings.allow.len(), deny + settings.deny.len()));
    let is_guarded = inventory.has_plugin()
        || inventory
            .valid_settings()
            .flat_map(|settings| &settings.hooks)
            .any(|hook| hook.event == "PreToolUse" && wiring::is_ours(&hook.command));
    let tools = tally::distinct(calls.iter().map(|call| &call.tool)).len();
    let days = layout::retention_days(&config::claude_folder());
    let skills: Vec<_> = inventory.skills.iter().chain(&inventory.plugin_skills).collect();
    let trace = traced.and_then(trace);
    [
        Check::pass(
            "1. The order of config layers is easy to state",
            format!("default < user < project < local < environment < flags. Set: {}", text::some_of(&set, 8)),
        )
        .unless(Fail, settings.problems.clone(), "Mend the config that cannot be read."),
        Check::pass(
            "2. Permission is decided ahead of execution",
            format!(
                "mode: {mode}; {allow} allow and {deny} deny rules; guards {}",
                if is_guarded { "wired" } else { "not wired" }
            ),
        )
        .unless(Fail, fault(mode == "bypassPermissions", "permissions are bypassed"), "Choose another mode."),
        Check::pass(
            "3. The tool list fits one screen",
            format!(
                "{} used in 30 days; {} configured",
                text::count(tools, "tool"),
                text::count(inventory.mcp_servers(), "MCP server")
            ),
        )
        .unless(
            Fail,
            fault(tools > TOOLS_ON_A_SCREEN, &format!("{tools} tools were used in 30 days")),
            "`harness query tools-used` shows which servers could go.",
        ),
        Check::pass(
            "4. Skills come from visible files",
            text::some_of(&skills.iter().map(|skill| skill.path.display().to_string()).collect::<Vec<_>>(), 3),
        )
        .unless(
            Fail,
            skills
                .iter()
                .filter(|skill| skill.description.is_empty())
                .map(|skill| format!("{} does not say what it does", skill.path.display())),
            "Give it a description.",
        ),
        Check::pass(
            "5. Every run leaves a transcript",
            format!("the client keeps them for {days} days; the vault has {}", text::count(vaulted, "file")),
        )
        .unless(
            Fail,
            fault(days <= 30 && vaulted == 0, &format!("they are deleted after {days} days, and the vault has none")),
            "Run `harness index`, or `harness install`.",
        ),
        Check::pass("6. One prompt can be followed to its answer", trace.clone().unwrap_or_default()).unless(
            Fail,
            fault(trace.is_none(), "no session here has a prompt with an answer"),
            "Run a session in this project, or name one: --audit SESSION.",
        ),
    ]
}

fn trace(transcript: &Transcript) -> Option<String> {
    let events: Vec<&Event> = transcript.live().collect();
    let answer = events.iter().rposition(|event| event.reply().is_some())?;
    let prompt = events[..answer].iter().rposition(|event| event.prompt().is_some_and(|prompt| prompt.is_request()))?;
    let steps: Vec<String> = events[prompt..answer]
        .iter()
        .filter_map(|event| event.call())
        .map(|call| format!("{} {}", call.tool, call.outcome))
        .collect();
    Some(format!(
        "prompt at {}:{}, then calls: {}, then the answer at line {}",
        short_id(&transcript.session),
        events[prompt].mark.line,
        text::some_of(&steps, 8),
        events[answer].mark.line
    ))
}
