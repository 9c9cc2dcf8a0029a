//! Checkouts: listing, adding, moving and removing them.

use std::path::{Path, PathBuf};

use super::Git;
use crate::error::Result;
use crate::sys::files;

/// One entry of `git worktree list`.
#[derive(Clone, Debug, Default)]
pub struct Listed {
    pub path: PathBuf,
    pub branch: Option<String>,
    pub bare: bool,
    pub locked: bool,
    /// Its folder is gone.
    pub prunable: bool,
}

impl Git {
    /// The main worktree comes first.
    pub fn worktrees(&self) -> Result<Vec<Listed>> {
        let mut all: Vec<Listed> = Vec::new();
        for field in self.list(["worktree", "list", "--porcelain", "-z"])? {
            match (field.split_once(' ').unwrap_or((&field, "")), all.last_mut()) {
                (("worktree", path), _) => {
                    all.push(Listed { path: files::resolve(Path::new(path)), ..Listed::default() })
                }
                (("branch", name), Some(last)) => {
                    last.branch = name.strip_prefix("refs/heads/").map(Into::into)
                }
                (("bare", _), Some(last)) => last.bare = true,
                (("locked", _), Some(last)) => last.locked = true,
                (("prunable", _), Some(last)) => last.prunable = true,
                _ => {}
            }
        }
        Ok(all)
    }

    /// Registers a worktree on a branch, or detached at a commit id, without any files yet.
    pub fn add_worktree(&self, path: &Path, at: &str) -> Result<()> {
        let add = ["worktree", "add", "--quiet", "--no-checkout", "--"].map(AsRef::as_ref);
        self.run(add.into_iter().chain([path.as_os_str(), at.as_ref()])).map(drop)
    }

    /// Without `force`, git refuses a worktree that has changes or submodules.
    pub fn remove_worktree(&self, path: &Path, force: bool) -> Result<()> {
        let remove =
            ["worktree", "remove"].into_iter().chain(force.then_some("--force")).chain(["--"]);
        self.run(remove.map(AsRef::as_ref).chain([path.as_os_str()])).map(drop)
    }

    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.run(["rev-parse", "--path-format=absolute", "--git-path", name])?.into())
    }

    /// For a worktree that has only been registered.
    pub fn write_files(&self) -> Result<()> {
        self.run(["reset", "--hard", "--quiet", "--no-recurse-submodules"]).map(drop)
    }

    /// Does what `worktree add` does after registering, so that several can run side by side.
    /// The index is written last: the files of a worktree that has one are left as they are.
    pub fn fill_worktree(&self) -> Result<()> {
        if !files::is_there(&self.reclaim_index()?)? {
            self.write_files()?;
        }
        let head = self.head()?;
        self.run([
            "hook",
            "run",
            "--ignore-missing",
            "post-checkout",
            "--",
            &"0".repeat(head.len()),
            &head,
            "1",
        ])
        .map(drop)
    }

    /// Moves this checkout forward. git refuses if an edited, untracked or ignored file is in the way.
    pub fn fast_forward(&self, to: &str) -> Result<()> {
        let safe =
            ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--quiet"];
        self.run([&["merge"], &safe[..], &[to]].concat()).map(drop)
    }

    /// Moves this checkout's branch to any commit. git refuses if that would touch an edited file.
    pub fn move_to(&self, branch: &str, commit: &str) -> Result<()> {
        self.run([
            "checkout",
            "--quiet",
            "--no-overwrite-ignore",
            "--no-recurse-submodules",
            "-B",
            branch,
            commit,
            "--",
        ])
        .map(drop)
    }
}
