//! The lists of `data/guards.toml`, and what counts as a credential.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::support::paths;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lists {
    credential_files: Vec<String>,
    credential_folders: Vec<String>,
    never_credentials: Vec<String>,
    pub temp_folders: Vec<String>,
    pub regenerable: Vec<String>,
    pub regenerable_if_ignored: Vec<String>,
    pub lockfiles: Vec<String>,
    pub agent_config: Vec<String>,
    pub startup_files: Vec<String>,
    pub hosts: Vec<String>,
    pub shared_hosts: Vec<String>,
    pub suffix_labels: Vec<String>,
    pub capture_hosts: Vec<String>,
    pub admin_ports: Vec<u16>,
}

pub static LISTS: LazyLock<Lists> =
    LazyLock::new(|| toml::from_str(include_str!("../../../data/guards.toml")).expect("the embedded lists are valid"));

/// Whether a path's name, or for a pattern with a slash its end, is on a list.
pub fn is_listed<'a>(patterns: impl IntoIterator<Item = &'a String>, path: &str) -> bool {
    let fits = |pattern: &String| match pattern.contains('/') {
        true => paths::matches(&format!("*/{pattern}"), path) || paths::matches(pattern, path),
        false => paths::matches(pattern, paths::file_name(path)),
    };
    patterns.into_iter().any(fits)
}

pub fn is_secret_variable(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let last = name.rsplit('_').next().unwrap_or_default();
    ["SECRET", "PASSWORD", "PASSWD"].iter().any(|word| name.contains(word))
        || (["KEY", "TOKEN", "CREDENTIAL", "CREDENTIALS"].contains(&last) && !name.contains("PUBLIC"))
}

/// In a credential file, an address often has a password in it.
pub fn may_hold_a_secret(key: &str) -> bool {
    let words = [
        "AMQP", "AUTH", "CONN", "DATABASE", "DB_UR", "DSN", "HOOK", "KEY", "MONGO", "PASS", "POSTGRES", "PRIVATE",
        "PWD", "REDIS", "SALT", "TOKEN",
    ];
    is_secret_variable(key) || words.iter().any(|word| key.to_ascii_uppercase().contains(word))
}

pub fn is_credential_name(path: &str, configured: &[String]) -> bool {
    let in_folder = path.split('/').any(|part| LISTS.credential_folders.iter().any(|folder| folder == part));
    !is_listed(&LISTS.never_credentials, path)
        && (in_folder || is_listed(LISTS.credential_files.iter().chain(configured), path))
}
