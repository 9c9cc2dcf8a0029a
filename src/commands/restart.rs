//! `herdlane restart`.

use super::lane::{self, hold};
use super::{reverted, terms};
use crate::error::{Error, Result};
use crate::lane::{Clearance, Event, Halt, Run, Worker};
use crate::observe::{Depth, Observer};
use crate::repo::Repo;
use crate::worker;
use crate::workspace::remove;

/// Starts the lane's worker again, in its own chat where there is one. A held row is judged again,
/// and a reverted one done again. Returns what to say.
pub fn restart(repo: &Repo, name: &str) -> Result<String> {
    let is_at_work = repo
        .own
        .reading_store()?
        .current_run(&name.to_lowercase())?
        .is_some_and(|run| run.is_live());
    if !is_at_work && let Some(reverted) = reverted::find(repo, name)? {
        return reverted.redo(repo, None);
    }
    let (store, job, lane, run) = hold(repo, name)?;
    if matches!(run.clearance(false), Clearance::Held { .. }) {
        store.apply(&run.key(), Event::Reconsidered)?;
        repo.own.wake_watchers();
        return Ok(format!("{} {} is judged again", lane.name, run.label()));
    }
    if run.finish().is_some() {
        return Err(Error::new(format!("{} is finished", run.label()))
            .next(format!("`herdlane send {name} TEXT` opens it again")));
    }
    if matches!(lane::worker(repo, &lane), Worker::Agent { .. } | Worker::Batch) {
        remove::processes(repo, &lane, true)?;
    }
    terms::take_over_launch(repo, &store, &run.board)?;
    // The board may have been corrected since, as after a mistyped model.
    let graph =
        Observer::new(repo.clone(), run.board.clone()).observe(&store, Depth::Decide)?.graph;
    let model = graph.row_of(&run).map(|row| graph.nodes[row].model.clone());
    let run = store.apply(&run.key(), Event::Restarted(model))?;
    store.note_lane(&lane, "restarted by hand")?;
    drop(job);
    worker::dispatch(repo, &run)?;
    repo.own.wake_watchers();
    match store.get::<Run>(&run.key())?.and_then(|run| run.halt) {
        Some(Halt::Failed(why)) => Err(Error::new(why)),
        _ => Ok(format!("restarted {name}")),
    }
}
