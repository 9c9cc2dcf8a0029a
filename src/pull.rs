//! A pull request as values, free of any forge's wire format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub state: PullState,
    pub head: String,
    /// What the merge made on the base: a merge commit, a squash, or the last rebased commit.
    pub merge_commit: Option<String>,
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
    pub fn at(self, tip: &str) -> Self {
        match self.is_open() && self.head != tip {
            true => Self { head: tip.into(), mergeable: None, checks: Checks::default(), ..self },
            false => self,
        }
    }
}
