//! Committing and merging in a checkout, with the user's hooks.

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

    /// Commits every change but those to the files `except`, and concludes a merge. False if there was none.
    pub fn commit_all(&self, message: &str, except: &[String]) -> Result<bool> {
        self.unstage(except)?;
        let spec: String =
            except.iter().map(|path| format!("\0:(exclude,literal){path}")).collect();
        let add = ["add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.feed(add, format!(".{spec}").as_bytes())?;
        let is_unchanged = self.ask(["diff-index", "--cached", "--quiet", "HEAD", "--"])?.is_some();
        if is_unchanged && !self.is_merging()? {
            return Ok(false);
        }
        self.feed(["commit", "--quiet", "--cleanup=whitespace", "--file=-"], message.as_bytes())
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
