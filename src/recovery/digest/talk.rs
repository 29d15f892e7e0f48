//! What was said on the branch that was not rewound.

use super::{Quote, Said};
use crate::model::{Action, Event, EventKind, Outcome, Prompt, PromptKind, Transcript};

const LAST_REPLIES: usize = 12;

pub struct Talk<'t> {
    main: &'t Transcript,
    events: Vec<&'t Event>,
}

impl<'t> Talk<'t> {
    pub fn of(main: &'t Transcript) -> Self {
        Talk { main, events: main.live().collect() }
    }

    fn said(&self, wanted: impl Fn(&Prompt) -> bool) -> impl DoubleEndedIterator<Item = Said> {
        self.events.iter().filter_map(move |event| {
            let prompt = event.prompt().filter(|prompt| wanted(prompt))?;
            Some(Said {
                reference: self.main.reference(&event.mark),
                kind: prompt.kind,
                text: prompt.text.clone(),
                about: prompt.about.clone(),
            })
        })
    }

    fn quote(&self, event: &Event, text: &str) -> Quote {
        Quote { reference: self.main.reference(&event.mark), text: text.trim().to_owned() }
    }

    /// The opening request, unless that was only a greeting or a bare command.
    pub fn goal(&self) -> Option<Said> {
        let mut opening: Vec<Said> = self.said(Prompt::is_request).take(2).collect();
        let says_little = match opening.as_slice() {
            [first, second] => {
                first.text.len() < 8
                    || (first.kind == PromptKind::SkillCommand && !first.text.contains(' ') && second.text.len() > 60)
            }
            _ => false,
        };
        opening
            .drain(..)
            .nth(usize::from(says_little))
            .or_else(|| self.said(|prompt| prompt.kind == PromptKind::Command).next())
    }

    pub fn latest_request(&self) -> Option<Said> {
        self.said(|prompt| prompt.is_request() || matches!(prompt.kind, PromptKind::Feedback | PromptKind::Remark))
            .next_back()
    }

    pub fn in_answer_to(&self) -> Option<Quote> {
        let line = self.latest_request().filter(|said| said.kind != PromptKind::SkillCommand)?.reference.line;
        let before = self.events.iter().rev().skip_while(|event| event.mark.line >= line);
        let mut turn = before.take_while(|event| !event.prompt().is_some_and(|prompt| prompt.kind.is_prompt()));
        turn.find_map(|event| Some(self.quote(event, event.reply()?)))
    }

    pub fn last_words(&self) -> Vec<Quote> {
        self.events
            .iter()
            .rev()
            .filter_map(|event| Some(self.quote(event, event.reply()?)))
            .take(LAST_REPLIES)
            .collect()
    }

    pub fn user_words(&self) -> Vec<Said> {
        // A command for the client, such as /model, says nothing about the work.
        let says_something =
            |prompt: &Prompt| prompt.kind != PromptKind::Command || prompt.text.starts_with("/compact ");
        let mut words: Vec<Said> = self
            .said(|prompt| (prompt.kind.is_human() || prompt.kind == PromptKind::Scripted) && says_something(prompt))
            .collect();
        words.dedup_by(|later, earlier| (&later.text, &later.about) == (&earlier.text, &earlier.about));
        words
    }

    /// The last plan that was not turned down, or on which the session stopped.
    pub fn plan(&self) -> Option<Quote> {
        let last_call = self.events.iter().rfind(|event| event.call().is_some()).map(|event| event.mark.line);
        self.events.iter().rev().find_map(|event| match event.call().map(|call| (&call.action, call.outcome)) {
            Some((Action::Plan(plan), Outcome::Ok | Outcome::Pending)) if !plan.is_empty() => {
                Some(self.quote(event, plan))
            }
            // Accepting a plan into a fresh session looks like this too.
            Some((Action::Plan(plan), Outcome::Rejected)) if !plan.is_empty() && last_call == Some(event.mark.line) => {
                Some(self.quote(event, &format!("(Not approved in this session.)\n{plan}")))
            }
            _ => None,
        })
    }

    pub fn summary(&self) -> Option<Quote> {
        self.events.iter().rev().find_map(|event| match &event.kind {
            EventKind::Summary(summary) if !summary.is_empty() => Some(self.quote(event, summary)),
            _ => None,
        })
    }
}
