//! Checks the agent's last words against its calls.

use serde::Serialize;

use super::{Quote, TestRun, Timeline};
use crate::activity::test_run::TestResult;
use crate::model::{EventKind, Transcript};
use crate::support::{prose, text};

/// A longer sentence explains something.
const LONGEST_CLAIM: usize = 160;

#[derive(Serialize)]
pub struct Unbacked {
    /// The sentence.
    #[serde(flatten)]
    pub claim: Quote,
    pub reason: String,
}

/// Only plain statements count: "the tests should pass" and "3 tests still fail" claim nothing.
pub fn unbacked(main: &Transcript, timeline: &Timeline, test: Option<&TestRun>) -> Vec<Unbacked> {
    // Once the agent has acted again, its words are no longer about the end.
    let last = main.live().rev().find(|event| event.reply().is_some() || event.call().is_some());
    let Some((event, words)) = last.and_then(|event| Some((event, event.reply()?))) else { return Vec::new() };
    let hedge = regex!(
        r"(?i-u)\b(?:not|no|nothing|if|once|when|should|will|would|can|want|until|before|after|except|ci|you|your|was|were|already)\b|n(?:'|(?u:’))t|\?$"
    );
    let sentences = prose::sentences(text::head(words, 16 << 10));
    let stated = |claim: &regex::Regex| {
        let mut plain = sentences.iter().filter(|sentence| {
            !sentence.is_pasted && sentence.text.len() <= LONGEST_CLAIM && !hedge.is_match(&sentence.text)
        });
        plain.find(|sentence| claim.is_match(&sentence.text)).map(|sentence| Quote::of(main, event, &sentence.text))
    };
    let passing = regex!(r"(?i-u)\b(?:tests|suite|specs) (?:are |is |now |all |still )*(?:pass(?:es|ed|ing)?|green)\b");
    let admits_failure = regex!(r"(?i-u)\b(?:fail|flak|pre-?existing)").is_match(words);
    let against_tests = match test {
        None => Some("no test run is on record".to_owned()),
        Some(test) if test.result == TestResult::Passed || (test.failed && admits_failure) => None,
        Some(test) => Some(format!("the last test run {}", test.in_words())),
    };
    let ran = |words: &[&str]| {
        let calls = timeline.iter().rev().filter_map(|(_, event)| event.call()).filter(|call| call.seems_ok());
        calls.map(|call| call.command().unwrap_or(&call.tool)).any(|what| words.iter().any(|word| what.contains(word)))
    };
    let has_commit =
        || timeline.iter().any(|(_, event)| matches!(event.kind, EventKind::Commit(_))) || ran(&["commit"]);
    let committed = regex!(r"(?i-u)(?:^|\bI(?:(?:'|(?u:’))ve| have)? |\bchanges (?:are|have been) )committed\b");
    let pushed = regex!(r"(?i-u)(?:^|\bI(?:(?:'|(?u:’))ve| have)? |\bcommitted and )pushed\b");
    let found = [
        stated(passing).zip(against_tests),
        stated(committed).filter(|_| !has_commit()).zip(Some("no commit is on record".to_owned())),
        stated(pushed).filter(|_| !ran(&["push", "pr create", "submit"])).zip(Some("no push is on record".to_owned())),
    ];
    found.into_iter().flatten().map(|(claim, reason)| Unbacked { claim, reason }).collect()
}
