//! Reading and making blobs, trees and commits, without a checkout.

use std::collections::HashSet;

use super::{Git, failure, text};
use crate::commit::CommitId;
use crate::error::{Context, Error, Result};

impl Git {
    /// For each name, such as `commit:path`, the blob's id and size, or `None` if there is no such file.
    pub fn blob_ids(&self, names: &[String]) -> Result<Vec<Option<(String, usize)>>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let input: String =
            names.iter().map(|name| format!("{}\n", name.replace('\n', " "))).collect();
        let printed = self.feed(
            ["cat-file", "--batch-check=%(objecttype) %(objectname) %(objectsize)"],
            input.as_bytes(),
        )?;
        let parse = |line: &str| {
            let (id, size) = line.strip_prefix("blob ")?.split_once(' ')?;
            Some((id.to_string(), size.parse().ok()?))
        };
        Ok(printed.lines().map(parse).collect())
    }

    /// `place` is a commit, a tree, or `:0` for the index.
    pub fn blob_id(&self, place: &str, path: &str) -> Result<Option<String>> {
        Ok(self.blob_ids(&[format!("{place}:{path}")])?.pop().flatten().map(|blob| blob.0))
    }

    pub fn blobs(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let input = ids.join("\n") + "\n";
        let printed = self
            .checked(&mut self.command(["cat-file", "--batch=%(objectsize)"]), input.as_bytes())?;
        let mut rest = printed.as_slice();
        let next = |id| {
            let mut take = || {
                let end = rest.iter().position(|&byte| byte == b'\n')?;
                let (blob, after) =
                    rest[end + 1..].split_at_checked(text(&rest[..end]).parse().ok()?)?;
                rest = after.get(1..)?;
                Some(blob.to_vec())
            };
            take().ok_or_else(|| Error::new(format!("git has no object {id}")))
        };
        ids.iter().map(next).collect()
    }

    /// A blob as a checkout would write it at `path`.
    pub fn checked_out(&self, blob: &str, path: &str) -> Result<Vec<u8>> {
        self.checked(
            &mut self.command(["cat-file", "--filters", &format!("--path={path}"), blob]),
            b"",
        )
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<String> {
        self.feed(["hash-object", "-w", "--no-filters", "--stdin"], bytes)
    }

    /// The id that a working file has after its filters; the blob is stored.
    pub fn store_file(&self, path: &str) -> Result<String> {
        self.run(["hash-object", "-w", "--", path])
    }

    /// The ids that working files have after their filters. Nothing is stored.
    pub fn hash_files(&self, paths: &[String]) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for some in paths.chunks(200) {
            let args = ["hash-object", "--"].into_iter().chain(some.iter().map(String::as_str));
            ids.extend(self.run(args)?.lines().map(String::from));
        }
        Ok(ids)
    }

    /// The same for a symbolic link, whose blob is its target's name.
    pub fn hash_link(&self, path: &str) -> Result<String> {
        let target = self.folder.join(path).read_link()?;
        self.feed(["hash-object", "--stdin"], target.as_os_str().as_encoded_bytes())
    }

    /// The id of every file in a commit.
    pub fn blobs_of(&self, commit: &str) -> Result<HashSet<String>> {
        let ids = self.run(["ls-tree", "-r", "--full-tree", "--object-only", commit])?;
        Ok(ids.lines().map(Into::into).collect())
    }

    pub fn tree(&self, commit: &str) -> Result<String> {
        self.run(["rev-parse", "--verify", &format!("{commit}^{{tree}}")])
    }

    /// `tree` with these plain files, given as path and blob, put in.
    pub fn tree_with(&self, tree: &str, files: &[(String, String)]) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let apart = |args: &[&str], input: &str| {
            self.checked(
                self.command(args).env("GIT_INDEX_FILE", scratch.path().join("index")),
                input.as_bytes(),
            )
        };
        let entries: String =
            files.iter().map(|(path, blob)| format!("100644 {blob}\t{path}\0")).collect();
        apart(&["read-tree", tree], "")?;
        apart(&["update-index", "-z", "--index-info"], &entries)?;
        Ok(text(&apart(&["write-tree"], "")?))
    }

    /// A commit that is signed if the user's commits are.
    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<CommitId> {
        let signs = self
            .ask(["config", "--type=bool", "--get", "commit.gpgsign"])?
            .is_some_and(|value| value == "true");
        let parents = parents.iter().flat_map(|&parent| ["-p", parent]);
        let args = ["commit-tree", tree].into_iter().chain(parents).chain(signs.then_some("-S"));
        let (mut command, message) = (self.command(args), format!("{}\n", message.trim_end()));
        let output = match signs {
            true => self
                .output_until(&mut command, message.as_bytes(), self.signing)
                .context("signing")?,
            false => self.output(&mut command, message.as_bytes())?,
        };
        match output.status.success() {
            true => Ok(text(&output.stdout).into()),
            false => Err(failure(&command, &output)),
        }
    }

    /// A commit that no branch is to get. `tree` may name a commit.
    pub fn scratch_commit(&self, tree: &str, parents: &[&str]) -> Result<CommitId> {
        let (tree, parents) =
            (format!("{tree}^{{tree}}"), parents.iter().flat_map(|&parent| ["-p", parent]));
        self.run(["commit-tree", "-m", "herdlane", &tree].into_iter().chain(parents))
            .map(Into::into)
    }

    /// The files that differ between two commits. A rename counts as both of its names.
    pub fn changed(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.list(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to, "--"])
    }

    /// The messages of the commits that `to` has and none of `known`, oldest first and without merges.
    pub fn messages(&self, to: &str, known: &[&str]) -> Result<Vec<String>> {
        let log = ["log", "-z", "--reverse", "--topo-order", "--no-merges", "--no-show-signature"];
        self.list(
            [&log[..], &["--encoding=UTF-8", "--format=%B", to, "--not"], known, &["--"]].concat(),
        )
    }
}
