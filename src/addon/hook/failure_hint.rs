//! When a command fails as it did in an earlier session of this project, says what worked then.

use super::Hook;
use crate::activity::{self, ParsedCall};
use crate::client::hooks::host::HookEvent;
use crate::client::hooks::payload;
use crate::render;
use crate::store::tables::Row;
use crate::store::tables::rows::Remedy;
use crate::store::{Filter, Store, Tables};
use crate::support::{paths, text};

/// The match must be strong: the same error, from the same programs, in the same project.
pub fn hint(hook: &Hook) -> Option<String> {
    let payload = &hook.payload;
    let command = hook.payload.call.as_ref()?.command()?;
    // A client with no event for a failure sends no exit status either.
    let may_have_failed = payload.event == HookEvent::PostToolUseFailure
        || (!payload.host.has_event(HookEvent::PostToolUseFailure) && payload.result.len() < 2000);
    let signature =
        (may_have_failed && !payload.is_repeat_or_interrupt).then(|| activity::error_signature(&payload.result))??;
    let told = format!("hint-{:x}", text::hash(&signature));
    let store = Store::at(&hook.store, &hook.settings).ok().filter(|_| !hook.state.has(&told))?;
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
