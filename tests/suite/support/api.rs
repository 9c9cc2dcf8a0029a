//! The scripted model behind the Messages API, on loopback, for real Claude Code.

use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};

use super::http::{JSON, Server};
use super::model::{Model, Step};
use super::{items, text};

pub fn serve(model: Arc<Model>) -> Server {
    Server::start(move |incoming| {
        if incoming.path != "/v1/messages" {
            return Some((404, JSON, "{}".into()));
        }
        let session = incoming.headers.get("x-claude-code-session-id").map_or("", |id| id);
        Some(respond(&serde_json::from_slice(&incoming.body).ok()?, session, &model))
    })
}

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
