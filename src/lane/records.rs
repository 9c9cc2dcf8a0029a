//! What nothing but the store can tell. No record holds a row's state; that is computed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{SECOND, Time};
use crate::config::Merge;
use crate::document::PhaseId;
use crate::pull::{Contact, Review};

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
    /// The `at` of the order that it carries out.
    pub order: Time,
    pub at: Time,
    pub pane: Option<String>,
    pub model: String,
    pub kind: WorkerKind,
    /// A batch worker has taken the order.
    pub began: bool,
    pub exit: Option<Exit>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorkerKind {
    /// Claude Code in a pane.
    #[default]
    Interactive,
    /// `claude -p`.
    Print,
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

/// One row's way from its start to the base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub board: String,
    pub lane: String,
    pub plan: String,
    pub phases: Vec<PhaseId>,
    /// The plan is a task plan, and the phases are its stages.
    pub is_tasks: bool,
    pub model: String,
    pub started_at: Time,
    /// The lane's commit once it had taken in the base.
    pub fork: Option<String>,
    /// What the worker is to be told next.
    pub order: Option<Order>,
    pub told_at: Time,
    /// The last order for which something may have been typed.
    pub typed_for: Time,
    pub halt: Option<Halt>,
    /// What sent the row back. `brief` shows it until the row is finished again.
    pub feedback: Option<String>,
    /// The feedback waits for a slot, or for the end of the running turn.
    pub feedback_due: bool,
    /// The operator's last message, where it was too long to type.
    pub message: Option<String>,
    /// The last chat's hand-over note.
    pub note: Option<String>,
    /// The prompt whose turn a person interrupted.
    pub interrupted: Option<Time>,
    pub tries: Tries,
    pub repairs: u32,
    pub finish: Option<String>,
    pub finished_at: Option<Time>,
    /// `herdlane merge` was given for this finish.
    pub merge_wanted: bool,
    /// Recorded before the base moves to it.
    pub candidate: Option<Candidate>,
    /// Why the last attempt to land had to wait.
    pub blocked: Option<Setback>,
    /// The base's commit, if that attempt found it to fail the gate by itself.
    pub red_base: Option<String>,
    pub review: Review,
    pub landed_at: Option<Time>,
}

/// A merge result that has passed the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub base: String,
    pub commit: String,
    /// The commit of the documentation branch that it brings along.
    pub docs: Option<String>,
}

/// Attempts since the lane last made progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tries {
    /// The commit at which counting began.
    pub head: String,
    pub nudges: u32,
    pub resumes: u32,
    pub renewals: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// Also its identity, by which a second attempt finds what the first one did.
    pub at: Time,
    pub why: Why,
    pub not_before: Time,
    /// Attempts that ended in `Dispatched::Missed`.
    pub misses: u32,
}

/// How an attempt to carry out an order ended.
#[derive(Debug)]
pub enum Dispatched {
    Done,
    /// Something is in the way that passes, or that a person is told of.
    Later,
    /// A line was not delivered, as on a very busy machine, or herdr cut a launch short.
    /// The next attempt goes on where this one stopped.
    Missed(String),
    Failed(String),
}

const MISSES: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Why {
    Begin,
    Repair,
    Nudge,
    /// After an API error or a usage limit.
    Retry,
    /// A hand-over.
    Renew,
    /// After a crash, a herdr restart or `herdlane restart`.
    Resume,
    /// Brings back flags and hooks, and says nothing.
    Relaunch,
}

impl Why {
    pub fn needs_fresh_chat(self) -> bool {
        matches!(self, Self::Begin | Self::Renew)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Halt {
    Stopped,
    Failed(String),
}

impl Run {
    /// Sorts a lane's runs by their start.
    pub fn key(&self) -> String {
        format!("{}@{:015}", self.lane, self.started_at)
    }

    /// Such as `P6, P7`.
    pub fn label(&self) -> String {
        label(&self.phases)
    }

    pub fn is_live(&self) -> bool {
        self.landed_at.is_none()
    }

    pub fn ordered(&self, why: Why, now: Time, delay: Time) -> Self {
        // Later than every earlier order, even within one millisecond.
        let at = now.max(self.told_at + 1).max(self.order.map_or(0, |order| order.at + 1));
        Self { order: Some(Order { at, why, not_before: now + delay, misses: 0 }), ..self.clone() }
    }

    /// Does nothing if `order` has been replaced meanwhile.
    pub fn attempted(&mut self, order: Order, attempt: Dispatched, now: Time) {
        let again = |misses| Some(Order { not_before: now + SECOND, misses, ..order });
        match attempt {
            _ if self.order != Some(order) => {}
            Dispatched::Done => self.order = None,
            Dispatched::Later => self.order = again(order.misses),
            Dispatched::Missed(_) if order.misses < MISSES => self.order = again(order.misses + 1),
            Dispatched::Missed(why) | Dispatched::Failed(why) => {
                _ = self.halt.get_or_insert(Halt::Failed(why))
            }
        }
    }

    pub fn reopen(&mut self) {
        (self.finish, self.finished_at, self.candidate, self.blocked) = (None, None, None, None);
        (self.merge_wanted, self.red_base) = (false, None);
    }

    /// Hands the row back to its lane, or fails it once that has happened `limit` times.
    pub fn send_back(&mut self, feedback: String, limit: u32) {
        self.reopen();
        if self.repairs >= limit {
            self.halt =
                Some(Halt::Failed(format!("sent back {limit} times, and still: {feedback}")));
        }
        self.repairs += 1;
        (self.feedback, self.feedback_due) = (Some(feedback), true);
    }
}

pub fn label(phases: &[PhaseId]) -> String {
    phases.iter().map(|phase| format!("P{phase}")).collect::<Vec<_>>().join(", ")
}

/// How a board was last told to run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    pub merge: Option<Merge>,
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
    pub commit: String,
    pub files: Vec<String>,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// Differs when there is something new to say.
    pub identity: String,
    /// A few words for the coordinator.
    pub summary: String,
    pub since: Time,
    pub logged: bool,
    pub told: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub plan: String,
    pub name: String,
}
