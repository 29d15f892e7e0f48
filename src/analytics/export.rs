//! Writes the tables as Hive-partitioned Parquet, for a team's folder or another engine.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashSet;
use polars::prelude::{BooleanChunked, DataFrame, NewChunkedArray};
use serde::Serialize;

use super::frames::{self, Source};
use crate::store::tables::columns::values;
use crate::store::tables::{self, exported};
use crate::support::{failure, fs, tally, time};

#[derive(Serialize)]
pub struct Written {
    pub table: &'static str,
    pub rows: usize,
    pub files: Vec<PathBuf>,
}

/// A name that is safe in a folder's name on any system.
pub fn partition_name(machine: &str) -> String {
    machine
        .chars()
        .map(|character| if character.is_alphanumeric() || character == '_' { character } else { '-' })
        .collect()
}

/// Each month of this machine is one file, written whole, so a repeat makes no duplicates.
pub fn export(source: &Source, machine: &str, folder: &Path) -> Result<Vec<Written>> {
    let marker = folder.join(exported::MARKER);
    if let Some(exported::Marker { version }) = fs::read_json(&marker)? {
        failure::check_version(folder, version, exported::VERSION)?;
    }
    fs::write(&marker, serde_json::to_vec(&exported::Marker { version: exported::VERSION })?)?;
    let present =
        source.tables.threads.iter().map(|thread| frames::exported_file(thread.place.file, machine)).collect();
    let export_table = |table: frames::Table| {
        let folder = folder.join(table.name).join(format!("machine={machine}"));
        write_table(&table, source, &present, &folder)
    };
    frames::all().into_iter().map(export_table).collect()
}

/// The export may be the only record of a transcript that is no longer `present`, so its rows stay.
fn write_table(table: &frames::Table, source: &Source, present: &HashSet<u64>, folder: &Path) -> Result<Written> {
    let frame = table.frame(source)?;
    let ids: HashSet<u64> = values(&frame, "id")?.collect();
    let path_of = |month: Option<String>| {
        folder.join(format!("month={}", month.as_deref().unwrap_or(time::UNDATED))).join(exported::FILE)
    };
    let paths: Vec<PathBuf> = values(&frame, "month")?.map(path_of).collect();
    let earlier = fs::files_below(folder).filter(|path| path.ends_with(exported::FILE));
    let files = tally::distinct(paths.iter().cloned().chain(earlier));

    let frame = frame.drop_many(["machine", "month"]);
    let mut rows = 0;
    for path in &files {
        let mut month = rows_where(&frame, paths.iter().map(|other| other == path))?;
        if let Some(bytes) = fs::read_if_present(path)? {
            let kept = rows_of_gone_files(&bytes, present, &ids)
                .with_context(|| format!("cannot read the earlier export {}", path.display()))?;
            let has_text = values::<String>(&kept, "project")?.any(|project| !project.starts_with(frames::PSEUDONYM));
            if has_text && source.hides_text() {
                notice!("{} keeps the text of sessions that are gone, from an earlier export", path.display());
            }
            month = kept.vstack(&month)?;
        }
        rows += month.height();
        fs::write(path, tables::encode(&mut month)?)?;
    }
    Ok(Written { table: table.name, rows, files })
}

fn rows_of_gone_files(parquet: &[u8], present: &HashSet<u64>, ids: &HashSet<u64>) -> Result<DataFrame> {
    let frame = tables::decode(parquet, None)?;
    let keys = values::<u64>(&frame, "file")?.zip(values::<u64>(&frame, "id")?);
    rows_where(&frame, keys.map(|(file, id)| !present.contains(&file) && !ids.contains(&id)))
}

fn rows_where(frame: &DataFrame, is_wanted: impl Iterator<Item = bool>) -> Result<DataFrame> {
    Ok(frame.filter(&BooleanChunked::from_iter_values("wanted".into(), is_wanted))?)
}
