//! The sections on what was said.

use super::page::{Page, at};
use crate::model::PromptKind;
use crate::recovery::digest::budget::{self, Section};
use crate::recovery::digest::{CallNote, Said};
use crate::render;
use crate::support::text;

/// How many of the last messages are searched for rules.
const RULES_SOUGHT_IN: usize = 300;

impl<'a> Page<'a> {
    pub(super) fn words(self) -> Section<'a> {
        self.all_words(&[&self.digest.goal, &self.digest.latest_request])
    }

    pub(super) fn all_words(self, shown_already: &[&Option<Said>]) -> Section<'a> {
        let digest = self.digest;
        let mut section = Section::new("The user's words", "older message");
        let is_new = |said: &&Said| {
            shown_already.iter().flat_map(|shown| shown.iter()).all(|shown| shown.reference != said.reference)
        };
        for (position, said) in digest.user_words.iter().enumerate().filter(|(_, said)| is_new(said)) {
            let age = if position == 0 { 0 } else { digest.user_words.len() - 1 - position };
            // A bare "yes" is worth little without what it answers.
            let penalty = if said.text.len() < 12 && said.about.is_none() { 30 } else { 0 };
            // A rule holds however long ago it was laid down.
            let is_rule = age < RULES_SOUGHT_IN && text::rules_in(text::head(&said.text, 16 << 10)).next().is_some();
            section.add(8 + penalty + if is_rule { age.min(10 + age / 8) } else { age }, move || {
                let how = match (said.kind, &said.about) {
                    (PromptKind::Answer, Some(question)) => format!(" answering “{}”", self.line(question, 120)),
                    (PromptKind::Feedback, Some(tool)) => format!(" rejecting {}", self.line(tool, 400)),
                    (PromptKind::MidTurn | PromptKind::Queued, _) => " while the agent worked".to_owned(),
                    (PromptKind::Remark, _) => " approving a call".to_owned(),
                    (PromptKind::Shell, _) => " ran".to_owned(),
                    (PromptKind::Scripted, _) => " by script".to_owned(),
                    _ => String::new(),
                };
                let quoted = self.with_rules(&said.text, if age < 8 { 700 } else { 420 });
                let short =
                    quoted.strip_prefix("\n  > ").filter(|only| !only.contains('\n')).map(|only| format!(" “{only}”"));
                format!("- {}{how}{}", at(&said.reference), short.unwrap_or(quoted))
            });
        }
        if digest.rewound_prompts > 0 {
            section.add(15, move || {
                format!("- Not shown: {} that the user rewound.", text::count(digest.rewound_prompts, "message"))
            });
        }
        section
    }

    /// The agent's recent replies and commands, in the order in which they came.
    pub(super) fn earlier(self) -> Section<'a> {
        let digest = self.digest;
        let mut section = Section::new("Leading up to the end", "earlier step");
        let mut steps = Vec::new();
        for (age, reply) in
            digest.last_words.iter().enumerate().skip(1).filter(|(_, reply)| {
                digest.in_answer_to.as_ref().is_none_or(|before| before.reference != reply.reference)
            })
        {
            let make = move || format!("- {} agent: “{}”", at(&reply.reference), self.line(&reply.text, 420));
            steps.push((reply.reference.line, budget::Entry { rank: 12 + 7 * age, make: Box::new(make) }));
        }
        let is_shown = |call: &&CallNote| {
            digest
                .errors
                .iter()
                .chain(digest.last_test.iter().map(|test| &test.call))
                .any(|shown| shown.reference == call.reference)
        };
        for (age, call) in digest.last_commands.iter().filter(|call| !is_shown(call)).enumerate() {
            let make =
                move || format!("- {}{}", self.call(call), self.quoted(&text::one_line(&call.output), 220, "  "));
            steps.push((call.reference.line, budget::Entry { rank: 24 + 12 * age, make: Box::new(make) }));
        }
        steps.sort_by_key(|(line, _)| *line);
        section.entries = steps.into_iter().map(|(_, entry)| entry).collect();
        if let Some(plan) = &digest.plan {
            let is_last = digest.last_words.first().is_none_or(|reply| reply.reference.line < plan.reference.line);
            section.add(if is_last { 7 } else { 35 }, move || {
                format!("- The last plan {}{}", at(&plan.reference), self.quoted(&plan.text, 900, "  "))
            });
        }
        section
    }

    pub(super) fn summary(self) -> Section<'a> {
        const PIECE_BYTES: usize = 700;
        let mut section = Section::new("The last compaction summary (written by the model)", "part of the summary");
        let Some(summary) = &self.digest.summary else { return section };
        // Its end says what was pending, so that is the part to keep.
        let lines: Vec<String> = render::safe(&summary.text)
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| format!("> {}", text::clip(line.trim_end(), PIECE_BYTES)))
            .collect();
        let pieces: Vec<String> = lines.rchunks(4).rev().map(|piece| piece.join("\n")).collect();
        for (position, piece) in pieces.iter().cloned().enumerate() {
            section.add(if position == 0 { 60 } else { 58 + 4 * (pieces.len() - position) }, move || piece.clone());
        }
        section.noun = "summary passage";
        section
    }
}
