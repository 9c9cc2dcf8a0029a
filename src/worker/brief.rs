//! What a worker needs to know, as text.

use crate::error::Result;
use crate::kit;
use crate::lane::{Feedback, Lane, Run};
use crate::plans::cache::PlanCache;
use crate::plans::tasks::rows;
use crate::repo::Repo;

pub fn text(repo: &Repo, lane: &Lane, run: &Run) -> Result<String> {
    let repo = &repo.under(&repo.own.reading_store()?.watch(&lane.board)?);
    let plan = match run.is_tasks {
        true => Some(rows::in_lane(repo, &repo.own.reading_store()?, run)?.as_plan().into()),
        false => PlanCache::new(&repo.git, &repo.config.headings)
            .one(&format!("refs/heads/{}", lane.branch), &run.plan)?
            .and_then(Result::ok),
    };
    let phases = plan.iter().flat_map(|plan| {
        run.phases.iter().filter_map(|id| plan.phase(id)).map(move |phase| (plan, phase))
    });
    let phases = phases.map(|(plan, phase)| {
        let open = plan.boxes(&phase.id).filter(|item| !item.ticked);
        serde_json::json!({
            "id": phase.id,
            "title": phase.title,
            "verify": phase.verify,
 "writes": phase.entry.as_ref().map(|entry| &entry.writes),
            "open": open.map(|item| serde_json::json!({"line": item.line, "text": item.text, "moved": item.moved_to.is_some()})).collect::<Vec<_>>(),
        })
    });
    kit::brief(&serde_json::json!({
        "supplements": supplements(repo, lane)?,
        "lane": lane.name, "worktree": lane.worktree, "branch": lane.branch, "port": lane.port, "base": repo.current_base()?.name(),
        "plan": run.plan, "label": run.label(), "model": run.model, "phases": phases.collect::<Vec<_>>(),
        "feedback": run.feedback().map(Feedback::text), "note": run.note(), "question": run.question(), "message": run.message, "finished": run.open().is_none(), "reviewed": repo.config.review.is_some(),
    }))
}

/// The project's notes for the lane's skills that the worktree lacks, as when they are not committed.
fn supplements(repo: &Repo, lane: &Lane) -> Result<Vec<serde_json::Value>> {
    let mut missed = Vec::new();
    for (skill, path) in
        kit::lane_supplements().filter(|(_, path)| !lane.worktree.join(path).exists())
    {
        let notes = repo.source(&path)?;
        missed.extend(notes.map(
            |notes| serde_json::json!({"skill": skill, "path": path, "text": notes.text.trim()}),
        ));
    }
    Ok(missed)
}
