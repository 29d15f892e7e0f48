//! Random work for the real clients, after which harness must agree with what is known to have happened.
//!
//! `steps` invents the work, `agent` puts it to the client as the model's replies, `driver` runs the turns, and `judge`
//! compares. `HARNESS_SEEDS=100..200` chooses the seeds. A seed fixes the choices but not the timing of a kill, so a
//! run that fails keeps its folder.

mod agent;
mod driver;
mod judge;
mod steps;

use std::sync::Mutex;

const SEEDS_IN_CI: &str = "0..9";
/// The clients mostly wait.
const AT_ONCE: usize = 3;

#[test]
#[ignore = "needs the real clients"]
fn harness_agrees_with_random_sessions() {
    let range = std::env::var("HARNESS_SEEDS").unwrap_or(SEEDS_IN_CI.to_owned());
    let (first, end) = range.split_once("..").expect("HARNESS_SEEDS is FIRST..END");
    let seeds = Mutex::new(first.parse::<u64>().unwrap()..end.parse().unwrap());
    let failures = Mutex::new(Vec::new());
    let next = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                std::iter::from_fn(next).filter_map(try_seed).for_each(|it| failures.lock().unwrap().push(it))
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// What harness got wrong, if anything.
fn try_seed(seed: u64) -> Option<String> {
    let run = driver::run(seed);
    let verdict = judge::judge(&run);
    println!("seed {seed}: {}; {}", run.story.join(", "), verdict.compared);
    if verdict.faults.is_empty() {
        return None;
    }
    let failure = format!("seed {seed}, kept in {}:\n{}", run.rig.sandbox.root.display(), verdict.faults.join("\n"));
    std::mem::forget(run);
    Some(failure)
}
