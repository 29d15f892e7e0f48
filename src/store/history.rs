//! The transcripts that a command may speak of: those in the sources, and those the vault kept from them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::forget::Forgotten;
use super::vault::Vault;
use super::{Store, file_id};
use crate::failure::{could_not_run, not_found};
use crate::fs::{self, Bytes};
use crate::transcript::claude::layout;
use crate::transcript::discover::{self, Stamp};
use crate::transcript::{self, Client, Detail, Glimpse, Session, Transcript};
use crate::{config, text, time};

/// How long before the client's clean-up the user is warned.
const WARNING_DAYS: f64 = 5.0;
const SLOW_TO_UNMAP_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Entry {
    pub path: PathBuf,
    pub id: u64,
    pub stamp: Stamp,
    /// Only the vault has it.
    pub archived: bool,
}

impl Entry {
    pub fn name(&self) -> &str {
        transcript::id_in_name(&self.path)
    }

    pub fn is_subagent_by_name(&self) -> bool {
        layout::subagent_id(&self.path).is_some()
    }
}

pub struct History {
    pub store: Store,
    pub sources: Vec<PathBuf>,
    linked: Vec<PathBuf>,
    pub entries: Vec<Entry>,
    pub vault: Vault,
    forgotten: Forgotten,
}

impl History {
    /// `sources` are canonical. No transcript is opened.
    pub fn open(store: &Store, sources: Vec<PathBuf>) -> Result<History> {
        let (listing, vault) = rayon::join(|| discover::list(&sources), || Vault::open(store));
        for (folder, error) in &listing.unreadable {
            notice!("skipped {}: {error}", folder.display());
        }
        let entries = listing
            .files
            .into_par_iter()
            .map(|(path, stamp)| Entry { id: file_id(&path), path, stamp, archived: false })
            .collect();
        let mut history = History {
            store: store.clone(),
            sources,
            linked: listing.linked,
            entries,
            vault: vault?,
            forgotten: Forgotten::load(store)?,
        };
        for entry in &mut history.entries {
            // What was cut short says nothing that the vault's copy does not.
            let Some(kept) = history.vault.copy_of(entry).filter(|kept| kept.stamp.size > entry.stamp.size) else {
                continue;
            };
            if fs::read(&entry.path).is_ok_and(|rest| {
                history.vault.read(kept).is_ok_and(|whole| whole.len() > rest.len() && whole.starts_with(&rest))
            }) {
                (entry.stamp, entry.archived) = (kept.stamp, true);
            }
        }
        let on_disk: HashSet<u64> = history.entries.iter().map(|entry| entry.id).collect();
        let gone = history
            .vault
            .newest()
            .filter(|(id, kept)| !on_disk.contains(id) && kept.transcript && history.covers(&kept.path));
        let archived: Vec<Entry> =
            gone.map(|(id, kept)| Entry { id, path: kept.path.clone(), stamp: kept.stamp, archived: true }).collect();
        history.entries.extend(archived);
        Ok(history)
    }

    /// One transcript, and the files beside it that may be its subagents.
    pub fn around(store: &Store, file: &Path) -> Result<History> {
        let is_rollout = |path: &Path| transcript::codex::thread_in_name(path).is_some();
        let related = |path: &PathBuf| {
            path.extension() == file.extension()
                && if is_rollout(file) { is_rollout(path) } else { layout::subagent_id(path).is_some() }
        };
        let siblings = fs::children(file.parent().unwrap_or(file)).into_iter().filter(related);
        History::open(store, siblings.chain([file.to_owned()]).collect())
    }

    pub fn require_any(self) -> Result<History> {
        if !self.entries.is_empty() {
            return Ok(self);
        }
        let places: Vec<String> = self.sources.iter().map(|source| source.display().to_string()).collect();
        let cause = format!("no transcripts in {}", places.join(", "));
        let hint = "Name a folder of transcripts with --source PATH, or try the sample history with --demo.";
        Err(if self.sources.iter().any(|source| source.exists()) {
            not_found(cause, hint)
        } else {
            could_not_run(cause + " (no such place)", hint)
        })
    }

    pub fn covers(&self, path: &Path) -> bool {
        let beside = |source: &PathBuf| {
            source.extension().is_some_and(|extension| extension == "jsonl")
                && path.starts_with(source.with_extension(""))
        };
        self.sources.iter().chain(&self.linked).any(|source| path.starts_with(source) || beside(source))
    }

    /// The entries that may enter the store.
    pub fn admitted(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !self.forgotten.covers(&entry.path))
    }

    pub(super) fn reload_forgotten(&self) -> Result<Forgotten> {
        Forgotten::load(&self.store)
    }

    pub fn bytes(&self, entry: &Entry) -> Result<Bytes> {
        match self.vault.copy_of(entry).filter(|_| entry.archived) {
            Some(kept) => self.vault.read(kept).map(Bytes::Read),
            None => fs::load(&entry.path),
        }
    }

    /// A file that goes with a transcript, from the disk or the vault.
    pub fn side_file(&self, path: &Path) -> Option<Vec<u8>> {
        std::fs::read(path).ok().or_else(|| self.vault.read(self.vault.newest_of(path)?).ok())
    }

    pub fn glimpse(&self, entry: &Entry) -> Glimpse {
        self.bytes(entry).map(|bytes| transcript::glimpse(&entry.path, &bytes)).unwrap_or_default()
    }

    pub fn read(&self, entry: &Entry, detail: Detail) -> Result<Transcript> {
        let bytes = self.bytes(entry)?;
        let mut transcript = transcript::parse(&entry.path, &bytes, detail);
        if bytes.len() > SLOW_TO_UNMAP_BYTES {
            rayon::spawn(move || drop(bytes));
        }
        if entry.is_subagent_by_name()
            && let Some(notes) = self.side_file(&layout::subagent_notes(&entry.path))
        {
            (transcript.subagent_type, transcript.title) = layout::read_subagent_notes(&notes);
        }
        Ok(transcript)
    }

    /// For a pass over many files, which one that vanished or is unreadable must not stop.
    pub fn read_or_skip(&self, entry: &Entry, detail: Detail) -> Option<Transcript> {
        self.read(entry, detail).inspect_err(|error| notice!("skipped a transcript: {error:#}")).ok()
    }

    pub fn subagents_of(&self, main: &Entry) -> Vec<&Entry> {
        let nested = main.path.with_extension("");
        let id = main.name();
        let is_rollout = |entry: &Entry| transcript::codex::thread_in_name(&entry.path).is_some();
        let may_be = |entry: &Entry| match is_rollout(main) {
            // Thread ids begin with their time, so a child's comes after its parent's.
            true => is_rollout(entry) && entry.name() > id,
            false => entry.is_subagent_by_name() && entry.path.parent() == main.path.parent(),
        };
        let belongs = |entry: &&Entry| {
            let is_nested = entry.is_subagent_by_name() && entry.path.starts_with(&nested);
            entry.id != main.id && (is_nested || (may_be(entry) && self.glimpse(entry).parent.as_deref() == Some(id)))
        };
        self.entries.par_iter().filter(belongs).collect()
    }

    pub fn session(&self, entry: &Entry, detail: Detail) -> Result<Session> {
        let subagents =
            || self.subagents_of(entry).into_par_iter().filter_map(|agent| self.read_or_skip(agent, detail)).collect();
        let (main, subagents) = rayon::join(|| self.read(entry, detail), subagents);
        let session = Session { main: main?, subagents };
        if !session.main.has_conversation() && session.main.events.is_empty() {
            let what = if session.main.cwd.is_some() || entry.stamp.size == 0 {
                "holds no conversation"
            } else {
                "is not a Claude Code or Codex transcript"
            };
            return Err(could_not_run(
                format!("{} {what}", entry.path.display()),
                "`harness sessions --all` lists the sessions.",
            ));
        }
        for transcript in session.transcripts() {
            if let Some(damage) = transcript.damage.notice() {
                notice!("{}: {damage}", transcript.path.display());
            }
        }
        Ok(session)
    }

    /// The sessions that Claude Code will soon delete, and of which the vault has no whole copy.
    pub fn expiring(&self) -> Vec<&Entry> {
        let mut retention: HashMap<&Path, Option<f64>> = HashMap::default();
        let unkept = |entry: &&Entry| !entry.archived && entry.stamp.size > 0 && self.vault.lacks(entry);
        let mut expiring = Vec::new();
        for entry in self.admitted().filter(unkept).filter(|entry| !entry.is_subagent_by_name()) {
            let Some(config) = layout::config_folder(&entry.path) else { continue };
            // A copy of some transcripts is swept by nobody.
            let in_use = || config == config::claude_folder() || config.join("history.jsonl").exists();
            let days =
                *retention.entry(config).or_insert_with(|| in_use().then(|| layout::retention_days(config) as f64));
            let is_due =
                days.is_some_and(|days| time::age_in_hours(entry.stamp.modified()) / 24.0 > days - WARNING_DAYS);
            if is_due && !self.store.excludes_file(&entry.path) {
                expiring.push(entry);
            }
        }
        expiring
    }

    pub fn warn_of_expiry(&self) {
        let due = self.expiring().len();
        if due > 0 {
            let client = Client::Claude.title();
            notice!(
                "{client} will delete {} within {WARNING_DAYS} days; `harness index` keeps them in the vault",
                text::count(due, "session")
            );
        }
    }
}
