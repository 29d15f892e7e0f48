//! The list of sessions that must stay out of the store.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Store, ThreadEntry};
use crate::client::{Role, list};
use crate::support::{failure, fs};

const VERSION: u32 = 1;

/// Ids only: the list itself gives nothing away.
#[derive(Default, Serialize, Deserialize)]
pub struct Forgotten {
    version: u32,
    names: BTreeSet<String>,
}

impl Forgotten {
    fn location(store: &Store) -> PathBuf {
        store.root.join("forgotten.json")
    }

    pub fn load(store: &Store) -> Result<Forgotten> {
        let hint =
            "It lists the sessions that must stay out of the store. Repair it, or delete it to let them back in.";
        let loaded =
            fs::read_json(&Self::location(store)).map_err(|error| failure::could_not_run(format!("{error:#}"), hint));
        let forgotten: Forgotten = loaded?.unwrap_or_default();
        failure::check_version(&Self::location(store), forgotten.version, VERSION)?;
        Ok(forgotten)
    }

    /// The caller holds every lock.
    pub fn add<'n>(store: &Store, names: impl Iterator<Item = &'n str>) -> Result<Forgotten> {
        let mut forgotten = Forgotten { version: VERSION, ..Forgotten::load(store)? };
        forgotten.names.extend(names.map(str::to_owned));
        fs::write_json(&Forgotten::location(store), &forgotten)?;
        Ok(forgotten)
    }

    pub fn covers(&self, thread: &ThreadEntry) -> bool {
        !self.names.is_empty() && thread.files.iter().any(|file| self.covers_file(thread.session(), &file.path))
    }

    pub fn covers_file(&self, session: &str, path: &Path) -> bool {
        let identity = list::identify_named(path).1;
        let enclosing = if let Role::Subagent(Some(enclosing)) = identity.role { enclosing } else { session };
        [session, enclosing, identity.thread, identity.segment].iter().any(|name| self.names.contains(*name))
    }
}
