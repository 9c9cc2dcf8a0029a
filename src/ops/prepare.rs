//! Making a worktree ready for work: checkout, `.worktreeinclude`, `setup`, and taking in the base.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::combine::{Combined, combine};
use super::shell::Shell;
use super::{Repo, include, placed, ports, proof, remove, work};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::lane::Lane;
use crate::schedule::Base;
use crate::store::Store;
use crate::sys::Lock;

/// Adopts whatever an earlier attempt left. `job` shows others what takes long.
pub fn lane(repo: &Repo, store: &Store, job: &Lock, lane: &mut Lane, base: &Base) -> Result<()> {
    if lane.prepared && lane.worktree.join(".git").exists() {
        return Ok(());
    }
    let port = ports::assign(repo, lane)?;
    let fresh = register(repo, store, lane, base)
        .inspect_err(|_| drop(ports::release(repo, &lane.worktree)))?;
    let git = Git::at(&lane.worktree);
    if lane.made
        && let Err(error) = git.fill_worktree()
    {
        if let Some(new_branch) = fresh {
            remove::undo(repo, lane, new_branch.then_some(&base.commit))?;
        }
        return Err(error);
    }
    *lane = store.update(&lane.name, |lane: &mut Lane| lane.port = Some(port))?;
    if !repo.config.setup.is_empty() || repo.checkout().join(include::FILE).exists() {
        placed::noting(repo, lane, fresh.is_some(), || furnish(repo, job, lane, &git))?;
    }
    *lane = store.update(&lane.name, |lane: &mut Lane| lane.prepared = true)?;
    Ok(())
}

fn furnish(repo: &Repo, job: &Lock, lane: &Lane, git: &Git) -> Result<()> {
    if lane.made {
        include::copy(repo, git)?;
    }
    let log = repo.lane_file(&lane.name, "setup.log");
    let limit = Duration::from_secs(repo.config.gate_timeout_s);
    let mut shell = Shell::new(&lane.worktree, repo.worker_env(lane), log, limit);
    for command in &repo.config.setup {
        job.set_note(&format!("setup: {command}"))?;
        if let Some(how) = shell.run(command)? {
            return Err(Error::new(format!("setup `{command}` {how}")));
        }
    }
    shell.release();
    job.set_note("")
}

/// `None` if the worktree was there; otherwise whether its branch is new too.
fn register(repo: &Repo, store: &Store, lane: &mut Lane, base: &Base) -> Result<Option<bool>> {
    let _turn = repo.take_turn("worktrees")?;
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
    *lane =
        store.update(&lane.name, |lane: &mut Lane| (lane.made, lane.prepared) = (true, false))?;
    let new_branch = repo.git.commit(&format!("refs/heads/{}", lane.branch))?.is_none();
    if new_branch {
        repo.git.set_branch(&lane.branch, None, &base.commit)?;
    }
    add_worktree(repo, &lane.worktree, &lane.branch).map(|()| Some(new_branch))
}

/// The caller holds the turn for "worktrees": git trips over another worktree that is half registered.
pub fn add_worktree(repo: &Repo, path: &Path, at: &str) -> Result<()> {
    if let Ok(inside) = path.strip_prefix(repo.checkout()) {
        include::exclude(repo, &repo.git, &[inside.to_string_lossy().into()])?;
    }
    // git's own background maintenance takes no turn, and can prune a worktree in the instant of its registration.
    repo.git.add_worktree(path, at).or_else(|_| repo.git.add_worktree(path, at))
}

/// Brings `commit`, the tip of the branch `name`, into the lane. False where that needs the worker: a conflict, or edits in the way.
pub fn take_in(repo: &Repo, store: &Store, lane: &Lane, name: &str, commit: &str) -> Result<bool> {
    let git = work::worktree(lane)?;
    let (head, branch) = (git.head()?, git.current_branch()?);
    if branch.as_ref() != Some(&lane.branch) {
        return Err(Error::new(format!("{} is not on {}", lane.worktree.display(), lane.branch))
            .next("switch it back"));
    }
    if head == commit || git.is_ancestor(commit, &head)? {
        return Ok(true);
    }
    if git.is_ancestor(&head, commit)? {
        return Ok(git.fast_forward(commit).is_ok());
    }
    let squashed = proof::squashed(repo, store, &lane.name, &head, commit)?;
    if squashed.as_ref() == Some(&head) {
        return Ok(git.move_to(&lane.branch, commit).is_ok());
    }
    let theirs = proof::graft(repo, commit, squashed.as_deref())?;
    let Combined::Tree(tree) = combine(repo, &head, &theirs)? else {
        return Ok(false);
    };
    let merge = git.commit_tree(
        &tree,
        &[&head, commit],
        &format!("Merge branch '{name}' into {}", lane.branch),
    )?;
    Ok(git.fast_forward(&merge).is_ok())
}
