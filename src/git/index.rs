//! A checkout's index, and a commit made from it step by step.

use std::path::PathBuf;

use super::Git;
use crate::commit::CommitId;
use crate::error::Result;
use crate::sys::files;

impl Git {
    /// The index's file, once no other git has it locked or `limit` milliseconds have passed.
    pub fn await_index(&self, limit: i64) -> Result<PathBuf> {
        let index = self.git_path("index")?;
        let free = || Ok((!index.with_extension("lock").exists()).then_some(()));
        crate::sys::poll(limit, 20, free).map(|_| index.clone())
    }

    /// For `set_index_entry`. Empty if the index has no such file.
    pub fn index_entry(&self, path: &str) -> Result<String> {
        self.run(["--literal-pathspecs", "ls-files", "-z", "--stage", "--", path])
    }

    pub fn set_index_entry(&self, path: &str, entry: &str) -> Result<()> {
        match entry {
            "" => self.run(["update-index", "--force-remove", "--", path]),
            _ => self.feed(["update-index", "-z", "--index-info"], entry.as_bytes()),
        }
        .map(drop)
    }

    /// Puts `commit`'s version of a file in the index, and leaves the working tree alone.
    pub fn stage_from(&self, commit: &str, path: &str) -> Result<()> {
        let entry =
            self.run(["--literal-pathspecs", "ls-tree", "-z", "--full-tree", commit, "--", path])?;
        self.set_index_entry(path, &entry)
    }

    /// Puts the last commit's version of these files in the index.
    pub fn unstage(&self, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let reset = [
            "--literal-pathspecs",
            "reset",
            "--quiet",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
            "HEAD",
        ];
        self.feed(reset, paths.join("\0").as_bytes()).map(drop)
    }

    /// Makes these files as the last commit has them, which deletes those that it lacks.
    pub fn discard(&self, paths: &[String]) -> Result<()> {
        self.unstage(paths)?;
        let names: Vec<_> = paths.iter().map(|path| format!(":0:{path}")).collect();
        let mut tracked = String::new();
        for (path, blob) in paths.iter().zip(self.blob_ids(&names)?) {
            match blob {
                Some(_) => tracked.extend([path, "\0"]),
                None => drop(files::if_found(std::fs::remove_file(self.folder.join(path)))?),
            }
        }
        if !tracked.is_empty() {
            self.feed(
                ["checkout-index", "--force", "--index", "-z", "--stdin"],
                tracked.as_bytes(),
            )?;
        }
        Ok(())
    }

    /// Makes a detached checkout look as it does to hooks just before its files are committed on `parents`.
    /// Returns the file that holds the message.
    pub fn begin_commit(&self, parents: &[&str], message: &str) -> Result<PathBuf> {
        self.run(["reset", "--quiet", "--soft", parents[0], "--"])?;
        if let [_, merged] = parents {
            std::fs::write(self.git_path("MERGE_HEAD")?, format!("{merged}\n"))?;
        }
        let file = self.git_path(if parents.len() > 1 { "MERGE_MSG" } else { "COMMIT_EDITMSG" })?;
        std::fs::write(&file, format!("{}\n", message.trim_end()))?;
        Ok(file)
    }

    /// Commits the index, with what hooks have staged.
    pub fn conclude_commit(&self, parents: &[&str], message: &str) -> Result<CommitId> {
        let commit = self.commit_tree(&self.run(["write-tree"])?, parents, message)?;
        self.run(["reset", "--quiet", "--mixed", &commit]).map(|_| commit)
    }
}
