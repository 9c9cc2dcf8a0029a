//! What commits change and hold.

use std::collections::{HashMap, HashSet};

use super::Git;
use crate::commit::CommitId;
use crate::error::Result;

/// One file that differs between two trees. A rename is two of these.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: String,
    /// The blobs before and after. `None` where there is no file.
    pub blobs: [Option<String>; 2],
    /// It has become a pointer to another repository.
    pub is_new_link: bool,
}

const LINK: &str = "160000";

impl Git {
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let raw = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"];
        let fields = self.list([&raw[..], &[from, to, "--"]].concat())?;
        let change = |pair: &[String]| {
            let [old_mode, new_mode, old, new, _] =
                pair[0].strip_prefix(':')?.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let blob = |mode, id: &str| (![LINK, "000000"].contains(&mode)).then(|| id.into());
            Some(Change {
                path: pair.get(1)?.clone(),
                blobs: [blob(old_mode, old), blob(new_mode, new)],
                is_new_link: new_mode == LINK && old_mode != LINK,
            })
        };
        Ok(fields.chunks(2).filter_map(change).collect())
    }

    /// For a person, with no filter or pager of theirs in between.
    pub fn patch(&self, from: &str, to: &str) -> Result<String> {
        let plain = ["--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"];
        let diff = ["-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--stat=100", "--patch"];
        self.run([&diff[..], &plain, &[from, to, "--"]].concat())
    }

    /// Runs a walk of what `tip` has and none of `known`, which git may have collected.
    fn walk(&self, walk: &[&str], tip: &str, known: &[&str]) -> Result<String> {
        let input: String = known.iter().map(|known| format!("^{known}\n")).collect();
        self.feed([walk, &["--ignore-missing", tip, "--stdin", "--"]].concat(), input.as_bytes())
    }

    /// Newest first, and without merges.
    pub fn commits(&self, tip: &str, known: &[&str]) -> Result<Vec<CommitId>> {
        Ok(self.walk(&["rev-list", "--no-merges"], tip, known)?.lines().map(Into::into).collect())
    }

    /// The ids of all that a push of those commits would send.
    pub fn objects(&self, tip: &str, known: &[&str]) -> Result<HashSet<String>> {
        let printed = self.walk(&["rev-list", "--objects", "--no-object-names"], tip, known)?;
        Ok(printed.lines().map(Into::into).collect())
    }

    /// The files that any of those commits adds or changes, also if a later one deletes them.
    pub fn written(&self, tip: &str, known: &[&str]) -> Result<HashSet<String>> {
        let log = ["log", "-z", "--format=", "--name-only", "--no-show-signature", "--no-renames"];
        let log = [&log[..], &["--diff-merges=combined", "--diff-filter=d"]].concat();
        Ok(self.walk(&log, tip, known)?.split('\0').map(Into::into).collect())
    }

    /// Those of `commits` of which `base` has no rebased or reworded copy. They come newest first.
    pub fn unpicked(&self, commits: &[CommitId], base: &str) -> Result<Vec<CommitId>> {
        let (mut picked, mut unpicked) = (HashMap::new(), Vec::new());
        for commit in commits {
            if !picked.contains_key(commit) {
                let marks = self.run(["cherry", base, commit])?;
                let marks = marks.lines().filter_map(|line| line.split_once(' '));
                picked.extend(marks.map(|(mark, id)| (CommitId::from(id), mark == "-")));
            }
            unpicked.extend((picked.get(commit) != Some(&true)).then(|| commit.clone()));
        }
        Ok(unpicked)
    }

    /// The commits that were made on these branches, as far as their reflogs tell.
    pub fn made_on(&self, branches: &[&str]) -> Result<HashSet<CommitId>> {
        let log = [
            "log",
            "-g",
            "--no-show-signature",
            "--format=%H",
            "--grep-reflog=^commit",
            "--ignore-missing",
            "--stdin",
        ];
        let input: String = branches.iter().map(|name| format!("refs/heads/{name}\n")).collect();
        let printed = if input.is_empty() { input } else { self.feed(log, input.as_bytes())? };
        Ok(printed.lines().map(Into::into).collect())
    }

    /// Those of `tip`'s commits that are older than `time`, in seconds, and that some branch but `own` holds too.
    pub fn borrowed(
        &self,
        tip: &str,
        known: &[&str],
        own: &str,
        time: i64,
    ) -> Result<Vec<CommitId>> {
        let older = ["rev-list", "--no-merges", &format!("--min-age={}", time - 1)];
        let all = self.walk(&older, tip, known)?;
        if all.is_empty() {
            return Ok(Vec::new());
        }
        let (local, remote) = (format!("--exclude={own}"), format!("--exclude=*/{own}"));
        let others = ["--not", &local, "--branches", &remote, "--remotes", "--not"];
        let alone = self.walk(&[&older[..], &others].concat(), tip, known)?;
        Ok(all.lines().filter(|commit| !alone.contains(commit)).map(Into::into).collect())
    }

    /// Where a ref has lately been, as far as its reflog tells.
    pub fn former_tips(&self, reference: &str) -> Result<Vec<String>> {
        let printed = self.run(["rev-list", "--walk-reflogs", "-200", reference, "--"])?;
        Ok(printed.lines().map(Into::into).collect())
    }

    /// Such as `1a2b3c4 “Add the cart”`.
    pub fn describe(&self, commits: &[CommitId]) -> Result<Vec<String>> {
        let list = ["rev-list", "--no-walk", "--no-commit-header", "--format=%h “%s”", "--stdin"];
        let input: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        Ok(self.feed(list, input.as_bytes())?.lines().map(Into::into).collect())
    }

    /// The commits that `git revert` has undone in `tip` since `known`, and that no later revert has brought back.
    pub fn reverted(&self, tip: &str, known: &[&str]) -> Result<HashSet<CommitId>> {
        const WORDS: &str = "This reverts commit ";
        let list = [
            "rev-list",
            "--topo-order",
            "--no-commit-header",
            "--format=%x00%H %B",
            "--grep",
            WORDS,
        ];
        let mut reverted = HashSet::new();
        for (commit, message) in
            self.walk(&list, tip, known)?.split('\0').filter_map(|entry| entry.split_once(' '))
        {
            if !reverted.contains(&CommitId::from(commit)) {
                let named = message.split(WORDS).skip(1);
                let ids =
                    named.filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
                reverted.extend(ids.map(CommitId::from));
            }
        }
        Ok(reverted)
    }

    /// The folders that `commit` declares as submodules.
    pub fn submodules(&self, commit: &str) -> Result<Vec<String>> {
        let Some(blob) = self.blob_id(commit, ".gitmodules")? else { return Ok(Vec::new()) };
        let found =
            self.ask(["config", "-z", "--blob", &blob, "--get-regexp", r"^submodule\..*\.path$"])?;
        let entries = found.iter().flat_map(|found| found.split('\0'));
        Ok(entries.filter_map(|entry| Some(entry.split_once('\n')?.1.into())).collect())
    }
}
