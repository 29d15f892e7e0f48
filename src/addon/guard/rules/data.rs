//! Commands that destroy a database, a volume, a bucket, a cloud stack or a hosted repository.

use super::destroyers::{self, CARRIERS, HARMLESS, QUERY_PROGRAMS};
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

const COMMANDS: [(&Rule, &[&str]); 5] = [
    (&DATABASE, destroyers::DATABASE),
    (&VOLUME, destroyers::VOLUME),
    (&BUCKET, destroyers::BUCKET),
    (&STACK, destroyers::STACK),
    (&REPOSITORY, destroyers::REPOSITORY),
];

fn check(case: &Case, found: &mut Findings) {
    for command in case.commands() {
        let words: Vec<String> = [&command.program]
            .into_iter()
            .chain(command.args.iter().map(|word| &word.text))
            .map(|word| word.to_lowercase())
            .collect();
        let is_carrier = CARRIERS.iter().any(|carrier| fits(carrier, &words[0]));
        let lines = || (0..if is_carrier { words.len() } else { 1 }).map(|start| &words[start..]);
        let is_run = |pattern: &&str| lines().any(|line| is_an_instance(pattern, line));
        let listed = COMMANDS.iter().find(|(_, patterns)| patterns.iter().any(is_run)).map(|(rule, _)| *rule);
        let queries = || {
            lines().any(|line| QUERY_PROGRAMS.contains(&line[0].as_str()))
                && sends_a_destroying_statement(case, command)
        };
        if let Some(rule) = listed.or_else(|| queries().then_some(&DATABASE))
            && !is_harmless(command, &words)
        {
            found.flag(rule, command.line());
        }
    }
}

fn is_harmless(command: &Command, words: &[String]) -> bool {
    let settings = command.assignments.iter().map(|(name, value)| format!("{name}={}", value.text).to_lowercase());
    words.iter().cloned().chain(settings).any(|word| HARMLESS.iter().any(|it| fits(it, &word)))
}

fn fits(choices: &str, word: &str) -> bool {
    choices
        .split('|')
        .any(|choice| if choice.contains(['*', '?']) { paths::matches(choice, word) } else { choice == word })
}

fn is_an_instance(pattern: &str, line: &[String]) -> bool {
    let program = paths::file_name(&line[0]);
    // Splitting every pattern for every command would show in a hook's time.
    if !pattern.contains(program) {
        return false;
    }
    let mut wanted = pattern.split(' ');
    let mut later = line[1..].iter();
    wanted.next().is_some_and(|choices| fits(choices, program))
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
