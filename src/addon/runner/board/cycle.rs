//! Inspect, work, review. The roles only answer; every move on the board is made here.

use anyhow::Result;
use serde::Serialize;

use super::roles::{self, Role, Verdict};
use super::{Board, State, Task, file};
use crate::addon::guard::Policy;
use crate::launch::Narrator;
use crate::launch::claude::{Launch, Launcher};
use crate::support::failure::could_not_run;
use crate::support::{fs, process, text, time};

const OWN_CLAIM: &str = "by harness board";
const STALE_CLAIM_HOURS: f64 = 4.0;

pub struct Limits {
    pub rounds: usize,
    pub usd: Option<f64>,
    pub minutes_per_role: f64,
    pub may_commit: bool,
}

named_enum! { #[derive(Default)] pub enum Stop { #[default] NothingLeft, RoundCap, SpendCap } }

#[derive(Serialize, Default)]
pub struct Summary {
    pub goal: Option<String>,
    pub assessment: Option<String>,
    pub added: Vec<String>,
    pub completed: Vec<String>,
    pub rejected: Vec<String>,
    pub blocked: Vec<String>,
    pub remaining: Vec<String>,
    pub cost_usd: f64,
    pub stop: Stop,
}

pub struct Cycle<'a> {
    pub board: &'a Board,
    pub client: Launcher,
    pub args: &'a [String],
    pub guidance: String,
    pub limits: Limits,
    pub say: Narrator<'a>,
    pub summary: Summary,
    pub policy: Policy,
}

impl Cycle<'_> {
    pub fn run(mut self, inspect: bool) -> Result<Summary> {
        let _lock = crate::launch::lock(&self.board.runs)?;
        self.reclaim()?;
        if inspect {
            self.inspect()?;
        }
        for round in 0.. {
            let tasks = self.board.tasks()?;
            let waiting = tasks.iter().find(|task| task.state == State::PendingReview);
            let Some(task) =
                waiting.or(tasks.iter().find(|task| matches!(task.state, State::Available | State::Rejected)))
            else {
                break;
            };
            if round >= self.limits.rounds || self.is_spent() {
                self.summary.stop = if self.is_spent() { Stop::SpendCap } else { Stop::RoundCap };
                break;
            }
            self.board.begin(task)?;
            if waiting.is_some() { self.review(task, None) } else { self.work(task) }?;
        }
        if self.board.tasks()?.is_empty() {
            (self.say)(
                "the board has no task; one reads `- [Available] T1: title`, and `harness board add TITLE` writes one",
            );
        }
        self.summary.remaining =
            self.board.tasks()?.into_iter().filter(|task| task.state != State::Done).map(|task| task.id).collect();
        Ok(self.summary)
    }

    fn is_spent(&self) -> bool {
        self.limits.usd.is_some_and(|cap| self.summary.cost_usd >= cap)
    }

    /// With the lock held, a claim of harness's own is that of a run that died.
    fn reclaim(&self) -> Result<()> {
        for task in self.board.tasks()?.iter().filter(|task| task.state == State::InProgress) {
            let (since, by) = task.claim().or(fs::modified(&self.board.path()).map(|at| (at, ""))).unwrap_or_default();
            if by == OWN_CLAIM || time::age_in_hours(since) > STALE_CLAIM_HOURS {
                (self.say)(&format!("{}: its claim is stale, so it is available again", task.id));
                self.board.set(&task.id, State::Available, None)?;
            }
        }
        Ok(())
    }

    /// None when the money ran out before it could answer.
    fn ask(&mut self, role: Role, task: Option<&Task>, report: Option<&str>) -> Result<Option<String>> {
        (self.say)(&task.map_or(format!("the {role} starts"), |task| format!("{}: the {role} starts", task.id)));
        let prompt = roles::prompt(role, self.board, &self.guidance, task, report);
        let log = self.board.runs.join(format!("{}-{role}.jsonl", time::file_stamp()));
        let max_usd = self.limits.usd.map(|cap| cap - self.summary.cost_usd);
        let launch = Launch {
            cwd: &self.board.project,
            prompt: &prompt,
            args: self.args,
            log: Some(log.clone()),
            max_minutes: self.limits.minutes_per_role,
            max_usd,
        };
        let before = self.board.tasks()?;
        let run = self.client.run(&launch, |_| None)?;
        self.take_back_unearned(&before)?;
        self.summary.cost_usd += run.cost_usd;
        process::go_on()?;
        match run.answer() {
            None if !self.is_spent() => Err(could_not_run(
                format!("the {role} did not finish: {}", run.trouble()),
                format!("Its log is {}. The next run picks up from here.", log.display()),
            )),
            answer => Ok(answer.map(str::to_owned)),
        }
    }

    /// A role may have edited the board itself.
    fn take_back_unearned(&self, before: &[Task]) -> Result<()> {
        for done in self.board.tasks()?.iter().filter(|task| task.state == State::Done) {
            let Some(earlier) = before.iter().find(|earlier| earlier.id == done.id) else { continue };
            let is_own_task = matches!(earlier.state, State::InProgress | State::PendingReview);
            if earlier.state != State::Done && (is_own_task || !self.board.was_moved_to_done(done)) {
                (self.say)(&format!(
                    "{}: it was marked done without checks or a review, so that is taken back",
                    done.id
                ));
                self.board.set(&done.id, earlier.state, None)?;
            }
        }
        Ok(())
    }

    fn inspect(&mut self) -> Result<()> {
        let Some(answer) = self.ask(Role::Inspector, None, None)? else { return Ok(()) };
        [self.summary.goal, self.summary.assessment] =
            ["GOAL", "ASSESSMENT"].map(|key| roles::last(&answer, key).map(str::to_owned));
        self.board.change(|source| {
            Ok((self.summary.goal.as_ref().map_or(source.to_owned(), |goal| file::set_direction(source, goal)), ()))
        })?;
        for (key, title) in
            roles::fields(&answer).filter(|(_, title)| !title.is_empty() && !title.eq_ignore_ascii_case("none"))
        {
            let tasks = self.board.tasks()?;
            if let Some(task) =
                tasks.iter().find(|task| key.strip_prefix("TASK ") == Some(&task.id) && task.state == State::Available)
            {
                self.board.change(|source| Ok((file::reword(source, &self.board.task(&task.id)?, title), ())))?;
            } else if key == "TASK" && tasks.iter().all(|task| task.title != text::one_line(title)) {
                self.summary.added.push(self.board.add(title)?.id);
            }
        }
        if self.summary.added.is_empty() {
            (self.say)("the inspector added no task");
        }
        Ok(())
    }

    fn work(&mut self, task: &Task) -> Result<()> {
        let before = self.board.fingerprint();
        self.board.set(&task.id, State::InProgress, Some(OWN_CLAIM))?;
        let report = self.ask(Role::Worker, Some(task), None);
        let Ok(Some(report)) = report else { return self.board.set(&task.id, task.state, None).and(report).map(drop) };
        let after = self.board.fingerprint();
        if after.head != before.head {
            (self.say)(&format!("{}: the worker made a commit, which it was told not to", task.id));
        }
        if after == before {
            return self.reject(task, &format!("the worker changed nothing. It said: {}", text::clip(&report, 300)));
        }
        let task = self.board.set(&task.id, State::PendingReview, None)?;
        if self.is_spent() { Ok(()) } else { self.review(&task, Some(&report)) }
    }

    fn review(&mut self, task: &Task, report: Option<&str>) -> Result<()> {
        if let Some(failure) = self.board.failed_check()? {
            return self.reject(task, &failure);
        }
        let checked = self.board.fingerprint();
        let Some(answer) = self.ask(Role::Reviewer, Some(task), report)? else { return Ok(()) };
        match roles::verdict(&answer) {
            Some(Verdict::Pass) => {}
            Some(Verdict::Reject(notes)) => return self.reject(task, &notes),
            None => {
                return Err(could_not_run(
                    format!("the reviewer gave no verdict on {}", task.id),
                    "It is still pending review. The next run asks again.",
                ));
            }
        }
        if self.board.fingerprint() != checked
            && let Some(failure) = self.board.failed_check()?
        {
            return self.reject(task, &format!("after the reviewer's own changes, {failure}"));
        }
        self.board.set(&task.id, State::Done, self.board.checks.is_empty().then_some("(the project has no checks)"))?;
        self.summary.completed.push(task.id.clone());
        (self.say)(&format!("{}: done", task.id));
        let left = if self.limits.may_commit { self.board.commit(task, &self.policy)? } else { Vec::new() };
        if !left.is_empty() {
            (self.say)(&format!(
                "{}: not committed, as credentials or changed before: {}",
                task.id,
                text::some_of(&left, 5)
            ));
        }
        Ok(())
    }

    fn reject(&mut self, task: &Task, reason: &str) -> Result<()> {
        let task = self.board.reject(&task.id, &crate::render::safe(reason))?;
        (self.say)(&format!("{}: {}: {reason}", task.id, task.state));
        self.summary.blocked.extend((task.state == State::Blocked).then(|| task.id.clone()));
        self.summary.rejected.push(task.id);
        Ok(())
    }
}
