//! The actions that only change the store.

use super::Repo;
use crate::error::Result;
use crate::lane::{Lane, Run};
use crate::schedule::{Action, Snapshot};
use crate::store::Store;

/// True if there were any.
pub fn record(repo: &Repo, store: &Store, snapshot: &Snapshot, actions: &[Action]) -> Result<bool> {
    let mut changed = false;
    for action in actions
        .iter()
        .filter(|action| matches!(action, Action::Record { .. } | Action::Begin { .. }))
    {
        changed = true;
        store.atomically(|| match action {
            Action::Record { before, after, event }
                if store.get(&before.key())?.as_ref() == Some(&**before) =>
            {
                if after.is_tasks && !after.is_live() {
                    super::tasks::rows::tick_tracker(repo, store, after)?;
                }
                store.put(&after.key(), &**after)?;
                if event.is_empty() {
                    Ok(())
                } else {
                    store.log(
                        &after.board,
                        Some(&after.lane),
                        "note",
                        &format!("{} {event}", after.label()),
                    )
                }
            }
            Action::Begin { run, .. } => begin(repo, store, snapshot, run),
            _ => Ok(()),
        })?;
    }
    Ok(changed)
}

fn begin(repo: &Repo, store: &Store, snapshot: &Snapshot, run: &Run) -> Result<()> {
    // Another board's watcher may have taken a claim or this name since the snapshot.
    let foreign = |other: &&Run| other.board != run.board && other.is_live();
    if store
        .all::<Run>()?
        .iter()
        .filter(foreign)
        .any(|other| !snapshot.runs.iter().any(|known| known.key() == other.key()))
    {
        return Ok(());
    }
    let fresh = || Lane {
        name: run.lane.clone(),
        board: run.board.clone(),
        checkout: repo.checkout().into(),
        worktree: repo.worktrees().join(&run.lane),
        branch: format!("lane/{}", run.lane),
        ..Lane::default()
    };
    store.put(&run.lane, &Lane { kept: None, ..store.get(&run.lane)?.unwrap_or_else(fresh) })?;
    store.put(&run.key(), run)
}
