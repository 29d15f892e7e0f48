//! What happened to each file, in order.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;

use super::overlap::Overlaps;
use super::shell;
use super::step::{Reach, Step, What};
use crate::activity::ParsedCall;
use crate::client::hooks::payload;
use crate::model::call::{Evidence, FileTouch, TouchKind};
use crate::model::{Action, Call, Event, EventKind, Outcome, PromptKind, Ref, Session, Transcript};
use crate::support::paths;

const IN_BACKGROUND: &str = "a command in the background";
const UNWITNESSED: &str = "a subagent whose transcript is missing";

#[derive(Default)]
pub struct Log<'s> {
    pub files: BTreeMap<String, Vec<Step<'s>>>,
    pub changed: BTreeSet<String>,
    /// Steps for whichever files they reach, but for those that the same call has better evidence of.
    sweeping: Vec<(Reach, Vec<String>, Step<'s>)>,
    /// Doubts that last to the end, whatever is seen in between.
    lingering: Vec<(Reach, Origin, &'static str)>,
    next: usize,
}

impl<'s> Log<'s> {
    pub fn steps_of(&self, path: &str) -> Vec<&Step<'s>> {
        let own = self.files.get(path).map_or(&[][..], Vec::as_slice);
        let sweeping = self
            .sweeping
            .iter()
            .filter(|(reach, spared, _)| reach.covers(path) && !spared.iter().any(|spared| spared == path));
        let mut steps: Vec<&Step> = own.iter().chain(sweeping.map(|(.., step)| step)).collect();
        steps.sort_by_key(|step| step.order);
        steps
    }

    fn step(&mut self, origin: &Origin, what: What<'s>) -> Step<'s> {
        self.next += 1;
        Step { order: self.next, reference: origin.0.clone(), at: origin.1, what, is_aimed: false }
    }

    fn add(&mut self, path: &str, origin: &Origin, what: What<'s>) {
        let step = self.step(origin, what);
        let known = paths::has_drive(path)
            .then(|| self.files.keys().find(|known| paths::comparable(known) == paths::comparable(path)));
        self.files
            .entry(known.flatten().map_or(path, String::as_str).to_owned())
            .or_default()
            .push(Step { is_aimed: true, ..step });
    }

    fn add_copy(&mut self, source: &str, target: &str, origin: &Origin) {
        let state = super::state::play(source, &self.steps_of(source), None);
        let doubt =
            (state.verdict().0 != super::Grade::Exact).then(|| What::Doubt("whatever came before its move".into()));
        for what in
            state.content.map(What::Written).into_iter().flat_map(|written| [Some(written), doubt.clone()]).flatten()
        {
            self.changed.insert(target.to_owned());
            self.add(target, origin, what);
        }
    }

    fn add_recorded(&mut self, file: &'s FileTouch, cwd: &str, origin: &Origin) {
        let path = paths::join(cwd, &file.path);
        if let Some(Evidence::Patch { moved_from: Some(from), .. }) = file.evidence.as_deref() {
            let inherited: Vec<Step> = self.steps_of(&paths::join(cwd, from)).into_iter().cloned().collect();
            self.files.insert(path.clone(), inherited);
        }
        match (file.evidence.as_deref(), file.kind) {
            (Some(evidence), kind) => self.add(&path, origin, What::Recorded(evidence, kind)),
            (None, TouchKind::Deleted) => self.add(&path, origin, What::Removed),
            (None, kind) if kind.is_change() => self.add(&path, origin, What::Unrecorded),
            (None, _) => {}
        }
    }

    fn add_call(&mut self, parsed: &ParsedCall<'s>, changes: &[FileTouch], origin: &Origin) {
        let call = parsed.call;
        let kept = changes.iter().filter(|file| file.kind != TouchKind::Deleted || call.command().is_none());
        self.changed.extend(kept.map(|file| file.path.clone()));
        if call.command().is_some() { self.add_shell_call(parsed, origin) } else { self.add_tool_call(parsed, origin) }
    }

    fn add_tool_call(&mut self, parsed: &ParsedCall<'s>, origin: &Origin) {
        let call = parsed.call;
        for file in call.files.iter().filter(|file| !file.path.is_empty()) {
            let doubt = match call.outcome {
                Outcome::Ok => {
                    self.add_recorded(file, &parsed.cwd, origin);
                    continue;
                }
                Outcome::Pending | Outcome::Unknown | Outcome::Interrupted if file.kind.is_change() => {
                    "an edit that has no result"
                }
                Outcome::Failed if call.found_file_changed => "something that the client noticed",
                _ => continue,
            };
            self.add(&paths::join(&parsed.cwd, &file.path), origin, What::Doubt(doubt.into()));
        }
        let edits_files = regex!(
            r"^mcp__.*__(?:write|edit|replace|insert|create|move|rename|apply)_?.*(?:file|symbol|regex|lines|patch)"
        );
        if call.tool.starts_with("mcp__") && edits_files.is_match(&call.tool) {
            self.sweep(Reach::Anything, origin, What::Doubt(format!("the tool {}", call.tool)));
        }
    }

    /// What the user typed after `!`. Nothing says how it ended.
    fn add_typed_command(&mut self, line: &str, cwd: Option<&str>, origin: &Origin) {
        let call = payload::shell_call(line);
        for (reach, what) in shell::effects(&ParsedCall::new(&call, cwd, None)) {
            let is_removal = matches!(what, What::PerhapsRemoved);
            self.sweep(
                reach,
                origin,
                if is_removal { what } else { What::Doubt("a command that the user typed".into()) },
            );
        }
    }

    fn doubt_job(&mut self, job: Job) {
        job.reaches.into_iter().for_each(|reach| self.sweep(reach, &job.origin, What::Doubt(job.cause.into())));
    }

    fn sweep(&mut self, reach: Reach, origin: &Origin, what: What<'s>) {
        let step = self.step(origin, what);
        self.sweeping.push((reach, Vec::new(), step));
    }

    fn add_shell_call(&mut self, parsed: &ParsedCall<'s>, origin: &Origin) {
        let call = parsed.call;
        let effects = shell::effects(parsed);
        // Text that the command spells out beats the client's diff of it, which loses tabs.
        let is_spelled_out = |path: &str| {
            matches!(
                effects.iter().rfind(|(reach, _)| reach.covers(path)),
                Some((_, What::Written(_) | What::Appended(_)))
            )
        };
        let diffed: Vec<&FileTouch> = call
            .files
            .iter()
            .filter(|file| file.evidence.is_some() && !is_spelled_out(&paths::join(&parsed.cwd, &file.path)))
            .collect();
        let spared: Vec<String> = diffed.iter().map(|file| paths::join(&parsed.cwd, &file.path)).collect();
        let undescribed: Vec<&FileTouch> = call
            .files
            .iter()
            .filter(|file| file.evidence.is_none() && !is_spelled_out(&paths::join(&parsed.cwd, &file.path)))
            .collect();
        for (reach, what) in effects {
            if let (Reach::Path(path), true) = (&reach, call.in_background && call.ended_line.is_none()) {
                self.lingering.push((Reach::Path(path.clone()), origin.clone(), IN_BACKGROUND));
            }
            match (&reach, &what) {
                (_, What::Linked) => self.lingering.push((reach, origin.clone(), "a write through the link made")),
                (Reach::Path(path), _) if spared.contains(path) => {}
                (Reach::Path(path), What::Copied(source)) => self.add_copy(source, path, origin),
                (Reach::Path(path), What::Written(_) | What::Appended(_)) => {
                    self.changed.insert(path.clone());
                    self.add(path, origin, what);
                }
                (Reach::Path(path), _) if self.changed.contains(path) => self.add(path, origin, what),
                _ => {
                    let step = self.step(origin, what);
                    self.sweeping.push((reach, spared.clone(), step));
                }
            }
        }
        diffed.into_iter().chain(undescribed).for_each(|file| self.add_recorded(file, &parsed.cwd, origin));
    }
}

#[derive(Clone)]
struct Origin(Ref, Option<Timestamp>);

/// Work in the background, which can have written at any time up to its end.
struct Job<'s> {
    thread: &'s Transcript,
    end: u32,
    reaches: Vec<Reach>,
    origin: Origin,
    cause: &'static str,
}

pub fn gather<'s>(
    session: &'s Session,
    until: Option<&Until>,
    side_file: impl Fn(&Path) -> Option<Vec<u8>>,
) -> Log<'s> {
    let mut log = Log::default();
    let mut timeline = session.timeline();
    timeline.truncate(until.map_or(timeline.len(), |until| events_until(&timeline, until)));
    let mut backups = backups(session, side_file).into_iter().peekable();
    let mut shell_cwd: Option<String> = None;
    let mut on_rewound_branch: BTreeSet<String> = BTreeSet::new();
    let mut jobs: Vec<Job> = Vec::new();
    let mut overlaps = Overlaps::default();
    for (thread, event) in timeline {
        let has_ended = |job: &mut Job| std::ptr::eq(job.thread, thread) && job.end < event.settled().0;
        jobs.extract_if(.., has_ended).for_each(|job| log.doubt_job(job));
        let origin = Origin(thread.reference(&event.mark), event.settled().1);
        let cwd = event.mark.cwd.as_deref().or(thread.cwd.as_deref());
        while let Some((origin, path, content)) = backups.next_if(|(taken, ..)| taken.1 < origin.1) {
            log.add(&path, &origin, What::Backup(content));
        }
        if !event.rewound && event.prompt().is_some() && thread.subagent.is_none() {
            std::mem::take(&mut on_rewound_branch)
                .iter()
                .for_each(|path| log.add(path, &origin, What::Doubt("a rewind".into())));
        }
        match &event.kind {
            EventKind::Attachment(file) => log.add_recorded(file, cwd.unwrap_or_default(), &origin),
            EventKind::Call(call) if call.outcome.may_have_run() => {
                // Subagents that were written inline shared one shell, and their records do not follow its `cd`.
                let is_inline = event.mark.sidechain.is_some() && !event.mark.relayed && call.command().is_some();
                let parsed = ParsedCall::new(call, shell_cwd.as_deref().filter(|_| is_inline).or(cwd), None);
                if let Some(script) =
                    parsed.script.as_ref().filter(|_| !call.output.contains("cd:") && !call.in_background)
                {
                    shell_cwd = script.ends_in.clone().filter(|_| !call.reset_shell);
                }
                on_rewound_branch
                    .extend(call.changes().filter(|_| event.rewound).map(|file| paths::join(&parsed.cwd, &file.path)));
                let changes = parsed.changes();
                log.add_call(&parsed, &changes, &origin);
                for file in changes.iter().filter(|file| overlaps.add(&file.path, thread, event)) {
                    log.add(&file.path, &origin, What::Doubt("another agent, at the same time as the call".into()));
                }
                if let Some(end) = call.ended_line.filter(|_| call.command().is_some()) {
                    let reaches = shell::effects(&parsed).into_iter().map(|(reach, _)| reach).collect();
                    jobs.push(Job { thread, end, reaches, origin: origin.clone(), cause: IN_BACKGROUND });
                }
                if is_unwitnessed(call, session) {
                    log.sweep(Reach::Anything, &origin, What::Doubt(UNWITNESSED.into()));
                    if matches!(call.action, Action::Delegate { background: true, .. }) {
                        let end = call.ended_line.unwrap_or_else(|| latest_end(thread, event));
                        jobs.push(Job { thread, end, reaches: vec![Reach::Anything], origin, cause: UNWITNESSED });
                    }
                }
            }
            EventKind::Prompt(typed) if typed.kind == PromptKind::Shell => {
                log.add_typed_command(&typed.text, cwd, &origin)
            }
            _ => {}
        }
    }
    jobs.into_iter().for_each(|job| log.doubt_job(job));
    for (reach, origin, cause) in std::mem::take(&mut log.lingering) {
        log.sweep(reach, &origin, What::Doubt(cause.into()));
    }
    log
}

/// The line by which a subagent with no end on record counts as over. A fork does not take its parent's along.
fn latest_end(thread: &Transcript, call: &Event) -> u32 {
    let last_inherited = || thread.events.iter().rfind(|event| event.mark.copied).map(|event| event.settled().0);
    call.mark.copied.then(last_inherited).flatten().unwrap_or(u32::MAX)
}

fn events_until(timeline: &[(&Transcript, &Event)], until: &Until) -> usize {
    match until {
        Until::Time(time) => timeline
            .iter()
            .position(|(_, event)| event.settled().1.is_some_and(|at| at > *time))
            .unwrap_or(timeline.len()),
        Until::Event(wanted) => timeline
            .iter()
            .position(|(thread, event)| thread.reference(&event.mark) == *wanted)
            .map_or(0, |last| last + 1),
    }
}

/// Whether the call set a subagent going of which neither a file nor a line is left.
fn is_unwitnessed(call: &Call, session: &Session) -> bool {
    let Action::Delegate { agent, .. } = &call.action else { return false };
    let in_files = session.subagents.iter().filter_map(|thread| thread.subagent.as_deref());
    let in_files = in_files.chain(session.subagents.iter().filter_map(|thread| thread.workflow.as_deref()));
    let inline = session.main.events.iter().filter_map(|event| event.mark.sidechain.as_deref());
    let is_it =
        |witness: &str| witness.starts_with("inline-") || agent.as_deref().is_none_or(|agent| witness.contains(agent));
    (call.outcome != Outcome::Failed || call.in_background) && !in_files.chain(inline).any(is_it)
}

/// Oldest first. A snapshot lists every backup again, so each is taken once.
fn backups(session: &Session, side_file: impl Fn(&Path) -> Option<Vec<u8>>) -> Vec<(Origin, String, String)> {
    let (main, mut seen) = (&session.main, BTreeSet::new());
    let read = |backup: &crate::model::Backup| {
        if backup.at.is_none() || !seen.insert(backup.copy.clone()) {
            return None;
        }
        let content = String::from_utf8(side_file(&backup.copy)?).ok()?;
        let reference = Ref { session: main.session.clone(), subagent: None, line: backup.line, n: 1 };
        Some((
            Origin(reference, backup.at),
            paths::join(main.cwd.as_deref().unwrap_or_default(), &backup.path),
            content,
        ))
    };
    let mut backups: Vec<_> = main.backups.iter().filter_map(read).collect();
    backups.sort_by_key(|(origin, ..)| origin.1);
    backups
}

/// How far into the session to go.
pub enum Until {
    Event(Ref),
    Time(Timestamp),
}
