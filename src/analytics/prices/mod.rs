//! What a request cost at list prices.

mod cost;
mod model_name;
mod recorded;

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Deserialize;

pub use self::cost::{Basis, Cost};
pub use self::model_name::canonical;
use crate::config::{Config, Price};
use crate::model::Name;
use crate::model::usage::Speed;
use crate::store::Tables;
use crate::store::tables::Place;
use crate::store::tables::rows::Request;

#[derive(Deserialize)]
pub struct Prices {
    pub as_of: Date,
    web_search: f64,
    flex: f64,
    models: BTreeMap<String, Price>,
}

#[derive(Default)]
pub struct Estimate {
    pub usd: f64,
    pub is_guess: bool,
}

impl Prices {
    pub fn load(config: &Config) -> Prices {
        let mut prices: Prices =
            toml::from_str(include_str!("../../../data/prices.toml")).expect("the embedded prices are valid");
        prices.models.extend(config.prices.iter().map(|(model, price)| (canonical(model), price.clone())));
        prices
    }

    /// None for a model with no known price, unless the client recorded what it cost.
    pub fn of(&self, requests: &[Request], tables: &Tables) -> Result<Vec<Option<Cost>>> {
        let mut resolved: HashMap<&Name, Option<&Price>> = HashMap::default();
        let mut costs = Vec::with_capacity(requests.len());
        for run in requests.chunk_by(|a, b| Name::ptr_eq(&a.model, &b.model)) {
            let price = *resolved.entry(&run[0].model).or_insert_with(|| self.models.get(&canonical(&run[0].model)));
            costs.extend(run.iter().map(|request| Some(self.cost(price?, request))));
        }
        let is_recorded = |request: &Request| {
            tables.session(tables.session_id(&request.place)).is_some_and(|main| main.recorded_models.is_some())
        };
        if requests.iter().zip(&costs).any(|(request, cost)| cost.is_none() && is_recorded(request)) {
            let shares = recorded::shares(tables)?;
            for (request, cost) in requests.iter().zip(&mut costs) {
                *cost = cost.or(shares.get(&request.place.id).copied());
            }
        }
        Ok(costs)
    }

    /// For requests that are not in the tables, where a cap depends on the figure. A model with no known price is
    /// taken to cost what the newest of its family does, and the figure is then a guess.
    pub fn estimate<'r>(&self, requests: impl IntoIterator<Item = &'r crate::model::usage::Request>) -> Estimate {
        let mut estimate = Estimate::default();
        for request in requests {
            let model = canonical(&request.model);
            let family = model.split(|character: char| character.is_ascii_digit()).next().unwrap_or_default();
            let relative =
                |family: &str| self.models.iter().rfind(|(name, _)| name.starts_with(family)).map(|(_, price)| price);
            let price = self.models.get(&model).or_else(|| relative(family)).or_else(|| relative("claude-opus"));
            let row = Request::of(request, Place { at: request.mark.at, ..Place::default() });
            estimate.usd += price.map_or(0.0, |price| self.cost(price, &row).usd);
            estimate.is_guess |= !self.models.contains_key(&model);
        }
        estimate
    }

    fn cost(&self, today: &Price, request: &Request) -> Cost {
        let was_in_force = |price: &&Price| {
            price
                .until
                .zip(request.place.at)
                .is_some_and(|(until, at)| crate::support::time::date(at, &TimeZone::UTC) < until)
        };
        let price = today.earlier.iter().find(was_in_force).unwrap_or(today);
        let rates = price
            .long
            .as_deref()
            .filter(|_| price.above.is_some_and(|above| request.context_tokens > above))
            .unwrap_or(price);
        let speed = match request.speed {
            Speed::Standard => Some(1.0),
            Speed::Fast => today.fast.or(today.priority),
            Speed::Priority => today.priority,
            Speed::Ultrafast => today.ultrafast,
            Speed::Flex => Some(self.flex),
        };
        let factor = speed.unwrap_or(1.0) * today.us_only.filter(|_| request.us_only).unwrap_or(1.0) / 1e6;
        let at = |tokens: u64, rate: Option<f64>, times_input: f64| {
            tokens as f64 * rate.unwrap_or(rates.input * times_input) * factor
        };
        let for_minutes = request.cache_write_tokens.saturating_sub(request.cache_write_1h_tokens);
        let cache_write_usd =
            at(for_minutes, rates.cache_write, 1.25) + at(request.cache_write_1h_tokens, rates.cache_write_1h, 2.0);
        let others = at(request.input_tokens, None, 1.0)
            + at(request.output_tokens, Some(rates.output), 0.0)
            + at(request.cache_read_tokens, rates.cache_read, 0.1);
        let usd = cache_write_usd + others + request.web_searches as f64 * self.web_search;
        Cost { usd, cache_write_usd, basis: if speed.is_some() { Basis::ListPrice } else { Basis::StandardSpeed } }
    }
}
