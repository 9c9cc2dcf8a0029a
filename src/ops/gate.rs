//! From a merged tree to a commit that has passed the user's hooks and `gate`, in a worktree of its own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::candidate::Built;
use super::shell::Shell;
use super::{Repo, include, ports, prepare, remove};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::lane::Lane;
use crate::sys::{files, process};
use crate::text;

/// Set for everything that runs in the gate's worktree.
pub const MARK: &str = "HERDLANE_GATE";
/// Among the lane's files: the output of the latest command.
pub const LOG: &str = "gate.log";
const BASE_LOG: &str = "gate-base.log";

/// A commit to be made: a merge, or with one parent a squash.
pub struct Draft<'a> {
    pub tree: &'a str,
    pub parents: &'a [&'a str],
    /// `None` for a commit that only the gate will see, which is not signed and runs no hook.
    pub message: Option<&'a str>,
}

impl Draft<'_> {
    /// The hooks that git would run for it, and what it would tell them of the message's source.
    fn hooks(&self) -> ([&'static str; 3], &'static str) {
        let (check, source) = match self.parents {
            [_] => ("pre-commit", "squash"),
            _ => ("pre-merge-commit", "merge"),
        };
        ([check, "prepare-commit-msg", "commit-msg"], source)
    }
}

/// The commit, or the failure that the lane is to repair. The caller holds the merge lock.
pub fn pass(repo: &Repo, lane: &Lane, draft: &Draft) -> Built {
    let git = &repo.git;
    // The checkout's, so that no lane can change the hooks that judge it.
    let hooks = [git.git_path("hooks")?];
    let exists = |name: &&str| process::find(name, &hooks).is_some();
    let hooked = draft.message.is_some() && draft.hooks().0.iter().any(exists);
    let commit = match draft.message.filter(|_| !hooked) {
        Some(message) => git.commit_tree(draft.tree, draft.parents, message)?,
        None => git.scratch_commit(draft.tree, draft.parents)?,
    };
    if !hooked && repo.config.gate.is_empty() {
        return Ok(Ok(commit));
    }
    in_worktree(repo, lane, &commit, LOG, |git, shell| {
        if let Some(failure) = set_up(repo, shell)? {
            return Ok(Err(failure));
        }
        let commit = match hooked {
            true => commit_with_hooks(lane, git, shell, &hooks[0], draft)?,
            false => Ok(commit.clone()),
        };
        match commit {
            Ok(commit) => Ok(shell.run_all(&repo.config.gate)?.map_or(Ok(commit), Err)),
            refusal => Ok(refusal),
        }
    })
}

/// How `base` fails by itself, if the `failure` that `pass` has just given shows the same.
pub fn fails_alike(repo: &Repo, lane: &Lane, base: &str, failure: &str) -> Result<Option<String>> {
    let own = in_worktree(repo, lane, base, BASE_LOG, |_, shell| match set_up(repo, shell)? {
        None => shell.run_all(&repo.config.gate),
        failure => Ok(failure),
    })?;
    let output = files::tail(&repo.lane_file(&lane.name, LOG), usize::MAX);
    Ok(own.filter(|own| recurs(own, failure, &output)))
}

/// Whether the same command ended in the same way, and `output` has most of what the `earlier` failure printed.
/// Counts and timings differ from run to run, so digits are left out.
fn recurs(earlier: &str, failure: &str, output: &str) -> bool {
    fn ending(failure: &str) -> &str {
        failure.split(":\n").next().unwrap_or_default()
    }
    let lines = |text: &str| -> HashSet<String> {
        let letters = |line: &str| line.chars().filter(|c| c.is_alphabetic()).collect::<String>();
        text.lines().map(letters).filter(|line| !line.is_empty()).collect()
    };
    let said = lines(&earlier[ending(earlier).len()..]);
    ending(earlier) == ending(failure)
        && 2 * said.intersection(&lines(output)).count() >= said.len()
}

fn set_up(repo: &Repo, shell: &mut Shell) -> Result<Option<String>> {
    Ok(shell.run_all(&repo.config.setup)?.map(|failure| format!("Setup {failure}")))
}

/// Gives `work` a worktree of `commit`, which is deleted afterwards with all that runs there.
fn in_worktree<T>(
    repo: &Repo,
    lane: &Lane,
    commit: &str,
    log: &str,
    work: impl FnOnce(&Git, &mut Shell) -> Result<T>,
) -> Result<T> {
    // What cannot be deleted, such as a container's files, must not hold up the queue.
    let sweep = || {
        remove::gate_worktrees(repo).or_else(|error| {
            let note = format!("a gate's worktree stays: {error}");
            repo.store()?.log(&lane.board, None, "note", &note)
        })
    };
    sweep()?;
    let git = Git::at(vacant_folder(repo));
    repo.take_turn("worktrees")
        .and_then(|_turn| prepare::add_worktree(repo, &git.folder, commit))?;
    let outcome = git.fill_worktree().and_then(|()| include::copy(repo, &git)).and_then(|()| {
        // The lane's own port may be in use by its dev server.
        let mut env = repo.worker_env(&Lane { port: Some(ports::spare()?), ..lane.clone() });
        env.insert(MARK, "1".into());
        let limit = Duration::from_secs(repo.config.gate_timeout_s);
        work(&git, &mut Shell::new(&git.folder, env, repo.lane_file(&lane.name, log), limit))
    });
    sweep().and(outcome)
}

/// No lane can have this name, and no other repository.
pub fn folder_name(repo: &Repo) -> String {
    let name = files::name_for(&repo.common.to_string_lossy());
    format!("_gate-{}", &name[name.len() - 8..])
}

fn vacant_folder(repo: &Repo) -> PathBuf {
    let mut name = folder_name(repo);
    while repo.worktrees().join(&name).exists() {
        name.push('+');
    }
    repo.worktrees().join(name)
}

/// `git merge` cannot be handed a tree in which the ticks are already resolved, so this takes its steps.
fn commit_with_hooks(
    lane: &Lane,
    git: &Git,
    shell: &mut Shell,
    hooks: &Path,
    draft: &Draft,
) -> Built {
    let ([check, prepare, verify], source) = draft.hooks();
    let file = git.begin_commit(draft.parents, draft.message.unwrap_or_default())?;
    let mut hook = |name: &str, args: &[&str]| {
        let hooks = format!("core.hooksPath={}", hooks.display());
        let words = ["git", "-c", &hooks, "hook", "run", "--ignore-missing", name, "--"];
        let words: Vec<_> = words.iter().chain(args).map(|word| text::quoted(word)).collect();
        let failure = shell.run(&format!("GIT_EDITOR=: {}", words.join(" ")))?;
        Ok::<_, Error>(failure.map(|how| format!("{name} hook {how}")))
    };
    if let Some(failure) = hook(check, &[])? {
        return Ok(Err(format!("The {failure}")));
    }
    let path = file.to_string_lossy();
    for (name, args) in [(prepare, &[&*path, source][..]), (verify, &[&*path])] {
        // The message is herdlane's, so the lane has nothing to repair.
        if let Some(failure) = hook(name, args)? {
            return Err(Error::new(format!("your {failure}"))
                .next(format!("let it pass this message, or merge {} by hand", lane.branch)));
        }
    }
    git.conclude_commit(draft.parents, &std::fs::read_to_string(&file)?).map(Ok)
}

#[cfg(test)]
mod tests {
    use super::recurs;

    #[test]
    fn a_failure_recurs_whatever_its_numbers_and_the_lines_around_it() {
        let base = "`t` exited with 1:\nFAIL cart (31 ms)\n1 failed, 7 passed";
        let recurs_in =
            |ending: &str, said: &str| recurs(base, &format!("{ending}:\n{said}"), said);
        assert!(recurs_in("`t` exited with 1", "FAIL cart (9 ms)\nok search\n1 failed, 12 passed"));
        assert!(!recurs_in("`t` exited with 1", "search.js: unexpected token"));
        assert!(!recurs_in("`lint` exited with 1", "FAIL cart (31 ms)\n1 failed, 7 passed"));
        assert!(recurs("`t` was ended after 9 s", "`t` was ended after 9 s", ""));
    }
}
