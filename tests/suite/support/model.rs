//! The scripted model. Real and fake Claude Code both ask it, with Messages API requests.

use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{items, text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    when: String,
    steps: Vec<Step>,
}

/// One answer. With no `bash`, `tool` or `error` it is text.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    say: Option<String>,
    bash: Option<String>,
    tool: Option<String>,
    input: Value,
    pub error: Option<u16>,
    message: Option<String>,
    wait: f64,
    tokens: Option<u64>,
}

impl Step {
    pub fn delay(&self) -> Duration {
        Duration::from_secs_f64(self.wait)
    }

    pub fn error_body(&self) -> Value {
        let kind = match self.error {
            Some(429) => "rate_limit_error",
            Some(529) => "overloaded_error",
            _ => "invalid_request_error",
        };
        json!({ "type": "error", "error": { "type": kind, "message": self.message.as_deref().unwrap_or(kind) } })
    }

    pub fn reply(&self, model: &str) -> Value {
        let id = unique_id().replace('-', "");
        let call = |name: &str, input| json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": input });
        let (block, stop_reason) = match (&self.bash, &self.tool) {
            (Some(command), _) => (call("Bash", json!({ "command": command })), "tool_use"),
            (_, Some(tool)) => (call(tool, self.input.clone()), "tool_use"),
            _ => {
                (json!({ "type": "text", "text": self.say.as_deref().unwrap_or("ok") }), "end_turn")
            }
        };
        json!({
            "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model,
            "content": [block], "stop_reason": stop_reason, "stop_sequence": null,
            "usage": {
                "input_tokens": self.tokens.unwrap_or(1000), "output_tokens": 20,
                "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0,
            },
        })
    }
}

/// What the model was asked, once.
#[derive(Clone, Debug)]
pub struct Request {
    pub at: Instant,
    pub model: String,
    pub session: String,
    /// The newest prompt. A skill reads `/name arguments`.
    pub prompt: String,
    /// The text that the prompt's skill expanded to.
    pub skill: Option<String>,
    /// How many answers this prompt has had.
    pub step: usize,
    /// How many answers the whole chat has had: 0 in a fresh one.
    pub answers: usize,
    /// What tools returned since the last answer.
    pub results: Vec<String>,
    /// What hooks added since the last answer.
    pub context: Vec<String>,
}

#[derive(Default)]
pub struct Model {
    rules: Mutex<Vec<(Regex, Vec<Step>)>>,
    requests: Mutex<Vec<Request>>,
}

impl Model {
    pub fn set_rules(&self, rules: Value) {
        let rules: Vec<Rule> = serde_json::from_value(rules).expect("valid rules");
        let compile = |rule: Rule| (Regex::new(&format!("(?s){}", rule.when)).unwrap(), rule.steps);
        *self.rules.lock().unwrap() = rules.into_iter().map(compile).collect();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Records the request and picks its step. The caller waits out the step's delay.
    pub fn answer(&self, model: &str, session: &str, messages: &[Value]) -> Step {
        let request = Request::read(model, session, messages);
        let rules = self.rules.lock().unwrap();
        let rule = rules.iter().find(|(when, _)| when.is_match(&request.prompt));
        let step = rule.and_then(|(_, steps)| steps.get(request.step)).cloned().unwrap_or_default();
        self.requests.lock().unwrap().push(request);
        step
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).unwrap()
}

static REMINDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)<system-reminder>.*?</system-reminder>"));
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)<command-name>(.*?)</command-name>(?:.*?<command-args>(.*?)</command-args>)?")
});
static NOTIFICATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)<task-notification>\s*<task-id>.*?</task-notification>"));
static HOOK_CONTEXT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?s)hook (?:additional context|success): (.*?)(?:</system-reminder>|<total_tokens>|$)",
    )
});

impl Request {
    fn read(model: &str, session: &str, messages: &[Value]) -> Self {
        let mut request = Self {
            at: Instant::now(),
            model: model.into(),
            session: session.into(),
            prompt: String::new(),
            skill: None,
            step: 0,
            answers: 0,
            results: Vec::new(),
            context: Vec::new(),
        };
        for message in messages {
            if message["role"] == "assistant" {
                request.step += 1;
                request.answers += 1;
                request.results.clear();
                request.context.clear();
                continue;
            }
            for block in blocks(&message["content"]) {
                let is_result = block["type"] == "tool_result";
                let parts = if is_result { blocks(&block["content"]) } else { vec![block] };
                let whole =
                    parts.iter().map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n");
                request.context.extend(
                    HOOK_CONTEXT.captures_iter(&whole).map(|found| found[1].trim().to_owned()),
                );
                let own = REMINDER.replace_all(&whole, "");
                if is_result {
                    request.results.push(own.trim().to_owned());
                } else if let Some(found) = NOTIFICATION.find(&whole) {
                    // It opens a turn only if none is running.
                    if request.results.is_empty() {
                        request.note_typed(found.as_str());
                    }
                } else if message["role"] == "user" {
                    request.note_typed(own.trim());
                }
            }
        }
        request
    }

    fn note_typed(&mut self, typed: &str) {
        if typed.starts_with("Base directory for this skill:") {
            self.skill = typed.split_once("\n\n").map(|(_, body)| body.to_owned());
        } else if !typed.is_empty() && !typed.starts_with("<local-command-") {
            self.prompt = match COMMAND.captures(typed) {
                Some(tags) => {
                    format!("{} {}", &tags[1], tags.get(2).map_or("", |args| args.as_str()))
                        .trim()
                        .into()
                }
                None => typed.into(),
            };
            (self.skill, self.step) = (None, 0);
        }
    }
}

/// Content is a list of blocks, or a string that stands for one.
fn blocks(content: &Value) -> Vec<Value> {
    if content.is_string() {
        vec![json!({ "type": "text", "text": content })]
    } else {
        items(content).to_vec()
    }
}

/// A random id in the shape of a UUID.
pub fn unique_id() -> String {
    let hex =
        format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
