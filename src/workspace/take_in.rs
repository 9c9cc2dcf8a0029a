//! Bringing other commits into a lane: the base, the documentation branch, and what was added to its pull request.

use super::{remove, worktree};
use crate::commit::CommitId;
use crate::error::{Error, Result};
use crate::history::{combine, proof};
use crate::lane::{Lane, Run};
use crate::plans::docs_branch;
use crate::plans::tasks::release::Release;
use crate::repo::Repo;
use crate::schedule::Base;
use crate::store::Store;

/// Before a row or a repair begins. False where the base needs the worker: a conflict, or edits in the way.
pub fn everything(repo: &Repo, store: &Store, lane: &Lane, run: &Run, base: &Base) -> Result<bool> {
    // What fails here is met again at the push.
    if let Some((pull, offer)) = run.submission.pull.as_ref().zip(run.submission.offer.as_ref())
        && repo.git.reaches(&pull.head, &offer.pushed)?
    {
        one(repo, store, lane, &lane.branch, &pull.head)?;
    }
    if let Some(release) = Release::of(repo, store, run)? {
        let head = worktree::of(lane)?.head()?;
        one(repo, store, lane, &lane.branch, &release.take_back(&head, &base.commit)?)?;
    }
    let has_base = one(repo, store, lane, base.name(), &base.commit)?;
    if let Some(docs) = docs_branch::pending(repo, &store.watch(&run.board)?, &store.all()?, base)?
        && !one(repo, store, lane, &docs.branch, &docs.commit)?
    {
        return Err(Error::new(format!("{} does not merge into the lane", docs.branch))
            .next("merge it there by hand"));
    }
    Ok(has_base)
}

/// `commit`: the tip of the branch `name`.
fn one(repo: &Repo, store: &Store, lane: &Lane, name: &str, commit: &CommitId) -> Result<bool> {
    let git = worktree::of(lane)?;
    let (head, branch) = (git.head()?, git.current_branch()?);
    if branch.as_ref() != Some(&lane.branch) {
        return Err(Error::new(format!("{} is not on {}", lane.worktree.display(), lane.branch))
            .next("switch it back"));
    }
    if head == *commit || git.is_ancestor(commit, &head)? {
        return Ok(true);
    }
    // git merges into no file that is edited.
    let incoming = git.changed(&head, commit)?;
    remove::setup_changes(repo, lane, |path| incoming.contains(path))?;
    if git.is_ancestor(&head, commit)? {
        return Ok(git.fast_forward(commit).is_ok());
    }
    let squashed = proof::squashed(repo, store, &lane.name, &head, commit)?;
    if squashed.as_ref() == Some(&head) {
        return Ok(git.move_to(&lane.branch, commit).is_ok());
    }
    let stand_in = proof::graft(repo, commit, squashed.as_deref())?;
    let message = format!("Merge branch '{name}' into {}", lane.branch);
    let merge = combine::join(repo, &head, commit, &stand_in, &message)?;
    Ok(merge.is_some_and(|merge| git.fast_forward(&merge).is_ok()))
}
