use anyhow::Result;
use serde_json::json;

use super::context::Context;
use crate::addon::runner::supervisor::{Stop, Supervisor};
use crate::model::short_id;
use crate::render::{Cell, Document, cells, dollars};
use crate::support::failure::Exit;

/// Keep Claude Code at a task through crashes and rate limits
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness supervise \"Finish the importer\" --overnight --max-usd 20 -- \
                        --permission-mode acceptEdits")]
pub struct Args {
    /// What to do; by default this folder's unfinished task
    task: Option<String>,
    /// Run without a terminal, so that nobody can answer a permission prompt
    #[arg(long)]
    overnight: bool,
    /// Carry on from this session's digest
    #[arg(long, value_name = "SESSION")]
    from: Option<String>,
    /// Print the prompt of a resumed session, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Stop after this many sessions
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    max_sessions: u16,
    /// Stop once this much is spent
    #[arg(long, value_name = "USD", value_parser = super::filters::above_zero)]
    max_usd: Option<f64>,
    /// Arguments for the client
    #[arg(last = true)]
    client_args: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let config = context.config();
    let project = &context.cwd;
    let store = &context.store_folder;
    let supervisor = Supervisor {
        config,
        project,
        store,
        overnight: args.overnight,
        args: &args.client_args,
        max_sessions: args.max_sessions.into(),
        max_usd: args.max_usd,
    };
    let from = args.from.map(|name| context.session(&name, &context.this_project())).transpose()?;
    let job = supervisor.job(args.task, from.map(|(_, entry)| entry.id().to_owned()))?;
    if args.dry_run {
        let prompt = crate::render::safe(&supervisor.resume_prompt(&job));
        return context.print_text(&json!({ "prompt": prompt }), || prompt.clone());
    }
    let done = supervisor.run(job, &super::to_stderr)?;
    let rows = done.sessions.iter().map(|turn| {
        cells![short_id(&turn.session), turn.at, super::filters::words(turn.cause), Cell::Dollars(turn.cost_usd)]
    });
    let why = match done.stop {
        Stop::Finished => "The client finished",
        Stop::Quit => "You quit in mid-task, and `harness supervise` picks it up",
        Stop::Refused => {
            "It did nothing, for want of permission: give the client some, as with `-- --permission-mode acceptEdits`. \
             Stopped"
        }
        Stop::SessionCap => "Stopped at the cap on sessions",
        Stop::SpendCap => "Stopped at the cap on spend",
        Stop::NoProgress => "Stopped, since three sessions in a row changed nothing",
    };
    let summary = format!("{why}, after {}. The logs are in {}.", dollars(done.cost_usd), done.logs.display());
    context.print(&done, || Document::new().table(&["session", "ended", "how", "cost"], rows).text(summary))?;
    Ok(Exit::no_if(done.stop != Stop::Finished))
}
