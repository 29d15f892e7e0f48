use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::context::{Context, Format};
use crate::analytics::prices::Prices;
use crate::failure::{Exit, could_not_run, not_found};
use crate::render::chart::Plot;
use crate::render::{Cell, Chart, Document, cells, dollars};
use crate::runner::client::Client;
use crate::trial::analysis::{self, Analysis, Comparison, Layout};
use crate::trial::experiment::Experiment;
use crate::trial::results;
use crate::trial::run::{self as trials, LOGS, Runner};
use crate::trial::sheet::Decimal;
use crate::{fs, paths, tally, templates, text};

/// Run paired trials of two setups, and judge the results
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness bench analyze results.csv --out results.html")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Compare two arms on every task and metric of a CSV file
    Analyze(Analyze),
    /// Write a shipped experiment into a new folder
    New {
        #[arg(value_parser = ["study", "resume"])]
        template: String,
        dir: PathBuf,
    },
    /// Test an experiment's verifiers on a right and a wrong answer; no model is called
    Check { experiment: PathBuf },
    /// Run the trials that have no row yet, billed to your account
    Run {
        experiment: PathBuf,
        /// Where results.csv and the logs go; by default NAME-results beside the experiment
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Only this task (repeatable)
        #[arg(long, value_name = "NAME")]
        task: Vec<String>,
        /// This many pairs of each task, whatever the file says
        #[arg(long, value_name = "N")]
        pairs: Option<u16>,
        /// List the trials, and start nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Print the rows again as CSV, counted from the kept logs
    Recount { logs: PathBuf },
}

#[derive(clap::Args)]
struct Analyze {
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
    match args.action {
        Action::Analyze(args) => analyze(args, context),
        Action::New { template, dir } => {
            if !fs::children(&dir).is_empty() {
                return Err(could_not_run(format!("{} is not empty", dir.display()), "Name a new folder."));
            }
            templates::below(&templates::TEMPLATES, &format!("experiments/{template}")).iter().try_for_each(|(path, content)| fs::write(&dir.join(path), content))?;
            let files: Vec<String> = fs::children(&dir).iter().map(|path| paths::of(path)).filter(|path| path.ends_with(".toml")).collect();
            context.print(&json!({ "experiments": files }), || Document::new().list(&files).note("Read it, then try `harness bench run FILE --dry-run`."))
        }
        Action::Check { experiment } => {
            let checks = Experiment::open(&experiment)?.check_verifiers()?;
            let rows = checks.iter().map(|check| cells![&check.task, check.answer, if check.passed { "passes" } else { "fails" }, if check.as_expected { "yes" } else { "NO" }]);
            context.print(&json!({ "checks": checks }), || Document::new().table(&["task", "answer", "verifier", "as it should"], rows))?;
            Ok(Exit::no_if(checks.iter().any(|check| !check.as_expected)))
        }
        Action::Run { experiment, out, task, pairs, dry_run } => {
            let out = paths::resolve(&out.unwrap_or_else(|| format!("{}-results", experiment.with_extension("").display()).into()));
            run_trials(&Experiment::open(&experiment)?, &out, pairs, &task, dry_run, context)
        }
        Action::Recount { logs } => {
            let rows = results::recount(&Some(logs.join(LOGS)).filter(|inner| inner.is_dir()).unwrap_or(logs.clone()), &Prices::load(context.config()))?;
            match context.format {
                _ if rows.is_empty() => Err(not_found(format!("{} holds no finished trial", logs.display()), "Name the folder that `harness bench run` wrote.")),
                Format::Json => context.print(&json!({ "rows": rows }), Document::new),
                _ => context.write(results::csv(&rows)?),
            }
        }
    }
}

fn run_trials(experiment: &Experiment, out: &Path, pairs: Option<u16>, tasks: &[String], dry_run: bool, context: &Context) -> Result<Exit> {
    let planned = experiment.trials(pairs, tasks)?;
    if dry_run {
        let listed: Vec<_> = planned.iter().map(|trial| json!({ "task": trial.task.name, "pair": trial.pair, "arm": trial.arm.name, "done": trials::is_done(out, trial) })).collect();
        let rows = planned.iter().map(|trial| cells![&trial.task.name, u32::from(trial.pair), &trial.arm.name, trials::is_done(out, trial).then_some("done")]);
        let caps = format!("{}, each within {} minutes, all within {}. Results go to {}.", text::count(planned.len(), "trial"), experiment.max_minutes, dollars(experiment.max_usd), out.display());
        return context.print(&json!({ "trials": listed }), || Document::new().table(&["task", "pair", "arm", "state"], rows).text(caps));
    }
    let progress = Runner { experiment, client: Client::find(context.config())?, out, say: &super::to_stderr }.run(&planned)?;
    let summary = format!("{} of {} are done, for {}.", progress.done, text::count(progress.planned, "trial"), dollars(progress.cost_usd));
    let capped = (progress.done < progress.planned).then_some("It stopped at max_usd. Raise that, and the same command goes on.");
    let next = text::shell_words(&["harness", "bench", "analyze", &paths::of(&progress.results), "--baseline", &experiment.arms[0].name]);
    context.print(&progress, || Document::new().text(summary).notes(capped).note(format!("Next: `{next}`")))?;
    Ok(Exit::no_if(capped.is_some()))
}

fn analyze(args: Analyze, context: &Context) -> Result<Exit> {
    if let Some(column) = &args.preference {
        let found = analysis::preference(&args.file, column)?;
        let rows = found.votes.iter().map(|vote| cells![&vote.name, vote.count]).chain([cells!["(ties, left out)", found.ties]]);
        return context.print(&found, || Document::new().table(&["preferred", "pairs"], rows).text(format!("Two-sided sign test: p = {:.4}.", found.p)));
    }
    let layout = Layout { task: args.task, pair: args.pair, arm: args.arm, metrics: args.metric, baseline: args.baseline, decimal: args.decimal };
    let found = analysis::analyze(&args.file, &layout)?;
    found.problems.iter().take(20).for_each(|problem| notice!("{problem}"));
    if found.problems.len() > 20 {
        notice!("{} more: --json lists them", found.problems.len() - 20);
    }
    match args.out {
        Some(path) => context.write_report(&path, &format!("{} against {}", found.treatment, found.baseline), &paths::of(&args.file), &by_metric(&found).when(!found.problems.is_empty(), |page| page.heading("Left out").list(&found.problems))),
        None => context.print(&found, || if context.format == Format::Csv { every_column(&found) } else { by_metric(&found) }),
    }
}

fn every_column(found: &Analysis) -> Document {
    let columns = ["task", "metric", "pairs", "median_baseline", "median_treatment", "change_pct", "p", "p_holm", "p_sign", "shift", "shift_low", "shift_high", "effect_size", "pass_rate_baseline", "pass_rate_treatment", "verdict"];
    let row = |row: &Comparison| {
        let ((low, high), (before, after)) = (row.shift_interval.unzip(), row.pass_rates.unzip());
        cells![&row.task, &row.metric, row.pairs, row.median_baseline, row.median_treatment, row.change_pct, row.p, row.p_holm, row.p_sign, row.shift, low, high, row.effect_size, before, after, &row.verdict]
    };
    Document::new().table(&columns, found.comparisons.iter().map(row))
}

fn by_metric(found: &Analysis) -> Document {
    let (arms, mut document) = (vec![found.baseline.clone(), found.treatment.clone()], Document::new().notes(&found.notes));
    for ((superseded, metric), rows) in tally::group(&found.comparisons, |row| (row.superseded, &row.metric)) {
        let relative = |row: &&Comparison| {
            let percent = |value: f64| 100.0 * value / row.median_baseline.abs();
            Some((row.task.clone(), percent(row.shift?), row.shift_interval.map(|(low, high)| (percent(low), percent(high))))).filter(|_| row.median_baseline != 0.0)
        };
        let forest: Vec<_> = rows.iter().filter_map(relative).collect();
        let medians = |row: &&Comparison| cells![&row.task, row.pairs, row.median_baseline, row.median_treatment, row.change_pct.map(Cell::Change), row.p, row.p_holm, &row.verdict];
        let shifts = |row: &&Comparison| cells![&row.task, row.shift, row.shift_interval.map(|ends| ends.0), row.shift_interval.map(|ends| ends.1), (row.effect_size * 100.0).round() / 100.0];
        document = document.heading(metric).table(&["task", "pairs", &arms[0], &arms[1], "change", "p", "Holm", "verdict"], rows.iter().map(medians));
        if !superseded && !forest.is_empty() {
            document = document.table(&["task", "shift", "95% from", "to", "effect"], rows.iter().map(shifts));
            document = document.chart(Chart { title: format!("Shift in {metric}, as a share of the baseline's median"), unit: Cell::Change, series: Vec::new(), plot: Plot::Forest(forest) });
            document = rows.iter().fold(document, |document, row| document.chart(Chart { title: row.task.clone(), unit: Cell::Number, series: arms.clone(), plot: Plot::Pairs(row.values.clone()) }));
        }
    }
    let rates = tally::group(&found.comparisons, |row| &row.task).into_iter().filter_map(|(task, rows)| rows[0].pass_rates.map(|(before, after)| cells![task, Cell::Percent(100.0 * before), Cell::Percent(100.0 * after)]));
    document.section("Pass rates", &["task", &arms[0], &arms[1]], rates).note("Medians by arm; p is the two-sided paired Wilcoxon test's; the shift is Hodges-Lehmann's, and the effect the rank-biserial correlation.")
}
