use serde_json::json;

use crate::support::*;

const UNTESTED: &str = "lapse add --rule 'Claimed the tests pass without running them' --consequence 'CI failed'";

#[test]
fn a_repeat_makes_the_writer_choose_a_family() {
    let mut sandbox = Sandbox::new();
    sandbox.save(&sandbox.log("s1").prompt("go").reply("ok"));
    sandbox.env.insert("CLAUDE_CODE_SESSION_ID", "s1".into());
    assert_eq!(sandbox.json(&format!("{UNTESTED} --family untested"))["lapse"]["model"], "claude-sonnet-4-6");
    assert_has(
        &sandbox
            .run("lapse add --rule 'Said that tests passed, but had not run the tests' --consequence 'CI failed again'")
            .exits(3)
            .out,
        &["untested"],
    );
    assert_eq!(sandbox.read(".harness/lapses.jsonl").lines().count(), 1);
    assert_has(&sandbox.ok(&format!("{UNTESTED} --family untested")), &["one stronger rule"]);
    assert_has(&sandbox.ok(&format!("{UNTESTED} --family untested")), &["hook"]);
    sandbox.ok("lapse fix untested --note 'a stop hook'");
    assert_has(&sandbox.ok("lapse effect untested"), &["too little data"]);
}

#[test]
fn an_existing_ledger_opens_as_it_is_and_keeps_its_bytes() {
    let sandbox = Sandbox::new();
    let old = "\u{feff}{\"n\":1,\"date\":\"2026-01-01\",\"rule\":\"a\",\"consequence\":\"b\"}\r\n{\"n\":7,\"broken\r\n\
               {\"n\":2,\"skill\":\"s\",\"step\":\"3\",\"repeat_of\":[1],\"consequence\":\"b\"}";
    sandbox.write("old.jsonl", old);
    assert_eq!(sandbox.json(&format!("{UNTESTED} --family lapse-1 --ledger old.jsonl"))["lapse"]["n"], 8);
    assert!(sandbox.read("old.jsonl").starts_with(old));
    let listed = sandbox.json("lapse list --ledger old.jsonl");
    assert_eq!(
        (column(&listed["families"][0]["lapses"], "n"), &listed["broken_lines"]),
        (vec!["1".into(), "2".into(), "8".into()], &json!([2]))
    );
}

#[test]
fn parallel_writers_get_distinct_numbers() {
    let sandbox = Sandbox::new();
    let writers: Vec<_> = (0..8).map(|_| sandbox.harness(&format!("{UNTESTED} --family f")).spawn().unwrap()).collect();
    writers.into_iter().for_each(|mut writer| assert!(writer.wait().unwrap().success()));
    assert_eq!(column(&sandbox.json("lapse list")["families"][0]["lapses"], "n").concat(), "12345678");
}

#[test]
fn repeating_two_lapses_joins_them_and_a_date_is_no_number() {
    let sandbox = Sandbox::new();
    let repeats = [json!([]), json!([]), json!([1, 2]), json!("none (first seen 2026-12-01)")];
    let lines = (1..)
        .zip(repeats)
        .map(|(n, repeat_of)| format!("{}\n", json!({ "n": n, "rule": "a", "repeat_of": repeat_of })));
    sandbox.write("old.jsonl", lines.collect::<String>());
    assert_eq!(column(&sandbox.json("lapse list --ledger old.jsonl")["families"][0]["lapses"], "n"), ["1", "2", "3"]);
}
