//! Commands that destroy a database, a volume, a bucket, a cloud stack or a hosted repository.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::addon::guard::{Case, Findings, Rule};
use crate::shell::Command;
use crate::support::paths;

guard! { "data":
    DATABASE = Ask "database" "this destroys data in a database, and git cannot bring it back.";
    VOLUME = Ask "volume" "this destroys a volume with all that it holds. Containers can be stopped and removed without it.";
    BUCKET = Ask "bucket" "this deletes a bucket, or many of its objects.";
    STACK = Ask "stack" "this tears down what runs in the cloud, often with its data.";
    REPOSITORY = Ask "repository" "this deletes a hosted repository, with its issues and pull requests.";
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Destroyers {
    carriers: Vec<String>,
    harmless: Vec<String>,
    query_programs: Vec<String>,
    /// By the name of their rule.
    commands: BTreeMap<String, Vec<String>>,
}

static KNOWN: LazyLock<Destroyers> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../../data/destroyers.toml")).expect("the embedded list is valid")
});

fn check(case: &Case, found: &mut Findings) {
    for command in case.commands() {
        let words: Vec<String> = [&command.program]
            .into_iter()
            .chain(command.args.iter().map(|word| &word.text))
            .map(|word| word.to_lowercase())
            .collect();
        let settings = command.assignments.iter().map(|(name, value)| format!("{name}={}", value.text).to_lowercase());
        if words
            .iter()
            .cloned()
            .chain(settings)
            .any(|word| KNOWN.harmless.iter().any(|it| fits(&it.to_lowercase(), &word)))
        {
            continue;
        }
        let is_carrier = KNOWN.carriers.iter().any(|carrier| fits(carrier, &words[0]));
        let lines = || (0..if is_carrier { words.len() } else { 1 }).map(|start| &words[start..]);
        let is_one_of = |rule: &&&Rule| {
            let patterns = KNOWN.commands.get(rule.id.trim_start_matches("data.")).into_iter().flatten();
            patterns.into_iter().any(|pattern| lines().any(|line| is_an_instance(pattern, line)))
        };
        let queries = || {
            lines().any(|line| KNOWN.query_programs.contains(&line[0])) && sends_a_destroying_statement(case, command)
        };
        if let Some(rule) = GUARD.rules.iter().find(is_one_of).copied().or_else(|| queries().then_some(&DATABASE)) {
            found.flag(rule, command.line());
        }
    }
}

fn fits(choices: &str, word: &str) -> bool {
    choices
        .split('|')
        .any(|choice| if choice.contains(['*', '?']) { paths::matches(choice, word) } else { choice == word })
}

fn is_an_instance(pattern: &str, line: &[String]) -> bool {
    let mut wanted = pattern.split(' ');
    let mut later = line[1..].iter();
    wanted.next().is_some_and(|program| fits(program, paths::file_name(&line[0])))
        && wanted.all(|choices| match choices.starts_with('-') {
            true => line.iter().any(|word| fits(choices, word)),
            false => later.any(|word| fits(choices, word)),
        })
}

fn sends_a_destroying_statement(case: &Case, client: &Command) -> bool {
    let is_throwaway = |path: &str| path == ":memory:" || super::rm::is_temporary(path);
    if client.is(&["sqlite3", "duckdb"]) && client.args.iter().any(|word| is_throwaway(&word.text)) {
        return false;
    }
    let feeding = case.script.upstream(client).filter(|source| source.is(&["cat", "echo", "printf"]));
    let mut texts = feeding.chain([client]).flat_map(|command| command.args.iter().chain(command.input_text()));
    texts.any(|word| destroys(&word.text))
}

fn destroys(statements: &str) -> bool {
    // An option such as `--command=` is no comment, and what a string only mentions is not done.
    let statements = regex!(r"^-(?:-[a-z]+=|[ce])").replace(statements, "");
    let code = regex!(r"'[^']*'|--[^\n]*").replace_all(&statements, " ");
    let destroying = regex!(
        r#"(?ix-u) \b drop \s+ (?:database|schema|table|keyspace|column) \b
            | (?:^|;) \s* truncate \s+ [a-z_"`]
            | \b delete \s+ from \s+ [\w."`]+ \s* (?:;|$)
            | \. (?:dropDatabase|drop) \( \s* \) | \. (?:deleteMany|remove) \( \s* (?:\{\s*\})? \s* \)"#
    );
    destroying.is_match(&code)
}
