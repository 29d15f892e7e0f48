//! One thing that happened to a file.

use jiff::Timestamp;

use crate::model::Ref;
use crate::model::call::{Evidence, TouchKind};
use crate::support::paths;

#[derive(Clone)]
pub struct Step<'s> {
    /// Its place among all steps of the session.
    pub(super) order: usize,
    pub reference: Ref,
    pub at: Option<Timestamp>,
    pub what: What<'s>,
    /// It is about this very file, and not about whatever a command may reach.
    pub is_aimed: bool,
}

#[derive(Clone)]
pub enum What<'s> {
    Recorded(&'s Evidence, TouchKind),
    /// The client's own copy, byte for byte.
    Backup(String),
    Written(String),
    Appended(String),
    /// It became a copy of the file at this path.
    Copied(String),
    Removed,
    /// What it held stays true, but a later append may have started it afresh.
    PerhapsRemoved,
    /// It got a second name, through which anything may be written.
    Linked,
    /// It was changed, and nothing says how.
    Unrecorded,
    /// It may have been changed, by this.
    Doubt(String),
}

/// The files that a shell command may reach.
pub enum Reach {
    /// A file, or everything in a folder.
    Path(String),
    Pattern(String),
    Anything,
}

impl Reach {
    pub(super) fn covers(&self, path: &str) -> bool {
        match self {
            Reach::Path(target) => paths::is_within(&paths::comparable(path), &paths::comparable(target)),
            Reach::Pattern(pattern) => paths::matches(pattern, path) || paths::matches(&format!("{pattern}/*"), path),
            Reach::Anything => true,
        }
    }
}
