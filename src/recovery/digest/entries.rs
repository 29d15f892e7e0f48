//! The entries of a digest. Each says where in the transcript it comes from.

use serde::Serialize;

use crate::model::call::TouchKind;
use crate::model::{Name, Outcome, PromptKind, Ref};

#[derive(Clone, Serialize)]
pub struct Said {
    #[serde(rename = "ref")]
    pub reference: Ref,
    pub kind: PromptKind,
    pub text: String,
    pub about: Option<String>,
}

#[derive(Serialize)]
pub struct Quote {
    #[serde(rename = "ref")]
    pub reference: Ref,
    pub text: String,
}

#[derive(Serialize)]
pub struct CallNote {
    #[serde(rename = "ref")]
    pub reference: Ref,
    pub tool: Name,
    pub subject: String,
    pub outcome: Outcome,
    /// It had started, and had not ended when it was last heard of.
    pub still_running: bool,
    pub output: String,
}

#[derive(Serialize)]
pub struct TestRun {
    #[serde(flatten)]
    pub call: CallNote,
    pub failed: bool,
    /// Its result is not known.
    pub unfinished: bool,
    pub in_background: bool,
    pub edits_since: usize,
}

impl TestRun {
    pub fn result(&self) -> &'static str {
        match self.call.outcome {
            _ if self.failed => "failed",
            Outcome::Pending => "had not finished",
            Outcome::Cancelled | Outcome::Interrupted => "was stopped",
            _ if self.unfinished => "left no exit code on record",
            _ if self.in_background => "went to the background, and exited with 0",
            _ => "passed",
        }
    }
}

#[derive(Serialize)]
pub struct Delegation {
    #[serde(rename = "ref")]
    pub reference: Ref,
    pub description: String,
    pub finished: bool,
    pub report: String,
}

#[derive(Serialize)]
pub struct CommitNote {
    #[serde(rename = "ref")]
    pub reference: Ref,
    pub sha: String,
    pub subject: String,
}

#[derive(Serialize)]
pub struct ChangedFile {
    #[serde(rename = "ref")]
    pub reference: Ref,
    pub path: String,
    pub kind: TouchKind,
    pub changes: usize,
    /// Its last change lies on a rewound branch, so the client may have put it back.
    pub rewound: bool,
}
