//! One row's way from its start to the base. Only `Run::apply` moves it on.

use serde::{Deserialize, Serialize};

use super::{Claims, FindingKind, Inspection, Limit, Question, Rejection, Review, RunKey, Time};
use crate::commit::CommitId;
use crate::document::PhaseId;
use crate::pull::Submission;

/// A row's state is not among this: it is computed from the record and from what is seen.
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
    /// As the plan had them when the row began, if that is known.
    pub claims: Option<Claims>,
    /// The boxes that were open then, in brief. A revert opens just these again.
    pub boxes: Option<String>,
    /// The lane's commit once it had taken in the base.
    pub fork: Option<CommitId>,
    /// When the worker was last given something to do.
    pub told_at: Time,
    /// Set while no worker is to be started or prompted.
    pub halt: Option<Halt>,
    pub repairs: u32,
    /// Nudges, resumes and hand-overs since a person last moved it on, whatever it has committed.
    pub prompts: u32,
    /// The kinds of finding that the lane has been sent back for.
    pub told: Vec<FindingKind>,
    pub review: Option<Review>,
    pub rejection: Option<Rejection>,
    /// The operator's messages, where they could not be typed.
    pub message: Option<String>,
    pub submission: Submission,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// The worker has the row.
    Open(Open),
    /// A commit completes it, and is not on the base.
    Finished(Finished),
    Landed(Landed),
}

impl Default for Stage {
    fn default() -> Self {
        Self::Open(Open::default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Open {
    /// What the worker is to be told next. It is cleared only once it was seen to arrive.
    pub prompt: Option<Prompt>,
    /// What sent the row back. `brief` shows it until the row is finished again.
    pub feedback: Option<Feedback>,
    /// A repair waits for a slot, or for the end of the running turn.
    pub repair_due: bool,
    /// The last chat's hand-over note.
    pub note: Option<String>,
    /// When the turn began that a person interrupted.
    pub interrupted: Option<Time>,
    pub question: Option<Question>,
    pub tries: Tries,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finished {
    pub commit: CommitId,
    pub at: Time,
    pub inspection: Option<Inspection>,
    /// What has kept the reviewer from running.
    pub review_limit: Option<Limit>,
    /// A person has accepted what holds it.
    pub accepted: bool,
    /// `herdlane merge` was given for this commit.
    pub merge_wanted: bool,
    /// Recorded before the base moves to it.
    pub candidate: Option<Candidate>,
    pub blocked: Option<Blocked>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    pub at: Time,
    /// The lane's commit that landed. `None` if the boxes were ticked on the base in another way.
    pub finish: Option<CommitId>,
    /// The commit that herdlane made for the base.
    pub merge: Option<CommitId>,
    /// It was reverted, and a person has dealt with that.
    #[serde(default)]
    pub released: bool,
}

/// A merge result that has passed the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub base: CommitId,
    pub commit: CommitId,
    /// The commit of the documentation branch that it brings along.
    pub docs: Option<CommitId>,
}

/// Why the last attempt to land had to wait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blocked {
    pub why: String,
    pub at: Time,
    /// The base's commit, if that was found to fail the gate by itself.
    pub red_base: Option<CommitId>,
}

/// What a lane is told when its row comes back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feedback {
    /// The lane has to take in the base, and then nothing is wrong.
    Behind(String),
    Fix(String),
}

impl Feedback {
    pub fn text(&self) -> &str {
        let (Self::Behind(text) | Self::Fix(text)) = self;
        text
    }
}

/// Attempts since the lane last made a commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tries {
    /// The commit at which counting began.
    pub head: CommitId,
    pub nudges: u32,
    pub resumes: u32,
    pub renewals: u32,
}

impl Tries {
    /// A new commit starts the counting afresh.
    pub fn at(&self, head: &CommitId) -> Self {
        if *head == self.head {
            self.clone()
        } else {
            Self { head: head.clone(), ..Self::default() }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    /// Also its id, by which a second attempt finds what the first one did.
    pub at: Time,
    pub purpose: Purpose,
    pub not_before: Time,
    /// Attempts that ended in `Attempt::Missed`.
    pub misses: u32,
    /// The input box may hold something that was typed for it.
    pub typing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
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

impl Purpose {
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
    pub fn key(&self) -> RunKey {
        RunKey::new(&self.lane, self.started_at)
    }

    /// Such as `P6, P7`.
    pub fn label(&self) -> String {
        label(&self.phases)
    }

    pub fn open(&self) -> Option<&Open> {
        if let Stage::Open(open) = &self.stage { Some(open) } else { None }
    }

    pub fn finished(&self) -> Option<&Finished> {
        if let Stage::Finished(finished) = &self.stage { Some(finished) } else { None }
    }

    pub fn landed_at(&self) -> Option<Time> {
        if let Stage::Landed(landed) = &self.stage { Some(landed.at) } else { None }
    }

    /// It has landed, and a revert would hold it.
    pub fn stands(&self) -> bool {
        matches!(&self.stage, Stage::Landed(landed) if !landed.released)
    }

    pub fn is_live(&self) -> bool {
        self.landed_at().is_none()
    }

    pub fn prompt(&self) -> Option<Prompt> {
        self.open()?.prompt
    }

    pub fn feedback(&self) -> Option<&Feedback> {
        self.open()?.feedback.as_ref()
    }

    pub fn note(&self) -> Option<&str> {
        self.open()?.note.as_deref()
    }

    pub fn question(&self) -> Option<&str> {
        self.open()?.question.as_ref().map(|question| question.text.as_str())
    }

    pub fn is_repair_due(&self) -> bool {
        self.open().is_some_and(|open| open.repair_due)
    }

    pub fn is_merge_wanted(&self) -> bool {
        self.finished().is_some_and(|finished| finished.merge_wanted)
    }

    pub fn blocked(&self) -> Option<&Blocked> {
        self.finished()?.blocked.as_ref()
    }

    /// The lane's commit that completes the row.
    pub fn finish(&self) -> Option<&CommitId> {
        match &self.stage {
            Stage::Open(_) => None,
            Stage::Finished(finished) => Some(&finished.commit),
            Stage::Landed(landed) => landed.finish.as_ref(),
        }
    }

    /// The commit that herdlane has made of the finish, for the base.
    pub fn merge(&self) -> Option<&CommitId> {
        match &self.stage {
            Stage::Open(_) => None,
            Stage::Finished(finished) => finished.candidate.as_ref().map(|made| &made.commit),
            Stage::Landed(landed) => landed.merge.as_ref(),
        }
    }
}

pub fn label(phases: &[PhaseId]) -> String {
    phases.iter().map(|phase| format!("P{phase}")).collect::<Vec<_>>().join(", ")
}
