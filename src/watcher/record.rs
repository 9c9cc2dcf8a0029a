//! The actions that only change the store.

use crate::error::Result;
use crate::lane::{Lane, Run, Watch};
use crate::observe::{Depth, Observer};
use crate::plans::tasks::rows;
use crate::repo::{DISPLACED, Repo};
use crate::schedule::{self, Action, Decision, Snapshot};
use crate::store::Store;
use crate::workspace::branch;

/// True if there were any.
pub fn record(repo: &Repo, store: &Store, snapshot: &Snapshot, actions: &[Action]) -> Result<bool> {
    let mut changed = false;
    for action in actions
        .iter()
        .filter(|action| matches!(action, Action::Record { .. } | Action::Begin { .. }))
    {
        changed = true;
        tracing::debug!(?action, "recording");
        store.atomically(|| match action {
            Action::Record { before, after, note }
                if store.get(&before.key())?.as_ref() == Some(&**before) =>
            {
                if after.is_tasks && !after.is_live() {
                    rows::tick_tracker(repo, store, after)?;
                }
                store.put(&after.key(), &**after)?;
                if note.is_empty() { Ok(()) } else { store.note_run(after, note) }
            }
            Action::Begin { run, .. } => begin(repo, store, snapshot, run),
            _ => Ok(()),
        })?;
    }
    Ok(changed)
}

/// Keeps the board's text as the person has it, and notes when its terms have served their time.
pub fn keep_terms(
    repo: &Repo,
    store: &Store,
    snapshot: &Snapshot,
    decision: &Decision,
) -> Result<()> {
    let (path, board, is_over) = (snapshot.path(), &snapshot.board, decision.all_merged());
    if snapshot.watch.tasks.is_none() && !board.has_problem(DISPLACED) {
        repo.keep(store, path, path, &board.source.text)?;
    }
    if is_over != snapshot.watch.is_over {
        store.update(path, |watch: &mut Watch| watch.is_over = is_over)?;
    }
    Ok(())
}

/// A snapshot in which every finish and merge that has happened is recorded.
pub fn settle(repo: &Repo, store: &Store, board: &str) -> Result<Snapshot> {
    let mut observer = Observer::new(repo.clone(), board.into());
    loop {
        let snapshot = observer.observe(store, Depth::Decide)?;
        let mut actions = schedule::decide(&snapshot).actions;
        actions.retain(
            |action| matches!(action, Action::Record { after, .. } if after.prompt().is_none()),
        );
        if !record(repo, store, &snapshot, &actions)? {
            return Ok(snapshot);
        }
    }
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
    let name = branch::name(&repo.git.refs()?, &run.lane);
    let fresh = || Lane {
        name: run.lane.clone(),
        board: run.board.clone(),
        checkout: repo.checkout().into(),
        worktree: repo.worktrees().join(&run.lane),
        branch: snapshot.watch.tasks.as_ref().map_or(name, |tasks| tasks.branch.clone()),
        ..Lane::default()
    };
    store.put(&*run.lane, &Lane { kept: None, ..store.get(&*run.lane)?.unwrap_or_else(fresh) })?;
    store.put(&run.key(), run)
}
