use anyhow::Result;
use serde_json::json;

use super::Context;
use super::filters::{self, Filters};
use crate::analytics::crawl::orientation::{self, Orientation};
use crate::analytics::crawl::signals::{Evidence, Signal};
use crate::analytics::crawl::{self, CategoryCount, Correction, Corrections, Cues, Dismissed};
use crate::model::{Ref, short_id};
use crate::render::{Cell, Document, cells};
use crate::store::Part;
use crate::store::tables::rows::{Call, Prompt};
use crate::support::failure::{Exit, not_found};
use crate::support::rates::{self, Effect, Rate};
use crate::support::{paths, text, time};

/// Find the corrections and mistakes that keep coming back
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness crawl --since 30d --category not-working")]
pub struct Args {
    /// At most this many candidates and signals; 0 means all
    #[arg(long, default_value_t = 10)]
    limit: usize,
    /// Only this category of correction
    #[arg(long, value_name = "NAME")]
    category: Option<String>,
    /// Compare the rate of corrections before and after this time
    #[arg(long, value_name = "DATE")]
    around: Option<String>,
    /// Mark a candidate as no correction, for good
    #[arg(long, value_name = "REF", conflicts_with = "around")]
    dismiss: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let filter = args.filters.resolve(context)?;
    let tables = context.tables(&[Part::Activity])?;
    let store = context.store()?;
    let prompts = tables.rows::<Prompt>(&filter)?;
    let cues = Cues::load(context.config(), &context.cwd)?;
    let limit = filters::limit(args.limit);
    let mut found = crawl::corrections(&tables, &filter, &prompts, &cues, &Dismissed::load(&store)?);
    if let Some(typed) = &args.dismiss {
        return dismiss(typed, &found.corrections, context);
    }
    if let Some(name) = &args.category {
        cues.require(name)?;
        found.corrections.retain(|correction| correction.category == *name);
        found.categories.retain(|category| category.category == *name);
        found.candidates = found.corrections.len();
    }
    if let Some(date) = &args.around {
        let times: Vec<_> = found.corrections.iter().filter_map(|correction| correction.at).collect();
        let effect =
            rates::around(time::parse(date, time::Edge::Start, &context.zone)?, &times, &crawl::prompt_times(&prompts));
        return context.print(&effect, || self::effect(&effect, "candidates"));
    }
    let calls: Vec<Call> = tables.rows(&filter)?;
    let mut signals = Evidence {
        tables: &tables,
        prompts: &prompts,
        calls: &calls,
        changes: &tables.rows(&filter)?,
        remedies: &tables.rows(&filter)?,
        corrections: &found.corrections,
    }
    .signals();
    let orientation = orientation::audit(&tables, &filter, &calls);
    let queued = signals.iter().filter(|signal| !signal.confirmed).count();
    found.corrections.truncate(limit);
    signals.truncate(limit);
    let mut answer = json!(found);
    answer["signals"] = json!(signals);
    answer["orientation"] = json!(orientation);
    answer["coverage"] = json!(tables.coverage(&filter));
    context.print(&answer, || {
        let document = categories(&found).when(!found.corrections.is_empty(), |document| {
            document.heading("Candidates, the likeliest first").list(found.corrections.iter().map(candidate))
        });
        let confirmed: Vec<String> = signals.iter().filter(|signal| signal.confirmed).map(signal).collect();
        document
            .when(!confirmed.is_empty(), |document| document.heading("Lessons that belong in a file").list(confirmed))
            .then(audit(&orientation, limit))
            .notes((found.prompts == 0).then(|| filters::nothing("prompts", &filter)))
            .notes(
                (queued > 0)
                    .then(|| format!("{} seen in one session only: see --json.", text::count(queued, "more signal"))),
            )
            .note(
                "Candidates are guesses, and some are wrong. `harness show REF --context 2` shows one; `harness crawl \
                 --dismiss REF` drops it.",
            )
            .note(filters::read_from(&tables.coverage(&filter)))
    })
}

fn dismiss(typed: &str, candidates: &[Correction], context: &Context) -> Result<Exit> {
    let is_it = |found: &&Correction| {
        Ref::parse(typed).is_some_and(|wanted| {
            found.session.starts_with(&wanted.session)
                && (wanted.line, wanted.n) == (found.reference.line, found.reference.n)
        })
    };
    let hint = "`harness crawl --limit 0` lists them with their REFs.";
    let wrong = candidates.iter().find(is_it).ok_or_else(|| not_found(format!("{typed} is no candidate"), hint))?;
    Dismissed::add(&context.store()?, &wrong.reference)?;
    if context.is_demo() {
        notice!("the demo's store is thrown away, so this will not last");
    }
    context.print(&json!({ "dismissed": wrong }), || Document::new().text(format!("Dismissed: “{}”", wrong.text)))
}

pub fn categories(found: &Corrections) -> Document {
    let row = |count: &CategoryCount| {
        let trend = count.recurring.then(|| format!("{} → {}", count.trend.0, count.trend.1));
        let remedy = if count.recurring { &count.remedy } else { "one session: no habit" };
        cells![
            &count.category,
            count.count,
            count.sessions,
            (count.per_100_prompts * 10.0).round() / 10.0,
            trend,
            remedy
        ]
    };
    Document::new()
        .text(format!(
            "{} among {}.",
            text::count(found.candidates, "candidate correction"),
            text::count(found.prompts, "prompt")
        ))
        .table(
            &["category", "count", "sessions", "per 100", "earlier → later", "remedy"],
            found.categories.iter().map(row),
        )
}

fn candidate(found: &Correction) -> String {
    let before = if found.before.is_empty() {
        String::new()
    } else {
        format!("\n  agent: “…{}”", text::tail(&found.before, 110))
    };
    format!(
        "{}  {} ({}){before}\n  user:  “{}”",
        found.reference.short(),
        found.category,
        found.evidence.join(", "),
        found.text
    )
}

fn signal(signal: &Signal) -> String {
    let refs: Vec<String> = signal.refs.iter().take(3).map(|reference| reference.short().to_string()).collect();
    format!(
        "{} in {}: {}\n  see {}\n  {}: {}",
        filters::words(signal.kind),
        text::count(signal.sessions, "session"),
        signal.what,
        refs.join(", "),
        signal.target,
        signal.diff
    )
}

fn audit(orientation: &Orientation, limit: usize) -> Document {
    let rows = orientation.by_week.iter().rev().take(limit).map(|share| {
        cells![
            &share.week,
            paths::file_name(&share.project),
            share.actionable,
            share.acted_first.len(),
            Cell::prose(share.acted_first.iter().map(|id| short_id(id)).collect::<Vec<_>>().join(" "))
        ]
    });
    Document::new().section(
        "Sessions that acted before reading the checkpoint",
        &["week", "project", "acted", "unread", "sessions"],
        rows,
    )
}

pub fn effect(effect: &Effect, counted: &str) -> Document {
    let row = |(when, rate): (&str, &Rate)| {
        cells![
            when,
            rate.events,
            rate.prompts,
            rate.per_100_prompts,
            rate.interval.map(|(low, high)| format!("{low:.1} to {high:.1}"))
        ]
    };
    let rows = [("before", &effect.before), ("after", &effect.after)].map(row);
    Document::new()
        .table(&["", counted, "prompts", "per 100", "95% interval"], rows)
        .text(format!("Verdict: {}.", filters::words(effect.verdict)))
        .note("Other things changed over that time too, so this shows no cause.")
}
