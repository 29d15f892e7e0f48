use std::path::PathBuf;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as Filled;
use serde_json::json;

use super::Context;
use super::filters::Filters;
use crate::ledger::similar::{self, Similar};
use crate::ledger::{Family, Lapse, Ledger, Writer};
use crate::model::Detail;
use crate::render::{Cell, Document, cells};
use crate::support::failure::{Exit, not_found};

const OFFERED: usize = 5;

/// Record the agent's mistakes, and see whether a fix worked
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness lapse add --rule \"Said done without running the tests\" --consequence \
                        \"CI failed\"")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// By default .harness/lapses.jsonl in this project
    #[arg(long, global = true, value_name = "FILE")]
    ledger: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Mistake {
    /// The rule that was broken
    #[arg(long, required_unless_present = "skill", conflicts_with = "skill", allow_hyphen_values = true, value_parser = Filled::new())]
    rule: Option<String>,
    /// The skill of which a step was skipped
    #[arg(long, requires = "step")]
    skill: Option<String>,
    /// That step
    #[arg(long, requires = "skill")]
    step: Option<String>,
    /// What came of it
    #[arg(long, allow_hyphen_values = true)]
    consequence: String,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Record a lapse. When earlier families are alike and none is named, list them and exit 3
    Add {
        #[command(flatten)]
        mistake: Mistake,
        /// How it came to light
        #[arg(long)]
        how_caught: Option<String>,
        /// What has been done about it
        #[arg(long)]
        fix_status: Option<String>,
        /// An existing family to join, or a new one to found
        #[arg(long, value_name = "NAME", value_parser = Filled::new())]
        family: Option<String>,
    },
    /// Rank the families by likeness to a lapse
    Similar(Mistake),
    /// List the families, or one family's lapses
    List { family: Option<String> },
    /// Record a remedy for a family, dated today
    Fix {
        family: String,
        /// What was changed
        #[arg(long, value_parser = Filled::new())]
        note: String,
    },
    /// Compare a family's rate before and after its latest fix
    Effect {
        family: String,
        #[command(flatten)]
        filters: Filters,
    },
}

impl From<Mistake> for Lapse {
    fn from(Mistake { rule, skill, step, consequence }: Mistake) -> Lapse {
        Lapse { rule, skill, step, consequence, ..Lapse::default() }
    }
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let path = context.ledger_path(args.ledger);
    match args.action {
        Action::Add { mistake, how_caught, fix_status, family } => add(
            witnessed(Lapse { how_caught, fix_status, family: family.unwrap_or_default(), ..mistake.into() }, context),
            &path,
            context,
        ),
        Action::Similar(mistake) => {
            let families = similar::rank(&Ledger::open(&path)?.families(), &mistake.into(), 2 * OFFERED)?;
            context.print(&json!({ "families": families }), || {
                offered(&families).notes(families.is_empty().then_some("No family shares a word with it."))
            })?;
            Ok(Exit::no_if(families.is_empty()))
        }
        Action::List { family } => list(&Ledger::open(&path)?, family.as_deref(), context),
        Action::Fix { family, note } => {
            Ledger::open(&path)?.family(&family)?;
            let fix = Writer::open(&path)?.fix(&family, &note, &context.zone)?;
            context.print(&fix, || {
                Document::new().text(format!("Recorded. `harness lapse effect {family}` will show whether it worked."))
            })
        }
        Action::Effect { family, filters } => {
            let ledger = Ledger::open(&path)?;
            let filter = filters.resolve(context)?;
            let effect =
                ledger.family(&family)?.effect(&ledger.prompt_times(&context.tables(&[])?, &filter)?, filter.until);
            let effect = effect.ok_or_else(|| {
                not_found(
                    format!("no fix is recorded for {family}"),
                    "Record one with `harness lapse fix FAMILY --note TEXT`.",
                )
            })?;
            context.print(&effect, || {
                Document::new()
                    .text(format!(
                        "Fixed {}: {}",
                        crate::support::time::show(effect.effect.at, &context.zone),
                        effect.fix
                    ))
                    .then(super::crawl::effect(&effect.effect, "lapses"))
            })
        }
    }
}

/// Takes the model and effort from the calling session's transcript, since a model can be wrong about itself.
fn witnessed(lapse: Lapse, context: &Context) -> Lapse {
    let Some(session) = std::env::var("CLAUDE_CODE_SESSION_ID").ok().filter(|id| !id.is_empty()) else {
        return Lapse { provenance: Some("not called from a session".into()), ..lapse };
    };
    let transcript = context
        .any_catalog()
        .ok()
        .and_then(|catalog| catalog.read(catalog.with_id(&session)?.main(), Detail::Outline).ok());
    let request = transcript.as_ref().and_then(|transcript| {
        transcript.requests.iter().rfind(|request| request.mark.sidechain.is_none() && !request.advisor)
    });
    let provenance = request.map_or("the session's transcript shows no request".to_owned(), |request| {
        format!("transcript {session}:{}", request.mark.line)
    });
    Lapse {
        model: request.map(|request| request.model.to_string()),
        effort: request.and_then(|request| request.effort.as_deref().map(str::to_owned)),
        provenance: Some(provenance),
        session: Some(session),
        ..lapse
    }
}

fn add(lapse: Lapse, path: &std::path::Path, context: &Context) -> Result<Exit> {
    let writer = Writer::open(path)?;
    let families =
        if lapse.family.is_empty() { similar::rank(&writer.ledger.families(), &lapse, OFFERED)? } else { Vec::new() };
    if families.iter().any(|family| family.alike) {
        let note = "Nothing was recorded. Run it again with --family and one of these, or a new name.";
        return context
            .print(&json!({ "appended": false, "families": families }), || offered(&families).note(note))
            .map(|_| Exit::DecisionNeeded);
    }
    let lapse = writer.add(lapse, &context.zone)?;
    let advice = match lapse.repeat_of.len() {
        0 => None,
        1 => Some(
            "This is a repeat: write one stronger rule for the whole family, and record it with `harness lapse fix`.",
        ),
        _ => Some(
            "It has now happened three times or more, so words are not enough: put a hook in its way, and record it \
             with `harness lapse fix`.",
        ),
    };
    context.print(&json!({ "appended": true, "lapse": lapse, "advice": advice }), || {
        Document::new()
            .text(format!(
                "Recorded lapse {} in the {}family {}.",
                lapse.n,
                if lapse.repeat_of.is_empty() { "new " } else { "" },
                lapse.family
            ))
            .notes(advice)
    })
}

fn offered(families: &[Similar]) -> Document {
    Document::new().table(
        &["family", "lapses", "score", "latest"],
        families
            .iter()
            .map(|family| cells![&family.name, family.lapses, f64::from(family.score), Cell::prose(&family.latest)]),
    )
}

fn list(ledger: &Ledger, name: Option<&str>, context: &Context) -> Result<Exit> {
    let families = name.map_or_else(|| Ok(ledger.families()), |name| ledger.family(name).map(|family| vec![family]))?;
    let summary = |family: &Family| {
        cells![
            &family.name,
            family.lapses.len(),
            family.lapses.last().map(|lapse| &lapse.date),
            family.fixes.last().map(|fix| &fix.date),
            family.lapses.last().map(|lapse| Cell::Prose(lapse.what()))
        ]
    };
    let lapses = families.iter().flat_map(|family| &family.lapses).map(|lapse| {
        cells![lapse.n, &lapse.date, lapse.model.as_ref(), Cell::Prose(lapse.what()), Cell::prose(&lapse.consequence)]
    });
    context.print(&json!({ "ledger": ledger.path, "families": families, "broken_lines": ledger.broken_lines }), || {
        match name {
            Some(_) => Document::new().table(&["n", "date", "model", "what", "consequence"], lapses).notes(
                families.iter().flat_map(|family| &family.fixes).map(|fix| format!("Fix, {}: {}", fix.date, fix.note)),
            ),
            None => {
                Document::new()
                    .table(&["family", "lapses", "latest", "fixed", "what"], families.iter().map(summary))
                    .notes(families.is_empty().then(|| {
                        format!("{} has no lapse yet. `harness lapse add` records one.", ledger.path.display())
                    }))
            }
        }
    })
}
