//! What a worker needs to know, as text.

use super::shelf::Shelf;
use super::{Repo, hook};
use crate::error::{Error, Result};
use crate::kit;
use crate::lane::{Chat, Lane, Run, Watch};

/// The lane that the command was given in or for, with its current row.
pub fn current(repo: &Repo, name: Option<&str>) -> Result<Option<(Lane, Run)>> {
    let Some(name) = name
        .or(repo.lane_here.as_ref().map(|lane| lane.name.as_str()))
        .or(repo.env.worker_of.as_deref())
    else {
        return Ok(None);
    };
    let store = repo.reading_store()?;
    let lane = super::control::lane(&store, name)?;
    let run = store
        .current_run(&lane.name)?
        .ok_or_else(|| Error::new(format!("lane {name} has no row")))?;
    Ok(Some((lane, run)))
}

pub fn text(repo: &Repo, lane: &Lane, run: &Run) -> Result<String> {
    let repo = &repo.under(&repo.reading_store()?.get::<Watch>(&lane.board)?.unwrap_or_default());
    let plan = match run.is_tasks {
        true => {
            Some(super::tasks::rows::in_lane(repo, &repo.reading_store()?, run)?.as_plan().into())
        }
        false => Shelf::new(&repo.git, &repo.config.headings)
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
            "writes": phase.entry.as_ref().map(|entry| &entry.writes),
            "open": open.map(|item| serde_json::json!({"line": item.line, "text": item.text, "moved": item.moved_to.is_some()})).collect::<Vec<_>>(),
        })
    });
    kit::brief(&serde_json::json!({
        "supplements": supplements(repo, lane)?,
        "lane": lane.name, "worktree": lane.worktree, "branch": lane.branch, "port": lane.port, "base": repo.current_base()?.name(),
        "plan": run.plan, "label": run.label(), "model": run.model, "phases": phases.collect::<Vec<_>>(),
        "feedback": run.feedback, "note": run.note, "message": run.message, "finished": run.finish.is_some() || !run.is_live(),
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

/// Outside a lane: the note that the last chat in this pane left.
pub fn coordinators_note(repo: &Repo) -> Result<Option<String>> {
    let Some(pane) = &repo.env.pane else { return Ok(None) };
    let chat: Chat = repo.reading_store()?.get(&hook::pane_key(pane))?.unwrap_or_default();
    Ok(chat.handover_note().map(Into::into).or(chat.note))
}
