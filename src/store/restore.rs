//! Puts a session from the vault back where the client will find it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::vault::Kept;
use super::{Entry, History};
use crate::failure::not_found;
use crate::fs;
use crate::transcript::claude::layout;

named_enum! {
    pub enum State { Restored, AlreadyThere, LeftAlone }
}

#[derive(Serialize)]
pub struct Restored {
    pub path: PathBuf,
    pub bytes: u64,
    pub state: State,
}

/// Never overwrites. The files get today's time, so the client's clean-up starts counting afresh.
pub fn restore(history: &History, entry: &Entry, to: Option<&Path>, generation: Option<u32>) -> Result<Vec<Restored>> {
    let vault = &history.vault;
    let generations = vault.generations(&entry.path);
    let Some(main) = generations.iter().rfind(|kept| generation.is_none_or(|wanted| wanted == kept.generation)) else {
        return Err(match generations.last() {
            Some(newest) => not_found(
                "the vault has no such generation of this session",
                format!("The newest is {}.", newest.generation),
            ),
            None => not_found(
                format!("the vault has no copy of {}", entry.path.display()),
                if history.admitted().any(|admitted| admitted.id == entry.id) {
                    "It is still on disk. `harness index` puts it in the vault."
                } else {
                    "It was forgotten, and so stays out of the vault."
                },
            ),
        });
    };
    if generation.is_none() && generations.len() > 1 {
        notice!(
            "the source was rewritten, so the vault holds {} generations; --generation N restores an earlier one",
            generations.len()
        );
    }
    let base = layout::config_folder(&main.path).or(main.path.parent()).unwrap_or(&main.path);
    let belongs = |kept: &&Kept| {
        kept.session == main.session
            && kept.path != main.path
            && (kept.path.starts_with(base) || kept.transcript && history.covers(&kept.path))
    };
    let mut files: Vec<&Kept> = vault
        .newest()
        .map(|(_, kept)| kept)
        .filter(belongs)
        .filter(|kept| kept.path.file_name() != main.path.file_name())
        .collect();
    files.sort_by_key(|kept| &kept.path);
    // The transcript comes last: once the client can see the session, all of it is there.
    files.push(main);
    let put_back = |kept: &Kept| {
        let inside =
            kept.path.strip_prefix(base).ok().or(kept.path.file_name().map(Path::new)).unwrap_or(Path::new("unnamed"));
        let path = to.map_or_else(|| kept.path.clone(), |folder| folder.join(inside));
        let bytes = vault.read(kept)?;
        let state = match fs::read_if_present(&path)? {
            Some(present) if present.starts_with(&bytes) => State::AlreadyThere,
            Some(_) => State::LeftAlone,
            None => fs::create_private(&path, &bytes).map(|()| State::Restored)?,
        };
        Ok(Restored { path, bytes: bytes.len() as u64, state })
    };
    files.into_iter().map(put_back).collect()
}
