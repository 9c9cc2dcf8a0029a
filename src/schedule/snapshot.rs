//! What a decision is made on.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Graph, Plans};
use crate::commit::CommitId;
use crate::config::{Config, FILE};
use crate::document::{Board, PhaseId, Plan};
use crate::lane::{Approval, Chat, Clearance, Lane, Run, RunKey, Time, Trace, Watch, Work, Worker};

/// Board, plans, git, herdr and the store at one moment.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub now: Time,
    /// Under the board's terms.
    pub config: Arc<Config>,
    pub watch: Watch,
    pub is_watched: bool,
    /// The keys in which the config file differs from those terms.
    pub other_terms: Vec<&'static str>,
    pub board: Arc<Board>,
    pub base: Base,
    /// As the base has them.
    pub plans: Arc<Plans>,
    pub graph: Arc<Graph>,
    /// Of every board, in the order of their start within each lane.
    pub runs: Vec<Run>,
    /// Of every board.
    pub lanes: BTreeMap<String, Lane>,
    /// This board's lanes.
    pub seen: BTreeMap<String, Seen>,
    pub approvals: Vec<Approval>,
    /// The landed runs whose merge a commit on the base says that it reverts.
    pub reverted: Vec<RunKey>,
    /// Set while anyone merges, to the run's key where that is to show.
    pub merging: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Base {
    pub branch: String,
    /// The full name of the ref that counts: the local branch, or its upstream under `merge: pr`.
    pub reference: String,
    pub commit: CommitId,
}

impl Base {
    /// `main`, or `origin/main`.
    pub fn name(&self) -> &str {
        self.reference.splitn(3, '/').last().unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub job: Option<Job>,
    pub worker: Worker,
    pub chat: Option<Chat>,
    pub trace: Trace,
    pub work: Result<Work, String>,
}

/// Some process is at work on the lane.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    /// What it is doing, where that takes long.
    pub doing: Option<String>,
}

impl Snapshot {
    pub fn path(&self) -> &str {
        &self.board.source.file
    }

    pub fn plan(&self, path: &str) -> Option<&Plan> {
        self.plans.get(path)?.as_deref().ok()
    }

    pub fn is_done(&self, plan: &str, phases: &[PhaseId]) -> bool {
        self.plan(plan).is_some_and(|plan| phases.iter().all(|phase| plan.is_done(phase)))
    }

    /// What to tell a person whose config the board does not run by.
    pub fn terms_notice(&self) -> Option<String> {
        let (keys, run) = (self.other_terms.join(", "), self.watch.command(self.path()));
        let detach = if self.is_watched && self.watch.tasks.is_none() { " --detach" } else { "" };
        (!keys.is_empty()).then(|| {
            format!("the board keeps its {keys} although {FILE} differs; `{run}{detach}` takes a change over")
        })
    }

    pub fn clearance<'a>(&self, run: &'a Run) -> Clearance<'a> {
        run.clearance(self.config.review.is_some())
    }

    pub fn work(&self, lane: &str) -> Option<&Work> {
        self.seen.get(lane)?.work.as_ref().ok()
    }
}
