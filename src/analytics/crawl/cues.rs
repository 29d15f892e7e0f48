//! Scores one prompt as a correction, from its words and from what surrounds it.

use std::path::Path;

use anyhow::{Context, Result};
use regex::{RegexSet, RegexSetBuilder};
use serde::Deserialize;

use crate::activity;
use crate::config::{self, Config};
use crate::model::PromptKind;
use crate::store::tables::rows::{Lead, Prompt};
use crate::support::{fs, paths, text};

pub const UNCATEGORISED: &str = "uncategorised";
/// From this confidence on, a prompt is a candidate.
pub const THRESHOLD: f64 = 0.45;
const STRONG: f64 = 0.6;
const WEAK: f64 = 0.28;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    category: Vec<Category>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Category {
    pub name: String,
    #[serde(default)]
    pub remedy: String,
    #[serde(default)]
    strong: Vec<String>,
    #[serde(default)]
    weak: Vec<String>,
}

pub struct Cues {
    pub categories: Vec<Category>,
    patterns: RegexSet,
    /// For each pattern, its category and its weight.
    meanings: Vec<(usize, f64)>,
}

pub struct Score {
    pub confidence: f64,
    pub category: String,
    pub evidence: Vec<&'static str>,
}

impl Cues {
    pub fn load(config: &Config, cwd: &Path) -> Result<Cues> {
        let mut categories = toml::from_str::<File>(include_str!("../../../data/corrections.toml"))?.category;
        let own = [config::user_folder(), config::project_folder(cwd)].map(|folder| folder.join("corrections.toml"));
        for path in own
            .into_iter()
            .filter(|path| path.exists())
            .chain(config.crawl.phrases.iter().map(|path| paths::resolve(Path::new(path))))
        {
            let mut file: File = toml::from_str(&fs::read_text(&path)?)
                .with_context(|| format!("cannot understand {}", path.display()))?;
            RegexSet::new(file.category.iter().flat_map(|category| category.strong.iter().chain(&category.weak)))
                .with_context(|| format!("a bad pattern in {}", path.display()))?;
            // Prompts are matched in lower case.
            let patterns =
                file.category.iter_mut().flat_map(|category| category.strong.iter_mut().chain(&mut category.weak));
            patterns.for_each(|pattern| pattern.insert_str(0, "(?i)"));
            categories.extend(file.category);
        }
        let weighted = |(index, category): (usize, &'_ Category)| {
            [(&category.strong, STRONG), (&category.weak, WEAK)]
                .into_iter()
                .flat_map(|(patterns, weight)| patterns.iter().map(move |pattern| (pattern, (index, weight))))
                .map(|(pattern, meaning)| (quick(pattern), meaning))
                .collect::<Vec<_>>()
        };
        let (patterns, meanings): (Vec<String>, Vec<_>) = categories.iter().enumerate().flat_map(weighted).unzip();
        Ok(Cues {
            patterns: RegexSetBuilder::new(patterns).multi_line(true).dfa_size_limit(32 << 20).build()?,
            categories,
            meanings,
        })
    }

    pub fn require(&self, category: &str) -> Result<()> {
        let names = crate::support::tally::distinct(self.categories.iter().map(|known| known.name.as_str()));
        if names.contains(&category) {
            Ok(())
        } else {
            Err(crate::support::failure::could_not_run(
                format!("there is no category `{category}`"),
                format!("The categories: {}.", names.join(", ")),
            ))
        }
    }

    pub fn remedy(&self, category: &str) -> &str {
        self.categories
            .iter()
            .rfind(|known| known.name == category && !known.remedy.is_empty())
            .map_or("", |known| &known.remedy)
    }

    /// `earlier` is what the user said last in the same thread.
    pub fn score(&self, prompt: &Prompt, earlier: Option<&Prompt>) -> Score {
        let words = own_words(&prompt.text);
        let matched: Vec<(usize, f64)> =
            self.patterns.matches(&words).iter().map(|pattern| self.meanings[pattern]).collect();
        let by_category = crate::support::tally::group(&matched, |(category, _)| *category);
        let named = by_category.iter().rev().filter(|(category, _)| self.categories[**category].name != UNCATEGORISED);
        let best = named
            .max_by(|a, b| combined(a.1.iter().map(|cue| cue.1)).total_cmp(&combined(b.1.iter().map(|cue| cue.1))));
        let claimed_success =
            regex!(r"(?i-u)\b(?:fixed|should (?:now )?work|now works?|passing|passes|resolved|all set)\b")
                .is_match(&prompt.previous_reply);
        let pasted_failure = claimed_success
            && (activity::shows_failure(&prompt.text)
                || regex!(r"[A-Za-z]*(?:Error|Exception): ").is_match(&prompt.text));
        let structure = [
            (prompt.kind == PromptKind::Feedback, 0.5, "typed into a rejection"),
            (prompt.kind != PromptKind::Feedback && prompt.follows == Some(Lead::Rejection), 0.35, "after a rejection"),
            (prompt.follows == Some(Lead::Interrupt), 0.3, "after an interrupt"),
            (
                prompt.follows.is_none()
                    && earlier.is_some_and(|earlier| says_again(&words, &own_words(&earlier.text))),
                0.3,
                "said again",
            ),
            (pasted_failure, 0.5, "a failure pasted after a claim of success"),
            (prompt.led_to_undo, 0.35, "an edit was then undone"),
        ];
        let present = structure.iter().filter(|(present, ..)| *present);
        // A long message is mostly a new brief, in which some cue or other is bound to occur.
        let brevity = if words.len() > 700 { 0.6 } else { 1.0 };
        Score {
            confidence: combined(
                matched.iter().map(|(_, weight)| weight * brevity).chain(present.clone().map(|(_, weight, _)| *weight)),
            ),
            category: best
                .map_or(if pasted_failure { "not-working" } else { UNCATEGORISED }, |(category, _)| {
                    &self.categories[*category].name
                })
                .to_owned(),
            evidence: (!matched.is_empty())
                .then_some("wording")
                .into_iter()
                .chain(present.map(|(.., name)| *name))
                .collect(),
        }
    }
}

/// A Unicode word boundary would rule out the fast engine for every pattern in the set.
fn quick(pattern: &str) -> String {
    if pattern.is_ascii() { pattern.replace(r"\b", r"(?-u:\b)") } else { pattern.to_owned() }
}

/// As if each cue were an independent witness.
fn combined(weights: impl Iterator<Item = f64>) -> f64 {
    1.0 - weights.map(|weight| 1.0 - weight).product::<f64>()
}

/// In lower case, without what was pasted or quoted.
pub fn own_words(prompt: &str) -> String {
    let outside_fences: String = prompt.split("```").step_by(2).collect::<Vec<_>>().join("\n");
    let is_prose = |line: &&str| !line.starts_with(['>', '\t', '|', '+']) && !line.starts_with("    ");
    let lines: Vec<&str> =
        outside_fences.lines().filter(is_prose).map(str::trim).filter(|line| !line.is_empty()).collect();
    // People put their own words before a paste, or after it.
    let kept = if lines.len() > 8 { [&lines[..3], &lines[lines.len() - 2..]].concat() } else { lines };
    text::head(&kept.join("\n"), 1200).to_lowercase().replace('’', "'")
}

pub fn likeness(a: &str, b: &str) -> f64 {
    let words = |text: &str| {
        crate::support::tally::distinct(
            crate::store::text::words::words(text).map(|word| text[word.range].to_lowercase()),
        )
    };
    let (a, b) = (words(a), words(b));
    let shared = a.iter().filter(|word| b.binary_search(word).is_ok()).count();
    if a.len().min(b.len()) < 4 { 0.0 } else { shared as f64 / (a.len() + b.len() - shared) as f64 }
}

fn says_again(words: &str, earlier: &str) -> bool {
    likeness(words, earlier) >= 0.7
}
