//! Whether a session's writer is alive right now. A fresh modification time proves nothing.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::claude::layout::{self, Claim};
use super::model::Client;
use crate::platform;

#[derive(Default)]
pub struct Liveness {
    claimed: RefCell<HashMap<PathBuf, Vec<String>>>,
    open_files: OnceCell<HashSet<PathBuf>>,
}

impl Liveness {
    pub fn is_running(&self, client: Client, path: &Path, session: &str) -> bool {
        match client {
            Client::Codex => self.open_files.get_or_init(platform::transcripts_open_for_writing).contains(path),
            Client::Claude => layout::config_folder(path).is_some_and(|config| {
                let running =
                    || layout::claims(config).into_iter().filter(is_alive).map(|claim| claim.session).collect();
                self.claimed
                    .borrow_mut()
                    .entry(config.to_owned())
                    .or_insert_with(running)
                    .iter()
                    .any(|id| id == session)
            }),
        }
    }
}

/// Process ids are reused, so the process must also have started when the claim says.
pub fn is_alive(claim: &Claim) -> bool {
    const SLACK_SECONDS: i64 = 120;
    match (platform::process_start_ticks(claim.pid), &claim.process_start) {
        (Some(actual), Some(claimed)) => actual == *claimed,
        _ => {
            let times = platform::process_start(claim.pid).zip(claim.started_ms);
            times.is_some_and(|(actual, claimed_ms)| (claimed_ms / 1000 - actual.as_second()).abs() <= SLACK_SECONDS)
        }
    }
}
