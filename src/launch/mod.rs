//! Starting a client and watching it, for the trials and for the add-on's loops.

pub mod claude;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::support::failure::could_not_run;
use crate::support::fs::Lock;

/// Told what a loop is doing, as it happens.
pub type Narrator<'a> = &'a dyn Fn(&str);

/// Two loops in one folder would undo each other's work.
pub fn lock(folder: &Path) -> Result<Lock> {
    Lock::take(&folder.join("run.lock"), Duration::ZERO)?.ok_or_else(|| {
        could_not_run(format!("another run holds {}", folder.display()), "Wait for it, or stop it with Ctrl-C.")
    })
}
