//! Which events the hook is wired to. The installer and the plugin's `hooks/hooks.json` both come from this table.

use serde_json::{Value, json};

use super::Component::{self, Continuity, Guards};
use crate::client::hooks::host::HookEvent::{self, *};
use crate::client::hooks::host::HookHost;
use crate::support::text;

const TEST: &str = "test -x ";
const THEN: &str = "; exec ";

pub struct Wire {
    pub event: HookEvent,
    matcher: Option<&'static str>,
    serves: &'static [Component],
}

const fn wire(event: HookEvent, matcher: Option<&'static str>, serves: &'static [Component]) -> Wire {
    Wire { event, matcher, serves }
}

const WIRES: [Wire; 13] = [
    wire(SessionStart, None, &[Continuity]),
    wire(UserPromptSubmit, None, &[Continuity]),
    wire(PreToolUse, None, &[Guards, Continuity]),
    wire(PostToolUse, Some("Bash|PowerShell|Write|Edit|MultiEdit|NotebookEdit|Skill|apply_patch"), &[Continuity]),
    wire(PostToolUseFailure, None, &[Guards, Continuity]),
    wire(PermissionDenied, None, &[Guards]),
    wire(Notification, None, &[Continuity]),
    wire(PreCompact, None, &[Continuity]),
    wire(Stop, None, &[Continuity]),
    wire(SubagentStop, None, &[Guards]),
    wire(ConfigChange, None, &[Guards]),
    wire(PostModelSwitch, None, &[Guards]),
    wire(SessionEnd, None, &[Guards, Continuity]),
];

pub fn wires(host: &HookHost, only: Option<Component>) -> impl Iterator<Item = &'static Wire> {
    WIRES.iter().filter(move |wire| host.has_event(wire.event) && only.is_none_or(|only| wire.serves.contains(&only)))
}

impl Wire {
    /// One entry of the event's list in a settings file.
    pub fn entry(&self, host: &HookHost, command: &str) -> Value {
        // Codex allows the end of a session three seconds at most.
        let mut hook =
            json!({ "type": "command", "command": command, "timeout": if self.event == SessionEnd { 3 } else { 20 } });
        if let Some((key, value)) = (host.hook_option)(self.event) {
            hook[key] = value;
        }
        self.matcher.map_or(json!({ "hooks": [hook] }), |matcher| json!({ "matcher": matcher, "hooks": [hook] }))
    }
}

/// A command line that does nothing once `program` is gone. Otherwise the hook would fail, and block every tool.
pub fn if_present(program: &str, line: &str, event: HookEvent) -> String {
    let notice = json!({
        "systemMessage": format!(
            "{program} is missing, so the guards and hooks of harness are off. Run `harness install` again, or take \
             its entries out of the hooks in your settings."
        ),
    });
    let otherwise = match event {
        SessionStart => text::shell_words(&["exec", "printf", "%s", &notice.to_string()]),
        _ => "exit 0".to_owned(),
    };
    format!("{TEST}{} || {otherwise}{THEN}{line}", text::shell_words(&[program]))
}

/// What `if_present` was given to run.
pub fn without_test(command: &str) -> &str {
    command.strip_prefix(TEST).and_then(|rest| rest.rsplit_once(THEN)).map_or(command, |(_, line)| line)
}

/// Whether a hook's command line is one that harness wrote.
pub fn is_ours(command: &str) -> bool {
    let words = shlex::split(without_test(command)).unwrap_or_default();
    let program = words.first().map(|program| crate::support::paths::file_name(program).trim_end_matches(".exe"));
    program == Some("harness-hook") || (program == Some("harness") && words.get(1).is_some_and(|word| word == "hook"))
}

#[test]
fn the_plugin_wires_the_same_events() {
    let missing = json!({
        "systemMessage": "The harness plugin cannot find the harness program on PATH, so its guards and hooks are off. \
                          The README of the plugin says how to install it.",
    });
    let host = &crate::client::claude::host::HOST;
    let hooks = wires(host, None).map(|wire| {
        let (thin, otherwise) = match wire.event {
            PreToolUse => {
                ("command -v harness-hook >/dev/null && exec harness-hook --event PreToolUse; ", String::new())
            }
            SessionStart => ("", format!(" else echo '{missing}';")),
            _ => ("", String::new()),
        };
        let command = format!(
            "{thin}if command -v harness >/dev/null; then exec harness hook --event {};{otherwise} fi",
            wire.event
        );
        (wire.event.to_string(), json!([wire.entry(host, &command)]))
    });
    crate::support::testing::assert_generated(
        "hooks/hooks.json",
        &format!("{:#}\n", json!({ "hooks": hooks.collect::<serde_json::Map<_, _>>() })),
    );
}
