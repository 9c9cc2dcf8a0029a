//! Telling people: the history and herdr's toasts. Each thing is said once.

use std::collections::{BTreeMap, HashMap};

use super::Repo;
use super::report::Row;
use crate::error::Result;
use crate::herdr::Herdr;
use crate::lane::{Alert, MINUTE, Obstacle, Reason, SECOND, State, Time, Watch};
use crate::schedule::{Decision, Snapshot};
use crate::store::Store;
use crate::text;

/// A person at the keyboard answers a dialog or sends a draft sooner than anyone could be told of it.
/// `None` for what nobody is told of.
fn grace(reason: &Reason) -> Option<Time> {
    match reason {
        // A lost Stop hook looks the same as Esc, and then nobody knows that the lane stands.
        Reason::Interrupted => Some(10 * MINUTE),
        _ if !reason.needs_attention() => None,
        Reason::Obstacle(Obstacle::Draft) => Some(MINUTE),
        Reason::CannotLook(_) => Some(15 * SECOND),
        _ => Some(2 * SECOND),
    }
}

#[derive(Default)]
pub struct Herald {
    /// By row: what the history last said of it.
    logged: HashMap<String, (State, Option<String>)>,
    /// When an alert's grace ends.
    pub due: Option<Time>,
}

impl Herald {
    pub fn announce(
        &mut self,
        repo: &Repo,
        store: &Store,
        snapshot: &Snapshot,
        decision: &Decision,
    ) -> Result<()> {
        let rows: Vec<Row> =
            decision.outcomes.iter().map(|outcome| Row { snapshot, outcome }).collect();
        self.log_changes(store, snapshot.path(), &rows)?;
        super::summary::keep_time(store, snapshot, &rows)?;
        super::sidebar::decorate(snapshot, &rows);
        super::handover::standing_aborts(repo, store)?;

        let mut fresh = Vec::new();
        let mut alerts = BTreeMap::new();
        self.due = None;
        for (row, reason, grace) in rows.iter().filter_map(|row| {
            let reason = row.outcome.reason.as_ref()?;
            Some((row, reason, grace(reason)?))
        }) {
            // A screen's own text changes with every tick of a clock on it.
            let identity =
                match (reason, snapshot.seen.get(row.lane()).and_then(|seen| seen.chat.as_ref())) {
                    (Reason::Obstacle(obstacle), chat) => format!(
                        "{:?} {:?}",
                        std::mem::discriminant(obstacle),
                        chat.map(|chat| (&chat.question, chat.prompted_at))
                    ),
                    // A command's output follows, and changes with every retry.
                    (Reason::MergeBlocked(why), _) => why.lines().take(1).collect(),
                    _ => reason.to_string(),
                };
            let summary =
                format!("{} ({}) {}", row.lane(), text::line(&row.label(), 30), row.outcome.state);
            let mut alert = match snapshot.watch.alerts.get(&row.key()) {
                Some(known) if known.identity == identity => known.clone(),
                _ => Alert { identity, summary, since: snapshot.now, logged: false, told: false },
            };
            let due = alert.since + grace;
            if !alert.logged && snapshot.now >= due {
                alert.logged = true;
                fresh.push((
                    row.lane(),
                    format!(
                        "{} {}: {reason}; {}",
                        row.label(),
                        row.outcome.state,
                        reason.next(row.lane()).unwrap_or_default()
                    ),
                ));
            } else if !alert.logged {
                self.due = Some(self.due.map_or(due, |other| other.min(due)));
            }
            alerts.insert(row.key(), alert);
        }
        // What could not be looked at has not been resolved, and is not said again afterwards.
        for row in rows.iter().filter(|row| row.outcome.state == State::Unknown) {
            let earlier = snapshot
                .watch
                .alerts
                .get(&row.key())
                .filter(|_| !alerts.get(&row.key()).is_some_and(|alert| alert.logged));
            alerts.extend(
                earlier
                    .filter(|alert| alert.logged && !alert.summary.ends_with("unknown"))
                    .map(|alert| (row.key(), alert.clone())),
            );
        }
        if alerts == snapshot.watch.alerts {
            return Ok(());
        }
        store.atomically(|| {
            fresh.iter().try_for_each(|(lane, text)| {
                store.log(snapshot.path(), Some(lane), "alert", text)
            })?;
            store.update(snapshot.path(), |watch: &mut Watch| {
                for (key, alert) in &mut alerts {
                    alert.told |= watch
                        .alerts
                        .get(key)
                        .is_some_and(|known| known.told && known.identity == alert.identity);
                }
                watch.alerts = alerts;
            })
        })?;
        if let (Some(socket), Some((lane, text))) = (&snapshot.watch.socket, fresh.first()) {
            let more = if fresh.len() > 1 {
                format!(" and {} more", fresh.len() - 1)
            } else {
                String::new()
            };
            let _ = Herdr::at(socket)
                .notify(&format!("herdlane: {lane}{more}"), &text::line(text, 200));
        }
        Ok(())
    }

    fn log_changes(&mut self, store: &Store, board: &str, rows: &[Row]) -> Result<()> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_that_stays_interrupted_is_told_of_and_a_stop_by_hand_is_not() {
        assert_eq!(grace(&Reason::Interrupted), Some(10 * MINUTE));
        assert_eq!(grace(&Reason::Stopped("stopped by hand")), None);
    }
}
