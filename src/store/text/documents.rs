//! What the text index holds: one document for each prompt, reply, command and output.

use tantivy::TantivyDocument;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions,
};

use crate::model::{Event, EventKind, Outcome, PromptKind, Transcript};
use crate::support::text;

pub const TOKENIZER: &str = "words";
pub const TYPED_WEIGHT: u64 = 160;

named_enum! {
    #[derive(clap::ValueEnum)]
    pub enum Kind { Prompt, Reply, Command, Output }
}

pub struct Fields {
    pub text: Field,
    pub file: Field,
    pub line: Field,
    pub at: Field,
    pub kind: Field,
    pub tool: Field,
    pub agent: Field,
    pub cwd: Field,
    pub reference: Field,
    /// Equal for equal texts, so that copies fold into one hit.
    digest: Field,
    /// In percent: what a person said counts for more than what a tool printed.
    weight: Field,
}

pub fn schema() -> (Schema, Fields) {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default()
        .set_tokenizer(TOKENIZER)
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let fields = Fields {
        text: schema.add_text_field("text", TextOptions::default().set_indexing_options(indexing).set_stored()),
        file: schema.add_u64_field("file", INDEXED | STORED),
        line: schema.add_u64_field("line", FAST),
        at: schema.add_i64_field("at", FAST | STORED),
        kind: schema.add_text_field("kind", STRING | STORED),
        tool: schema.add_text_field("tool", STRING | STORED),
        agent: schema.add_text_field("agent", STRING),
        cwd: schema.add_text_field("cwd", STRING | STORED),
        reference: schema.add_text_field("ref", STORED),
        digest: schema.add_u64_field("digest", FAST),
        weight: schema.add_u64_field("weight", FAST),
    };
    (schema.build(), fields)
}

fn texts(event: &Event) -> Vec<(Kind, u64, &str)> {
    match &event.kind {
        EventKind::Prompt(prompt) if prompt.kind.is_human() => vec![(Kind::Prompt, TYPED_WEIGHT, &prompt.text)],
        EventKind::Prompt(prompt) if prompt.is_request() => vec![(Kind::Prompt, 90, &prompt.text)],
        EventKind::Prompt(prompt) if prompt.kind != PromptKind::Injected => vec![(Kind::Output, 60, &prompt.text)],
        EventKind::Reply { text, .. } => vec![(Kind::Reply, 120, text)],
        EventKind::Summary(text) => vec![(Kind::Reply, 80, text)],
        EventKind::ApiError(error) => vec![(Kind::Output, 60, &error.text)],
        EventKind::Call(call) => {
            // What a tool says after an edit or a task update only repeats its input.
            let echoes = call.outcome == Outcome::Ok
                && matches!(call.action, crate::model::Action::Change | crate::model::Action::Tasks(_));
            let input = if call.input.is_empty() { call.subject() } else { &call.input };
            vec![(Kind::Command, 90, input), (Kind::Output, 70, if echoes { "" } else { &call.output })]
        }
        _ => Vec::new(),
    }
}

pub fn of<'a>(
    transcript: &'a Transcript,
    file: u64,
    from_line: u32,
    fields: &'a Fields,
) -> impl Iterator<Item = TantivyDocument> + 'a {
    let document = move |event: &Event, (kind, weight, content): (Kind, u64, &str)| {
        let mut document = TantivyDocument::new();
        document.add_text(fields.text, content);
        document.add_u64(fields.file, file);
        document.add_u64(fields.line, event.mark.line.into());
        document.add_text(fields.kind, <&str>::from(kind));
        document.add_text(fields.agent, transcript.client.0);
        document.add_text(fields.reference, transcript.reference(&event.mark).to_string());
        document.add_u64(fields.digest, text::hash(content));
        document.add_u64(fields.weight, weight - u64::from(event.mark.relayed || event.mark.copied));
        if let Some(at) = event.mark.at {
            document.add_i64(fields.at, at.as_millisecond());
        }
        if let Some(call) = event.call() {
            document.add_text(fields.tool, &call.tool);
        }
        if let Some(cwd) = event.mark.cwd.as_ref().or(transcript.cwd.as_ref()) {
            document.add_text(fields.cwd, cwd);
        }
        document
    };
    let events = transcript.events.iter().filter(move |event| event.mark.line >= from_line);
    events.flat_map(move |event| {
        texts(event)
            .into_iter()
            .filter(|(.., content)| !content.trim().is_empty())
            .map(move |piece| document(event, piece))
    })
}
