//! Which project a recorded working folder belongs to: a repository with its subfolders and worktrees.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::model::Name;
use crate::{git, paths};

/// Folders inside a repository under which tools make their worktrees.
const NESTED_WORKTREES: [&str; 4] = ["/.claude/worktrees/", "/.codex/worktrees/", "/.worktrees/", "/.git/worktrees/"];
/// A sibling folder `app-worktrees/` holds the worktrees of `app`.
const SIBLING_WORKTREES: [&str; 3] = ["-worktrees/", ".worktrees/", "_worktrees/"];

#[derive(Default)]
pub struct Projects {
    /// Folders known to be in a repository, shortest first. They stand in for the disk when it lacks a folder.
    repositories: Vec<String>,
    /// Worktrees that their repository still lists, though their folder may be gone.
    worktrees: Vec<(String, String)>,
    resolved: Mutex<HashMap<Name, Name>>,
}

impl Projects {
    /// `in_git` are the folders in which sessions started and saw a branch.
    pub fn new<'a>(in_git: impl IntoIterator<Item = &'a str>) -> Projects {
        let folders: foldhash::HashSet<&str> = in_git.into_iter().collect();
        let mut projects = Projects::default();
        for folder in folders.into_iter().map(paths::normalize) {
            let root = on_disk(&folder);
            if let Some(root) = root.as_ref().filter(|root| !projects.repositories.contains(root)) {
                projects
                    .worktrees
                    .extend(git::worktrees(Path::new(root)).iter().map(|tree| (paths::of(tree), root.clone())));
            }
            projects.repositories.push(root.unwrap_or_else(|| without_worktree(&folder).to_owned()));
        }
        projects.repositories.retain(|folder| !paths::is_home_or_above(folder));
        projects.repositories.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        projects.repositories.dedup();
        projects
    }

    pub fn of(&self, cwd: &str) -> Name {
        let mut resolved = self.resolved.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = resolved.get(cwd) {
            return known.clone();
        }
        let project: Name = self.resolve(&paths::normalize(cwd)).into();
        resolved.insert(cwd.into(), project.clone());
        project
    }

    fn resolve(&self, folder: &str) -> String {
        let listed =
            || self.worktrees.iter().find(|(tree, _)| paths::is_within(folder, tree)).map(|(_, root)| root.clone());
        on_disk(folder).or_else(listed).or_else(|| self.codex_worktree(folder)).unwrap_or_else(|| {
            let folder = without_worktree(folder);
            let holder = self.repositories.iter().find(|repository| paths::is_within(folder, repository));
            holder.map_or(folder, String::as_str).to_owned()
        })
    }

    /// `~/.codex/worktrees/<id>/<name>` is a worktree of the one known repository with that name.
    fn codex_worktree(&self, folder: &str) -> Option<String> {
        let name = codex_worktree_name(folder)?;
        let mut namesakes = self
            .repositories
            .iter()
            .filter(|root| paths::file_name(root) == name && codex_worktree_name(root).is_none());
        namesakes.next().filter(|_| namesakes.next().is_none()).cloned()
    }
}

fn codex_worktree_name(folder: &str) -> Option<&str> {
    let (home, rest) = folder.split_once("/.codex/worktrees/")?;
    rest.split('/').nth(1).filter(|_| paths::is_home_or_above(home))
}

fn on_disk(folder: &str) -> Option<String> {
    let root = paths::of(&git::Repository::around(Path::new(folder))?.main_root());
    // A home folder under version control does not make everything in it one project.
    (root == folder || !paths::is_home_or_above(&root)).then_some(root)
}

fn without_worktree(folder: &str) -> &str {
    let marks = NESTED_WORKTREES.iter().chain(&SIBLING_WORKTREES);
    let root = marks.filter_map(|mark| folder.find(mark)).min().map(|end| &folder[..end]);
    root.filter(|root| !paths::is_home_or_above(root)).unwrap_or(folder)
}
