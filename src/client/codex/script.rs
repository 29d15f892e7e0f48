//! In code mode the model calls its tools from JavaScript. This finds those calls in the source, and runs nothing.

use std::cell::RefCell;

use foldhash::HashMap;
use serde_json::Value;
use tree_sitter::{Node, Parser};

/// Arguments that nest deeper than this count as computed.
const MAX_DEPTH: usize = 24;

/// One `tools.NAME(…)`.
pub struct Invocation {
    pub tool: String,
    /// What only a run could tell stands as `${source}`.
    pub argument: Value,
}

/// In the order in which they are written.
pub fn invocations(source: &str) -> Vec<Invocation> {
    thread_local! {
        static PARSER: RefCell<Parser> = RefCell::default();
    }
    let tree = PARSER.with_borrow_mut(|parser| {
        parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).ok()?;
        parser.parse(source, None)
    });
    let Some(tree) = tree else { return Vec::new() };
    let mut script = Script { source, constants: HashMap::default() };
    let mut found = Vec::new();
    let mut cursor = tree.walk();
    for index in 0..tree.root_node().descendant_count() {
        cursor.goto_descendant(index);
        script.note_constant(cursor.node());
        found.extend(script.invocation(cursor.node()));
    }
    found
}

/// Whether a part of this argument's text is a stand-in for what was computed.
pub fn is_computed(text: &str) -> bool {
    text.contains(COMPUTED)
}

/// The text as it is shown, with `${source}` for each computed part.
pub fn readable(text: &str) -> String {
    text.replace(COMPUTED, "")
}

/// Sets a stand-in apart from a shell's own `${…}`. It is a noncharacter, which no real text holds.
const COMPUTED: char = '\u{FDD0}';

struct Script<'s> {
    source: &'s str,
    constants: HashMap<&'s str, Value>,
}

impl<'s> Script<'s> {
    fn text(&self, node: Node) -> &'s str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn note_constant(&mut self, node: Node) {
        if node.kind() != "lexical_declaration" || !self.text(node).starts_with("const") {
            return;
        }
        for declarator in children(node) {
            if let Some((name, value)) =
                declarator.child_by_field_name("name").zip(declarator.child_by_field_name("value"))
            {
                // Constants made of constants could double in size at each line.
                let value = Some(self.value(value, 0)).filter(|value| value.to_string().len() <= 2 * self.source.len());
                self.constants.extend(value.map(|value| (self.text(name), value)));
            }
        }
    }

    fn invocation(&self, node: Node) -> Option<Invocation> {
        let function = node.child_by_field_name("function").filter(|_| node.kind() == "call_expression")?;
        function.child_by_field_name("object").filter(|object| self.text(*object) == "tools")?;
        let tool = self.text(function.child_by_field_name("property")?).to_owned();
        let argument = children(node.child_by_field_name("arguments")?).next();
        Some(Invocation { tool, argument: argument.map_or(Value::Null, |argument| self.value(argument, 0)) })
    }

    fn value(&self, node: Node, depth: usize) -> Value {
        let literal = (depth < MAX_DEPTH).then(|| self.literal(node, depth + 1)).flatten();
        literal.unwrap_or_else(|| format!("{COMPUTED}${{{}}}", self.text(node)).into())
    }

    fn literal(&self, node: Node, depth: usize) -> Option<Value> {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "string" | "template_string" => Some(self.string(node, depth, unescape)?.into()),
            "call_expression" if self.text(field("function")?) == "String.raw" => {
                Some(self.string(field("arguments")?, depth, str::to_owned)?.into())
            }
            "binary_expression" if self.text(field("operator")?) == "+" => {
                let (left, right) = (self.value(field("left")?, depth), self.value(field("right")?, depth));
                Some([left.as_str()?, right.as_str()?].concat().into())
            }
            "number" | "true" | "false" | "null" => serde_json::from_str(self.text(node)).ok(),
            "identifier" | "shorthand_property_identifier" => self.constants.get(self.text(node)).cloned(),
            "array" => Some(children(node).map(|item| self.value(item, depth)).collect()),
            "object" => Some(children(node).filter_map(|property| self.property(property, depth)).collect()),
            _ => None,
        }
    }

    fn property(&self, node: Node, depth: usize) -> Option<(&'s str, Value)> {
        match node.kind() {
            "shorthand_property_identifier" => Some((self.text(node), self.value(node, depth))),
            _ => {
                let key = self.text(node.child_by_field_name("key")?).trim_matches(['"', '\'']);
                Some((key, self.value(node.child_by_field_name("value")?, depth)))
            }
        }
    }

    /// The text between the quotes, with what a template puts into it.
    fn string(&self, node: Node, depth: usize, read: fn(&str) -> String) -> Option<String> {
        let mut text = String::new();
        let mut from = node.start_byte() + 1;
        for gap in children(node).filter(|part| part.kind() == "template_substitution") {
            text += &read(self.source.get(from..gap.start_byte())?);
            match self.value(children(gap).next()?, depth) {
                Value::String(inserted) => text += &inserted,
                other => text += &other.to_string(),
            }
            from = gap.end_byte();
        }
        Some(text + &read(self.source.get(from..node.end_byte().checked_sub(1)?)?))
    }
}

fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let all: Vec<Node> = node.named_children(&mut node.walk()).collect();
    all.into_iter().filter(|child| child.kind() != "comment")
}

/// Resolves JavaScript's backslashes, which include JSON's.
pub fn unescape(written: &str) -> String {
    let escape = regex!(r"(?s)(?:\\u[0-9a-fA-F]{4})+|\\u\{([0-9a-fA-F]+)\}|\\x([0-9a-fA-F]{2})|\\(.)");
    let resolve = |found: &regex::Captures| match (found.get(1).or(found.get(2)), found.get(3)) {
        (Some(hex), _) => u32::from_str_radix(hex.as_str(), 16).ok().and_then(char::from_u32).into_iter().collect(),
        (_, Some(letter)) => match letter.as_str() {
            "n" => "\n",
            "t" => "\t",
            "r" => "\r",
            "b" => "\u{8}",
            "f" => "\u{c}",
            "v" => "\u{b}",
            "0" => "\0",
            "\n" => "",
            itself => itself,
        }
        .to_owned(),
        _ => serde_json::from_str(&format!("\"{}\"", &found[0])).unwrap_or_else(|_| "\u{FFFD}".to_owned()),
    };
    escape.replace_all(written, resolve).into_owned()
}
