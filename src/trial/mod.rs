//! Paired trials: running an experiment, and judging any file of results.

pub mod analysis;
pub mod experiment;
pub mod results;
pub mod run;
pub mod sheet;
pub mod statistics;
