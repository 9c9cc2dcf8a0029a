//! Whether a turn is over, from all the witnesses there are.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::screen::Screen;
use crate::lane::{Reading, Time, Turn};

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

/// What herdr says of the agent.
pub struct Witness<'a> {
    pub status: &'a str,
    pub seq: u64,
    pub session: Option<&'a str>,
    pub name: Option<&'a str>,
}

pub fn reading(herdr: &Witness, own: Option<&Status>, screen: &Screen) -> Reading {
    let turn = match (own.map(|own| (own.status.as_str(), own)), screen.activity, herdr.status) {
        (Some(("waiting", own)), ..) => Turn::Waiting(
            own.waiting_for.clone().unwrap_or_else(|| "it waits for an answer".into()),
        ),
        (_, Some(activity), _) => Turn::Running(activity.into()),
        (Some(("busy", _)), ..) => Turn::Running("Claude Code says that it is busy".into()),
        (Some(("idle" | "shell", own)), ..) => Turn::Over { since: own.status_updated_at },
        (.., "blocked") => Turn::Waiting("herdr says that the agent is blocked".into()),
        (.., "idle" | "done") => Turn::Quiet { seq: herdr.seq },
        // herdr 0.8 calls an agent with a background shell working for as long as the shell runs.
        (.., "working") if screen.background_shell => Turn::Quiet { seq: herdr.seq },
        (.., status) => Turn::Running(format!("herdr says {status}")),
    };
    Reading {
        session: own.map(|own| own.session_id.as_str()).or(herdr.session).map(Into::into),
        name: herdr.name.map(Into::into),
        turn,
        input: screen.input.clone(),
        background_shell: screen.background_shell || own.is_some_and(|own| own.status == "shell"),
    }
}
