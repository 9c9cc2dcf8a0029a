//! Talking to a remote. Every call has a time limit, and no push replaces a commit unseen.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Git, failure, text};
use crate::commit::CommitId;
use crate::error::{Context, Error, Result};
use crate::sys::process;

const MINUTE: Duration = Duration::from_secs(60);

impl Git {
    fn call(&self, args: &[&str], limit: Duration) -> Result<String> {
        let mut command = self.command(args);
        let output = process::output_within(&mut command, b"", limit)
            .context(format_args!("git {}", args[0]))?;
        if output.status.success() {
            Ok(text(&output.stdout))
        } else {
            Err(failure(&command, &output))
        }
    }

    /// The remote and its branch that a full name such as `refs/remotes/origin/main` stands for.
    pub fn remote_of(&self, tracking: &str) -> Result<(String, String)> {
        let remotes = self.run(["remote"])?;
        let split = |remote: &str| {
            let branch = tracking.strip_prefix(&format!("refs/remotes/{remote}/"))?;
            Some((remote.to_string(), branch.to_string()))
        };
        remotes.lines().filter_map(split).max_by_key(|found| found.0.len()).ok_or_else(|| {
            Error::new(format!("{tracking} belongs to no remote")).next("see `git remote -v`")
        })
    }

    /// The remote's URL after `insteadOf`, and as it is written.
    pub fn remote_urls(&self, remote: &str) -> Result<Vec<String>> {
        let rewritten = self.run(["remote", "get-url", "--", remote])?;
        Ok([rewritten].into_iter().chain(self.config(&format!("remote.{remote}.url"))?).collect())
    }

    /// The commits of those of `branches` that the remote has now.
    pub fn remote_tips(
        &self,
        remote: &str,
        branches: &[&str],
    ) -> Result<BTreeMap<String, CommitId>> {
        let names: Vec<String> = branches.iter().map(|name| format!("refs/heads/{name}")).collect();
        let args = ["ls-remote", "--heads", "--", remote].into_iter();
        let args: Vec<&str> = args.chain(names.iter().map(String::as_str)).collect();
        let tip = |line: &str| {
            let (commit, branch) = line.split_once("\trefs/heads/")?;
            branches.contains(&branch).then(|| (branch.into(), commit.into()))
        };
        Ok(self.call(&args, MINUTE)?.lines().filter_map(tip).collect())
    }

    /// Changes no ref but the one that `refspec` names.
    pub fn fetch(&self, remote: &str, refspec: &str) -> Result<()> {
        let only = ["--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap="];
        let quiet = ["--quiet", "--no-auto-gc", "--no-recurse-submodules"];
        self.call(&[&["fetch"], &only[..], &quiet, &["--", remote, refspec]].concat(), 10 * MINUTE)
            .map(drop)
    }

    /// A fast-forward. With `replacing`, also any other move, but only while the branch is at exactly that commit.
    pub fn push(
        &self,
        remote: &str,
        commit: &str,
        branch: &str,
        replacing: Option<&str>,
    ) -> Result<()> {
        let lease = replacing.map(|old| format!("--force-with-lease=refs/heads/{branch}:{old}"));
        let refspec = format!("{commit}:refs/heads/{branch}");
        let args = ["push", "--quiet", "--no-follow-tags"].into_iter().chain(lease.as_deref());
        // A pre-push hook may run a test suite.
        self.call(&args.chain(["--", remote, &refspec]).collect::<Vec<_>>(), 30 * MINUTE).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_push_replaces_only_the_commit_that_it_names() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::at(folder.path());
        git.run(["init", "-q"]).unwrap();
        git.run(["init", "-q", "--bare", "far.git"]).unwrap();
        git.run(["remote", "add", "my/fork", "far.git"]).unwrap();
        git.run(["config", "core.hooksPath", "none"]).unwrap();
        let tree = git.run(["write-tree"]).unwrap();
        let who = ["-c", "user.name=T", "-c", "user.email=t@example.invalid"];
        let [ours, theirs, next] = ["ours", "theirs", "next"].map(|words| {
            git.run([&who[..], &["commit-tree", &tree, "-m", words]].concat()).unwrap()
        });
        let tip = || git.remote_tips("my/fork", &["lane/a"]).unwrap().remove("lane/a");

        assert_eq!(tip(), None);
        git.push("my/fork", &theirs, "lane/a", None).unwrap();
        assert!(git.push("my/fork", &next, "lane/a", None).is_err());
        assert!(git.push("my/fork", &next, "lane/a", Some(&ours)).is_err());
        assert_eq!(tip().as_deref(), Some(&*theirs));
        git.push("my/fork", &next, "lane/a", Some(&theirs)).unwrap();
        assert_eq!(tip(), Some(next.into()));
        assert!(git.remote_tips("gone.git", &["lane/a"]).is_err());
        assert_eq!(git.remote_of("refs/remotes/my/fork/v/1"), Ok(("my/fork".into(), "v/1".into())));
    }
}
