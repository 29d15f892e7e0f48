use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::Context;
use super::filters::{self, Filters};
use crate::model::{Detail, Ref, Session, short_id};
use crate::recovery::files::{self, Placed, Placement};
use crate::recovery::replay::{self, Grade, Rebuilt, Until};
use crate::recovery::show;
use crate::render::{self, Cell, Document, cells};
use crate::store::catalog::lookup::LATEST;
use crate::support::failure::{Exit, could_not_run, not_found};
use crate::support::{git, paths, time};

/// Rebuild lost files from a transcript, each with a grade
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action"), after_help = "Example:\n  harness recover 7d3f9a21 src/tidepool/zones.py --stdout")]
pub struct Args {
    /// An id, a unique prefix, a title, a transcript's path, or latest
    #[arg(default_value = LATEST)]
    session: String,
    /// One file: its whole path, or the end of it
    path: Option<String>,
    /// Look for this file in all sessions
    #[arg(long, value_name = "PATH", conflicts_with_all = ["session", "path", "at"])]
    file: Option<String>,
    /// Print the file's bytes
    #[arg(long, group = "action")]
    stdout: bool,
    /// Show how it differs from the file on disk
    #[arg(long, group = "action")]
    diff: bool,
    /// List the states that it went through
    #[arg(long, group = "action")]
    versions: bool,
    /// Write the files below this folder
    #[arg(long, group = "action", value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write in place, keeping a backup of whatever is replaced
    #[arg(long, group = "action")]
    apply: bool,
    /// The state just after this event or time
    #[arg(long, value_name = "REF|TIME")]
    at: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let (mut found, project) = match &args.file {
        Some(typed) => (in_any_session(&args, typed, context)?, context.here()),
        None => in_session(&args, context)?,
    };
    let is_named = args.path.is_some() || args.file.is_some();
    if args.stdout || args.diff || args.versions {
        let only = found.pop().filter(|_| is_named).ok_or_else(|| {
            could_not_run(
                "--stdout, --diff and --versions need one file",
                "Name it after the session. Without those flags, this lists the files.",
            )
        })?;
        return one_file(&args, &only, context);
    }
    let backups = files::backup_folder(&context.store()?);
    match &args.out {
        Some(folder) => placed(
            found.iter().map(|file| files::write_tree(file, &project, folder)).collect::<Result<_>>()?,
            &project,
            context,
        ),
        None if args.apply => placed(
            found.iter().map(|file| files::apply(file, &project, is_named, &backups)).collect::<Result<_>>()?,
            &project,
            context,
        ),
        None => {
            let row = |file: &Rebuilt| {
                cells![
                    Cell::name(file.grade),
                    Cell::name(file.disk),
                    paths::shorten(&file.path, &project),
                    if args.file.is_some() {
                        format!("{}: {}", short_id(&file.session), file.reason)
                    } else {
                        file.reason.clone()
                    }
                ]
            };
            let note = if found.is_empty() {
                "This session changed no file."
            } else {
                "Nothing was written. Use --out DIR or --apply, or name a file with --stdout or --diff."
            };
            context.print(&json!({ "files": found }), || {
                Document::new().table(&["grade", "disk", "file", "reason"], found.iter().map(row)).note(note)
            })?;
            Ok(Exit::no_if(found.is_empty()))
        }
    }
}

fn in_session(args: &Args, context: &Context) -> Result<(Vec<Rebuilt>, String)> {
    let (catalog, entry) = context.session(&args.session, &args.filters.resolve_in_project(context, false)?)?;
    let session = catalog.read_session(&entry, Detail::Files)?;
    let until = args.at.as_deref().map(|at| until(at, &session, context)).transpose()?;
    let found = replay::replay(&session, until.as_ref(), |path| catalog.files.side_file(path));
    let cwd = paths::normalize(session.main.cwd.as_deref().unwrap_or_default());
    let found = match &args.path {
        Some(typed) => vec![files::choose(found, typed, &cwd)?],
        None => found.into_iter().filter(|file| file.changed).collect(),
    };
    Ok((found, paths::of(&git::root_or(cwd.as_ref()))))
}

/// All that is known when only listing; else the latest whole copy.
fn in_any_session(args: &Args, typed: &str, context: &Context) -> Result<Vec<Rebuilt>> {
    let found = files::in_all_sessions(&context.catalog()?, typed, &args.filters.resolve(context)?);
    if found.is_empty() {
        return Err(not_found(
            format!("no session changed or read {typed}"),
            "Try only the end of the path, or `harness search` with words from the file.",
        ));
    } else if !(args.stdout || args.diff || args.versions || args.apply || args.out.is_some()) {
        return Ok(found);
    }
    let writers: Vec<String> =
        found.iter().filter(|file| file.changed).map(|file| short_id(&file.session).to_owned()).collect();
    let file = files::choose(files::best_of_each(found), typed, &context.here())?;
    match writers.first().filter(|_| !file.changed) {
        Some(writer) => {
            notice!(
                "as session {} read it; `harness recover {writer} {typed}` has it as it was last changed",
                short_id(&file.session)
            )
        }
        None => notice!("from session {}", short_id(&file.session)),
    }
    Ok(vec![file])
}

fn until(at: &str, session: &Session, context: &Context) -> Result<Until> {
    let by_line = || {
        Ref::parse(&format!(
            "{}:{}",
            session.main.session,
            regex!(r"^:?([0-9]+(?:\.[0-9]+)?)$").captures(at)?.get(1)?.as_str()
        ))
    };
    match Ref::parse(at)
        .filter(|wanted| session.main.session.starts_with(&wanted.session) && !at.starts_with(':'))
        .or_else(by_line)
    {
        Some(wanted) => {
            let thread = show::thread(session, wanted.subagent.as_deref())?;
            Ok(Until::Event(thread.reference(&thread.events[show::position(thread, &wanted)?].mark)))
        }
        None => time::parse(at, time::Edge::End, &context.zone).map(Until::Time),
    }
}

fn one_file(args: &Args, file: &Rebuilt, context: &Context) -> Result<Exit> {
    if args.versions {
        let rows = file
            .versions
            .iter()
            .map(|version| cells![Cell::name(version.reference.short()), version.at, version.what, version.bytes]);
        return context.print(file, || {
            Document::new()
                .table(&["ref", "when", "what", "bytes"], rows)
                .note("--at REF gives the state just after one of these. A row with no size is not known whole.")
        });
    }
    let content = file.content.as_ref().ok_or_else(|| {
        not_found(
            format!("there is no whole copy of {}: {}", file.path, file.reason),
            "--versions lists its states, and `harness show REF` prints an edit.",
        )
    })?;
    if file.grade != Grade::Exact || file.deleted {
        notice!("{}: {}", file.grade, file.reason);
    }
    let text = if args.diff { files::diff(file).unwrap_or_default() } else { content.clone() };
    if context.format == super::context::Format::Json {
        return context
            .print(&json!({ "file": file, "text": text }), Document::new)
            .inspect(|_| notice!("JSON is masked; without it, --stdout gives the exact bytes"));
    }
    if text.is_empty() && args.diff {
        notice!("the file on disk is the same");
    }
    context.write(if std::io::stdout().is_terminal() { render::without_controls(&text) } else { text })
}

fn placed(files: Vec<Placement>, project: &str, context: &Context) -> Result<Exit> {
    let row = |file: &Placement| {
        cells![
            filters::words(file.result),
            Cell::name(file.grade),
            paths::shorten(&file.path, project),
            file.backup.as_deref().map(paths::of)
        ]
    };
    let was_skipped = files.iter().any(|file| matches!(file.result, Placed::OutsideProject | Placed::DeletedBySession));
    let is_blocked = files.iter().any(|file| file.result == Placed::InTheWay);
    let blocked = is_blocked.then_some("What is in the way was left alone. Give --out an empty folder.");
    let note = was_skipped.then_some(
        "A file outside the project, or one that the session deleted, is written in place only when you name it.",
    );
    context.print(&json!({ "files": files }), || {
        Document::new().table(&["result", "grade", "file", "backup"], files.iter().map(row)).notes(note).notes(blocked)
    })?;
    Ok(Exit::no_if(
        is_blocked || !files.iter().any(|file| matches!(file.result, Placed::Written | Placed::AlreadyThere)),
    ))
}
