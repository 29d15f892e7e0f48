//! How the digest quotes: masked, cut to the room that there is, and set apart from its own words.

use jiff::tz::TimeZone;

use crate::model::Ref;
use crate::recovery::digest::{CallNote, Digest};
use crate::render;
use crate::render::markdown::code;
use crate::support::{paths, text};

#[derive(Clone, Copy)]
pub struct Page<'a> {
    pub digest: &'a Digest,
    pub zone: &'a TimeZone,
    /// Scales the length of every quotation.
    pub room: f64,
}

pub(super) fn at(reference: &Ref) -> String {
    match &reference.subagent {
        None => format!("[{}]", reference.line),
        Some(_) => format!("[{}]", reference.short()),
    }
}

impl<'a> Page<'a> {
    fn cut(self, text: &str, bytes: usize) -> String {
        let bytes = (bytes as f64 * self.room) as usize;
        text::both_ends(render::safe(&text::both_ends(text, bytes.saturating_add(8 << 10))).trim(), bytes).into_owned()
    }

    pub(super) fn line(self, text: &str, bytes: usize) -> String {
        text::one_line(&self.cut(text, bytes))
    }

    pub(super) fn quoted(self, text: &str, bytes: usize, indent: &str) -> String {
        self.cut(text, bytes)
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| format!("\n{indent}> {}", line.trim_end()))
            .collect()
    }

    /// A quotation that keeps the rules from the part that had to be cut.
    pub(super) fn with_rules(self, words: &str, bytes: usize) -> String {
        let quoted = self.quoted(words, bytes, "  ");
        let masked = render::safe(text::head(words, 16 << 10));
        let lost: String = text::rules_in(&masked)
            .filter(|rule| !quoted.contains(rule))
            .take(3)
            .map(|rule| format!("{rule} […] "))
            .collect();
        quoted.replacen(" […] ", &format!(" […] {lost}"), 1)
    }

    pub(super) fn path(self, path: &str) -> String {
        code(&self.line(paths::shorten(path, &paths::normalize(self.digest.cwd.as_deref().unwrap_or_default())), 2000))
    }

    pub(super) fn call(self, call: &CallNote) -> String {
        let subject = match call.subject.as_str() {
            "" => String::new(),
            subject if paths::is_absolute(subject) && !subject.contains(' ') => self.path(subject),
            subject => code(&self.line(subject, 170)),
        };
        format!("{} {} {subject}", at(&call.reference), self.line(&call.tool, 400))
    }
}
