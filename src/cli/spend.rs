use std::mem::ManuallyDrop;

use anyhow::Result;

use super::Context;
use super::context::Format;
use super::filters::{self, Filters};
use crate::analytics::prices::Prices;
use crate::analytics::spend::{Bill, Limits, Row, Spend, Sums, View};
use crate::model::short_id;
use crate::render::{Cell, Document, cells, dollars};
use crate::support::failure::Exit;
use crate::support::{paths, text};

/// Tokens and cost, by day, session, project, model and more
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness spend --by session --since 7d")]
pub struct Args {
    /// What to group by; a block is five hours
    #[arg(long, value_enum, default_value = "day")]
    by: View,
    /// Also count prompts that hold this text as the ticks of a loop
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    tick: Option<String>,
    /// Exit 1 if the total is higher
    #[arg(long, value_name = "USD", value_parser = filters::zero_or_more)]
    max_cost: Option<f64>,
    /// Exit 1 if more was spent over an hour after anybody typed
    #[arg(long, value_name = "USD", value_parser = filters::zero_or_more)]
    max_away_cost: Option<f64>,
    /// Exit 1 if a loop's mean tick costs more
    #[arg(long, value_name = "USD", value_parser = filters::zero_or_more)]
    max_tick_cost: Option<f64>,
    /// Exit 1 on more cache rewrites
    #[arg(long, value_name = "N")]
    max_rewrites: Option<u64>,
    /// Exit 1 if a subagent of $1 or more spent a larger share on cache writes
    #[arg(long, value_name = "PERCENT", value_parser = filters::zero_or_more)]
    max_write_share: Option<f64>,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let filter = args.filters.resolve(context)?;
    let tables = ManuallyDrop::new(context.tables(&[])?);
    let limits = Limits {
        cost: args.max_cost,
        away_cost: args.max_away_cost,
        tick_cost: args.max_tick_cost,
        rewrites: args.max_rewrites,
        write_share_pct: args.max_write_share,
    };
    // Freeing every row would take a tenth of the time, just before the process ends.
    let bill = ManuallyDrop::new(Bill::load(&tables, &filter, &Prices::load(context.config()), args.tick.as_deref())?);
    let spend = bill.report(args.by, &limits);
    let next = "To look into a figure, narrow it with --since, --until and --by session; `harness sql` has each row \
                in `requests`.";
    context.print(&spend, || match context.format {
        Format::Csv => every_column(&spend),
        _ if spend.rows.is_empty() => Document::new().text(filters::nothing("requests", &filter)),
        _ => table(&spend, usize::MAX).notes(caveats(&spend)).note(filters::read_from(&spend.coverage)).note(next),
    })?;
    spend.alerts.iter().for_each(|alert| super::to_stderr(&format!("alert: {alert}")));
    Ok(Exit::no_if(!spend.alerts.is_empty()))
}

fn every_column(spend: &Spend) -> Document {
    let columns = [
        "key",
        "requests",
        "input_tokens",
        "output_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
        "total_tokens",
        "cost_usd",
        "rewrites",
        "away_cost_usd",
        "unpriced_tokens",
        "ref",
    ];
    let row = |Row { key, sums, reference, .. }: &Row| {
        cells![
            key,
            sums.requests,
            sums.input_tokens,
            sums.output_tokens,
            sums.cache_read_tokens,
            sums.cache_write_tokens,
            sums.total_tokens,
            sums.cost_usd,
            sums.rewrites,
            sums.away_cost_usd,
            sums.unpriced_tokens,
            Cell::name(reference)
        ]
    };
    Document::new().table(&columns, spend.rows.iter().map(row))
}

pub fn table(spend: &Spend, limit: usize) -> Document {
    let by = spend.by;
    let columns: &[&str] = match by {
        View::Session | View::Subagent => &["requests", "cost", "writes", "rewrites", "away", "about"],
        View::Loop => &["ticks", "cost", "per tick", "calls per tick", "top context"],
        _ => &["cost", "input", "output", "cache read", "cache write"],
    };
    let rows = spend.rows.iter().take(limit).map(|row| line(by, key(spend, row), &row.sums, row.ticks, about(by, row)));
    let label = Cell::name(if spend.rows.len() > limit { "total of all" } else { "total" });
    let total = (spend.rows.len() > 1).then(|| line(by, label, &spend.totals, 0, String::new()));
    Document::new().table(&[&[by.into()], columns].concat(), rows.chain(total))
}

fn key(spend: &Spend, row: &Row) -> Cell {
    let name = paths::file_name(&row.key);
    let has_namesake = || spend.rows.iter().filter(|other| paths::file_name(&other.key) == name).count() > 1;
    match spend.by {
        View::Session | View::Subagent => Cell::name(row.key.split('/').map(short_id).collect::<Vec<_>>().join("/")),
        View::Project if !has_namesake() => Cell::prose(name),
        View::Loop => Cell::prose(&row.key),
        _ => Cell::name(&row.key),
    }
}

fn about(by: View, row: &Row) -> String {
    let about = match row.about.as_deref().unwrap_or_default() {
        "" if by == View::Session => "(untitled, or only its subagents are left)",
        about => about,
    };
    if row.archived { format!("(archived) {about}") } else { about.to_owned() }
}

fn line(by: View, key: Cell, sums: &Sums, ticks: usize, about: String) -> Vec<Cell> {
    let is_unpriced = sums.unpriced_tokens == sums.total_tokens && sums.total_tokens > 0;
    let cost = if is_unpriced { Cell::name("no price") } else { Cell::Dollars(sums.cost_usd) };
    match by {
        View::Session | View::Subagent => {
            let writes = sums.write_share_pct().map(Cell::Percent);
            let away = Cell::Dollars(sums.away_cost_usd);
            cells![key, sums.requests, cost, writes, sums.rewrites, away, Cell::Prose(about)]
        }
        View::Loop => {
            let ticks = Some(ticks).filter(|ticks| *ticks > 0);
            let tick_cost = ticks.filter(|_| !is_unpriced).map(|ticks| Cell::Dollars(sums.cost_usd / ticks as f64));
            let tick_requests = ticks.map(|ticks| sums.requests as f64 / ticks as f64);
            cells![key, ticks, cost, tick_cost, tick_requests, sums.largest_context_tokens]
        }
        _ => cells![key, cost, sums.input_tokens, sums.output_tokens, sums.cache_read_tokens, sums.cache_write_tokens],
    }
}

pub fn caveats(spend: &Spend) -> Vec<String> {
    let totals = &spend.totals;
    let beyond = &spend.beyond_transcript;
    let unknown = if totals.away_unknown_cost_usd > 0.0 {
        format!(" (unknown for {})", dollars(totals.away_unknown_cost_usd))
    } else {
        String::new()
    };
    let notes = [
        Some(format!(
            "{} cost {}. Spent over an hour after anybody typed: {}{unknown}.",
            text::count(totals.rewrites, "cache rewrite"),
            dollars(totals.rewrite_cost_usd),
            dollars(totals.away_cost_usd)
        )),
        (totals.unpriced_tokens > 0).then(|| {
            format!(
                "No price is known for {}, so the cost leaves out {}. Add one under [prices] in the config.",
                spend.unknown_models.join(", "),
                text::count(totals.unpriced_tokens, "token")
            )
        }),
        (totals.client_recorded_cost_usd > 0.0).then(|| {
            let usd = dollars(totals.client_recorded_cost_usd);
            format!("{usd} of the cost is the client's own record, for models that have no listed price.")
        }),
        (totals.unpriced_speed_requests > 0).then(|| {
            let requests = text::count(totals.unpriced_speed_requests, "request");
            format!("The cost is a lower bound: {requests} ran in a faster tier that has no listed price.")
        }),
        (totals.lower_bound_requests > 0).then(|| {
            format!(
                "Output and cost are lower bounds: the client wrote no final count for {}.",
                text::count(totals.lower_bound_requests, "request")
            )
        }),
        (beyond.sessions > 0).then(|| {
            format!(
                "On top of this, the client's own record has {} in {}, for compactions, titles and the like.",
                dollars(beyond.cost_usd),
                text::count(beyond.sessions, "session")
            )
        }),
        Some(format!(
            "List prices as of {}; on a subscription, this is what the API would have charged.",
            spend.prices_as_of
        )),
    ];
    notes.into_iter().flatten().collect()
}
