//! Ranks families against a new lapse: BM25 over each family's joined text, in an index built on the spot.

use anyhow::Result;
use serde::Serialize;
use tantivy::collector::TopDocs;
use tantivy::query::BooleanQuery;
use tantivy::schema::{IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Language, Stemmer, TextAnalyzer, WhitespaceTokenizer};
use tantivy::{Index, Term, doc};

use super::{Family, Lapse};
use crate::shell::effects::among;
use crate::store::text::words::words;
use crate::support::tally;
use crate::support::text::is_unspaced_script;

const FILLER: &str = "a about after all also an and any are as at be because been before but by did do for from had \
                      has have i if in into is it its me my no not of on one or our so than that the their them then \
                      there they this to too was we were what when which while who with would you your";
/// A family is alike when it has this share of the new lapse's words, and at least two.
const ALIKE: f64 = 0.25;

#[derive(Serialize)]
pub struct Similar {
    pub name: String,
    pub score: f32,
    /// Close enough that the writer should choose before a new family is founded.
    pub alike: bool,
    pub lapses: usize,
    pub latest: String,
}

/// Words that carry meaning. Scripts without spaces give overlapping pairs of characters.
pub fn key_words(text: &str) -> Vec<String> {
    let parts: Vec<std::ops::Range<usize>> = words(text).filter(|word| !word.joined).map(|word| word.range).collect();
    let is_unspaced = |range: &std::ops::Range<usize>| text[range.clone()].starts_with(is_unspaced_script);
    let word = |(position, range): (usize, &std::ops::Range<usize>)| {
        let next =
            parts.get(position + 1).filter(|next| is_unspaced(range) && is_unspaced(next) && next.start == range.end);
        text[range.start..next.unwrap_or(range).end].to_lowercase()
    };
    parts.iter().enumerate().map(word).filter(|word| !among(FILLER, word)).collect()
}

/// What was done wrong says more about the kind of mistake than what came of it, so it counts twice.
fn description(lapse: &Lapse) -> String {
    key_words(&format!("{0} {0} {1}", lapse.what(), lapse.consequence)).join(" ")
}

fn stems(analyzer: &mut TextAnalyzer, text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    analyzer.token_stream(text).process(&mut |token| stems.push(token.text.clone()));
    stems
}

pub fn rank(families: &[Family], new: &Lapse, limit: usize) -> Result<Vec<Similar>> {
    let mut analyzer =
        TextAnalyzer::builder(WhitespaceTokenizer::default()).filter(Stemmer::new(Language::English)).build();
    let mut schema = Schema::builder();
    let field = schema.add_text_field(
        "text",
        TextOptions::default().set_indexing_options(
            TextFieldIndexing::default().set_tokenizer("stems").set_index_option(IndexRecordOption::WithFreqs),
        ),
    );
    let index = Index::create_in_ram(schema.build());
    index.tokenizers().register("stems", analyzer.clone());
    let texts: Vec<String> = families
        .iter()
        .map(|family| {
            family
                .lapses
                .iter()
                .map(|lapse| description(lapse))
                .chain(key_words(&family.name))
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect();
    let mut writer = index.writer_with_num_threads(1, 15_000_000)?;
    texts.iter().try_for_each(|text| writer.add_document(doc!(field => text.as_str())).map(drop))?;
    writer.commit()?;
    let wanted = stems(&mut analyzer, &description(new));
    let query =
        BooleanQuery::new_multiterms_query(wanted.iter().map(|stem| Term::from_field_text(field, stem)).collect());
    let best = index
        .reader()?
        .searcher()
        .search(&query, &TopDocs::with_limit(limit.clamp(1, families.len().max(1))).order_by_score())?;
    let wanted = tally::distinct(wanted);
    let similar = |(score, address): (f32, tantivy::DocAddress)| {
        let family = families.get(address.doc_id as usize)?;
        let text = texts.get(address.doc_id as usize)?;
        let shared = tally::distinct(stems(&mut analyzer, text)).iter().filter(|stem| wanted.contains(stem)).count();
        let alike = shared >= 2.min(wanted.len()) && shared as f64 >= ALIKE * wanted.len() as f64;
        Some(Similar {
            name: family.name.clone(),
            score,
            alike,
            lapses: family.lapses.len(),
            latest: family.lapses.last()?.what(),
        })
    };
    Ok(best.into_iter().filter_map(similar).collect())
}
