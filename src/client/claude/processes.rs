//! The sessions and background jobs that Claude Code says it is running.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::client::interface::{Job, Presence, Writers};
use crate::client::jsonl::json::Json;
use crate::support::platform;

/// A running client's claim on a session.
pub struct Claim {
    pub session: String,
    pub pid: u32,
    pub process_start: Option<String>,
    pub started_ms: Option<i64>,
}

impl Claim {
    /// Process ids are reused, so the process must also have started when the claim says.
    pub fn is_alive(&self) -> bool {
        const SLACK_SECONDS: i64 = 120;
        match (platform::process_start_ticks(self.pid), &self.process_start) {
            (Some(actual), Some(claimed)) => actual == *claimed,
            _ => {
                let times = platform::process_start(self.pid).zip(self.started_ms);
                times
                    .is_some_and(|(actual, claimed_ms)| (claimed_ms / 1000 - actual.as_second()).abs() <= SLACK_SECONDS)
            }
        }
    }

    fn presence(&self) -> Presence {
        let started = self.started_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
        match started {
            _ if self.is_alive() => Presence::Alive,
            Some(started) if platform::may_hide_process(self.pid, started) => Presence::Hidden,
            _ => Presence::Gone,
        }
    }
}

/// A clean exit takes its claim back. A session that was killed and then resumed has two.
pub fn writers(config: &Path) -> Writers {
    let mut writers = Writers::default();
    for claim in claims(config) {
        let presence = claim.presence();
        let known = writers.by_session.entry(claim.session).or_default();
        *known = presence.max(*known);
    }
    writers
}

pub fn claims(config: &Path) -> Vec<Claim> {
    let read = |claim: Json| {
        Some(Claim {
            session: claim.get("sessionId").filled()?,
            pid: claim.get("pid").int()?.try_into().ok()?,
            process_start: claim.get("procStart").id(),
            started_ms: claim.get("startedAt").int(),
        })
    };
    let files = crate::support::fs::children(&config.join("sessions")).into_iter();
    let files = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    files.filter_map(|path| Json::within(&std::fs::read_to_string(path).ok()?, read)?).collect()
}

pub fn jobs(config: &Path) -> Vec<Job> {
    let job = |folder: PathBuf| {
        let last_activity = ["state.json", "timeline.jsonl"]
            .iter()
            .filter_map(|name| crate::support::fs::modified(&folder.join(name)))
            .max();
        Json::within(&std::fs::read_to_string(folder.join("state.json")).ok()?, |state| Job {
            session: state.get("sessionId").filled(),
            name: state.get("name").filled(),
            state: state.get("state").filled().unwrap_or_else(|| "unknown".into()),
            last_activity,
        })
    };
    crate::support::fs::children(&config.join("jobs")).into_iter().filter_map(job).collect()
}
