//! How long hooks take, from the transcripts and from harness's own timing log.

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;
use serde::Serialize;

use super::todays_settings::TodaysSettings;
use crate::activity;
use crate::model::usage::HookStatus;
use crate::model::{ClientId, Ref};
use crate::store::audit::Timing;
use crate::store::tables::Coverage;
use crate::store::tables::rows::{Call, HookRun};
use crate::store::{Filter, Tables};
use crate::support::tally::{self, Sample};
use crate::support::text;
use crate::support::time::Period;

pub const OWN_HOOK: &str = "harness";

named_enum! {
    pub enum Source { TimingLog, Transcript }
}

#[derive(Serialize)]
pub struct Row {
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<String>,
    pub event: String,
    /// Ends with `?` when it was guessed from today's settings.
    pub hook: String,
    pub runs: usize,
    /// Of the runs, those with no recorded duration.
    pub untimed: usize,
    pub p50_ms: Option<f64>,
    pub p95_ms: Option<f64>,
    pub max_ms: Option<f64>,
    pub failures: usize,
    pub timeouts: usize,
    /// The slowest run.
    #[serde(rename = "ref")]
    pub reference: Option<Ref>,
}

impl Row {
    /// One guard's part of a run of harness's own hook.
    pub fn is_guard(&self) -> bool {
        self.source == Source::TimingLog && self.hook != OWN_HOOK
    }
}

#[derive(Serialize)]
pub struct Latency {
    pub hooks: Vec<Row>,
    pub days: Vec<Row>,
    /// Hooks of one event run side by side, so only the slowest of each is waited for.
    pub waited_seconds: f64,
    pub summed_seconds: f64,
    pub warnings: Vec<String>,
    pub coverage: Coverage,
}

struct Run {
    source: Source,
    at: Option<Timestamp>,
    event: String,
    hook: String,
    ms: Option<f64>,
    status: HookStatus,
    /// None for a part of another run.
    occasion: Option<u64>,
    reference: Option<Ref>,
}

pub fn latency(tables: &Tables, filter: &Filter, timings: &[Timing], hook: Option<&str>) -> Result<Latency> {
    let mut runs = logged(tables, filter, timings);
    let mut warnings = Vec::new();
    let mut numbered = Numbered::default();
    let is_logged = |run: &HookRun| {
        !timings.is_empty()
            && run.hook.starts_with(OWN_HOOK)
            && run.place.at >= timings.first().map(|timing| timing.occasion.at)
    };
    for run in tables.rows::<HookRun>(filter)?.into_iter().filter(|run| !is_logged(run)) {
        let hook = numbered.name(tables, &run).unwrap_or_else(|| run.hook.to_string());
        let ms = run.duration_ms.map(|ms| ms as f64);
        let reference = Some(tables.reference(&run.place));
        runs.push(Run {
            source: Source::Transcript,
            at: run.place.at,
            event: run.event.to_string(),
            hook,
            ms,
            status: run.status,
            occasion: Some(run.occasion),
            reference,
        });
    }
    runs.retain(|run| hook.is_none_or(|wanted| run.hook.contains(wanted)));
    if numbered.settings_are_newer {
        warnings.push("Names with ? come from today's settings, which changed after some of those runs.".to_owned());
    }
    warnings.extend(quiet_weeks(tables, filter, &runs)?.into_iter().filter(|_| hook.is_none()));
    let occasions = tally::group(runs.iter().filter(|run| run.occasion.is_some()), |run| run.occasion);
    let slowest = occasions.values().map(|runs| runs.iter().filter_map(|run| run.ms).fold(0.0, f64::max));
    Ok(Latency {
        hooks: rows(&runs, |_| None),
        days: rows(&runs, |run| Some(Period::Day.key(run.at, &filter.zone))),
        waited_seconds: tally::sum(slowest) / 1000.0,
        summed_seconds: tally::sum(occasions.values().flatten().filter_map(|run| run.ms)) / 1000.0,
        warnings,
        coverage: tables.coverage(filter),
    })
}

fn logged(tables: &Tables, filter: &Filter, timings: &[Timing]) -> Vec<Run> {
    let mut runs = Vec::new();
    for Timing { occasion, ms, failed, guards } in
        timings.iter().filter(|timing| timing.occasion.passes(filter, tables.projects()))
    {
        let id = text::hash_all(&[
            &occasion.event,
            &occasion.tool_use_id.clone().unwrap_or_else(|| occasion.at.to_string()),
        ]);
        let status = if *failed { HookStatus::Failed } else { HookStatus::Ok };
        let run = |hook: String, ms: f64, id| Run {
            source: Source::TimingLog,
            at: Some(occasion.at),
            event: occasion.event.clone(),
            hook,
            ms: Some(ms),
            status,
            occasion: id,
            reference: None,
        };
        runs.push(run(OWN_HOOK.to_owned(), *ms, Some(id)));
        runs.extend(guards.iter().map(|guard| run(format!("{OWN_HOOK}: {} guard", guard.guard), guard.ms, None)));
    }
    runs
}

fn rows(runs: &[Run], day: impl Fn(&Run) -> Option<String>) -> Vec<Row> {
    let row = |((day, source, event, hook), runs): ((Option<String>, Source, &String, &String), Vec<&Run>)| {
        let times = Sample::of(runs.iter().filter_map(|run| run.ms));
        let with = |status| runs.iter().filter(|run| run.status == status).count();
        Row {
            source,
            day,
            event: event.clone(),
            hook: hook.clone(),
            runs: runs.len(),
            untimed: runs.len() - times.sorted().len(),
            p50_ms: times.percentile(50),
            p95_ms: times.percentile(95),
            max_ms: times.percentile(100),
            failures: with(HookStatus::Failed),
            timeouts: with(HookStatus::TimedOut),
            reference: runs.iter().find(|run| run.ms == times.percentile(100)).and_then(|run| run.reference.clone()),
        }
    };
    let mut rows: Vec<Row> =
        tally::group(runs, |run| (day(run), run.source, &run.event, &run.hook)).into_iter().map(row).collect();
    rows.sort_by(|a, b| {
        (&a.day, a.source).cmp(&(&b.day, b.source)).then(b.p95_ms.unwrap_or(-1.0).total_cmp(&a.p95_ms.unwrap_or(-1.0)))
    });
    rows
}

/// Some clients write `command hook N` in place of the command.
#[derive(Default)]
struct Numbered {
    settings: TodaysSettings,
    settings_are_newer: bool,
}

impl Numbered {
    fn name(&mut self, tables: &Tables, run: &HookRun) -> Option<String> {
        let number: usize = run.hook.strip_prefix("command hook ")?.parse().ok()?;
        if let Some(rule) = &run.rule {
            return Some(rule.to_string());
        }
        let settings = self.settings.of(tables.thread(&run.place))?;
        let mut seen = HashSet::default();
        let hook = settings
            .files
            .iter()
            .flat_map(|file| &file.hooks)
            .filter(|hook| *hook.event == *run.event && seen.insert(&hook.command))
            .nth(number.checked_sub(1)?)?;
        self.settings_are_newer |= settings.changed_at > run.place.at;
        Some(format!("{}?", activity::hook_name(&hook.command)))
    }
}

fn records_hook_runs(agent: ClientId) -> bool {
    agent.client().hook_host().is_some_and(|host| host.records_runs)
}

/// Weeks in which hooks all but stopped leaving records, which usually means that they stopped running.
fn quiet_weeks(tables: &Tables, filter: &Filter, runs: &[Run]) -> Result<Vec<String>> {
    let week = |at| Period::Week.key(at, &filter.zone);
    let records = tally::group(runs.iter().filter(|run| run.occasion.is_some()), |run| week(run.at));
    let calls = if records.is_empty() { Vec::new() } else { tables.rows::<Call>(filter)? };
    let mut earlier = Vec::new();
    let mut warnings = Vec::new();
    for (week, calls) in tally::group(
        calls.iter().filter(|call| call.place.at.is_some() && records_hook_runs(tables.thread(&call.place).agent)),
        |call| week(call.place.at),
    ) {
        if tally::distinct(calls.iter().map(|call| Period::Day.key(call.place.at, &filter.zone))).len() < 2 {
            continue;
        }
        let rate = records.get(&week).map_or(0, Vec::len) as f64 / calls.len() as f64;
        if earlier.len() >= 2 && Sample::of(earlier.iter().copied()).median().is_some_and(|usual| rate < usual / 10.0) {
            warnings.push(format!(
                "In the week of {week} hooks left under a tenth of their usual records. They may have stopped \
                 running, or printing."
            ));
        }
        earlier.push(rate);
    }
    Ok(warnings)
}
