//! What the unit tests share.

use super::fs;

/// The same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Checks a file that is made from the code. `HARNESS_BLESS=1` writes it.
pub fn assert_generated(path: &str, expected: &str) {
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
