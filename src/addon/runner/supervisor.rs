//! Runs the client again and again until the task is done, judging each session by how its transcript ends.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::activity::ParsedCall;
use crate::addon::notes::checkpoint;
use crate::config::Config;
use crate::launch::Narrator;
use crate::launch::claude::{self, Launch, Launcher, Run};
use crate::model::{Action, Call, EndingKind, Event, Outcome, Prompt, Transcript, ending, short_id};
use crate::recovery::digest::DEGRADED_AFTER_COMPACTIONS;
use crate::render;
use crate::shell::{Script, effects, family};
use crate::support::failure::could_not_run;
use crate::support::platform::Force;
use crate::support::process::{self, End};
use crate::support::{fs, paths, templates, time};

const IDLE_SESSIONS: usize = 3;
const LONGEST_BACK_OFF_SECONDS: f64 = 1800.0;
const HANDOFF_HOURS: f64 = 0.5;

pub struct Supervisor<'a> {
    pub config: &'a Config,
    pub project: &'a Path,
    pub store: &'a Path,
    pub overnight: bool,
    pub args: &'a [String],
    pub max_sessions: usize,
    pub max_usd: Option<f64>,
}

/// Kept until the task is done, so that the next run picks it up.
#[derive(Serialize, Deserialize)]
pub struct Job {
    task: String,
    last_session: Option<String>,
}

named_enum! { pub enum Cause { Finished, Quit, Refused, Degraded, RateLimited, Crashed } }
named_enum! { pub enum Stop { Finished, Quit, Refused, SessionCap, SpendCap, NoProgress } }

#[derive(Serialize)]
pub struct Turn {
    pub session: String,
    pub at: Timestamp,
    pub cause: Cause,
    pub cost_usd: f64,
    pub made_progress: bool,
    pub wait_seconds: f64,
}

#[derive(Serialize)]
pub struct Supervised {
    pub stop: Stop,
    pub cost_usd: f64,
    pub sessions: Vec<Turn>,
    pub logs: PathBuf,
}

impl Supervisor<'_> {
    fn folder(&self) -> PathBuf {
        super::folder(self.store, self.project)
    }

    fn job_file(&self) -> PathBuf {
        self.folder().join("job.json")
    }

    /// The unfinished job, unless another task is named. `from` names a session to carry on from.
    pub fn job(&self, task: Option<String>, from: Option<String>) -> Result<Job> {
        let unfinished = fs::read_json::<Job>(&self.job_file())
            .ok()
            .flatten()
            .filter(|job| task.as_ref().is_none_or(|task| *task == job.task));
        let job =
            unfinished.or(task.filter(|task| !task.trim().is_empty()).map(|task| Job { task, last_session: None }));
        let job = job.ok_or_else(|| {
            could_not_run("there is no unfinished task in this folder", "Say what to do: harness supervise \"TASK\".")
        })?;
        Ok(Job { last_session: from.or(job.last_session), ..job })
    }

    pub fn resume_prompt(&self, job: &Job) -> String {
        let preamble = templates::text("roles/resume.md");
        let pointer = checkpoint::nearest(self.project).map(|path| {
            let is_fresh = fs::modified(&path).is_some_and(|at| time::age_in_hours(at) < HANDOFF_HOURS);
            format!(
                "\n# Checkpoint\n\n{}{}\n",
                paths::of(&path),
                if is_fresh { ", written in the last half hour as a handoff." } else { ", which may be behind." }
            )
        });
        let digest = job.last_session.as_deref().and_then(claude::read_session).map(|mut session| {
            // Or each prompt would quote all those before it.
            session
                .main
                .events
                .retain(|event| !event.prompt().is_some_and(|prompt| prompt.text.starts_with(preamble.trim())));
            format!("\n{}", claude::digest_of(&session))
        });
        format!("{preamble}\n# Task\n\n{}\n{}{}", job.task, pointer.unwrap_or_default(), digest.unwrap_or_default())
    }

    pub fn run(&self, mut job: Job, say: Narrator) -> Result<Supervised> {
        let client = Launcher::find(self.config)?;
        let _lock = crate::launch::lock(&self.folder())?;
        let mut sessions: Vec<Turn> = Vec::new();
        let mut cost_usd: f64 = 0.0;
        let stop = loop {
            let prompt = if job.last_session.is_some() { self.resume_prompt(&job) } else { job.task.clone() };
            let log = self.overnight.then(|| self.folder().join(format!("{}.jsonl", time::file_stamp())));
            let launch = Launch {
                cwd: self.project,
                prompt: &prompt,
                args: self.args,
                log,
                max_minutes: f64::INFINITY,
                max_usd: self.max_usd.map(|cap| cap - cost_usd),
            };
            let is_spent = |transcript: &Transcript| {
                launch.max_usd.is_some_and(|left| client.prices.estimate(&transcript.requests).usd >= left)
            };
            let run = client.run(&launch, |transcript| {
                (self.should_end(transcript) || is_spent(transcript)).then_some(Force::Ask)
            })?;
            let turn = self.judge(&run, &sessions);
            // A session that did nothing has nothing to hand on.
            if run.session.is_some() && (turn.made_progress || job.last_session.is_none()) {
                job.last_session = Some(run.id.clone());
            }
            fs::write_json(&self.job_file(), &job)?;
            fs::append_line(&fs::open_log(&self.folder().join("sessions.log"))?, &serde_json::to_string(&turn)?)?;
            process::go_on()?;
            let (cause, wait) = (turn.cause, turn.wait_seconds);
            say(&format!(
                "session {} {}",
                short_id(&run.id),
                if matches!(cause, Cause::Crashed | Cause::RateLimited) {
                    format!("stopped: {}", run.trouble())
                } else {
                    cause.to_string()
                }
            ));
            if let Some(answer) = run.answer() {
                say(answer);
            }
            cost_usd += turn.cost_usd;
            sessions.push(turn);
            let idle = sessions
                .iter()
                .rev()
                .filter(|turn| turn.made_progress || turn.cause != Cause::RateLimited)
                .take_while(|turn| !turn.made_progress)
                .count();
            match cause {
                Cause::Finished => break fs::remove(&self.job_file()).map(|()| Stop::Finished)?,
                Cause::Quit => break Stop::Quit,
                Cause::Refused => break Stop::Refused,
                _ if self.max_usd.is_some_and(|cap| cost_usd >= cap) => break Stop::SpendCap,
                _ if sessions.len() >= self.max_sessions => break Stop::SessionCap,
                _ if idle >= IDLE_SESSIONS => break Stop::NoProgress,
                _ => say(&format!("the next session starts in {}", render::duration(wait))),
            }
            process::pause(wait)?;
        };
        Ok(Supervised { stop, cost_usd, sessions, logs: self.folder() })
    }

    /// An attended client does not exit when it is stuck, and is not pulled away in the middle of a turn.
    fn should_end(&self, transcript: &Transcript) -> bool {
        let ending = ending::of(transcript).kind;
        let is_degraded = transcript.compactions() >= DEGRADED_AFTER_COMPACTIONS;
        let gave_up = || {
            matches!(ending, EndingKind::RateLimited | EndingKind::ContextFull | EndingKind::ApiError)
                && transcript.gave_up()
        };
        if self.overnight {
            is_degraded && ending != EndingKind::Completed
        } else {
            gave_up() || ((is_degraded || has_handed_off(transcript)) && ending == EndingKind::Completed)
        }
    }

    fn judge(&self, run: &Run, earlier: &[Turn]) -> Turn {
        let ending = run.ending();
        let now = Timestamp::now();
        let waits = &self.config.run;
        let is_degraded =
            run.session.as_ref().is_some_and(|session| session.main.compactions() >= DEGRADED_AFTER_COMPACTIONS);
        let calls = || run.session.iter().flat_map(|session| session.transcripts()).flat_map(Transcript::calls);
        let made_progress = calls().any(|(_, call)| is_progress(call));
        let cause = match ending.as_ref().map(|ending| ending.kind) {
            Some(kind) if run.end == End::Succeeded && !self.overnight && kind != EndingKind::Completed => Cause::Quit,
            Some(EndingKind::Completed)
                if self.overnight && !made_progress && calls().any(|(_, call)| call.outcome == Outcome::Unattended) =>
            {
                Cause::Refused
            }
            Some(EndingKind::RateLimited) => Cause::RateLimited,
            Some(EndingKind::Completed)
                if run.session.as_ref().is_some_and(|session| has_handed_off(&session.main)) =>
            {
                Cause::Degraded
            }
            Some(EndingKind::Completed | EndingKind::Interrupted) if run.end == End::Succeeded => Cause::Finished,
            None if run.answer().is_some() => Cause::Finished,
            None if run.end == End::Succeeded && !self.overnight => Cause::Quit,
            Some(kind) if is_degraded || kind == EndingKind::ContextFull => Cause::Degraded,
            _ => Cause::Crashed,
        };
        let crashes = earlier.iter().rev().take_while(|turn| turn.cause == Cause::Crashed).count();
        let wait_seconds = match cause {
            Cause::RateLimited => ending
                .and_then(|ending| ending.resets_at)
                .filter(|at| *at > now)
                .map_or(waits.limit_wait_seconds, |at| time::seconds_between(now, at)),
            Cause::Crashed => (waits.crash_wait_seconds * 2f64.powi(crashes as i32))
                .min(LONGEST_BACK_OFF_SECONDS.max(waits.crash_wait_seconds)),
            _ => 0.0,
        };

        Turn { session: run.id.clone(), at: now, cause, cost_usd: run.cost_usd, made_progress, wait_seconds }
    }
}

/// Looking things up and running the tests change nothing.
fn is_progress(call: &Call) -> bool {
    let parsed = ParsedCall::new(call, None, None);
    let only_tests = |script: &Script| {
        script
            .commands
            .iter()
            .all(|command| family::is_test_run(command) || !effects::may_change_state(script, command))
    };
    call.seems_ok()
        && parsed.acts()
        && !matches!(call.action, Action::Web(_))
        && !parsed.script.as_ref().is_some_and(only_tests)
}

/// Its last turn ran `harness checkpoint finish --handoff`.
fn has_handed_off(transcript: &Transcript) -> bool {
    let last_turn = transcript.live().rev().take_while(|event| !event.prompt().is_some_and(Prompt::is_request));
    let scripts = last_turn
        .filter_map(Event::call)
        .filter(|call| call.command().is_some_and(|line| line.contains("--handoff")))
        .filter_map(|call| ParsedCall::new(call, None, None).script);
    scripts
        .flat_map(|script| script.commands)
        .any(|command| command.is(&["harness"]) && command.arguments("").has("--handoff"))
}
