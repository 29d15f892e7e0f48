//! Where rows are read from: the store's segments, or a team's exports.

use std::path::Path;

use anyhow::{Context, Result};
use polars::prelude::DataFrame;
use rayon::prelude::*;

use super::columns::{Columns, values};
use super::exported::Exports;
use super::segments::{self, Segments};
use super::{Place, Row};

pub enum Backing {
    Store(Vec<Segments>),
    Exports(Exports),
}

/// One Parquet file of a table.
enum Piece<'a> {
    Segment(&'a Segments, u64, &'a [u8]),
    Exported(&'a Path),
}

/// A transcript's rows, which lie together in a piece.
struct Run<'a, R> {
    length: usize,
    /// None for rows that are dead or not wanted.
    thread: Option<usize>,
    destination: &'a mut [Option<R>],
}

impl Backing {
    /// The live rows of the files that have a thread, in the order of threads and lines, however they were stored.
    ///
    /// Rows fill most of a command's memory, so each is decoded straight into its final place.
    pub fn read<R: Row>(&self, thread_of: impl Fn(u64) -> Option<usize> + Sync) -> Result<Vec<R>> {
        let pieces = self.pieces::<R>()?;
        let mut slots = Vec::new();
        let mut runs: Vec<Vec<Run<R>>> =
            pieces.par_iter().map(|piece| piece.runs(&thread_of)).collect::<Result<_>>()?;
        let mut wanted: Vec<&mut Run<R>> = runs.iter_mut().flatten().filter(|run| run.thread.is_some()).collect();
        wanted.sort_by_key(|run| run.thread);
        slots.par_extend((0..wanted.iter().map(|run| run.length).sum::<usize>()).into_par_iter().map(|_| None));
        let mut free = slots.as_mut_slice();
        for run in wanted {
            run.destination = free.split_off_mut(..run.length).unwrap_or_default();
        }
        // A few at a time, which bounds the columns that are held beside the rows.
        let wave = rayon::current_num_threads();
        for (pieces, runs) in pieces.chunks(wave).zip(runs.chunks_mut(wave)) {
            pieces.par_iter().zip(runs).try_for_each(|(piece, runs)| piece.fill(runs))?;
        }
        slots.into_iter().collect::<Option<_>>().context("an export changed while it was read")
    }

    fn pieces<R: Row>(&self) -> Result<Vec<Piece<'_>>> {
        Ok(match self {
            Backing::Exports(exports) => exports.files(R::TABLE).map(Piece::Exported).collect(),
            Backing::Store(parts) => {
                let part = parts.iter().find(|part| part.part == R::PART);
                let part = part.with_context(|| format!("the table {} was not opened", R::TABLE))?;
                part.table(R::TABLE).into_iter().map(|(segment, bytes)| Piece::Segment(part, segment, bytes)).collect()
            }
        })
    }
}

impl Piece<'_> {
    fn decode<T>(&self, columns: Vec<String>, read: impl FnOnce(&DataFrame) -> Result<T>) -> Result<T> {
        match self {
            Piece::Segment(.., bytes) => read(&segments::decode(bytes, Some(columns))?),
            Piece::Exported(path) => segments::decode(&crate::support::fs::read(path)?, Some(columns))
                .and_then(|frame| read(&frame))
                .with_context(|| format!("cannot read the export {}", path.display())),
        }
    }

    fn runs<'a, R>(&self, thread_of: impl Fn(u64) -> Option<usize>) -> Result<Vec<Run<'a, R>>> {
        let files = self.decode(vec!["file".into()], |frame| values::<u64>(frame, "file"))?;
        let run = |rows: &[u64]| {
            let is_dead = matches!(self, Piece::Segment(part, segment, _) if !part.is_live(rows[0], *segment));
            Run { length: rows.len(), thread: thread_of(rows[0]).filter(|_| !is_dead), destination: &mut [] }
        };
        Ok(files.as_slice().chunk_by(|a, b| a == b).map(run).collect())
    }

    fn fill<R: Row>(&self, runs: &mut [Run<R>]) -> Result<()> {
        let columns = Place::COLUMNS.iter().chain(R::COLUMNS).map(|column| column.name.to_owned()).collect();
        self.decode(columns, |frame| {
            let mut rows = R::from_frame(frame)?;
            for run in runs {
                let mut of_run = rows.by_ref().take(run.length);
                for (slot, mut row) in run.destination.iter_mut().zip(&mut of_run) {
                    row.place_mut().thread = run.thread.unwrap_or_default();
                    *slot = Some(row);
                }
                of_run.for_each(drop);
            }
            Ok(())
        })
    }
}
