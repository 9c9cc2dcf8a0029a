//! What Claude Code sends to a hook, and what a hook can answer.

use std::path::PathBuf;

use jiff::civil::Time as Clock;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Deserialize;
use serde_json::{Value, json};

use super::program::SKILL;
use crate::agent::seam::Hook;
use crate::lane::{Failure, Fault, MINUTE, Signal, Time};
use crate::text;

pub const EVENTS: [&str; 8] = [
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Stop",
    "StopFailure",
];

/// Claude Code compacts well below a window of a million tokens.
const LARGEST_WINDOW: u64 = 400_000;
const SMALLEST_WINDOW: u64 = 200_000;
/// What it keeps free for the answer and the summary.
const RESERVE: u64 = 33_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    session_id: String,
    transcript_path: Option<PathBuf>,
    hook_event_name: String,
    /// Set in a subagent, whose context is its own.
    agent_id: Option<String>,
    prompt: String,
    reason: String,
    error: Value,
    last_assistant_message: Option<String>,
    tool_name: String,
    tool_input: Value,
    background_tasks: Vec<Value>,
    context_window: Value,
}

impl Payload {
    /// `window`: the user's own compaction window.
    pub fn into_hook(self, window: Option<u64>, now: Time) -> Option<Hook> {
        Some(Hook {
            signal: self.signal(now)?,
            compacts_at: self.compacts_at(window),
            name: self.hook_event_name,
            session: self.session_id,
            transcript: self.transcript_path,
        })
    }

    fn signal(&self, now: Time) -> Option<Signal> {
        let message = self.last_assistant_message.clone().unwrap_or_default();
        Some(match self.hook_event_name.as_str() {
            "PermissionRequest" => Signal::Asked(self.question()),
            _ if self.agent_id.is_some() => return None,
            "SessionStart" => Signal::Started,
            "SessionEnd" => Signal::Ended {
                on_purpose: matches!(self.reason.as_str(), "prompt_input_exit" | "logout"),
            },
            "UserPromptSubmit" => Signal::Prompted {
                personal: ![SKILL, "<task-notification>"]
                    .iter()
                    .any(|own| self.prompt.starts_with(own)),
            },
            "PostToolUse" | "PostToolUseFailure" => Signal::ToolUsed,
            "Stop" => Signal::Stopped {
                message,
                subagents: self.background_tasks.iter().any(|task| task["type"] == "subagent"),
            },
            "StopFailure" => {
                let fault = fault(self.error.as_str().unwrap_or_default(), &message, now);
                Signal::Failed(Failure { fault, message })
            }
            _ => return None,
        })
    }

    fn question(&self) -> String {
        let input = &self.tool_input;
        let asked = input["questions"].as_array().into_iter().flatten().map(|question| {
            let options: Vec<_> = question["options"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|option| option["label"].as_str())
                .collect();
            format!(
                "{} ({})",
                question["question"].as_str().unwrap_or_default(),
                options.join(" / ")
            )
        });
        let asked = asked.collect::<Vec<_>>().join(" ");
        let subject = ["command", "file_path", "url", "plan"]
            .iter()
            .find_map(|key| input[key].as_str())
            .unwrap_or_default();
        text::line(
            &if asked.is_empty() {
                format!("permission for {} {subject}", self.tool_name)
            } else {
                asked
            },
            400,
        )
    }

    /// Only some payloads give the model's window. Without it, the smallest is assumed.
    fn compacts_at(&self, chosen: Option<u64>) -> (u64, bool) {
        let size = self.context_window["context_window_size"].as_u64();
        let window = size.unwrap_or(SMALLEST_WINDOW).min(chosen.unwrap_or(LARGEST_WINDOW));
        (window.saturating_sub(RESERVE).max(window / 2), size.is_some())
    }
}

/// The answer to this event that puts `text` before the model.
pub fn with_context(event: &str, text: &str) -> String {
    json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}).to_string()
}

/// What an API error of this kind means.
pub(super) fn fault(kind: &str, message: &str, now: Time) -> Fault {
    let offline = ["Connection", "timed out", "Unable to connect"];
    match kind {
        "rate_limit" => Fault::Limit { resets: reset_time(message, now) },
        "server_error" | "overloaded" => Fault::Overload,
        _ if offline.iter().any(|sign| message.contains(sign)) => Fault::Overload,
        _ => Fault::Other,
    }
}

/// Reads "resets 3pm (Europe/Berlin)", "resets at 15:30" and "limit reached|1767225600".
fn reset_time(message: &str, now: Time) -> Option<Time> {
    if let Some(seconds) =
        message.rsplit_once('|').and_then(|(_, seconds)| seconds.trim().parse::<Time>().ok())
    {
        return seconds.checked_mul(1000);
    }
    let rest = message.split_once("reset")?.1;
    let zone = rest
        .split(['(', ')'])
        .nth(1)
        .and_then(|name| TimeZone::get(name).ok())
        .unwrap_or_else(TimeZone::system);
    let words = rest.to_lowercase().replace(" am", "am").replace(" pm", "pm");
    let read = |word: &str| {
        ["%I:%M%p", "%I%p", "%H:%M"].iter().find_map(|form| Clock::strptime(form, word).ok())
    };
    let clock = words.split([' ', ',', '.']).find_map(read)?;
    // A time that has only just passed means that the reset is late, not that it comes tomorrow.
    let earliest = Timestamp::from_millisecond(now - 30 * MINUTE).ok()?.to_zoned_datetime(zone);
    let today = earliest.with().time(clock).build().ok()?;
    let reset = if today < earliest { today.checked_add(1.day()).ok()? } else { today };
    Some(reset.timestamp().as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn payload(value: Value) -> Payload {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn reset_times_are_read_in_their_zone() {
        let at = |time: &str| time.parse::<Timestamp>().unwrap().as_millisecond();
        let reset = |message| reset_time(message, at("2027-01-02T14:10:00Z"));
        assert_eq!(
            reset("You've hit your limit · resets 5pm (UTC)"),
            Some(at("2027-01-02T17:00:00Z"))
        );
        assert_eq!(
            reset("Your limit will reset at 9:30 AM (UTC)."),
            Some(at("2027-01-03T09:30:00Z"))
        );
        assert_eq!(reset("resets 2pm (UTC)"), Some(at("2027-01-02T14:00:00Z")));
        assert_eq!(reset("usage limit reached|1798909200"), Some(1_798_909_200_000));
        assert_eq!(reset("API Error: Request rejected (429)"), None);
    }

    #[test]
    fn a_dialog_is_told_with_what_it_asks() {
        let asked = |tool: &str, input: Value| {
            payload(json!({"hook_event_name": "PermissionRequest", "tool_name": tool, "tool_input": input})).signal(0)
        };
        let question = json!({"questions": [{"question": "Which db?", "options": [{"label": "pg"}, {"label": "sqlite"}]}]});
        assert_eq!(
            asked("AskUserQuestion", question),
            Some(Signal::Asked("Which db? (pg / sqlite)".into()))
        );
        assert_eq!(
            asked("Bash", json!({"command": "rm x"})),
            Some(Signal::Asked("permission for Bash rm x".into()))
        );
    }

    #[test]
    fn compaction_is_expected_early_whatever_the_window() {
        let sized = |size: u64| payload(json!({"context_window": {"context_window_size": size}}));
        assert_eq!(sized(1_000_000).compacts_at(None), (367_000, true));
        assert_eq!(sized(1_000_000).compacts_at(Some(100_000)), (67_000, true));
        assert_eq!(Payload::default().compacts_at(None), (167_000, false));
    }
}
