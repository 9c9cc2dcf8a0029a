//! What a checkout holds beyond its commits.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Git, failure, text};
use crate::commit::CommitId;
use crate::error::Result;
use crate::sys::files;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub head: String,
    /// `None` when detached.
    pub branch: Option<String>,
    /// Edited, staged, conflicted and untracked paths. An untracked repository ends in `/`.
    pub changes: Vec<String>,
}

impl Git {
    /// The user's settings cannot hide untracked files or changed submodules from this.
    pub fn status(&self) -> Result<Status> {
        self.status_of(&[])
    }

    /// The same as `status`, and quicker for a linked worktree that is on `branch`, at `head` with its `tree`.
    pub fn status_at(&self, branch: &str, head: &str, tree: &str) -> Result<Status> {
        match super::suspects::suspects(&self.folder, branch, tree).as_deref() {
            Some([]) => {
                Ok(Status { head: head.into(), branch: Some(branch.into()), changes: Vec::new() })
            }
            suspects => self.status_of(suspects.unwrap_or_default()),
        }
    }

    /// With no paths, of everything.
    fn status_of(&self, paths: &[String]) -> Result<Status> {
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        let all = [
            "--untracked-files=all",
            "--ignore-submodules=none",
            "--no-renames",
            "--no-ahead-behind",
        ];
        let mut status = Status::default();
        for entry in self.list(
            [
                &["--literal-pathspecs", "status", "--porcelain=v2", "--branch", "-z"],
                &all[..],
                &["--"],
                &paths,
            ]
            .concat(),
        )? {
            let field =
                |at: usize| entry.splitn(at + 1, ' ').last().unwrap_or_default().to_string();
            match entry.as_bytes().first() {
                Some(b'#') if entry.starts_with("# branch.oid ") => status.head = field(2),
                Some(b'#') if entry.starts_with("# branch.head ") => {
                    status.branch = Some(field(2)).filter(|name| name != "(detached)")
                }
                Some(b'1') => status.changes.push(field(8)),
                Some(b'u') => status.changes.push(field(10)),
                Some(b'?') => status.changes.push(field(1)),
                _ => {}
            }
        }
        Ok(status)
    }

    /// Ignored files. A folder that is ignored as a whole is one entry that ends in `/`.
    pub fn ignored(&self) -> Result<Vec<String>> {
        let entries = self.list([
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignored=matching",
        ])?;
        Ok(entries.iter().filter_map(|entry| entry.strip_prefix("!! ").map(Into::into)).collect())
    }

    /// Tracked files that git was told not to look at, so that `status` says nothing of their edits.
    pub fn unwatched(&self) -> Result<Vec<String>> {
        let hidden = |entry: &String| {
            let (tag, path) = entry.split_once(' ')?;
            (tag != "H" && files::is_file(&self.folder.join(path)) != Ok(false))
                .then(|| path.to_string())
        };
        Ok(self.list(["ls-files", "-v", "-z"])?.iter().filter_map(hidden).collect())
    }

    /// The untracked files that a file of gitignore patterns names.
    pub fn untracked_matching(&self, patterns: &Path) -> Result<Vec<String>> {
        let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-from"].map(AsRef::as_ref);
        self.list(args.into_iter().chain([patterns.as_os_str()]))
    }

    /// The untracked files in a folder, ignored or not.
    pub fn untracked_in(&self, folder: &Path) -> Result<Vec<String>> {
        let args = ["--literal-pathspecs", "ls-files", "-z", "--others", "--"].map(AsRef::as_ref);
        self.list(args.into_iter().chain([folder.as_os_str()]))
    }

    /// Those of `paths` that git would not ignore here.
    pub fn unignored(&self, paths: &[String]) -> Result<Vec<String>> {
        let input: String = paths.iter().map(|path| format!("./{path}\0")).collect();
        let mut command = self.command(["check-ignore", "-z", "--stdin"]);
        let output = self.output(&mut command, input.as_bytes())?;
        // 1 says that none of them is ignored.
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(failure(&command, &output));
        }
        let printed = text(&output.stdout);
        let ignored: HashSet<_> =
            printed.split('\0').filter_map(|path| path.strip_prefix("./")).collect();
        Ok(paths.iter().filter(|path| !ignored.contains(path.as_str())).cloned().collect())
    }

    /// The folders at which the index has a submodule, checked out or not.
    pub fn gitlinks(&self) -> Result<Vec<String>> {
        let entries = self.list(["ls-files", "--stage", "-z"])?;
        let links = entries.iter().filter(|entry| entry.starts_with("160000 "));
        Ok(links.filter_map(|entry| Some(entry.split_once('\t')?.1.into())).collect())
    }

    /// The repositories of this worktree's submodules, by name. They outlast `submodule deinit`.
    pub fn modules(&self) -> Result<Vec<(String, PathBuf)>> {
        let root = self.git_path("modules")?;
        let (mut found, mut folders) = (Vec::new(), vec![root.clone()]);
        while let Some(folder) = folders.pop() {
            if files::is_file(&folder.join("HEAD"))? {
                folders.push(folder.join("modules"));
                found.push((folder.strip_prefix(&root)?.display().to_string(), folder));
            } else if files::is_dir(&folder)? {
                for entry in folder.read_dir()? {
                    folders.push(entry?.path());
                }
            }
        }
        Ok(found)
    }

    /// Whether the repository at `git_dir` has a commit or stash that none of its remotes has.
    pub fn has_unpushed(&self, git_dir: &Path) -> Result<bool> {
        // Its own worktree may be gone.
        let place = ["--work-tree=.".as_ref(), "--git-dir".as_ref(), git_dir.as_os_str()];
        let run = |args: &[&str], input: &str| {
            self.feed(place.into_iter().chain(args.iter().map(AsRef::as_ref)), input.as_bytes())
        };
        // A tag may be upstream's, so only the reflog tells that its commit was made here.
        // It alone also holds a commit that `submodule update` has left behind.
        let made =
            run(&["log", "-g", "--no-show-signature", "--format=%H", "--grep-reflog=^commit"], "")?;
        Ok(!run(&["rev-list", "-1", "--all", "--not", "--remotes", "--tags"], "")?.is_empty()
            || !(made.is_empty()
                || run(&["rev-list", "-1", "--stdin", "--not", "--remotes"], &made)?.is_empty()))
    }

    /// A commit that this worktree left behind on a detached HEAD, and that no ref reaches.
    pub fn left_behind(&self) -> Result<Option<CommitId>> {
        let moves = self.run(["log", "-g", "--no-show-signature", "--format=%gs", "HEAD", "--"])?;
        let left = moves
            .lines()
            .filter_map(|line| line.strip_prefix("checkout: moving from ")?.split(' ').next())
            .filter(|from| from.len() >= 40 && from.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let left: String = left.map(|commit| format!("{commit}\n")).collect();
        if left.is_empty() {
            return Ok(None);
        }
        let lost = ["rev-list", "-1", "--ignore-missing", "--stdin", "--not", "--all"];
        Ok(Some(self.feed(lost, left.as_bytes())?)
            .filter(|commit| !commit.is_empty())
            .map(Into::into))
    }

    /// The refs that would go with this worktree.
    pub fn private_refs(&self) -> Result<Vec<String>> {
        let refs =
            self.run(["for-each-ref", "--format=%(refname)", "refs/worktree", "refs/bisect"])?;
        Ok(refs.lines().map(Into::into).collect())
    }
}
