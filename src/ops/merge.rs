//! `herdlane merge`.

use super::record::settle;
use super::remove::{self, Removal};
use super::{Repo, control, gate, land, review};
use crate::config::Merge;
use crate::error::{Error, Result};
use crate::lane::{Halt, Lane, Run};
use crate::schedule::{self, Action, Snapshot};
use crate::store::Store;
use crate::sys::Lock;

/// Lands the lane's finished rows in order; `tell` hears of each. With no watcher to do it, then cleans up.
pub fn merge(repo: &Repo, name: &str, tell: &mut dyn FnMut(&str)) -> Result<Option<Removal>> {
    let lane = control::lane(&repo.reading_store()?, name)?;
    let store = repo.store()?;
    let snapshot = settle(repo, &store, &lane.board)?;
    let is_finished = |run: &&Run| run.lane == lane.name && run.is_live() && run.finish.is_some();
    let finished: Vec<&Run> = snapshot.runs.iter().filter(is_finished).collect();
    if finished.is_empty() {
        return Err(nothing_finished(&snapshot, &lane.name));
    }
    store.atomically(|| {
        let mut runs = store.runs(&lane.name)?;
        runs.retain(|run| {
            finished.iter().any(|seen| (seen.key(), &seen.finish) == (run.key(), &run.finish))
        });
        runs.into_iter().try_for_each(|run| {
            store.put(&run.key(), &Run { merge_wanted: true, blocked: None, ..run })
        })
    })?;
    if snapshot.config.merge == Merge::Pr {
        let answer = review::request(repo, &store, finished[0]);
        repo.ring();
        return answer.map(|answer| tell(&answer)).map(|()| None);
    }
    let mut untold = Vec::new();
    for run in finished {
        untold.push(run.label());
        if !repo.config.gate.is_empty() {
            let log = repo.lane_file(&lane.name, gate::LOG);
            tell(&format!(
                "{} {} goes to the gate, which writes {}",
                lane.name,
                run.label(),
                log.display()
            ));
        }
        if see_through(repo, &store, &lane, run)? {
            for label in untold.drain(..) {
                tell(&format!("{} {label} is merged into {}", lane.name, snapshot.base.branch));
            }
        }
    }
    repo.ring();
    let done = Action::Clean(lane.name.clone());
    if repo.is_watched(&lane.board)
        || !schedule::decide(&settle(repo, &store, &lane.board)?).actions.contains(&done)
    {
        return Ok(None);
    }
    remove::lane(repo, &lane.name, &|_| false, false).map(Some)
}

/// True once the run is on the base; false if it is to land with the lane's next row.
fn see_through(repo: &Repo, store: &Store, lane: &Lane, run: &Run) -> Result<bool> {
    loop {
        let lock = Lock::wait(&repo.merge_lock())?;
        settle(repo, store, &lane.board)?;
        match store.get::<Run>(&run.key())?.unwrap_or_default() {
            current if !current.is_live() => return Ok(true),
            Run { blocked: Some(blocked), .. } => {
                return Err(Error::new(format!(
                    "the merge of {} waits: {}",
                    run.label(),
                    blocked.why
                )));
            }
            current if current.finish == run.finish => land::land(repo, lock, &current)?,
            _ => {
                let mut runs = store.runs(&lane.name)?;
                if runs.iter().any(|later| later.started_at > run.started_at && later.merge_wanted)
                {
                    return Ok(false);
                }
                return Err(sent_back(repo, lane, run, runs.pop().unwrap_or_default()));
            }
        }
    }
}

/// `last`: the lane's newest run, which has the feedback.
fn sent_back(repo: &Repo, lane: &Lane, run: &Run, last: Run) -> Error {
    let (label, name) = (run.label(), &lane.name);
    if let Some(Halt::Failed(why)) = last.halt {
        return Error::new(format!("{label} has failed: {why}"))
            .next(format!("herdlane restart {name}"));
    }
    let start =
        if repo.is_watched(&lane.board) { "" } else { "`herdlane run` starts the repair; " };
    Error::new(format!("{label} went back to its lane. {}", last.feedback.unwrap_or_default()))
        .next(format!("{start}merge again when {name} is ready"))
}

fn nothing_finished(snapshot: &Snapshot, lane: &str) -> Error {
    let outcomes = schedule::decide(snapshot).outcomes;
    let latest =
        outcomes.iter().rfind(|outcome| outcome.run.as_ref().is_some_and(|run| run.lane == lane));
    let state = latest.map(|outcome| {
        let reason = outcome.reason.as_ref().map(|reason| format!(" ({reason})"));
        format!(": it is {}{}", outcome.state, reason.unwrap_or_default())
    });
    Error::new(format!("lane {lane} has no finished row{}", state.unwrap_or_default()))
}
