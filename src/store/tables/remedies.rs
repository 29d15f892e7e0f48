//! What worked after a shell command failed.
//!
//! Only two patterns count, since only they carry over to another session: the command was put differently and then
//! worked, or it worked unchanged after one other command. A failure that an edit cured teaches nothing.

use super::Place;
use super::rows::Remedy;
use crate::activity::{self, ParsedCall};
use crate::model::{Action, Mark, Outcome};
use crate::shell::family;
use crate::support::text;

const LOOK_AHEAD: usize = 5;
/// Two commands are the same attempt when this share of their words is.
const ALIKE: f64 = 0.5;

pub fn find(calls: &[ParsedCall], place: impl Fn(&Mark) -> Place) -> Vec<Remedy> {
    let remedy = |(position, failure): (usize, &ParsedCall)| {
        let failed = failure.call.command().filter(|_| failure.call.outcome == Outcome::Failed)?;
        let mark = failure.mark?;
        let signature = activity::error_signature(&failure.call.output)?;
        let same_thread = |later: &&ParsedCall| {
            later
                .mark
                .is_some_and(|other| other.sidechain == mark.sidechain && Some(other.line) > failure.call.result_line)
        };
        let later = calls[position + 1..].iter().take(4 * LOOK_AHEAD).filter(same_thread).take(LOOK_AHEAD);
        let mut between: Vec<&str> = Vec::new();
        for next in later.take_while(|next| !matches!(next.call.action, Action::Change)) {
            let Some(command) = next
                .call
                .command()
                .filter(|_| next.call.outcome == Outcome::Ok && !activity::shows_failure(&next.call.output))
            else {
                continue;
            };
            let worked = match between.as_slice() {
                // A process id means nothing in another session.
                [cure] if command == failed && !regex!(r"kill (?:-[A-Z0-9]+ )?[0-9]{3,}").is_match(cure) => {
                    format!("{cure} (and then the same command)")
                }
                _ if command == failed => return None,
                // Looking somewhere else is no cure for a look that failed.
                [] if likeness(failed, command) >= ALIKE && next.acts() && next.family() != family::UNPARSED => {
                    command.to_owned()
                }
                _ => {
                    between.extend(next.acts().then_some(command));
                    continue;
                }
            };
            let short = |text: &str| text::both_ends(text, 600).into_owned();
            return Some(Remedy {
                place: place(mark),
                error: short(activity::error_line(&failure.call.output)),
                signature,
                failed: short(failed),
                worked: short(&worked),
            });
        }
        None
    };
    calls.iter().enumerate().filter_map(remedy).collect()
}

fn likeness(failed: &str, next: &str) -> f64 {
    let words = |command| crate::support::tally::distinct(str::split_whitespace(text::head(command, 2000)));
    let (failed, next) = (words(failed), words(next));
    failed.iter().filter(|word| next.contains(word)).count() as f64 / failed.len().max(next.len()).max(1) as f64
}
