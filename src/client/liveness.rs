//! Whether a session's writer is alive right now.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::model::ClientId;

/// Asks each client once about each of its config folders.
#[derive(Default)]
pub struct Liveness {
    running: RefCell<HashMap<Installation, HashSet<String>>>,
}

type Installation = (ClientId, Option<PathBuf>);

impl Liveness {
    pub fn is_running(&self, client: ClientId, transcript: &Path, session: &str) -> bool {
        // A client's sandbox hides its process, but the session that runs this very command is alive.
        if client.client().session_variables().iter().filter_map(std::env::var_os).any(|caller| caller == session) {
            return true;
        }
        let home = client.client().home_of(transcript);
        let mut running = self.running.borrow_mut();
        let installation = (client, home.map(Path::to_owned));
        running.entry(installation).or_insert_with(|| client.client().running_sessions(home)).contains(session)
    }
}
