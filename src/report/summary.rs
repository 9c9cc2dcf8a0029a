//! What a board has come to, and what it has taken: time, tokens and cost by lane.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::status::{BoardStatus, RowStatus};
use crate::commit::CommitId;
use crate::document::{Phase, PhaseId};
use crate::error::Result;
use crate::lane::{Spend, State, Time, Timings};
use crate::observe::{Depth, Observer};
use crate::schedule::{self, RowView};

/// Times are in milliseconds.
#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub board: String,
    /// From the first start to the last merge, or to now.
    pub elapsed: Time,
    pub landed: Vec<Landed>,
    pub needs_you: Vec<Need>,
    pub put_off: Vec<PutOff>,
    /// The rows that have not landed, and need nobody.
    pub remaining: Vec<Row>,
    /// What concerns no single row.
    pub notices: Vec<String>,
    pub lanes: Vec<Account>,
    pub total: Account,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub lane: String,
    pub plan: String,
    pub phases: Vec<PhaseId>,
    /// Of its phases.
    pub title: String,
    pub state: State,
}

#[derive(Debug, Serialize)]
pub struct Landed {
    #[serde(flatten)]
    pub row: Row,
    pub at: Option<Time>,
    /// What herdlane has made of it for the base.
    pub commit: Option<CommitId>,
}

#[derive(Debug, Serialize)]
pub struct Need {
    #[serde(flatten)]
    pub row: Row,
    pub reason: Option<String>,
    pub next: String,
}

/// A box that was moved out of a row, and is still open.
#[derive(Debug, Serialize)]
pub struct PutOff {
    #[serde(flatten)]
    pub row: Row,
    pub text: String,
    pub to: PhaseId,
}

#[derive(Debug, Default, Serialize)]
pub struct Account {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub lane: String,
    pub worked: Time,
    pub waited: BTreeMap<Spend, Time>,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
}

impl Account {
    fn add(&mut self, spent: &BTreeMap<Spend, Time>, tokens: Option<u64>, cost: Option<f64>) {
        for (&spend, time) in spent {
            match spend {
                Spend::Work => self.worked += time,
                _ => *self.waited.entry(spend).or_default() += time,
            }
        }
        self.tokens = self.tokens.into_iter().chain(tokens).reduce(|sum, more| sum + more);
        self.cost = self.cost.into_iter().chain(cost).reduce(|sum, more| sum + more);
    }
}

impl Summary {
    pub fn take(observer: &mut Observer) -> Result<Self> {
        let store = observer.repo.own.reading_store()?;
        let snapshot = &observer.observe(&store, Depth::Decide)?;
        let decision = schedule::decide(snapshot);
        let report = BoardStatus::of(&observer.repo, &store, snapshot, &decision)?;
        let timings: Timings = store.get(snapshot.path())?.unwrap_or_default();
        let (mut lanes, mut total, mut places) = (Vec::new(), Account::default(), HashMap::new());
        let mut summary = Self::default();
        for (outcome, entry) in decision.outcomes.iter().zip(&report.rows) {
            summary.sort_in(&RowView { snapshot, outcome }, entry);
            // A row that was merged while no watcher ran has taken nothing since.
            let until =
                outcome.run.as_ref().and_then(|run| run.landed_at()).unwrap_or(snapshot.now);
            let timing = timings.0.get(&RowView { snapshot, outcome }.key());
            let spent = timing.map(|timing| timing.spent(until)).unwrap_or_default();
            let place = *places.entry(&entry.lane).or_insert_with(|| {
                lanes.push(Account { lane: entry.lane.clone(), ..Account::default() });
                lanes.len() - 1
            });
            lanes[place].add(&spent, entry.tokens, entry.cost);
            total.add(&spent, entry.tokens, entry.cost);
        }
        let runs = || snapshot.runs.iter().filter(|run| run.board == snapshot.path());
        let last_merge = runs().filter_map(|run| run.landed_at()).max();
        let end = last_merge.filter(|_| decision.all_merged()).unwrap_or(snapshot.now);
        let elapsed = runs().map(|run| run.started_at).min().map_or(0, |start| end - start);
        let unwatched = report.unwatched();
        let notices = report.notices.into_iter().chain(unwatched).collect();
        Ok(Self { board: report.board, elapsed, notices, lanes, total, ..summary })
    }

    fn sort_in(&mut self, view: &RowView, entry: &RowStatus) {
        let phases: Vec<&Phase> =
            entry.phases.iter().filter_map(|id| view.plan()?.phase(id)).collect();
        let titles = phases.iter().map(|phase| &*phase.title).filter(|title| !title.is_empty());
        let row = Row {
            lane: entry.lane.clone(),
            plan: entry.plan.clone(),
            phases: entry.phases.clone(),
            title: Vec::from_iter(titles).join("; "),
            state: entry.state,
        };
        for item in phases.iter().flat_map(|phase| &phase.boxes).filter(|item| !item.ticked) {
            if let Some(to) = item.moved_to.clone().filter(|to| !row.phases.contains(to)) {
                self.put_off.push(PutOff { row: row.clone(), text: item.text.clone(), to });
            }
        }
        if row.state == State::Merged {
            let run = view.outcome.run.as_ref();
            let (at, commit) =
                (run.and_then(|run| run.landed_at()), run.and_then(|run| run.merge()));
            self.landed.push(Landed { row: row.clone(), at, commit: commit.cloned() });
        }
        // An approval is not due while the row still waits for others.
        match entry.next.clone().filter(|_| entry.attention || row.state != State::Waiting) {
            Some(next) => self.needs_you.push(Need { row, reason: entry.reason.clone(), next }),
            None if row.state != State::Merged => self.remaining.push(row),
            None => {}
        }
    }
}
