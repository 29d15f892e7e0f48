//! Brings parts of the tables up to date, opening only the transcripts that changed.

use std::time::Duration;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::extract::{self, Rows};
use super::segments::{SEGMENT_SOURCE_BYTES, Segments};
use super::{LOCK, Part};
use crate::store::{Entry, History, Progress};
use crate::text;
use crate::transcript::Detail;

#[derive(Clone, Copy, PartialEq)]
pub enum Saving {
    /// A store that is locked, read-only or full only means that the work is done again next time.
    IfPossible,
    Required,
}

pub fn refresh(history: &History, parts: &[Part], saving: Saving, progress: Progress) -> Result<Vec<Segments>> {
    let store = &history.store;
    let load = || -> Vec<Segments> { parts.par_iter().map(|&part| Segments::load(store, part)).collect() };
    let present: HashSet<u64> = history.admitted().map(|entry| entry.id).collect();
    let is_current = |part: &Segments| {
        !part.was_damaged
            && !history.admitted().any(|entry| part.is_stale(entry))
            && part.vanished(history, &present).is_empty()
    };
    let loaded = load();
    if loaded.iter().all(is_current) {
        return Ok(loaded);
    }
    let lock = match saving {
        Saving::Required => Some(store.lock(LOCK)?),
        Saving::IfPossible => store.try_lock(LOCK, Duration::ZERO).inspect_err(not_saved).unwrap_or(None),
    };
    // Another writer may have been at work since the first look.
    let mut loaded = load();
    let forgotten = history.reload_forgotten()?;
    for part in &mut loaded {
        let vanished = part.vanished(history, &present);
        if !vanished.is_empty() {
            notice!(
                "dropped {} that left the disk before `harness index` could keep them",
                text::count(vanished.len(), "transcript")
            );
        }
        if part.was_damaged && lock.is_some() {
            notice!("the tables were damaged, and have been rebuilt");
        }
        part.drop_files(&vanished);
    }
    let stale: Vec<&Entry> = history
        .entries
        .iter()
        .filter(|entry| !forgotten.covers(&entry.path) && loaded.iter().any(|part| part.is_stale(entry)))
        .collect();
    for batch in batches(&stale) {
        read_batch(history, batch, &mut loaded, progress)?;
    }
    match loaded.iter_mut().filter(|_| lock.is_some()).try_for_each(Segments::save) {
        Err(error) if saving == Saving::IfPossible => not_saved(&error),
        saved => saved?,
    }
    Ok(loaded)
}

fn not_saved(error: &anyhow::Error) {
    notice!("answered without updating the store: {error:#}");
}

fn batches<'a>(entries: &'a [&'a Entry]) -> impl Iterator<Item = &'a [&'a Entry]> {
    let mut bytes = 0;
    entries.split_inclusive(move |entry| {
        bytes += entry.stamp.size;
        let is_full = bytes >= SEGMENT_SOURCE_BYTES;
        bytes *= u64::from(!is_full);
        is_full
    })
}

/// Each transcript is parsed once, for all the parts that lack it.
fn read_batch(history: &History, batch: &[&Entry], parts: &mut [Segments], progress: Progress) -> Result<()> {
    let detail = if parts.iter().all(|part| part.part == Part::Usage) { Detail::Usage } else { Detail::Outline };
    let read = |entry: &Entry| {
        let transcript = history.read_or_skip(entry, detail)?;
        let excluded = history.store.excludes(&transcript);
        let rows = |part: &Segments| {
            part.is_stale(entry)
                .then(|| if excluded { Rows::default() } else { extract::rows(&transcript, entry.id, part.part) })
        };
        progress(entry.stamp.size);
        Some(parts.iter().map(rows).collect::<Vec<Option<Rows>>>())
    };
    let mut files: Vec<_> = batch.par_iter().with_max_len(1).filter_map(|&entry| Some((entry, read(entry)?))).collect();
    for (position, part) in parts.iter_mut().enumerate() {
        let (entries, rows): (Vec<&Entry>, Vec<Rows>) =
            files.iter_mut().filter_map(|(entry, rows)| Some((*entry, rows[position].take()?))).unzip();
        if !entries.is_empty() {
            part.add(&entries, extract::frames(&rows, part.part)?)?;
        }
    }
    Ok(())
}
