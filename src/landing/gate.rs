//! From a merged tree to a commit that has passed the user's hooks and `gate`, in a worktree of its own.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::commit::CommitId;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::{files, process};
use crate::text;
use crate::workspace::shell::{Failed, Shell};
use crate::workspace::{include, ports, remove, worktree};

/// Among the lane's files: the output of the latest command.
pub const LOG: &str = "gate.log";
const BASE_LOG: &str = "gate-base.log";

/// A commit to be made: a merge, or with one parent a squash.
pub struct NewCommit<'a> {
    pub tree: &'a str,
    pub parents: &'a [&'a str],
    /// `None` for a commit that only the gate will see, which is not signed and runs no hook.
    pub message: Option<&'a str>,
}

impl NewCommit<'_> {
    /// The hooks that git would run for it, and what it would tell them of the message's source.
    fn hooks(&self) -> ([&'static str; 3], &'static str) {
        let (check, source) = match self.parents {
            [_] => ("pre-commit", "squash"),
            _ => ("pre-merge-commit", "merge"),
        };
        ([check, "prepare-commit-msg", "commit-msg"], source)
    }
}

/// What the lane is to repair.
pub enum Refusal {
    Setup(Failed),
    Hook(&'static str, Failed),
    Gate(Failed),
    Verify(Failed),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setup(failed) => write!(f, "Setup {failed}"),
            Self::Hook(name, failed) => write!(f, "The {name} hook {}", failed.how()),
            Self::Gate(failed) => write!(f, "{failed}"),
            Self::Verify(failed) => write!(f, "The plan's Verify command {failed}"),
        }
    }
}

type Passed = Result<Result<CommitId, Refusal>>;

/// The commit, or the failure that the lane is to repair. `verify` runs after the gate. The caller holds the merge lock.
pub fn pass(repo: &Repo, lane: &Lane, new: &NewCommit, verify: &[String]) -> Passed {
    let git = &repo.git;
    // The checkout's, so that no lane can change the hooks that judge it.
    let hooks = [git.git_path("hooks")?];
    let exists = |name: &&str| process::find(name, &hooks).is_some();
    let hooked = new.message.is_some() && new.hooks().0.iter().any(exists);
    let commit = match new.message.filter(|_| !hooked) {
        Some(message) => git.commit_tree(new.tree, new.parents, message)?,
        None => git.scratch_commit(new.tree, new.parents)?,
    };
    if !hooked && repo.config.gate.is_empty() && verify.is_empty() {
        return Ok(Ok(commit));
    }
    in_worktree(repo, lane, &commit, LOG, |git, shell| {
        if let Some(failure) = set_up(repo, shell)? {
            return Ok(Err(failure));
        }
        let commit = match hooked {
            true => commit_with_hooks(lane, git, shell, &hooks[0], new)?,
            false => Ok(commit.clone()),
        };
        let Ok(commit) = commit else { return Ok(commit) };
        Ok(match run_gate(repo, shell)? {
            Some(refusal) => Err(refusal),
            None => shell.run_all(verify)?.map(Refusal::Verify).map_or(Ok(commit), Err),
        })
    })
}

/// How `base` fails by itself, if the `refusal` that `pass` has just given shows the same.
pub fn fails_alike(
    repo: &Repo,
    lane: &Lane,
    base: &str,
    refusal: &Refusal,
) -> Result<Option<Refusal>> {
    let (Refusal::Setup(failure) | Refusal::Gate(failure)) = refusal else { return Ok(None) };
    let own = in_worktree(repo, lane, base, BASE_LOG, |_, shell| match set_up(repo, shell)? {
        None => run_gate(repo, shell),
        refusal => Ok(refusal),
    })?;
    let output = files::tail(&repo.own.lane(&lane.name).join(LOG), usize::MAX);
    Ok(own.filter(|own| matches!(own, Refusal::Setup(own) | Refusal::Gate(own) if recurs(own, failure, &output))))
}

/// Whether the same command ended in the same way, and `output` has most of what the `earlier` failure printed.
/// Counts and timings differ from run to run, so digits are left out.
fn recurs(earlier: &Failed, failure: &Failed, output: &str) -> bool {
    let lines = |text: &str| -> HashSet<String> {
        let letters = |line: &str| line.chars().filter(|c| c.is_alphabetic()).collect::<String>();
        text.lines().map(letters).filter(|line| !line.is_empty()).collect()
    };
    let said = lines(&earlier.output);
    (&earlier.command, earlier.ending) == (&failure.command, failure.ending)
        && 2 * said.intersection(&lines(output)).count() >= said.len()
}

fn set_up(repo: &Repo, shell: &mut Shell) -> Result<Option<Refusal>> {
    Ok(shell.run_all(&repo.config.setup)?.map(Refusal::Setup))
}

fn run_gate(repo: &Repo, shell: &mut Shell) -> Result<Option<Refusal>> {
    Ok(shell.run_all(&repo.config.gate)?.map(Refusal::Gate))
}

/// Gives `work` a worktree of `commit`, which is deleted afterwards with all that runs there.
pub fn in_worktree<T>(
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
            repo.own.store()?.log(&lane.board, None, "note", &note)
        })
    };
    sweep()?;
    let git = Git::at(vacant_folder(repo)).signing_within(repo.config.gate_timeout_s);
    repo.own.take_turn("worktrees").and_then(|_turn| worktree::add(repo, &git.folder, commit))?;
    let copy = |()| include::copy(repo, &git, &include::lacking(&git, include::named(repo)?));
    let outcome = git.fill_worktree().and_then(copy).and_then(|()| {
        // The lane's own port may be in use by its dev server.
        let mut env = repo.worker_env(&Lane { port: Some(ports::spare()?), ..lane.clone() });
        env.insert(worktree::GATE_MARK, "1".into());
        let limit = Duration::from_secs(repo.config.gate_timeout_s);
        work(&git, &mut Shell::new(&git.folder, env, repo.own.lane(&lane.name).join(log), limit))
    });
    sweep().and(outcome)
}

fn vacant_folder(repo: &Repo) -> PathBuf {
    let mut name = worktree::gate_name(repo);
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
    new: &NewCommit,
) -> Passed {
    let ([check, prepare, verify], source) = new.hooks();
    let file = git.begin_commit(new.parents, new.message.unwrap_or_default())?;
    let mut hook = |name: &str, args: &[&str]| {
        let hooks = format!("core.hooksPath={}", hooks.display());
        let words = ["git", "-c", &hooks, "hook", "run", "--ignore-missing", name, "--"];
        let words: Vec<_> = words.iter().chain(args).map(|word| text::quoted(word)).collect();
        shell.run(&format!("GIT_EDITOR=: {}", words.join(" ")))
    };
    if let Some(failure) = hook(check, &[])? {
        return Ok(Err(Refusal::Hook(check, failure)));
    }
    let path = file.to_string_lossy();
    for (name, args) in [(prepare, &[&*path, source][..]), (verify, &[&*path])] {
        // The message is herdlane's, so the lane has nothing to repair.
        if let Some(failure) = hook(name, args)? {
            return Err(Error::new(format!("your {name} hook {}", failure.how()))
                .next(format!("let it pass this message, or merge {} by hand", lane.branch)));
        }
    }
    git.conclude_commit(new.parents, &std::fs::read_to_string(&file)?).map(Ok)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::shell::Ending;

    #[test]
    fn a_failure_recurs_whatever_its_numbers_and_the_lines_around_it() {
        let failed = |command: &str, output: &str| Failed {
            command: command.into(),
            ending: Ending::Exited(1),
            output: output.into(),
        };
        let base = failed("t", "FAIL cart (31 ms)\n1 failed, 7 passed");
        let recurs_in = |command, said| recurs(&base, &failed(command, said), said);
        assert!(recurs_in("t", "FAIL cart (9 ms)\nok search\n1 failed, 12 passed"));
        assert!(!recurs_in("t", "search.js: unexpected token"));
        assert!(!recurs_in("lint", "FAIL cart (31 ms)\n1 failed, 7 passed"));
        let hung = Failed { ending: Ending::TimedOut(Duration::from_secs(9)), ..failed("t", "") };
        assert!(recurs(&hung, &hung, ""));
    }
}
