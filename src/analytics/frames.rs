//! The tables as SQL and exports see them: stored columns, and those worked out when they are asked for.

use anyhow::Result;
use foldhash::HashSet;
use polars::prelude::{Column, DataFrame};
use serde::Serialize;

use super::prices::Prices;
use crate::model::Name;
use crate::shell::family;
use crate::store::tables::columns::{ColumnInfo, Columns, Field};
use crate::store::tables::rows::{self, Request, Thread};
use crate::store::tables::{Place, Row};
use crate::store::{Filter, Part, Tables};
use crate::support::text;
use crate::support::time::Period;

pub const PSEUDONYM: &str = "project-";

const fn column(name: &'static str, kind: &'static str, about: &'static str) -> ColumnInfo {
    ColumnInfo { name, kind, about, private: false }
}

pub const COMMON: [ColumnInfo; 13] = [
    column("ref", "text", "For `harness show`."),
    column("id", "integer", "Equal for all copies of one thing, on any machine."),
    column("session", "text", "The session's id; for a subagent, that of its session."),
    column("subagent", "text", "The subagent's id; null in the main thread."),
    column("agent", "text", "claude or codex."),
    column("project", "text", "The repository, with its subfolders and worktrees. A pseudonym in an export."),
    column("cwd", "text", "The recorded working folder. The project's pseudonym in an export."),
    column("at", "timestamp (UTC)", "When it happened."),
    column("day", "text", "YYYY-MM-DD in the time zone in effect."),
    column("week", "text", "The day of that week's Monday."),
    column("month", "text", "YYYY-MM."),
    column("archived", "boolean", "Only the vault has the transcript."),
    column("machine", "text", "Where an exported row came from; else null."),
];
const PRICED: [ColumnInfo; 2] = [
    column("total_tokens", "integer", "The four kinds of tokens together."),
    column("cost_usd", "float", "At list prices; null for a model with no known price."),
];

#[derive(Serialize)]
pub struct Table {
    pub name: &'static str,
    pub about: &'static str,
    pub columns: Vec<ColumnInfo>,
    #[serde(skip)]
    pub part: Part,
    #[serde(skip)]
    build: fn(&Source) -> Result<DataFrame>,
}

/// What an export adds, and takes away.
pub struct Exporting<'a> {
    pub machine: &'a str,
    pub with_text: bool,
}

pub struct Source<'a> {
    pub tables: &'a Tables,
    pub filter: &'a Filter,
    pub prices: &'a Prices,
    pub exporting: Option<Exporting<'a>>,
}

fn is_common(name: &str) -> bool {
    COMMON.iter().any(|common| common.name == name)
}

fn table<R: Row>(build: fn(&Source) -> Result<DataFrame>) -> Table {
    Table {
        name: R::TABLE,
        about: R::ABOUT,
        columns: R::COLUMNS.iter().filter(|column| !is_common(column.name)).copied().collect(),
        part: R::PART,
        build,
    }
}

fn plain<R: Row>() -> Table {
    table::<R>(|source| source.frame(&source.tables.rows::<R>(source.filter)?.iter().collect::<Vec<_>>(), Vec::new()))
}

pub fn all() -> Vec<Table> {
    let sessions =
        table::<Thread>(|source| source.frame(&source.tables.sessions(source.filter).collect::<Vec<_>>(), Vec::new()));
    let sessions = Table { name: "sessions", about: "One row for each session. `at` is when it began.", ..sessions };
    let transcripts = table::<Thread>(|source| {
        source.frame(&source.tables.distinct_threads(source.filter).collect::<Vec<_>>(), Vec::new())
    });
    let mut requests = table::<Request>(|source| {
        let requests = source.tables.requests(source.filter)?;
        let priced = vec![
            of("total_tokens", requests.iter().map(Request::total_tokens)),
            of("cost_usd", source.prices.of(&requests, source.tables)?.iter().map(|cost| cost.map(|cost| cost.usd))),
        ];
        source.frame(&requests.iter().collect::<Vec<_>>(), priced)
    });
    requests.columns.extend(PRICED);
    vec![
        sessions,
        transcripts,
        requests,
        plain::<rows::Prompt>(),
        plain::<rows::Call>(),
        plain::<rows::HookRun>(),
        plain::<rows::Change>(),
        plain::<rows::Event>(),
        plain::<rows::Remedy>(),
    ]
}

impl Table {
    pub fn frame(&self, source: &Source) -> Result<DataFrame> {
        (self.build)(source)
    }
}

fn of<F: Field>(name: &str, values: impl Iterator<Item = F>) -> Column {
    F::column(name, values.collect::<Vec<F>>().iter().map(Some))
}

/// What an export calls a transcript's file. Two machines may well have equal paths.
pub fn exported_file(file: u64, machine: &str) -> u64 {
    file ^ text::hash(machine)
}

/// Tools' names stay, and of commands only those that everybody has.
fn public_families(families: &Column, tools: Option<&Column>) -> Result<Column> {
    let tools: HashSet<Name> = tools.map(Name::values).transpose()?.into_iter().flatten().flatten().collect();
    let public = |name: Name| if tools.contains(&name) { name } else { family::public(&name).into() };
    Ok(of(families.name(), Name::values(families)?.into_iter().map(|name| name.map(public))))
}

impl Source<'_> {
    pub fn hides_text(&self) -> bool {
        self.exporting.as_ref().is_some_and(|export| !export.with_text)
    }

    fn frame<R: Row>(&self, rows: &[&R], extra: Vec<Column>) -> Result<DataFrame> {
        let places: Vec<&Place> = rows.iter().map(|row| row.place()).collect();
        let mut columns = self.common_columns(&places);
        let own = R::columns(rows);
        for (info, column) in R::COLUMNS.iter().zip(&own).filter(|(info, _)| !is_common(info.name)) {
            columns.push(match info.name {
                _ if !self.hides_text() => column.clone(),
                _ if info.private => of(info.name, rows.iter().map(|_| None::<String>)),
                "family" => public_families(column, own.iter().find(|column| column.name() == "tool"))?,
                _ => column.clone(),
            });
        }
        columns.extend(extra);
        if let Some(export) = &self.exporting {
            // With these, harness can read the export back.
            let places: Vec<Place> = places
                .into_iter()
                .map(|place| Place { file: exported_file(place.file, export.machine), ..place.clone() })
                .collect();
            let stored = Place::columns(&places.iter().collect::<Vec<_>>());
            columns.extend(stored.into_iter().filter(|column| !is_common(column.name())));
        }
        Ok(DataFrame::new(rows.len(), columns)?)
    }

    fn common_columns(&self, places: &[&Place]) -> Vec<Column> {
        let tables = self.tables;
        let places = || places.iter().copied();
        let project = |place: &Place| match tables.project(place) {
            name if self.hides_text() => Name::from(format!("{PSEUDONYM}{:08x}", text::hash(&name) as u32)),
            name => name,
        };
        let period = |name, period: Period| {
            of(name, places().map(|place| place.at.map(|_| period.key(place.at, &self.filter.zone))))
        };
        vec![
            of("ref", places().map(|place| tables.reference(place).to_string())),
            of("id", places().map(|place| place.id)),
            of("session", places().map(|place| tables.session_id(place).clone())),
            of("subagent", places().map(|place| tables.subagent(place).cloned())),
            of("agent", places().map(|place| tables.thread(place).agent)),
            of("project", places().map(project)),
            of("cwd", places().map(|place| if self.hides_text() { Some(project(place)) } else { place.cwd.clone() })),
            of("at", places().map(|place| place.at)),
            period("day", Period::Day),
            period("week", Period::Week),
            period("month", Period::Month),
            of("archived", places().map(|place| tables.is_archived(place))),
            of("machine", places().map(|place| tables.machine(place).cloned())),
        ]
    }
}
