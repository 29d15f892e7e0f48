use anyhow::Result;

use super::Context;
use super::filters::Filters;
use crate::recovery::digest::{self, DEFAULT_BUDGET};
use crate::store::catalog::lookup::LATEST;
use crate::support::failure::Exit;

/// Bring a dead session back: a digest from which to carry on
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness necromancy 7d3f9a21 --budget 6000")]
pub struct Args {
    /// An id, a unique prefix, a title or a transcript's path; by default this project's latest that is not running
    #[arg(default_value = LATEST, hide_default_value = true)]
    session: String,
    /// The most bytes to print; --json is not cut
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_BUDGET as u32, value_parser = clap::value_parser!(u32).range(1000..))]
    budget: u32,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let filter = args.filters.resolve_in_project(context, false)?;
    let (catalog, entry) = context.session_or_remnant(&args.session, &filter)?;
    let mut digest = digest::examine(&catalog, &entry)?;
    if args.session == LATEST {
        digest.other_deaths = digest::other_deaths(&catalog, &filter, &entry);
    }
    context.print_text(&digest, || digest::markdown::whole(&digest, args.budget as usize, &context.zone))
}
