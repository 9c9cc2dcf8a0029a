//! Making a worktree ready for work: checkout, `.worktreeinclude`, hooks and `setup`.

use std::fs;
use std::time::Duration;

use super::hooks::Hooks;
use super::shell::Shell;
use super::{branch, include, placed, ports, remove, worktree};
use crate::commit::CommitId;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::{Lock, files};

/// A new branch begins at `start`. Adopts whatever an earlier attempt left. `job` shows others what takes long.
pub fn lane(
    repo: &Repo,
    store: &Store,
    job: &Lock,
    lane: &mut Lane,
    start: &CommitId,
) -> Result<()> {
    if lane.prepared && files::is_there(&lane.worktree.join(".git"))? {
        // An earlier release may have made it.
        return if lane.made { worktree::guard(repo, &lane.worktree) } else { Ok(()) };
    }
    let port = ports::assign(repo, lane)?;
    let fresh = register(repo, store, lane, start)
        .inspect_err(|_| drop(ports::release(repo, &lane.worktree)))?;
    let git = Git::at(&lane.worktree);
    if lane.made
        && let Err(error) = worktree::guard(repo, &git.folder).and_then(|()| git.fill_worktree())
    {
        if let Some(new_branch) = fresh {
            remove::undo(repo, lane, new_branch.then_some(start))?;
        }
        return Err(error);
    }
    *lane = store.update(&*lane.name, |lane: &mut Lane| lane.port = Some(port))?;
    let hooks = Hooks::of(repo)?;
    // A worktree that herdlane found gets no secrets.
    let named = if lane.made { include::named(repo)? } else { Vec::new() };
    let copies = include::lacking(&git, [named, hooks.untracked(repo)?].concat());
    if !repo.config.setup.is_empty() || !copies.is_empty() {
        placed::noting(repo, lane, fresh.is_some(), &copies, || {
            include::copy(repo, &git, &copies).and_then(|()| set_up(repo, job, lane))
        })?;
    }
    hooks.link(repo, lane)?;
    *lane = store.update(&*lane.name, |lane: &mut Lane| lane.prepared = true)?;
    Ok(())
}

fn set_up(repo: &Repo, job: &Lock, lane: &Lane) -> Result<()> {
    let log = repo.own.lane(&lane.name).join("setup.log");
    let limit = Duration::from_secs(repo.config.gate_timeout_s);
    let mut shell = Shell::new(&lane.worktree, repo.worker_env(lane), log, limit);
    for command in &repo.config.setup {
        job.set_note(&format!("setup: {command}"))?;
        if let Some(failure) = shell.run(command)? {
            return Err(Error::new(format!("setup {failure}")));
        }
    }
    shell.release();
    job.set_note("")
}

/// `None` if the worktree was there; otherwise whether its branch is new too.
fn register(repo: &Repo, store: &Store, lane: &mut Lane, start: &CommitId) -> Result<Option<bool>> {
    let _turn = repo.own.take_turn("worktrees")?;
    let (path, rename) = (lane.worktree.display().to_string(), "move it away, or rename the lane");
    match repo.git.worktrees()?.iter().find(|listed| listed.path == lane.worktree) {
        Some(listed) if listed.prunable => remove::forget(repo, &lane.worktree)?,
        Some(listed)
            if listed.branch.as_ref() == Some(&lane.branch) && lane.worktree != lane.checkout =>
        {
            return Ok(None);
        }
        Some(_) => {
            return Err(Error::new(format!("{path} is a worktree that is not on {}", lane.branch))
                .next(rename));
        }
        None if lane.worktree.symlink_metadata().is_ok()
            && !fs::read_dir(&lane.worktree).is_ok_and(|mut entries| entries.next().is_none()) =>
        {
            return Err(Error::new(format!(
                "{path} exists and is not a worktree of this repository"
            ))
            .next(rename));
        }
        None => {}
    }
    if !lane.made && !lane.prepared {
        branch::require_fresh(repo, store, lane, start)?;
        // An earlier lane of this name may have left its records.
        placed::forget_removed(repo, store)?;
    }
    *lane =
        store.update(&*lane.name, |lane: &mut Lane| (lane.made, lane.prepared) = (true, false))?;
    let new_branch = repo.git.commit(&format!("refs/heads/{}", lane.branch))?.is_none();
    if new_branch {
        repo.git.set_branch(&lane.branch, None, start)?;
    }
    worktree::add(repo, &lane.worktree, &lane.branch).map(|()| Some(new_branch))
}
