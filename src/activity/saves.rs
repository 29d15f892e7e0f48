//! How much work has gone unsaved since the last commit or checkpoint.

use std::collections::BTreeSet;

use super::CHECKPOINT;
use crate::paths;
use crate::transcript::{EventKind, Outcome, Transcript};

#[derive(Default)]
pub struct SinceLastSave<'t> {
    pub calls_after_checkpoint: Option<u64>,
    /// Changed after the last commit or write to the checkpoint.
    pub unsaved: BTreeSet<&'t str>,
}

/// Parses no shell text, so that the quickest commands can afford it.
pub fn since_last_save(transcript: &Transcript) -> SinceLastSave<'_> {
    let mut progress = SinceLastSave::default();
    for event in transcript.events.iter().filter(|event| !event.rewound) {
        let EventKind::Call(call) = &event.kind else {
            progress.unsaved.retain(|_| !matches!(event.kind, EventKind::Commit(_)));
            continue;
        };
        let ran =
            |needle| call.outcome == Outcome::Ok && call.command().is_some_and(|command| command.contains(needle));
        progress.calls_after_checkpoint = progress.calls_after_checkpoint.map(|calls| calls + 1);
        progress.unsaved.extend(
            call.changes()
                .map(|file| file.path.as_str())
                .filter(|path| !path.contains("/.claude/plans/") && !path.contains("/memory/")),
        );
        if ran("harness checkpoint finish")
            || ran("> CHECKPOINT.md")
            || call.changes().any(|file| paths::file_name(&file.path) == CHECKPOINT)
        {
            progress = SinceLastSave { calls_after_checkpoint: Some(0), unsaved: BTreeSet::new() };
        } else if ran("git commit") {
            progress.unsaved.clear();
        }
    }
    progress
}
