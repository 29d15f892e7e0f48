//! The transcripts' exact bytes, which outlive the client's clean-up.
//!
//! Each kept file is an ordinary zstd file that opens with a skippable frame describing it, so the catalog is only a
//! cache. A source that grew replaces its copy; one that changed in any other way starts a new generation beside it.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{Entry, History, Progress, Store, file_id, packed};
use crate::transcript::claude::layout;
use crate::transcript::discover::Stamp;
use crate::{failure, fs, transcript};

const VERSION: u32 = 1;
const HEADER_MAGIC: [u8; 4] = 0x184d_2a50_u32.to_le_bytes();
const COMPRESSION_LEVEL: i32 = 1;
/// More writers than cores, since each waits for its file to reach the disk.
const WRITERS_PER_CORE: usize = 4;
/// An earlier form of the catalog. It is not read, and must not go on naming what was forgotten.
const JSON_CATALOG: &str = "catalog.json";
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
        let catalog = fs::read(&vault.catalog()).and_then(|bytes| packed::unpack(&bytes, VERSION));
        let all: Vec<Kept> = catalog.unwrap_or_else(|_| vault.scan());
        if let Some(latest) = all.iter().max_by_key(|kept| kept.version) {
            failure::check_version(&vault.location(latest), latest.version, VERSION)?;
        }
        vault.files.reserve(all.len());
        all.into_iter().for_each(|kept| vault.insert(kept));
        Ok(vault)
    }

    fn catalog(&self) -> PathBuf {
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

    /// Each with the id of its file.
    pub fn newest(&self) -> impl Iterator<Item = (u64, &Kept)> {
        self.files.iter().filter_map(|(id, generations)| Some((*id, generations.last()?)))
    }

    pub fn generations(&self, path: &Path) -> &[Kept] {
        self.files.get(&file_id(path)).map_or(&[], Vec::as_slice)
    }

    pub fn newest_of(&self, path: &Path) -> Option<&Kept> {
        self.generations(path).last()
    }

    pub fn copy_of(&self, entry: &Entry) -> Option<&Kept> {
        self.files.get(&entry.id)?.last()
    }

    /// Whether there is no whole copy of it.
    pub fn lacks(&self, entry: &Entry) -> bool {
        self.copy_of(entry).is_none_or(|kept| kept.stamp.size != entry.stamp.size)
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

    /// While files change there is no catalog, so that a crash cannot leave one that lies.
    fn change(&mut self, change: impl FnOnce(&mut Vault) -> Result<()>) -> Result<()> {
        fs::remove(&self.catalog())?;
        let is_leftover = |path: &PathBuf| {
            path.file_name()
                .is_some_and(|name| name == JSON_CATALOG || name.to_string_lossy().starts_with(fs::TEMP_PREFIX))
        };
        fs::children(&self.folder).into_iter().filter(is_leftover).try_for_each(|path| fs::remove(&path))?;
        change(self)?;
        fs::write_private(&self.catalog(), &packed::pack(&self.all().collect::<Vec<_>>(), VERSION)?)
    }

    pub(super) fn remove(&mut self, doomed: impl Fn(&Kept) -> bool) -> Result<usize> {
        let locations: Vec<PathBuf> = self.all().filter(|kept| doomed(kept)).map(|kept| self.location(kept)).collect();
        self.change(|vault| {
            vault.files.values_mut().for_each(|generations| generations.retain(|kept| !doomed(kept)));
            locations.iter().try_for_each(|location| fs::remove(location))
        })?;
        Ok(locations.len())
    }

    /// Stores one file. `None` when it is gone, or may not be kept.
    fn keep(&self, store: &Store, source: &Source) -> Result<Option<Kept>> {
        let Ok(bytes) = fs::load(&source.path).inspect_err(|error| notice!("not kept: {error:#}")) else {
            return Ok(None);
        };
        let glimpse =
            if source.transcript.is_none() { transcript::glimpse(&source.path, &bytes) } else { Default::default() };
        if store.excludes_file(source.transcript.as_ref().unwrap_or(&source.path)) {
            return Ok(None);
        }
        let own_session = || {
            layout::enclosing_session(&source.path)
                .or(glimpse.parent.as_deref())
                .unwrap_or(transcript::id_in_name(&source.path))
                .to_owned()
        };
        let continues =
            |kept: &Kept| bytes.get(..kept.stamp.size as usize).is_some_and(|start| checksum(start) == kept.xxh3);
        let newest = self.newest_of(&source.path);
        let mut kept = Kept {
            version: VERSION,
            path: source.path.clone(),
            session: source
                .transcript
                .as_deref()
                .map_or_else(own_session, |main| transcript::id_in_name(main).to_owned()),
            transcript: source.transcript.is_none(),
            generation: newest.map_or(1, |kept| kept.generation + u32::from(!continues(kept))),
            stamp: Stamp { size: bytes.len() as u64, ..source.stamp },
            xxh3: checksum(&bytes),
        };
        // A file whose description was lost may hold what nothing else does.
        while newest.is_none_or(|newest| newest.generation != kept.generation) && self.location(&kept).exists() {
            kept.generation += 1;
        }
        if let Some(earlier) = newest.filter(|earlier| earlier.generation != kept.generation && kept.transcript) {
            notice!(
                "{} was rewritten, and answers follow the new file. The old one is kept: `harness restore {} \
                 --generation {} --to DIR`",
                kept.path.display(),
                transcript::short_id(&kept.session),
                earlier.generation
            );
        }
        let description = serde_json::to_vec(&kept)?;
        let packed = zstd::bulk::compress(&bytes, COMPRESSION_LEVEL)?;
        fs::write_private(
            &self.location(&kept),
            &[&HEADER_MAGIC[..], &(description.len() as u32).to_le_bytes(), &description, &packed].concat(),
        )?;
        Ok(Some(kept))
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

struct Source {
    path: PathBuf,
    stamp: Stamp,
    /// For a side file, the transcript that it goes with.
    transcript: Option<PathBuf>,
}

fn with_side_files(entry: &Entry) -> Vec<Source> {
    let folders = if entry.is_subagent_by_name() { Vec::new() } else { layout::side_folders(&entry.path) };
    let is_subagent = |path: &PathBuf| {
        layout::subagent_id(path).is_some() && path.extension().is_some_and(|extension| extension == "jsonl")
    };
    let side = |path: PathBuf| {
        Some(Source { stamp: Stamp::of(&path.metadata().ok()?), path, transcript: Some(entry.path.clone()) })
    };
    let mut sources: Vec<Source> = folders
        .iter()
        .filter(|folder| **folder != entry.path)
        .flat_map(|folder| fs::files_below(folder))
        .filter(|path| !is_subagent(path))
        .filter_map(side)
        .collect();

    sources.push(Source { path: entry.path.clone(), stamp: entry.stamp, transcript: None });
    sources
}

/// Brings the vault up to date with the sources, and returns how many files it stored.
/// With `repair`, copies are read back too, and a damaged one is replaced while its source lasts.
pub fn update(history: &History, repair: bool, progress: Progress) -> Result<usize> {
    let store = &history.store;
    let _lock = store.lock(LOCK)?;
    let mut vault = Vault::open(store)?;
    let forgotten = history.reload_forgotten()?;
    let on_disk: Vec<&Entry> =
        history.entries.iter().filter(|entry| !entry.archived && !forgotten.covers(&entry.path)).collect();
    let is_current = |source: &Source| {
        vault.newest_of(&source.path).is_some_and(|kept| {
            kept.stamp == source.stamp && vault.location(kept).exists() && (!repair || vault.read(kept).is_ok())
        })
    };
    let due: Vec<Source> =
        on_disk.par_iter().flat_map_iter(|entry| with_side_files(entry)).filter(|source| !is_current(source)).collect();
    let (due, unnameable): (Vec<Source>, Vec<Source>) =
        due.into_iter().partition(|source| source.path.to_str().is_some());
    unnameable.iter().for_each(|source| notice!("not kept: the name of {} is not UTF-8", source.path.display()));
    let mut stored = 0;
    if !due.is_empty() || !vault.catalog().exists() || repair {
        vault.change(|vault| {
            let keep = |source: &Source| vault.keep(store, source).inspect(|_| progress(source.stamp.size));
            let writers = rayon::ThreadPoolBuilder::new()
                .num_threads((WRITERS_PER_CORE * rayon::current_num_threads()).min(due.len()).clamp(1, 16))
                .build()?;
            let kept: Vec<Option<Kept>> = writers.install(|| due.par_iter().map(keep).collect::<Result<_>>())?;
            stored = kept.into_iter().flatten().map(|kept| vault.insert(kept)).count();
            Ok(())
        })?;
    }
    Ok(stored)
}
