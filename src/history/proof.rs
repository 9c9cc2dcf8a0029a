//! Proving that a commit's content is on the base, also where the history does not show it.

use super::combine::{Combined, combine};
use crate::commit::CommitId;
use crate::error::Result;
use crate::lane::Run;
use crate::repo::Repo;
use crate::store::Store;

/// Whether everything that `commit` adds is on the base, or has been. Unsure means no.
pub fn is_on_base(repo: &Repo, runs: &[Run], commit: &str, base: &str) -> Result<bool> {
    let git = &repo.git;
    Ok(git.is_ancestor(commit, base)?
        || was_merged(repo, runs, commit, base)?
        || matches!(combine(repo, base, commit)?, Combined::Tree(tree) if tree == git.tree(base)?)
        || git.has_same_patch(base, commit)?)
}

/// Whether herdlane's own merge or a pull request of one of `runs` has brought `commit` to `base`, by whatever method.
pub fn was_merged(repo: &Repo, runs: &[Run], commit: &str, base: &str) -> Result<bool> {
    let git = &repo.git;
    for run in runs {
        if let Some(merge) =
            run.merge().filter(|_| run.finish().is_some_and(|finish| **finish == *commit))
            && git.reaches(base, merge)?
        {
            return Ok(true);
        }
        if let Some(pull) = &run.submission.pull
            && let Some(merge) = &pull.merge_commit
            && git.reaches(base, merge)?
            && git.reaches(&pull.head, commit)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The lane's newest merged finish, if git would take its changes for news when it merges `tip` and `base`.
pub fn squashed(
    repo: &Repo,
    store: &Store,
    lane: &str,
    tip: &str,
    base: &str,
) -> Result<Option<CommitId>> {
    let (git, runs) = (&repo.git, store.runs(lane)?);
    let landed = runs.iter().rev().filter(|run| !run.is_live()).find_map(Run::finish);
    let Some(finish) = landed else { return Ok(None) };
    if !git.reaches(tip, finish)? {
        return Ok(None);
    }
    // Once the lane has taken in the squash, git finds the right starting point by itself.
    let Some(shared) = git.merge_base(tip, base)? else { return Ok(None) };
    let hidden =
        !is_on_base(repo, &runs, finish, &shared)? && is_on_base(repo, &runs, finish, base)?;
    Ok(hidden.then(|| finish.clone()))
}

/// A stand-in for `base` from which git merges only what came after `squashed`.
pub fn graft(repo: &Repo, base: &str, squashed: Option<&str>) -> Result<CommitId> {
    squashed.map_or(Ok(base.into()), |finish| repo.git.scratch_commit(base, &[base, finish]))
}
