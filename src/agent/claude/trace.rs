//! What a transcript tells in place of hooks, which a user can have turned off.

use std::path::Path;

use serde_json::Value;

use crate::lane::{Time, Trace};

/// Reads back from the end, as far as the last prompt.
pub fn read(transcript: &Path) -> Trace {
    let bytes = std::fs::read(transcript).unwrap_or_default();
    let lines = bytes.rsplit(|&byte| byte == b'\n');
    let entries = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let mut messages = entries.filter(is_message).peekable();
    let last_message = messages.peek().filter(|entry| entry["type"] == "assistant").and_then(text);
    let prompt = messages.find(|entry| entry["type"] == "user" && text(entry).is_some());
    let spoken_to_at = prompt.filter(is_personal).as_ref().and_then(time);
    Trace { last_message, spoken_to_at, ..Trace::default() }
}

/// Claude Code also writes its own remarks, and commands such as `/exit`, as a user's messages.
fn is_message(entry: &Value) -> bool {
    let is_local = |text: String| text.starts_with("<local-") || text.starts_with("<command-name");
    (entry["type"] == "assistant"
        || (entry["type"] == "user" && !text(entry).is_some_and(is_local)))
        && !["isSidechain", "isMeta", "isCompactSummary"].iter().any(|mark| entry[mark] == true)
}

fn is_personal(prompt: &Value) -> bool {
    let marks = ["<command-", "<task-notification>", "[Request interrupted"];
    text(prompt).is_some_and(|text| !marks.iter().any(|mark| text.starts_with(mark)))
}

/// `None` for a tool's call or result.
fn text(entry: &Value) -> Option<String> {
    let content = &entry["message"]["content"];
    content.as_str().or_else(|| content.as_array()?.last()?["text"].as_str()).map(Into::into)
}

fn time(entry: &Value) -> Option<Time> {
    Some(entry["timestamp"].as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_persons_prompt_and_a_closing_message_count() {
        let entry = |kind: &str, content: Value| json!({"type": kind, "timestamp": "1970-01-01T00:00:07Z", "message": {"content": content}});
        let user = |text: &str| entry("user", text.into());
        let asks = entry("assistant", json!([{"type": "text", "text": "Which?"}]));
        let calls = entry("assistant", json!([{"type": "tool_use"}]));
        let trace = |entries: &[&Value]| {
            let file = tempfile::NamedTempFile::new().unwrap();
            let lines: String = entries.iter().map(|entry| format!("{entry}\n")).collect();
            std::fs::write(&file, lines + "{\"torn").unwrap();
            let trace = read(file.path());
            (trace.last_message, trace.spoken_to_at)
        };
        let (skill, exit) = (user("<command-message>go"), user("<command-name>/exit"));
        assert_eq!(trace(&[&skill, &asks, &exit]), (Some("Which?".into()), None));
        assert_eq!(trace(&[&asks, &user("pg"), &asks, &calls]), (None, Some(7000)));
        assert_eq!(trace(&[&asks, &user("<task-notification>")]), (None, None));
    }
}
