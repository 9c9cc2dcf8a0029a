//! From a merged tree to a commit that has passed the user's hooks and `gate`, in a worktree of its own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::candidate::Built;
use super::shell::Shell;
use super::{Repo, include, ports, prepare, remove};
use crate::error::Error;
use crate::git::Git;
use crate::lane::Lane;
use crate::sys::{files, process};
use crate::text;

/// Set for everything that runs in the gate's worktree.
pub const MARK: &str = "HERDLANE_GATE";
/// Among the lane's files: the output of the latest command.
pub const LOG: &str = "gate.log";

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
    // What cannot be deleted, such as a container's files, must not hold up the queue.
    let sweep = || match remove::gate_worktrees(repo) {
        Ok(()) => Ok(()),
        Err(error) => {
            let note = format!("a gate's worktree stays: {error}");
            repo.store()?.log(&lane.board, None, "note", &note)
        }
    };
    sweep()?;
    let folder = vacant_folder(repo);
    repo.take_turn("worktrees").and_then(|_turn| prepare::add_worktree(repo, &folder, &commit))?;
    let hooks = hooked.then_some(&*hooks[0]);
    let outcome = examine(repo, lane, &Git::at(folder), hooks, draft, commit);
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

fn examine(
    repo: &Repo,
    lane: &Lane,
    git: &Git,
    hooks: Option<&Path>,
    draft: &Draft,
    mut commit: String,
) -> Built {
    git.fill_worktree()?;
    include::copy(repo, git)?;
    // The lane's own port may be in use by its dev server.
    let mut env = repo.worker_env(&Lane { port: Some(ports::spare()?), ..lane.clone() });
    env.insert(MARK, "1".into());
    let limit = Some(Duration::from_secs(repo.config.gate_timeout_s));
    let mut shell = Shell::new(&git.folder, env, repo.lane_file(&lane.name, LOG), limit);
    if let Some(failure) = shell.run_all(&repo.config.setup)? {
        return Ok(Err(format!("Setup {failure}")));
    }
    if let Some(hooks) = hooks {
        commit = match commit_with_hooks(lane, git, &mut shell, hooks, draft)? {
            Ok(commit) => commit,
            refusal => return Ok(refusal),
        };
    }
    Ok(shell.run_all(&repo.config.gate)?.map_or(Ok(commit), Err))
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
