//! One chat of the fake Claude Code: its messages, its usage and its transcript.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::setup::Hooks;
use super::{Shared, merged};
use crate::support::model::unique_id;

pub struct Chat {
    pub id: String,
    pub transcript: PathBuf,
    pub messages: Vec<Value>,
    /// From the skills that this chat has used, by name.
    pub skill_hooks: Vec<(String, Hooks)>,
    cwd: PathBuf,
}

impl Chat {
    /// A new chat, or the one that the transcript of `id` holds.
    pub fn open(home: &Path, cwd: &Path, id: String) -> Self {
        let project = cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let transcript = home.join(format!(".claude/projects/{project}/{id}.jsonl"));
        let saved = fs::read_to_string(&transcript).unwrap_or_default();
        let lines = saved.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let messages = lines.filter_map(|line| line.get("message").cloned()).collect();
        Self { id, transcript, messages, skill_hooks: Vec::new(), cwd: cwd.into() }
    }

    pub fn add(&mut self, shared: &Shared, message: Value, more: Value) {
        let line = json!({
            "type": message["role"], "message": message, "isSidechain": false, "uuid": unique_id(),
            "timestamp": format!("{:.3}", jiff::Timestamp::now()), "cwd": self.cwd, "version": "2.1.358",
        });
        self.record(shared, merged(line, more));
        self.messages.push(message);
    }

    /// The model sees this; the transcript has no user line for it.
    pub fn remind(&mut self, reminder: &str) {
        self.messages.push(json!({ "role": "user", "content": format!("<system-reminder>\n{reminder}\n</system-reminder>") }));
    }

    pub fn record(&self, shared: &Shared, line: Value) {
        if shared.faults().no_transcript || shared.is_over() {
            return;
        }
        let line = format!("{}\n", merged(line, json!({ "sessionId": self.id })));
        // The world may be going away.
        let _ = fs::create_dir_all(self.transcript.parent().unwrap())
            .and_then(|()| File::options().create(true).append(true).open(&self.transcript))
            .and_then(|mut file| file.write_all(line.as_bytes()));
    }

    pub fn tokens(&self, kind: &str) -> u64 {
        self.messages.iter().filter_map(|message| message["usage"][kind].as_u64()).sum()
    }

    /// At the price of claude-opus-5, whatever the model.
    pub fn cost(&self) -> f64 {
        (self.tokens("input_tokens") * 5 + self.tokens("output_tokens") * 25) as f64 / 1e6
    }

    pub fn model_usage(&self, model: &str) -> Value {
        json!({ model: {
            "inputTokens": self.tokens("input_tokens"), "outputTokens": self.tokens("output_tokens"),
            "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0, "costUSD": self.cost(),
        } })
    }
}
