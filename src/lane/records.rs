//! The records of lanes and boards: what nothing but the store can tell.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{State, Time};
use crate::commit::CommitId;
use crate::config::{Merge, Terms};
use crate::document::tasks::InjectionMode;
use crate::pull::Contact;
use crate::text;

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
    /// The finish that `diff` has last shown to a person.
    pub shown: Option<CommitId>,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    pub code: i32,
    pub last_words: String,
    /// What a headless agent's last message asks.
    #[serde(default)]
    pub question: Option<String>,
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
    /// As the config had them. The fields that follow outrank them.
    pub terms: Option<Terms>,
    /// Every row was merged, so the next `run` begins afresh.
    pub is_over: bool,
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

impl Watch {
    /// What starts a watcher for the board, as it was started.
    pub fn command(&self, board: &str) -> String {
        let board = text::quoted(board);
        if self.tasks.is_some() {
            return format!("herdlane tasks run {board}");
        }
        let headless = self.terms.is_some() && self.socket.is_none();
        let merge = self.merge.filter(|_| !self.is_over).map(|merge| format!(" --merge {merge}"));
        format!(
            "herdlane run {board}{}{}",
            if headless { " --headless" } else { "" },
            merge.unwrap_or_default()
        )
    }
}

/// A board or config as a person has last had it, for when `git switch` or `git stash` takes it away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptFile {
    pub text: String,
    /// The branch that was checked out, and its commit.
    pub branch: Option<String>,
    pub head: Option<CommitId>,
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
    /// The coordinator could only pass it on.
    #[serde(default)]
    pub for_person: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub plan: String,
    pub name: String,
}
