//! The candidates that the user has marked as no correction.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::Ref;
use crate::store::Store;
use crate::support::{failure, fs};

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Dismissed {
    version: u32,
    refs: BTreeSet<String>,
}

impl Dismissed {
    fn location(store: &Store) -> PathBuf {
        store.root.join("dismissed.json")
    }

    pub fn load(store: &Store) -> Result<Dismissed> {
        let dismissed: Dismissed = fs::read_json(&Self::location(store))?.unwrap_or_default();
        failure::check_version(&Self::location(store), dismissed.version, VERSION).map(|()| dismissed)
    }

    pub fn contains(&self, reference: &Ref) -> bool {
        self.refs.contains(&reference.to_string())
    }

    pub fn add(store: &Store, reference: &Ref) -> Result<()> {
        let _lock = fs::Lock::take(&store.root.join("dismissed.lock"), std::time::Duration::from_secs(5))?;
        let mut refs = Dismissed::load(store)?.refs;
        refs.insert(reference.to_string());
        fs::write_json(&Self::location(store), &Dismissed { version: VERSION, refs })
    }
}
