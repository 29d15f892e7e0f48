//! Takes sessions out of every part of the store, and keeps them out.

use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::catalog::memo;
use super::forgotten::Forgotten;
use super::vault::{self, Vault};
use super::{Catalog, Filter, SessionEntry, ThreadEntry, tables, text};
use crate::client::{Role, list};
use crate::support::fs;

/// The sessions that pass the filter, except those of which nothing is left to forget.
pub fn select(catalog: &Catalog, filter: &Filter) -> Result<Vec<SessionEntry>> {
    let is_held = |session: &&SessionEntry| {
        catalog.admits(session.main().id) || session.files().any(|file| catalog.files.vault.copy_of(file.id).is_some())
    };
    catalog.projects();
    let mut selected: Vec<SessionEntry> = catalog
        .sessions
        .par_iter()
        .filter(is_held)
        .chain(&catalog.remnants()?)
        .filter(|session| catalog.passes(session, filter))
        .cloned()
        .collect();
    // A session is not too old to keep while a newer fork needs its file.
    if filter.until.is_some() {
        let needed: HashSet<u64> = inherited_files(dependent_forks(catalog, &selected)).collect();
        for kept in selected.extract_if(.., |session| session.files().any(|file| needed.contains(&file.id))) {
            notice!("kept {}, since a newer fork has its earlier turns only there", kept.id());
        }
    }
    Ok(selected)
}

/// The other sessions whose history begins in a file of these.
pub fn dependent_forks<'c>(catalog: &'c Catalog, sessions: &[SessionEntry]) -> Vec<&'c SessionEntry> {
    let files: HashSet<u64> = sessions.iter().flat_map(SessionEntry::files).map(|file| file.id).collect();
    let stays = |other: &&SessionEntry| !files.contains(&other.main().id) && catalog.admits(other.main().id);
    let depends = |other: &&SessionEntry| inherited_files([*other]).any(|file| files.contains(&file));
    catalog.sessions.iter().filter(stays).filter(depends).collect()
}

fn inherited_files<'c>(sessions: impl IntoIterator<Item = &'c SessionEntry>) -> impl Iterator<Item = u64> {
    sessions.into_iter().flat_map(|session| &session.main().inherited).map(|file| file.id)
}

/// Returns how many files left the vault. The clients' own files are not touched.
pub fn forget(catalog: &Catalog, sessions: &[SessionEntry]) -> Result<usize> {
    let store = &catalog.store;
    let _locks =
        [store.lock(vault::LOCK)?, store.lock(tables::LOCK)?, store.lock(text::LOCK)?, store.lock(memo::LOCK)?];
    // A subagent that is named only within its session goes with the session's id: another session may use its name too.
    let has_local_name =
        |thread: &ThreadEntry| matches!(list::identify_named(&thread.newest().path).1.role, Role::Subagent(_));
    let subagents = sessions.iter().flat_map(|session| &session.threads[1..]).filter(|thread| !has_local_name(thread));
    let names = sessions.iter().map(SessionEntry::id).chain(subagents.map(|thread| &*thread.name));
    let forgotten = Forgotten::add(store, names)?;
    // Dropping rows would only hide them until the next merge, so the derived parts go whole.
    for derived in [tables::folder(store), text::folder(store), memo::folder(store)] {
        fs::remove(&derived)?;
    }
    for session in sessions {
        fs::remove(&store.session_folder(session.id()))?;
    }
    let paths: HashSet<&Path> = sessions.iter().flat_map(SessionEntry::files).map(|file| &*file.path).collect();
    Vault::open(store)?.remove(|kept| paths.contains(&*kept.path) || forgotten.covers_file(&kept.session, &kept.path))
}
