//! Puts transcripts and their side files into the vault.

use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::{HEADER_MAGIC, Kept, LOCK, VERSION, Vault, checksum};
use crate::model::{Detail, Transcript, short_id};
use crate::store::catalog::Loaded;
use crate::store::forgotten::Forgotten;
use crate::store::ingest::{Gathered, Sink};
use crate::store::{Catalog, SessionEntry, ThreadEntry};
use crate::support::fs::{self, Lock, Staged, Stamp};

const COMPRESSION_LEVEL: i32 = 1;
/// More than there are cores, since each waits for its file to reach the disk.
const SYNCING_THREADS: usize = 16;

pub struct Writer<'c> {
    catalog: &'c Catalog,
    /// As it stood once the lock was taken.
    vault: Vault,
    /// Copies are read back too, and a damaged one is replaced while its source lasts.
    repair: bool,
    /// The transcripts of which it has no current copy.
    lacking: HashSet<u64>,
    staged: Gathered<Result<(Kept, Staged)>>,
    pub stored_files: usize,
    _lock: Lock,
}

/// A file on its way in.
struct Source<'s> {
    path: &'s Path,
    stamp: Stamp,
    session: &'s str,
    is_transcript: bool,
}

impl<'c> Writer<'c> {
    pub fn open(catalog: &'c Catalog, repair: bool) -> Result<Writer<'c>> {
        let _lock = catalog.store.lock(LOCK)?;
        let vault = Vault::open(&catalog.store)?;
        vault.remove_leftovers()?;
        let mut writer = Writer {
            catalog,
            vault,
            repair,
            lacking: HashSet::default(),
            staged: Gathered::default(),
            stored_files: 0,
            _lock,
        };
        let files = catalog.sessions.par_iter().flat_map_iter(SessionEntry::files);
        let lacking = files.filter(|file| !file.archived && !writer.is_current(&file.path, file.stamp));
        writer.lacking = lacking.map(|file| file.id).collect();
        Ok(writer)
    }

    fn is_current(&self, path: &Path, stamp: Stamp) -> bool {
        self.vault.newest_of(path).is_some_and(|kept| {
            kept.stamp == stamp && self.vault.location(kept).exists() && (!self.repair || self.vault.read(kept).is_ok())
        })
    }

    fn stage(&self, source: Source, bytes: &[u8]) {
        if source.path.to_str().is_none() {
            return notice!("not kept: the name of {} is not UTF-8", source.path.display());
        }
        let kept = Kept {
            version: VERSION,
            path: source.path.to_owned(),
            session: source.session.to_owned(),
            transcript: source.is_transcript,
            generation: 0,
            stamp: Stamp { size: bytes.len() as u64, ..source.stamp },
            xxh3: checksum(bytes),
        };
        let kept = self.with_generation(kept, bytes);
        let write = || {
            let description = serde_json::to_vec(&kept)?;
            let packed = zstd::bulk::compress(bytes, COMPRESSION_LEVEL)?;
            let content =
                [&HEADER_MAGIC[..], &(description.len() as u32).to_le_bytes(), &description, &packed].concat();
            Staged::write(&self.vault.location(&kept), &content)
        };
        self.staged.push(write().map(|staged| (kept, staged)));
    }

    /// A file that only grew replaces its copy. Any other change starts a new generation.
    fn with_generation(&self, mut kept: Kept, bytes: &[u8]) -> Kept {
        let earlier = self.vault.newest_of(&kept.path);
        let only_grew = |earlier: &&Kept| {
            bytes.get(..earlier.stamp.size as usize).is_some_and(|start| checksum(start) == earlier.xxh3)
        };
        if let Some(earlier) = earlier.filter(only_grew) {
            return Kept { generation: earlier.generation, ..kept };
        }
        kept.generation = earlier.map_or(1, |earlier| earlier.generation + 1);
        // A file whose description was lost may hold what nothing else does.
        while self.vault.location(&kept).exists() {
            kept.generation += 1;
        }
        if let Some(earlier) = earlier
            && kept.transcript
        {
            notice!(
                "{} was rewritten, and answers follow the new file. The old one is kept: `harness restore {} \
                 --generation {} --to DIR`",
                kept.path.display(),
                short_id(&kept.session),
                earlier.generation
            );
        }
        kept
    }

    /// Side files change without their transcript, so each session's are looked at every time.
    fn stage_side_files(&self, session: &SessionEntry) {
        for file in session.main().files.iter().filter(|file| !file.archived) {
            for path in file.client.client().side_files(&file.path) {
                let Ok(stamp) = path.metadata().map(|metadata| Stamp::of(&metadata)) else { continue };
                if self.is_current(&path, stamp) || self.catalog.is_excluded(session) {
                    continue;
                }
                match fs::load(&path) {
                    Ok(bytes) => {
                        self.stage(Source { path: &path, stamp, session: session.id(), is_transcript: false }, &bytes)
                    }
                    Err(error) => notice!("not kept: {error:#}"),
                }
            }
        }
    }
}

impl Sink for Writer<'_> {
    /// It needs only the bytes, but the catalog learns from the parse whether they may be kept.
    fn needs(&self, thread: &ThreadEntry) -> Option<Detail> {
        thread.files.iter().any(|file| self.lacking.contains(&file.id)).then_some(Detail::Usage)
    }

    fn take(&self, loaded: &Loaded, _: &Transcript) {
        for (file, bytes) in loaded.own.iter().filter(|(file, _)| self.lacking.contains(&file.id)) {
            let session = loaded.thread.session();
            self.stage(Source { path: &file.path, stamp: file.stamp, session, is_transcript: true }, bytes);
        }
    }

    /// What it kept before the exclusion stays, until the user forgets it.
    fn leave_out(&self, _: &ThreadEntry) {}

    fn flush(&mut self) -> Result<()> {
        let staged = self.staged.take();
        if staged.is_empty() {
            return Ok(());
        }
        self.vault.begin_change()?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(SYNCING_THREADS.min(staged.len())).build()?;
        let put_in_place =
            |staged: Result<(Kept, Staged)>| staged.and_then(|(kept, file)| file.put_in_place().map(|()| kept));
        // Every file is tried before the first failure is reported.
        let stored: Vec<Result<Kept>> = pool.install(|| staged.into_par_iter().map(put_in_place).collect());
        for kept in stored {
            self.vault.insert(kept?);
            self.stored_files += 1;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let forgotten = Forgotten::load(&self.catalog.store)?;
        let sessions = self.catalog.sessions.par_iter();
        sessions
            .filter(|session| session.main().parent.is_none() && !forgotten.covers(session.main()))
            .for_each(|session| self.stage_side_files(session));
        self.flush()?;
        if self.repair || !self.vault.list_file().exists() {
            self.vault.end_change()?;
        }
        Ok(())
    }
}
