//! `harness bench analyze`.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::context::{Context, Format};
use crate::render::chart::Plot;
use crate::render::{Cell, Chart, Document, cells};
use crate::support::failure::Exit;
use crate::support::{paths, tally};
use crate::trial::analysis::{self, Analysis, Comparison, Layout};
use crate::trial::sheet::Decimal;

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    /// The column that names the task
    #[arg(long, value_name = "COLUMN")]
    task: Option<String>,
    /// The column that is equal for the two rows of a pair
    #[arg(long, value_name = "COLUMN")]
    pair: Option<String>,
    /// The column that names the arm
    #[arg(long, value_name = "COLUMN")]
    arm: Option<String>,
    /// The columns to compare; by default all that hold numbers
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    metric: Vec<String>,
    /// The arm to compare against
    #[arg(long, value_name = "ARM")]
    baseline: Option<String>,
    /// The decimal mark, when the numbers do not show it
    #[arg(long, value_enum)]
    decimal: Option<Decimal>,
    /// Instead, a sign test on this column, which has one row for each pair and names the preferred arm
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ["metric", "out"])]
    preference: Option<String>,
    /// Write a report to this .html or .md file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    if let Some(column) = &args.preference {
        let found = analysis::preference(&args.file, column)?;
        let rows = found
            .votes
            .iter()
            .map(|vote| cells![&vote.name, vote.count])
            .chain([cells!["(ties, left out)", found.ties]]);
        return context.print(&found, || {
            Document::new()
                .table(&["preferred", "pairs"], rows)
                .text(format!("Two-sided sign test: p = {:.4}.", found.p))
        });
    }
    let layout = Layout {
        task: args.task,
        pair: args.pair,
        arm: args.arm,
        metrics: args.metric,
        baseline: args.baseline,
        decimal: args.decimal,
    };
    let found = analysis::analyze(&args.file, &layout)?;
    found.problems.iter().take(20).for_each(|problem| notice!("{problem}"));
    if found.problems.len() > 20 {
        notice!("{} more: --json lists them", found.problems.len() - 20);
    }
    match args.out {
        Some(path) => context.write_report(
            &path,
            "Paired trials",
            &paths::of(&args.file),
            &by_metric(&found).when(!found.problems.is_empty(), |page| page.heading("Left out").list(&found.problems)),
        ),
        None => context
            .print(&found, || if context.format == Format::Csv { every_column(&found) } else { by_metric(&found) }),
    }
}

fn every_column(found: &Analysis) -> Document {
    let columns = [
        "task",
        "metric",
        "pairs",
        "median_baseline",
        "median_treatment",
        "change_pct",
        "p",
        "p_holm",
        "p_sign",
        "shift",
        "shift_low",
        "shift_high",
        "effect_size",
        "pass_rate_baseline",
        "pass_rate_treatment",
        "verdict",
    ];
    let row = |row: &Comparison| {
        let (low, high) = row.shift_interval.unzip();
        let (before, after) = row.pass_rates.unzip();
        cells![
            &row.task,
            &row.metric,
            row.pairs,
            row.median_baseline,
            row.median_treatment,
            row.change_pct,
            row.p,
            row.p_holm,
            row.p_sign,
            row.shift,
            low,
            high,
            row.effect_size,
            before,
            after,
            &row.verdict
        ]
    };
    Document::new().table(&columns, found.comparisons.iter().map(row))
}

fn by_metric(found: &Analysis) -> Document {
    let arms = vec![found.baseline.clone(), found.treatment.clone()];
    let mut document = summary(found);
    for ((superseded, metric), rows) in tally::group(&found.comparisons, |row| (row.superseded, &row.metric)) {
        if rows.iter().all(|row| row.values.iter().all(|pair| pair.0 == pair.1)) {
            document = document.heading(metric).text("Equal in every pair.");
            continue;
        }
        let columns = ["task", "pairs", &arms[0], &arms[1], "change", "p", "Holm", "verdict"];
        document = document.heading(metric).table(&columns, rows.iter().copied().map(medians));
        if !superseded {
            document = document.then(shifts(metric, &rows, &arms));
        }
    }
    document
}

fn medians(row: &Comparison) -> Vec<Cell> {
    let change = row.change_pct.map(Cell::Change);
    cells![&row.task, row.pairs, row.median_baseline, row.median_treatment, change, row.p, row.p_holm, &row.verdict]
}

/// The table of shifts, their forest plot, and each task's pairs.
fn shifts(metric: &str, rows: &[&Comparison], arms: &[String]) -> Document {
    let relative = |row: &&Comparison| {
        let percent = |value: f64| 100.0 * value / row.median_baseline.abs();
        let interval = row.shift_interval.map(|(low, high)| (percent(low), percent(high)));
        (row.median_baseline != 0.0).then_some((row.task.clone(), percent(row.shift?), interval))
    };
    let forest: Vec<_> = rows.iter().filter_map(relative).collect();
    if forest.is_empty() {
        return Document::new();
    }
    let line = |row: &&Comparison| {
        let (low, high) = row.shift_interval.unzip();
        cells![&row.task, row.shift, low, high, (row.effect_size * 100.0).round() / 100.0]
    };
    let title = format!("Shift in {metric}, as a share of the baseline's median");
    let document = Document::new()
        .table(&["task", "shift", "95% from", "to", "effect"], rows.iter().map(line))
        .chart(Chart { title, unit: Cell::Change, series: Vec::new(), plot: Plot::Forest(forest) });
    rows.iter().fold(document, |document, row| {
        let plot = Plot::Pairs(row.values.clone());
        document.chart(Chart { title: row.task.clone(), unit: Cell::Number, series: arms.to_vec(), plot })
    })
}

fn summary(found: &Analysis) -> Document {
    let clear =
        found.comparisons.iter().filter(|row| row.p_holm.is_some() && row.p < 0.05 && row.change_pct != Some(0.0));
    let clear: Vec<String> = clear.map(|row| format!("{}, task {}: {}", row.metric, row.task, row.verdict)).collect();
    let rates = tally::group(&found.comparisons, |row| &row.task).into_iter().filter_map(|(task, rows)| {
        rows[0]
            .pass_rates
            .map(|(before, after)| cells![task, Cell::Percent(100.0 * before), Cell::Percent(100.0 * after)])
    });
    Document::new()
        .heading(format!("{} against {}", found.treatment, found.baseline))
        .when(clear.is_empty(), |document| document.text("No metric shows a clear change."))
        .list(clear)
        .notes(&found.notes)
        .note(
            "The change is that of the medians. The shift is Hodges-Lehmann's, the typical difference within a pair, \
             and so may differ from it. p is the two-sided paired Wilcoxon test's, and the effect is the \
             rank-biserial correlation.",
        )
        .section("Pass rates", &["task", &found.baseline, &found.treatment], rates)
}
