//! The shapes of credentials, shared by masking and by the guard that keeps them out of files.

use std::ops::Range;
use std::sync::OnceLock;

use regex::Regex;

/// What it is, text that it always holds (so that most input needs no regex), and its pattern.
const SHAPES: [(&str, &[&str], &str); 12] = [
    ("an AWS key id", &["AKIA", "ASIA"], r"(?-u:\b)A[KS]IA[0-9A-Z]{16}(?-u:\b)"),
    (
        "a GitHub token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{40,}",
    ),
    ("a GitLab token", &["glpat-"], r"glpat-[A-Za-z0-9_-]{20,}"),
    ("a Slack token", &["xox"], r"xox[abeprs]-[0-9]{6,}-[A-Za-z0-9-]{10,}"),
    ("a Slack webhook", &["hooks.slack.com"], r"hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,}"),
    ("a Stripe key", &["k_live_", "whsec_"], r"[sr]k_live_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9]{30,}"),
    ("a Google API key", &["AIza"], r"AIza[A-Za-z0-9_-]{35}"),
    ("an Anthropic key", &["sk-ant-"], r"sk-ant-[A-Za-z0-9_-]{24,}"),
    ("an OpenAI key", &["sk-"], r"(?-u:\b)sk-(?:(?:proj|svcacct|admin)-[A-Za-z0-9_-]{32,}|[A-Za-z0-9]{32,})"),
    ("an npm or Hugging Face token", &["npm_", "hf_"], r"(?-u:\b)(?:npm|hf)_[A-Za-z0-9]{34,}"),
    ("a JSON web token", &["eyJ"], r"eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{16,}"),
    (
        "a private key",
        &["PRIVATE KEY"],
        r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:[ \t\r\n]|\\[nr]|[A-Za-z-]+: [^\n]*\n)*[A-Za-z0-9+/=]{40,}(?:[A-Za-z0-9+/=\r\n]|\\[nr]| [A-Za-z0-9+/=]{20,})*",
    ),
];

pub struct Found {
    pub kind: &'static str,
    pub range: Range<usize>,
}

pub fn find(text: &str) -> Vec<Found> {
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let mut found = Vec::new();
    for ((kind, marks, pattern), compiled) in SHAPES.iter().zip(&COMPILED) {
        if text.len() >= 20 && marks.iter().any(|mark| text.contains(mark)) {
            let pattern = compiled.get_or_init(|| Regex::new(pattern).expect("a literal pattern is valid"));
            found.extend(pattern.find_iter(text).map(|hit| Found { kind, range: hit.range() }));
        }
    }
    found.sort_by_key(|found| found.range.start);
    found
}
