//! Branches, and how commits are related.

use std::collections::BTreeMap;

use super::Git;
use crate::commit::CommitId;
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
struct Ref {
    commit: CommitId,
    points_to: String,
    upstream: String,
}

/// Every local and remote-tracking branch, read in one call.
#[derive(Clone, Debug)]
pub struct Refs(BTreeMap<String, Ref>);

impl Refs {
    pub fn commit(&self, name: &str) -> Option<&CommitId> {
        self.0.get(name).map(|found| &found.commit)
    }

    pub fn branch(&self, name: &str) -> Option<&CommitId> {
        self.commit(&format!("refs/heads/{name}"))
    }

    /// A branch such as `a` for `a/b`, or the reverse: git keeps a name as a file or as a folder, never as both.
    pub fn in_the_way_of(&self, branch: &str) -> Option<&str> {
        let mut local = self.0.keys().filter_map(|name| name.strip_prefix("refs/heads/"));
        local.find(|other| clash(branch, other))
    }

    /// Whether a remote has such a branch, and so would refuse a push.
    pub fn is_in_the_way_on_a_remote(&self, branch: &str) -> bool {
        let mut remote =
            self.0.keys().filter_map(|name| name.strip_prefix("refs/remotes/")?.split_once('/'));
        remote.any(|(_, other)| clash(branch, other))
    }

    /// The remote's default branch, else `main` or `master`.
    pub fn default_branch(&self) -> Option<&str> {
        let named = |remote: &str| {
            let prefix = format!("refs/remotes/{remote}/");
            self.0.get(&format!("{prefix}HEAD"))?.points_to.strip_prefix(&prefix)
        };
        self.remote()
            .and_then(named)
            .or_else(|| ["main", "master"].into_iter().find(|name| self.branch(name).is_some()))
    }

    /// `origin`, else the only remote that has branches here.
    fn remote(&self) -> Option<&str> {
        let mut remotes: Vec<_> = self
            .0
            .keys()
            .filter_map(|name| name.strip_prefix("refs/remotes/")?.split('/').next())
            .collect();
        remotes.dedup();
        remotes.iter().find(|&&remote| remote == "origin" || remotes.len() == 1).copied()
    }

    /// The full name of the remote-tracking branch that `branch` follows or shares its name with.
    pub fn upstream(&self, branch: &str) -> Option<String> {
        let followed =
            self.0.get(&format!("refs/heads/{branch}")).map(|local| local.upstream.clone());
        let namesake = self.remote().map(|remote| format!("refs/remotes/{remote}/{branch}"));
        followed
            .into_iter()
            .chain(namesake)
            .find(|name| name.starts_with("refs/remotes/") && self.0.contains_key(name))
    }
}

fn clash(one: &str, other: &str) -> bool {
    one.starts_with(&format!("{other}/")) || other.starts_with(&format!("{one}/"))
}

impl Git {
    pub fn refs(&self) -> Result<Refs> {
        let format = "--format=%(refname) %(objectname) %(symref) %(upstream)";
        let printed = self.run(["for-each-ref", format, "refs/heads", "refs/remotes"])?;
        let parse = |line: &str| {
            let mut fields = line.split(' ').map(String::from);
            Some((
                fields.next()?,
                Ref {
                    commit: fields.next()?.into(),
                    points_to: fields.next()?,
                    upstream: fields.next()?,
                },
            ))
        };
        Ok(Refs(printed.lines().filter_map(parse).collect()))
    }

    pub fn commit(&self, revision: &str) -> Result<Option<CommitId>> {
        self.ask([
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
        .map(|id| id.map(Into::into))
    }

    pub fn is_branch_name(&self, name: &str) -> Result<bool> {
        Ok(self.ask(["check-ref-format", &format!("refs/heads/{name}")])?.is_some())
    }

    /// When `HEAD` was committed, in milliseconds since 1970.
    pub fn committed_at(&self) -> Result<i64> {
        let seconds =
            self.run(["rev-list", "-1", "--no-commit-header", "--format=%ct", "HEAD", "--"])?;
        Ok(seconds.parse::<i64>().unwrap_or_default().saturating_mul(1000))
    }

    pub fn head(&self) -> Result<CommitId> {
        self.run(["rev-parse", "--verify", "HEAD"]).map(Into::into)
    }

    /// `None` when detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let full = self.ask(["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(full.and_then(|full| full.strip_prefix("refs/heads/").map(Into::into)))
    }

    pub fn is_ancestor(&self, ancestor: &str, commit: &str) -> Result<bool> {
        Ok(self.ask(["merge-base", "--is-ancestor", ancestor, commit])?.is_some())
    }

    /// Like `is_ancestor`, for a recorded commit that git may have collected or never fetched.
    pub fn reaches(&self, commit: &str, recorded: &str) -> Result<bool> {
        self.is_ancestor(recorded, commit).or_else(|error| {
            let has_both = self.commit(recorded)?.is_some() && self.commit(commit)?.is_some();
            if has_both { Err(error) } else { Ok(false) }
        })
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<CommitId>> {
        Ok(self.ask(["merge-base", one, other])?.map(Into::into))
    }

    /// How many commits only `commit` has, and how many only `base` has.
    pub fn ahead_behind(&self, commit: &str, base: &str) -> Result<(usize, usize)> {
        let printed =
            self.run(["rev-list", "--left-right", "--count", &format!("{commit}...{base}"), "--"])?;
        let (ahead, behind) = printed
            .split_once('\t')
            .ok_or_else(|| Error::new(format!("git rev-list printed {printed}")))?;
        Ok((ahead.parse()?, behind.parse()?))
    }

    /// Sets a branch only if it is still at `from`; `None` means that it must not exist.
    pub fn set_branch(&self, branch: &str, from: Option<&str>, to: &str) -> Result<()> {
        self.run([
            "update-ref",
            "-m",
            "herdlane",
            &format!("refs/heads/{branch}"),
            to,
            from.unwrap_or(""),
        ])
        .map(drop)
    }

    /// Fast-forwards a branch that is not checked out. Unlike `update-ref`, this refuses one that is being rebased.
    pub fn advance_branch(&self, branch: &str, to: &str) -> Result<()> {
        let quiet = [
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--no-recurse-submodules",
            "--no-prune",
        ];
        self.run([&["fetch"], &quiet[..], &[".", &format!("{to}:refs/heads/{branch}")]].concat())
            .map(drop)
    }

    /// Deletes a branch only if it is still at `commit`.
    pub fn delete_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.run(["update-ref", "-d", &format!("refs/heads/{branch}"), commit]).map(drop)
    }
}
