//! Which commits and changes are a finished row's own.

use super::combine::{Combined, combine};
use super::proof;
use crate::commit::CommitId;
use crate::error::Result;
use crate::lane::Run;
use crate::repo::Repo;
use crate::store::Store;

pub struct Span {
    /// The row, after those of its lane that were opened again and land with it.
    pub runs: Vec<Run>,
    pub finish: CommitId,
    /// What the finish may build on: the base, the lane's earlier rows, documents, and the branch that it was cut from.
    pub known: Vec<CommitId>,
    /// The commit that the lane would have without this work.
    pub before: CommitId,
}

/// `run`, after the rows that land with it.
pub fn landing_with(store: &Store, run: &Run) -> Result<Vec<Run>> {
    let mut runs = store.runs(&run.lane)?;
    runs.retain(|other| other.started_at < run.started_at && other.open().is_some());
    runs.push(run.clone());
    Ok(runs)
}

impl Span {
    pub fn of(
        repo: &Repo,
        store: &Store,
        run: &Run,
        finish: &CommitId,
        base: &CommitId,
    ) -> Result<Self> {
        let (git, watch, runs) = (&repo.git, store.watch(&run.board)?, landing_with(store, run)?);
        let mut known = vec![base.clone()];
        known.extend(proof::squashed(repo, store, &run.lane, finish, base)?);
        let earlier = store.runs(&run.lane)?.into_iter().rev();
        let mut earlier = earlier.filter(|other| other.started_at < runs[0].started_at);
        known.extend(earlier.find_map(|other| Some(other.finished()?.commit.clone())));
        if let Some(docs) = watch.docs {
            known.extend(git.commit(&docs.commit)?);
        }
        // That branch may have followed the lane since, so only what it had at the start counts.
        if let Some((tasks, fork)) = watch.tasks.zip(runs[0].fork.as_ref())
            && let Some(from) = git.commit(&format!("refs/heads/{}", tasks.from))?
        {
            known.extend(git.merge_base(fork, &from)?);
        }
        let mut before = git.merge_base(base, finish)?.unwrap_or(base.clone());
        for other in &known[1..] {
            let Some(shared) = git.merge_base(other, finish)? else { continue };
            if git.is_ancestor(&before, &shared)? {
                before = shared;
            } else if !git.is_ancestor(&shared, &before)? {
                let tree = match combine(repo, &before, &shared)? {
                    Combined::Tree(tree) => tree,
                    // The lane has settled the conflict, and that is part of its work.
                    Combined::Conflict(_) => git.merge_tree(&before, &shared)?.tree,
                };
                before = git.scratch_commit(&tree, &[&before, &shared])?;
            }
        }
        Ok(Self { runs, finish: finish.clone(), known, before })
    }

    pub fn known(&self) -> Vec<&str> {
        self.known.iter().map(|commit| &**commit).collect()
    }

    /// The lane's commit when this work began.
    pub fn fork(&self) -> Option<&CommitId> {
        self.runs[0].fork.as_ref()
    }
}
