//! Whether a commit has a row's work, going by its ticks.

use super::cache::PlanCache;
use super::tasks::rows;
use crate::error::Result;
use crate::lane::Run;
use crate::repo::Repo;

/// Whether `commit`, or a tree, has every box of the run ticked or moved on.
pub fn is_done_in(repo: &Repo, run: &Run, commit: &str) -> Result<bool> {
    if run.is_tasks {
        return rows::has_landed(repo, &repo.own.reading_store()?, run, commit);
    }
    let plan = PlanCache::new(&repo.git, &repo.config.headings).one(commit, &run.plan)?;
    Ok(plan
        .and_then(Result::ok)
        .is_some_and(|plan| run.phases.iter().all(|phase| plan.is_done(phase))))
}
