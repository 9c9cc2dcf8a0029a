//! Making a worktree ready for work: checkout, `.worktreeinclude`, `setup`, and taking in the base.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::combine::{self, Combined};
use super::{Repo, leftovers, ports, remove, work};
use crate::error::{Context, Error, Result};
use crate::git::Git;
use crate::lane::Lane;
use crate::schedule::Base;
use crate::store::Store;
use crate::sys::process::{self, Tethered};
use crate::sys::{Lock, files};
use crate::text;

/// Adopts whatever an earlier attempt left. `job` shows others what takes long.
pub fn lane(repo: &Repo, store: &Store, job: &Lock, lane: &mut Lane, base: &Base) -> Result<()> {
    if lane.prepared && lane.worktree.join(".git").exists() {
        return Ok(());
    }
    let name = lane.name.clone();
    let port = ports::assign(repo, lane)?;
    let fresh = register(repo, store, lane, base)
        .inspect_err(|_| drop(ports::release(repo, &lane.worktree)))?;
    let git = Git::at(&lane.worktree);
    if let Err(error) = git.fill_worktree() {
        if let Some(new_branch) = fresh {
            remove::undo(repo, lane, new_branch.then_some(&base.commit))?;
        }
        return Err(error);
    }
    *lane = store.update(&name, |lane: &mut Lane| lane.port = Some(port))?;
    if lane.made {
        let mut placed = include(repo, &git)?;
        store.update(&name, |lane: &mut Lane| lane.placed.append(&mut placed))?;
    }
    let log = repo.lane_file(&name, "setup.log");
    for command in &repo.config.setup {
        job.set_note(&format!("setup: {command}"))?;
        if let Some(failure) = shell(command, &lane.worktree, &repo.worker_env(lane), &log, None)? {
            return Err(Error::new(format!("setup {failure}")));
        }
    }
    job.set_note("")?;
    // Nobody has worked here yet, so what is ignored came from `setup`.
    let generated = if fresh.is_some() && !repo.config.setup.is_empty() {
        leftovers::ignored_files(repo, &git)?
    } else {
        Vec::new()
    };
    let generated = generated
        .into_iter()
        .filter_map(|path| Some((path.clone(), files::stamp(&git.folder.join(path))?)));
    *lane = store.update(&name, |lane: &mut Lane| {
        lane.placed.extend(generated);
        lane.prepared = true;
    })?;
    Ok(())
}

/// `None` if the worktree was there; otherwise whether its branch is new too.
fn register(repo: &Repo, store: &Store, lane: &mut Lane, base: &Base) -> Result<Option<bool>> {
    let _turn = repo.take_turn("worktrees")?;
    let (path, rename) = (lane.worktree.display().to_string(), "move it away, or rename the lane");
    match repo.git.worktrees()?.iter().find(|listed| listed.path == lane.worktree) {
        Some(listed) if listed.prunable => remove::forget(repo, &lane.worktree)?,
        Some(listed)
            if listed.branch.as_ref() == Some(&lane.branch) && lane.worktree != lane.checkout =>
        {
            return Ok(None);
        }
        Some(_) => {
            return Err(Error::new(format!("{path} is a worktree that is not on {}", lane.branch))
                .next(rename));
        }
        None if lane.worktree.symlink_metadata().is_ok()
            && !fs::read_dir(&lane.worktree).is_ok_and(|mut entries| entries.next().is_none()) =>
        {
            return Err(Error::new(format!(
                "{path} exists and is not a worktree of this repository"
            ))
            .next(rename));
        }
        None => {}
    }
    *lane =
        store.update(&lane.name, |lane: &mut Lane| (lane.made, lane.prepared) = (true, false))?;
    let new_branch = repo.git.commit(&format!("refs/heads/{}", lane.branch))?.is_none();
    if new_branch {
        repo.git.set_branch(&lane.branch, None, &base.commit)?;
    }
    add_worktree(repo, &lane.worktree, &lane.branch).map(|()| Some(new_branch))
}

/// The caller holds the turn for "worktrees": git trips over another worktree that is half registered.
pub fn add_worktree(repo: &Repo, path: &Path, at: &str) -> Result<()> {
    if let Ok(inside) = path.strip_prefix(repo.checkout()) {
        exclude(repo, &repo.git, &[inside.to_string_lossy().into()])?;
    }
    repo.git.add_worktree(path, at)
}

/// Copies the ignored files that `.worktreeinclude` names, and keeps an agent from committing them.
pub fn include(repo: &Repo, to: &Git) -> Result<BTreeMap<String, [i64; 4]>> {
    let patterns = repo.checkout().join(".worktreeinclude");
    if !patterns.exists() {
        return Ok(BTreeMap::new());
    }
    let mut paths = repo.git.untracked_matching(&patterns)?;
    paths.retain(|path| !path.ends_with('/') && to.folder.join(path).symlink_metadata().is_err());
    exclude(repo, to, &paths)?;
    let mut placed = BTreeMap::new();
    for path in paths {
        let (source, target) = (repo.checkout().join(&path), to.folder.join(&path));
        // A folder that is a link in the lane would lead the copy out of it.
        if !files::resolve(&target).starts_with(&to.folder) {
            continue;
        }
        let copy = |_| match source.is_symlink() {
            true => std::os::unix::fs::symlink(files::resolve(&source), &target),
            false => fs::copy(&source, &target).map(drop),
        };
        files::make_parent(&target).and_then(copy).context(format_args!("cannot copy {path}"))?;
        placed.insert(path, files::stamp(&target).unwrap_or_default());
    }
    Ok(placed)
}

fn exclude(repo: &Repo, git: &Git, paths: &[String]) -> Result<()> {
    let _turn = repo.take_turn("exclude")?;
    let literal = |path: &String| {
        path.chars()
            .flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
    };
    let lines: String =
        git.unignored(paths)?.iter().map(|path| format!("\n/{}\n", literal(path))).collect();
    if lines.is_empty() {
        return Ok(());
    }
    files::append(&repo.common.join("info/exclude"))?.write_all(lines.as_bytes())?;
    match &git.unignored(paths)?[..] {
        [] => Ok(()),
        bare => Err(Error::new(format!(".gitignore lets git commit {}", text::some(bare)))
            .next("ignore it, or take it out of .worktreeinclude")),
    }
}

/// Runs one of the user's commands. `Some` tells how it failed, with its last lines.
/// With a time limit, nothing that it started outlives it.
pub fn shell(
    command: &str,
    folder: &Path,
    env: &BTreeMap<&str, String>,
    log: &Path,
    limit: Option<Duration>,
) -> Result<Option<String>> {
    files::write(log, "")?;
    let output = files::append(log)?;
    let mut child = Tethered::spawn(
        process::command("sh", folder)
            .args(["-c", command])
            .envs(env)
            .stdout(output.try_clone()?)
            .stderr(output),
    )?;
    let how = match child.wait(limit)? {
        Some(0) if limit.is_some() => return Ok(None),
        Some(0) => {
            child.release();
            return Ok(None);
        }
        Some(code) => format!("exited with {code}"),
        None => {
            format!("was ended after {}", text::span(limit.unwrap_or_default().as_millis() as i64))
        }
    };
    Ok(Some(
        format!("`{command}` {how}:\n{}", files::tail(log, 40))
            .trim_end_matches([':', '\n'])
            .into(),
    ))
}

/// Brings `commit` into the lane. False where that needs the worker: a conflict, or edits in the way.
pub fn take_in(repo: &Repo, store: &Store, lane: &Lane, base: &Base, commit: &str) -> Result<bool> {
    let (git, status) = (Git::at(&lane.worktree), work::inspect(lane)?);
    if status.branch.as_ref() != Some(&lane.branch) {
        return Err(Error::new(format!("{} is not on {}", lane.worktree.display(), lane.branch))
            .next("switch it back"));
    }
    if status.head == commit || git.is_ancestor(commit, &status.head)? {
        return Ok(true);
    }
    if git.is_ancestor(&status.head, commit)? {
        return Ok(git.fast_forward(commit).is_ok());
    }
    let landed = combine::squashed(repo, store, &lane.name, &base.commit)?;
    if landed.as_ref() == Some(&status.head) && commit == base.commit {
        return Ok(git.move_to(&lane.branch, commit).is_ok());
    }
    let theirs = landed
        .filter(|_| commit == base.commit)
        .map_or(Ok(commit.into()), |landed| git.graft(commit, &landed))?;
    let Combined::Tree(tree) = combine::combine(repo, &status.head, &theirs)? else {
        return Ok(false);
    };
    let merge = git.commit_tree(
        &tree,
        &[&status.head, commit],
        &format!("Merge {} into {}", base.name(), lane.branch),
    )?;
    Ok(git.fast_forward(&merge).is_ok())
}
