//! Writes the tables as Hive-partitioned Parquet, for a team's folder or another engine.

use std::path::{Path, PathBuf};

use anyhow::Result;
use polars::prelude::{BooleanChunked, NewChunkedArray};
use serde::Serialize;

use super::frames::{self, Source};
use crate::store::tables::columns::values;
use crate::store::tables::{self, exported};
use crate::{failure, fs, tally};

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
        .map(|character| if character.is_ascii_alphanumeric() || character == '_' { character } else { '-' })
        .collect()
}

/// Each month of this machine is one file, replaced whole, so a repeat makes no duplicates.
pub fn export(source: &Source, machine: &str, folder: &Path) -> Result<Vec<Written>> {
    let marker = folder.join(exported::MARKER);
    if let Some(exported::Marker { version }) = fs::read_json(&marker)? {
        failure::check_version(folder, version, exported::VERSION)?;
    }
    fs::write(&marker, serde_json::to_vec(&exported::Marker { version: exported::VERSION })?)?;
    let export_table = |table: frames::Table| {
        let frame = table.frame(source)?;
        let months: Vec<Option<String>> = values(&frame, "month")?.collect();
        let frame = frame.drop_many(["machine", "month"]);
        let mut files = Vec::new();
        for month in tally::distinct(&months) {
            let mut part = frame
                .filter(&BooleanChunked::from_iter_values("month".into(), months.iter().map(|other| other == month)))?;
            let path = folder
                .join(table.name)
                .join(format!("machine={machine}/month={}", month.as_deref().unwrap_or(crate::time::UNDATED)))
                .join(exported::FILE);
            fs::write(&path, tables::encode(&mut part)?)?;
            files.push(path);
        }
        let earlier = fs::files_below(&folder.join(table.name).join(format!("machine={machine}")))
            .filter(|path| !files.contains(path));
        // The export may be the only record of a month whose transcripts are gone.
        for path in earlier.filter(|_| source.exporting.as_ref().is_some_and(|exporting| !exporting.with_text)) {
            notice!(
                "{} is from an earlier export, and was left as it is; if that was made --with-text, it still holds \
                 text",
                path.display()
            );
        }
        Ok(Written { table: table.name, rows: frame.height(), files })
    };
    frames::all().into_iter().map(export_table).collect()
}
