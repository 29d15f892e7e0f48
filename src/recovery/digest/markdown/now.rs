//! The section on what is true now.

use super::page::Page;
use crate::model::short_id;
use crate::recovery::digest::Present;
use crate::recovery::digest::budget::Section;
use crate::recovery::replay::Grade;
use crate::render;
use crate::render::markdown::code;
use crate::support::text;

impl<'a> Page<'a> {
    pub(super) fn now(self) -> Section<'a> {
        let digest = self.digest;
        let mut section = Section::new("What is true now", "detail");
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
            section.add(5, move || {
                format!(
                    "- The session's folder is gone, and resuming needs it back. This is about {}.",
                    code(&self.line(repository, 2000))
                )
            });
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
}
