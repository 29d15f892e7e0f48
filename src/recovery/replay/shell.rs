//! What a shell call did to files, or may have. A program is taken to change things unless it is known not to.

use super::step::{Reach, What};
use crate::activity::ParsedCall;
use crate::model::Outcome;
use crate::shell::effects::{self, Effect, among};
use crate::shell::{Arguments, Command, Runs, Script, Word, family};
use crate::support::text;

/// They may write, but not into source files.
const LEAVE_SOURCES_ALONE: &str = "chmod chown cp curl dd gh install kill kubectl ln mkdir mktemp mv mypy open ping \
                                   pkill pyright rm rmdir shellcheck tee touch trash truncate tsc unlink wget";
const BUILDS: [&str; 12] = [
    "cargo build",
    "cargo check",
    "cargo clippy",
    "cargo doc",
    "go build",
    "go vet",
    "ruff check",
    "mix compile",
    "mix credo",
    "ty check",
    "openssl rand",
    "docker ps",
];
const GIT_LEAVES_FILES_ALONE: &str = "add branch config fetch init notes push reflog remote tag";
const FIXING_FLAGS: &str = "--fix --write --update -u --updateSnapshot --snapshot-update --bless";

pub fn effects<'s>(parsed: &ParsedCall) -> Vec<(Reach, What<'s>)> {
    let call = parsed.call;
    let Some(script) = &parsed.script else {
        return vec![(Reach::Anything, What::Doubt("a command that could not be parsed".into()))];
    };
    let complained = ["No such file or directory", "Permission denied", "Read-only file system", "cannot overwrite"]
        .iter()
        .any(|sign| call.output.contains(sign));
    let went_well = call.outcome == Outcome::Ok && !complained && !call.in_background;
    script.commands.iter().flat_map(|command| of_command(script, command, went_well, &call.output)).collect()
}

fn of_command<'s>(script: &Script, command: &Command, went_well: bool, output: &str) -> Vec<(Reach, What<'s>)> {
    let doubt = || What::Doubt(format!("`{}`", text::clip(&text::one_line(&command.line()), 50)));
    let may_decline = command.is(&["mv", "rm"]) && command.arguments("").has("-n -i -u --no-clobber --update");
    let is_certain = went_well && command.runs != Runs::Perhaps && !command.may_be_elsewhere && !may_decline;
    let mut found = Vec::new();
    for write in effects::writes(script, command) {
        let reach = || reach(command, &write.target);
        let path = command.path(&write.target);
        match (write.effect, write.content.zip(path.clone().filter(|_| write.target.is_exact()))) {
            (Effect::Replace, Some((content, path))) => found.push((Reach::Path(path), What::Written(content))),
            (Effect::Append, Some((content, path))) => found.push((Reach::Path(path), What::Appended(content))),
            (Effect::Remove | Effect::Move, _) => {
                found.push((reach(), if is_certain && path.is_some() { What::Removed } else { What::PerhapsRemoved }));
                continue;
            }
            _ if command.is(&["touch"]) => continue,
            _ => found.push((reach(), doubt())),
        }
        if !is_certain {
            found.push((reach(), What::Doubt("a command that may not have run to its end".into())));
        }
    }
    if let Some((source, target)) = effects::copied_file(command).filter(|_| is_certain) {
        found.push((Reach::Path(target), What::Copied(source)));
    }
    if command.is(&["ln"]) {
        found.extend(effects::copied(command).0.into_iter().map(|source| (by_name(source), What::Linked)));
    }
    if command.is_under("xargs") && command.is(&["rm", "unlink", "tee", "truncate"]) {
        found.push((Reach::Anything, if command.is(&["rm", "unlink"]) { What::PerhapsRemoved } else { doubt() }));
    }
    found.extend(unnamed_reach(command, output).into_iter().map(|reach| (reach, doubt())));
    found
}

fn by_name(target: &Word) -> Reach {
    Reach::Pattern(format!("*/{}", crate::support::paths::file_name(&target.text)))
}

fn reach(command: &Command, target: &Word) -> Reach {
    match command.path(target).filter(|_| !command.may_be_elsewhere || crate::support::paths::is_absolute(&target.text))
    {
        Some(pattern) if target.glob => Reach::Pattern(regex!(r"\[[^\]]*\]").replace_all(&pattern, "?").into_owned()),
        Some(path) => Reach::Path(path),
        None if target.known => by_name(target),
        None => Reach::Anything,
    }
}

/// What a program may change besides the files that it names as its targets.
fn unnamed_reach(command: &Command, output: &str) -> Vec<Reach> {
    if let Some((_, verb, rest)) = command.git().filter(|_| !effects::only_looks(command)) {
        let arguments = Arguments::of(rest, "-m -b -B -c -C -s --source");
        let is_harmless = match verb {
            "commit" => !["lint-staged", "pre-commit", "prettier", "format", "husky", "lefthook"]
                .iter()
                .any(|hook| output.contains(hook)),
            "checkout" | "switch" => arguments.has("-b -c") && arguments.operands.is_empty(),
            "reset" => !arguments.has("--hard --merge --keep"),
            "restore" => arguments.has("--staged -S") && !arguments.has("--worktree -W"),
            "mv" => return arguments.operands.last().map(|target| reach(command, target)).into_iter().collect(),
            "rm" | "clean" => true,
            verb => among(GIT_LEAVES_FILES_ALONE, verb),
        };
        return match arguments.separator.or((verb == "restore").then_some(0)) {
            _ if is_harmless => Vec::new(),
            Some(first) if !arguments.operands[first..].iter().any(|path| path.text.contains([':', '*'])) => {
                arguments.operands[first..].iter().map(|path| reach(command, path)).collect()
            }
            _ => vec![Reach::Anything],
        };
    }
    let fixes = command.args.iter().any(|word| among(FIXING_FLAGS, &word.text));
    let builds = BUILDS.iter().any(|build| command.line().starts_with(build));
    let checks_out =
        command.is(&["gh"]) && command.args.iter().any(|word| among("checkout merge sync download", &word.text));
    let downloads = (command.is(&["curl"]) && command.arguments("-o -H -d -X").has("-O --remote-name"))
        || (command.is(&["wget"]) && !command.arguments("-O").has("-O"));
    let only_checks = command.args.iter().any(|word| word.text.starts_with("--check"))
        || (command.is(&["source", "."]) && command.line().ends_with("/activate"));
    let is_inline_shell = command.is_shell() && command.arguments("").has("-c -n");
    let is_harmless = effects::only_looks(command)
        || is_inline_shell
        || (among(LEAVE_SOURCES_ALONE, &command.program) && !checks_out && !downloads)
        || (!fixes && (builds || only_checks || family::is_test_run(command)));
    if is_harmless { Vec::new() } else { vec![Reach::Anything] }
}
