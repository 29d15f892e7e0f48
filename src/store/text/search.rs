//! Ranked search. There is no query syntax beyond quotes, so nothing that is typed can be a syntax error.

use std::ops::Bound;

use anyhow::{Context, Result};
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;
use tantivy::collector::{Collector, SegmentCollector};
use tantivy::columnar::Column;
use tantivy::query::{BooleanQuery, ConstScoreQuery, Occur, PhraseQuery, Query, RangeQuery, TermQuery, TermSetQuery};
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::{DocAddress, DocId, Score, Searcher, SegmentReader, TantivyDocument, Term};

pub use super::query::{Found, Hit, Search};
use super::words::{folded, words};
use super::{Kind, TextIndex, orphans, snippet, writer};
use crate::model::Ref;
use crate::store::filter::Scope;
use crate::store::{Catalog, Projects};
use crate::support::failure::could_not_run;

/// Double quotes make a phrase of several words. So does punctuation: `src/main.rs` is one phrase.
pub fn phrases(typed: &str) -> Vec<String> {
    let split = |(index, part): (usize, &str)| {
        if index % 2 == 1 { vec![part.to_owned()] } else { part.split_whitespace().map(str::to_owned).collect() }
    };
    typed.split('"').enumerate().flat_map(split).filter(|phrase| words(phrase).next().is_some()).collect()
}

pub fn search(catalog: &Catalog, search: &Search) -> Result<Found> {
    if search.phrases.is_empty() {
        return Err(could_not_run(
            "there is no word to search for",
            "Give letters or digits; punctuation is not indexed, nor is a word of over 64 bytes.",
        ));
    }
    // Damage deep inside a segment shows only now, and tantivy may report it by panicking.
    let attempt = |text: TextIndex| {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| text.search(catalog, search)))
            .ok()
            .context("the text index is damaged")?
    };
    attempt(writer::for_reading(catalog)?).or_else(|_| attempt(writer::repaired(catalog)?))
}

impl TextIndex {
    fn search(&self, catalog: &Catalog, search: &Search) -> Result<Found> {
        let searcher = self.index.reader_builder().reload_policy(tantivy::ReloadPolicy::Manual).try_into()?.searcher();
        let projects = catalog.projects();
        let mut clauses: Vec<(Occur, Box<dyn Query>)> =
            search.phrases.iter().map(|phrase| (Occur::Must, self.phrase(phrase))).collect();
        if search.phrases.len() > 1 {
            // The words as they were typed, side by side, rank above the same words far apart.
            clauses.push((Occur::Should, self.phrase(&search.phrases.join(" "))));
        }
        let restrictions = self.restrictions(search, &searcher, projects)?;
        clauses.extend(
            restrictions.into_iter().map(|query| (Occur::Must, Box::new(ConstScoreQuery::new(query, 0.0)) as _)),
        );
        let foreign: Vec<Term> = self
            .contents
            .threads
            .keys()
            .filter(|id| !catalog.admits(**id))
            .map(|&id| Term::from_field_u64(self.fields.file, id))
            .collect();
        if !foreign.is_empty() {
            clauses.push((Occur::MustNot, Box::new(TermSetQuery::new(foreign))));
        }
        let wanted: Vec<Vec<String>> = search.phrases.iter().map(|phrase| parts(phrase)).collect();
        let best = searcher.search(&BooleanQuery::new(clauses), &BestOfEachText)?;
        let mut orphans = orphans::hits(catalog, search, &wanted, &searcher, self.fields.text)?;
        orphans.retain(|digest, _| !best.contains_key(digest));
        let mut best: Vec<(u64, Best)> = best.into_iter().collect();
        let total = best.len();
        let by_rank = |(a_text, a): &(u64, Best), (b_text, b): &(u64, Best)| {
            b.score.total_cmp(&a.score).then_with(|| (b.at, a_text).cmp(&(a.at, b_text)))
        };
        if search.limit < total {
            best.select_nth_unstable_by(search.limit, by_rank);
            best.truncate(search.limit);
        }
        best.sort_unstable_by(by_rank);
        let hit = |(_, best): &(u64, Best)| {
            let document: TantivyDocument = searcher.doc(best.address)?;
            let text = |field| document.get_first(field).and_then(|value| value.as_str());
            let reference = text(self.fields.reference).and_then(Ref::parse).context("a document has no REF")?;
            let file = document.get_first(self.fields.file).and_then(|value| value.as_u64());
            let (snippet, highlights) = snippet::around(text(self.fields.text).unwrap_or_default(), &wanted);
            Ok(Hit {
                session: reference.session.clone(),
                reference,
                at: best.at.and_then(|millis| Timestamp::from_millisecond(millis).ok()),
                project: text(self.fields.cwd).map(|cwd| projects.of(cwd)),
                kind: text(self.fields.kind).unwrap_or_default().parse()?,
                tool: text(self.fields.tool).map(str::to_owned),
                snippet,
                highlights,
                copies: best.copies,
                archived: file.is_some_and(|thread| catalog.is_archived(thread)),
                only_prompts: false,
                score: best.score,
            })
        };
        let mut hits: Vec<Hit> = best.par_iter().map(hit).collect::<Result<_>>()?;
        let total = total + orphans.len();
        hits.extend(orphans.into_values());
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.at.cmp(&a.at)));
        hits.truncate(search.limit);
        Ok(Found { total, hits })
    }

    fn phrase(&self, phrase: &str) -> Box<dyn Query> {
        let term = |word: &str| Term::from_field_text(self.fields.text, word);
        let single = |word: &str| Box::new(TermQuery::new(term(word), IndexRecordOption::WithFreqs)) as Box<dyn Query>;
        match parts(phrase).as_slice() {
            [word] => single(word),
            parts => {
                let in_order = Box::new(PhraseQuery::new(parts.iter().map(|part| term(part)).collect()));
                Box::new(BooleanQuery::union(vec![in_order, single(&folded(phrase))]))
            }
        }
    }

    fn restrictions(&self, search: &Search, searcher: &Searcher, projects: &Projects) -> Result<Vec<Box<dyn Query>>> {
        let (fields, filter) = (&self.fields, search.filter);
        let any_of = |field: Field, values: Vec<String>| {
            Box::new(TermSetQuery::new(values.iter().map(|value| Term::from_field_text(field, value))))
                as Box<dyn Query>
        };
        let known = |field: Field, wanted: &dyn Fn(&str) -> bool| -> Result<Box<dyn Query>> {
            let mut values = Vec::new();
            for segment in searcher.segment_readers() {
                let index = segment.inverted_index(field)?;
                let mut terms = index.terms().stream()?;
                while let Some((value, _)) = terms.next() {
                    values.extend(std::str::from_utf8(value).ok().filter(|value| wanted(value)).map(str::to_owned));
                }
            }
            Ok(any_of(field, values))
        };
        let mut all = Vec::new();
        all.extend(
            (!search.kinds.is_empty()).then(|| any_of(fields.kind, search.kinds.iter().map(Kind::to_string).collect())),
        );
        all.extend(filter.agent.map(|agent| any_of(fields.agent, vec![agent.to_string()])));
        all.extend(search.tool.map(|tool| known(fields.tool, &|name| name.eq_ignore_ascii_case(tool))).transpose()?);
        if !matches!(filter.scope, Scope::Everywhere) {
            all.push(known(fields.cwd, &|cwd| filter.admits_folder(Some(cwd), projects))?);
        }
        if filter.since.or(filter.until).is_some() {
            let term = |at: Timestamp| Term::from_field_i64(fields.at, at.as_millisecond());
            let since = filter.since.map(term).map_or(Bound::Unbounded, Bound::Included);
            let until = filter.until.map(term).map_or(Bound::Unbounded, Bound::Excluded);
            all.push(Box::new(RangeQuery::new(since, until)));
        }
        Ok(all)
    }
}

fn parts(phrase: &str) -> Vec<String> {
    words(phrase).filter(|word| !word.joined).map(|word| folded(&phrase[word.range])).collect()
}

#[derive(Clone, Copy)]
struct Best {
    score: Score,
    at: Option<i64>,
    address: DocAddress,
    copies: usize,
}

/// Keeps, of all documents with one text, the best and then the newest.
struct BestOfEachText;

struct InSegment {
    segment: u32,
    digest: Column<u64>,
    weight: Column<u64>,
    at: Option<Column<i64>>,
    best: HashMap<u64, Best>,
}

fn offer(all: &mut HashMap<u64, Best>, digest: u64, offered: Best) {
    let best = all.entry(digest).or_insert(Best { copies: 0, ..offered });
    let copies = best.copies + offered.copies;
    *best = Best { copies, ..if (offered.score, offered.at) > (best.score, best.at) { offered } else { *best } };
}

impl Collector for BestOfEachText {
    type Fruit = HashMap<u64, Best>;
    type Child = InSegment;

    fn for_segment(&self, segment: u32, reader: &SegmentReader) -> tantivy::Result<InSegment> {
        let fast = reader.fast_fields();
        Ok(InSegment {
            segment,
            digest: fast.u64("digest")?,
            weight: fast.u64("weight")?,
            at: fast.column_opt("at")?,
            best: HashMap::default(),
        })
    }

    fn requires_scoring(&self) -> bool {
        true
    }

    fn merge_fruits(&self, segments: Vec<Self::Fruit>) -> tantivy::Result<Self::Fruit> {
        let mut segments = segments.into_iter();
        let mut all = segments.next().unwrap_or_default();
        segments.flatten().for_each(|(digest, best)| offer(&mut all, digest, best));
        Ok(all)
    }
}

impl SegmentCollector for InSegment {
    type Fruit = HashMap<u64, Best>;

    fn collect(&mut self, document: DocId, score: Score) {
        let score = score * self.weight.first(document).unwrap_or(100) as f32 / 100.0;
        let best = Best {
            score,
            at: self.at.as_ref().and_then(|at| at.first(document)),
            address: DocAddress::new(self.segment, document),
            copies: 1,
        };
        offer(&mut self.best, self.digest.first(document).unwrap_or(0), best);
    }

    fn harvest(self) -> Self::Fruit {
        self.best
    }
}
