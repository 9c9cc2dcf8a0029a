//! What a board has taken: time, tokens and cost by lane.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::status::BoardStatus;
use crate::error::Result;
use crate::lane::{Spend, Time, Timings};
use crate::observe::{Depth, Observer};
use crate::schedule::{self, RowView};

/// Times are in milliseconds.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub board: String,
    /// From the first start to the last merge, or to now.
    pub elapsed: Time,
    pub lanes: Vec<Account>,
    pub total: Account,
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
        for (outcome, entry) in decision.outcomes.iter().zip(&report.rows) {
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
        Ok(Self { board: report.board, elapsed, lanes, total })
    }
}
