//! Whether what the agent reads is within its budgets, well formed, and points at things that exist.

use std::path::Path;

use anyhow::Result;

use super::Status::{Fail, Warn};
use super::inventory::{CONTEXT_BUDGET, Skill};
use super::{Check, Inventory};
use crate::config::Settings;
use crate::failure::not_found;
use crate::git::Repository;
use crate::notes::Severity;
use crate::notes::checkpoint::{Checkpoint, references, verify};
use crate::notes::front_matter::FrontMatter;
use crate::notes::memory::{self, Memories};
use crate::notes::outline::Outline;
use crate::{fs, paths, platform, tally, text};

const INSTRUCTION_LINES: usize = 30;
const DESCRIPTION_CHARS: usize = 400;

pub fn checks(settings: &Settings, inventory: &Inventory, store: &Path) -> Vec<Check> {
    let root = &inventory.root;
    let config = &settings.config.checkpoint;
    let loaded: usize = inventory.always_loaded().iter().map(|loaded| loaded.characters).sum();
    let size = format!("{} are loaded into every session", text::count(loaded, "character"));
    let mut checks = vec![Check::pass("context", &size).unless(
        Warn,
        (loaded > CONTEXT_BUDGET).then_some(size.clone()),
        "`harness doctor --budget` shows what to trim.",
    )];
    if let Ok(instructions) = fs::read_text(&root.join("CLAUDE.md")) {
        let outline = Outline::of(&instructions);
        let lines = instructions.lines().count();
        let dead = references::check(&outline, root, config, &[])
            .into_iter()
            .filter(|reference| reference.resolved.is_none() && reference.excuse.is_none());
        let long =
            (lines > INSTRUCTION_LINES).then(|| format!("CLAUDE.md has {lines} lines; the aim is {INSTRUCTION_LINES}"));
        let check = Check::pass("instructions", text::count(lines, "line")).unless(
            Warn,
            long,
            "Move detail to files that it points at.",
        );
        checks.push(check.unless(
            Warn,
            dead.map(|reference| {
                format!("CLAUDE.md line {} names {}, which is missing", reference.line, reference.path)
            }),
            "Mend or remove the pointer.",
        ));
    }
    if let Ok(checkpoint) = Checkpoint::around(&inventory.cwd) {
        let verified = verify::verify(&checkpoint, config, store);
        let faults = verified
            .findings
            .into_iter()
            .filter(|finding| finding.severity == Severity::Fail)
            .map(|finding| finding.message);
        checks.push(Check::pass("checkpoint", text::count(verified.size.lines, "line")).unless(
            Fail,
            faults,
            "`harness checkpoint verify` gives the lines.",
        ));
        let memories = memory::default_folder(checkpoint.folder()).and_then(|folder| Memories::open(&folder));
        let faults: Vec<String> = memories.map_or_else(
            |error| vec![error.to_string()],
            |all| {
                memory::lint::lint(&all)
                    .into_iter()
                    .filter(|finding| finding.severity == Severity::Fail)
                    .map(|finding| format!("{}: {}", finding.file, finding.message))
                    .collect()
            },
        );
        checks.push(Check::pass("memory", "in order").unless(
            Warn,
            faults,
            "`harness init` makes the folder, and `harness memory lint` lists its faults.",
        ));
    }
    let names = tally::group(&inventory.skills, |skill| &skill.name);
    let shared = names
        .iter()
        .filter(|(name, skills)| !name.is_empty() && skills.len() > 1)
        .map(|(name, _)| format!("two skills are called {name}"));
    checks.push(
        form(
            Check::pass("skills", text::count(inventory.skills.len() + inventory.plugin_skills.len(), "skill")),
            &inventory.skills,
        )
        .unless(Warn, shared, "Rename or remove one."),
    );
    checks.push(
        Check::pass("rules", text::count(inventory.rules.len(), "rule")).unless(
            Fail,
            inventory
                .rules
                .iter()
                .filter_map(|(path, rule)| bad_glob(rule).map(|glob| format!("{}: {glob}", path.display()))),
            "Close the bracket or brace.",
        ),
    );
    let exposed =
        Repository::around(root).filter(|repository| root.join(".env").is_file() && !repository.is_ignored(".env"));
    checks.push(Check::pass(".env", "git would not stage one").unless(
        Fail,
        exposed.map(|_| ".env is not ignored by git".to_owned()),
        "Add .env to .gitignore.",
    ));
    checks
}

fn bad_glob(rule: &str) -> Option<String> {
    let is_unbalanced = |glob: &&String| {
        [('{', '}'), ('[', ']')].iter().any(|(open, close)| glob.matches(*open).count() != glob.matches(*close).count())
    };
    FrontMatter::of(rule)?.list("paths").iter().find(is_unbalanced).cloned()
}

fn form(check: Check, skills: &[Skill]) -> Check {
    let long = skills
        .iter()
        .filter(|skill| skill.description.chars().count() > DESCRIPTION_CHARS)
        .map(|skill| format!("the description of {} is over {DESCRIPTION_CHARS} characters", skill.name));
    let bare = skills
        .iter()
        .filter(|skill| skill.description.is_empty())
        .map(|skill| format!("{} has no description", skill.path.display()));
    check.unless(Warn, long, "Every session loads it: say only what it does and when.").unless(
        Fail,
        bare,
        "Open the file with front matter that has a name and a description.",
    )
}

/// One skill's form, the files that it links to, and the programs that it calls.
pub fn skill(name: &str, cwd: &Path) -> Result<Vec<Check>> {
    let inventory = Inventory::take(cwd);
    let skill = inventory
        .skills
        .iter()
        .chain(&inventory.plugin_skills)
        .find(|skill| skill.name == name || skill.path.ends_with(format!("{name}/SKILL.md")));
    let skill = skill.ok_or_else(|| {
        not_found(format!("no skill called {name} is installed"), "`harness doctor --budget` lists them.")
    })?;
    let source = fs::read_text(&skill.path)?;
    let links = regex!(r"\]\(([^():#]+)\)").captures_iter(&source).map(|found| skill.path.with_file_name(&found[1]));
    let called = regex!(r"(?m)(?:`|^ *)(harness|git|gh|jq|docker|kubectl|python3|node|npm|uv|cargo|psql|curl) ")
        .captures_iter(&source)
        .map(|found| found[1].to_owned());
    let called = tally::distinct(called);
    Ok(vec![
        form(Check::pass("front matter", paths::of(&skill.path)), std::slice::from_ref(skill)),
        Check::pass("files", "every link leads to a file").unless(
            Fail,
            links.filter(|path| !path.exists()).map(|path| format!("{} is missing", path.display())),
            "Restore it, or mend the link.",
        ),
        Check::pass("programs", text::some_of(&called, 10)).unless(
            Fail,
            called
                .iter()
                .filter(|name| platform::find_program(name).is_none())
                .map(|name| format!("{name} is not on PATH")),
            "Install it.",
        ),
    ])
}
