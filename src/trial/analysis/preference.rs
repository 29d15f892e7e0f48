//! Which of two arms people preferred.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::columns::require;
use crate::support::tally;
use crate::trial::sheet::{Sheet, column_name};
use crate::trial::statistics;

#[derive(Serialize)]
pub struct Preference {
    pub votes: Vec<tally::Counted>,
    pub ties: usize,
    pub p: f64,
}

/// A sign test on a column that names, for each pair, the arm that was preferred.
pub fn preference(path: &Path, column: &str) -> Result<Preference> {
    let names = [column_name(column)];
    let sheet = Sheet::open(path, &names, None)?;
    let column = require(&sheet, &names, "--preference")?;
    sheet.problems.iter().for_each(|problem| notice!("{problem}"));
    let (ties, votes): (Vec<String>, Vec<String>) = sheet
        .rows
        .iter()
        .map(|row| row.cell(column).to_lowercase())
        .partition(|vote| ["", "tie", "same", "neither"].contains(&vote.as_str()));
    let votes = tally::most_common(votes, usize::MAX);
    anyhow::ensure!(
        votes.len() <= 2,
        "the column {} has {} different answers; it may name two arms, or `tie`",
        names[0],
        votes.len()
    );
    let [one, other] = [0, 1].map(|at| votes.get(at).map_or(0, |vote| vote.count));
    Ok(Preference { p: statistics::sign_test(one, other), votes, ties: ties.len() })
}
