//! The transcripts that a command may speak of: those in the sources, and those that the vault kept from them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::entry::FileEntry;
use crate::client::discover::Listing;
use crate::client::{self, Glimpse, list};
use crate::store::vault::Vault;
use crate::support::fs::{self, Bytes};

pub struct Files {
    /// Canonical paths.
    pub sources: Vec<PathBuf>,
    /// The places that links in the sources lead to.
    linked: Vec<PathBuf>,
    pub config_folders: Vec<PathBuf>,
    pub vault: Vault,
}

impl Files {
    pub fn gather(sources: Vec<PathBuf>, listing: Listing, vault: Vault) -> (Files, Vec<Arc<FileEntry>>) {
        let files = Files { sources, linked: listing.linked, config_folders: listing.config_folders, vault };
        let on_disk =
            listing.files.into_par_iter().with_min_len(64).map(|(path, stamp)| FileEntry::new(path, stamp, false));
        let mut entries: Vec<Arc<FileEntry>> = on_disk.map(|file| Arc::new(files.unless_truncated(file))).collect();

        let present: HashSet<u64> = entries.iter().map(|file| file.id).collect();
        let mut gone: Vec<_> =
            files.vault.newest().filter(|(id, kept)| kept.transcript && !present.contains(id)).collect();
        gone.retain(|(_, kept)| {
            files.covers(&kept.path) && (list::identify(&kept.path).is_some() || files.sources.contains(&kept.path))
        });
        gone.sort_by_key(|(_, kept)| kept.path.as_os_str());
        entries.extend(gone.into_iter().map(|(_, kept)| Arc::new(FileEntry::new(kept.path.clone(), kept.stamp, true))));
        (files, entries)
    }

    /// A file that was cut short is read from the vault, which has all of it.
    fn unless_truncated(&self, file: FileEntry) -> FileEntry {
        let Some(kept) = self.vault.copy_of(file.id).filter(|kept| kept.stamp.size > file.stamp.size) else {
            return file;
        };
        match (fs::read(&file.path), self.vault.read(kept)) {
            (Ok(rest), Ok(whole)) if whole.len() > rest.len() && whole.starts_with(&rest) => {
                FileEntry::new(file.path, kept.stamp, true)
            }
            _ => file,
        }
    }

    /// Whether a path lies in the sources. A transcript that is a source brings the folder named after it.
    pub fn covers(&self, path: &Path) -> bool {
        let in_own_folder =
            |source: &PathBuf| list::identify(source).is_some() && path.starts_with(source.with_extension(""));
        self.sources.iter().chain(&self.linked).any(|source| path.starts_with(source) || in_own_folder(source))
    }

    /// The bytes as the client stored them.
    pub fn load(&self, file: &FileEntry) -> Result<Bytes> {
        match self.vault.copy_of(file.id) {
            Some(kept) if file.archived => self.vault.read(kept).map(Bytes::Read),
            _ => file.client.client().load(&file.path),
        }
    }

    /// A file that goes with a transcript, from the disk or the vault.
    pub fn side_file(&self, path: &Path) -> Option<Vec<u8>> {
        std::fs::read(path).ok().or_else(|| self.vault.read(self.vault.newest_of(path)?).ok())
    }

    /// A file that cannot be read says nothing.
    pub fn glimpse<'f>(&self, file: &'f FileEntry) -> &'f Glimpse {
        file.glimpse.get_or_init(|| {
            let bytes = self.load(file).unwrap_or(Bytes::Read(Vec::new()));
            client::glimpse(file.client.client(), &file.path, &bytes)
        })
    }

    pub fn describe_sources(&self) -> String {
        self.sources.iter().map(|source| source.display().to_string()).collect::<Vec<_>>().join(", ")
    }
}
