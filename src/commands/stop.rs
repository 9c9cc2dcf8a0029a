//! `herdlane stop`.

use std::collections::BTreeSet;

use super::lane::hold;
use crate::error::{Context, Result};
use crate::lane::{Event, Halt, Run};
use crate::repo::Repo;
use crate::sys::{Lock, process};
use crate::watcher::restarts;
use crate::workspace::remove;

/// Ends the lane's worker. Its worktree, branch and chat stay. Returns its row as it stood.
pub fn lane(repo: &Repo, name: &str) -> Result<Run> {
    let (store, job, lane, run) = hold(repo, name)?;
    let halt = |halt| store.apply(&run.key(), Event::Halted(halt));
    halt(Some(Halt::Stopped))?;
    remove::processes(repo, &lane, true).inspect_err(|_| drop(halt(run.halt.clone())))?;
    store.note_lane(&lane, "stopped by hand")?;
    drop(job);
    repo.own.wake_watchers();
    Ok(run)
}

/// False if there was none.
pub fn watcher(repo: &Repo, board: &str) -> Result<bool> {
    // One that does not end when asked is killed.
    restarts::forbid(repo, board)?;
    let holder = || Lock::holder(&repo.own.watcher_lock(board));
    let was_there = holder()?.is_some();
    let pids = || Ok(holder()?.and_then(|pid| pid.parse().ok()).into_iter().collect());
    process::end(pids).context("the watcher does not end").map(|()| was_there)
}

pub fn lanes_at_work(repo: &Repo, board: &str) -> Result<BTreeSet<String>> {
    let runs = repo.own.reading_store()?.all::<Run>()?.into_iter();
    Ok(runs.filter(|run| run.board == board && run.is_live()).map(|run| run.lane).collect())
}
