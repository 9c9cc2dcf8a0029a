//! What an agent run has left in the worktree, and whether that may be committed.

use std::os::unix::fs::MetadataExt;

use super::runner::Runner;
use crate::document::MAX_BYTES;
use crate::error::{Error, Result};
use crate::lane::Time;
use crate::sys::{self, files};
use crate::text;
use crate::worker::child;
use crate::workspace::{placed, private};

/// The worktree just before an agent run.
pub struct Before {
    at: Time,
    /// Sorted.
    ignored: Vec<String>,
    /// An earlier run has left uncommitted changes.
    pub is_dirty: bool,
}

/// Without what `setup` changed.
pub fn changes(runner: &Runner) -> Result<Vec<String>> {
    Ok(private::split(runner.repo, runner.lane, runner.git.status()?.changes)?.1)
}

pub fn require_branch(runner: &Runner) -> Result<()> {
    let (folder, branch) = (runner.git.folder.display(), &runner.lane.branch);
    match runner.git.current_branch()?.as_ref() == Some(branch) {
        true => Ok(()),
        false => Err(Error::new(format!("{folder} has left {branch}; switch it back"))),
    }
}

impl Before {
    /// First ends what a killed run has left going.
    pub fn take(runner: &Runner) -> Result<Self> {
        let (git, pid) = (&runner.git, std::process::id());
        // A killed run's commit may still be in its hooks.
        git.reclaim_index()?;
        if let Some(earlier) = runner.record()?.runner.filter(|&earlier| earlier != pid) {
            child::sweep(&git.folder, earlier)?;
        }
        runner.note(|record| record.runner = Some(pid))?;
        require_branch(runner)?;
        let (is_dirty, mut ignored) = (!changes(runner)?.is_empty(), git.ignored()?);
        ignored.sort();
        Ok(Self { at: sys::now(), ignored, is_dirty })
    }

    /// Why the `changes` since must not be committed, if so.
    pub fn flaw(&self, runner: &Runner, changes: &[String]) -> Result<Option<String>> {
        for path in runner.git.unmerged()? {
            let bytes = files::read(&runner.git.folder.join(&path), MAX_BYTES)?.unwrap_or_default();
            if bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"<<<<<<< ")) {
                return Ok(Some(format!("{path} still has conflict markers")));
            }
        }
        // No attempt commits a placed file.
        let placed = placed::private(runner.repo, runner.lane)?.paths;
        let is_exposed = |path: &&String| self.was_hidden(runner, path) && !placed.contains(path);
        let exposed: Vec<_> = changes.iter().filter(is_exposed).collect();
        Ok((!exposed.is_empty()).then(|| {
            let paths = text::some(&exposed);
            format!("git no longer ignores {paths}, which the next attempt would commit; ignore it again, unless that is meant")
        }))
    }

    /// Whether git ignored it before the run, which has not touched it.
    fn was_hidden(&self, runner: &Runner, path: &str) -> bool {
        let is_listed =
            |entry: &str| self.ignored.binary_search_by(|it| it.as_str().cmp(entry)).is_ok();
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..=at]);
        let is_older =
            |meta: std::fs::Metadata| meta.ctime() * 1000 + meta.ctime_nsec() / 1_000_000 < self.at;
        (is_listed(path) || folders.any(is_listed))
            && runner.git.folder.join(path).symlink_metadata().is_ok_and(is_older)
    }
}
