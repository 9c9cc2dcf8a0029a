//! Whether the row has done its work.

use super::evidence::{Evidence, finding};
use crate::document::{Board, PhaseId, Plan};
use crate::error::Result;
use crate::inspection::plans;
use crate::inspection::weakened::{self, Versions};
use crate::lane::{Claims, Finding, FindingKind, Run};
use crate::text;

pub fn no_work(evidence: &Evidence) -> Result<Vec<Finding>> {
    let is_plan = |path: &str| {
        evidence.plans.contains_key(path) || evidence.span.runs.iter().any(|run| run.plan == path)
    };
    let is_placeholder = |path: &str| matches!(path.rsplit('/').next(), Some(".gitkeep" | ".keep"));
    let work: Vec<&str> =
        evidence.paths().filter(|path| !is_plan(path) && !is_placeholder(path)).collect();
    let lack = |(run, claims): (&Run, &Claims)| {
        let (label, covers) = (run.label(), claims.coverage());
        let writes_no_file = !claims.unknown && claims.writes.iter().all(|path| *path == run.plan);
        match () {
            () if writes_no_file => None,
            () if work.is_empty() && run.is_tasks => Some(format!("{label} has changed no file")),
            () if work.is_empty() => Some(format!("{label} has changed only the plan")),
            () if claims.unknown || work.iter().any(|path| covers(path)) => None,
            () => Some(format!("{label} has changed nothing in {}", text::some(&claims.writes))),
        }
    };
    let runs = evidence.span.runs.iter().zip(&evidence.claims);
    Ok(finding(FindingKind::NoWork, &runs.filter_map(lack).collect::<Vec<_>>()))
}

/// Whether the lane has changed no file since it was told of a rejection, but for taking in the base.
pub fn ignores_rejection(evidence: &Evidence) -> Result<bool> {
    let (git, span) = (&evidence.repo.git, &evidence.span);
    let told_at = evidence.run.rejection.as_ref().and_then(|rejection| rejection.head.as_ref());
    let Some(head) = told_at.map(|head| git.commit(head)).transpose()?.flatten() else {
        return Ok(false);
    };
    let unmended = git.merge_tree(&head, &span.before)?;
    Ok(git
        .changed(&unmended.tree, &span.finish)?
        .iter()
        .all(|path| evidence.plans.contains_key(path)))
}

pub fn moved_away(evidence: &Evidence) -> Result<Vec<Finding>> {
    let (repo, mut causes) = (evidence.repo, Vec::new());
    for (path, (before, after)) in &evidence.plans {
        let own = evidence.phases(path);
        let Some(after) = after.as_ref().filter(|plan| !own.is_empty() && has_moves(plan)) else {
            continue;
        };
        let mut held = phases_of(&repo.board(&evidence.run.board)?, after);
        for other in repo.boards()? {
            held.extend(phases_of(&repo.board(&other)?, after));
        }
        causes.extend(plans::moved_away(before, after, &own, |id| held.contains(id)));
    }
    Ok(finding(FindingKind::MovedAway, &causes))
}

fn has_moves(plan: &Plan) -> bool {
    plan.phases.iter().any(|phase| plan.progress(&phase.id).moved > 0)
}

/// Those of the plan's phases that the board has in a row.
fn phases_of(board: &Board, plan: &Plan) -> Vec<PhaseId> {
    let rows = board.rows.iter().filter(|row| row.plan.as_ref() == Some(&plan.source.file));
    rows.flat_map(|row| &row.phases).flat_map(|pick| plan.pick(pick).unwrap_or_default()).collect()
}

pub fn tests_weakened(evidence: &Evidence) -> Result<Vec<Finding>> {
    let files: Vec<_> =
        evidence.changes.iter().filter(|it| weakened::may_hold_tests(&it.path)).collect();
    let blobs: Vec<String> =
        files.iter().flat_map(|file| file.blobs.iter().flatten().cloned()).collect();
    let texts = evidence.texts(&blobs)?;
    let mut texts = texts.iter();
    let versions = files.iter().map(|file| {
        let [before, after] = file
            .blobs
            .each_ref()
            .map(|blob| blob.as_ref().and_then(|_| texts.next()?.as_deref()).unwrap_or_default());
        Versions { path: &file.path, before, after }
    });
    Ok(finding(FindingKind::TestsWeakened, &weakened::weakened(&versions.collect::<Vec<_>>())))
}
