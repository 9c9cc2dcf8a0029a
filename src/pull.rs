//! A pull request as values, free of any forge's wire format.

use serde::{Deserialize, Serialize};

use crate::commit::CommitId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub state: PullState,
    pub head: CommitId,
    /// What the merge made on the base: a merge commit, a squash, or the last rebased commit.
    pub merge_commit: Option<CommitId>,
    /// `None` while the forge is still working that out.
    pub mergeable: Option<bool>,
    pub checks: Checks,
    pub decision: Option<ReviewDecision>,
    /// The standing requests for changes, only from people with write access.
    pub requests: Vec<Request>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PullState {
    #[default]
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewDecision {
    Approved,
    ChangesRequested,
    ReviewRequired,
}

/// Of the head commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    pub passed: usize,
    pub pending: usize,
    pub failed: Vec<Check>,
    /// Cancelled, or waiting for a person: no verdict on the code.
    pub stopped: Vec<Check>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub url: Option<String>,
}

/// One review that asks for changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    pub author: String,
    /// Its summary, then each comment after its file and line.
    pub text: String,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state == PullState::Open
    }

    /// A forge hears of a push a moment late. What it says of another commit than `tip` does not hold for `tip`.
    pub fn at(self, tip: &CommitId) -> Self {
        match self.is_open() && self.head != *tip {
            true => Self { head: tip.clone(), mergeable: None, checks: Checks::default(), ..self },
            false => self,
        }
    }
}

/// What a row has offered for review, and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Submission {
    /// The finish that last passed the gate.
    pub gated: Option<CommitId>,
    pub offer: Option<Offer>,
    /// As last seen.
    pub pull: Option<PullRequest>,
    /// The requests for changes that the lane has been given.
    pub answered: Vec<String>,
    /// The offer has failed only checks that the base fails too.
    pub excused: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub finish: CommitId,
    /// The finish, or a merge of it with the base or with other people's commits.
    pub pushed: CommitId,
    /// The commit of the base that it merges with.
    pub base: CommitId,
    pub at: i64,
}

/// A forge registers a push's checks a little later.
pub const FIRST_CHECK: i64 = 30_000;
/// How long a red check waits for the others, so that one repair sees them all.
const STRAGGLERS: i64 = 10 * 60_000;

impl Submission {
    pub fn is_open(&self) -> bool {
        self.pull.as_ref().is_some_and(PullRequest::is_open)
    }

    /// The failed checks and the requests for changes that are to go back to the lane now.
    pub fn complaints(&self, now: i64) -> (&[Check], Vec<&Request>) {
        let (Some(pull), Some(offer)) = (&self.pull, &self.offer) else {
            return Default::default();
        };
        let complete = pull.checks.pending == 0 || now >= offer.at + STRAGGLERS;
        (
            if complete { &pull.checks.failed } else { &[] },
            pull.requests.iter().filter(|request| !self.answered.contains(&request.id)).collect(),
        )
    }

    /// Whether the forge lacks this finish, or a base that it was not tried on conflicts or may mend its checks.
    pub fn needs_push(&self, finish: &CommitId, base: &CommitId) -> bool {
        let (Some(pull), Some(offer)) = (&self.pull, &self.offer) else { return true };
        offer.finish != *finish
            || !pull.is_open()
            || ((pull.mergeable == Some(false) || self.excused) && offer.base != *base)
    }

    /// What to do for `finish` next. `wanted`: a person has asked for it to be offered.
    pub fn next_step(&self, finish: &CommitId, base: &CommitId, wanted: bool) -> Step {
        match &self.pull {
            Some(pull) if !pull.is_open() && !wanted => Step::Leave,
            _ if self.needs_push(finish, base) => Step::Push,
            _ => Step::Answer,
        }
    }

    /// How to answer the complaints. `failed_on_base`: the checks that the base fails by itself.
    pub fn answer(&self, failed_on_base: &[Check], now: i64) -> Answer<'_> {
        let (failed, requests) = self.complaints(now);
        let on_base = |check: &&Check| failed_on_base.iter().any(|other| other.name == check.name);
        let (shared, checks): (Vec<_>, Vec<_>) = failed.iter().partition(on_base);
        match shared.first() {
            _ if !checks.is_empty() || !requests.is_empty() => Answer::Repair { checks, requests },
            Some(check) => Answer::BaseFails(check),
            None => Answer::Nothing,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// The pull request was closed or merged, and only a person opens another.
    Leave,
    Push,
    /// The forge has the finish; what is left is its complaints.
    Answer,
}

#[derive(Debug, PartialEq)]
pub enum Answer<'a> {
    Nothing,
    /// The lane has nothing to repair, so the row waits for the base.
    BaseFails(&'a Check),
    Repair {
        checks: Vec<&'a Check>,
        requests: Vec<&'a Request>,
    },
}

/// How a board's last question to the forge went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contact {
    pub at: i64,
    /// The base's commit in the last answer.
    pub base: CommitId,
    pub outage: Option<Outage>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub why: String,
    /// What a person has to do. `None` if it passes by itself.
    pub next: Option<String>,
    /// Questions in a row without an answer.
    pub failures: u32,
}
