//! Whether a turn is over, by Claude Code's own status, its screen and herdr's status.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::program::{CLEAR, EXIT, SKILL};
use super::screen::Screen;
use crate::herdr::AgentPane;
use crate::lane::{Input, Reading, Time, Turn};

/// Claude Code's own status file. It is undocumented, so whatever is not understood counts as missing.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    session_id: String,
    status: String,
    waiting_for: Option<String>,
    status_updated_at: Time,
}

impl Status {
    pub fn path(home: &Path, pid: i32) -> PathBuf {
        home.join(format!("sessions/{pid}.json"))
    }

    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }
}

pub fn reading(herdr: &AgentPane, own: Option<&Status>, screen: &Screen) -> Reading {
    let turn =
        match (own.map(|own| (own.status.as_str(), own)), screen.activity, herdr.status.as_str()) {
            (Some(("waiting", own)), ..) => Turn::Waiting(
                own.waiting_for.clone().unwrap_or_else(|| "it waits for an answer".into()),
            ),
            (_, Some(activity), _) => Turn::Running(activity.into()),
            (Some(("busy", _)), ..) => Turn::Running("Claude Code says that it is busy".into()),
            (Some(("idle" | "shell", own)), ..) => Turn::Over { since: own.status_updated_at },
            (.., "blocked") => Turn::Waiting("herdr says that the agent is blocked".into()),
            (.., "idle" | "done") => Turn::Quiet { seq: herdr.state_change_seq },
            // herdr 0.8 calls an agent with a background shell working for as long as the shell runs.
            (.., "working") if screen.background_shell => {
                Turn::Quiet { seq: herdr.state_change_seq }
            }
            (.., status) => Turn::Running(format!("herdr says {status}")),
        };
    let is_command = |text: &str| [SKILL, CLEAR, EXIT].iter().any(|own| text.starts_with(own));
    Reading {
        session: own.map(|own| own.session_id.as_str()).or(herdr.session()).map(Into::into),
        name: herdr.name.clone(),
        turn,
        holds_command: matches!(&screen.input, Input::Draft { text, .. } if is_command(text)),
        on_herdrs_word: own.is_none() && screen.activity.is_none(),
        input: screen.input.clone(),
        background_shell: screen.background_shell || own.is_some_and(|own| own.status == "shell"),
    }
}
