//! Inspection: what a finished row's commits hold that should not land unasked. It needs no model.

mod commits;
mod evidence;
mod rules;
mod work;

use evidence::Evidence;

use super::send_back;
use crate::commit::CommitId;
use crate::error::Result;
use crate::lane::{self, Chat, ChatKey, Event, Finding, Inspection, Lane, Run, WorkerKind};
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::{self, Lock};
use crate::text;

/// How many of a row's files its record names.
const FILES: usize = 200;

type Check = fn(&Evidence) -> Result<Vec<Finding>>;

/// Records what is found, and sends the row back with what the lane has not heard of.
/// Does nothing if the run is no longer as `expected`.
pub fn inspect(repo: &Repo, expected: &Run) -> Result<()> {
    let (_lock, store) = (Lock::wait(&repo.own.judge_lock(&expected.lane))?, &repo.own.store()?);
    let is_current = store.get(&expected.key())?.as_ref() == Some(expected);
    let Some(finish) = expected.finish().filter(|_| is_current) else { return Ok(()) };
    let repo = &repo.under(&store.watch(&expected.board)?);
    match look(repo, store, expected, finish) {
        Ok(inspection) => record(repo, store, expected, inspection),
        Err(error) => {
            let why = format!("it could not be inspected: {error}");
            store.apply(&expected.key(), Event::Blocked { why, red_base: None }).map(drop)
        }
    }
}

pub(super) fn record(repo: &Repo, store: &Store, run: &Run, inspection: Inspection) -> Result<()> {
    let found: Vec<_> = inspection.findings.iter().map(Finding::to_string).collect();
    let limit = repo.config.max_repairs;
    send_back::with(store, run, &found.join("; "), |runs| {
        lane::after_inspection(runs, run, inspection, limit)
    })
}

/// Changes nothing. `repo` is under the board's terms.
pub fn look(repo: &Repo, store: &Store, run: &Run, finish: &CommitId) -> Result<Inspection> {
    let evidence = &Evidence::gather(repo, store, run, finish)?;
    let checks: [Check; 7] = [
        commits::private_files,
        commits::foreign_commits,
        commits::broken_tree,
        rules::rules_changed,
        work::no_work,
        work::moved_away,
        work::tests_weakened,
    ];
    let found = sys::map_parallel(&checks, |check| check(evidence));
    Ok(Inspection {
        base: evidence.base.commit.clone(),
        findings: found.into_iter().collect::<Result<Vec<_>>>()?.concat(),
        ignores_rejection: work::ignores_rejection(evidence)?,
        files: evidence.paths().take(FILES).map(Into::into).collect(),
        report: report(store, &evidence.lane)?,
    })
}

/// The worker's last words.
fn report(store: &Store, lane: &Lane) -> Result<String> {
    let said = match &lane.launch {
        Some(launch) if launch.kind != WorkerKind::Interactive => {
            launch.exit.as_ref().map(|exit| exit.last_words.clone())
        }
        _ => store.get::<Chat>(&ChatKey::worker(&lane.name))?.map(|chat| chat.last_message),
    };
    Ok(text::tail(&said.unwrap_or_default(), 40))
}
