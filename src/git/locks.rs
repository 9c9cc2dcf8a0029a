//! The lock files that a git leaves when it is killed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Git;
use crate::error::Result;
use crate::sys::{self, files, process};

/// A program that is not git, such as an editor, holds a lock for less than this many milliseconds.
const MOMENT: i64 = 2000;
/// A process's start is known only to the second.
const SLACK: i64 = 2;

impl Git {
    /// Removes the locks on the index, on `HEAD` and on its branch that were made at or after `since`,
    /// in milliseconds, and that no live git can own.
    pub fn clear_stale_locks(&self, since: i64) -> Result<()> {
        let branch = self.current_branch()?.map(|branch| format!("refs/heads/{branch}"));
        for name in ["index", "HEAD", "ORIG_HEAD"].into_iter().chain(branch.as_deref()) {
            let lock = self.git_path(name)?.with_added_extension("lock");
            let Some(made) = made_at(&lock)?.filter(|&made| made >= since) else { continue };
            let has_gone = || made_at(&lock).map(|now| (now != Some(made)).then_some(()));
            // A git that began later cannot have made it.
            let may_own = |git: &process::Running| git.started_s <= made / 1000 + SLACK;
            if sys::poll(MOMENT, 20, has_gone)?.is_none()
                && !process::named("git", &self.folder)?.iter().any(may_own)
                && has_gone()?.is_none()
            {
                files::if_found(fs::remove_file(lock))?;
            }
        }
        Ok(())
    }

    /// For a worktree of herdlane's own. The git of a killed herdlane goes on, and is waited for.
    pub fn reclaim_index(&self) -> Result<PathBuf> {
        let index = self.await_index(0)?;
        if !files::is_there(&index.with_added_extension("lock"))? {
            return Ok(index);
        }
        self.clear_stale_locks(0)?;
        self.await_index(60_000)
    }
}

fn made_at(lock: &Path) -> Result<Option<i64>> {
    let meta = files::if_found(lock.symlink_metadata())?;
    Ok(meta.map(|meta| meta.mtime() * 1000 + meta.mtime_nsec() / 1_000_000))
}
