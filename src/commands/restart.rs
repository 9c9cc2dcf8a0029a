//! `herdlane restart`.

use super::lane::{self, hold};
use crate::error::{Error, Result};
use crate::lane::{Event, Halt, Run, Worker};
use crate::observe::{Depth, Observer};
use crate::repo::Repo;
use crate::worker;
use crate::workspace::remove;

/// Starts the lane's worker again, in its own chat where there is one.
pub fn restart(repo: &Repo, name: &str) -> Result<()> {
    let (store, job, lane, run) = hold(repo, name)?;
    if run.finish().is_some() {
        return Err(Error::new(format!("{} is finished", run.label()))
            .next(format!("`herdlane send {name} TEXT` opens it again")));
    }
    if matches!(lane::worker(repo, &lane), Worker::Agent { .. } | Worker::Batch) {
        remove::processes(repo, &lane, true)?;
    }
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
        _ => Ok(()),
    }
}
