//! Tells a new session that the last one here died with work unsaved, and which mistakes keep coming back.

use std::path::PathBuf;

use super::Hook;
use super::state::State;
use crate::client::{self, Liveness, Role};
use crate::ledger::{self, Family, Ledger};
use crate::model::{Transcript, short_id};
use crate::recovery::digest::Death;
use crate::render;
use crate::store::Projects;
use crate::support::git::Repository;
use crate::support::{fs, paths, tally, text};

const RECENT: &str = "recent";
const LOOKED_AT: usize = 4;

/// The end of the project's last session that is over. No index is asked, since a killed session never reached it.
pub fn last_session(hook: &Hook) -> Option<Transcript> {
    let own = hook.payload.transcript.as_ref()?;
    let project = State::of_project(&hook.store, &hook.payload.cwd);
    // Sessions of the other client, or from another folder of the project, are known only by having passed here.
    let mut recent: Vec<PathBuf> = project.read(RECENT).unwrap_or_default();
    recent.retain(|path| path != own);
    let _ = project.write(RECENT, &std::iter::once(own).chain(&recent).take(2 * LOOKED_AT).collect::<Vec<_>>());
    let beside = own.parent().filter(|_| hook.payload.host.has_project_folders).map(fs::children).unwrap_or_default();
    let is_session = |path: &PathBuf| {
        path != own
            && client::list::identify(path).is_some_and(|(_, identity)| !matches!(identity.role, Role::Subagent(_)))
    };
    let mut candidates = tally::distinct(recent.into_iter().chain(beside).filter(is_session));
    candidates.sort_by_cached_key(|path| std::cmp::Reverse(fs::modified(path)));
    let projects = Projects::default();
    let liveness = Liveness::default();
    let is_here = |end: &Transcript| {
        end.cwd.as_deref().is_none_or(|cwd| projects.of(cwd) == projects.of(&paths::of(&hook.payload.cwd)))
    };
    let ends = candidates.iter().take(LOOKED_AT).filter_map(|path| client::read_end(path));
    ends.into_iter()
        .find(|end| end.has_conversation() && is_here(end) && !liveness.is_running(end.client, &end.path, &end.session))
}

pub fn notice(hook: &Hook) -> Option<String> {
    let end = last_session(hook)?;
    let mut death = Death::of(&end)?;
    // The last change may lie further back. Only a session that died is worth the time to read whole.
    if death.unsaved_files == 0 && death.calls_in_flight == 0 {
        death = Death::of(&client::read_file(&end.path, crate::model::Detail::Usage)?)?;
    }
    let repository = Repository::around(&hook.payload.cwd).filter(|_| death.unsaved_files > 0);
    if repository.is_some_and(|repository| is_committed_since(&repository, &death)) {
        death.unsaved_files = 0;
    }
    let death = Some(death).filter(|death| death.unsaved_files > 0 || death.calls_in_flight > 0)?;
    let losses = [(death.unsaved_files, "changed file", "unsaved"), (death.calls_in_flight, "call", "in flight")];
    let losses: Vec<String> = losses
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, state)| format!("{} {state}", text::count(*count, noun)))
        .collect();
    Some(format!(
        "The last session in this project died ({}) with {}.\nIf its work is to go on, run `{}`.",
        death.ending.to_string().replace('_', " "),
        losses.join(" and "),
        text::shell_words(&["harness", "necromancy", short_id(&death.session)])
    ))
}

fn is_committed_since(repository: &Repository, death: &Death) -> bool {
    let last_commit = repository.text(&["log", "-1", "--format=%ct"]).and_then(|second| second.parse().ok());
    last_commit > death.ended.map(jiff::Timestamp::as_second)
        && repository.changes().is_some_and(|files| files.is_empty())
}

pub fn repeating_lapses(hook: &Hook) -> Option<String> {
    let ledger = Ledger::open(&ledger::default_path(&hook.payload.cwd)).ok()?;
    let still_repeats = |family: &Family| {
        family.lapses.len() > 1
            && family.fixes.last().is_none_or(|fix| family.lapses.iter().any(|lapse| lapse.at() > fix.at()))
    };
    let describe = |family: Family| {
        let latest = family.lapses.last().map(|lapse| lapse.what()).unwrap_or_default();
        text::one_line(&format!(
            "{} ({} times: “{}”)",
            text::clip(&family.name, 60),
            family.lapses.len(),
            text::clip(&render::safe(&latest), 120)
        ))
    };
    let families: Vec<String> = ledger.families().into_iter().filter(still_repeats).take(3).map(describe).collect();
    (!families.is_empty())
        .then(|| format!("Lapses that keep repeating here, quoted from the ledger: {}.", families.join("; ")))
}
