//! Proving that a commit's content is on the base, also where the history does not show it.

use super::combine::{Combined, combine};
use super::{Repo, review};
use crate::error::Result;
use crate::lane::Run;
use crate::store::Store;

/// Whether everything that `commit` adds is on the base, or has been. Unsure means no.
pub fn is_on_base(repo: &Repo, runs: &[Run], commit: &str, base: &str) -> Result<bool> {
    let git = &repo.git;
    let mut own_merges = runs
        .iter()
        .filter(|run| run.finish.as_deref() == Some(commit))
        .filter_map(|run| run.candidate.as_ref());
    // git may have collected a candidate that never landed.
    Ok(git.is_ancestor(commit, base)?
        || own_merges.any(|candidate| git.is_ancestor(&candidate.commit, base) == Ok(true))
        || review::has_merged(repo, runs, commit, base)
        || matches!(combine(repo, base, commit)?, Combined::Tree(tree) if tree == git.tree(base)?)
        || git.has_same_patch(base, commit)?)
}

/// The lane's newest merged finish, if git would take its changes for news when it merges `tip` and `base`.
pub fn squashed(
    repo: &Repo,
    store: &Store,
    lane: &str,
    tip: &str,
    base: &str,
) -> Result<Option<String>> {
    let (git, runs) = (&repo.git, store.runs(lane)?);
    let landed = runs.iter().rev().filter(|run| !run.is_live()).find_map(|run| run.finish.as_ref());
    let Some(finish) = landed.filter(|finish| git.is_ancestor(finish, tip) == Ok(true)) else {
        return Ok(None);
    };
    // Once the lane has taken in the squash, git finds the right starting point by itself.
    let Some(shared) = git.merge_base(tip, base)? else { return Ok(None) };
    let hidden =
        !is_on_base(repo, &runs, finish, &shared)? && is_on_base(repo, &runs, finish, base)?;
    Ok(hidden.then(|| finish.clone()))
}

/// A stand-in for `base` from which git merges only what came after `squashed`.
pub fn graft(repo: &Repo, base: &str, squashed: Option<&str>) -> Result<String> {
    squashed.map_or(Ok(base.into()), |finish| repo.git.scratch_commit(base, &[base, finish]))
}
