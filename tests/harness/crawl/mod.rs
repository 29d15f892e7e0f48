//! `crawl`: which prompts are corrections, and what is to be learnt from what repeats.

mod hits;
mod remedies;
mod repeats;
