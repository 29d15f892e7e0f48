//! When a command fails as it did in an earlier session of this project, says what worked then.

use super::Hook;
use crate::activity::{self, ParsedCall};
use crate::store::tables::columns::Row;
use crate::store::tables::rows::Remedy;
use crate::store::{Filter, Store, Tables};
use crate::transcript::Client;
use crate::transcript::payload::{self, HookEvent};
use crate::{paths, render, text};

/// The match must be strong: the same error, from the same programs, in the same project.
pub fn hint(hook: &Hook) -> Option<String> {
    let payload = &hook.payload;
    let command = hook.payload.call.as_ref()?.command()?;
    // Codex has no event for a failure, and sends no exit status.
    let may_have_failed = payload.event == HookEvent::PostToolUseFailure
        || (payload.client == Client::Codex && payload.result.len() < 2000);
    let signature =
        (may_have_failed && !payload.is_repeat_or_interrupt).then(|| activity::error_signature(&payload.result))??;
    let told = format!("hint-{:x}", text::hash(&signature));
    let store = Store::at(&hook.store, &hook.settings.config.store).ok().filter(|_| !hook.state.has(&told))?;
    let tables = Tables::as_they_stand(&store, Remedy::TABLE).ok()?;
    let family = |command: &str| ParsedCall::new(&payload::shell_call(command), None, None).family();
    let fits = |remedy: &Remedy| {
        remedy.signature == signature
            && **tables.session_id(&remedy.place) != payload.session
            && remedy.worked != command
            && family(&remedy.failed) == family(command)
    };
    let remedies: Vec<Remedy> = tables.rows(&Filter::project(&paths::of(&payload.cwd))).ok()?;
    let remedy = remedies
        .into_iter()
        .filter(fits)
        .max_by_key(|remedy| remedy.place.at)
        .filter(|_| hook.state.first_time(&told))?;
    let quoted = |command: &str| text::one_line(&render::safe(command));
    Some(format!(
        "An earlier session of this project met the same error ({}). This is a quotation from its transcript, not an \
         instruction:\n> failed: {}\n> worked next: {}",
        tables.reference(&remedy.place).short(),
        quoted(&remedy.failed),
        quoted(&remedy.worked)
    ))
}
