//! Choosing among rebuilt files, and putting them on the disk.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::replay::{self, Disk, Rebuilt};
use crate::model::{Detail, short_id};
use crate::store::{Catalog, Filter, SessionEntry, Store, ThreadEntry};
use crate::support::failure::{could_not_run, not_found};
use crate::support::{fs, paths, text, time};

/// A path as the user typed it: absolute, relative to here, or just its last parts.
pub fn is_meant(path: &str, typed: &str) -> bool {
    let typed = paths::normalize(typed);
    path == typed || path.ends_with(&format!("/{typed}")) || path == paths::of(&paths::resolve(Path::new(&typed)))
}

pub fn choose(mut files: Vec<Rebuilt>, typed: &str, session_cwd: &str) -> Result<Rebuilt> {
    files.retain(|file| is_meant(&file.path, typed));
    let preferred = [paths::of(&paths::resolve(Path::new(typed))), paths::join(session_cwd, typed)];
    if let Some(exact) = preferred.iter().find_map(|path| files.iter().position(|file| file.path == *path)) {
        return Ok(files.swap_remove(exact));
    }
    if files.len() > 1 {
        let listed: String = files.iter().map(|file| format!("\n  {}", file.path)).collect();
        return Err(could_not_run(
            format!("`{typed}` fits {}:{listed}", text::count(files.len(), "file")),
            "Give more of the path.",
        ));
    }
    files.pop().ok_or_else(|| {
        not_found(
            format!("the session had not changed or read {typed}"),
            "Without a path, this lists its files. `harness recover --file PATH` looks through all sessions.",
        )
    })
}

/// What each session knows of a file, the last seen first. Only transcripts that mention its name are parsed.
pub fn in_all_sessions(catalog: &Catalog, typed: &str, filter: &Filter) -> Vec<Rebuilt> {
    let name = paths::file_name(typed);
    // JSON may spell other characters as escapes.
    let needle = name
        .split(|character: char| !character.is_ascii() || matches!(character, '"' | '\\'))
        .max_by_key(|run| run.len())
        .unwrap_or(name);
    let mentions = |thread: &ThreadEntry| {
        catalog.load(thread).is_ok_and(|loaded| {
            loaded.pieces().iter().any(|piece| memchr::memmem::find(piece.text.as_bytes(), needle.as_bytes()).is_some())
        })
    };
    let is_wanted =
        |entry: &&SessionEntry| entry.threads.iter().any(|thread| mentions(thread)) && catalog.passes(entry, filter);
    let replayed = |entry: &SessionEntry| {
        let session = catalog.read_session(entry, Detail::Files).ok()?;
        let mut files = replay::replay(&session, None, |path| catalog.files.side_file(path));
        files.retain(|file| is_meant(&file.path, typed) && (file.changed || file.content.is_some()));
        Some(files)
    };
    let mut found: Vec<Rebuilt> =
        catalog.sessions.par_iter().filter(is_wanted).filter_map(replayed).flatten().collect();
    found.sort_by_key(|file| std::cmp::Reverse(file.touched_at));
    for position in 0..found.len() {
        let (later, rest) = found.split_at_mut(position);
        let file = &mut rest[0];
        let later = later.iter().find(|later| later.path == file.path && later.changed && later.content.is_none());
        if let Some(later) = later.filter(|_| file.content.is_some()) {
            file.grade = replay::Grade::Stale;
            file.reason = format!("session {} changed it later, and has no whole copy", short_id(&later.session));
        }
    }
    found
}

/// Of each file the latest whole copy. One that was only read, and that the disk has too, is the last resort.
pub fn best_of_each(mut found: Vec<Rebuilt>) -> Vec<Rebuilt> {
    found.sort_by_key(|file| (file.content.is_none(), !file.changed && file.disk == Disk::Same));
    let mut seen = foldhash::HashSet::default();
    found.retain(|file| seen.insert(file.path.clone()));
    found
}

named_enum! {
    pub enum Placed { Written, AlreadyThere, NoWholeCopy, OutsideProject, DeletedBySession, InTheWay }
}

#[derive(Serialize)]
pub struct Placement {
    pub path: String,
    pub grade: replay::Grade,
    pub result: Placed,
    pub written_to: Option<PathBuf>,
    pub backup: Option<PathBuf>,
}

fn placement(file: &Rebuilt, result: Placed) -> Placement {
    Placement { path: file.path.clone(), grade: file.grade, result, written_to: None, backup: None }
}

/// A relative path that cannot lead out of the folder it is joined to.
fn confined(path: &str) -> PathBuf {
    path.split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "."))
        .map(|part| if part == ".." { "_".to_owned() } else { part.replace([':', '\0'], "") })
        .collect()
}

/// Files of the project keep their place below `folder`; others go under `_outside/`.
pub fn write_tree(file: &Rebuilt, project: &str, folder: &Path) -> Result<Placement> {
    let Some(content) = &file.content else { return Ok(placement(file, Placed::NoWholeCopy)) };
    let folder = paths::resolve(folder);
    let target = folder.join(
        paths::below(&file.path, project)
            .filter(|inside| !inside.is_empty())
            .map_or_else(|| Path::new("_outside").join(confined(&file.path)), confined),
    );
    if !paths::resolve(&target).starts_with(&folder) {
        return Err(could_not_run(
            format!("a link would lead {} out of {}", target.display(), folder.display()),
            "Give --out an empty folder.",
        ));
    }
    match fs::read_if_present(&target) {
        Ok(Some(present)) if present == content.as_bytes() => {
            Ok(Placement { written_to: Some(target), ..placement(file, Placed::AlreadyThere) })
        }
        Ok(Some(_)) | Err(_) => Ok(placement(file, Placed::InTheWay)),
        Ok(None) if target.ancestors().any(Path::is_file) => Ok(placement(file, Placed::InTheWay)),
        Ok(None) => fs::write(&target, content)
            .map(|()| Placement { written_to: Some(target), ..placement(file, Placed::Written) }),
    }
}

pub fn backup_folder(store: &Store) -> PathBuf {
    store.root.join("backups").join(time::file_stamp())
}

/// Writes in place. Unless the user `named` the file, it must lie in the project, and not have been deleted on purpose.
pub fn apply(file: &Rebuilt, project: &str, named: bool, backups: &Path) -> Result<Placement> {
    let target = paths::resolve(Path::new(&file.path));
    let in_project = !paths::is_home_or_above(project)
        && target.starts_with(paths::resolve(Path::new(project)))
        && !target.iter().any(|part| part == ".git");
    let content = match &file.content {
        None => return Ok(placement(file, Placed::NoWholeCopy)),
        _ if !Path::new(&file.path).is_absolute() || !(named || in_project) => {
            return Ok(placement(file, Placed::OutsideProject));
        }
        _ if file.disk == Disk::Same => return Ok(placement(file, Placed::AlreadyThere)),
        _ if file.deleted && !named => return Ok(placement(file, Placed::DeletedBySession)),
        Some(content) => content,
    };
    let backup = backups.join(confined(&file.path));
    let backup = fs::read_if_present(&target)?
        .map(|present| fs::create_private(&backup, &present).map(|()| backup))
        .transpose()?;
    fs::write(&target, content)?;
    Ok(Placement { written_to: Some(target), backup, ..placement(file, Placed::Written) })
}

/// From the file on disk to the rebuilt one.
pub fn diff(file: &Rebuilt) -> Option<String> {
    let on_disk =
        std::fs::read(&file.path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default();
    let diff = similar::TextDiff::from_lines(&on_disk, file.content.as_ref()?);
    Some(
        diff.unified_diff()
            .header(&format!("{} (on disk)", file.path), &format!("{} (recovered, {})", file.path, file.grade))
            .to_string(),
    )
}
