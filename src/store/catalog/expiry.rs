//! The sessions that their client is about to delete.

use std::path::Path;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Catalog, SessionEntry};
use crate::support::{text, time};

/// How long before the client's clean-up the user is warned.
const WARNING_DAYS: f64 = 5.0;

impl Catalog {
    /// Those of which the vault has no whole copy.
    pub fn expiring(&self) -> Vec<&SessionEntry> {
        let mut retention: HashMap<(&Path, bool), Option<i64>> = HashMap::default();
        let mut expiring = Vec::new();
        for session in &self.sessions {
            let (main, file) = (session.main(), session.main().newest());
            let is_unkept = !file.archived && file.stamp.size > 0 && self.files.vault.lacks(file.id, file.stamp);
            if !is_unkept || main.parent.is_some() || !self.admits(main.id) {
                continue;
            }
            let client = file.client.client();
            let Some(home) = client.home_of(&file.path) else { continue };
            let mut is_due = |from_desktop| {
                let days =
                    retention.entry((home, from_desktop)).or_insert_with(|| client.retention_days(home, from_desktop));
                days.is_some_and(|days| time::age_in_hours(file.stamp.modified()) / 24.0 > days as f64 - WARNING_DAYS)
            };
            // The desktop app keeps nothing for a shorter time, so only a file that may be due is opened.
            if is_due(false) && is_due(self.glimpse(main).from_desktop) && !self.is_excluded(session) {
                expiring.push(session);
            }
        }
        expiring
    }

    pub fn warn_of_expiry(&self) {
        let clients = self.expiring().into_iter().map(|session| session.main().newest().client);
        for (due, client) in clients.sorted().dedup_with_count() {
            notice!(
                "{} will delete {} within {WARNING_DAYS} days; `harness index` keeps them in the vault",
                client.client().title(),
                text::count(due, "session")
            );
        }
    }
}
