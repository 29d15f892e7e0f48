//! The transcripts' exact bytes, which outlive the client's clean-up.
//!
//! Each kept file is an ordinary zstd file that opens with a skippable frame describing it, so the list of them is only
//! a cache. A source that grew replaces its copy; one that changed in any other way starts a new generation beside it.

pub mod writer;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{Store, file_id, packed};
use crate::support::failure;
use crate::support::fs::{self, Stamp};

const VERSION: u32 = 1;
const HEADER_MAGIC: [u8; 4] = 0x184d_2a50_u32.to_le_bytes();
/// An earlier form of the list. It is not read, and must not go on naming what was forgotten.
const JSON_LIST: &str = "catalog.json";
pub(super) const LOCK: &str = "vault";

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    version: u32,
    pub path: PathBuf,
    pub session: String,
    /// False for the files that go with one: saved outputs, backups, notes.
    pub transcript: bool,
    pub generation: u32,
    pub stamp: Stamp,
    xxh3: String,
}

pub struct Vault {
    folder: PathBuf,
    /// The generations of each path, oldest first.
    files: HashMap<u64, Vec<Kept>>,
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

impl Vault {
    pub(super) fn empty(store: &Store) -> Vault {
        Vault { folder: store.root.join("vault"), files: HashMap::default() }
    }

    pub fn open(store: &Store) -> Result<Vault> {
        let mut vault = Vault::empty(store);
        let listed = fs::read(&vault.list_file()).and_then(|bytes| packed::unpack(&bytes, VERSION));
        let all: Vec<Kept> = listed.unwrap_or_else(|_| vault.scan());
        if let Some(latest) = all.iter().max_by_key(|kept| kept.version) {
            failure::check_version(&vault.location(latest), latest.version, VERSION)?;
        }
        vault.files.reserve(all.len());
        all.into_iter().for_each(|kept| vault.insert(kept));
        Ok(vault)
    }

    fn list_file(&self) -> PathBuf {
        self.folder.join("catalog")
    }

    fn location(&self, kept: &Kept) -> PathBuf {
        self.folder.join(format!("{:016x}-{}.zst", file_id(&kept.path), kept.generation))
    }

    fn stored_files(&self) -> Vec<PathBuf> {
        fs::children(&self.folder)
            .into_iter()
            .filter(|path| path.extension().is_some_and(|extension| extension == "zst"))
            .collect()
    }

    /// A file whose description cannot be read is left where it is, for `verify` to report.
    fn scan(&self) -> Vec<Kept> {
        let describe = |path: PathBuf| {
            header(&mut std::fs::File::open(&path).ok()?).ok().filter(|kept| self.location(kept) == path)
        };
        self.stored_files().into_par_iter().filter_map(describe).collect()
    }

    fn insert(&mut self, kept: Kept) {
        let generations = self.files.entry(file_id(&kept.path)).or_insert_with(|| Vec::with_capacity(1));
        generations.retain(|other| other.generation != kept.generation);
        generations.push(kept);
        generations.sort_by_key(|kept| kept.generation);
    }

    pub fn all(&self) -> impl Iterator<Item = &Kept> {
        self.files.values().flatten()
    }

    /// The newest generation of each file, with the file's id.
    pub fn newest(&self) -> impl Iterator<Item = (u64, &Kept)> {
        self.files.iter().filter_map(|(id, generations)| Some((*id, generations.last()?)))
    }

    pub fn generations(&self, path: &Path) -> &[Kept] {
        self.files.get(&file_id(path)).map_or(&[], Vec::as_slice)
    }

    pub fn newest_of(&self, path: &Path) -> Option<&Kept> {
        self.generations(path).last()
    }

    pub fn copy_of(&self, file_id: u64) -> Option<&Kept> {
        self.files.get(&file_id)?.last()
    }

    /// Whether it has no whole copy of a file.
    pub fn lacks(&self, file_id: u64, stamp: Stamp) -> bool {
        self.copy_of(file_id).is_none_or(|kept| kept.stamp.size != stamp.size)
    }

    pub fn read(&self, kept: &Kept) -> Result<Vec<u8>> {
        let location = self.location(kept);
        let unpack = || {
            let mut file = std::fs::File::open(&location)?;
            let described = header(&mut file)?;
            let bytes = zstd::decode_all(file)?;
            ensure!(checksum(&bytes) == described.xxh3, "its checksum is wrong");
            Ok(bytes)
        };
        unpack()
            .with_context(|| format!("the vault's copy of {} ({}) is damaged", kept.path.display(), location.display()))
    }

    /// The files that are damaged or missing, each with the reason.
    pub fn verify(&self) -> Vec<String> {
        let all: Vec<&Kept> = self.all().collect();
        let mut faults: Vec<String> =
            all.par_iter().filter_map(|kept| self.read(kept).err().map(|error| format!("{error:#}"))).collect();
        let known: HashSet<PathBuf> = all.iter().map(|kept| self.location(kept)).collect();
        let strangers = self.stored_files().into_iter().filter(|path| !known.contains(path));
        faults.extend(
            strangers
                .map(|path| format!("{} does not say what it holds; `zstd -d` may still unpack it", path.display())),
        );
        faults.sort();
        faults
    }

    /// While files change there is no list of them, so that a crash cannot leave one that lies.
    fn begin_change(&self) -> Result<()> {
        fs::remove(&self.list_file())
    }

    /// The caller holds the lock, so any temporary file is from a writer that was killed.
    fn remove_leftovers(&self) -> Result<()> {
        let is_leftover = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name == JSON_LIST || name.to_string_lossy().starts_with(fs::TEMP_PREFIX))
        };
        fs::children(&self.folder).into_iter().filter(is_leftover).try_for_each(|path| fs::remove(&path))
    }

    fn end_change(&self) -> Result<()> {
        fs::write_private(&self.list_file(), &packed::pack(&self.all().collect::<Vec<_>>(), VERSION)?)
    }

    pub(super) fn remove(&mut self, doomed: impl Fn(&Kept) -> bool) -> Result<usize> {
        let locations: Vec<PathBuf> = self.all().filter(|kept| doomed(kept)).map(|kept| self.location(kept)).collect();
        self.begin_change()?;
        self.remove_leftovers()?;
        self.files.values_mut().for_each(|generations| generations.retain(|kept| !doomed(kept)));
        locations.iter().try_for_each(|location| fs::remove(location))?;
        self.end_change()?;
        Ok(locations.len())
    }
}

fn header(file: &mut impl Read) -> Result<Kept> {
    let (mut magic, mut length) = ([0; 4], [0; 4]);
    file.read_exact(&mut magic).and_then(|()| file.read_exact(&mut length))?;
    ensure!(magic == HEADER_MAGIC, "it has no description");
    let mut description = Vec::new();
    file.take(u32::from_le_bytes(length).into()).read_to_end(&mut description)?;
    Ok(serde_json::from_slice(&description)?)
}
