//! Codex's tool calls and their outputs. It has no error flag, so failures are read from the text.

use super::patch;
use crate::client::git_output::GitTraces;
use crate::client::jsonl::json::Json;
use crate::client::tool_input::{other, questions, task_list};
use crate::model::call::{Action, Call, Outcome};
use crate::model::{Detail, Name};

pub struct Request {
    pub call: Call,
    /// The running command that this call only polls.
    pub polls: Option<String>,
    /// The text of each question, by its id.
    pub questions: Vec<(String, String)>,
    pub sets_goal: bool,
}

pub fn request(item: Json, tool: Name, detail: Detail) -> Request {
    let id = item.get("call_id").or(item.get("id")).text();
    let from = |input: Json| {
        let mut request = Request {
            call: Call::new(id, tool.clone(), other(input)),
            polls: None,
            questions: Vec::new(),
            sets_goal: &*tool == "create_goal" || (&*tool == "exec" && input.text().contains("tools.create_goal(")),
        };
        let call = &mut request.call;
        match &*tool {
            "shell" | "local_shell" | "shell_command" | "exec_command" | "container.exec" => {
                shell(call, input.get("cmd").or(input.get("command")), input.get("workdir").filled(), detail);
            }
            "apply_patch" => apply_patch(call, input.get("input").or(input).text(), detail),
            "exec" => call.action = script(input.text()).unwrap_or_else(|| other(input)),
            "update_plan" => call.action = Action::Tasks(task_list(input.get("plan"), "step")),
            "write_stdin" => request.polls = input.get("session_id").id(),
            "web_search" => call.action = Action::Web(input.get("query").or(input.get("url")).text().to_owned()),
            "request_user_input" => {
                call.action = Action::Ask(questions(input));
                let asked = |item: Json| item.get("id").owned().zip(item.get("question").owned());
                request.questions = input.get("questions").items().filter_map(asked).collect();
            }
            "spawn_agent" => {
                let description = input.get("task_name").or(input.get("message")).text().to_owned();
                call.action = Action::Delegate { description, agent: None, background: true, report: None };
            }
            _ => {}
        }
        if call.command().is_none() || &*tool == "exec" {
            call.input = detail.input(|| input.describe());
        }
        request
    };
    let arguments = item.get("arguments");
    let given = arguments.or(item.get("input")).or(item.get("action"));
    arguments.str().and_then(|text| Json::within(text, from)).unwrap_or_else(|| from(given))
}

/// `command` is a line of shell, or an argument vector that usually wraps one.
pub fn shell(call: &mut Call, command: Json, workdir: Option<String>, detail: Detail) {
    let words: Vec<&str> = command.items().map(Json::text).collect();
    let command = match words.as_slice() {
        [] => command.text().to_owned(),
        ["apply_patch", patch] => return apply_patch(call, patch, detail),
        [_, "-lc" | "-c", script] | [_, .., "-Command", script] => (*script).to_owned(),
        words => crate::support::text::shell_words(words),
    };
    if command.starts_with("apply_patch") {
        return apply_patch(call, &command, detail);
    }
    call.action = Action::Shell { command, workdir };
}

fn apply_patch(call: &mut Call, text: &str, detail: Detail) {
    call.action = Action::Change;
    call.files = patch::written(text, detail);
}

/// In code mode the commands are string literals in a script. Those built at run time cannot be seen.
fn script(source: &str) -> Option<Action> {
    let literals = |pattern: &regex::Regex| -> Vec<String> {
        pattern.captures_iter(source).filter_map(|found| serde_json::from_str(&found[1]).ok()).collect()
    };
    let commands = literals(regex!(r#"\bcmd"?\s*:\s*("(?:[^"\\]|\\.)*")"#));
    let workdir = literals(regex!(r#"\bworkdir"?\s*:\s*("(?:[^"\\]|\\.)*")"#)).into_iter().next();
    (!commands.is_empty()).then(|| Action::Shell { command: commands.join("\n"), workdir })
}

pub struct Output {
    pub call_id: String,
    pub outcome: Outcome,
    pub exit_code: Option<i64>,
    pub text: String,
    pub git: GitTraces,
    /// The command goes on under this id.
    pub still_running: Option<String>,
    /// Answers by the id of their question.
    pub answers: Vec<(String, String)>,
}

pub fn output(item: Json, detail: Detail) -> Output {
    let whole = item.get("output").get("content").or(item.get("output")).joined_text();
    let mut exit_code = None;
    let mut answers = Vec::new();
    let mut inner = None;
    if whole.starts_with('{') {
        Json::within(&whole, |wrapped| {
            exit_code = wrapped.get("metadata").get("exit_code").int();
            inner = wrapped.get("output").owned();
            answers = wrapped
                .get("answers")
                .fields()
                .map(|(id, given)| (id.to_owned(), given.get("answers").describe()))
                .collect();
        });
    }
    let has_header =
        ["Chunk ID:", "Exit code:", "Wall time", "Script "].iter().any(|opening| whole.starts_with(opening));
    let (header, body) = whole.split_once("Output:\n").filter(|_| has_header).unwrap_or(("", &whole));
    let stated = |label: &str| header.lines().find_map(|line| line.strip_prefix(label)).map(str::trim);
    let exit_code = exit_code.or_else(|| stated("Process exited with code").or(stated("Exit code:"))?.parse().ok());
    let opens = |prefixes: &[&str]| prefixes.iter().any(|prefix| whole.starts_with(prefix));
    let outcome = if exit_code.is_none() && crate::support::text::head(&whole, 200).contains("rejected by user") {
        Outcome::Rejected
    } else if opens(&["aborted"]) {
        Outcome::Interrupted
    } else if exit_code.is_some_and(|code| code != 0)
        || opens(&[
            "failed in sandbox",
            "execution error",
            "Script failed",
            "apply_patch verification failed",
            "patch rejected",
            "collab spawn failed",
            "error",
        ])
    {
        Outcome::Failed
    } else {
        Outcome::Ok
    };
    let body = inner.as_deref().unwrap_or(body);
    Output {
        call_id: item.get("call_id").text().to_owned(),
        outcome,
        exit_code,
        text: detail.output(body, false),
        git: GitTraces::scan(body),
        still_running: stated("Process running with session ID").map(str::to_owned),
        answers,
    }
}
