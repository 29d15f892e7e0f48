//! What happened in a session, in terms that belong to no client.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::call::{Call, FileTouch};
use super::usage::{HookRun, Request};

pub type Name = Arc<str>;

named_enum! {
    #[derive(clap::ValueEnum, Default)]
    pub enum Client { #[default] Claude, Codex }
}

impl Client {
    pub fn title(self) -> &'static str {
        match self {
            Client::Claude => "Claude Code",
            Client::Codex => "Codex",
        }
    }

    /// The shell line that continues a session in the client.
    pub fn resume_line(self, id: &str, cwd: Option<&str>) -> String {
        let resume = crate::text::shell_words(&match self {
            Client::Claude => ["claude", "--resume", id],
            Client::Codex => ["codex", "resume", id],
        });
        cwd.map_or(resume.clone(), |cwd| format!("{} && {resume}", crate::text::shell_words(&["cd", cwd])))
    }
}

/// A main transcript with those of its subagents.
pub struct Session {
    pub main: Transcript,
    pub subagents: Vec<Transcript>,
}

impl Session {
    pub fn transcripts(&self) -> impl Iterator<Item = &Transcript> {
        std::iter::once(&self.main).chain(&self.subagents)
    }

    /// Every event of every thread once, in the order in which they took effect.
    pub fn timeline(&self) -> Vec<(&Transcript, &Event)> {
        let firsthand: foldhash::HashSet<u64> =
            self.subagents.iter().flat_map(|agent| &agent.events).map(|event| event.mark.uid).collect();
        let mut timeline = Vec::new();
        for transcript in self.transcripts() {
            let mut events: Vec<_> = transcript.events.iter().map(|event| (event.settled(), event)).collect();
            events.sort_by_key(|((line, _), _)| *line);
            // Stamps run backwards now and then; within one file its own order is the truth.
            let mut clock = None;
            for ((_, at), event) in events {
                clock = clock.max(at);
                let repeats_a_file = event.mark.relayed && firsthand.contains(&event.mark.uid);
                let inherited = event.mark.copied && !std::ptr::eq(transcript, &self.main);
                if !repeats_a_file && !inherited {
                    timeline.push((clock, transcript, event));
                }
            }
        }
        timeline.sort_by_key(|(clock, ..)| *clock);
        timeline.into_iter().map(|(_, transcript, event)| (transcript, event)).collect()
    }
}

/// One file.
#[derive(Default)]
pub struct Transcript {
    pub path: PathBuf,
    pub client: Client,
    /// The session's id; for a subagent, that of the session it worked for.
    pub session: String,
    pub subagent: Option<String>,
    pub subagent_type: Option<String>,
    pub forked_from: Option<String>,
    pub title: Option<String>,
    /// The folder in which the session started.
    pub cwd: Option<Name>,
    pub branch: Option<Name>,
    pub version: Option<Name>,
    /// How the client was run when it was not in a terminal, such as `bg`.
    pub session_kind: Option<String>,
    pub events: Vec<Event>,
    pub requests: Vec<Request>,
    pub hooks: Vec<HookRun>,
    pub backups: Vec<Backup>,
    /// The client's own running total, which also covers requests that leave no line.
    pub recorded_cost: Option<RecordedCost>,
    pub damage: Damage,
}

impl Transcript {
    /// The thread's own events on the branch that was not rewound.
    pub fn live(&self) -> impl DoubleEndedIterator<Item = &Event> + Clone {
        self.events.iter().filter(|event| !event.rewound && event.mark.sidechain.is_none())
    }

    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (&Event, &Call)> {
        self.events.iter().filter_map(|event| Some((event, event.call()?)))
    }

    pub fn started(&self) -> Option<Timestamp> {
        self.events.iter().filter_map(|event| event.mark.at).min()
    }

    pub fn ended(&self) -> Option<Timestamp> {
        self.events.iter().filter_map(|event| event.settled().1).max()
    }

    /// Every folder that it worked in, perhaps more than once.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        let moves = self.events.chunk_by(|a, b| a.mark.cwd == b.mark.cwd).map(|stay| &stay[0].mark.cwd);
        std::iter::once(&self.cwd).chain(moves).filter_map(Option::as_deref)
    }

    pub fn compactions(&self) -> usize {
        self.live().filter(|event| matches!(event.kind, EventKind::Compaction { .. })).count()
    }

    /// Whether the client has stopped retrying after its last API error.
    pub fn gave_up(&self) -> bool {
        let last = self
            .live()
            .rev()
            .find_map(|event| if let EventKind::ApiError(error) = &event.kind { Some(error) } else { None });
        last.is_some_and(|error| error.gave_up)
    }

    pub fn prompt_count(&self) -> usize {
        self.events.iter().filter_map(Event::prompt).filter(|prompt| prompt.kind.is_prompt()).count()
    }

    /// The title that the user or the client gave it, else how it opens.
    pub fn heading(&self) -> Option<&str> {
        let prompts = self.live().filter_map(Event::prompt);
        let request = || prompts.clone().find(|prompt| prompt.is_request());
        let opening = || request().or_else(|| prompts.clone().find(|prompt| prompt.kind == PromptKind::Command));
        self.title.as_deref().or_else(|| opening().map(|prompt| prompt.text.as_str()))
    }

    pub fn has_conversation(&self) -> bool {
        !self.requests.is_empty()
            || self.events.iter().any(|event| event.prompt().is_none_or(|prompt| prompt.is_request()))
    }

    pub fn reference(&self, mark: &Mark) -> super::Ref {
        super::Ref { session: self.session.clone(), subagent: self.subagent.clone(), line: mark.line, n: mark.n }
    }
}

/// Where a record stands, and whose it is.
#[derive(Clone, Default)]
pub struct Mark {
    pub line: u32,
    /// Counts the events of one line from 1.
    pub n: u32,
    pub at: Option<Timestamp>,
    /// Equal for all copies of one thing, in whatever file.
    pub uid: u64,
    pub cwd: Option<Name>,
    /// The subagent, when its rows lie in another thread's file.
    pub sidechain: Option<Name>,
    /// Seen only as a progress report of a subagent, whose own file is the better witness.
    pub relayed: bool,
    /// Known to be inherited from the session that this one was forked from.
    pub copied: bool,
}

pub struct Event {
    pub mark: Mark,
    /// On a branch that the user abandoned.
    pub rewound: bool,
    pub kind: EventKind,
}

impl Event {
    pub fn prompt(&self) -> Option<&Prompt> {
        if let EventKind::Prompt(prompt) = &self.kind { Some(prompt) } else { None }
    }

    pub fn call(&self) -> Option<&Call> {
        if let EventKind::Call(call) = &self.kind { Some(call) } else { None }
    }

    pub fn reply(&self) -> Option<&str> {
        if let EventKind::Reply { text, .. } = &self.kind { Some(text) } else { None }
    }

    /// The line and time at which the event was over: for a call, those of its result.
    pub fn settled(&self) -> (u32, Option<Timestamp>) {
        match self.call().and_then(|call| call.result_line.map(|line| (line, call.finished))) {
            Some((line, at)) => (line, at.or(self.mark.at)),
            None => (self.mark.line, self.mark.at),
        }
    }
}

pub enum EventKind {
    Prompt(Prompt),
    Reply {
        text: String,
        stop: Stop,
    },
    Thinking(String),
    Call(Box<Call>),
    Interrupt,
    ApiError(ApiError),
    Compaction {
        automatic: bool,
        tokens_before: Option<u64>,
    },
    /// What the model wrote to stand in for the compacted history.
    Summary(String),
    Commit(Commit),
    PullRequest(PullRequest),
    /// A file shown to the model outside a call.
    Attachment(FileTouch),
    TurnEnd,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    EndOfTurn,
    MoreToCome,
    /// Old clients do not say.
    Unrecorded,
}

pub struct Prompt {
    pub kind: PromptKind,
    pub text: String,
    /// What an answer answers, or the tool that feedback rejects.
    pub about: Option<String>,
}

impl Prompt {
    pub fn new(kind: PromptKind, text: impl Into<String>) -> Self {
        Prompt { kind, text: text.into(), about: None }
    }

    /// Whether it sets the agent to work.
    pub fn is_request(&self) -> bool {
        use PromptKind::*;
        matches!(self.kind, Typed | MidTurn | Queued | SkillCommand | Scripted | Scheduled | Plan | Delegated)
    }
}

named_enum! {
    /// Who wrote a message on the user's side of the conversation, and how it arrived.
    pub enum PromptKind {
        Typed,
        /// Typed while the agent worked.
        MidTurn,
        /// Typed while the agent worked, and recorded only as an entry of the queue.
        Queued,
        /// Typed into the rejection of a call.
        Feedback,
        /// Typed into the approval of a call.
        Remark,
        /// Picked or typed in answer to the agent's question.
        Answer,
        /// A slash command that the client handles itself.
        Command,
        /// A slash command that goes to the model.
        SkillCommand,
        /// A shell line typed after `!`.
        Shell,
        Scripted,
        Scheduled,
        /// The model's plan, opening a new session.
        Plan,
        /// What a subagent was asked.
        Delegated,
        Notification,
        CommandOutput,
        Injected,
    }
}

impl PromptKind {
    /// What "prompts" counts everywhere.
    pub fn is_prompt(self) -> bool {
        matches!(self, PromptKind::Typed | PromptKind::MidTurn)
    }

    pub fn is_human(self) -> bool {
        use PromptKind::*;
        matches!(self, Typed | MidTurn | Queued | Feedback | Remark | Answer | Command | SkillCommand | Shell)
    }
}

pub struct ApiError {
    pub kind: ApiErrorKind,
    pub text: String,
    /// False while the client still retries.
    pub gave_up: bool,
    pub resets_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ApiErrorKind {
    RateLimit,
    ContextFull,
    Other,
}

#[derive(Clone, Serialize)]
pub struct Commit {
    pub sha: String,
    pub branch: Option<String>,
    pub subject: String,
}

#[derive(Clone, Serialize)]
pub struct PullRequest {
    pub url: String,
    /// The session opened it, and did not just work on it.
    pub created: bool,
}

/// A copy of a file that the client took before changing it.
pub struct Backup {
    pub path: String,
    /// Its name in the client's file history; none when the file did not exist yet.
    pub name: Option<String>,
    pub at: Option<Timestamp>,
    pub line: u32,
}

#[derive(Clone, Copy)]
pub struct RecordedCost {
    pub usd: f64,
    pub tokens: u64,
}

/// What could not be read as it stood.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Damage {
    pub records: u64,
    pub repaired_lines: u64,
    pub skipped_lines: u64,
    /// Of the skipped lines, those beyond the limits on size and nesting.
    pub over_limit_lines: u64,
    pub first_skipped_line: Option<u32>,
    pub unknown_types: BTreeMap<String, u64>,
}

impl Damage {
    pub fn skip(&mut self, line: u32) {
        self.skipped_lines += 1;
        self.first_skipped_line.get_or_insert(line);
    }

    pub fn absorb(&mut self, other: Damage, lines_before: u32) {
        self.records += other.records;
        self.repaired_lines += other.repaired_lines;
        self.skipped_lines += other.skipped_lines;
        self.over_limit_lines += other.over_limit_lines;
        let first = other.first_skipped_line.map(|line| line.saturating_add(lines_before));
        self.first_skipped_line = self.first_skipped_line.or(first);
        for (name, count) in other.unknown_types {
            *self.unknown_types.entry(name).or_default() += count;
        }
    }

    pub fn notice(&self) -> Option<String> {
        let first = self.first_skipped_line?;
        let limits = match self.over_limit_lines {
            0 => String::new(),
            over => {
                let mebibytes = super::lines::MAX_LINE_BYTES >> 20;
                let depth = super::lines::MAX_NESTING;
                format!("; {over} over the limit of {mebibytes} MiB or {depth} levels of nesting")
            }
        };
        Some(format!(
            "skipped {} (the first is line {first}{limits})",
            crate::text::count(self.skipped_lines, "damaged line")
        ))
    }
}
