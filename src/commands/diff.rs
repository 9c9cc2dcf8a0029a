//! `herdlane diff`: what `merge` would land, and what is known of it.

use serde::Serialize;

use super::lane;
use crate::commit::CommitId;
use crate::error::Result;
use crate::history::span::Span;
use crate::landing::candidate::Merging;
use crate::landing::inspect;
use crate::lane::{Finding, Lane, Review, Run};
use crate::plans::docs_branch;
use crate::repo::Repo;
use crate::schedule::Snapshot;
use crate::watcher::record::settle;

#[derive(Serialize)]
pub struct Diff {
    pub lane: String,
    pub base: String,
    /// The lane's finished rows, in the order in which they land.
    pub rows: Vec<Row>,
    /// Why the rows do not merge as they are. The patch is then the newest row's own.
    pub conflict: Option<String>,
    /// From the base to the merged result.
    pub patch: String,
}

#[derive(Serialize)]
pub struct Row {
    pub label: String,
    pub plan: String,
    pub commit: CommitId,
    pub report: String,
    pub findings: Vec<Finding>,
    pub review: Option<Review>,
    /// What a person has last sent it back with.
    pub rejection: Option<String>,
    pub gate: String,
}

pub fn diff(repo: &Repo, name: &str) -> Result<Diff> {
    let lane = lane::named(&repo.own.reading_store()?, name)?;
    let store = &repo.own.store()?;
    let snapshot = &settle(repo, store, &lane.board)?;
    let (repo, base) = (&repo.under(&snapshot.watch), &snapshot.base);
    let (finished, mut rows) = (lane::finished(snapshot, &lane.name)?, Vec::new());
    for (run, commit) in finished.iter().filter_map(|run| Some((run, run.finish()?.clone()))) {
        let inspection = inspect::look(repo, store, run, &commit)?;
        // The lane's last words may be a later row's by now.
        let report = run.inspection().map_or(inspection.report, |known| known.report.clone());
        let (label, plan, review) = (run.label(), run.plan.clone(), run.current_review().cloned());
        let (gate, rejection) = (gate(snapshot, run), run.rejection.clone().map(|it| it.text));
        rows.push(Row {
            label,
            plan,
            commit,
            report,
            findings: inspection.findings,
            review,
            rejection,
            gate,
        });
    }
    let (last, finish) = (finished[finished.len() - 1], rows[rows.len() - 1].commit.clone());
    let docs = docs_branch::pending(repo, &snapshot.watch, &snapshot.runs, base)?;
    let (patch, conflict) =
        match Merging::new(repo, store, last, base)?.preview(&finish, docs.as_ref())? {
            Ok(tree) => (repo.git.patch(&base.commit, &tree)?, None),
            Err(feedback) => {
                let before = Span::of(repo, store, last, &finish, base)?.before;
                (repo.git.patch(&before, &finish)?, Some(feedback.text().into()))
            }
        };
    // What a worker has seen is no person's look.
    if repo.env.worker_of.is_none() {
        store.update(&*lane.name, |lane: &mut Lane| lane.shown = Some(finish))?;
    }
    Ok(Diff { lane: lane.name, base: base.name().into(), rows, conflict, patch })
}

fn gate(snapshot: &Snapshot, run: &Run) -> String {
    let verify = snapshot.plan(&run.plan).map(|plan| plan.verify(&run.phases)).unwrap_or_default();
    let commands = [&snapshot.config.gate[..], &verify].concat().join("; ");
    let candidate = run.finished().and_then(|finished| finished.candidate.as_ref());
    let has_passed = candidate.is_some_and(|candidate| candidate.base == snapshot.base.commit)
        || run.submission.gated.as_ref() == run.finish();
    match run.blocked() {
        _ if commands.is_empty() => "there is none".into(),
        _ if has_passed => format!("passed: {commands}"),
        Some(blocked) => blocked.why.clone(),
        None => format!("runs at the merge: {commands}"),
    }
}
