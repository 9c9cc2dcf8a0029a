//! A board with all that the dashboard and the dry run show beyond `status`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::status::{BoardStatus, RowStatus};
use crate::error::Result;
use crate::lane::{Reason, State, Time, Timings, Worker};
use crate::observe::{Depth, Observer};
use crate::repo::Repo;
use crate::schedule::{self, Decision, RowView, Snapshot};
use crate::store::Store;
use crate::sys::files;

#[derive(Clone, Debug)]
pub struct Overview {
    pub report: BoardStatus,
    /// The report's rows, with more to each.
    pub rows: Vec<Item>,
    /// Places in `rows`.
    pub longest_chain: Vec<usize>,
    pub now: Time,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub entry: RowStatus,
    /// Names the row from one look to the next.
    #[serde(skip)]
    pub key: String,
    #[serde(skip)]
    pub socket: Option<PathBuf>,
    /// When it came into its state, if a watcher saw that.
    pub since: Option<Time>,
    /// The worker's open question, or else its last message.
    pub said: Option<String>,
    pub open_boxes: Vec<String>,
    /// Committed or not.
    pub changed: Vec<String>,
    /// Those that it still waits for.
    pub approvals: Vec<String>,
    /// The unmerged rows that it depends on.
    pub after: Vec<usize>,
    /// The row that it lets go first because their claims meet.
    pub yields_to: Option<usize>,
    /// From 1. `None` if it is merged, or cannot run as things stand.
    pub step: Option<usize>,
}

impl Item {
    /// Such as `api (P2)`.
    pub fn name(&self) -> String {
        match &self.entry.phases[..] {
            [] => self.entry.lane.clone(),
            phases => format!("{} ({})", self.entry.lane, crate::lane::label(phases)),
        }
    }
}

impl Overview {
    pub fn take(observer: &mut Observer) -> Result<Self> {
        let store = observer.repo.own.reading_store()?;
        let snapshot = observer.observe(&store, Depth::Everything)?;
        Self::of(&observer.repo, &store, &snapshot, &schedule::decide(&snapshot))
    }

    pub fn json(&self) -> Value {
        let mut all = json!(self.report);
        (all["rows"], all["longest_chain"]) = (json!(self.rows), json!(self.longest_chain));
        all
    }

    pub fn of(
        repo: &Repo,
        store: &Store,
        snapshot: &Snapshot,
        decision: &Decision,
    ) -> Result<Self> {
        let report = BoardStatus::of(repo, store, snapshot, decision)?;
        let timings: Timings = store.get(snapshot.path())?.unwrap_or_default();
        let forecast = schedule::forecast(snapshot, decision);
        let steps = (1..).zip(&forecast.steps);
        let steps: HashMap<usize, usize> =
            steps.flat_map(|(step, rows)| rows.iter().map(move |&row| (row, step))).collect();
        // What a lane says and changes now stands on its newest started row.
        let mut lanes = HashSet::new();
        let entries = report.rows.iter().cloned().zip(&decision.outcomes);
        let item = |(place, (entry, outcome)): (usize, (RowStatus, &schedule::Outcome))| {
            let row = RowView { snapshot, outcome };
            let (key, live) = (row.key(), outcome.run.is_some() && entry.state != State::Merged);
            let newest = live && lanes.insert(entry.lane.clone());
            let timing = timings.0.get(&key).filter(|it| it.seen == entry.state.to_string());
            let boxes = entry.phases.iter().filter_map(|phase| Some(row.plan()?.boxes(phase)));
            let work = snapshot.work(row.lane()).filter(|_| newest).into_iter();
            let inspection =
                outcome.run.as_ref().and_then(|run| run.inspection()).filter(|_| !newest);
            let changed = work.flat_map(|work| work.touched());
            let changed =
                changed.chain(inspection.iter().flat_map(|it| &it.files).map(String::as_str));
            Item {
                socket: snapshot.lanes.get(row.lane()).and_then(|lane| lane.socket.clone()),
                since: timing.map(|timing| timing.since),
                said: newest
                    .then(|| said(repo, snapshot, row.lane()))
                    .flatten()
                    .or(entry.report.clone()),
                open_boxes: (boxes.flatten().filter(|item| !item.ticked))
                    .map(|item| item.text.clone())
                    .collect(),
                changed: changed.collect::<BTreeSet<_>>().into_iter().map(Into::into).collect(),
                approvals: match &outcome.reason {
                    Some(Reason::Needs { approvals, .. }) => approvals.clone(),
                    _ => Vec::new(),
                },
                after: (outcome.row.map(|row| snapshot.graph.nodes[row].after.clone()))
                    .unwrap_or_default(),
                yields_to: forecast.collisions.get(&place).copied(),
                step: steps.get(&place).copied(),
                key,
                entry,
            }
        };
        let mut rows: Vec<Item> = entries.enumerate().rev().map(item).collect();
        rows.reverse();
        Ok(Self { report, rows, longest_chain: forecast.longest_chain, now: snapshot.now })
    }
}

fn said(repo: &Repo, snapshot: &Snapshot, lane: &str) -> Option<String> {
    let seen = snapshot.seen.get(lane)?;
    let said = match &seen.chat {
        Some(chat) if seen.worker != Worker::Batch => {
            chat.question.clone().unwrap_or_else(|| chat.last_message.clone())
        }
        _ => files::tail(&repo.own.worker_log(lane), 4),
    };
    Some(said).filter(|said| !said.trim().is_empty())
}
