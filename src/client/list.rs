//! The clients, and the way from an id or a path to one of them.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;

use clap::builder::PossibleValue;
use serde::{Deserialize, Deserializer};

use super::claude::ClaudeCode;
use super::codex::Codex;
use super::hooks::host::HookHost;
use super::interface::{Client, Identity, Role};
use crate::model::ClientId;

/// They are asked in this order whether a file is theirs. The last takes any `.jsonl`, so it must stay last.
pub static ALL: &[&dyn Client] = &[&Codex, &ClaudeCode];

/// In the order of the alphabet, as they are shown.
pub fn ids() -> &'static [ClientId] {
    static IDS: LazyLock<Vec<ClientId>> =
        LazyLock::new(|| crate::support::tally::distinct(ALL.iter().map(|client| client.id())));
    &IDS
}

/// The clients that hooks can be installed into.
pub fn hook_hosts() -> impl Iterator<Item = &'static HookHost> {
    ids().iter().filter_map(|id| id.client().hook_host())
}

/// `A or B`
pub fn titles() -> String {
    ids().iter().map(|id| id.client().title()).collect::<Vec<_>>().join(" or ")
}

pub fn default_sources() -> Vec<PathBuf> {
    match crate::config::path_variable("HARNESS_SOURCE") {
        Some(list) => std::env::split_paths(&list).collect(),
        None => ids().iter().flat_map(|id| id.client().roots()).collect(),
    }
}

pub fn identify(path: &Path) -> Option<(&'static dyn Client, Identity<'_>)> {
    ALL.iter().find_map(|client| Some((*client, client.identify(path)?)))
}

/// For a file that the user calls a transcript, whatever its name is.
pub fn identify_named(path: &Path) -> (&'static dyn Client, Identity<'_>) {
    identify(path).unwrap_or_else(|| {
        let name = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or("unnamed");
        (fallback(), Identity { thread: name, segment: name, role: Role::Main })
    })
}

fn fallback() -> &'static dyn Client {
    ALL[ALL.len() - 1]
}

impl ClientId {
    pub fn client(self) -> &'static dyn Client {
        ALL.iter().copied().find(|client| client.id() == self).unwrap_or_else(fallback)
    }
}

impl FromStr for ClientId {
    type Err = String;

    fn from_str(name: &str) -> Result<ClientId, String> {
        ids().iter().copied().find(|id| id.0 == name).ok_or_else(|| format!("unknown client `{name}`"))
    }
}

impl<'de> Deserialize<'de> for ClientId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<ClientId, D::Error> {
        String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
    }
}

impl clap::ValueEnum for ClientId {
    fn value_variants<'a>() -> &'a [ClientId] {
        ids()
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.0))
    }
}
