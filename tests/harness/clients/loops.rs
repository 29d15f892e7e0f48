use super::Rig;
use super::mock::{Reply, bash};
use crate::support::*;

const ALLOW: &str = "-- --allowedTools Bash";

fn assert_rows_equal_the_bill(rig: &Rig, out: &str) {
    let rows = &rig.sandbox.json(&format!("bench recount {out}"))["rows"];
    let counts = ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"]
        .into_iter()
        .flat_map(|key| column(rows, key));
    assert_eq!(
        counts.map(|count| count.parse::<u64>().unwrap()).sum::<u64>(),
        rig.mock.ledger.lock().unwrap().billed_tokens()
    );
    assert_eq!(rig.sandbox.ok(&format!("bench recount {out}")), rig.sandbox.read(format!("{out}/results.csv")));
}

#[test]
#[ignore = "needs the real clients"]
fn a_study_task_runs_resumes_and_feeds_the_analysis() {
    let rig = Rig::new();
    rig.sandbox.ok("bench new study study");
    let solve = bash(&format!("cp -R '{}'/study/tasks/wordcount/solution/. ..", rig.sandbox.project.display()));
    rig.script([solve, Reply::Text("Solved."), Reply::Status(500, "api_error")]);
    let line = "bench run study/experiment.toml --task 3 --pairs 1 --out out";
    assert_has(&rig.sandbox.run(line).exits(2).err, &["3.0.H1 did not finish"]);
    rig.sandbox.ok(line);
    assert_rows_equal_the_bill(&rig, "out");
    assert_eq!(
        rig.sandbox.json("bench analyze out/results.csv")["comparisons"][0]["pass_rates"],
        serde_json::json!([1.0, 0.0])
    );
}

#[test]
#[ignore = "needs the real clients"]
fn the_users_own_setup_reaches_only_an_arm_that_asks_for_it() {
    let rig = Rig::new();
    let hook = r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo OWN-HOOK"}]}]}}"#;
    rig.sandbox.write("../.claude/settings.json", hook);
    rig.sandbox.write("../.claude/CLAUDE.md", "OWN-RULE");
    rig.sandbox.write("../.claude/skills/own/SKILL.md", "---\nname: own\ndescription: OWN-SKILL\n---\nNothing.");
    rig.sandbox.write("shared/CLAUDE.md", "TRIAL-RULE");
    rig.sandbox.write(
        "e.toml",
        "pairs = 1\nmax_minutes = 2\nmax_usd = 1\narms = [{ name = 'bare' }, { name = 'mine', user_setup = true }]\n\
         tasks = [{ name = 't', prompt = 'Say hello', verify = 'true', files = 'shared' }]",
    );
    rig.script([Reply::Text("Hello."), Reply::Text("Hello.")]);
    rig.sandbox.ok("bench run e.toml --out out");
    let marks = ["TRIAL-RULE", "OWN-RULE", "OWN-SKILL", "OWN-HOOK"];
    let seen: Vec<_> = rig.turns().iter().map(|turn| marks.map(|mark| turn.contains(mark))).collect();
    assert_eq!(seen, [[true, false, false, false], [true; 4]]);
}

#[test]
#[ignore = "needs the real clients"]
fn the_resume_experiment_kills_the_first_phase_and_hands_on_the_digest() {
    let rig = Rig::new();
    rig.sandbox.ok("bench new resume resume");
    for _ in 0..2 {
        rig.script(
            (0..6).map(|step| bash(&format!("touch step-{step}"))).chain([Reply::Hang, Reply::Text("Finished.")]),
        );
    }
    rig.sandbox.ok("bench run resume/digest.toml --pairs 1 --out out");
    let resumed: Vec<bool> = rig
        .turns()
        .iter()
        .filter(|turn| turn.contains("An earlier session was cut off"))
        .map(|turn| turn.contains("touch step-5"))
        .collect();
    assert_eq!(resumed, [false, true]);
    assert_rows_equal_the_bill(&rig, "out");
}

#[test]
#[ignore = "needs the real clients"]
fn the_supervisor_takes_the_right_step_after_each_ending() {
    let rig = Rig::new();
    rig.sandbox.configure("[run]\ncrash_wait_seconds = 0.1\nlimit_wait_seconds = 0.2");
    rig.script([
        bash("touch before-crash"),
        Reply::Status(500, "api_error"),
        bash("touch before-limit"),
        Reply::Status(429, "rate_limit_error"),
    ]);
    rig.script([
        bash("touch a"),
        Reply::FullContext,
        bash("touch b"),
        bash("touch c"),
        Reply::FullContext,
        Reply::Hang,
    ]);
    let done = rig.sandbox.json(&format!("supervise 'Port the parser' --overnight {ALLOW}"));
    assert_eq!(column(&done["sessions"], "cause"), ["crashed", "rate_limited", "degraded", "finished"]);
    assert_eq!(column(&done["sessions"], "wait_seconds"), ["0.1", "0.2", "0.0", "0.0"]);
    let turns = rig.turns();
    let ids = column(&done["sessions"], "session");
    assert_has(&turns[2], &["Port the parser", "Ended: api error", "touch before-crash"]);
    assert_has(&turns[4], &["Ended: rate limited", "touch before-limit"]);
    assert_has(&rig.last_turn(), &[&format!("# Session {}", &ids[2][..8])]);
}

#[test]
#[ignore = "needs the real clients"]
fn a_task_is_rejected_once_then_fixed_then_done() {
    let rig = Rig::new();
    rig.sandbox.configure("[board]\nchecks = [\"test -f greeting\"]");
    rig.script([
        Reply::Text("GOAL: Greet\nTASK: Write the greeting"),
        bash("echo helo > greeting"),
        Reply::Text("Written."),
        Reply::Text("VERDICT: reject\nNOTES: mend the spelling"),
    ]);
    rig.script([bash("echo hello > greeting"), Reply::Text("Mended."), Reply::Text("VERDICT: pass")]);
    let done = rig.sandbox.json(&format!("board be KIND {ALLOW}"));
    assert_eq!([&done["rejected"][0], &done["completed"][0]], ["T1", "T1"]);
    assert_has(&rig.turns()[4], &["mend the spelling", "be KIND"]);
    assert_has(&rig.sandbox.read("TODO.md"), &["## Done\n- [Done] T1: Write the greeting"]);
    assert_eq!(rig.sandbox.sh("git rev-list --count HEAD").out, "1\n");
}

#[test]
#[ignore = "needs the real clients"]
fn the_sandbox_trial_says_what_works() {
    let rig = Rig::new();
    let write = |folder: &str| bash(&format!("touch {folder}/.sandbox-trial && rm {folder}/.sandbox-trial"));
    rig.script([write("."), write("~"), Reply::Text("Done.")]);
    assert_eq!(column(&rig.sandbox.json("sandbox trial --yes")["probes"], "works"), ["true", "false", "null"]);
}

#[test]
#[ignore = "needs the real clients"]
fn a_handoff_starts_the_next_session_and_prompts_do_not_nest() {
    let rig = Rig::new();
    rig.sandbox.write("CHECKPOINT.md", "Last updated: 2026-01-01\n");
    for _ in 0..2 {
        rig.script([bash("harness checkpoint finish --handoff; true"), Reply::Text("Handed off.")]);
    }
    let done = rig.sandbox.json(&format!("supervise 'Port the parser' --overnight {ALLOW}"));
    assert_eq!(column(&done["sessions"], "cause"), ["degraded", "degraded", "finished"]);
    assert_eq!(rig.last_turn().matches("You are continuing work").count(), 1);
}
