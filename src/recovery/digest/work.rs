//! What was done, and what was left half done.

use foldhash::{HashMap, HashSet};

use super::{CallNote, ChangedFile, CommitNote, Delegation, TestRun};
use crate::activity::{self, ParseBudget, ParsedCall};
use crate::model::call::{Task, TaskChange, TaskStatus, TouchKind};
use crate::model::{Action, Call, EndingKind, Event, EventKind, Outcome, Session, Transcript, ending};
use crate::shell::{Command, Runs, family};
use crate::support::text;

/// An error further back than this many calls was worked around, or the work would not have gone on.
const RECENT_CALLS: usize = 40;
/// Parsing shell text is slow beside reading it, so only this many of the last commands are looked into.
const PARSED_COMMANDS: usize = 200;

pub type Timeline<'s> = [(&'s Transcript, &'s Event)];

fn note(thread: &Transcript, event: &Event, call: &Call) -> CallNote {
    let subject = text::both_ends(call.subject(), 4 << 10).into_owned();
    let output = text::both_ends(&call.output, 4 << 10).into_owned();
    CallNote {
        reference: thread.reference(&event.mark),
        tool: call.tool.clone(),
        subject,
        outcome: call.outcome,
        still_running: call.is_still_running(),
        output,
    }
}

fn calls(main: &Transcript) -> impl DoubleEndedIterator<Item = (&Event, &Call)> {
    main.live().filter_map(|event| Some((event, event.call()?)))
}

fn parsed<'a>(event: &'a Event, call: &'a Call) -> ParsedCall<'a> {
    ParsedCall::new(call, event.mark.cwd.as_deref(), None)
}

fn is_open(call: &Call) -> bool {
    matches!(call.outcome, Outcome::Pending | Outcome::Unknown) && !call.exit_unrecorded
}

pub fn in_flight(main: &Transcript) -> Vec<CallNote> {
    // A subagent in the background is listed with the others, where its own thread can speak for it.
    let is_delegated = |call: &Call| call.in_background && call.command().is_none();
    let open = calls(main).rev().take(RECENT_CALLS).filter(|(_, call)| is_open(call) && !is_delegated(call));
    open.map(|(event, call)| note(main, event, call)).collect()
}

/// What subagents were doing, when the main thread was still waiting for one.
pub fn in_flight_below(main: &Transcript, timeline: &Timeline) -> Vec<CallNote> {
    let is_waiting = |call: &Call| is_open(call) && matches!(call.action, Action::Delegate { .. });
    let Some((launch, _)) = calls(main).rev().take(RECENT_CALLS).filter(|(_, call)| is_waiting(call)).last() else {
        return Vec::new();
    };
    let since = timeline.iter().rev().take_while(|(_, event)| !std::ptr::eq(*event, launch));
    let below = since.filter(|(thread, event)| thread.subagent.is_some() || event.mark.sidechain.is_some());
    below.filter_map(|(thread, event)| Some(note(thread, event, event.call().filter(|call| is_open(call))?))).collect()
}

/// One thing that a call tried to do.
struct Attempt {
    name: String,
    /// The script or the tests that it was aimed at. Empty for all of them.
    target: String,
}

impl Attempt {
    fn of(command: &Command) -> Attempt {
        let is_aimed = family::is_test_run(command) || command.interpreter().is_some() || command.is_shell();
        let operands = command.arguments("-c -e -k -m").operands;
        let target = operands.iter().find(|word| is_aimed && word.text.contains(['.', '/']));
        let target = target.map_or("", |word| word.text.trim_start_matches("./").trim_end_matches(['.', '/']));
        Attempt { name: family::name(command), target: target.to_owned() }
    }

    fn covers(&self, earlier: &Attempt) -> bool {
        self.name == earlier.name && earlier.target.starts_with(&self.target)
    }
}

fn attempts(parsed: &ParsedCall) -> Vec<Attempt> {
    let commands = parsed.script.iter().flat_map(|script| &script.commands);
    let acting: Vec<Attempt> = commands.filter(|command| !family::is_glue(command)).map(Attempt::of).collect();
    let name = match parsed.call.action {
        Action::Shell { .. } if parsed.acts() && !acting.is_empty() => return acting,
        Action::Change => format!("change {}", parsed.call.subject()),
        _ => format!("{} {}", parsed.call.tool, parsed.call.subject()),
    };
    vec![Attempt { name, target: String::new() }]
}

fn has_failed(parsed: &ParsedCall) -> bool {
    let call = parsed.call;
    let may_hide_failure = call.exit_unrecorded || call.command().is_some_and(|command| command.contains('|'));
    match call.outcome {
        _ if call.seems_ok() => may_hide_failure && parsed.acts() && activity::shows_failure(&call.output),
        Outcome::Pending | Outcome::Unknown | Outcome::Cancelled | Outcome::Interrupted => false,
        _ => true,
    }
}

/// Failures after which the same thing was not tried again. The last first.
pub fn unresolved_errors(main: &Transcript) -> Vec<CallNote> {
    let (mut later, mut errors): (Vec<Attempt>, _) = (Vec::new(), Vec::new());
    for (event, call) in calls(main).rev().take(RECENT_CALLS) {
        let parsed = parsed(event, call);
        let failed = has_failed(&parsed);
        let only_looks =
            matches!(call.action, Action::Shell { .. } | Action::Read { .. } | Action::Search { .. }) && !parsed.acts();
        // A look that found nothing is no error once work has gone on.
        if (only_looks && later.len() > 2) || (!failed && !call.seems_ok()) {
            continue;
        }
        // A chain of commands is settled once each of its parts has been run again.
        let mut unsettled = attempts(&parsed);
        unsettled.retain(|attempt| !later.iter().any(|other| other.covers(attempt)));
        // A search that finds nothing exits 1 without a word.
        let is_silent = call.output.lines().all(|line| line.trim().is_empty() || line.starts_with("Exit code"));
        if failed && !unsettled.is_empty() && !is_silent && !matches!(call.action, Action::Plan(_) | Action::Ask(_)) {
            errors.push(note(main, event, call));
        }
        later.extend(unsettled);
    }
    errors
}

pub fn last_commands(main: &Transcript) -> Vec<CallNote> {
    let ran = calls(main).rev().take(RECENT_CALLS).filter(|(_, call)| call.command().is_some() && call.seems_ok());
    ran.take(8).map(|(event, call)| note(main, event, call)).collect()
}

pub fn last_test(timeline: &Timeline) -> Option<TestRun> {
    let (mut edits_since, mut candidates) = (0, 0);
    let mut budget = ParseBudget(PARSED_COMMANDS);
    for (thread, event) in timeline.iter().rev().filter(|(_, event)| !event.rewound) {
        let Some(call) = event.call() else { continue };
        let may_be = call.command().is_some_and(|command| {
            ["test", "jest", "spec", "mocha", "tox", "unit"].iter().any(|word| command.contains(word))
        });
        let has_started = call.seems_ok() || call.in_background || call.outcome == Outcome::Failed;
        if may_be && has_started && candidates < PARSED_COMMANDS {
            candidates += 1;
            if parsed(event, call).script.is_some_and(|script| script.commands.iter().any(family::is_test_run)) {
                return Some(TestRun {
                    call: note(thread, event, call),
                    failed: call.outcome == Outcome::Failed || activity::shows_failure(&call.output),
                    unfinished: !matches!(call.outcome, Outcome::Ok | Outcome::Failed),
                    in_background: call.in_background,
                    edits_since,
                });
            }
        }
        edits_since += match budget.parse(call, event.mark.cwd.as_deref()) {
            Some(parsed) => parsed.written().count(),
            None => call.changes().count(),
        };
    }
    None
}

pub fn tasks(main: &Transcript) -> Vec<Task> {
    let mut tasks: Vec<(Option<&str>, Task)> = Vec::new();
    for (_, call) in calls(main).filter(|(_, call)| matches!(call.outcome, Outcome::Ok | Outcome::Pending)) {
        match &call.action {
            Action::Tasks(TaskChange::Replace(all)) => tasks = all.iter().map(|task| (None, task.clone())).collect(),
            Action::Tasks(TaskChange::Add { id, text }) => {
                tasks.push((id.as_deref(), Task { text: text.clone(), status: TaskStatus::Pending }))
            }
            Action::Tasks(TaskChange::Update { id, text, status }) => {
                if let Some((_, task)) = tasks.iter_mut().rfind(|(known, _)| *known == Some(id)) {
                    *task = Task {
                        text: text.as_ref().unwrap_or(&task.text).clone(),
                        status: status.unwrap_or(task.status),
                    };
                }
            }
            _ => {}
        }
    }
    tasks.into_iter().map(|(_, task)| task).filter(|task| task.status != TaskStatus::Deleted).collect()
}

/// The last first.
pub fn delegations(session: &Session) -> Vec<Delegation> {
    let main = &session.main;
    let of_call = |(event, call)| delegation(session, event, call).into_iter().chain(workflow_agents(session, call));
    calls(main).rev().flat_map(of_call).collect()
}

fn workflow_agents<'s>(session: &'s Session, call: &'s Call) -> impl Iterator<Item = Delegation> + 's {
    let run = if let Action::Delegate { agent, .. } = &call.action { agent.as_ref() } else { None };
    let agents = session.subagents.iter().rev().filter(move |thread| run.is_some() && thread.workflow.as_ref() == run);
    agents.filter_map(|thread| {
        let (finished, report) = last_state(thread);
        let description = format!("its agent: {}", text::head(thread.heading()?, 400));
        Some(Delegation { reference: thread.reference(&thread.events.first()?.mark), description, finished, report })
    })
}

/// Whether a subagent finished, and its last words.
fn last_state(thread: &Transcript) -> (bool, String) {
    let last_words = thread.live().rev().find_map(Event::reply).unwrap_or_default();
    (ending::of(thread).kind == EndingKind::Completed, last_words.to_owned())
}

fn delegation(session: &Session, event: &Event, call: &Call) -> Option<Delegation> {
    let Action::Delegate { description, agent, background, report } = &call.action else { return None };
    let never_started =
        !call.outcome.may_have_run() || (*background && !call.in_background && call.outcome == Outcome::Failed);
    if never_started {
        return None;
    }
    let is_its_thread = |thread: &&Transcript| {
        if agent.is_some() { thread.subagent == *agent } else { thread.title.as_ref() == Some(description) }
    };
    let has_returned = !background && report.is_some();
    // A subagent in the background may have been given more work after it reported, so its own thread knows best.
    let (finished, report) = match session.subagents.iter().rfind(is_its_thread) {
        Some(thread) if !has_returned => last_state(thread),
        _ => (report.is_some(), report.clone().unwrap_or_default()),
    };
    Some(Delegation {
        reference: session.main.reference(&event.mark),
        description: description.clone(),
        finished,
        report,
    })
}

pub fn commits(timeline: &Timeline) -> Vec<CommitNote> {
    let mut seen = HashSet::default();
    let commit = |(thread, event): &(&Transcript, &Event)| match &event.kind {
        EventKind::Commit(commit) => Some(CommitNote {
            reference: thread.reference(&event.mark),
            sha: commit.sha.clone(),
            subject: commit.subject.clone(),
        }),
        _ => None,
    };
    timeline.iter().filter_map(commit).filter(|commit| seen.insert(text::head(&commit.sha, 7).to_owned())).collect()
}

/// Commands that committed without printing the id. The last first.
pub fn unnamed_commits(timeline: &Timeline) -> Vec<CallNote> {
    let place = |thread: &Transcript, line: u32| (thread.subagent.clone(), line);
    let is_commit = |event: &Event| matches!(event.kind, EventKind::Commit(_));
    let named: HashSet<_> = timeline
        .iter()
        .filter(|(_, event)| is_commit(event))
        .map(|(thread, event)| place(thread, event.mark.line))
        .collect();
    let commits =
        |command: &Command| command.git().is_some_and(|(_, verb, _)| verb == "commit") && command.runs != Runs::Perhaps;
    let unnamed = |(thread, event): &(&Transcript, &Event)| {
        let call = event
            .call()
            .filter(|call| call.seems_ok() && call.command().is_some_and(|line| line.contains("git commit")))?;
        let is_unnamed = !named.contains(&place(thread, call.result_line?))
            && !call.in_background
            && !call.output.contains("nothing to commit")
            && !activity::shows_failure(&call.output);
        (is_unnamed && parsed(event, call).script?.commands.iter().any(commits)).then(|| note(thread, event, call))
    };
    timeline.iter().rev().filter_map(unnamed).take(5).collect()
}

pub fn pull_requests(timeline: &Timeline) -> Vec<String> {
    let mut seen = HashSet::default();
    let urls = timeline.iter().filter_map(|(_, event)| {
        if let EventKind::PullRequest(request) = &event.kind { Some(&request.url) } else { None }
    });
    urls.filter(|url| seen.insert(*url)).cloned().collect()
}

pub fn changed_files(timeline: &Timeline) -> Vec<ChangedFile> {
    let (mut files, mut positions): (Vec<ChangedFile>, HashMap<String, usize>) = Default::default();
    let mut budget = ParseBudget(PARSED_COMMANDS);
    for (thread, event) in timeline.iter().rev() {
        let Some(call) = event.call() else { continue };
        let changes = match budget.parse(call, event.mark.cwd.as_deref()) {
            Some(parsed) => parsed.changes(),
            None if call.changes().next().is_none() => continue,
            None => ParsedCall {
                call,
                mark: None,
                cwd: event.mark.cwd.as_deref().unwrap_or_default().to_owned(),
                script: None,
            }
            .changes(),
        };
        for change in changes {
            let position = *positions.entry(change.path.clone()).or_insert(files.len());
            if position == files.len() {
                files.push(ChangedFile {
                    reference: thread.reference(&event.mark),
                    path: change.path,
                    kind: change.kind,
                    changes: 0,
                    rewound: event.rewound,
                });
            }
            let file = &mut files[position];
            file.changes += 1;
            if change.kind == TouchKind::Created && file.kind != TouchKind::Deleted {
                file.kind = TouchKind::Created;
            }
        }
    }
    files.retain(|file| !file.path.contains("/.git/"));
    // Most of what is only ever removed is build output.
    files.retain(|file| {
        file.kind != TouchKind::Deleted
            || file.changes > 1
            || crate::support::paths::file_name(&file.path).trim_start_matches('.').contains('.')
    });
    files
}
