//! Proposes a checkpoint from a session's digest.

use jiff::Timestamp;

use crate::recovery::digest::Digest;
use crate::render::markdown::code;
use crate::transcript::call::{TaskStatus, TouchKind};
use crate::transcript::{Outcome, PromptKind, short_id};
use crate::{paths, render, text};

const MOST_ITEMS: usize = 12;

/// Only what the transcript shows is filled in; the rest is marked for its reader.
pub fn draft(digest: &Digest, now: Timestamp) -> String {
    let line = |said: &str, chars| text::clip(&text::one_line(&render::safe(text::head(said, 8 << 10))), chars);
    let folder = paths::normalize(digest.cwd.as_deref().unwrap_or("project"));
    let id = short_id(&digest.session);
    let today = now.strftime("%Y-%m-%d");
    let test =
        digest.last_test.as_ref().map(|test| format!(" Its last test run {}.", test.result())).unwrap_or_default();
    let open =
        digest.tasks.iter().filter(|task| task.status != TaskStatus::Completed).map(|task| line(&task.text, 200));
    let in_flight = digest
        .in_flight
        .iter()
        .map(|call| format!("Find out whether this ran: {} {}", call.tool, code(&line(&call.subject, 120))));
    let errors = digest
        .errors
        .iter()
        .filter(|call| matches!(call.outcome, Outcome::Failed | Outcome::Ok))
        .map(|call| format!("Resolve the error of {} {}", call.tool, code(&line(&call.subject, 120))));
    let threads: Vec<String> = in_flight.chain(open).chain(errors).take(MOST_ITEMS).collect();
    let files = digest.files.iter().filter(|file| file.kind != TouchKind::Deleted && !file.rewound).take(MOST_ITEMS);
    let list = |items: Vec<String>| if items.is_empty() { "None.".to_owned() } else { items.join("\n") };
    let ruled = digest.user_words.iter().rev().filter(|said| {
        matches!(said.kind, PromptKind::Feedback | PromptKind::Answer) || text::rules_in(&said.text).next().is_some()
    });
    let decisions = ruled.take(MOST_ITEMS).map(|said| {
        format!("- {today}: the owner said “{}”", line(text::rules_in(&said.text).next().unwrap_or(&said.text), 250))
    });
    let sections = [
        ("Status", format!("Session {id} ended: {}.{test}", digest.ending.kind.to_string().replace('_', " "))),
        (
            "Goal",
            digest
                .goal
                .as_ref()
                .map_or("(fill in)".to_owned(), |goal| format!("As first asked: “{}”", line(&goal.text, 400))),
        ),
        (
            "Key decisions",
            decisions
                .chain(["(fill in: choices still open to challenge, and approaches that failed)".to_owned()])
                .collect::<Vec<_>>()
                .join("\n"),
        ),
        ("Open threads", list(threads.iter().map(|thread| format!("- {thread} ({today}) [agent] [low]")).collect())),
        (
            "Files that matter",
            list(
                files
                    .map(|file| format!("- {}: {}", code(&line(paths::shorten(&file.path, &folder), 300)), file.kind))
                    .collect(),
            ),
        ),
        (
            "Next step",
            threads
                .first()
                .cloned()
                .or(digest
                    .latest_request
                    .as_ref()
                    .map(|said| format!("Check the last request: “{}”", line(&said.text, 250))))
                .unwrap_or_default(),
        ),
        ("Harness changelog", format!("### {today} -- Drafted from session {id}")),
    ];
    let body: String = sections.iter().map(|(title, content)| format!("\n## {title}\n{content}\n")).collect();
    format!("# Checkpoint: {}\n\nLast updated: {}\n{body}", line(paths::file_name(&folder), 80), super::stamp_of(now))
}
