//! Pairs up the rows of a results file, and compares the two arms on each task and metric.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::sheet::{Decimal, Row, Sheet, column_name};
use super::statistics::{self, ALPHA};
use crate::failure::could_not_run;
use crate::tally::{self, Sample};

/// The published study's first analysis counted a request once for each of its rows. Each column, with its correction.
const SUPERSEDED: [(&str, &str); 5] = [
    ("total_input", "dedup_input"),
    ("total_output", "final_output"),
    ("cache_read", "dedup_cache_read"),
    ("cache_create", "dedup_cache_create"),
    ("turn_count", "dedup_messages"),
];
const PASS_COLUMNS: [&str; 3] = ["passed", "pass", "success"];

/// What the user said of a file. The rest is found by the usual names.
#[derive(Default)]
pub struct Layout {
    pub task: Option<String>,
    pub pair: Option<String>,
    pub arm: Option<String>,
    pub metrics: Vec<String>,
    pub baseline: Option<String>,
    pub decimal: Option<Decimal>,
}

#[derive(Serialize)]
pub struct Comparison {
    pub task: String,
    pub metric: String,
    pub superseded: bool,
    pub pairs: usize,
    pub median_baseline: f64,
    pub median_treatment: f64,
    /// None when the baseline's median is zero and the other is not.
    pub change_pct: Option<f64>,
    pub statistic: f64,
    pub p: f64,
    /// Adjusted over all comparisons that are not superseded, and in which something differs.
    pub p_holm: Option<f64>,
    pub p_sign: f64,
    pub shift: Option<f64>,
    pub shift_interval: Option<(f64, f64)>,
    pub effect_size: f64,
    pub pass_rates: Option<(f64, f64)>,
    pub verdict: String,
    #[serde(skip)]
    pub values: Vec<(f64, f64)>,
}

#[derive(Serialize)]
pub struct Analysis {
    pub baseline: String,
    pub treatment: String,
    pub comparisons: Vec<Comparison>,
    pub notes: Vec<String>,
    /// Whatever was left out, and why.
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Preference {
    pub votes: Vec<tally::Counted>,
    pub ties: usize,
    pub p: f64,
}

fn names(given: &Option<String>, usual: &[&str]) -> Vec<String> {
    given.as_ref().map_or_else(|| usual.iter().map(|name| column_name(name)).collect(), |name| vec![column_name(name)])
}

fn require(sheet: &Sheet, names: &[String], flag: &str) -> Result<usize> {
    sheet.column(names).ok_or_else(|| {
        could_not_run(
            format!("there is no column called {}", names.join(" or ")),
            format!("Name one with {flag}. The file has: {}.", sheet.columns.join(", ")),
        )
    })
}

pub fn analyze(path: &Path, layout: &Layout) -> Result<Analysis> {
    let arm_names = names(&layout.arm, &["arm", "condition"]);
    let mut sheet = Sheet::open(path, &arm_names, layout.decimal)?;
    let arm = require(&sheet, &arm_names, "--arm")?;
    let pair = require(&sheet, &names(&layout.pair, &["pair", "trial_num"]), "--pair")?;
    let task = require(&sheet, &names(&layout.task, &["task"]), "--task")
        .map(Some)
        .or_else(|error| if layout.task.is_some() { Err(error) } else { Ok(None) })?;
    let passed = sheet.column(&names(&None, &PASS_COLUMNS));
    let (metrics, mut notes) = choose_metrics(&sheet, layout, &[Some(arm), Some(pair), task, passed])?;
    sheet.settle_decimal(&metrics)?;

    let mut problems = sheet.problems.clone();
    let is_trial = |row: &&Row| {
        !row.cell(pair).is_empty() && !row.cell(arm).is_empty() && column_name(row.cell(arm)) != sheet.columns[arm]
    };
    problems.extend(
        sheet
            .rows
            .iter()
            .filter(|row| !is_trial(row))
            .map(|row| format!("Line {} is left out: it names no pair or no arm.", row.line)),
    );
    let trials: Vec<&Row> = sheet.rows.iter().filter(is_trial).collect();
    let arms = choose_arms(&trials, arm, layout.baseline.as_deref())?;
    let mut comparisons = Vec::new();
    let task_of = |row: &Row| task.map_or("all", |task| row.cell(task)).to_owned();
    for rows in tally::group(trials, |row| task_of(row).to_lowercase()).into_values() {
        let name = task_of(rows[0]);
        let pairs = pair_up(rows, pair, arm, &arms, &mut problems);
        let pass_rates = passed.and_then(|passed| pass_rates(&pairs, passed, &mut problems));
        for &metric in &metrics {
            let values = values(&sheet, &pairs, metric, &mut problems);
            notes.extend(
                (values.is_empty() && !pairs.is_empty())
                    .then(|| format!("Task {name} has no {}.", sheet.columns[metric])),
            );
            comparisons.extend(compare(&name, &sheet.columns[metric], values).map(|comparison| Comparison {
                pass_rates,
                superseded: is_superseded(&sheet, metric),
                ..comparison
            }));
        }
    }
    if comparisons.is_empty() {
        return Err(could_not_run(
            format!("{} has no whole pair with a number to compare", path.display()),
            format!("Check --task, --pair and --metric. {}", problems.first().map_or("", String::as_str)),
        ));
    }
    let mut standing: Vec<&mut Comparison> =
        comparisons.iter_mut().filter(|comparison| !comparison.superseded).collect();
    // A comparison in which nothing differs is no test, and must not make the others pay for it.
    standing
        .extract_if(.., |comparison| comparison.values.iter().all(|pair| pair.0 == pair.1))
        .for_each(|comparison| comparison.verdict = "equal".to_owned());
    notes.push(format!("Holm's correction is over {}.", crate::text::count(standing.len(), "comparison")));
    let adjusted = statistics::holm(&standing.iter().map(|comparison| comparison.p).collect::<Vec<_>>());
    for (comparison, p_holm) in standing.iter_mut().zip(adjusted) {
        comparison.p_holm = Some(p_holm);
        comparison.verdict = verdict(comparison, p_holm);
    }
    let [baseline, treatment] = arms;
    Ok(Analysis { baseline, treatment, comparisons, notes, problems })
}

fn has(sheet: &Sheet, column: &str) -> bool {
    sheet.columns.iter().any(|name| name == column)
}

fn is_superseded(sheet: &Sheet, column: usize) -> bool {
    has(sheet, "trial_num")
        && has(sheet, "condition")
        && SUPERSEDED.iter().any(|(old, _)| *old == sheet.columns[column])
}

fn choose_metrics(sheet: &Sheet, layout: &Layout, keys: &[Option<usize>]) -> Result<(Vec<usize>, Vec<String>)> {
    let is_corrected =
        |column: usize| SUPERSEDED.iter().any(|(old, new)| *old == sheet.columns[column] && has(sheet, new));
    let is_metric = |column: &usize| {
        !keys.contains(&Some(*column))
            && !sheet.columns[*column].is_empty()
            && sheet.is_numeric(*column)
            && !is_corrected(*column)
    };
    let named: Vec<usize> =
        layout.metrics.iter().map(|name| require(sheet, &[column_name(name)], "--metric")).collect::<Result<_>>()?;
    let metrics = if named.is_empty() { (0..sheet.columns.len()).filter(is_metric).collect() } else { named };
    let old: Vec<&str> = (0..sheet.columns.len())
        .filter(|column| is_superseded(sheet, *column))
        .map(|column| sheet.columns[column].as_str())
        .collect();
    let rest = if has(sheet, "cost_usd") {
        "The corrected columns are used in their place."
    } else {
        "This copy lacks the corrected columns, so the published cost table cannot be recomputed."
    };
    let note = format!(
        "Superseded, since they count a request once for each of its rows: {}. They get no verdict. {rest}",
        old.join(", ")
    );
    let is_text = |column: &usize| {
        layout.metrics.is_empty()
            && !keys.contains(&Some(*column))
            && !sheet.columns[*column].is_empty()
            && !sheet.is_numeric(*column)
    };
    let sample = |column: usize| {
        format!(
            "{} (“{}”)",
            sheet.columns[column],
            crate::text::clip(sheet.rows.first().map_or("", |row| row.cell(column)), 16)
        )
    };
    let passed_over: Vec<String> = (0..sheet.columns.len()).filter(is_text).map(sample).collect();
    let others = (!passed_over.is_empty())
        .then(|| format!("Not compared, since they hold no plain numbers: {}.", passed_over.join(", ")));
    Ok((metrics, (!old.is_empty()).then_some(note).into_iter().chain(others).collect()))
}

fn choose_arms(trials: &[&Row], arm: usize, baseline: Option<&str>) -> Result<[String; 2]> {
    let mut arms: Vec<String> = tally::group(trials, |row| row.cell(arm).to_lowercase())
        .into_values()
        .map(|rows| rows[0].cell(arm).to_owned())
        .collect();
    let usual = ["h0", "a", "control", "baseline", "nothing", "before", "off"];
    let is_baseline = |name: &String| {
        baseline.map_or(usual.contains(&name.to_lowercase().as_str()), |baseline| baseline.eq_ignore_ascii_case(name))
    };
    arms.sort_by_key(|name| !is_baseline(name));
    match <[String; 2]>::try_from(arms) {
        Ok(arms) if is_baseline(&arms[0]) && !is_baseline(&arms[1]) => Ok(arms),
        Ok([one, other]) => Err(could_not_run(
            format!("cannot tell whether {one} or {other} is the baseline"),
            "Name it with --baseline.",
        )),
        Err(arms) => Err(could_not_run(
            format!("a comparison needs two arms, and the file has {}", crate::text::some_of(&arms, 6)),
            "Check --arm, and keep only the rows of two arms.",
        )),
    }
}

fn pair_up<'s>(
    rows: Vec<&'s Row>,
    pair: usize,
    arm: usize,
    arms: &[String; 2],
    problems: &mut Vec<String>,
) -> Vec<[&'s Row; 2]> {
    let mut pairs = Vec::new();
    for rows in tally::group(rows, |row| row.cell(pair).to_lowercase()).into_values() {
        let (first, second): (Vec<&Row>, Vec<&Row>) =
            rows.iter().partition(|row| row.cell(arm).to_lowercase() == arms[0].to_lowercase());
        let lines = rows.iter().map(|row| row.line.to_string()).collect::<Vec<_>>().join(", ");
        match (first.as_slice(), second.as_slice()) {
            ([first], [second]) => pairs.push([*first, *second]),
            _ if rows.len() == 1 => problems.push(format!("Line {lines} is left out: it is unpaired.")),
            _ => problems.push(format!("Lines {lines} are left out: their pair has a duplicate row.")),
        }
    }
    pairs
}

fn values(sheet: &Sheet, pairs: &[[&Row; 2]], metric: usize, problems: &mut Vec<String>) -> Vec<(f64, f64)> {
    let is_unused = pairs.iter().flatten().all(|row| row.cell(metric).is_empty());
    let unreadable = pairs.iter().flatten().filter(|row| !is_unused && sheet.number(row.cell(metric)).is_none());
    problems.extend(unreadable.map(|row| {
        format!(
            "Line {}: {} is “{}”, so its pair is left out of that metric.",
            row.line,
            sheet.columns[metric],
            row.cell(metric)
        )
    }));
    pairs
        .iter()
        .filter_map(|[first, second]| sheet.number(first.cell(metric)).zip(sheet.number(second.cell(metric))))
        .collect()
}

fn pass_rates(pairs: &[[&Row; 2]], column: usize, problems: &mut Vec<String>) -> Option<(f64, f64)> {
    let mut passed = |row: &Row| match row.cell(column).to_lowercase().as_str() {
        "1" | "1.0" | "1,0" | "1.00" | "1,00" | "true" | "yes" | "pass" | "passed" => Some(1.0),
        "0" | "0.0" | "0,0" | "0.00" | "0,00" | "false" | "no" | "fail" | "failed" => Some(0.0),
        other => {
            problems.push(format!("Line {}: “{other}” is neither a pass nor a failure.", row.line));
            None
        }
    };
    let [first, second] = [0, 1].map(|arm| Sample::of(pairs.iter().filter_map(|pair| passed(pair[arm]))).mean());
    first.zip(second)
}

fn compare(task: &str, metric: &str, values: Vec<(f64, f64)>) -> Option<Comparison> {
    let before = Sample::of(values.iter().map(|pair| pair.0)).median()?;
    let after = Sample::of(values.iter().map(|pair| pair.1)).median()?;
    let differences = statistics::differences(&values);
    let test = statistics::signed_rank(&differences);
    let (shift, shift_interval) = statistics::shift(&differences);
    let with_sign = |sign: f64| differences.iter().filter(|difference| **difference * sign > 0.0).count();
    Some(Comparison {
        task: task.to_owned(),
        metric: metric.to_owned(),
        superseded: false,
        pairs: values.len(),
        median_baseline: before,
        median_treatment: after,
        change_pct: if before == after {
            Some(0.0)
        } else {
            (before != 0.0).then(|| 100.0 * (after - before) / before.abs())
        },
        statistic: test.statistic,
        p: test.p,
        p_holm: None,
        p_sign: statistics::sign_test(with_sign(1.0), with_sign(-1.0)),
        shift,
        shift_interval,
        effect_size: test.effect,
        pass_rates: None,
        verdict: "superseded".to_owned(),
        values,
    })
}

fn verdict(comparison: &Comparison, p_holm: f64) -> String {
    let passes_less = comparison.pass_rates.is_some_and(|(before, after)| after < before);
    let direction = match comparison.median_treatment - comparison.median_baseline {
        _ if comparison.pairs < 6 => return "too few pairs".to_owned(),
        change if comparison.p >= ALPHA || change * comparison.effect_size <= 0.0 => {
            return "no clear change".to_owned();
        }
        0.0.. => "higher",
        _ if passes_less => "lower, but passes less",
        _ => "lower",
    };
    if p_holm < ALPHA { direction.to_owned() } else { format!("{direction}, not after Holm") }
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
