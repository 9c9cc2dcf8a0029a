//! A row's state, and why it is in it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Limit, Obstacle, SILENCE};
use crate::document::Problem;
use crate::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Waiting,
    Queued,
    Starting,
    Working,
    Asking,
    Limited,
    Stalled,
    NoAgent,
    Stopped,
    Ready,
    Held,
    Merging,
    InReview,
    Failed,
    Merged,
    #[default]
    Unknown,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    // Why a row does not start.
    Unreadable(Problem),
    Cycle(std::sync::Arc<str>),
    /// `rows`: what is still to be merged. `unplanned`: those of them that no row works on.
    Needs {
        rows: Vec<String>,
        unplanned: Vec<String>,
        approvals: Vec<String>,
    },
    /// `elsewhere`: on another board.
    Collides {
        with: String,
        on: String,
        elsewhere: bool,
    },
    NameTaken {
        board: String,
    },
    NoSlot {
        max: usize,
    },
    Limit(Limit),

    // What its worker is doing.
    /// Something that passes by itself.
    Busy(String),
    Question(String),
    /// A batch worker has asked this, and has exited.
    LeftQuestion(String),
    Obstacle(Obstacle),
    /// It runs, and may hang.
    Silent,
    /// The turn is over, the row is not, and nudging has been given up.
    Stalled {
        lack: String,
        last_message: String,
    },
    /// A batch worker has exited, and the row is not finished.
    Exited {
        lack: String,
        last_words: String,
    },
    Gone(String),
    Stopped(&'static str),
    Interrupted,
    Failed(String),
    CannotLook(String),

    // What keeps it from the base.
    AwaitsMerge,
    /// `binding`: `merge --accept` does not help.
    Held {
        causes: Vec<String>,
        binding: bool,
    },
    /// `ticked`: the base still has its ticks.
    Reverted {
        base: String,
        ticked: bool,
    },
    MergeBlocked(String),
    /// How its pull request stands.
    Pull {
        text: String,
        next: Option<String>,
    },
    /// The forge does not answer. `passes`: it is expected to, with no person involved.
    NoForge {
        why: String,
        next: Option<String>,
        passes: bool,
    },
    TickedElsewhere {
        base: String,
    },
    OffBoard,
    Kept(String),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(problem) => write!(f, "{problem}"),
            Self::Cycle(cycle) => write!(f, "these rows wait for each other: {cycle}"),
            Self::Needs { rows, unplanned, approvals } => {
                let parts = [
                    ("waits for", rows),
                    ("no row works on", unplanned),
                    ("needs approval:", approvals),
                ];
                let parts = parts
                    .iter()
                    .filter(|part| !part.1.is_empty())
                    .map(|(lead, names)| format!("{lead} {}", text::some(names)));
                f.write_str(&parts.collect::<Vec<_>>().join("; "))
            }
            Self::Collides { with, on, .. } => write!(f, "collides with {with} on {on}"),
            Self::NameTaken { board } => write!(f, "a lane of this name is live on {board}"),
            Self::NoSlot { max } => write!(f, "no free slot (max_lanes: {max})"),
            Self::Limit(limit) => write!(f, "usage limit: {}", text::line(&limit.message, 200)),
            Self::Busy(what) | Self::Gone(what) | Self::Failed(what) => f.write_str(what),
            Self::Question(question) | Self::LeftQuestion(question) => {
                f.write_str(&text::line(question, 500))
            }
            Self::Silent => write!(f, "no output, commit or edit for over {}", text::span(SILENCE)),
            Self::Obstacle(obstacle) => write!(f, "{obstacle}"),
            Self::Stalled { lack, last_message: said }
            | Self::Exited { lack, last_words: said }
                if said.is_empty() =>
            {
                f.write_str(lack)
            }
            Self::Stalled { lack, last_message: said }
            | Self::Exited { lack, last_words: said } => {
                write!(f, "{lack}; last said: {}", text::line(&text::tail(said, 4), 300))
            }
            Self::Stopped(how) => f.write_str(how),
            Self::Interrupted => f.write_str("the turn was interrupted, or its Stop hook was lost"),
            Self::CannotLook(why) | Self::NoForge { why, .. } => write!(f, "could not look: {why}"),
            Self::Pull { text, .. } => f.write_str(text),
            Self::AwaitsMerge => f.write_str("finished"),
            Self::Held { causes, .. } => f.write_str(&causes.join("\n")),
            Self::Reverted { base, .. } => write!(f, "it had landed, and is undone on {base}"),
            Self::MergeBlocked(why) => write!(f, "the merge waits: {why}"),
            Self::TickedElsewhere { base } => {
                write!(f, "its boxes were ticked on {base} before the lane finished")
            }
            Self::OffBoard => f.write_str("started, but no longer on the board"),
            Self::Kept(why) => write!(f, "lane kept: {why}"),
        }
    }
}

/// What a command has to name to act on a row.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    pub board: &'a str,
    /// Where the board has several.
    pub plan: Option<&'a str>,
    pub lane: &'a str,
}

impl Reason {
    /// What a person does to move the row on; `None` where it moves by itself.
    pub fn next(&self, Place { board, plan, lane }: Place) -> Option<String> {
        let (restart, send) =
            (format!("herdlane restart {lane}"), format!("herdlane send {lane} TEXT"));
        Some(match self {
            Self::Unreadable(problem) if problem.code == "missing-plan" => {
                "commit the plan, or correct its link".into()
            }
            Self::Unreadable(problem) => format!("fix {}", problem.file),
            Self::Cycle(_) => "remove one of these dependencies".into(),
            Self::Needs { approvals, .. } if !approvals.is_empty() => {
                let plan = plan.map(|plan| format!(" --plan {}", text::quoted(plan)));
                let [name, board] = [&approvals[0], board].map(text::quoted);
                format!("herdlane approve {name} --board {board}{}", plan.unwrap_or_default())
            }
            Self::Needs { unplanned, .. } if !unplanned.is_empty() => {
                format!("add a row for {}", unplanned[0])
            }
            Self::NameTaken { .. } => {
                "rename this lane, or finish that board and run herdlane clean".into()
            }
            Self::Question(_) => format!("answer in the pane, or {send}"),
            Self::Silent => format!("if it hangs, {restart}"),
            Self::Obstacle(Obstacle::Draft) => "send or delete the draft in the pane".into(),
            Self::Obstacle(_) => "answer or close it in the pane".into(),
            Self::LeftQuestion(_) | Self::Stalled { .. } | Self::Interrupted => send,
            Self::Exited { .. } | Self::Gone(_) | Self::Stopped(_) | Self::Failed(_) => restart,
            Self::CannotLook(_) => "see that herdr runs and the worktree is there".into(),
            Self::Pull { next, .. } | Self::NoForge { next, .. } => return next.clone(),
            Self::AwaitsMerge => format!("herdlane merge {lane}"),
            Self::Held { binding: true, .. } => {
                format!("rewrite the lane's commits without it, or herdlane reject {lane} TEXT")
            }
            Self::Held { .. } => format!(
                "herdlane diff {lane}, then herdlane merge {lane} --accept or herdlane reject {lane} TEXT"
            ),
            Self::Reverted { ticked: true, .. } => format!(
                "untick its boxes to have it done again, or herdlane merge {lane} --accept to go on without it"
            ),
            Self::Reverted { .. } => {
                format!(
                    "herdlane reject {lane} TEXT has it done again; or take the row off the board"
                )
            }
            Self::MergeBlocked(_) => format!("clear that, then herdlane merge {lane}"),
            Self::TickedElsewhere { .. } => {
                format!("untick them, or accept it with herdlane stop {lane}")
            }
            Self::OffBoard => format!("put the row back, or herdlane stop {lane}"),
            Self::Kept(_) => "save or remove that in the lane, then herdlane clean".into(),
            Self::Needs { .. }
            | Self::Collides { .. }
            | Self::NoSlot { .. }
            | Self::Limit(_)
            | Self::Busy(_) => return None,
        })
    }

    /// Whether to tell someone. What a person did on purpose is no news to them.
    pub fn needs_attention(&self) -> bool {
        match self {
            Self::Needs { rows, unplanned, .. } => rows.is_empty() || !unplanned.is_empty(),
            Self::Stopped(_) | Self::Interrupted | Self::Kept(_) => false,
            _ => self.next(Place::default()).is_some(),
        }
    }
}
