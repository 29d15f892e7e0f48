//! Joins a rollout's records into a transcript, keeping one of each thing that Codex writes twice.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::forms::{Saying, drop_repeats};
use super::meta::Meta;
use super::record::Record;
use super::tools::Output;
use crate::client::git_output::GitTraces;
use crate::client::preamble;
use crate::model::call::{Action, Call, Outcome};
use crate::model::usage::{Request, Speed, Tokens};
use crate::model::{ApiErrorKind, Detail, Event, EventKind, Mark, Name, Prompt, PromptKind, Transcript};
use crate::support::text;

/// What a stretch of records is to the thread that is being read.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Own,
    /// The user edited an earlier prompt, which took it back. It was still paid for.
    Withdrawn,
    /// It is the history of the thread that this one was forked from, which paid for it.
    Inherited,
}

pub struct Assembler<'t> {
    pub standing: Standing,
    transcript: &'t mut Transcript,
    detail: Detail,
    meta: Option<Box<Meta>>,
    /// With the turn, this makes a record's identity the same in a fork that replays it under new timestamps.
    family: String,
    turn: Option<String>,
    cwd: Option<Name>,
    model: Option<Name>,
    effort: Option<Name>,
    speed: Speed,
    /// One for each event. None for those that are not conversation.
    forms: Vec<Option<Saying>>,
    rollbacks: Vec<(u32, u64)>,
    calls: HashMap<String, usize>,
    /// Calls that Codex has reported on itself, which beats reading their output.
    reported: HashSet<usize>,
    open_script: Option<usize>,
    running: HashMap<String, usize>,
    polls: HashMap<String, usize>,
    questions: HashMap<String, String>,
    occurrences: HashMap<u64, u64>,
    /// Requests as the running totals tell them, each with its turn. Old versions wrote nothing better.
    from_totals: Vec<(Option<String>, Request)>,
    itemised_turns: HashSet<Option<String>>,
    last_total: Option<Tokens>,
    limit_resets: Option<Timestamp>,
    goal: Option<String>,
    agent_set_goal: bool,
}

impl<'t> Assembler<'t> {
    pub fn new(transcript: &'t mut Transcript, detail: Detail) -> Self {
        Assembler {
            standing: Standing::Own,
            family: transcript.session.clone(),
            transcript,
            detail,
            meta: None,
            turn: None,
            cwd: None,
            model: None,
            effort: None,
            speed: Speed::Standard,
            forms: Vec::new(),
            rollbacks: Vec::new(),
            calls: HashMap::default(),
            reported: HashSet::default(),
            open_script: None,
            running: HashMap::default(),
            polls: HashMap::default(),
            questions: HashMap::default(),
            occurrences: HashMap::default(),
            from_totals: Vec::new(),
            itemised_turns: HashSet::default(),
            last_total: None,
            limit_resets: None,
            goal: None,
            agent_set_goal: false,
        }
    }

    pub fn add(&mut self, line: u32, at: Option<Timestamp>, record: Record) {
        let copied = self.standing == Standing::Inherited || self.is_replaying();
        let mark = Mark { line, at, cwd: self.cwd.clone(), copied, ..Mark::default() };
        match record {
            Record::Meta(meta) => self.add_meta(meta),
            Record::Turn { id, cwd, model, effort, speed } => {
                self.turn = id.or(self.turn.take());
                self.cwd = cwd.or(self.cwd.take());
                self.model = model.or(self.model.take());
                self.effort = effort.or(self.effort.take());
                self.speed = speed.unwrap_or(self.speed);
            }
            Record::Said { form, by_user, text, stop } => {
                let identity = format!("{} {text}", form as u8);
                let kind =
                    if by_user { EventKind::Prompt(self.prompt(&text)) } else { EventKind::Reply { text, stop } };
                let index = self.push(mark, &identity, kind);
                let turn = text::hash(self.turn.as_deref().unwrap_or_default());
                self.forms[index] = Some(Saying { by_user, form, turn });
            }
            Record::Call(request) => {
                self.questions.extend(request.questions);
                self.agent_set_goal |= request.sets_goal;
                if let Some(&command) = request.polls.and_then(|id| self.running.get(&id)) {
                    self.polls.insert(request.call.id.clone(), command);
                }
                let is_script = &*request.call.tool == "exec";
                let index = self.push_call(mark, Box::new(request.call));
                self.open_script = is_script.then_some(index).or(self.open_script);
            }
            Record::Output(output) => self.add_output(mark, *output),
            Record::Done(call, git) => self.add_report(mark, call, git),
            Record::Usage { .. } | Record::RunningTotal { .. } | Record::Title(_) | Record::Unknown(_)
                if self.standing == Standing::Inherited => {}
            Record::Usage { response, model, tokens } => {
                let uid = if response.is_empty() { self.identify("usage") } else { text::hash(&response) };
                let request = self.request(Mark { uid, ..mark }, model, tokens);
                self.transcript.requests.push(request);
                self.itemised_turns.insert(self.turn.clone());
            }
            Record::RunningTotal { counts, limit_resets } => {
                self.limit_resets = limit_resets;
                if let Some((total, last)) = counts.filter(|(total, _)| self.last_total != Some(*total)) {
                    self.last_total = Some(total);
                    let uid =
                        self.identify(&format!("{:?}", [total.input, total.cache_read, total.output, last.total()]));
                    let request = self.request(Mark { uid, ..mark }, None, last);
                    self.from_totals.push((self.turn.clone(), request));
                }
            }
            Record::Events(events) => {
                self.agent_set_goal &=
                    !events.iter().any(|kind| matches!(kind, EventKind::TurnEnd | EventKind::Interrupt));
                for mut kind in events {
                    if let EventKind::ApiError(error) = &mut kind
                        && error.kind == ApiErrorKind::RateLimit
                    {
                        error.resets_at = error.resets_at.or(self.limit_resets);
                    }
                    self.push(mark.clone(), "event", kind);
                }
            }
            Record::Report { author, text } => self.add_subagent_report(mark, author, text),
            Record::Goal(objective) => self.add_goal(mark, objective),
            Record::RolledBack(turns) => self.rollbacks.push((line, turns)),
            Record::Title(title) => self.transcript.title = Some(title),
            Record::Unknown(kind) => *self.transcript.damage.unknown_types.entry(kind).or_default() += 1,
        }
    }

    /// Only the first describes this file; later ones are replayed from the threads it was forked from.
    pub fn add_meta(&mut self, meta: Box<Meta>) {
        let own_id = self.meta.as_ref().and_then(|own| own.id.as_ref());
        if meta.id.as_ref() != own_id {
            self.family = meta.forked_from.clone().or(meta.id.clone()).unwrap_or_else(|| self.family.clone());
        }
        if self.meta.is_some() {
            return;
        }
        let transcript = &mut *self.transcript;
        let thread = meta.id.clone().unwrap_or_else(|| transcript.session.clone());
        transcript.subagent = meta.parent.as_ref().map(|_| thread.clone());
        transcript.session = meta.parent.clone().unwrap_or(thread);
        transcript.subagent_type = meta.subagent_type.clone();
        transcript.title = meta.task.clone();
        transcript.forked_from = meta.forked_from.clone();
        transcript.cwd = meta.cwd.as_deref().map(Name::from);
        transcript.branch = meta.branch.as_deref().map(Name::from);
        transcript.version = meta.version.as_deref().map(Name::from);
        self.cwd = transcript.cwd.clone();
        self.meta = Some(meta);
    }

    /// Ids begin with their time, so a turn that is older than its thread was inherited.
    fn is_replaying(&self) -> bool {
        let thread = self.meta.as_ref().filter(|meta| meta.forked_from.is_some()).and_then(|meta| meta.id.as_ref());
        thread.zip(self.timed_turn()).is_some_and(|(thread, turn)| turn < thread.as_str())
    }

    fn timed_turn(&self) -> Option<&str> {
        self.turn.as_deref().filter(|turn| turn.len() == 36 && turn.as_bytes()[14] == b'7')
    }

    fn identify(&mut self, content: &str) -> u64 {
        let key = text::hash_all(&[self.timed_turn().unwrap_or(&self.family), content]);
        let occurrence = self.occurrences.entry(key).or_default();
        *occurrence += 1;
        key.wrapping_add(*occurrence)
    }

    fn prompt(&self, message: &str) -> Prompt {
        let kind = match () {
            _ if self.transcript.subagent.is_some() => PromptKind::Delegated,
            _ if self.meta.as_ref().is_some_and(|meta| meta.scripted) => PromptKind::Scripted,
            _ if message.starts_with("PLEASE IMPLEMENT THIS PLAN:") => PromptKind::Plan,
            _ if message.starts_with("<codex_delegation>") || message.starts_with("## Code review guidelines:") => {
                PromptKind::Scripted
            }
            _ => PromptKind::Typed,
        };
        // Editors put their own context ahead of the person's words.
        let words = message.rsplit_once("## My request for Codex:").filter(|_| kind != PromptKind::Delegated);
        let words = preamble::strip(words.map_or(message, |(_, words)| words));
        Prompt::new(kind, if words.is_empty() { "[attachment]" } else { words })
    }

    fn request(&self, mark: Mark, model: Option<Name>, tokens: Tokens) -> Request {
        Request {
            mark,
            model: model.or(self.model.clone()).unwrap_or_else(|| "unknown".into()),
            effort: self.effort.clone(),
            tokens,
            context: tokens.context(),
            web_searches: 0,
            speed: self.speed,
            us_only: false,
            output_final: true,
            advisor: false,
        }
    }

    fn push(&mut self, mut mark: Mark, identity: &str, kind: EventKind) -> usize {
        mark.uid = self.identify(identity);
        self.forms.push(None);
        self.transcript.events.push(Event { mark, rewound: self.standing == Standing::Withdrawn, kind });
        self.forms.len() - 1
    }

    fn push_call(&mut self, mark: Mark, call: Box<Call>) -> usize {
        let id = call.id.clone();
        let index = self.push(mark, &id, EventKind::Call(call));
        self.calls.insert(id, index);
        index
    }

    fn call(&mut self, index: usize) -> Option<&mut Call> {
        if let EventKind::Call(call) = &mut self.transcript.events[index].kind { Some(call) } else { None }
    }

    fn add_output(&mut self, mark: Mark, output: Output) {
        let Some(&index) = self.calls.get(&output.call_id) else { return };
        self.open_script.take_if(|script| *script == index);
        if let Some(id) = &output.still_running {
            self.running.entry(id.clone()).or_insert(index);
        }
        // What a poll brings belongs to the command that it polls.
        let target = self.polls.get(&output.call_id).copied().unwrap_or(index);
        let detail = self.detail;
        let reported = self.reported.contains(&target);
        if let Some(poll) = self.call(index).filter(|_| target != index) {
            poll.outcome = Outcome::Ok;
            poll.result_line = Some(mark.line);
            poll.finished = mark.at;
        }
        let Some(call) = self.call(target).filter(|_| !reported) else { return };
        call.outcome = output.outcome;
        call.exit_code = output.exit_code;
        call.result_line = Some(mark.line);
        call.finished = mark.at;
        call.output = detail.output(&(std::mem::take(&mut call.output) + &output.text), false);
        let mut events = output.git.events(call.command().unwrap_or(&call.tool), output.outcome == Outcome::Ok);
        for (id, text) in output.answers {
            events.push(EventKind::Prompt(Prompt {
                kind: PromptKind::Answer,
                text,
                about: self.questions.get(&id).cloned(),
            }));
        }
        for kind in events {
            self.push(mark.clone(), &output.call_id, kind);
        }
    }

    fn add_report(&mut self, mark: Mark, mut report: Box<Call>, git: GitTraces) {
        report.result_line = Some(mark.line);
        report.finished = mark.at;
        let events = git.events(report.command().unwrap_or_default(), report.outcome == Outcome::Ok);
        let id = report.id.clone();
        let is_command = report.command().is_some();
        let index = match self.calls.get(&id).copied() {
            Some(index) => {
                if let Some(call) = self.call(index) {
                    let files =
                        std::mem::take(if report.files.is_empty() { &mut call.files } else { &mut report.files });
                    *call = Call { tool: call.tool.clone(), input: std::mem::take(&mut call.input), files, ..*report };
                }
                index
            }
            None => {
                // The script's commands are reported one by one, so it must not stand for them too.
                if let Some(script) = self.open_script.filter(|_| is_command).and_then(|script| self.call(script)) {
                    script.action = Action::Other("script".into());
                }
                self.push_call(mark.clone(), report)
            }
        };
        self.reported.insert(index);
        for kind in events {
            self.push(mark.clone(), &id, kind);
        }
    }

    /// `/goal` writes no message of the user's, so a new objective stands for one, unless the agent set it itself.
    fn add_goal(&mut self, mark: Mark, objective: String) {
        let is_new = self.goal.replace(objective.clone()).as_ref() != Some(&objective);
        if is_new && !std::mem::take(&mut self.agent_set_goal) {
            let prompt = self.prompt(&objective);
            self.push(mark, &objective, EventKind::Prompt(prompt));
        }
    }

    fn add_subagent_report(&mut self, mark: Mark, author: String, text: String) {
        let task = author.rsplit('/').next().unwrap_or_default();
        let spawned = self.transcript.events.iter_mut().rev().find_map(|event| match &mut event.kind {
            EventKind::Call(call) => match &mut call.action {
                Action::Delegate { description, report, .. } if description == task => Some(report),
                _ => None,
            },
            _ => None,
        });
        if let Some(report) = spawned {
            *report = Some(text.clone());
        }
        self.push(
            mark,
            "event",
            EventKind::Prompt(Prompt { kind: PromptKind::Notification, text, about: Some(author) }),
        );
    }

    pub fn finish(self) {
        let transcript = self.transcript;
        // A session that was resumed after an upgrade has turns of both kinds. A new fork opens on its parent's total.
        let inherited = usize::from(transcript.forked_from.is_some() && !self.itemised_turns.is_empty());
        let unitemised =
            self.from_totals.into_iter().skip(inherited).filter(|(turn, _)| !self.itemised_turns.contains(turn));
        transcript.requests.extend(unitemised.map(|(_, request)| request));
        transcript.requests.sort_by_key(|request| request.mark.line);

        drop_repeats(&mut transcript.events, &self.forms);
        for (line, mut turns) in self.rollbacks {
            for event in transcript.events.iter_mut().rev().filter(|event| event.mark.line < line && !event.rewound) {
                if turns == 0 {
                    break;
                }
                event.rewound = true;
                turns -= u64::from(event.prompt().is_some_and(Prompt::is_request));
            }
        }
    }
}
