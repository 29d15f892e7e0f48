//! Keeps one of each row that forks, relays or a second folder have copied.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt};
use jiff::Timestamp;

use super::Row;
use super::rows::{Request, Thread};

/// The owner is the first-hand witness, else the thread whose own events begin first, else the lowest id.
pub fn merge<R: Row>(mut rows: Vec<R>, threads: &[Thread], absorb: impl Fn(&mut R, &R)) -> Vec<R> {
    let mut first: HashMap<u64, usize> = HashMap::with_capacity(rows.len());
    let mut shared: HashMap<usize, Vec<usize>> = HashMap::default();
    for (index, row) in rows.iter().enumerate() {
        match first.entry(row.place().id) {
            Entry::Vacant(entry) => drop(entry.insert(index)),
            Entry::Occupied(entry) => shared.entry(*entry.get()).or_insert_with(|| vec![*entry.get()]).push(index),
        }
    }
    let mut dropped = vec![false; rows.len()];
    shared.values().flatten().for_each(|&index| dropped[index] = true);
    let mut own_start: Vec<Option<Timestamp>> = vec![None; threads.len()];
    for place in rows.iter().zip(&dropped).filter(|(_, shared)| !**shared).map(|(row, _)| row.place()) {
        own_start[place.thread] = own_start[place.thread].into_iter().chain(place.at).min();
    }
    for mut copies in shared.into_values() {
        copies.sort_by_key(|&index| {
            let place = rows[index].place();
            (
                place.secondhand,
                threads[place.thread].forked_from.is_some(),
                own_start[place.thread],
                place.thread,
                place.line,
            )
        });
        dropped[copies[0]] = false;
        for &copy in &copies[1..] {
            if let Ok([owner, copy]) = rows.get_disjoint_mut([copies[0], copy]) {
                absorb(owner, copy);
            }
        }
    }
    let mut is_dropped = dropped.into_iter();
    rows.retain(|_| is_dropped.next() == Some(false));
    rows
}

pub fn largest_counts(owner: &mut Request, copy: &Request) {
    if copy.place.secondhand < 2 || owner.place.secondhand == 2 {
        owner.input_tokens = owner.input_tokens.max(copy.input_tokens);
        owner.output_tokens = owner.output_tokens.max(copy.output_tokens);
        owner.cache_read_tokens = owner.cache_read_tokens.max(copy.cache_read_tokens);
        owner.cache_write_tokens = owner.cache_write_tokens.max(copy.cache_write_tokens);
        owner.cache_write_1h_tokens = owner.cache_write_1h_tokens.max(copy.cache_write_1h_tokens);
        owner.output_final |= copy.output_final;
    }
}
