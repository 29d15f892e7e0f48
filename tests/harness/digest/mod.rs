//! What a digest asserts, and what it leads with.

mod branch;
mod deaths;
mod goal;
mod layout;
mod now;
mod test_runs;
