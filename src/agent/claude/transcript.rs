//! The chat as Claude Code writes it to disk: one JSON value a line. It can lag the screen and the hooks.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::lane::Usage;
use crate::sys::files;

pub fn find(home: &Path, session: &str) -> Option<PathBuf> {
    let projects = fs::read_dir(home.join("projects")).ok()?.flatten();
    projects
        .map(|project| project.path().join(format!("{session}.jsonl")))
        .find(|path| path.is_file())
}

/// The complete lines from `offset` on that contain one of `marks`, and the offset after them.
/// Most of a transcript is tool output, which is not worth parsing.
fn lines(path: &Path, offset: u64, marks: &[&str]) -> (Vec<String>, u64) {
    let bytes = files::read_from(path, offset).unwrap_or_default();
    let complete = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let text = String::from_utf8_lossy(&bytes[..complete]);
    let marked = text.lines().filter(|line| marks.iter().any(|mark| line.contains(mark)));
    (marked.map(Into::into).collect(), offset + complete as u64)
}

/// Whether `line` was submitted or queued after `offset`.
pub fn holds_prompt(path: &Path, offset: u64, line: &str) -> bool {
    let (entries, _) = lines(path, offset, &["\"user\"", "\"enqueue\"", "\"local_command\""]);
    entries.iter().filter_map(|entry| serde_json::from_str::<Value>(entry).ok()).any(|entry| {
        let content = match entry["type"].as_str() {
            Some("user") if entry["isSidechain"] != true => &entry["message"]["content"],
            Some("queue-operation" | "system") => &entry["content"],
            _ => return false,
        };
        let blocks =
            content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
        content
            .as_str()
            .into_iter()
            .chain(blocks)
            .any(|text| as_typed(text).split_whitespace().eq(line.split_whitespace()))
    })
}

/// A prompt without the tags that Claude Code puts around commands and pastes.
fn as_typed(text: &str) -> String {
    let inside = |tag: &str| {
        Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0)
    };
    if let Some(command) = inside("command-name") {
        return format!("{command} {}", inside("command-args").unwrap_or_default());
    }
    let unwrapped = |part: &str| {
        part.split_once('>').map_or(part, |(_, rest)| rest).trim_matches('\n').to_string()
    };
    let text = text.replace("</pasted_content", "<pasted_content");
    let mut parts = text.split("<pasted_content");
    parts
        .next()
        .map(|first| first.trim_matches('\n').to_string())
        .into_iter()
        .chain(parts.map(unwrapped))
        .collect()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    is_sidechain: bool,
    message: Option<Message>,
    #[serde(rename = "totalCostUSD")]
    cost: Option<f64>,
}

#[derive(Deserialize)]
struct Message {
    id: String,
    usage: Tokens,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Tokens {
    input_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
    output_tokens: u64,
}

impl Tokens {
    pub(super) fn total(&self) -> u64 {
        self.input_tokens
            + self.cache_creation_input_tokens
            + self.cache_read_input_tokens
            + self.output_tokens
    }
}

/// Counts what the transcript has gained since the last time.
pub fn catch_up(usage: &mut Usage) {
    let Some(path) = usage.transcript.as_ref().filter(|path| files::size(path) > usage.offset)
    else {
        return;
    };
    let (entries, offset) = lines(path, usage.offset, &["\"usage\"", "\"cost-state\""]);
    usage.offset = offset;
    for entry in entries.iter().filter_map(|entry| serde_json::from_str::<Entry>(entry).ok()) {
        usage.cost = entry.cost.or(usage.cost);
        // An API error is written as a message that used nothing.
        let Some(message) =
            entry.message.filter(|message| entry.kind == "assistant" && message.usage.total() > 0)
        else {
            continue;
        };
        let total = message.usage.total();
        let counted =
            usage.last_message.take().filter(|last| last.0 == message.id).map_or(0, |last| last.1);
        usage.tokens = usage.tokens - counted + total;
        usage.last_message = Some((message.id, total));
        if !entry.is_sidechain {
            usage.context = total;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn transcript(entries: &[Value], rest: &str) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(
            &file,
            entries.iter().map(|entry| format!("{entry}\n")).collect::<String>() + rest,
        )
        .unwrap();
        file
    }

    #[test]
    fn a_line_is_found_however_it_was_wrapped() {
        let user = |text: &str| json!({"type": "user", "message": {"content": text}});
        let file = transcript(
            &[
                user(
                    "<command-message>go</command-message>\n<command-name>/go</command-name>\n<command-args>b.md</command-args>",
                ),
                user("lead <pasted_content id=\"1\">\nand the rest\n</pasted_content id=\"1\">"),
                json!({"type": "queue-operation", "operation": "enqueue", "content": "queued"}),
                json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": "output"}]}}),
            ],
            "",
        );
        let found = ["/go b.md", "lead and the rest", "queued", "/go", "output"]
            .map(|line| holds_prompt(file.path(), 0, line));
        assert_eq!(found, [true, true, true, false, false]);
        assert!(!holds_prompt(file.path(), files::size(file.path()), "queued"));
    }

    #[test]
    fn each_message_counts_once_and_a_torn_line_waits() {
        let said = |id: &str, input: u64| json!({"type": "assistant", "message": {"id": id, "usage": {"input_tokens": 1, "cache_read_input_tokens": input, "output_tokens": 9}}});
        let cost = json!({"type": "cost-state", "totalCostUSD": 0.5});
        let file = transcript(&[said("a", 90), said("a", 90), said("b", 190), cost], "{\"usage\":");
        let mut usage = Usage { transcript: Some(file.path().into()), ..Usage::default() };
        catch_up(&mut usage);
        catch_up(&mut usage);
        assert_eq!((usage.tokens, usage.context, usage.cost), (300, 200, Some(0.5)));
        assert_eq!(usage.offset + 9, files::size(file.path()));
    }
}
