//! Splits a file into records and parses them, on all cores when the file is large.

use rayon::prelude::*;
use simd_json::{Buffers, INPUT_PADDING, Tape};

use super::json::Json;
use super::model::Damage;
use super::salvage;

/// The longest real line seen is 1 MB.
pub const MAX_LINE_BYTES: usize = 128 << 20;
/// Real records nest about a dozen levels deep.
pub const MAX_NESTING: usize = 256;
const PARALLEL_FROM_BYTES: usize = 4 << 20;
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_PER_THREAD: usize = 16;
/// Few real transcripts have shorter lines on average. Lists that are sized by it seldom have to move.
pub const SHORT_LINE_BYTES: usize = 1500;

/// Turns one record into whatever a client's reader needs from it. One is made for each chunk.
pub trait Decode {
    type Record: Send;
    fn decode(&mut self, record: Json) -> Option<Self::Record>;
}

struct Chunk<R> {
    records: Vec<(u32, R)>,
    lines: u32,
    damage: Damage,
}

/// Hands over each record with its line number, in file order.
pub fn parse<D: Decode>(
    bytes: &[u8],
    decoder: impl Fn() -> D + Sync,
    mut take: impl FnMut(u32, D::Record) + Send,
) -> Damage {
    let mut damage = Damage::default();
    let mut lines_before = 0u32;
    let mut hand_over = |chunks: Vec<Chunk<D::Record>>| {
        for chunk in chunks {
            damage.absorb(chunk.damage, lines_before);
            chunk.records.into_iter().for_each(|(line, record)| take(lines_before.saturating_add(line), record));
            lines_before = lines_before.saturating_add(chunk.lines);
        }
    };
    let parse = |number: &usize| parse_chunk(chunk(bytes, *number), decoder());
    let numbers: Vec<usize> = (0..bytes.len().div_ceil(CHUNK_BYTES)).collect();
    // A small file stays on this thread, so that a hook which reads one starts no pool.
    if bytes.len() <= PARALLEL_FROM_BYTES {
        numbers.iter().for_each(|number| hand_over(vec![parse(number)]));
        return damage;
    }
    // One wave is handed over while the next is parsed, so that its memory is used again while it is still warm.
    let mut parsed = Vec::new();
    for wave in numbers.chunks(CHUNKS_PER_THREAD * rayon::current_num_threads()) {
        parsed = rayon::join(|| hand_over(parsed), || wave.par_iter().with_max_len(1).map(parse).collect()).1;
    }
    hand_over(parsed);
    damage
}

/// The lines that begin in one stretch of the file. Each chunk finds its own ends, so that no pass comes first.
fn chunk(bytes: &[u8], number: usize) -> &[u8] {
    let from = number * CHUNK_BYTES;
    let to = bytes.len().min((number + 1) * CHUNK_BYTES);
    let line_start = |from: usize, to: usize| memchr::memchr(b'\n', &bytes[from - 1..to]).map(|newline| from + newline);
    let start = if from == 0 { Some(0) } else { line_start(from, to - 1) };
    start.map_or(&[], |start| &bytes[start..line_start(to, bytes.len()).unwrap_or(bytes.len())])
}

pub fn each_line(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
        let (line, rest) = bytes.split_at(end);
        bytes = rest;
        (end > 0).then_some(line)
    })
}

thread_local! {
    /// Its buffers have grown to fit the lines seen so far, which is too costly to repeat for each chunk.
    static SPARE_PARSER: std::cell::Cell<Option<Parser>> = const { std::cell::Cell::new(None) };
}

fn parse_chunk<D: Decode>(bytes: &[u8], mut decoder: D) -> Chunk<D::Record> {
    let records = Vec::with_capacity(CHUNK_BYTES / SHORT_LINE_BYTES);
    let mut chunk = Chunk { records, lines: 0, damage: Damage::default() };
    let mut parser = SPARE_PARSER.take().unwrap_or_default();
    for line in each_line(bytes) {
        chunk.lines = chunk.lines.saturating_add(1);
        let number = chunk.lines;
        let health = parser.line(line, |record| {
            chunk.damage.records += 1;
            chunk.records.extend(decoder.decode(record).map(|record| (number, record)));
        });
        match health {
            Health::Whole => {}
            Health::Repaired => chunk.damage.repaired_lines += 1,
            Health::Torn => chunk.damage.skip(number),
            Health::OverLimit => {
                chunk.damage.over_limit_lines += 1;
                chunk.damage.skip(number);
            }
        }
    }
    SPARE_PARSER.set(Some(parser).filter(|parser| parser.scratch.capacity() <= PARALLEL_FROM_BYTES));
    chunk
}

pub enum Health {
    Whole,
    Repaired,
    /// Some of the line was lost; any whole records beside the damage were still delivered.
    Torn,
    OverLimit,
}

/// Parses line after line into the same buffers.
pub struct Parser {
    scratch: Vec<u8>,
    buffers: Buffers,
    tape: Option<Tape<'static>>,
}

impl Default for Parser {
    fn default() -> Self {
        Parser { scratch: Vec::new(), buffers: Buffers::with_max_depth(16 << 10, MAX_NESTING), tape: None }
    }
}

impl Parser {
    pub fn line(&mut self, line: &[u8], mut take: impl FnMut(Json)) -> Health {
        let line = line.trim_ascii();
        if line.len() > MAX_LINE_BYTES {
            return Health::OverLimit;
        }
        if line.is_empty() || self.object(line, &mut take).is_some() {
            return Health::Whole;
        }
        salvage::line(self, line, take)
    }

    /// Runs `read` on the text if it is exactly one JSON object.
    pub fn object<R>(&mut self, text: &[u8], read: impl FnOnce(Json) -> R) -> Option<R> {
        self.scratch.clear();
        self.scratch.extend_from_slice(text);
        self.scratch.resize(text.len() + INPUT_PADDING, b' ');
        let mut tape = self.tape.take().unwrap_or_else(Tape::null).reset();
        let parsed = simd_json::fill_tape_padded(&mut self.scratch, text.len(), &mut self.buffers, &mut tape);
        let record = Json::new(&tape.0);
        let result = (parsed.is_ok() && record.is_object()).then(|| read(record));
        self.tape = Some(tape.reset());
        result
    }
}

#[test]
fn the_chunks_make_up_the_file() {
    for length in [1, 1000, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 2 * CHUNK_BYTES + 7] {
        let bytes: Vec<u8> =
            (1..=3 * CHUNK_BYTES + 1).map(|at| if at.is_multiple_of(length) { b'\n' } else { b'x' }).collect();
        let chunks: Vec<&[u8]> = (0..4).map(|number| chunk(&bytes, number)).filter(|chunk| !chunk.is_empty()).collect();
        assert!(
            chunks.concat() == bytes && chunks.iter().rev().skip(1).all(|chunk| chunk.ends_with(b"\n")),
            "{length}"
        );
    }
}
