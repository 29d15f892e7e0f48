//! Finds one session by what the user called it, without an index and without parsing the others.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::{Entry, Filter, History};
use crate::failure::{could_not_run, not_found};
use crate::transcript::liveness::Liveness;
use crate::transcript::project::Projects;
use crate::transcript::{Detail, Glimpse, short_id};
use crate::{paths, text};

const LISTED_CANDIDATES: usize = 10;
/// Files are glimpsed this many at a time, newest first, until the answer is sure.
const BATCH: usize = 32;

pub const LATEST: &str = "latest";

/// Whether a SESSION argument is meant as a file.
pub fn is_path(name: &str) -> bool {
    name.ends_with(".jsonl") || (name.contains(['/', '\\', '.']) && Path::new(name).is_file())
}

impl History {
    pub fn at_path(&self, path: &Path) -> Result<&Entry> {
        let hint = "Give a transcript's path, or an id from `harness sessions --all`.";
        self.entries.iter().find(|entry| entry.path == path).ok_or_else(|| {
            could_not_run(format!("{} is no file, and the vault has no copy of it", path.display()), hint)
        })
    }

    /// By id, by a unique prefix of one, or by title.
    pub fn find(&self, name: &str) -> Result<&Entry> {
        let lower = name.to_lowercase();
        let mut found: Vec<&Entry> = self.entries.iter().filter(|entry| entry.name() == name).collect();
        if found.is_empty() && !name.is_empty() {
            found = self.entries.iter().filter(|entry| entry.name().starts_with(&lower)).collect();
        }
        if found.is_empty() && !name.is_empty() {
            found = self.titled(name);
        }
        // Of two copies of a session, the longer knows more.
        found.sort_by_key(|entry| (entry.name(), Reverse(entry.stamp.size), entry.archived));
        found.dedup_by(|a, b| a.name() == b.name());
        match found.as_slice() {
            [only] => Ok(only),
            [] => Err(not_found(
                format!("no session has the id or title `{name}` in {}", self.places()),
                "`harness sessions --all` lists them, and `harness search WORDS` finds one by what was said.",
            )),
            several => {
                let describe = |entry: &&Entry| {
                    let heading = self
                        .read(entry, Detail::Outline)
                        .ok()
                        .and_then(|read| read.heading().map(crate::render::mask::sample));
                    format!("\n  {}  {}", entry.name(), text::clip(&heading.unwrap_or_default(), 60))
                };
                let listed: String = several.iter().take(LISTED_CANDIDATES).map(describe).collect();
                Err(could_not_run(
                    format!("`{name}` fits {}:{listed}", text::count(several.len(), "session")),
                    "Give more of the id.",
                ))
            }
        }
    }

    fn places(&self) -> String {
        self.sources.iter().map(|source| source.display().to_string()).collect::<Vec<_>>().join(", ")
    }

    /// Whole titles win over parts. Only files that hold the words at all are parsed.
    fn titled(&self, title: &str) -> Vec<&Entry> {
        let wanted = text::one_line(title).to_lowercase();
        let plain_run = wanted
            .split(|character: char| !character.is_ascii_alphanumeric() && character != ' ')
            .max_by_key(|run| run.len());
        let Ok(sieve) = regex::bytes::Regex::new(&format!("(?i-u){}", plain_run.unwrap_or_default())) else {
            return Vec::new();
        };
        let judge = |entry| {
            self.bytes(entry).ok().filter(|bytes| sieve.is_match(bytes))?;
            let transcript = self.read(entry, Detail::Outline).ok().filter(|read| read.subagent.is_none())?;
            let heading = text::one_line(transcript.heading()?).to_lowercase();
            text::head(&heading, 300).contains(&wanted).then(|| (heading == wanted, entry))
        };
        let found: Vec<(bool, &Entry)> =
            self.entries.par_iter().filter(|entry| !entry.is_subagent_by_name()).filter_map(judge).collect();
        let any_whole = found.iter().any(|(whole, _)| *whole);
        found.into_iter().filter(|(whole, _)| *whole == any_whole).map(|(_, entry)| entry).collect()
    }

    /// Up to `count` sessions that pass the filter and are not running, the last active first.
    /// Gives up after looking at `effort` files.
    pub fn recent(&self, filter: &Filter, count: usize, effort: usize) -> Vec<&Entry> {
        let mut files: Vec<&Entry> =
            self.entries.iter().filter(|entry| entry.stamp.size > 0 && !entry.is_subagent_by_name()).collect();
        files.sort_by_key(|entry| Reverse(entry.stamp.modified_ns));
        files.truncate(effort);
        let liveness = Liveness::default();
        let mut found = Vec::new();
        for batch in files.chunks(BATCH) {
            // No file holds anything later than its own last change, so older files cannot get ahead.
            if found.get(count.saturating_sub(1)).is_some_and(|(last_at, _)| *last_at >= batch[0].stamp.modified()) {
                break;
            }
            let glimpses: Vec<(Glimpse, &Entry)> =
                batch.par_iter().map(|&entry| (self.glimpse(entry), entry)).collect();
            let projects = Projects::new(filter.project_folder());
            for (glimpse, entry) in glimpses {
                let wanted = glimpse.parent.is_none()
                    && glimpse.cwd.is_some()
                    && filter.admits(glimpse.client, glimpse.cwd.as_deref(), glimpse.last_at, &projects);
                if wanted && !liveness.is_running(glimpse.client, &entry.path, entry.name()) {
                    found.push((glimpse.last_at.unwrap_or(entry.stamp.modified()), entry));
                }
            }
            found.sort_by_key(|(last_at, _)| Reverse(*last_at));
        }
        found.into_iter().take(count).map(|(_, entry)| entry).collect()
    }

    /// Passes over sessions in which nothing was asked, such as one that only ran `/model`.
    pub fn latest(&self, filter: &Filter) -> Result<&Entry> {
        const WORTH_CHECKING: u64 = 256 << 10;
        let is_real = |entry: &&Entry| {
            entry.stamp.size > WORTH_CHECKING
                || self.read(entry, Detail::Outline).is_ok_and(|read| read.has_conversation())
        };
        [4, 64]
            .into_iter()
            .find_map(|count| self.recent(filter, count, usize::MAX).into_iter().find(is_real))
            .ok_or_else(|| {
                let elsewhere = self.recent(&Filter::everything(filter.zone.clone()), 3, usize::MAX);
                let describe = |entry: &&Entry| {
                    format!(
                        "\n  {}  {}",
                        short_id(entry.name()),
                        paths::normalize(&self.glimpse(entry).cwd.unwrap_or_default())
                    )
                };
                let others: String = elsewhere.iter().map(describe).collect();
                let hint = format!(
                    "`harness sessions --all` lists every project's. The latest anywhere:{}",
                    if others.is_empty() { " none" } else { &others }
                );
                not_found(format!("no session that has ended{} in {}", filter.describe(), self.places()), hint)
            })
    }
}
