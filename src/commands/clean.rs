//! `herdlane clean`.

use std::collections::HashMap;

use super::tasks;
use crate::error::{Kind, Result};
use crate::lane::{Halt, Lane, Run, State, label};
use crate::observe::{Depth, Observer};
use crate::repo::Repo;
use crate::schedule::{self, Decision, Snapshot};
use crate::sys::{Lock, files};
use crate::watcher::record::settle;
use crate::workspace::aside::{self, Aside};
use crate::workspace::remove::{self, Removal};

#[derive(serde::Serialize)]
pub struct Cleaned {
    pub lanes: Vec<Removal>,
    /// Of what belongs to no lane.
    pub remarks: Vec<String>,
    /// All that lies aside now, whoever put it there.
    pub aside: Vec<Aside>,
}

/// Removes every lane that no row needs any more, as far as nothing would be lost.
pub fn clean(repo: &Repo, dry_run: bool) -> Result<Cleaned> {
    let store = repo.own.reading_store()?;
    let (lanes, mut boards, mut removals) = (store.all::<Lane>()?, HashMap::new(), Vec::new());
    for lane in &lanes {
        if lane.given_up || tasks::is_discarded(repo, &store, lane)? {
            removals.push(match dry_run || lane.given_up {
                true => remove::lane(repo, &lane.name, &|_| true, dry_run)?,
                false => tasks::forget(repo, &repo.own.store()?, lane)?,
            });
            continue;
        }
        let look = || -> Result<_> {
            let snapshot = match dry_run {
                true => Observer::new(repo.clone(), lane.board.clone())
                    .observe(&store, Depth::Decide)?,
                false => settle(repo, &store, &lane.board)?,
            };
            Ok((schedule::decide(&snapshot), snapshot))
        };
        removals.push(match boards.entry(&lane.board).or_insert_with(look) {
            Ok((decision, snapshot)) => on_board(repo, &lane.name, snapshot, decision, dry_run)?,
            Err(error) if error.kind == Kind::Stranded => {
                Removal::kept(&lane.name, error.to_string())
            }
            Err(_) if !files::is_there(&lane.checkout.join(&lane.board))? => {
                remove::lane(repo, &lane.name, &is_stopped, dry_run)?
            }
            Err(error) => Removal::kept(&lane.name, format!("could not look: {error}")),
        });
    }
    // A watcher that was killed during a gate has left its worktree.
    if !dry_run
        && repo.own.merge_lock().exists()
        && let Some(lock) = Lock::take(&repo.own.merge_lock())?
    {
        lock.set_note("")?;
        remove::gate_worktrees(repo)?;
    }
    let tidies = !dry_run && files::is_there(repo.own.path())?;
    let remarks = if tidies { remove::tidy(repo, &store)? } else { Vec::new() };
    repo.own.wake_watchers();
    Ok(Cleaned { lanes: removals, remarks, aside: aside::list(repo)? })
}

fn is_stopped(run: &Run) -> bool {
    run.halt == Some(Halt::Stopped)
}

fn on_board(
    repo: &Repo,
    lane: &str,
    snapshot: &Snapshot,
    decision: &Decision,
    dry_run: bool,
) -> Result<Removal> {
    if let Some(node) = snapshot.graph.nodes.iter().find(|node| node.lane == lane && !node.done) {
        let what = if node.phases.is_empty() { node.plan.clone() } else { label(&node.phases) };
        return Ok(Removal::kept(lane, format!("{what} is not merged")));
    }
    // A dry run records nothing, so a merge may show only in the decision.
    let settled = |run: &Run| {
        let mut merged = decision.outcomes.iter().filter(|outcome| outcome.state == State::Merged);
        merged.any(|outcome| outcome.run.as_ref() == Some(run))
            || (is_stopped(run) && snapshot.graph.row_of(run).is_none())
    };
    remove::lane(repo, lane, &settled, dry_run)
}
