//! `herdlane merge`.

use super::lane;
use crate::config::Merge;
use crate::error::{Error, Result};
use crate::landing::{gate, land};
use crate::lane::{Event, Feedback, Halt, Lane, Run};
use crate::repo::Repo;
use crate::schedule::{self, Action, Snapshot};
use crate::store::Store;
use crate::sys::Lock;
use crate::watcher::record::settle;
use crate::workspace::remove::{self, Removal};

/// Lands the lane's finished rows in order; `tell` hears of each. With no watcher to do it, then cleans up.
pub fn merge(repo: &Repo, name: &str, tell: &mut dyn FnMut(&str)) -> Result<Option<Removal>> {
    let lane = lane::named(&repo.own.reading_store()?, name)?;
    let store = repo.own.store()?;
    let snapshot = settle(repo, &store, &lane.board)?;
    let is_finished = |run: &&Run| run.lane == lane.name && run.is_live() && run.finish().is_some();
    let finished: Vec<&Run> = snapshot.runs.iter().filter(is_finished).collect();
    if finished.is_empty() {
        return Err(nothing_finished(&snapshot, &lane.name));
    }
    store.atomically(|| {
        let mut wanted = finished.iter().filter_map(|run| Some((run.key(), run.finish()?.clone())));
        wanted.try_for_each(|(key, finish)| store.apply(&key, Event::MergeWanted(finish)).map(drop))
    })?;
    if snapshot.config.merge == Merge::Pr {
        let answer = request_pull(repo, &store, finished[0]);
        repo.own.wake_watchers();
        return answer.map(|answer| tell(&answer)).map(|()| None);
    }
    let mut untold = Vec::new();
    for run in finished {
        untold.push(run.label());
        if !repo.config.gate.is_empty() {
            let log = repo.own.lane(&lane.name).join(gate::LOG);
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
    repo.own.wake_watchers();
    let done = Action::Clean(lane.name.clone());
    if repo.own.is_watched(&lane.board)?
        || !schedule::decide(&settle(repo, &store, &lane.board)?).actions.contains(&done)
    {
        return Ok(None);
    }
    remove::lane(repo, &lane.name, &|_| false, false).map(Some)
}

/// True once the run is on the base; false if it is to land with the lane's next row.
fn see_through(repo: &Repo, store: &Store, lane: &Lane, run: &Run) -> Result<bool> {
    loop {
        let lock = Lock::wait(&repo.own.merge_lock())?;
        settle(repo, store, &lane.board)?;
        let current: Run = store.existing(&run.key())?;
        match current.blocked() {
            _ if !current.is_live() => return Ok(true),
            Some(blocked) => {
                return Err(Error::new(format!(
                    "the merge of {} waits: {}",
                    run.label(),
                    blocked.why
                )));
            }
            _ if current.finish() == run.finish() => land::land(repo, lock, &current)?,
            _ => {
                let mut runs = store.runs(&lane.name)?;
                if runs
                    .iter()
                    .any(|later| later.started_at > run.started_at && later.is_merge_wanted())
                {
                    return Ok(false);
                }
                let is_watched = repo.own.is_watched(&lane.board)?;
                return Err(sent_back(lane, run, runs.pop().unwrap_or(current), is_watched));
            }
        }
    }
}

/// `last`: the lane's newest run, which has the feedback.
fn sent_back(lane: &Lane, run: &Run, last: Run, is_watched: bool) -> Error {
    let (label, name) = (run.label(), &lane.name);
    if let Some(Halt::Failed(why)) = &last.halt {
        return Error::new(format!("{label} has failed: {why}"))
            .next(format!("herdlane restart {name}"));
    }
    let start = if is_watched { "" } else { "`herdlane run` starts the repair; " };
    Error::new(format!(
        "{label} went back to its lane. {}",
        last.feedback().map_or("", Feedback::text)
    ))
    .next(format!("{start}merge again when {name} is ready"))
}

/// Sees to it now that the row has an open pull request, and names that.
fn request_pull(repo: &Repo, store: &Store, run: &Run) -> Result<String> {
    // A base that has moved is fetched by one attempt and pushed against by the next.
    for _ in 0..3 {
        let lock = Lock::wait(&repo.own.merge_lock())?;
        let current: Run = store.existing(&run.key())?;
        if current.is_merge_wanted() && current.blocked().is_none() {
            land::land(repo, lock, &current)?;
        }
    }
    let (run, outage) =
        (store.existing::<Run>(&run.key())?, store.watch(&run.board)?.contact.outage);
    let why = match (&run.submission.pull, run.blocked()) {
        _ if run.open().is_some() => {
            format!("it went back to its lane. {}", run.feedback().map_or("", Feedback::text))
        }
        (_, Some(blocked)) => blocked.why.clone(),
        (Some(pull), _) if !run.is_merge_wanted() => {
            return Ok(format!("{} {} is in review; merge {}", run.lane, run.label(), pull.url));
        }
        _ => outage.map_or("the base keeps moving".into(), |outage| outage.why),
    };
    Err(Error::new(format!("{} is not pushed: {why}", run.label())))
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
