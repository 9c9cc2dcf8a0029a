//! Checkouts: listing, adding, inspecting and moving them.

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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub head: String,
    /// `None` when detached.
    pub branch: Option<String>,
    /// Edited, staged, conflicted and untracked paths. An untracked repository ends in `/`.
    pub changes: Vec<String>,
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

    /// Does what `worktree add` does after registering, so that several can run side by side.
    /// The index is written last: a worktree that has one is left as it is.
    pub fn fill_worktree(&self) -> Result<()> {
        if self.git_path("index")?.exists() {
            return Ok(());
        }
        self.run(["reset", "--hard", "--quiet", "--no-recurse-submodules"])?;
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
            (tag != "H" && self.folder.join(path).is_file()).then(|| path.to_string())
        };
        Ok(self.list(["ls-files", "-v", "-z"])?.iter().filter_map(hidden).collect())
    }

    /// The untracked files that a file of gitignore patterns names.
    pub fn untracked_matching(&self, patterns: &Path) -> Result<Vec<String>> {
        let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-from"].map(AsRef::as_ref);
        self.list(args.into_iter().chain([patterns.as_os_str()]))
    }

    /// Those of `paths` that git would not ignore here.
    pub fn unignored(&self, paths: &[String]) -> Result<Vec<String>> {
        let input: String = paths.iter().map(|path| format!("./{path}\0")).collect();
        let output =
            self.output(&mut self.command(["check-ignore", "-z", "--stdin"]), input.as_bytes())?;
        let printed = super::text(&output.stdout);
        let ignored: std::collections::HashSet<_> =
            printed.split('\0').filter_map(|path| path.strip_prefix("./")).collect();
        Ok(paths.iter().filter(|path| !ignored.contains(path.as_str())).cloned().collect())
    }

    /// The submodules that are checked out, at any depth.
    pub fn submodules(&self) -> Result<Vec<String>> {
        if !self.folder.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        self.list([
            "submodule",
            "--quiet",
            "foreach",
            "--recursive",
            r#"printf '%s\0' "$displaypath""#,
        ])
    }

    /// Whether this repository has a commit or stash that none of its remotes has.
    pub fn has_unpushed(&self) -> Result<bool> {
        Ok(!self.run(["rev-list", "-1", "--all", "--not", "--remotes", "--tags"])?.is_empty())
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

    /// Puts `commit`'s version of a file in the index, and in the working tree too if `write` is set.
    pub fn take_file(&self, commit: &str, path: &str, write: bool) -> Result<()> {
        let entry =
            self.run(["--literal-pathspecs", "ls-tree", "-z", "--full-tree", commit, "--", path])?;
        self.feed(["update-index", "-z", "--index-info"], entry.as_bytes())?;
        if write {
            self.run(["checkout-index", "--force", "--index", "--", path])?;
        }
        Ok(())
    }
}
