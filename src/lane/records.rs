//! The records of lanes and boards: what nothing but the store can tell.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{State, Time};
use crate::commit::CommitId;
use crate::config::Merge;
use crate::document::tasks::InjectionMode;
use crate::pull::Contact;

/// A worktree, branch, port and pane. Recorded before any of them is made, and dropped after the last is gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lane {
    pub name: String,
    pub board: String,
    /// The user's checkout, which holds the board and the config.
    pub checkout: PathBuf,
    pub worktree: PathBuf,
    pub branch: String,
    pub port: Option<u16>,
    /// herdlane made the worktree, and did not find it there.
    pub made: bool,
    /// The worktree is filled and `setup` has run.
    pub prepared: bool,
    pub socket: Option<PathBuf>,
    /// The panes that herdlane opened. The worker is in the last.
    pub panes: Vec<OwnPane>,
    pub launch: Option<Launch>,
    /// Why clean-up left the lane standing.
    pub kept: Option<Setback>,
    /// Its run is not to land, so its branch outlasts it.
    pub given_up: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnPane {
    pub id: String,
    pub terminal: String,
}

/// The latest start of a worker process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// The id of the prompt that it delivers.
    pub prompt: Time,
    pub at: Time,
    pub pane: Option<String>,
    pub model: String,
    pub kind: WorkerKind,
    /// A batch worker has taken the prompt.
    pub began: bool,
    pub exit: Option<Exit>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorkerKind {
    /// An agent with a chat, in a pane.
    #[default]
    Interactive,
    /// The same agent, run once for each prompt.
    Headless,
    /// `agent.command`, or the loop over a task plan.
    Command,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    pub code: i32,
    pub last_words: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub why: String,
    pub at: Time,
}

/// How a board was last told to run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    /// The branch that its rows land on, where that is not the config's base.
    pub base: Option<String>,
    pub merge: Option<Merge>,
    pub max_repairs: Option<u32>,
    /// Set for the board of `tasks run`, which is in no file.
    pub tasks: Option<TaskBoard>,
    pub permission_mode: Option<String>,
    /// `None` under `--headless`.
    pub socket: Option<PathBuf>,
    pub coordinator: Option<Coordinator>,
    /// Documents that lanes start from until the base has them.
    pub docs: Option<Docs>,
    pub contact: Contact,
    /// What needs a person now, by row.
    pub alerts: BTreeMap<String, Alert>,
}

/// A board whose one row is a whole task plan. It goes by the plan's path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskBoard {
    pub lane: String,
    /// The lane's branch.
    pub branch: String,
    /// The user's branch, from which the lane is cut.
    pub from: String,
    /// `from` is still to get what lands on the base, or is pushed.
    pub follows: bool,
    /// Empty for the agent's own default.
    pub model: String,
    pub inject: Option<InjectionMode>,
    /// How long to wait for a pull request's checks.
    pub ci_timeout: Option<Time>,
}

/// The chat that runs `/orchestrate`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coordinator {
    pub pane: String,
    pub session: String,
}

/// A hand-over that was aborted. It stands for as long as the pane shows the same chat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Abort {
    pub socket: PathBuf,
    pub pane: String,
    pub session: Option<String>,
    pub text: String,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Docs {
    pub board: String,
    pub branch: String,
    pub commit: CommitId,
    pub files: Vec<String>,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// Differs when there is something new to say.
    pub identity: String,
    /// A few words for the coordinator.
    pub summary: String,
    /// The row's state when the alert was raised.
    pub state: State,
    pub since: Time,
    pub logged: bool,
    pub told: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub plan: String,
    pub name: String,
}
