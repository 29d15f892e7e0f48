//! The branch that a thread ended on. Some clients record it only at the start, so the commands are followed.

use super::ParsedCall;
use crate::model::{Call, Event, Transcript};
use crate::shell::{Arguments, Command, Runs};
use crate::support::paths;

/// Only this many of the last commands that may have changed the branch are parsed.
const PARSED_COMMANDS: usize = 60;

/// A working tree, and the branch that it is on. None is a detached HEAD, or no repository.
struct Tree {
    folder: String,
    branch: Option<String>,
    previous: Option<String>,
}

impl Tree {
    fn switch(&mut self, branch: Option<String>) {
        if branch != self.branch {
            self.previous = std::mem::replace(&mut self.branch, branch);
        }
    }
}

/// The session's own tree comes first, then the worktrees that it added.
struct Trees(Vec<Tree>);

pub fn last_branch(thread: &Transcript) -> Option<String> {
    let recorded = thread.branch.as_deref().map(str::to_owned);
    // Rewinding a conversation does not check anything out, so abandoned turns count.
    let calls = thread.calls().rev().take_while(|(event, _)| event.mark.line >= thread.branch_line);
    let mut commands =
        calls.filter(|(event, call)| event.mark.sidechain.is_none() && call.command().is_some()).peekable();
    let Some(&(last_event, last_call)) = commands.peek() else { return recorded };
    let telling: Vec<_> = commands.filter(|(_, call)| may_tell(call)).take(PARSED_COMMANDS).collect();
    let folder = paths::normalize(thread.cwd.as_deref().unwrap_or_default());
    let mut trees = Trees(vec![Tree { folder, branch: recorded, previous: None }]);
    telling.into_iter().rev().for_each(|(event, call)| trees.follow(&parsed(event, call)));
    let worked_in = (trees.0.len() > 1).then(|| {
        let last = parsed(last_event, last_call);
        trees.around(last.script.as_ref().and_then(|script| script.ends_in.as_deref()).unwrap_or(&last.cwd))
    });
    trees.0.swap_remove(worked_in.flatten().unwrap_or(0)).branch
}

fn parsed<'a>(event: &'a Event, call: &'a Call) -> ParsedCall<'a> {
    ParsedCall::new(call, event.mark.cwd.as_deref(), None)
}

fn may_tell(call: &Call) -> bool {
    let Some(command) = call.command().filter(|command| command.contains("git ") || command.contains("gh ")) else {
        return false;
    };
    let has = |words: &[&str]| words.iter().any(|word| command.contains(word));
    call.outcome.may_have_run()
        && (has(&[" checkout", " switch", " worktree add", " branch -m", " branch -M", "--show-current"])
            || (has(&[" status", " commit"]) && stated(&call.output).is_some()))
}

/// What git last said of the branch: Some(None) for a detached HEAD.
fn stated(output: &str) -> Option<Option<String>> {
    let statement = regex!(
        r"(?x-u)^(?:
            (?:Switched\ to\ (?:a\ new\ |and\ reset\ )?branch|Already\ on|Reset\ branch)\ '(?u:([^']+))'
            | On\ branch\ (?u:(\S+))$ | \#\#\ (?u:(\S+?))\.\.\.[A-Za-z0-9]
            | \[(?u:(\S+))\ (?:\(root-commit\)\ )?[0-9a-f]{7,}\]
            | Note:\ switching\ to | HEAD\ detached\ | \#\#\ HEAD\ \(no\ branch\))"
    );
    let lines = output.lines().rev().filter(|line| line.starts_with(['S', 'A', 'R', 'O', '#', '[', 'N', 'H']));
    let found = lines.into_iter().find_map(|line| statement.captures(line))?;
    Some(found.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned()))
}

impl Trees {
    /// None for another repository, and for a worktree that the session did not add.
    fn around(&self, folder: &str) -> Option<usize> {
        let holds = |tree: &Tree| paths::below(folder, &tree.folder).is_some_and(|rest| !rest.contains("worktrees/"));
        (0..self.0.len()).filter(|&at| holds(&self.0[at])).max_by_key(|&at| self.0[at].folder.len())
    }

    fn of(&self, command: &Command) -> Option<usize> {
        match command.git().as_ref().and_then(|(options, ..)| options.value("-C")) {
            Some(folder) => self.around(&command.path(folder)?),
            None => self.around(command.cwd.as_deref()?),
        }
    }

    fn follow(&mut self, parsed: &ParsedCall) {
        let (call, Some(script)) = (parsed.call, &parsed.script) else { return };
        let went_well = call.seems_ok() && !call.output.contains("fatal: ") && !call.output.contains("error: ");
        let (mut speakers, mut is_last_word_quiet) = (Vec::new(), false);
        for command in script.commands.iter().filter(|command| command.is(&["git", "gh"])) {
            let tree = self.of(command);
            speakers.push(tree);
            let has_run = went_well && (command.runs != Runs::Perhaps || command.line().ends_with(" -"));
            if let Some(tree) = tree.filter(|_| has_run) {
                let is_quiet = command.arguments("").has("-q --quiet") || !command.redirects.is_empty();
                if self.obey(tree, command) {
                    is_last_word_quiet = is_quiet || command.git().is_some_and(|(_, verb, _)| verb == "branch");
                }
            }
        }
        // Output cannot be given to one command, so it counts only when they all ran in one tree.
        let Some(&Some(tree)) = speakers.first().filter(|first| speakers.iter().all(|other| other == *first)) else {
            return;
        };
        let is_asked = matches!(script.commands.as_slice(), [only] if only.line().ends_with("--show-current"));
        let answer =
            Some(call.output.trim()).filter(|name| is_asked && went_well && !name.contains(char::is_whitespace));
        let answer = answer.filter(|name| !name.is_empty()).map(|name| Some(name.to_owned()));
        if let Some(branch) = answer.or_else(|| stated(&call.output)).filter(|_| !is_last_word_quiet) {
            self.0[tree].switch(branch);
        }
    }

    /// Does what the command's own words say. False if they name no branch.
    fn obey(&mut self, at: usize, command: &Command) -> bool {
        let Some((_, verb, rest)) = command.git() else { return false };
        let arguments = Arguments::of(rest, "-b -B -c -C --create");
        if rest.iter().any(|word| !word.known) {
            return false;
        }
        let created = arguments.value("-b -B -c -C --create").map(|name| name.text.clone());
        let operands: Vec<&str> = arguments.operands.iter().map(|word| word.text.as_str()).collect();
        let tree = &mut self.0[at];
        // The operand of `checkout` may as well be a file or a commit.
        let is_branch = |name: &str| {
            verb == "switch" || matches!(name, "main" | "master") || tree.previous.as_deref() == Some(name)
        };
        let branch = match (verb, operands.as_slice()) {
            ("worktree", ["add", path, named @ ..]) => {
                let branch = created.or(named.first().map(|name| name.to_string()));
                let branch =
                    branch.or(Some(paths::file_name(path).to_owned())).filter(|_| !arguments.has("-d --detach"));
                self.0.extend(command.path(arguments.operands[1]).map(|folder| Tree {
                    folder,
                    branch,
                    previous: None,
                }));
                return false;
            }
            ("branch", [name]) if arguments.has("-m -M") => Some(name.to_string()),
            ("branch", [old, name]) if arguments.has("-m -M") && tree.branch.as_deref() == Some(old) => {
                Some(name.to_string())
            }
            ("checkout" | "switch", _) if created.is_some() => created,
            ("checkout" | "switch", _) if arguments.separator.is_some() => return false,
            ("checkout" | "switch", _) if arguments.has("--detach") => None,
            ("checkout" | "switch", ["-"]) => tree.previous.clone(),
            ("checkout", [name]) if name.starts_with("origin/") && !arguments.has("-t --track") => None,
            ("checkout" | "switch", [name]) if is_branch(name) => Some(name.trim_start_matches("origin/").to_owned()),
            _ => return false,
        };
        tree.switch(branch);
        true
    }
}
