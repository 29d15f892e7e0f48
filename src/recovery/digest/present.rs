//! What is true now, on the disk and in git.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::{ChangedFile, CommitNote};
use crate::model::call::TouchKind;
use crate::recovery::replay::{Grade, Rebuilt};
use crate::support::git::Repository;
use crate::support::paths;

/// Each commit costs a run of git.
const CHECKED_COMMITS: usize = 20;

#[derive(Serialize, Default)]
pub struct Present {
    /// The repository, when the session's own folder in it is gone.
    pub checked_in: Option<String>,
    pub in_git: bool,
    pub branch: Option<String>,
    pub head: Option<String>,
    /// Commits on HEAD since the session's last one, or since it ended.
    pub commits_since: Option<u64>,
    pub checked_commits: usize,
    pub missing_commits: Vec<String>,
    /// They exist, but HEAD does not hold them.
    pub commits_elsewhere: Vec<String>,
    pub uncommitted: Vec<String>,
    pub missing_files: Vec<MissingFile>,
}

#[derive(Serialize)]
pub struct MissingFile {
    pub path: String,
    pub grade: Grade,
}

/// What a session left behind.
pub struct Left<'d> {
    pub cwd: &'d str,
    pub files: &'d [ChangedFile],
    pub commits: &'d [CommitNote],
    pub ended: Option<Timestamp>,
}

pub fn compare(left: &Left, replay: impl FnOnce() -> Option<Vec<Rebuilt>>) -> Option<Present> {
    let cwd = left.cwd;
    // A worktree that was deleted still has its repository.
    let project = crate::store::Projects::default().of(cwd);
    let is_here = |folder: &&Path| folder.is_absolute() && folder.is_dir();
    let folder = [Path::new(cwd), Path::new(&*project)].into_iter().find(is_here)?;
    let mut now = Present { checked_in: (folder != Path::new(cwd)).then(|| project.to_string()), ..Present::default() };
    let missing: Vec<&String> = left
        .files
        .iter()
        .filter(|file| file.kind != TouchKind::Deleted)
        .map(|file| &file.path)
        .filter(|path| !Path::new(path).exists())
        .collect();
    if !missing.is_empty() {
        let rebuilt = replay().unwrap_or_default();
        let grade =
            |path: &String| rebuilt.iter().find(|file| file.path == *path).map_or(Grade::Unknown, |file| file.grade);
        now.missing_files =
            missing.into_iter().map(|path| MissingFile { path: path.clone(), grade: grade(path) }).collect();
    }
    let Some(repository) = Repository::around(folder) else { return Some(now) };
    now.in_git = true;
    now.branch = repository.branch();
    now.head = repository.head();
    let mut last_on_head = None;
    for commit in left.commits.iter().rev().take(CHECKED_COMMITS) {
        now.checked_commits += 1;
        if !repository.has_commit(&commit.sha) {
            now.missing_commits.push(commit.sha.clone());
        } else if repository.bytes(&["merge-base", "--is-ancestor", &commit.sha, "HEAD"]).is_none() {
            now.commits_elsewhere.push(commit.sha.clone());
        } else {
            last_on_head.get_or_insert(&commit.sha);
        }
    }
    let since = last_on_head
        .map(|sha| format!("^{sha}"))
        .or(left.ended.map(|ended| format!("--since=@{}", ended.as_second() + 1)));
    now.commits_since = since.and_then(|since| repository.text(&["rev-list", "--count", "HEAD", &since])?.parse().ok());
    let root = paths::of(&repository.root);
    let dirty: foldhash::HashSet<String> =
        repository.changes().unwrap_or_default().iter().map(|change| paths::join(&root, change)).collect();
    now.uncommitted = left
        .files
        .iter()
        .map(|file| file.path.clone())
        .filter(|path| dirty.contains(path) && Path::new(path).exists())
        .collect();
    Some(now)
}
