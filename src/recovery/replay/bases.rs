//! Copies from outside the transcript that edits might have started from.

use std::path::Path;

use super::edit;
use super::step::{Step, What};
use crate::model::call::Evidence;
use crate::support::git::Repository;
use crate::support::paths;

pub struct Base {
    pub content: String,
    pub source: String,
}

/// The likeliest first.
pub fn candidates<'a>(path: &'a str, steps: &'a [&Step], on_disk: Option<&'a str>) -> impl Iterator<Item = Base> + 'a {
    let from_disk = |content: String| Base { content, source: "the file on disk".into() };
    // The disk may hold the edits already, and must not get them twice.
    let undone = on_disk.and_then(|text| {
        steps.iter().rev().try_fold(text.to_owned(), |text, step| match &step.what {
            What::Recorded(Evidence::Edits { edits, .. }, _) => edit::undo(&text, edits),
            What::Appended(added) => text.strip_suffix(added.as_str()).map(str::to_owned),
            _ => Some(text),
        })
    });
    let only_appends = steps.iter().all(|step| !matches!(step.what, What::Recorded(_, kind) if kind.is_change()));
    let as_it_is = on_disk.filter(|_| !only_appends).map(str::to_owned);
    undone
        .map(from_disk)
        .into_iter()
        .chain(std::iter::once_with(|| from_git(path, steps)).flatten())
        .chain(as_it_is.map(from_disk))
}

/// The file as last committed before the first edit.
fn from_git(path: &str, steps: &[&Step]) -> Option<Base> {
    let first_edit = steps
        .iter()
        .find(|step| {
            matches!(step.what, What::Recorded(_, kind) if kind.is_change()) || matches!(step.what, What::Appended(_))
        })?
        .at?;
    let repository = Repository::around(Path::new(path))?;
    let root = paths::of(&repository.root);
    // A deleted worktree under the repository had the same layout as the repository.
    let inside = paths::below(path, &root)?;
    let inside =
        inside.split_once("worktrees/").and_then(|(_, rest)| rest.split_once('/')).map_or(inside, |(_, rest)| rest);
    let before = format!("--before=@{}", first_edit.as_second());
    let commit = ["HEAD", "--all"].iter().find_map(|tips| {
        repository
            .text(&["--literal-pathspecs", "rev-list", "-1", &before, tips, "--", inside])
            .filter(|commit| !commit.is_empty())
    })?;
    let content = String::from_utf8(repository.bytes(&["cat-file", "blob", &format!("{commit}:{inside}")])?).ok()?;
    Some(Base { content, source: format!("commit {}", crate::support::text::head(&commit, 9)) })
}
