//! Ticks on the base that do not mean that a row is done.

use std::collections::HashSet;

use crate::commit::CommitId;
use crate::error::Result;
use crate::lane::{Run, RunKey};
use crate::repo::Repo;
use crate::schedule::Base;

/// Remembers the reverts up to one commit of the base, since one run began.
#[derive(Default)]
pub struct Reverts(Option<((CommitId, RunKey), HashSet<CommitId>)>);

impl Reverts {
    /// Those of `runs` whose merge is reverted.
    pub fn among(&mut self, repo: &Repo, base: &Base, runs: &[&Run]) -> Result<Vec<RunKey>> {
        let landed = || runs.iter().filter(|run| run.stands());
        let Some(oldest) = landed().min_by_key(|run| run.started_at) else { return Ok(Vec::new()) };
        let range = (base.commit.clone(), oldest.key());
        let reverted = match self.0.take() {
            Some((known, reverted)) if known == range => reverted,
            _ => repo.git.reverted(&base.commit, oldest.fork.as_deref().as_slice())?,
        };
        let (_, reverted) = self.0.insert((range, reverted));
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
