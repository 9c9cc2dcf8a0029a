//! The worktrees of lanes and of the gate.

use std::path::Path;

use super::include;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::files;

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
        include::exclude(repo, &repo.git, &[inside.to_string_lossy().into()])?;
    }
    // git's own background maintenance takes no turn, and can prune a worktree in the instant of its registration.
    repo.git.add_worktree(path, at).or_else(|_| repo.git.add_worktree(path, at))
}

/// How the name of a gate's worktree begins. No lane can have it, and no other repository.
pub fn gate_name(repo: &Repo) -> String {
    let name = files::name_for(&repo.common.to_string_lossy());
    format!("_gate-{}", &name[name.len() - 8..])
}
