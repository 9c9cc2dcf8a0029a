//! `herdlane ask`.

use super::brief;
use crate::error::{Error, Result};
use crate::lane::Event;
use crate::repo::Repo;
use crate::text;

/// In characters. The question is kept in the run, which every pass reads.
const LONGEST: usize = 4000;

/// Records a worker's question. Returns what to tell the worker.
pub fn ask(repo: &Repo, words: &str) -> Result<&'static str> {
    let (_, run) = brief::current(repo, None)?.ok_or_else(|| {
        Error::new("only a lane's worker can ask").next("run it in the lane's worktree")
    })?;
    if run.is_tasks {
        return Err(Error::new("a task cannot ask")
            .next("end with `status: blocked`, and put the question under `blockers`"));
    }
    let question = text::plain(words.trim());
    if question.chars().count() > LONGEST {
        return Err(Error::new(format!("the question has over {LONGEST} characters"))
            .next("ask again, more briefly"));
    }
    let store = repo.own.store()?;
    store.atomically(|| {
        if store.apply(&run.key(), Event::Asked(question.clone()))?.question().is_none() {
            return Err(Error::new(format!("{} is finished", run.label()))
                .next("put the question in your last message"));
        }
        store.note_run(&run, &format!("asks: {}", text::line(&question, LONGEST)))
    })?;
    repo.own.wake_watchers();
    Ok(
        "The question is recorded, and nobody has answered yet. End your turn now; you are prompted with the reply.",
    )
}
