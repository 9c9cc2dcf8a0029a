//! What the commands for one lane share.

use crate::error::{Error, Result};
use crate::lane::{Lane, Run, SECOND, Worker};
use crate::repo::Repo;
use crate::schedule::{self, Snapshot};
use crate::store::Store;
use crate::sys::Lock;
use crate::{pane, text};

/// Whoever does the work does not get to accept it.
pub fn refuse_workers(repo: &Repo, command: &str) -> Result<()> {
    match &repo.env.worker_of {
        Some(lane) => Err(Error::new(format!("the worker of lane {lane} cannot {command}"))
            .next("end your turn; the operator decides this")),
        None => Ok(()),
    }
}

pub fn named(store: &Store, name: &str) -> Result<Lane> {
    if let Some(lane) = store.get(&*name.to_lowercase())? {
        return Ok(lane);
    }
    let live: Vec<String> = store.all::<Lane>()?.into_iter().map(|lane| lane.name).collect();
    let next = if live.is_empty() {
        "no lane is live; see `herdlane status`".into()
    } else {
        text::suggest(name, &live)
    };
    Err(Error::new(format!("there is no live lane {name}")).next(next))
}

/// The lane and its newest row, with nobody else at work on it.
pub fn hold(repo: &Repo, name: &str) -> Result<(Store, Lock, Lane, Run)> {
    let name = named(&repo.own.reading_store()?, name)?.name;
    let busy = || {
        Error::new(format!("lane {name} is being started or prompted"))
            .next("try again in a moment")
    };
    let job = Lock::within(&repo.own.job_lock(&name), 15 * SECOND)?.ok_or_else(busy)?;
    job.set_note("")?;
    let store = repo.own.store()?;
    let run = store.current_run(&name)?.filter(Run::is_live).ok_or_else(|| {
        Error::new(format!("lane {name} works on no row now")).next("see `herdlane status`")
    })?;
    let lane = named(&store, &name)?;
    Ok((store, job, lane, run))
}

/// The lane's finished rows, oldest first. There is at least one.
pub fn finished<'a>(snapshot: &'a Snapshot, lane: &str) -> Result<Vec<&'a Run>> {
    let runs = snapshot.runs.iter().filter(|run| run.lane == lane && run.finished().is_some());
    let finished: Vec<&Run> = runs.collect();
    if !finished.is_empty() {
        return Ok(finished);
    }
    let outcomes = schedule::decide(snapshot).outcomes;
    let latest =
        outcomes.iter().rfind(|outcome| outcome.run.as_ref().is_some_and(|run| run.lane == lane));
    let state = latest.map(|outcome| {
        let reason = outcome.reason.as_ref().map(|reason| format!(" ({reason})"));
        format!(": it is {}{}", outcome.state, reason.unwrap_or_default())
    });
    Err(Error::new(format!("lane {lane} has no finished row{}", state.unwrap_or_default())))
}

pub fn changed_meanwhile(run: &Run) -> Error {
    Error::new(format!("{} has changed while this command ran", run.label()))
        .next("see `herdlane status`")
}

pub fn worker(repo: &Repo, lane: &Lane) -> Worker {
    pane::lane::worker(&repo.env, lane, Lock::is_held(&repo.own.worker_lock(&lane.name)))
}
