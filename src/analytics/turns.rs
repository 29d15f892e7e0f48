//! Places a request in the rhythm of the work: was anybody there, and which prompt set it going.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::model::{Name, PromptKind};
use crate::store::tables::Place;
use crate::store::tables::rows::{Prompt, Turn};
use crate::store::{Filter, Tables};

const AWAY_AFTER_SECONDS: i64 = 3600;

pub struct Turns<'t> {
    tables: &'t Tables,
    /// The seconds at which a person typed, on each machine.
    typed: Vec<Vec<i64>>,
    /// For each thread, its machine's place in `typed`.
    machines: Vec<usize>,
    /// Each session's requests in order of time, with the loop that each is a tick of.
    opened: HashMap<&'t Name, Vec<(Timestamp, Option<Tick>)>>,
}

#[derive(Clone)]
pub struct Tick {
    pub id: u64,
    pub loop_name: String,
}

impl<'t> Turns<'t> {
    /// A scheduled prompt is a tick, and so is any prompt that holds `tick_text`.
    pub fn load(tables: &'t Tables, filter: &Filter, tick_text: Option<&str>) -> Result<Turns<'t>> {
        let everything = Filter::everything(filter.zone.clone());
        let mut phrased = HashSet::default();
        if let Some(text) = tick_text {
            phrased.extend(
                tables
                    .rows::<Prompt>(&everything)?
                    .iter()
                    .filter(|prompt| prompt.text.contains(text))
                    .map(|prompt| prompt.place.id),
            );
        }
        let names = crate::support::tally::distinct(tables.threads.iter().map(|thread| tables.machine(&thread.place)));
        let machines = tables
            .threads
            .iter()
            .map(|thread| names.partition_point(|name| *name < tables.machine(&thread.place)))
            .collect();
        let mut turns = Turns { tables, typed: vec![Vec::new(); names.len()], machines, opened: HashMap::default() };
        for Turn { place, kind, opening } in tables.rows::<Turn>(&everything)? {
            let Some(at) = place.at else { continue };
            if kind.is_human() {
                turns.typed[turns.machines[place.thread]].push(at.as_second());
            }
            if matches!(
                kind,
                PromptKind::Typed
                    | PromptKind::Command
                    | PromptKind::SkillCommand
                    | PromptKind::Scripted
                    | PromptKind::Scheduled
                    | PromptKind::Plan
            ) {
                let by_phrase = tick_text.filter(|_| phrased.contains(&place.id)).map(str::to_owned);
                let loop_name = by_phrase.or((kind == PromptKind::Scheduled)
                    .then(|| if opening.is_empty() { "(scheduled)".into() } else { opening }));
                turns
                    .opened
                    .entry(tables.session_id(&place))
                    .or_default()
                    .push((at, loop_name.map(|loop_name| Tick { id: place.id, loop_name })));
            }
        }
        turns.typed.iter_mut().for_each(|times| times.sort());
        turns.opened.values_mut().for_each(|turns| turns.sort_by_key(|(at, _)| *at));
        Ok(turns)
    }

    /// None when it has no time, or nothing says who drove its session.
    pub fn is_away(&self, place: &Place) -> Option<bool> {
        let at = place.at?.as_second();
        let typed = &self.typed[self.machines[place.thread]];
        let last = typed[..typed.partition_point(|typed| *typed <= at)].last();
        let is_away = last.is_none_or(|last| at - last > AWAY_AFTER_SECONDS);
        (!is_away || self.opened.contains_key(self.tables.session_id(place))).then_some(is_away)
    }

    /// A subagent's requests belong to the turn that launched it.
    pub fn tick(&self, place: &Place) -> Option<&Tick> {
        let thread = self.tables.thread(place);
        let at = if thread.subagent.is_some() { thread.place.at } else { place.at }?;
        let turns = self.opened.get(&thread.session)?;
        turns[..turns.partition_point(|(opened, _)| *opened <= at)].last()?.1.as_ref()
    }
}
