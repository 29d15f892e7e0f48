use std::mem::ManuallyDrop;

use anyhow::Result;

use super::Context;
use super::context::Format;
use super::filters::{self, Filters};
use crate::model::detail::{SEARCHED_FILE_BYTES, SEARCHED_OUTPUT_BYTES};
use crate::render::{Cell, Document, cells};
use crate::store::text::Kind;
use crate::store::text::search::{self, Hit, Search};
use crate::support::failure::Exit;
use crate::support::{paths, text, time};

/// Search everything that was said, run and printed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness search '\"time zone\" offset' --kind prompt")]
pub struct Args {
    /// All must occur. Double quotes make a phrase; put -- before words that open with a dash
    #[arg(required = true)]
    words: Vec<String>,
    /// Only this kind of text (repeatable)
    #[arg(long, value_enum)]
    kind: Vec<Kind>,
    /// Only calls to this tool
    #[arg(long)]
    tool: Option<String>,
    /// At most this many; 0 means all
    #[arg(long, default_value_t = 10)]
    limit: usize,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let filter = args.filters.resolve(context)?;
    let query = Search {
        phrases: search::phrases(&args.words.join(" ")),
        kinds: &args.kind,
        tool: args.tool.as_deref(),
        filter: &filter,
        limit: filters::limit(args.limit),
    };
    let catalog = context.any_catalog()?;
    // Freeing the list of files would take a tenth of the time, just before the process ends.
    let catalog = ManuallyDrop::new(if catalog.prompt_logs().is_empty() { catalog.require_any()? } else { catalog });
    catalog.warn_of_expiry();
    let found = search::search(&catalog, &query)?;
    let reach = format!(
        "Of a long tool input or output, the first and last {} KiB are indexed; of a file that was read, {} KiB.",
        SEARCHED_OUTPUT_BYTES >> 11,
        SEARCHED_FILE_BYTES >> 11
    );
    let note = match found.total {
        0 => format!("Nothing holds all of those words{}. Try fewer. {reach}", filter.describe()),
        total => format!(
            "{} of {}. `harness show REF` prints one whole. {reach}",
            found.hits.len(),
            text::count(total, "hit")
        ),
    };
    let row = |hit: &Hit| {
        cells![
            Cell::name(&hit.reference),
            hit.at,
            hit.project.as_ref(),
            Cell::name(hit.kind),
            hit.tool.as_ref(),
            &hit.snippet
        ]
    };
    context.print(&found, || match context.format {
        Format::Csv => {
            Document::new().table(&["ref", "at", "project", "kind", "tool", "snippet"], found.hits.iter().map(row))
        }
        _ => found
            .hits
            .iter()
            .fold(Document::new(), |document, hit| {
                document.excerpt(title(hit, context), hit.snippet.clone(), hit.highlights.clone())
            })
            .note(note),
    })?;
    Ok(Exit::no_if(found.hits.is_empty()))
}

fn title(hit: &Hit, context: &Context) -> String {
    let kind = hit.tool.as_ref().map_or(hit.kind.to_string(), |tool| format!("{tool} {}", hit.kind));
    let when = hit.at.map(|at| time::show(at, &context.zone));
    let project = hit.project.as_ref().map(|project| paths::file_name(project).to_owned());
    let copies = (hit.copies > 1).then(|| format!("×{}", hit.copies));
    let archived = hit.archived.then(|| "archived".to_owned());
    let orphaned = hit.only_prompts.then(|| "transcript gone".to_owned());
    [Some(hit.reference.short().to_string()), when, project, Some(kind), copies, archived, orphaned]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("  ")
}
