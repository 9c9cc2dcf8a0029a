//! What is recorded of task plans, beside the ticks in their trackers.

use serde::{Deserialize, Serialize};

use crate::document::tasks::Marks;

/// What a run of a task plan has done so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskRun {
    /// The row's ticks, which reach the tracker when it lands.
    pub marks: Marks,
    /// The pid of the herdlane that runs its agent. It stays if that one is killed.
    pub runner: Option<u32>,
    /// The US dollars that the current task has used in attempts that an API error ended.
    pub spent: f64,
    /// What an agent run came to. Recorded before its commit, and dropped after its tick.
    pub outcome: Option<TaskOutcome>,
}

/// What a tracker does not say of itself, under its absolute path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TrackerNote {
    /// A hash of the plan when it and its tracker last agreed.
    pub origin: Option<String>,
    /// The branch that has the work of the ticked tasks, where that is not the base.
    pub branch: Option<String>,
    /// Ticks that the file lacks, because git tracks it and the checkout was on another branch.
    pub owed: Marks,
    /// The branch whose copy is to get them.
    pub owed_to: Option<String>,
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
    /// The key of the run that took it.
    pub run: Option<String>,
}
