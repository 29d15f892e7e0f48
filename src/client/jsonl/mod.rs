//! Reading JSON Lines: fast when they are whole, and forgiving when they are not.

pub mod json;
pub mod lines;
pub mod parser;
pub mod salvage;
