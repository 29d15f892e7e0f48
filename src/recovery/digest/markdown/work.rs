//! The sections on what was done.

use super::page::{Page, at};
use crate::model::call::{TaskStatus, TouchKind};
use crate::recovery::digest::budget::Section;
use crate::support::text;

impl<'a> Page<'a> {
    pub(super) fn tasks(self) -> Section<'a> {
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

    pub(super) fn subagents(self) -> Section<'a> {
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

    pub(super) fn commits(self) -> Section<'a> {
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
        for (age, call) in self.digest.unnamed_commits.iter().enumerate() {
            section.add(12 + 8 * age, move || format!("- No id was printed by {}", self.call(call)));
        }
        section
    }

    pub(super) fn files(self) -> Section<'a> {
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
}
