//! Tokens and money. Every view sums the same requests, so every view has the same total.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use jiff::civil::Date;
use rayon::prelude::*;
use serde::Serialize;

use super::prices::{self, Basis, Cost, Prices};
use super::turns::Turns;
use crate::model::{ClientId, Name, Ref};
use crate::render;
use crate::store::tables::Coverage;
use crate::store::tables::rows::Request;
use crate::store::{Filter, Tables};
use crate::support::tally;
use crate::support::time::{self, Period};

pub const MAIN_THREADS: &str = "(main threads)";
pub const NO_LOOP: &str = "(not in a loop)";
const BLOCK_SECONDS: i64 = 5 * 3600;

named_enum! {
    #[derive(clap::ValueEnum)]
    pub enum View { Day, Week, Month, Session, Project, Model, Subagent, Loop, Block, Machine }
}

#[derive(Clone, Default, Serialize)]
pub struct Sums {
    pub requests: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub total_tokens: u64,
    pub web_searches: u64,
    /// Leaves out `unpriced_tokens`.
    pub cost_usd: f64,
    pub cache_write_cost_usd: f64,
    pub rewrites: u64,
    pub rewrite_cost_usd: f64,
    pub away_cost_usd: f64,
    pub away_unknown_cost_usd: f64,
    pub largest_context_tokens: u64,
    pub unpriced_tokens: u64,
    /// Requests whose output count, and so whose cost, is a lower bound.
    pub lower_bound_requests: u64,
    /// The part of `cost_usd` that is the client's own figure, for models with no listed price.
    pub client_recorded_cost_usd: f64,
    /// Requests in a faster tier that has no listed price. They are priced as standard, which is a lower bound.
    pub unpriced_speed_requests: u64,
}

impl Sums {
    fn add(&mut self, request: &Request, cost: Option<Cost>, is_away: Option<bool>) {
        let Cost { usd, cache_write_usd, basis } = cost.unwrap_or_default();
        self.requests += 1;
        self.input_tokens += request.input_tokens;
        self.output_tokens += request.output_tokens;
        self.cache_read_tokens += request.cache_read_tokens;
        self.cache_write_tokens += request.cache_write_tokens;
        self.total_tokens += request.total_tokens();
        self.web_searches += request.web_searches;
        self.cost_usd += usd;
        self.cache_write_cost_usd += cache_write_usd;
        self.rewrites += u64::from(request.rewrite);
        self.rewrite_cost_usd += if request.rewrite { cache_write_usd } else { 0.0 };
        self.away_cost_usd += if is_away == Some(true) { usd } else { 0.0 };
        self.away_unknown_cost_usd += if is_away.is_none() { usd } else { 0.0 };
        self.largest_context_tokens = self.largest_context_tokens.max(request.context_tokens);
        self.unpriced_tokens += if cost.is_none() { request.total_tokens() } else { 0 };
        self.lower_bound_requests += u64::from(!request.output_final);
        self.client_recorded_cost_usd += if basis == Basis::ClientRecord { usd } else { 0.0 };
        self.unpriced_speed_requests += u64::from(basis == Basis::StandardSpeed);
    }

    pub fn write_share_pct(&self) -> Option<f64> {
        (self.cost_usd > 0.0).then(|| 100.0 * self.cache_write_cost_usd / self.cost_usd)
    }
}

#[derive(Serialize)]
pub struct Row {
    pub key: String,
    /// A session's title, or a subagent's type and task.
    pub about: Option<String>,
    #[serde(flatten)]
    pub sums: Sums,
    pub ticks: usize,
    /// Its costliest request.
    #[serde(rename = "ref")]
    pub reference: Ref,
    pub archived: bool,
}

#[derive(Serialize)]
pub struct BeyondTranscript {
    pub sessions: usize,
    pub cost_usd: f64,
}

#[derive(Serialize)]
pub struct Spend {
    pub by: View,
    pub rows: Vec<Row>,
    pub totals: Sums,
    pub unknown_models: Vec<Name>,
    /// What the client's own cost record has on top. It is in no other figure.
    pub beyond_transcript: BeyondTranscript,
    pub prices_as_of: Date,
    pub alerts: Vec<String>,
    pub coverage: Coverage,
}

#[derive(Default)]
pub struct Limits {
    pub cost: Option<f64>,
    pub away_cost: Option<f64>,
    pub tick_cost: Option<f64>,
    pub rewrites: Option<u64>,
    pub write_share_pct: Option<f64>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'a> {
    Period(Option<Date>),
    Text(&'a str),
    Project(Name),
    Subagent(&'a str, &'a str),
    Block(ClientId, Option<&'a Name>, Option<Timestamp>),
}

/// The priced requests of a window.
pub struct Bill<'t> {
    tables: &'t Tables,
    filter: &'t Filter,
    pub requests: Vec<Request>,
    pub costs: Vec<Option<Cost>>,
    away: Vec<Option<bool>>,
    turns: Turns<'t>,
    prices_as_of: Date,
}

impl<'t> Bill<'t> {
    pub fn load(tables: &'t Tables, filter: &'t Filter, prices: &Prices, tick_text: Option<&str>) -> Result<Bill<'t>> {
        let (requests, turns) = rayon::join(|| tables.requests(filter), || Turns::load(tables, filter, tick_text));
        let (requests, turns) = (requests?, turns?);
        let away = || requests.par_iter().map(|request| turns.is_away(&request.place)).collect();
        let (costs, away) = rayon::join(|| prices.of(&requests, tables), away);
        Ok(Bill { tables, filter, requests, costs: costs?, away, turns, prices_as_of: prices.as_of })
    }

    pub fn usd(&self, index: usize) -> f64 {
        self.costs[index].map_or(0.0, |cost| cost.usd)
    }

    pub fn report(&self, by: View, limits: &Limits) -> Spend {
        let (rows, totals) = self.rows(by);
        let unpriced = self
            .requests
            .iter()
            .zip(&self.costs)
            .filter(|(request, cost)| cost.is_none() && request.total_tokens() > 0);
        Spend {
            by,
            rows,
            alerts: self.alerts(&totals, limits),
            totals,
            unknown_models: tally::distinct(unpriced.map(|(request, _)| request.model.clone())),
            beyond_transcript: self.beyond_transcript(),
            prices_as_of: self.prices_as_of,
            coverage: self.tables.coverage(self.filter),
        }
    }

    fn rows(&self, by: View) -> (Vec<Row>, Sums) {
        let blocks = if by == View::Block { self.block_starts() } else { Vec::new() };
        let models: HashSet<&Name> =
            self.requests.iter().filter(|_| by == View::Model).map(|request| &request.model).collect();
        let models: HashMap<&Name, String> =
            models.into_iter().map(|model| (model, prices::canonical(model))).collect();
        let mut totals = Sums::default();
        let mut groups = HashMap::<Key, (Sums, usize, HashSet<u64>)>::default();
        for (index, request) in self.requests.iter().enumerate() {
            let (tables, place) = (self.tables, &request.place);
            let tick = (by == View::Loop).then(|| self.turns.tick(place)).flatten();
            let key = match by {
                View::Day | View::Week | View::Month => {
                    Key::Period(place.at.map(|at| period(by).start(at, &self.filter.zone)))
                }
                View::Session => Key::Text(tables.session_id(place)),
                View::Project => Key::Project(tables.project(place)),
                View::Model => Key::Text(&models[&request.model]),
                View::Subagent => tables
                    .subagent(place)
                    .map_or(Key::Text(MAIN_THREADS), |agent| Key::Subagent(tables.session_id(place), agent)),
                View::Loop => Key::Text(tick.map_or(NO_LOOP, |tick| &tick.loop_name)),
                View::Block => Key::Block(tables.thread(place).agent, tables.machine(place), blocks[index]),
                View::Machine => Key::Text(tables.machine(place).map_or("(this machine)", |machine| machine)),
            };
            let is_away = self.away[index];
            let (sums, costliest, ticks) =
                groups.entry(key).or_insert_with(|| (Sums::default(), index, HashSet::default()));
            sums.add(request, self.costs[index], is_away);
            totals.add(request, self.costs[index], is_away);
            ticks.extend(tick.map(|tick| tick.id));
            *costliest = if self.usd(index) > self.usd(*costliest) { index } else { *costliest };
        }
        let mut rows: Vec<Row> = groups
            .into_iter()
            .map(|(key, (sums, costliest, ticks))| self.row(by, key, sums, costliest, ticks.len()))
            .collect();
        rows.sort_by(|a, b| a.key.cmp(&b.key));
        if !matches!(by, View::Day | View::Week | View::Month | View::Block) {
            rows.sort_by(|a, b| b.sums.cost_usd.total_cmp(&a.sums.cost_usd));
        }
        (rows, totals)
    }

    fn row(&self, by: View, key: Key, sums: Sums, costliest: usize, ticks: usize) -> Row {
        let place = &self.requests[costliest].place;
        let thread = self.tables.thread(place);
        let about = match &key {
            Key::Text(id) if by == View::Session => self.tables.session(id).map(|session| session.title.clone()),
            Key::Subagent(..) if place.sidechain.is_none() => Some(
                thread.subagent_type.as_ref().map_or(thread.title.clone(), |kind| format!("{kind}: {}", thread.title)),
            ),
            _ => None,
        };
        let key = match key {
            Key::Period(start) => period(by).name(start),
            Key::Text(text) => text.to_owned(),
            Key::Project(project) => project.to_string(),
            Key::Subagent(session, agent) => format!("{session}/{agent}"),
            Key::Block(agent, machine, start) => {
                let start = start.map_or(time::UNDATED.to_owned(), |start| time::show(start, &self.filter.zone));
                format!("{start} {agent} {}", machine.map_or("", |machine| machine)).trim_end().to_owned()
            }
        };
        let archived = matches!(by, View::Session | View::Subagent) && self.tables.is_archived(place);
        Row { key, about, sums, ticks, reference: self.tables.reference(place), archived }
    }

    /// A block opens on the hour of the first request that lies in no other.
    fn block_starts(&self) -> Vec<Option<Timestamp>> {
        let mut order: Vec<usize> = (0..self.requests.len()).collect();
        order.sort_by_key(|&index| self.requests[index].place.at);
        let mut open = HashMap::default();
        let mut starts = vec![None; order.len()];
        for (index, place) in order.into_iter().map(|index| (index, &self.requests[index].place)) {
            let Some(second) = place.at.map(Timestamp::as_second) else { continue };
            let start = open.entry((self.tables.thread(place).agent, self.tables.machine(place))).or_insert(i64::MIN);
            if second >= start.saturating_add(BLOCK_SECONDS) {
                *start = second - second % 3600;
            }
            starts[index] = Timestamp::from_second(*start).ok();
        }
        starts
    }

    /// A fork inherits its parent's record, and a session that the window cuts cannot be compared.
    fn beyond_transcript(&self) -> BeyondTranscript {
        let comparable = self.tables.sessions(self.filter).filter(|session| {
            session.forked_from.is_none()
                && self.filter.admits_time(session.place.at)
                && self.filter.admits_time(session.ended)
        });
        let mut rest: std::collections::BTreeMap<&Name, f64> =
            comparable.filter_map(|session| Some((&session.session, session.recorded_cost_usd?))).collect();
        for (request, cost) in self.requests.iter().zip(&self.costs) {
            rest.entry(self.tables.session_id(&request.place))
                .and_modify(|rest| *rest -= cost.map_or(f64::INFINITY, |cost| cost.usd));
        }
        rest.retain(|_, rest| *rest >= 0.0001);
        BeyondTranscript { sessions: rest.len(), cost_usd: tally::sum(rest.into_values()) }
    }

    fn alerts(&self, totals: &Sums, limits: &Limits) -> Vec<String> {
        let over = |what: &str, usd: f64, limit: Option<f64>| {
            limit.filter(|limit| usd > *limit).map(|limit| {
                format!("{what} is {}, over the limit of {}", render::dollars(usd), render::dollars(limit))
            })
        };
        let mut alerts: Vec<String> = over("the cost", totals.cost_usd, limits.cost)
            .into_iter()
            .chain(
                (limits.cost.or(limits.away_cost).or(limits.tick_cost).is_some() && totals.unpriced_tokens > 0)
                    .then(|| "some tokens have no price, so a limit on cost cannot be checked".to_owned()),
            )
            .chain(over("spend while away", totals.away_cost_usd, limits.away_cost))
            .collect();
        alerts.extend(
            limits
                .rewrites
                .filter(|limit| totals.rewrites > *limit)
                .map(|limit| format!("{} cache rewrites, over the limit of {limit}", totals.rewrites)),
        );
        for row in limits.tick_cost.iter().flat_map(|_| self.rows(View::Loop).0).filter(|row| row.ticks > 0) {
            alerts.extend(over(
                &format!("the cost per tick of “{}”", row.key),
                row.sums.cost_usd / row.ticks as f64,
                limits.tick_cost,
            ));
        }
        for row in limits
            .write_share_pct
            .iter()
            .flat_map(|_| self.rows(View::Subagent).0)
            .filter(|row| row.key != MAIN_THREADS && row.sums.cost_usd >= 1.0)
        {
            let passed = row.sums.write_share_pct().zip(limits.write_share_pct).filter(|(share, limit)| share > limit);
            alerts.extend(passed.map(|(share, limit)| {
                format!("subagent {} spent {share:.0}% on cache writes, over the limit of {limit}%", row.key)
            }));
        }
        alerts
    }
}

fn period(by: View) -> Period {
    match by {
        View::Week => Period::Week,
        View::Month => Period::Month,
        _ => Period::Day,
    }
}
