//! An offline toolkit for the transcripts that Claude Code and Codex leave on disk.
//!
//! The product is the command line. This library exists so that its two binaries can share code.

#[macro_use]
mod macros;

mod activity;
mod analytics;
mod cli;
mod config;
mod demo;
mod detect;
mod failure;
mod fs;
mod git;
mod guard;
mod hook;
mod ledger;
mod notes;
mod paths;
mod platform;
mod rates;
mod recovery;
mod render;
mod runner;
mod setup;
mod shell;
mod store;
mod tally;
mod templates;
mod text;
mod time;
mod transcript;
mod trial;

pub use self::cli::run;
pub use self::hook::run_before_tool;

/// The same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Checks a file that is made from the code. `HARNESS_BLESS=1` writes it.
#[cfg(test)]
fn assert_generated(path: &str, expected: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("HARNESS_BLESS").is_some() {
        fs::write(&path, expected).unwrap();
    }
    assert!(
        fs::read_text(&path).unwrap() == expected,
        "{} is out of date: run the tests with HARNESS_BLESS=1",
        path.display()
    );
}
