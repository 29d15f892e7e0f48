//! The sections on how the session ended, where it stopped, and how to carry on.

use super::page::{Page, at};
use crate::model::{EndingKind, Outcome, PromptKind, short_id};
use crate::recovery::digest::budget::Section;
use crate::recovery::digest::{CallNote, Said};
use crate::render::markdown::code;
use crate::support::{text, time};
use crate::{activity, render};

impl<'a> Page<'a> {
    pub(super) fn opening(self) -> Section<'a> {
        let digest = self.digest;
        let mut section = Section::new("", "detail");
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
                digest.agent.client().title(),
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
            let lead = match ending.kind {
                EndingKind::Running => "Still running".to_owned(),
                EndingKind::Unknown => "Ending unknown".to_owned(),
                kind => format!("Ended: {}", kind.to_string().replace('_', " ")),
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

    pub(super) fn stand(self) -> Section<'a> {
        let digest = self.digest;
        let mut section = Section::new("Where it stopped", "detail");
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

    pub(super) fn unfinished(self, section: &mut Section<'a>) {
        let test = self.digest.last_test.as_ref();
        let is_not_the_test = |call: &&CallNote| test.is_none_or(|test| test.call.reference != call.reference);
        for (age, call) in self.digest.in_flight.iter().filter(is_not_the_test).enumerate() {
            let state = if call.still_running {
                "Started, with no end on record"
            } else {
                "No result, so it may or may not have run"
            };
            section.add(4 + 3 * age, move || format!("- {state}: {}", self.call(call)));
        }
        for (age, call) in self.digest.errors.iter().filter(is_not_the_test).enumerate() {
            section.add(10 + 10 * age, move || {
                let (what, output) = match call.outcome {
                    Outcome::Ok | Outcome::Failed | Outcome::Unknown => {
                        ("Unresolved error".to_owned(), self.quoted(telling_part(&call.output), 300, "  "))
                    }
                    refusal => (format!("Not run ({})", refusal.to_string().replace('_', " ")), String::new()),
                };
                format!("- {what}: {}{output}", self.call(call))
            });
        }
        if let Some(test) = test {
            section.add(if test.call.still_running { 4 } else { 9 }, move || {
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

    pub(super) fn closing(self) -> Section<'a> {
        let digest = self.digest;
        let mut section = Section::new("Carry on", "detail");
        let id = move || render::safe(short_id(&digest.session));
        section.add(2, move || {
            if let Some(successor) = &digest.continued_in {
                return format!("- The rest is in `harness necromancy {}`.", self.line(short_id(successor), 400));
            }
            if digest.only_prompts {
                return "- It cannot be resumed. `harness index` keeps other sessions from the same fate.".to_owned();
            }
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
