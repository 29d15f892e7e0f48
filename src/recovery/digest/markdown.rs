//! The digest as Markdown. Transcript text is quoted, so that it cannot pass for the digest's own words.

use jiff::tz::TimeZone;

use super::budget::{self, Section};
use super::{CallNote, Digest, Present, Said};
use crate::recovery::replay::Grade;
use crate::render::markdown::code;
use crate::transcript::call::{TaskStatus, TouchKind};
use crate::transcript::{EndingKind, Outcome, PromptKind, Ref, short_id};
use crate::{activity, paths, render, text, time};

/// Entries ranked below this are worth more than longer quotations.
const ESSENTIAL: usize = 70;

pub fn whole(digest: &Digest, budget: usize, zone: &TimeZone) -> String {
    fitted(digest, budget, zone, |page| {
        vec![
            page.opening(),
            page.stand(),
            page.words(),
            page.tasks(),
            page.subagents(),
            page.commits(),
            page.files(),
            page.now(),
            page.earlier(),
            page.summary(),
            page.closing(),
        ]
    })
}

/// What a compaction must not lose: the user's own words, the open tasks and the work in flight.
pub fn essentials(digest: &Digest, budget: usize) -> String {
    fitted(digest, budget, &TimeZone::UTC, |page| {
        let mut unfinished = Section::new("In flight", "detail");
        page.unfinished(&mut unfinished);
        let mut files = page.files();
        files.entries.truncate(12);
        vec![page.all_words(&[]), page.tasks(), unfinished, files]
    })
}

fn fitted(
    digest: &Digest,
    budget: usize,
    zone: &TimeZone,
    sections: impl for<'a> Fn(Page<'a>) -> Vec<Section<'a>>,
) -> String {
    let attempt = |room| budget::fit(&sections(Page { digest, zone, room }), budget);
    let base = (budget as f64 / super::DEFAULT_BUDGET as f64).max(0.15);
    let roomy = [3.0, 1.7]
        .into_iter()
        .map(|factor| attempt(base * factor))
        .find(|fitted| fitted.first_loss.is_none_or(|rank| rank >= ESSENTIAL));
    roomy.unwrap_or_else(|| attempt(base)).text
}

#[derive(Clone, Copy)]
struct Page<'a> {
    digest: &'a Digest,
    zone: &'a TimeZone,
    /// Scales the length of every quotation.
    room: f64,
}

fn at(reference: &Ref) -> String {
    match &reference.subagent {
        None => format!("[{}]", reference.line),
        Some(_) => format!("[{}]", reference.short()),
    }
}

impl<'a> Page<'a> {
    fn cut(self, text: &str, bytes: usize) -> String {
        let bytes = (bytes as f64 * self.room) as usize;
        text::both_ends(render::safe(&text::both_ends(text, bytes.saturating_add(8 << 10))).trim(), bytes).into_owned()
    }

    fn line(self, text: &str, bytes: usize) -> String {
        text::one_line(&self.cut(text, bytes))
    }

    fn quoted(self, text: &str, bytes: usize, indent: &str) -> String {
        self.cut(text, bytes)
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| format!("\n{indent}> {}", line.trim_end()))
            .collect()
    }

    fn path(self, path: &str) -> String {
        code(&self.line(paths::shorten(path, &paths::normalize(self.digest.cwd.as_deref().unwrap_or_default())), 2000))
    }

    fn call(self, call: &CallNote) -> String {
        let subject = match call.subject.as_str() {
            "" => String::new(),
            subject if paths::is_absolute(subject) && !subject.contains(' ') => self.path(subject),
            subject => code(&self.line(subject, 170)),
        };
        format!("{} {} {subject}", at(&call.reference), self.line(&call.tool, 400))
    }

    fn opening(self) -> Section<'a> {
        let (digest, mut section) = (self.digest, Section::new("", "detail"));
        section.add(0, move || {
            let title = digest.title.as_ref().map(|title| format!(": {}", self.line(title, 200))).unwrap_or_default();
            let place =
                digest.cwd.as_ref().map(|cwd| format!(" in {}", code(&self.line(cwd, 2000)))).unwrap_or_default();
            let branch = digest
                .branch
                .as_ref()
                .map(|branch| format!(", on branch {}", code(&self.line(branch, 2000))))
                .unwrap_or_default();
            let span = digest.started.zip(digest.ended).map(|(from, to)| {
                format!(", {} to {}", time::show(from, self.zone), time::show_with_zone(to, self.zone))
            });
            let archived = if digest.archived { " Archived: only the vault has it." } else { "" };
            format!(
                "# Session {}{title}\n{}{place}{branch}{}.{archived}",
                render::safe(short_id(&digest.session)),
                digest.agent.title(),
                span.unwrap_or_default()
            )
        });
        section.add(1, move || {
            let ending = &digest.ending;
            let line = ending.line.map(|line| format!(" [{line}]")).unwrap_or_default();
            let reset = ending
                .resets_at
                .map(|at| format!(" The limit resets at {}.", time::show_with_zone(at, self.zone)))
                .unwrap_or_default();
            let lead = if ending.kind == EndingKind::Running {
                "Still running".to_owned()
            } else {
                format!("Ended: {}", ending.kind.to_string().replace('_', " "))
            };
            format!("\n**{lead}**{line}: {}.{reset}", self.line(&ending.evidence, 300).trim_end_matches('.'))
        });
        if let Some(goal) = &digest.goal {
            section.add(3, move || {
                format!(
                    "\n**Goal** {}{}",
                    at(&goal.reference),
                    self.quoted(&goal.text, if goal.kind == PromptKind::Plan { 1400 } else { 900 }, "")
                )
            });
        }
        section
    }

    fn stand(self) -> Section<'a> {
        let (digest, mut section) = (self.digest, Section::new("Where it stopped", "detail"));
        let is_goal = |said: &&Said| digest.goal.as_ref().is_some_and(|goal| goal.reference == said.reference);
        if let Some(request) = digest.latest_request.as_ref().filter(|said| !is_goal(said)) {
            section.add(2, move || {
                format!("- Latest request {}{}", at(&request.reference), self.quoted(&request.text, 900, "  "))
            });
            if let Some(before) = &digest.in_answer_to {
                section.add(12, move || {
                    format!(
                        "- It answers the agent's {}{}",
                        at(&before.reference),
                        self.quoted(&before.text, 500, "  ")
                    )
                });
            }
        }
        self.unfinished(&mut section);
        if let Some(last) = digest
            .last_words
            .first()
            .filter(|last| digest.in_answer_to.as_ref().is_none_or(|before| before.reference != last.reference))
        {
            section.add(6, move || {
                format!("- The agent's last words {}{}", at(&last.reference), self.quoted(&last.text, 1000, "  "))
            });
        }
        section
    }

    fn unfinished(self, section: &mut Section<'a>) {
        for (age, call) in self.digest.in_flight.iter().enumerate() {
            section
                .add(4 + 3 * age, move || format!("- No result, so it may or may not have run: {}", self.call(call)));
        }
        let test = self.digest.last_test.as_ref();
        for (age, call) in self
            .digest
            .errors
            .iter()
            .filter(|call| test.is_none_or(|test| test.call.reference != call.reference))
            .enumerate()
        {
            section.add(10 + 10 * age, move || {
                let (what, output) = match call.outcome {
                    Outcome::Ok | Outcome::Failed => {
                        ("Unresolved error".to_owned(), self.quoted(telling_part(&call.output), 300, "  "))
                    }
                    refusal => (format!("Not run ({})", refusal.to_string().replace('_', " ")), String::new()),
                };
                format!("- {what}: {}{output}", self.call(call))
            });
        }
        if let Some(test) = test {
            section.add(9, move || {
                let since = if test.edits_since > 0 {
                    format!(" ({} since)", text::count(test.edits_since, "file change"))
                } else {
                    String::new()
                };
                let output =
                    if test.failed { telling_part(&test.call.output) } else { last_lines(&test.call.output, 5) };
                format!(
                    "- Last test run {}{since}: {}{}",
                    test.result(),
                    self.call(&test.call),
                    self.quoted(output, if test.failed { 500 } else { 250 }, "  ")
                )
            });
        }
    }

    fn words(self) -> Section<'a> {
        self.all_words(&[&self.digest.goal, &self.digest.latest_request])
    }

    fn all_words(self, shown_already: &[&Option<Said>]) -> Section<'a> {
        let (digest, mut section) = (self.digest, Section::new("The user's words", "older message"));
        let is_new = |said: &&Said| {
            shown_already.iter().flat_map(|shown| shown.iter()).all(|shown| shown.reference != said.reference)
        };
        for (position, said) in digest.user_words.iter().enumerate().filter(|(_, said)| is_new(said)) {
            let age = if position == 0 { 0 } else { digest.user_words.len() - 1 - position };
            // A bare "yes" is worth little without what it answers.
            let penalty = if said.text.len() < 12 && said.about.is_none() { 30 } else { 0 };
            section.add(8 + age + penalty, move || {
                let how = match (said.kind, &said.about) {
                    (PromptKind::Answer, Some(question)) => format!(" answering “{}”", self.line(question, 120)),
                    (PromptKind::Feedback, Some(tool)) => format!(" rejecting {}", self.line(tool, 400)),
                    (PromptKind::MidTurn | PromptKind::Queued, _) => " while the agent worked".to_owned(),
                    (PromptKind::Shell, _) => " ran".to_owned(),
                    (PromptKind::Scripted, _) => " by script".to_owned(),
                    _ => String::new(),
                };
                let quoted = self.quoted(&said.text, if age < 8 { 700 } else { 420 }, "  ");
                let short =
                    quoted.strip_prefix("\n  > ").filter(|only| !only.contains('\n')).map(|only| format!(" “{only}”"));
                format!("- {}{how}{}", at(&said.reference), short.unwrap_or(quoted))
            });
        }
        if digest.rewound_prompts > 0 {
            section.add(15, move || {
                format!("- Not shown: {} that the user rewound.", text::count(digest.rewound_prompts, "message"))
            });
        }
        section
    }

    fn tasks(self) -> Section<'a> {
        let mut section = Section::new("Open tasks", "task");
        let (done, open): (Vec<_>, Vec<_>) =
            self.digest.tasks.iter().partition(|task| task.status == TaskStatus::Completed);
        for (position, task) in open.iter().copied().enumerate() {
            section.add(7 + position, move || {
                format!(
                    "- [ ] {}{}",
                    self.line(&task.text, 250),
                    if task.status == TaskStatus::InProgress { " (in progress)" } else { "" }
                )
            });
        }
        if !done.is_empty() && !open.is_empty() {
            section.add(45, move || {
                format!(
                    "- Done: {}",
                    self.line(&done.iter().map(|task| task.text.as_str()).collect::<Vec<_>>().join("; "), 350)
                )
            });
        }
        section
    }

    fn subagents(self) -> Section<'a> {
        let mut section = Section::new("Subagents, newest first", "subagent");
        for (age, agent) in self.digest.subagents.iter().enumerate() {
            section.add(if agent.finished { 22 + 7 * age } else { 11 + 3 * age }, move || {
                let state = if agent.finished { "" } else { " (no final report)" };
                format!(
                    "- {} {}{state}{}",
                    at(&agent.reference),
                    self.line(&agent.description, 200),
                    self.quoted(&text::one_line(&agent.report), if age < 2 { 380 } else { 180 }, "  ")
                )
            });
        }
        section
    }

    fn commits(self) -> Section<'a> {
        let mut section = Section::new("Commits and pull requests, newest first", "commit or link");
        for (age, url) in self.digest.pull_requests.iter().rev().enumerate() {
            section.add(8 + 4 * age, move || format!("- {}", self.line(url, 2000)));
        }
        for (age, commit) in self.digest.commits.iter().rev().enumerate() {
            section.add(8 + 4 * age, move || {
                format!(
                    "- {} {} {}",
                    text::head(&commit.sha, 9),
                    self.line(&commit.subject, 140),
                    at(&commit.reference)
                )
            });
        }
        section
    }

    fn files(self) -> Section<'a> {
        let mut section = Section::new("Changed files, newest first", "file");
        for (age, file) in self.digest.files.iter().enumerate() {
            section.add(8 + 2 * age, move || {
                let state = match file.kind {
                    _ if file.rewound => " (on a rewound branch)",
                    TouchKind::Created => " (new)",
                    TouchKind::Deleted => " (deleted)",
                    _ => "",
                };
                format!("- {}{state} {}", self.path(&file.path), at(&file.reference))
            });
        }
        section
    }

    fn now(self) -> Section<'a> {
        let (digest, mut section) = (self.digest, Section::new("What is true now", "detail"));
        let recover = code(&text::shell_words(&["harness", "recover", &render::safe(short_id(&digest.session))]));
        let Some(now) = &digest.now else {
            let rebuild = if digest.files.is_empty() {
                String::new()
            } else {
                format!(" {recover} lists the files that can be rebuilt.")
            };
            section.add(13, move || format!("Not checked: the folder is not on this machine.{rebuild}"));
            return section;
        };
        
        let missing = |whole: bool| {
            now.missing_files
                .iter()
                .filter(move |file| (file.grade <= Grade::Stale) == whole)
                .map(|file| self.path(&file.path))
                .collect::<Vec<_>>()
        };
        let findings = [
            ("Commits that this repository lacks".to_owned(), now.missing_commits.clone()),
            ("Commits that HEAD does not hold".to_owned(), now.commits_elsewhere.clone()),
            (format!("Missing on disk, and recoverable with {recover}"), missing(true)),
            ("Missing on disk, with no whole copy in the transcript".to_owned(), missing(false)),
            ("Uncommitted".to_owned(), now.uncommitted.iter().map(|path| self.path(path)).collect()),
        ];
        if let Some(repository) = &now.checked_in {
section.add(5, move || format!("- The session's folder is gone, and resuming needs it back. This is about {}.", code(&self.line(repository, 2000))));
}
section.add(5, move || self.head(now));
        for (finding, names) in findings.into_iter().filter(|(_, names)| !names.is_empty()) {
            section.add(5, move || format!("- {finding}: {}", text::some_of(&names, 8)));
        }
        section
    }

    fn head(self, now: &Present) -> String {
        let files_are_there = if now.missing_files.is_empty() && !self.digest.files.is_empty() {
            " No changed file is missing."
        } else {
            ""
        };
        let Some(head) = &now.head else {
            return format!(
                "- The folder is here, {}.{files_are_there}",
                if now.in_git { "with no commit yet" } else { "and is not in a git repository" }
            );
        };
        let branch = now
            .branch
            .as_ref()
            .map_or(", detached".to_owned(), |branch| format!(" on {}", code(&self.line(branch, 2000))));
        let switched = if self.digest.branch.is_some() && now.branch.as_deref() != self.digest.branch.as_deref() {
            " (not the session's branch)"
        } else {
            ""
        };
        let moved = match now.commits_since {
            Some(0) => ", with no commit since the session".to_owned(),
            Some(since) => format!("; it has moved by {} since", text::count(since, "commit")),
            None => String::new(),
        };
        let all_there = now.checked_commits > 0 && now.missing_commits.is_empty() && now.commits_elsewhere.is_empty();
        let commits = if all_there {
            format!(
                " It holds the session's {}{}.",
                if now.checked_commits < self.digest.commits.len() { "last " } else { "" },
                text::count(now.checked_commits, "commit")
            )
        } else {
            String::new()
        };
        format!("- HEAD is {}{branch}{switched}{moved}.{commits}{files_are_there}", text::head(head, 9))
    }

    /// The agent's recent replies and commands, in the order in which they came.
    fn earlier(self) -> Section<'a> {
        let (digest, mut section) = (self.digest, Section::new("Leading up to the end", "earlier step"));
        let mut steps = Vec::new();
        for (age, reply) in
            digest.last_words.iter().enumerate().skip(1).filter(|(_, reply)| {
                digest.in_answer_to.as_ref().is_none_or(|before| before.reference != reply.reference)
            })
        {
            let make = move || format!("- {} agent: “{}”", at(&reply.reference), self.line(&reply.text, 420));
            steps.push((reply.reference.line, budget::Entry { rank: 12 + 7 * age, make: Box::new(make) }));
        }
        let is_shown = |call: &&CallNote| {
            digest
                .errors
                .iter()
                .chain(digest.last_test.iter().map(|test| &test.call))
                .any(|shown| shown.reference == call.reference)
        };
        for (age, call) in digest.last_commands.iter().filter(|call| !is_shown(call)).enumerate() {
            let make =
                move || format!("- {}{}", self.call(call), self.quoted(&text::one_line(&call.output), 220, "  "));
            steps.push((call.reference.line, budget::Entry { rank: 24 + 12 * age, make: Box::new(make) }));
        }
        steps.sort_by_key(|(line, _)| *line);
        section.entries = steps.into_iter().map(|(_, entry)| entry).collect();
        if let Some(plan) = &digest.plan {
            let is_last = digest.last_words.first().is_none_or(|reply| reply.reference.line < plan.reference.line);
section.add(if is_last { 7 } else { 35 }, move || { format!("- The last plan {}{}", at(&plan.reference), self.quoted(&plan.text, 900, "  "))
            });
        }
        section
    }

    fn summary(self) -> Section<'a> {
        const PIECE_BYTES: usize = 700;
        let mut section = Section::new("The last compaction summary (written by the model)", "part of the summary");
        let Some(summary) = &self.digest.summary else { return section };
        // Its end says what was pending, so that is the part to keep.
        let lines: Vec<String> = render::safe(&summary.text)
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| format!("> {}", text::clip(line.trim_end(), PIECE_BYTES)))
            .collect();
        let pieces: Vec<String> = lines.rchunks(4).rev().map(|piece| piece.join("\n")).collect();
        for (position, piece) in pieces.iter().cloned().enumerate() {
            section.add(if position == 0 { 60 } else { 58 + 4 * (pieces.len() - position) }, move || piece.clone());
        }
        section.noun = "summary passage";
        section
    }

    fn closing(self) -> Section<'a> {
        let (digest, mut section) = (self.digest, Section::new("Carry on", "detail"));
        let id = move || render::safe(short_id(&digest.session));
        section.add(2, move || {
            let restore = if digest.archived { format!("`harness restore {}`, then ", id()) } else { String::new() };
            format!("- Resume: {restore}{}", code(&text::one_line(&render::safe(&digest.resume))))
        });
        section.add(14, move || {
            format!("- Numbers in brackets are transcript lines: `harness show {}:LINE` prints one whole.", id())
        });
        if let Some(origin) = &digest.forked_from {
            section.add(14, move || format!("- It was forked from {}.", self.line(short_id(origin), 400)));
        }
        if digest.skipped_lines > 0 {
            section.add(5, move || {
                format!("- {} of the transcript could not be read.", text::count(digest.skipped_lines, "damaged line"))
            });
        }
        for death in &digest.other_deaths {
            section.add(16, move || {
                let when = death.ended.map(|at| format!(", {}", time::show(at, self.zone))).unwrap_or_default();
                format!(
                    "- Also died here ({}{when}): `harness necromancy {}`",
                    death.ending.to_string().replace('_', " "),
                    render::safe(short_id(&death.session))
                )
            });
        }
        section
    }
}

fn last_lines(output: &str, count: usize) -> &str {
    let output = output.trim_end();
    &output[output.rmatch_indices('\n').nth(count - 1).map_or(0, |(at, _)| at + 1)..]
}

/// From the line that names the error onwards.
fn telling_part(output: &str) -> &str {
    let line = activity::error_line(output);
    let from = output.find(line).filter(|_| output.len() > 300).unwrap_or(0);
    let tail = last_lines(output, 6);
    if output.len() - from < tail.len() { tail } else { &output[from..] }
}
