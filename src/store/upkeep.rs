//! `harness index`: every part of the store brought up to date, and an account of its state.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::{History, Part, Progress, Tables, tables, text, vault};
use crate::fs;

/// The vault, the tables and the text index each go over the sources once.
pub const PASSES: u64 = 3;

#[derive(Serialize)]
pub struct Updated {
    pub transcripts: usize,
    pub vaulted_files: usize,
}

pub fn update(history: &History, rebuild: bool, progress: Progress) -> Result<Updated> {
    // The vault goes first, as the only part that cannot be made again.
    let vaulted_files = vault::update(history, rebuild, progress)?;
    let store = &history.store;
    for (lock, folder) in
        [(tables::LOCK, tables::folder(store)), (text::LOCK, text::folder(store))].into_iter().filter(|_| rebuild)
    {
        store.lock(lock).and_then(|_held| fs::remove(&folder))?;
    }
    tables::update(history, progress)?;
    text::update(history, progress)?;
    Ok(Updated { transcripts: history.admitted().count(), vaulted_files })
}

#[derive(Serialize)]
pub struct Status {
    pub store: PathBuf,
    pub sources: Vec<PathBuf>,
    pub transcripts: usize,
    pub transcript_bytes: u64,
    pub archived: usize,
    pub not_in_vault: usize,
    pub vault_bytes: u64,
    pub tables_bytes: u64,
    pub text_index_bytes: u64,
    pub records: u64,
    pub repaired_lines: u64,
    pub skipped_lines: u64,
    pub damaged_files: Vec<String>,
    pub unknown_record_types: BTreeMap<String, u64>,
    /// Sessions that the client will soon delete, and that the vault lacks.
    pub expiring: Vec<String>,
}

pub fn status(history: &History) -> Result<Status> {
    let tables = Tables::open(history, &[Part::Usage])?;
    let size = |folder: &Path| {
        fs::files_below(folder).filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum()
    };
    let (store, threads) = (&history.store, &tables.threads);
    let mut unknown_record_types = BTreeMap::new();
    for (name, count) in threads.iter().flat_map(|thread| thread.unknown_types()) {
        *unknown_record_types.entry(name).or_default() += count;
    }
    Ok(Status {
        store: store.root.clone(),
        sources: history.sources.clone(),
        transcripts: history.admitted().count(),
        transcript_bytes: history.admitted().map(|entry| entry.stamp.size).sum(),
        archived: history.admitted().filter(|entry| entry.archived).count(),
        not_in_vault: history.admitted().filter(|entry| history.vault.lacks(entry)).count(),
        vault_bytes: size(&store.root.join("vault")),
        tables_bytes: size(&tables::folder(store)),
        text_index_bytes: size(&text::folder(store)),
        records: threads.iter().map(|thread| thread.records).sum(),
        repaired_lines: threads.iter().map(|thread| thread.repaired_lines).sum(),
        skipped_lines: threads.iter().map(|thread| thread.skipped_lines).sum(),
        damaged_files: threads
            .iter()
            .filter(|thread| thread.skipped_lines > 0)
            .map(|thread| thread.path.clone())
            .collect(),
        unknown_record_types,
        expiring: history.expiring().iter().map(|entry| entry.name().to_owned()).collect(),
    })
}
