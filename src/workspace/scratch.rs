//! The worktree in which a reviewer reads a commit. It gets no placed file, and runs no hook.

use std::path::{Path, PathBuf};

use super::worktree;
use crate::error::Result;
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;

/// No lane can have this name.
fn folder(lane: &Lane) -> PathBuf {
    lane.worktree.with_file_name(format!("_review-{}", lane.name))
}

/// The caller holds the lane's judge lock.
pub fn for_review<T>(
    repo: &Repo,
    lane: &Lane,
    commit: &str,
    work: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let folder = folder(lane);
    remove(repo, lane)?;
    repo.own.take_turn("worktrees").and_then(|_turn| worktree::add(repo, &folder, commit))?;
    let outcome = Git::at(&folder).write_files().and_then(|()| work(&folder));
    remove(repo, lane).and(outcome)
}

/// Also what a killed review has left.
pub fn remove(repo: &Repo, lane: &Lane) -> Result<()> {
    let (folder, _turn) = (folder(lane), repo.own.take_turn("worktrees")?);
    match repo.git.worktrees()?.iter().any(|listed| listed.path == folder) {
        true => repo.git.remove_worktree(&folder, true),
        false => Ok(()),
    }
}
