//! The worktrees of lanes and of the gate.

use std::fs;
use std::path::{Path, PathBuf};

use super::exclude;
use crate::error::{Context, Error, Result};
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::{files, modes};

/// Set for everything that runs in the gate's worktree.
pub const GATE_MARK: &str = "HERDLANE_GATE";

/// Without its `.git` file, git would answer for whatever repository lies around the folder.
pub fn of(lane: &Lane) -> Result<Git> {
    match files::is_there(&lane.worktree.join(".git"))? {
        true => Ok(Git::at(&lane.worktree)),
        false => Err(Error::new(format!("the worktree {} is gone", lane.worktree.display()))),
    }
}

/// The caller holds the turn for "worktrees": git trips over another worktree that is half registered.
pub fn add(repo: &Repo, path: &Path, at: &str) -> Result<()> {
    if let Ok(inside) = path.strip_prefix(repo.checkout()) {
        exclude::add(repo, path, &[inside.to_string_lossy().into()])?;
    }
    // git's own background maintenance takes no turn, and can prune a worktree in the instant of its registration.
    repo.git.add_worktree(path, at).or_else(|_| repo.git.add_worktree(path, at))?;
    guard(repo, path)
}

/// Shuts out of a worktree whoever is shut out of the user's checkout. So too for the lanes' folder, unless
/// it holds anything but worktrees.
pub(super) fn guard(repo: &Repo, path: &Path) -> Result<()> {
    let is_worktree = |entry: &fs::DirEntry| {
        entry.path() != repo.checkout() && entry.path().join(".git").is_file()
    };
    if let Some(parent) = path.parent()
        && files::list(parent).is_ok_and(|entries| entries.iter().all(is_worktree))
    {
        // It may be another user's, and the worktree's own mode is enough.
        let _ = modes::guard(parent, repo.checkout());
    }
    modes::guard(path, repo.checkout()).context(format_args!("cannot protect {}", path.display()))
}

/// Where the lane's reviewer reads. No lane can have this name.
pub fn for_review(lane: &Lane) -> PathBuf {
    lane.worktree.with_file_name(format!("_review-{}", lane.name))
}

pub(super) fn is_gate(repo: &Repo, path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&gate_name(repo)))
}

/// How the name of a gate's worktree begins. No lane can have it, and no other repository.
pub fn gate_name(repo: &Repo) -> String {
    let name = files::name_for(&repo.common.to_string_lossy());
    format!("_gate-{}", &name[name.len() - 8..])
}
