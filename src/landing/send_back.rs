//! Giving a finished row back to its lane.

use crate::error::Result;
use crate::lane::{self, Event, Events, Feedback, Run};
use crate::repo::Repo;
use crate::store::Store;
use crate::text;

/// Does nothing if the run has another finish by now.
pub fn send_back(repo: &Repo, store: &Store, run: &Run, feedback: Feedback) -> Result<()> {
    let (why, limit) = (feedback.text().to_string(), repo.config.max_repairs);
    with(store, run, &why, |runs| lane::send_back(runs, run, Event::SentBack { feedback, limit }))
}

/// Applies what `decide` makes of the lane's runs. If that opens `run` again, the history says `why`.
pub fn with(
    store: &Store,
    run: &Run,
    why: &str,
    decide: impl FnOnce(&[Run]) -> Events,
) -> Result<()> {
    store.atomically(|| {
        let is_finished = || store.existing(&run.key()).map(|run: Run| run.finished().is_some());
        let was_finished = is_finished()?;
        store.apply_all(decide(&store.runs(&run.lane)?))?;
        match was_finished && !is_finished()? {
            true => store.note_run(run, &format!("sent back: {}", text::line(why, 300))),
            false => Ok(()),
        }
    })
}
