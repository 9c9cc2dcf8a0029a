//! What a reviewer is given.

use serde_json::json;

use crate::commit::CommitId;
use crate::error::Result;
use crate::history::span::Span;
use crate::kit;
use crate::lane::{Finding, Review, Run};
use crate::plans::docs_branch::persons_plan;
use crate::plans::tasks::rows;
use crate::repo::Repo;
use crate::store::Store;

/// In bytes: about a quarter of a model's context.
const DIFF: usize = 200_000;

pub fn text(repo: &Repo, store: &Store, run: &Run, finish: &CommitId) -> Result<String> {
    let base = repo.current_base()?;
    let span = Span::of(repo, store, run, finish, &base)?;
    let mut excerpts = Vec::new();
    for run in &span.runs {
        excerpts.push(match persons_plan(repo, store, run, &base)? {
            Some(plan) => plan.excerpt(&run.phases, &repo.config.headings),
            None => rows::in_lane(repo, store, run)?.plan.source.text,
        });
    }
    excerpts.dedup();
    let diff = repo.git.patch(&span.before, finish)?;
    kit::review(&json!({
        "label": span.runs.iter().map(Run::label).collect::<Vec<_>>().join(", "),
        "plan": run.plan,
        "base": base.name(),
        "excerpt": excerpts.join("\n\n"),
        "findings": run.findings().iter().map(Finding::to_string).collect::<Vec<_>>(),
        "earlier": run.review.as_ref().map(Review::to_string),
        "report": run.inspection().map(|inspection| &inspection.report),
        "diff": &diff[..diff.floor_char_boundary(DIFF)],
        "is_cut": diff.len() > DIFF,
    }))
}
