//! Committing and merging in a checkout, with the user's hooks.

use std::io::Write;

use super::Git;
use crate::error::{Error, Result};

impl Git {
    pub fn is_merging(&self) -> Result<bool> {
        Ok(self.commit("MERGE_HEAD")?.is_some())
    }

    pub fn require_identity(&self) -> Result<()> {
        for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            self.run(["var", role]).map_err(|_| {
                Error::new("git does not know who commits")
                    .next("set user.name and user.email with `git config`")
            })?;
        }
        Ok(())
    }

    pub fn staged(&self) -> Result<Vec<String>> {
        self.list(["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"])
    }

    /// Commits every change but those to `except`, which stay as they are, staged or not.
    /// False if there was none. Concludes a merge.
    pub fn commit_all(&self, except: &[&str], message: &str) -> Result<bool> {
        let excluded = except.iter().map(|path| format!(":(exclude,literal){path}\0"));
        let paths: String = [".\0".into()].into_iter().chain(excluded).collect();
        let from_stdin = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        self.feed([&["add", "--all"], &from_stdin[..]].concat(), paths.as_bytes())?;

        let except: std::collections::HashSet<_> = except.iter().copied().collect();
        let staged = self.staged()?;
        let (theirs, ours): (Vec<_>, Vec<_>) =
            staged.iter().partition(|path| except.contains(path.as_str()));
        if ours.is_empty() && !self.is_merging()? {
            return Ok(false);
        }
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(message.as_bytes())?;
        let file = format!("--file={}", file.path().display());
        let commit = ["commit", "--quiet", "--cleanup=whitespace", &file];
        match theirs.is_empty() {
            true => self.run(commit),
            false => self.feed([&commit[..], &from_stdin].concat(), paths.as_bytes()),
        }
        .map(|_| true)
    }

    /// Leaves a merge with conflicts in progress.
    pub fn merge(&self, commit: &str, message: &str) -> Result<()> {
        let flags = ["--quiet", "--ff", "--no-autostash", "--no-overwrite-ignore", "--no-edit"];
        match self.run([&["merge"], &flags[..], &["-m", message, commit]].concat()) {
            Err(error) if !self.is_merging()? => Err(error),
            _ => Ok(()),
        }
    }

    pub fn unmerged(&self) -> Result<Vec<String>> {
        let mut paths = self.list(["diff-files", "--name-only", "--diff-filter=U", "-z"])?;
        paths.dedup();
        Ok(paths)
    }
}
