//! A row's plan as a commit has it.

use std::sync::Arc;

use super::cache::PlanCache;
use super::tasks::rows;
use crate::document::Plan;
use crate::error::Result;
use crate::lane::{Docs, Run};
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

/// The plan as the person has it: on the documentation branch while that is to land, else on the base.
pub fn persons_plan(
    repo: &Repo,
    run: &Run,
    base: &str,
    docs: Option<&Docs>,
) -> Result<Option<Arc<Plan>>> {
    if run.is_tasks {
        return Ok(None);
    }
    let commit =
        docs.filter(|docs| docs.files.contains(&run.plan)).map_or(base, |docs| &docs.commit);
    let plan = PlanCache::new(&repo.git, &repo.config.headings).one(commit, &run.plan)?;
    Ok(plan.transpose()?)
}
