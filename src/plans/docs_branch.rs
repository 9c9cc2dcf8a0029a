//! `run --docs-branch`: lanes start from a plan or board that the base does not have yet.

use std::path::Path;
use std::sync::Arc;

use super::cache::PlanCache;
use super::done::is_done_in;
use crate::document::{Plan, ticks};
use crate::error::{Error, Result};
use crate::lane::{Docs, Run, Watch};
use crate::repo::Repo;
use crate::schedule::{Base, Snapshot};
use crate::store::Store;
use crate::{sys, text};

/// The documentation branch, until the next row lands and brings it along.
pub fn pending(repo: &Repo, watch: &Watch, runs: &[Run], base: &Base) -> Result<Option<Docs>> {
    let Some(docs) = &watch.docs else { return Ok(None) };
    // A squash hides the commit from the history, but not the ticks of the row that brought it.
    for run in runs.iter().filter(|run| run.board == docs.board && run.finish().is_some()) {
        let brought = match run.landed_at() {
            Some(at) => at >= docs.at,
            None => is_done_in(repo, run, &base.commit)?,
        };
        if brought {
            return Ok(None);
        }
    }
    // git may have collected a branch that was given up.
    let is_there = repo.git.commit(&docs.commit)?.is_some();
    Ok((is_there && !repo.git.is_ancestor(&docs.commit, &base.commit)?).then(|| docs.clone()))
}

/// The plan as the person has it: on the documentation branch while that is to land, else on the base.
pub fn persons_plan(
    repo: &Repo,
    store: &Store,
    run: &Run,
    base: &Base,
) -> Result<Option<Arc<Plan>>> {
    if run.is_tasks {
        return Ok(None);
    }
    let docs = pending(repo, &store.watch(&run.board)?, &store.all()?, base)?;
    let docs = docs.filter(|docs| docs.files.contains(&run.plan));
    let commit = docs.as_ref().map_or(&base.commit, |docs| &docs.commit);
    let plan = PlanCache::new(&repo.git, &repo.config.headings).one(commit, &run.plan)?;
    Ok(plan.transpose()?)
}

/// The board's plans that say something else in the checkout than where lanes would start. Ticks do not count.
pub fn differing(repo: &Repo, snapshot: &Snapshot) -> Result<Vec<String>> {
    let linked: std::collections::BTreeSet<&String> =
        snapshot.board.rows.iter().filter_map(|row| row.plan.as_ref()).collect();
    let mut paths = Vec::new();
    for path in linked {
        let Ok(Some(source)) = repo.source(path) else { continue };
        // A task plan is read from the checkout.
        if snapshot.plan(path).is_some_and(|plan| plan.is_tasks) {
            continue;
        }
        let differs = |known: &Plan| {
            known.source.text != source.text
                && !ticks::blank(known).lines().eq(ticks::blank(&Plan::parse(
                    source.clone(),
                    &repo.config.headings,
                ))
                .lines())
        };
        if snapshot.plan(path).is_none_or(differs) {
            paths.push(path.clone());
        }
    }
    Ok(paths)
}

/// The plans that differ because the user has changed them, and not because the base has moved on.
fn edited(repo: &Repo, snapshot: &Snapshot, pending: bool) -> Result<Vec<String>> {
    let (git, base) = (&repo.git, &snapshot.base);
    let shared = git.merge_base("HEAD", &base.commit)?;
    let landed = snapshot.watch.docs.as_ref().filter(|_| !pending).map(|docs| &docs.commit);
    let mut paths = Vec::new();
    for path in differing(repo, snapshot)? {
        if let Some(on_base) = git.blob_id(&base.commit, &path)?
            && shared.as_ref() != Some(&base.commit)
            && git.blob_id("HEAD", &path)? != Some(on_base)
        {
            // This checkout has not seen the base's latest version, and would undo it.
            let working = Ok(Some(git.store_file(&path)?));
            if shared.iter().chain(landed).any(|old| git.blob_id(old, &path) == working) {
                continue;
            }
            return Err(Error::new(format!("{path} differs both here and on {}", base.name()))
                .next(format!("merge {} into your branch first", base.name())));
        }
        paths.push(path);
    }
    Ok(paths)
}

/// Commits the documents on their own branch. The user's checkout, index and branch stay as they are.
/// Under `dry_run` no branch gets the commit.
pub fn commit(repo: &Repo, snapshot: &Snapshot, dry_run: bool) -> Result<Option<Docs>> {
    let (git, base, board) = (&repo.git, &snapshot.base, snapshot.path());
    let earlier = pending(repo, &snapshot.watch, &snapshot.runs, base)?;
    let parent = earlier.as_ref().map_or(&base.commit, |docs| &docs.commit);
    let mut files = edited(repo, snapshot, earlier.is_some())?;
    if git.blob_id(parent, board)?.is_none() {
        files.push(board.into());
    }
    if files.is_empty() {
        return Ok(snapshot.watch.docs.clone());
    }
    let blobs = files
        .iter()
        .map(|path| Ok((path.clone(), git.store_file(path)?)))
        .collect::<Result<Vec<_>>>()?;
    let (tree, refs) = (git.tree_with(parent, &blobs)?, git.refs()?);
    let folder = Path::new(board).parent().and_then(Path::file_name).unwrap_or("board".as_ref());
    let name = folder.to_string_lossy().replace(|c: char| !c.is_alphanumeric(), "-");
    // git cannot have both `docs` and `docs/x`.
    let stem = format!("docs{}{name}", if refs.branch("docs").is_some() { '-' } else { '/' });
    let worktrees = git.worktrees()?;
    // An attempt that died may have left a branch with these very files.
    let is_ours = |name: &String, tip: &str| {
        (earlier.as_ref().is_some_and(|docs| *docs.commit == *tip)
            || git.tree(tip).as_ref() == Ok(&tree)
                && git.commit(&format!("{tip}^")) == Ok(Some(parent.clone())))
            && worktrees.iter().all(|listed| listed.branch.as_ref() != Some(name))
    };
    let branch = std::iter::once(stem.clone())
        .chain((2..).map(|number| format!("{stem}-{number}")))
        .find(|name| refs.branch(name).is_none_or(|tip| is_ours(name, tip)))
        .unwrap_or_default();
    let commit = match refs.branch(&branch) {
        Some(tip) if git.tree(tip)? == tree => tip.clone(),
        _ if dry_run => git.scratch_commit(&tree, &[parent])?,
        tip => {
            let commit =
                git.commit_tree(&tree, &[parent], &format!("docs: add {}", text::some(&files)))?;
            git.set_branch(&branch, tip.map(|tip| &**tip), &commit).map(|()| commit)?
        }
    };
    files.extend(earlier.into_iter().flat_map(|docs| docs.files));
    files.sort();
    files.dedup();
    Ok(Some(Docs { board: board.into(), branch, commit, files, at: sys::now() }))
}
