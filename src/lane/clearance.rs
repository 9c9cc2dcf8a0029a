//! What inspection and review have found of a finished row, and whether it may land.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Limit, Run};
use crate::commit::CommitId;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    NoWork,
    MovedAway,
    RulesChanged,
    TestsWeakened,
    ForeignCommits,
    BrokenTree,
    PrivateFile,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub text: String,
    /// Not even a person's word lands it.
    pub binding: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inspection {
    /// The base's commit at the time.
    pub base: CommitId,
    pub findings: Vec<Finding>,
    /// A person has sent the row back, and no file has changed for that.
    pub ignores_rejection: bool,
    /// The first of the files that the row changes.
    pub files: Vec<String>,
    /// The worker's last message.
    pub report: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ruling {
    Pass,
    Fix,
    Ask,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// It says nothing of any other commit.
    pub commit: CommitId,
    pub verdict: Ruling,
    pub notes: String,
}

/// A person has sent the row back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub text: String,
    /// The lane's commit when the worker was told. Taking in the base is no answer, so this follows that.
    pub head: Option<CommitId>,
    /// The row has finished at another commit since.
    pub answered: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Clearance<'a> {
    Uninspected,
    /// With the limit that the reviewer has last met.
    Unreviewed(Option<&'a Limit>),
    /// `binding`: `merge --accept` does not help.
    Held {
        causes: Vec<String>,
        binding: bool,
    },
    Clear,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.text)
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.notes.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{}", self.verdict, self.notes)
    }
}

impl Finding {
    pub fn new(kind: FindingKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), binding: false }
    }
}

impl Run {
    pub fn inspection(&self) -> Option<&Inspection> {
        self.finished()?.inspection.as_ref()
    }

    pub fn findings(&self) -> &[Finding] {
        self.inspection().map_or(&[], |inspection| &inspection.findings)
    }

    /// Whether a later row has gone on from its finish, so that the lane need not end with that.
    pub fn has_successor<'a>(&self, runs: impl IntoIterator<Item = &'a Run>) -> bool {
        let finished_at = self.finished().map_or(0, |finished| finished.at);
        runs.into_iter().any(|other| {
            (other.lane == self.lane && other.started_at > self.started_at)
                && (other.is_live() || other.started_at >= finished_at)
        })
    }

    /// The review of its finish.
    pub fn current_review(&self) -> Option<&Review> {
        self.review.as_ref().filter(|review| Some(&review.commit) == self.finish())
    }

    /// Whether it may land as `finish`. A row that was opened meanwhile can have finished at the same commit.
    pub fn is_clear_at(&self, finish: &CommitId, reviewed: bool) -> bool {
        self.finish() == Some(finish) && self.clearance(reviewed) == Clearance::Clear
    }

    /// Of a finished row. `reviewed`: the board has a reviewer.
    pub fn clearance(&self, reviewed: bool) -> Clearance<'_> {
        let Some(finished) = self.finished().filter(|it| it.inspection.is_some()) else {
            return Clearance::Uninspected;
        };
        let (binding, review) =
            (self.findings().iter().any(|it| it.binding), self.current_review());
        match review {
            // A reviewer is not shown a secret either.
            _ if binding => {}
            _ if finished.accepted => return Clearance::Clear,
            None if reviewed => return Clearance::Unreviewed(finished.review_limit.as_ref()),
            _ => {}
        }
        let passed = review.is_some_and(|review| review.verdict == Ruling::Pass);
        let is_settled = |finding: &&Finding| {
            passed && matches!(finding.kind, FindingKind::NoWork | FindingKind::TestsWeakened)
        };
        let findings = self.findings().iter().filter(|it| !is_settled(it)).map(Finding::to_string);
        let objection = (review.filter(|_| !passed))
            .map(|review| format!("the reviewer says {}", text::line(&review.to_string(), 500)));
        let ignored = (self.rejection.as_ref())
            .filter(|rejection| {
                rejection.head.as_ref() == Some(&finished.commit)
                    || self.inspection().is_some_and(|it| it.ignores_rejection)
            })
            .map(|it| format!("rejected, and unchanged since: {}", text::line(&it.text, 200)));
        let causes: Vec<String> = findings.chain(objection).chain(ignored).collect();
        if causes.is_empty() { Clearance::Clear } else { Clearance::Held { causes, binding } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lane::Event;

    /// The lane is prepared at `head`, and its worker finishes at `finish` with no finding.
    fn worked(run: Run, head: &str, finish: &str) -> Run {
        let events = [
            Event::BeginRepair,
            Event::Prepared { head: head.into(), behind: None },
            Event::Finished(finish.into()),
            Event::Inspected { finish: finish.into(), inspection: Inspection::default() },
        ];
        events.into_iter().fold(run, |run, event| run.apply(event, 1))
    }

    fn rejected() -> Run {
        let run = worked(Run::default(), "fork", "one");
        assert!(run.is_clear_at(&"one".into(), false));
        run.apply(Event::Rejected("no".into()), 1)
    }

    #[test]
    fn taking_in_the_base_does_not_answer_a_rejection() {
        let again =
            |run: Run| worked(run.apply(Event::MessageQueued("?".into()), 1), "merge", "merge");
        assert!(!again(worked(rejected(), "one", "one")).is_clear_at(&"merge".into(), false));
        assert!(again(worked(rejected(), "one", "two")).is_clear_at(&"merge".into(), false));
    }

    #[test]
    fn a_rejected_commit_is_not_clear_when_it_is_the_finish_again() {
        assert!(!worked(rejected(), "one", "one").is_clear_at(&"one".into(), false));
        let mended = worked(rejected(), "one", "two");
        assert!(mended.is_clear_at(&"two".into(), false));
        assert!(!mended.is_clear_at(&"one".into(), false));
    }
}
