//! What is recorded of task plans, beside the ticks in their trackers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Time;
use crate::document::tasks::Marks;

/// Uncommitted paths, each with a stamp that an edit would change. A deleted file has none.
pub type Stamps = BTreeMap<String, Option<[i64; 4]>>;

/// Under a row's run, or under the tracker's absolute path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskRun {
    /// A row's ticks, which reach the tracker when it lands.
    pub marks: Marks,
    /// A hash of the plan when it and its tracker last agreed.
    pub origin: Option<String>,
    /// Where the tasks that ran last were committed.
    pub branch: Option<String>,
    pub attempt: Option<Attempt>,
    /// What an agent run came to. Recorded before its commit, and dropped after its tick.
    pub outcome: Option<TaskOutcome>,
}

/// The latest agent run in a checkout that it shares with the user.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub began_at: Time,
    /// The pid of the herdlane that ran it.
    pub runner: u32,
    /// The user's uncommitted edits.
    pub theirs: Stamps,
    /// What git ignored when it began.
    pub ignored: Vec<String>,
    /// It began on an earlier run's uncommitted changes.
    pub resumes: bool,
    /// What it left uncommitted. `None` if it was killed.
    pub left: Option<Stamps>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskOutcome {
    pub task: String,
    pub blocker: Option<String>,
}

/// An agent's last message, under its plan's stub and its time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskReport {
    pub task: String,
    pub text: String,
}

/// The version that a plan has taken on its own branch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reservation {
    pub version: String,
}
