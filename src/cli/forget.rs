use anyhow::Result;
use serde_json::json;

use super::Context;
use super::filters::{self, Filters};
use crate::failure::{Exit, could_not_run, not_found};
use crate::render::Document;
use crate::store::{Entry, forget};
use crate::{text, time};

/// Remove sessions from every part of the store, for good
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness forget --before 2026-01-01")]
pub struct Args {
    /// One session; or choose with --project or --before
    #[arg(conflicts_with_all = ["before", "Filters"])]
    session: Option<String>,
    /// Every session that was last active before this time
    #[arg(long, value_name = "TIME", conflicts_with = "until")]
    before: Option<String>,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let mut filter = args.filters.resolve(context)?;
    filter.until = filter
        .until
        .or(args.before.map(|before| time::parse(&before, time::Edge::Start, &context.zone)).transpose()?);
    let (history, named) = match &args.session {
        Some(name) => context.session(name, &context.this_project()).map(|(history, entry)| (history, Some(entry)))?,
        None if filter.describe().is_empty() => {
            return Err(could_not_run("nothing was named to forget", "Give a session, --project or --before."));
        }
        None => (context.any_history()?, None),
    };
    let sessions: Vec<&Entry> = named.as_ref().map_or_else(|| forget::select(&history, &filter), |entry| vec![entry]);
    if sessions.is_empty() {
        return Err(not_found("nothing to forget", filters::nothing("session", &filter)));
    }
    let counted = text::count(sessions.len(), "session");
    let only_copies = sessions.iter().filter(|entry| entry.archived).count();
    context.confirm(
        &format!("Forget {counted}{}? The vault has the only copy of {only_copies}.", filter.describe()),
        args.yes,
    )?;
    let files = forget::forget(&history, &sessions)?;
    let answer =
        json!({ "sessions": sessions.iter().map(|entry| entry.name()).collect::<Vec<_>>(), "vault_files": files });
    let note = "The clients' own files, exports, backups, the audit log and ledgers were not touched. To keep a \
                project's future sessions out too, list it in store.exclude.";
    context.print(&answer, || {
        Document::new().text(format!("Forgot {counted}; {} left the vault.", text::count(files, "file"))).note(note)
    })
}
