//! A scripted stand-in for both model APIs, on loopback.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone)]
pub enum Reply {
    Text(&'static str),
    Call(&'static str, Value),
    /// A call whose usage says that the context is all but full.
    FullContext,
    Status(u16, &'static str),
    /// Never answers, and bills nothing.
    Hang,
}

pub fn bash(command: &str) -> Reply {
    Reply::Call("Bash", json!({ "command": command }))
}

#[derive(Default)]
pub struct Ledger {
    pub script: VecDeque<Reply>,
    /// The body of each of the agent's own requests.
    pub turns: Vec<String>,
    pub billed_tokens: u64,
    count: u64,
}

pub struct Mock {
    pub url: String,
    pub ledger: Arc<Mutex<Ledger>>,
}

impl Mock {
    pub fn start() -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let ledger = Arc::<Mutex<Ledger>>::default();
        let mock = Mock { url: format!("http://{}", listener.local_addr().unwrap()), ledger: ledger.clone() };
        std::thread::spawn(move || {
            for (stream, ledger) in listener.incoming().flatten().zip(std::iter::repeat(ledger)) {
                std::thread::spawn(move || serve(stream, &ledger));
            }
        });
        mock
    }
}

fn serve(mut stream: TcpStream, ledger: &Mutex<Ledger>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .map(|line| line.to_lowercase())
        .collect();
    let mut body = String::new();
    reader
        .take(head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0))
        .read_to_string(&mut body)?;
    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    let is_summary = request["messages"]
        .as_array()
        .into_iter()
        .flatten()
        .rfind(|message| message["role"] == "user")
        .is_some_and(|last| last.to_string().contains("create a detailed summary"));
    let mut ledger = ledger.lock().unwrap();
    let reply = if !["/v1/messages", "/v1/responses"].contains(&path) {
        Reply::Status(404, "not_found_error")
    } else if is_summary || !body.contains("\"tools\":[{") {
        Reply::Text("<summary>Some work was done.</summary>")
    } else {
        ledger.turns.push(body);
        ledger.script.pop_front().unwrap_or(Reply::Text("Done."))
    };
    ledger.count += 1;
    let number = ledger.count;
    let input = if matches!(reply, Reply::FullContext) { 990_000 } else { 1000 + ledger.count };
    let events = match &reply {
        Reply::Hang => {
            drop(ledger);
            return stream.read(&mut [0]).map(drop);
        }
        Reply::Status(status, kind) => {
            let error = json!({ "type": "error", "error": { "type": kind, "message": "scripted failure" } });
            return write!(
                stream,
                "HTTP/1.1 {status} Error\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n{error}"
            );
        }
        _ if path == "/v1/responses" => openai(&reply, number, input),
        _ => anthropic(&reply, number, input, &request["model"]),
    };
    ledger.billed_tokens += input + 50 + number;
    let events: String =
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect();
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n{events}")
}

fn anthropic(reply: &Reply, number: u64, input: u64, model: &Value) -> Vec<Value> {
    let call = |name: &str, input: &Value| {
        (
            json!({ "type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        )
    };
    let (block, delta, stop) = match reply {
        Reply::Call(name, input) => call(name, input),
        Reply::Text(text) => {
            (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": text }), "end_turn")
        }
        _ => call("Bash", &json!({ "command": format!("touch full-{number}") })),
    };
    let message = json!({
        "id": format!("msg_{number}"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": { "input_tokens": input, "output_tokens": 1 },
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 50 + number } }),
        json!({ "type": "message_stop" }),
    ]
}

fn openai(reply: &Reply, number: u64, input: u64) -> Vec<Value> {
    let item = match reply {
        Reply::Call(name, input) => {
            json!({
                "type": "function_call",
                "call_id": format!("call_{number}"),
                "name": name,
                "arguments": input.to_string(),
            })
        }
        _ => json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "Done." }] }),
    };
    let usage = json!({ "input_tokens": input, "output_tokens": 50 + number, "total_tokens": input + 50 + number });
    vec![
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": format!("resp_{number}"), "usage": usage } }),
    ]
}
