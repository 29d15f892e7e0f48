use anyhow::Result;
use serde_json::json;

use super::{Context, filters};
use crate::model::{Detail, Outcome, Ref};
use crate::recovery::show::{self, Shown};
use crate::render::Document;
use crate::store::catalog::lookup;
use crate::support::failure::Exit;
use crate::support::time;

/// Read a conversation, or one event in full
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness show 7d3f9a21:12 --context 2")]
pub struct Args {
    /// A session, SESSION/AGENT for a subagent, or a REF such as 7d3f9a21:12
    #[arg(value_name = "SESSION|REF", default_value = lookup::LATEST)]
    target: String,
    /// With a REF, also this many events on either side
    #[arg(long, value_name = "N", default_value_t = 0)]
    context: usize,
    /// With a session, also thinking, injected text, and every call's input and output
    #[arg(long)]
    full: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let wanted = Ref::parse(&args.target).filter(|wanted| !wanted.session.contains(' '));
    let in_subagent =
        args.target.split_once('/').filter(|(session, _)| !lookup::is_path(&args.target) && !session.contains(' '));
    let (name, subagent) = match (&wanted, in_subagent) {
        (Some(wanted), _) => (wanted.session.as_str(), wanted.subagent.as_deref()),
        (None, Some((session, agent))) => (session, Some(agent)),
        (None, None) => (args.target.as_str(), None),
    };
    // A subagent's file can outlive its session's.
    let orphan = |error| {
        subagent
            .and_then(|agent| {
                [format!("agent-{agent}"), agent.to_owned()]
                    .iter()
                    .find_map(|name| context.session(name, &context.this_project()).ok())
            })
            .ok_or(error)
    };
    let (catalog, entry) = context.session_or_remnant(name, &context.this_project()).or_else(orphan)?;
    let session = catalog.read_session(&entry, Detail::Full)?;
    let thread = show::thread(&session, subagent)?;
    let events = match &wanted {
        Some(wanted) => show::around(&catalog, thread, show::position(thread, wanted)?, args.context),
        None => show::conversation(&catalog, thread, args.full),
    };
    let document = || {
        events
            .iter()
            .fold(Document::new(), |document, event| add(document, event, context))
            .notes(entry.is_archived().then_some("Archived: only the vault has this session."))
    };
    context.print(&json!({ "session": thread.session, "archived": entry.is_archived(), "events": events }), document)
}

fn add(document: Document, event: &Shown, context: &Context) -> Document {
    let outcome = event.outcome.filter(|outcome| *outcome != Outcome::Ok).map(filters::words);
    let marks: String = outcome
        .into_iter()
        .chain(event.rewound.then(|| "rewound".to_owned()))
        .map(|mark| format!(" ({mark})"))
        .collect();
    if event.outcome.is_some()
        && !event.text.contains('\n')
        && event.output.as_ref().is_none_or(|output| event.outcome == Some(Outcome::Failed) && !output.contains('\n'))
    {
        let error = event.output.as_ref().map(|error| format!(" → {error}")).unwrap_or_default();
        return document.note(format!("{}  {}{marks}  {}{error}", event.reference.short(), event.kind, event.text));
    }
    let when = event.at.map(|at| time::show(at, &context.zone)).unwrap_or_default();
    let texts = std::iter::once(&event.text).chain(&event.output).filter(|text| !text.trim().is_empty());
    texts.fold(
        document.heading(format!("{}  {}{marks}  {when}", event.reference.short(), event.kind)),
        Document::verbatim,
    )
}
