//! Giving a finished row back to its lane.

use crate::error::Result;
use crate::lane::{self, Feedback, Run};
use crate::repo::Repo;
use crate::store::Store;
use crate::text;

/// Does nothing if the run has another finish by now.
pub fn send_back(repo: &Repo, store: &Store, run: &Run, feedback: Feedback) -> Result<()> {
    let note = format!("sent back: {}", text::line(feedback.text(), 300));
    store.atomically(|| {
        let events =
            lane::send_back(&store.runs(&run.lane)?, run, feedback, repo.config.max_repairs);
        if !events.is_empty() {
            store.note_run(run, &note)?;
        }
        events.into_iter().try_for_each(|(key, event)| store.apply(&key, event).map(drop))
    })
}
