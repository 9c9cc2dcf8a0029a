//! Ending a run that is not to land: `tasks drop`, or a lane that its user has thrown away.

use crate::commands::stop;
use crate::error::{Error, Result};
use crate::history::proof;
use crate::lane::{Lane, Run, TaskRun, Watch};
use crate::plans::tasks::own_branch;
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::files;
use crate::watcher;
use crate::workspace::remove::{self, Removal};

/// Says what has become of the work.
pub fn give_up(repo: &Repo, path: &str) -> Result<Vec<String>> {
    if repo.own.reading_store()?.watch(path)?.tasks.is_none() {
        return Err(Error::new(format!("{path} has no run of its own"))
            .next("`herdlane status --all` shows those that there are"));
    }
    stop::watcher(repo, path)?;
    let (_lock, store) = (watcher::take_board(repo, path)?, repo.own.store()?);
    let Some(lane) = store.all::<Lane>()?.into_iter().find(|lane| lane.board == path) else {
        store.delete::<Watch>(path)?;
        return Ok(vec![format!("no run of {path} is under way; its last one is forgotten")]);
    };
    let live = store.current_run(&lane.name)?.filter(Run::is_live);
    if live.is_some() {
        stop::lane(repo, &lane.name)?;
    }
    let removal = forget(repo, &store, &lane)?;
    let mut said = vec![format!("gave up the run of {path}")];
    if repo.git.refs()?.branch(&lane.branch).is_some() {
        said.push(format!("its commits stay on {}", lane.branch));
    }
    let pull = live.filter(|run| run.submission.is_open()).and_then(|run| run.submission.pull);
    said.extend(pull.map(|pull| format!("{} stays open", pull.url)));
    said.extend(removal.kept.map(|why| {
        format!("{} stays: {why}; see to that, then `herdlane clean`", lane.worktree.display())
    }));
    Ok(said)
}

/// Whether the lane is that of `tasks run`, and its user has removed worktree and branch without merging them.
pub fn is_discarded(repo: &Repo, store: &Store, lane: &Lane) -> Result<bool> {
    let (watch, runs) = (store.watch(&lane.board)?, store.runs(&lane.name)?);
    let begun = |run: &&Run| run.is_live() && run.fork.is_some() && !run.submission.is_open();
    let Some(run) = runs.iter().find(begun).filter(|_| watch.tasks.is_some()) else {
        return Ok(false);
    };
    if files::is_there(&lane.worktree)? || repo.git.refs()?.branch(&lane.branch).is_some() {
        return Ok(false);
    }
    let Some(finish) = run.finish() else { return Ok(true) };
    if own_branch::missing(repo, &watch)?.is_some() || repo.git.commit(finish)?.is_none() {
        return Ok(true);
    }
    Ok(!proof::is_on_base(repo, &runs, finish, &repo.under(&watch).current_base()?.commit)?)
}

/// Drops the run with its ticks, and removes as much of the lane as loses nothing.
pub fn forget(repo: &Repo, store: &Store, lane: &Lane) -> Result<Removal> {
    store.atomically(|| {
        for run in store.runs(&lane.name)?.iter().filter(|run| run.is_live()) {
            store.delete::<TaskRun>(&run.key())?;
            store.delete::<Run>(&run.key())?;
        }
        store.update(&*lane.name, |lane: &mut Lane| lane.given_up = true)?;
        store.delete::<Watch>(&lane.board)?;
        store.note_lane(lane, "the run was given up")
    })?;
    remove::lane(repo, &lane.name, &|_| false, false)
}
