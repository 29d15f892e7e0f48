//! Finds the transcript files below a set of sources, without opening any.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use foldhash::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const TRANSCRIPT_FOLDERS: [&str; 3] = ["projects", "sessions", "archived_sessions"];
/// One of these beside a transcript folder marks a client's config folder, whose other logs are no transcripts.
const CONFIG_FILES: [&str; 5] = ["history.jsonl", "settings.json", "config.toml", ".claude.json", "file-history"];
const NEVER_ENTERED: [&str; 4] = [".git", "node_modules", "tool-results", "memory"];

/// Changes whenever the file does.
#[derive(Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified_ns: i64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Stamp {
        let modified = metadata.modified().ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
        Stamp { size: metadata.len(), modified_ns: modified.map_or(0, |time| time.as_nanosecond() as i64) }
    }

    pub fn modified(self) -> jiff::Timestamp {
        jiff::Timestamp::from_nanosecond(self.modified_ns.into()).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Listing {
    /// Canonical paths, sorted.
    pub files: Vec<(PathBuf, Stamp)>,
    /// The folders that links led to.
    pub linked: Vec<PathBuf>,
    pub unreadable: Vec<(PathBuf, std::io::Error)>,
}

/// `sources` are canonical. A file stands for itself and the subagents in the folder named after it.
pub fn list(sources: &[PathBuf]) -> Listing {
    let walk = Walk::default();
    for source in sources {
        match std::fs::metadata(source) {
            Ok(metadata) if metadata.is_dir() => walk.folder(source),
            Ok(metadata) => {
                walk.with(|listing| listing.files.push((source.clone(), Stamp::of(&metadata))));
                walk.folder(&source.with_extension("").join("subagents"));
            }
            Err(_) => {}
        }
    }
    let mut listing = walk.listing.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
    listing.files.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    listing.files.dedup_by(|a, b| a.0.as_os_str() == b.0.as_os_str());
    listing
}

#[derive(Default)]
struct Walk {
    listing: Mutex<Listing>,
    followed: Mutex<HashSet<PathBuf>>,
}

impl Walk {
    fn with(&self, change: impl FnOnce(&mut Listing)) {
        change(&mut self.listing.lock().unwrap_or_else(|poisoned| poisoned.into_inner()));
    }

    fn folder(&self, folder: &Path) {
        let mut entries: Vec<_> = match std::fs::read_dir(folder) {
            Ok(entries) => entries.flatten().map(|entry| (entry.file_name(), entry)).collect(),
            Err(error) if matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory) => {
                return;
            }
            Err(error) => return self.with(|listing| listing.unreadable.push((folder.to_owned(), error))),
        };
        let has = |names: &[&str]| entries.iter().any(|(name, _)| names.iter().any(|wanted| name == wanted));
        if has(&TRANSCRIPT_FOLDERS) && has(&CONFIG_FILES) {
            entries.retain(|(name, _)| TRANSCRIPT_FOLDERS.iter().any(|wanted| name == wanted));
        }
        let visit = |(name, entry): &(std::ffi::OsString, std::fs::DirEntry)| {
            let kind = entry.file_type().ok()?;
            if NEVER_ENTERED.iter().any(|never| name == never) {
                None
            } else if kind.is_symlink() {
                self.link(&entry.path())
            } else if kind.is_dir() {
                self.folder(&entry.path());
                None
            } else {
                let wanted = kind.is_file() && name.as_encoded_bytes().ends_with(b".jsonl");
                wanted.then(|| Some((entry.path(), Stamp::of(&entry.metadata().ok()?))))?
            }
        };
        let files: Vec<_> = entries.par_iter().with_min_len(8).filter_map(visit).collect();
        self.with(|listing| listing.files.extend(files));
    }

    fn link(&self, link: &Path) -> Option<(PathBuf, Stamp)> {
        let target = dunce::canonicalize(link).ok()?;
        let metadata = std::fs::metadata(&target).ok()?;
        let is_new = !link.starts_with(&target) && self.followed.lock().ok()?.insert(target.clone());
        let is_transcript = metadata.is_file() && link.extension().is_some_and(|extension| extension == "jsonl");
        if is_new && (metadata.is_dir() || is_transcript) {
            self.with(|listing| listing.linked.push(target.clone()));
        }
        if is_new && metadata.is_dir() {
            self.folder(&target);
        }
        is_transcript.then(|| (target, Stamp::of(&metadata)))
    }
}
