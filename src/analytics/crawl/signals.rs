//! Signs that a lesson belongs in a file, each with its evidence and a proposal.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Correction;
use super::cues::likeness;
use crate::activity;
use crate::model::{Name, Outcome, PromptKind, Ref};
use crate::render::mask;
use crate::store::Tables;
use crate::store::tables::Place;
use crate::store::tables::rows::{Call, CallKind, Change, Prompt, Remedy};
use crate::support::{paths, tally};

const OPENING_CALLS: usize = 10;
const REWORKS: usize = 4;
const ALIKE: f64 = 0.6;
/// Grouping by likeness compares each with each, so it looks at no more than this many.
const COMPARED: usize = 400;

named_enum! {
    /// In the order of how much they prove.
    pub enum Kind { ForgottenRule, RepeatedQuestion, RepeatedFailure, Rediscovery, Backtracking }
}

#[derive(Serialize)]
pub struct Signal {
    pub kind: Kind,
    pub what: String,
    pub count: usize,
    pub sessions: usize,
    /// A single sighting is only queued.
    pub confirmed: bool,
    pub refs: Vec<Ref>,
    pub target: &'static str,
    /// The line to add to the target, as a diff.
    pub diff: String,
}

pub struct Evidence<'a> {
    pub tables: &'a Tables,
    pub prompts: &'a [Prompt],
    pub calls: &'a [Call],
    pub changes: &'a [Change],
    pub remedies: &'a [Remedy],
    pub corrections: &'a [Correction],
}

fn signal(kind: Kind, what: &str, refs: Vec<Ref>, target: &'static str, line: &str) -> Signal {
    let sessions = tally::distinct(refs.iter().map(|reference| &reference.session)).len();
    Signal {
        kind,
        what: mask::sample(what),
        count: refs.len(),
        sessions,
        confirmed: sessions > 1,
        refs: tally::group(refs, |reference| reference.session.clone())
            .into_values()
            .filter_map(|refs| refs.into_iter().next())
            .take(5)
            .collect(),
        target,
        diff: format!("+ {}", mask::sample(line)),
    }
}

fn clusters<T>(items: impl Iterator<Item = T>, text: impl Fn(&T) -> &str) -> Vec<Vec<T>> {
    let same = tally::group(items, |item| text(item).to_owned());
    let mut clusters: Vec<Vec<T>> = Vec::new();
    for (position, (words, items)) in same.into_iter().enumerate() {
        match clusters
            .iter_mut()
            .filter(|_| position < COMPARED)
            .find(|cluster| likeness(text(&cluster[0]), &words) >= ALIKE)
        {
            Some(cluster) => cluster.extend(items),
            None => clusters.push(items),
        }
    }
    clusters
}

impl Evidence<'_> {
    pub fn signals(&self) -> Vec<Signal> {
        let mut signals: Vec<Signal> = [
            self.forgotten_rules(),
            self.repeated_questions(),
            self.repeated_failures(),
            self.rediscoveries(),
            self.backtracking(),
        ]
        .into_iter()
        .flatten()
        .collect();
        signals
            .sort_by_key(|signal| (!signal.confirmed, signal.kind, std::cmp::Reverse((signal.sessions, signal.count))));
        signals
    }

    fn refs<'p>(&self, places: impl IntoIterator<Item = &'p Place>) -> Vec<Ref> {
        places.into_iter().map(|place| self.tables.reference(place)).collect()
    }

    fn forgotten_rules(&self) -> Vec<Signal> {
        let target = |count: usize| if count >= 3 { "a hook (see the prevent skill)" } else { ".claude/rules/" };
        let said = clusters(self.corrections.iter(), |found| &found.text).into_iter().map(|alike| {
            let note = if alike.iter().any(|found| found.after_compaction) { " (after a compaction)" } else { "" };
            signal(
                Kind::ForgottenRule,
                &format!("“{}”{note}", alike[0].text),
                alike.iter().map(|found| found.reference.clone()).collect(),
                target(alike.len()),
                &alike[0].text,
            )
        });
        let blocks = tally::group(self.calls.iter().filter(|call| call.outcome == Outcome::DeniedByHook), |call| {
            call.hook.as_deref()
        });
        let blocked = blocks.into_iter().filter_map(|(rule, calls)| {
            let reason = calls[0].hook_reason.as_deref()?;
            Some(signal(
                Kind::ForgottenRule,
                &format!("blocked by {}", rule?),
                self.refs(calls.iter().map(|call| &call.place)),
                ".claude/rules/",
                reason,
            ))
        });
        said.chain(blocked).filter(|signal| signal.confirmed).collect()
    }

    fn repeated_questions(&self) -> Vec<Signal> {
        fn question(prompt: &Prompt) -> Option<(&str, &Prompt)> {
            let asked = prompt
                .previous_reply
                .trim_end()
                .strip_suffix('?')
                .and_then(|reply| reply.rsplit(['.', '\n', '?', '!']).next())
                .filter(|_| prompt.kind == PromptKind::Typed && prompt.text.len() < 60);
            Some((prompt.about.as_deref().filter(|_| prompt.kind == PromptKind::Answer).or(asked)?.trim(), prompt))
        }
        let repeated =
            clusters(self.prompts.iter().filter_map(question), |(question, _)| question).into_iter().map(|alike| {
                let answers: Vec<String> = tally::most_common(alike.iter().map(|(_, prompt)| &prompt.text), 2)
                    .into_iter()
                    .map(|answer| answer.name)
                    .collect();
                let question = alike[0].0.trim_end_matches('?');
                let refs = self.refs(alike.iter().map(|(_, prompt)| &prompt.place));
                signal(
                    Kind::RepeatedQuestion,
                    &format!("{question}?"),
                    refs,
                    "CLAUDE.md",
                    &format!("{question}? The answer has been: {}", answers.join("; or ")),
                )
            });
        repeated.filter(|signal| signal.sessions >= 3).collect()
    }

    fn repeated_failures(&self) -> Vec<Signal> {
        let failures = self
            .calls
            .iter()
            .filter(|call| call.outcome == Outcome::Failed && call.kind == CallKind::Shell)
            .filter_map(|call| Some((activity::error_signature(call.error.as_ref()?)?, call)));
        let repeated =
            tally::group(failures, |(signature, call)| (self.tables.project(&call.place), signature.clone()))
                .into_iter()
                .map(|((project, signature), calls)| {
                    let cure = self
                        .remedies
                        .iter()
                        .rfind(|remedy| remedy.signature == signature && self.tables.project(&remedy.place) == project);
                    let error = calls[0].1.error.as_deref().unwrap_or_default();
                    let cure = cure.map_or("(write down the cause and the fix)".to_owned(), |remedy| {
                        format!("this worked: {}", remedy.worked)
                    });
                    signal(
                        Kind::RepeatedFailure,
                        error,
                        self.refs(calls.iter().map(|(_, call)| &call.place)),
                        "memory/LEARNINGS.md",
                        &format!("On “{}”, {cure}", crate::support::text::clip(&mask::sample(error), 70)),
                    )
                });
        repeated.filter(|signal| signal.confirmed).collect()
    }

    fn rediscoveries(&self) -> Vec<Signal> {
        let changed = tally::distinct(self.changes.iter().map(|change| &change.path));
        let openings = self
            .calls
            .chunk_by(|a, b| a.place.thread == b.place.thread)
            .filter(|calls| self.tables.subagent(&calls[0].place).is_none())
            .flat_map(|calls| calls.iter().take(OPENING_CALLS));
        // Reading the checkpoint or looking at git is orientation, and the answer changes every time.
        let probes = openings.filter(|call| {
            let is_probe = matches!(call.kind, CallKind::Read | CallKind::Search | CallKind::Shell)
                && !call.acts
                && call.outcome == Outcome::Ok
                && !call.subject.is_empty();
            is_probe
                && call.checkpoint_read.is_none()
                && !call.family.starts_with("git")
                && !call.family.starts_with("gh ")
                && changed.binary_search(&&call.subject).is_err()
        });
        let repeated = tally::group(probes, |call| (self.tables.project(&call.place), &call.subject)).into_iter().map(
            |((project, subject), calls)| {
                let what = format!("{} {}", calls[0].tool, paths::shorten(subject, &project));
                signal(
                    Kind::Rediscovery,
                    &what,
                    self.refs(calls.iter().map(|call| &call.place)),
                    "memory/MEMORY.md",
                    &format!("What sessions keep learning from: {what}"),
                )
            },
        );
        repeated.filter(|signal| signal.sessions >= 3).collect()
    }

    fn backtracking(&self) -> Vec<Signal> {
        let mut sightings: BTreeMap<(Name, String), Vec<&Place>> = BTreeMap::new();
        let mut see = |place, what: &str, path: &str| {
            let project = self.tables.project(place);
            sightings
                .entry((project.clone(), format!("{what} {}", paths::shorten(path, &project))))
                .or_default()
                .push(place);
        };
        self.changes
            .iter()
            .filter(|change| change.undoes)
            .for_each(|change| see(&change.place, "undid an edit of", &change.path));
        let calls = tally::group(self.calls, |call| call.place.thread);
        for ((thread, path), changes) in tally::group(self.changes, |change| (change.place.thread, &change.path)) {
            let calls = calls.get(&thread).map_or(&[][..], Vec::as_slice);
            let failed_between = |pair: &&[&Change]| {
                calls.iter().any(|call| {
                    call.kind == CallKind::Shell
                        && call.outcome == Outcome::Failed
                        && (pair[0].place.line..pair[1].place.line).contains(&call.place.line)
                })
            };
            if changes.len() > REWORKS && changes.windows(2).filter(failed_between).count() >= REWORKS {
                see(&changes[0].place, "kept reworking", path);
            }
            let restores = |call: &&&Call| {
                ["git restore", "git checkout", "git revert"].iter().any(|verb| call.family.contains(verb))
                    && call.subject.contains(paths::file_name(path))
            };
            calls
                .iter()
                .filter(|call| call.place.line > changes[0].place.line && !call.subject.contains("git add"))
                .find(restores)
                .inspect(|call| see(&call.place, "restored", path));
        }
        let propose = |((_, what), places): ((Name, String), Vec<&Place>)| {
            signal(
                Kind::Backtracking,
                &what,
                self.refs(places),
                ".claude/skills/",
                &format!("The steps that worked after the agent {what}"),
            )
        };
        sightings.into_iter().map(propose).collect()
    }
}
