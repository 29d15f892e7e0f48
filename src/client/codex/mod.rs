//! Codex's rollouts: the bare items of 2025, the event stream, and today's completed items.
//!
//! `record` turns each line into a typed record, in parallel; `assemble` joins them in file order.

mod assemble;
mod forms;
pub mod host;
pub mod layout;
mod meta;
pub mod patch;
mod read;
mod record;
mod segments;
pub mod tools;

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::hooks::host::HookHost;
use super::interface::{Client, Glimpse, Identity, Landmarks, Piece, ReadSideFile};
use super::jsonl::json::Json;
use crate::model::{ClientId, Detail, Transcript};
use crate::support::platform;

pub struct Codex;

impl Client for Codex {
    fn id(&self) -> ClientId {
        host::HOST.client
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn roots(&self) -> Vec<PathBuf> {
        layout::rollout_folders(&layout::home())
    }

    fn landmarks(&self) -> Landmarks {
        Landmarks { transcripts: layout::ROLLOUT_FOLDERS, config: &["history.jsonl", "config.toml"], skipped: &[] }
    }

    fn identify<'p>(&self, path: &'p Path) -> Option<Identity<'p>> {
        layout::identify(path)
    }

    fn neighbours(&self, transcript: &Path) -> Vec<PathBuf> {
        layout::neighbours(transcript)
    }

    fn recognises(&self, first_record: Json) -> bool {
        first_record.get("payload").is_object() || first_record.get("record_type").exists()
    }

    fn glimpse(&self, _path: &Path, start: &str, end: &str) -> Glimpse {
        read::glimpse(start, end)
    }

    fn parse(&self, pieces: &[Piece], detail: Detail, _side_file: ReadSideFile) -> Transcript {
        read::thread(pieces, detail)
    }

    fn home_of<'p>(&self, transcript: &'p Path) -> Option<&'p Path> {
        layout::home_of(transcript)
    }

    /// They differ in a subagent.
    fn session_variables(&self) -> &'static [&'static str] {
        &["CODEX_THREAD_ID", "CODEX_SESSION_ID"]
    }

    /// Codex holds a thread's rollout open for as long as the thread is loaded.
    fn running_sessions(&self, home: Option<&Path>) -> HashSet<String> {
        let open_files = platform::files_open_for_writing("codex", "jsonl");
        let in_home = open_files.iter().filter(|path| layout::home_of(path) == home);
        in_home.filter_map(|path| Some(layout::identify(path)?.thread.to_owned())).collect()
    }

    fn resume_command<'s>(&self, session: &'s str) -> Vec<&'s str> {
        vec!["codex", "resume", session]
    }

    fn hook_host(&self) -> Option<&'static HookHost> {
        Some(&host::HOST)
    }
}
