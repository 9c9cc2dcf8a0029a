//! The scripted model behind the Messages API, on loopback, for real Claude Code.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};

use super::model::{Model, Step};
use super::{items, text};

pub struct Api {
    pub address: SocketAddr,
    alive: Option<Arc<()>>,
}

impl Api {
    pub fn serve(model: Arc<Model>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let alive = Arc::new(());
        let (address, owner) = (listener.local_addr().unwrap(), Arc::downgrade(&alive));
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| owner.strong_count() > 0) {
                let model = model.clone();
                // An error only means that the turn was interrupted.
                thread::spawn(move || exchange(&stream, &model).ok());
            }
        });
        Self { address, alive: Some(alive) }
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.alive = None;
        let _wake_the_listener = TcpStream::connect(self.address);
    }
}

fn exchange(mut stream: &TcpStream, model: &Model) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let headers: HashMap<_, _> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value))
        .collect();
    let mut body =
        vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (status, kind, body) = match head.first().and_then(|line| line.split([' ', '?']).nth(1)) {
        Some("/v1/messages") => {
            let session = headers.get("x-claude-code-session-id").unwrap_or(&"");
            respond(&serde_json::from_slice(&body)?, session, model)
        }
        _ => (404, JSON, "{}".into()),
    };
    let head =
        format!("content-type: {kind}\r\ncontent-length: {}\r\nconnection: close", body.len());
    stream.write_all(format!("HTTP/1.1 {status} Scripted\r\n{head}\r\n\r\n{body}").as_bytes())
}

const JSON: &str = "application/json";

fn respond(request: &Value, session: &str, model: &Model) -> (u16, &'static str, String) {
    let name = text(&request["model"]);
    // A request without tools is no turn: it asks for the chat's title or the like.
    let step = match items(&request["tools"]) {
        [] => Step::default(),
        _ => model.answer(name, session, items(&request["messages"])),
    };
    thread::sleep(step.delay());
    match step.error {
        Some(status) => (status, JSON, step.error_body().to_string()),
        None if request["stream"] == true => (200, "text/event-stream", events(step.reply(name))),
        None => (200, JSON, step.reply(name).to_string()),
    }
}

fn events(mut message: Value) -> String {
    let mut block = message["content"][0].take();
    let stop_reason = message["stop_reason"].take();
    message["content"] = json!([]);
    let delta = if block["type"] == "text" {
        json!({ "type": "text_delta", "text": std::mem::replace(&mut block["text"], json!("")) })
    } else {
        let input = std::mem::replace(&mut block["input"], json!({}));
        json!({ "type": "input_json_delta", "partial_json": input.to_string() })
    };
    [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": message["usage"] }),
        json!({ "type": "message_stop" }),
    ]
    .map(|event| format!("event: {}\ndata: {event}\n\n", text(&event["type"])))
    .concat()
}
