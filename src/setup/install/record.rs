//! What an install did, so that it can be repeated, upgraded and undone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Component, SkillSet};
use crate::setup::settings_file::Addition;
use crate::{config, failure, fs};

pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize, Default)]
pub struct Record {
    pub version: u32,
    pub harness: String,
    pub at: jiff::Timestamp,
    pub components: BTreeSet<Component>,
    pub skills: SkillSet,
    /// The SHA-256 of each file that harness wrote.
    pub files: BTreeMap<PathBuf, String>,
    pub settings: BTreeMap<PathBuf, Merged>,
    pub checks: Vec<String>,
}

#[derive(Serialize, Deserialize, Clone)]
pub struct Merged {
    /// The file before the first install.
    pub original: Option<String>,
    pub additions: Vec<Addition>,
}

pub fn location() -> PathBuf {
    config::user_folder().join("install.json")
}

impl Record {
    pub fn load() -> Result<Option<Record>> {
        let stated: Option<serde_json::Value> = fs::read_json(&location())?;
        let version = stated.and_then(|record| record["version"].as_u64()?.try_into().ok());
        failure::check_version(&location(), version.unwrap_or(VERSION), VERSION)?;
        fs::read_json(&location())
    }
}
