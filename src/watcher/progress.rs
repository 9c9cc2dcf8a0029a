//! Keeping how each row has fared: its changes of state in the history, and where its time went.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::lane::{Reason, Spend, State, Timings};
use crate::schedule::{RowView, Snapshot};
use crate::store::Store;

#[derive(Default)]
pub struct History {
    /// By row: what was last said of it.
    logged: HashMap<String, (State, Option<String>)>,
}

impl History {
    pub fn log_changes(&mut self, store: &Store, board: &str, rows: &[RowView]) -> Result<()> {
        let first = self.logged.is_empty();
        let mut changes = Vec::new();
        for row in rows {
            // Passing remarks and a screen's text would flood the history.
            let lasting = row
                .outcome
                .reason
                .as_ref()
                .filter(|reason| !matches!(reason, Reason::Busy(_) | Reason::Obstacle(_)));
            let (state, reason) =
                (row.outcome.state, row.outcome.reason.as_ref().map(Reason::to_string));
            let now = (state, lasting.and(reason.clone()));
            if self.logged.insert(row.key(), now.clone()) != Some(now)
                && !(first && state == State::Merged)
            {
                changes.push((
                    row.lane(),
                    state,
                    reason.map_or(row.label(), |reason| format!("{} {reason}", row.label())),
                ));
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        store.atomically(|| {
            changes.iter().try_for_each(|(lane, state, text)| {
                store.log(board, Some(lane), &state.to_string(), text)
            })
        })
    }
}

/// Books the time of every row that has changed.
pub fn keep_time(store: &Store, snapshot: &Snapshot, rows: &[RowView]) -> Result<()> {
    let mut timings: Timings = store.get(snapshot.path())?.unwrap_or_default();
    let (mut changed, mut lanes) = (false, HashSet::new());
    for row in rows {
        let state = row.outcome.state;
        // A lane's later rows wait for the lane itself, which is no waiting of the lane's.
        let leads = state != State::Merged && lanes.insert(row.lane());
        let spend = Spend::of(state, row.outcome.reason.as_ref())
            .filter(|&spend| leads || spend == Spend::Work);
        changed |= timings.0.entry(row.key()).or_default().see(state, spend, snapshot.now);
    }
    if changed { store.put(snapshot.path(), &timings) } else { Ok(()) }
}
