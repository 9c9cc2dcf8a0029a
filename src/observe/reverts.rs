//! Ticks on the base that do not mean that a row is done.

use std::collections::HashSet;

use crate::commit::CommitId;
use crate::error::Result;
use crate::lane::{Run, RunKey};
use crate::repo::Repo;
use crate::schedule::Base;

/// Remembers the reverts of one commit of the base.
#[derive(Default)]
pub struct Reverts(Option<(CommitId, HashSet<CommitId>)>);

impl Reverts {
    /// Those of `runs` whose merge is reverted.
    pub fn among(&mut self, repo: &Repo, base: &Base, runs: &[&Run]) -> Result<Vec<RunKey>> {
        let landed = || runs.iter().filter(|run| run.stands());
        let Some(oldest) = landed().min_by_key(|run| run.started_at) else { return Ok(Vec::new()) };
        let reverted = match self.0.take() {
            Some((known, reverted)) if known == base.commit => reverted,
            _ => repo.git.reverted(&base.commit, oldest.fork.as_deref().as_slice())?,
        };
        let (_, reverted) = self.0.insert((base.commit.clone(), reverted));
        let is_reverted = |run: &&&Run| {
            let of_pull = run.submission.pull.as_ref().and_then(|pull| pull.merge_commit.as_ref());
            [run.merge(), run.finish(), of_pull]
                .into_iter()
                .flatten()
                .any(|it| reverted.contains(it))
        };
        Ok(landed().filter(is_reverted).map(|run| run.key()).collect())
    }
}
