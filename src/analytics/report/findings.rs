//! What a report holds.

use jiff::Timestamp;
use serde::Serialize;

use crate::analytics::crawl::Corrections;
use crate::analytics::friction::Friction;
use crate::analytics::latency::Latency;
use crate::analytics::spend::{Spend, Sums};
use crate::ledger::FamilyEffect;
use crate::recovery::sessions::Listed;

#[derive(Serialize)]
pub struct Headline {
    pub sessions: usize,
    pub prompts: usize,
    pub spend: Sums,
    pub hook_wait_seconds: f64,
    pub permission_wait_seconds: f64,
    pub corrections: usize,
}

#[derive(Serialize)]
pub struct DailySpend {
    pub day: String,
    pub model: String,
    pub cost_usd: f64,
}

#[derive(Serialize)]
pub struct Repeat {
    pub family: String,
    pub in_window: usize,
    pub in_all: usize,
}

#[derive(Serialize)]
pub struct Report {
    pub since: Timestamp,
    pub until: Timestamp,
    pub actions: Vec<String>,
    pub now: Headline,
    pub before: Headline,
    pub daily_spend: Vec<DailySpend>,
    pub models: Spend,
    pub sessions: Spend,
    pub latency: Latency,
    pub friction: Friction,
    pub deaths: Vec<Listed>,
    pub corrections: Corrections,
    pub repeats: Vec<Repeat>,
    pub effects: Vec<FamilyEffect>,
}
