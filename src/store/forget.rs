//! Takes sessions out of every part of the store, and keeps them out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::filter::Scope;
use super::vault::{self, Vault};
use super::{Entry, Filter, History, Store, tables, text};
use crate::transcript::Detail;
use crate::transcript::claude::layout;
use crate::transcript::project::Projects;
use crate::{failure, fs, transcript};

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

    pub fn covers(&self, path: &Path) -> bool {
        !self.names.is_empty()
            && [Some(transcript::id_in_name(path)), layout::enclosing_session(path)]
                .into_iter()
                .flatten()
                .any(|name| self.names.contains(name))
    }
}

/// The sessions whose last activity passes the filter.
pub fn select<'h>(history: &'h History, filter: &Filter) -> Vec<&'h Entry> {
    let held = |entry: &&Entry| history.vault.copy_of(entry).is_some();
    let mut entries: Vec<&Entry> = history.admitted().chain(history.entries.iter().filter(held)).collect();
    entries.sort_by_key(|entry| &entry.path);
    entries.dedup_by_key(|entry| entry.id);
    let glimpses: Vec<_> = entries.into_par_iter().map(|entry| (entry, history.glimpse(entry))).collect();
    let projects = Projects::new(
        glimpses.iter().filter(|(_, glimpse)| glimpse.in_git).filter_map(|(_, glimpse)| glimpse.cwd.as_deref()),
    );
    let names: BTreeSet<&str> = glimpses.iter().map(|(entry, _)| entry.name()).collect();
    let chosen = |(entry, glimpse): &&(&Entry, transcript::Glimpse)| {
        let last_at: Timestamp = glimpse.last_at.unwrap_or(entry.stamp.modified());
        let goes_with_its_parent = glimpse.parent.as_deref().is_some_and(|parent| names.contains(parent));
        let admits = |cwd: Option<&str>| filter.admits(glimpse.client, cwd, Some(last_at), &projects);
        // A session that only passed through a project holds its text too.
        let passed_through = || {
            !matches!(filter.scope, Scope::Everywhere)
                && history.read(entry, Detail::Usage).is_ok_and(|read| read.folders().map(Some).any(admits))
        };
        !goes_with_its_parent && (admits(glimpse.cwd.as_deref()) || passed_through())
    };
    glimpses.iter().filter(chosen).map(|(entry, _)| *entry).collect()
}

/// Returns how many files left the vault. The clients' own files are not touched.
pub fn forget(history: &History, sessions: &[&Entry]) -> Result<usize> {
    let store = &history.store;
    let _locks = [store.lock(vault::LOCK)?, store.lock(tables::LOCK)?, store.lock(text::LOCK)?];
    let mut forgotten = Forgotten { version: VERSION, ..Forgotten::load(store)? };
    let threads = sessions.iter().flat_map(|&main| history.subagents_of(main).into_iter().chain([main]));
    forgotten.names.extend(threads.map(|entry| entry.name().to_owned()));
    fs::write_json(&Forgotten::location(store), &forgotten)?;
    // Dropping rows would only hide them until the next merge, so the derived parts go whole.
    fs::remove(&tables::folder(store))?;
    fs::remove(&text::folder(store))?;
    for entry in sessions {
        fs::remove(&store.session_folder(entry.name()))?;
    }
    Vault::open(store)?.remove(|kept| forgotten.names.contains(&kept.session) || forgotten.covers(&kept.path))
}
