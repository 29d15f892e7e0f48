use std::path::PathBuf;

use anyhow::Result;
use jiff::ToSpan;

use super::filters::{self, Filters};
use super::{Context, crawl, friction, latency, sessions, spend};
use crate::addon::guard::Policy;
use crate::analytics::crawl::Judge;
use crate::analytics::prices::Prices;
use crate::analytics::report::{self, Headline, Inputs, Report};
use crate::ledger::{FamilyEffect, Ledger};
use crate::render::chart::{COLOURS, Plot};
use crate::render::{Cell, Chart, Document, cells};
use crate::store::Part;
use crate::store::audit::Log;
use crate::support::failure::Exit;
use crate::support::{tally, time};

const ROWS: usize = 6;

/// Last week against the week before, and what to act on
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness report --out week.html")]
pub struct Args {
    /// Write it to this .html or .md file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The lapse ledger; by default this project's
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let filter = args.filters.resolve(context)?;
    let tables = context.tables(&[Part::Activity])?;
    let (audit, timings) = if tables.is_exported() {
        Default::default()
    } else {
        (context.audit_log().read(), Log::timing(&context.store_folder).read())
    };
    let prices = Prices::load(context.config());
    let policy = Policy::load(&context.settings);
    args.ledger.as_deref().map(crate::support::fs::read).transpose()?;
    let judge = Judge::load(&tables, &context.store()?, context.config(), &context.cwd)?;
    let ledger = Ledger::open(&context.ledger_path(args.ledger))?;
    let report = report::report(
        &Inputs {
            tables: &tables,
            prices: &prices,
            guards: &policy,
            audit: &audit,
            timings: &timings,
            judge: &judge,
            ledger: &ledger,
        },
        &filter,
    )?;
    let window = filter.between(Some(report.since), Some(report.until));
    let subtitle = format!("Sessions{}, compared with the period before.", window.describe());
    let body = if report.now.sessions == 0 {
        let last = tables.sessions(&filter.between(None, None)).filter_map(|session| session.ended).max();
        let hint = last.map(|last| {
            format!(
                "`harness report --until {}` covers the week up to the last session.",
                time::date(last, &context.zone)
            )
        });
        Document::new().text(filters::nothing("sessions", &window)).notes(hint)
    } else {
        document(&report, context)
    };
    match args.out {
        Some(path) => context.write_report(&path, "Agent report", &subtitle, &body),
        None => context.print(&report, || Document::new().text(subtitle).then(body)),
    }
}

fn document(report: &Report, context: &Context) -> Document {
    Document::new()
        .heading("Worth acting on")
        .list(&report.actions)
        .when(report.actions.is_empty(), |document| document.text("Nothing stands out."))
        .then(at_a_glance(report))
        .heading("Spend")
        .chart(daily_spend(report, context))
        .then(spend::table(&report.models, ROWS))
        .then(spend::table(&report.sessions, ROWS))
        .notes(spend::caveats(&report.models))
        .heading("Hook latency")
        .then(latency_chart(report))
        .then(latency::summary(&report.latency, ROWS, false))
        .note(latency::BLIND_SPOTS)
        .heading("Permission friction")
        .then(wait_chart(report))
        .then(friction::summary(&report.friction, ROWS))
        .notes(friction::blind_spot(&report.friction))
        .when(!report.deaths.is_empty(), |document| {
            document.heading("Died with work unsaved").then(sessions::table(&report.deaths, true))
        })
        .heading("Corrections")
        .then(crawl::view::categories(&report.corrections))
        .then(lapses(report))
        .note(filters::read_from(&report.models.coverage))
}

fn at_a_glance(report: &Report) -> Document {
    // Where the client recorded nothing, a zero would mislead.
    let row = |name: &str, figure: fn(&Headline) -> f64, cell: fn(f64) -> Cell, has_gaps: bool| {
        let (now, before) = (figure(&report.now), figure(&report.before));
        let is_unseen = has_gaps && now == 0.0;
        cells![
            name,
            if is_unseen { "not recorded".into() } else { cell(now) },
            (!is_unseen || before > 0.0).then(|| cell(before)),
            (before > 0.0 && !is_unseen).then(|| Cell::Change(100.0 * (now - before) / before))
        ]
    };
    let untimed_hooks = report.latency.hooks.iter().any(|hook| hook.untimed > 0);
    let blind_calls = report.friction.blind_calls > 0;
    let rows = [
        row("cost", |period| period.spend.cost_usd, Cell::Dollars, false),
        row("tokens", |period| period.spend.total_tokens as f64, Cell::Number, false),
        row("sessions", |period| period.sessions as f64, Cell::Number, false),
        row("prompts", |period| period.prompts as f64, Cell::Number, false),
        row("waited for hooks", |period| period.hook_wait_seconds, Cell::Seconds, untimed_hooks),
        row("waited for permission", |period| period.permission_wait_seconds, Cell::Seconds, blind_calls),
        row("candidate corrections", |period| period.corrections as f64, Cell::Number, false),
    ];
    Document::new().section("At a glance", &["", "this period", "before", "change"], rows)
}

fn lapses(report: &Report) -> Document {
    let repeats = report.repeats.iter().map(|repeat| cells![&repeat.family, repeat.in_window, repeat.in_all]);
    let effects = report.effects.iter().map(|FamilyEffect { family, fix, effect, .. }| {
        let [before, after] = [&effect.before, &effect.after].map(|rate| rate.per_100_prompts);
        cells![family, before, after, filters::words(effect.verdict), Cell::prose(fix)]
    });
    Document::new().section("Lapses that came back", &["family", "in this period", "in all"], repeats).section(
        "Whether fixes worked, in lapses per 100 prompts",
        &["family", "before", "after", "verdict", "fix"],
        effects,
    )
}

fn latency_chart(report: &Report) -> Document {
    let hooks = report.latency.hooks.iter().filter(|hook| !hook.is_guard());
    let bars =
        hooks.filter_map(|hook| Some((format!("{} {}", hook.event, hook.hook), vec![hook.p50_ms?, hook.p95_ms?])));
    bar_chart("Latency by hook", Cell::millis, vec!["p50".into(), "p95".into()], bars)
}

fn wait_chart(report: &Report) -> Document {
    let waited = report.friction.families.iter().filter(|family| family.counts.wait_seconds > 0.0);
    let bars = waited.map(|family| (family.key.clone(), vec![family.counts.wait_seconds]));
    bar_chart("Time waited for approval", Cell::Seconds, Vec::new(), bars)
}

fn bar_chart(
    title: &str,
    unit: fn(f64) -> Cell,
    series: Vec<String>,
    bars: impl Iterator<Item = (String, Vec<f64>)>,
) -> Document {
    let bars: Vec<_> = bars.take(ROWS).collect();
    Document::new().when(!bars.is_empty(), |document| {
        document.chart(Chart { title: title.into(), unit, series, plot: Plot::Bars(bars) })
    })
}

fn daily_spend(report: &Report, context: &Context) -> Chart {
    let mut series: Vec<String> = report.models.rows.iter().map(|model| model.key.clone()).collect();
    if series.len() > COLOURS {
        series.splice(COLOURS - 1.., ["others".to_owned()]);
    }
    let by_day = tally::group(&report.daily_spend, |spent| spent.day.as_str());
    let first = report
        .daily_spend
        .first()
        .and_then(|spent| spent.day.parse().ok())
        .filter(|_| time::seconds_between(report.since, report.until) > 31.0 * 86_400.0);
    let days = first
        .unwrap_or(time::date(report.since, &context.zone))
        .series(1.day())
        .take_while(|day| time::start_of(*day, &context.zone) < Some(report.until));
    let stack = |day: jiff::civil::Date| {
        let mut costs = vec![0.0; series.len()];
        for spent in by_day.get(day.to_string().as_str()).into_iter().flatten() {
            costs[series.iter().position(|model| *model == spent.model).unwrap_or(series.len() - 1)] += spent.cost_usd;
        }
        (day.strftime("%b %-d").to_string(), costs)
    };
    Chart {
        title: "Daily spend by model".into(),
        unit: Cell::Dollars,
        plot: Plot::Columns(days.take(3660).map(stack).collect()),
        series,
    }
}
