use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::Context;
use super::filters::{self, Filters};
use crate::render::Document;
use crate::store::{SessionEntry, forget};
use crate::support::failure::{Exit, could_not_run, not_found};
use crate::support::{text, time};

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
    let (catalog, named) = match &args.session {
        Some(name) => {
            context.session_or_remnant(name, &context.this_project()).map(|(catalog, entry)| (catalog, Some(entry)))?
        }
        None if filter.describe().is_empty() => {
            return Err(could_not_run("nothing was named to forget", "Give a session, --project or --before."));
        }
        None => (context.any_catalog()?, None),
    };
    let sessions: Vec<SessionEntry> =
        named.map_or_else(|| forget::select(&catalog, &filter), |entry| Ok(vec![entry]))?;
    if sessions.is_empty() {
        return Err(not_found("nothing to forget", filters::nothing("session", &filter)));
    }
    let counted = text::count(sessions.len(), "session");
    let only_copies = sessions.iter().filter(|entry| entry.is_archived()).count();
    let forks: Vec<&str> = forget::dependent_forks(&catalog, &sessions).into_iter().map(SessionEntry::id).collect();
    let warning = (!forks.is_empty()).then(|| {
        format!("Forks whose earlier turns lie there lack them once the client's file is gone: {}.", forks.join(", "))
    });
    let question = format!("Forget {counted}{}? The vault has the only copy of {only_copies}.", filter.describe());
    context.confirm(&[question].iter().chain(&warning).join(" "), args.yes)?;
    let files = forget::forget(&catalog, &sessions)?;
    let answer =
        json!({ "sessions": sessions.iter().map(|entry| entry.id()).collect::<Vec<_>>(), "vault_files": files });
    let note = "The clients' own files, exports, backups, the audit log and ledgers were not touched. To keep a \
                project's future sessions out too, list it in store.exclude.";
    context.print(&answer, || {
        Document::new()
            .text(format!("Forgot {counted}; {} left the vault.", text::count(files, "file")))
            .notes(warning)
            .note(note)
    })
}
