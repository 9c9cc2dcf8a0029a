//! What a person can do about a row whose merge they have undone.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::lane::{Event, Reason, Run};
use crate::observe::{Depth, Observer};
use crate::repo::Repo;
use crate::schedule;

pub struct Reverted {
    run: Run,
    /// The base still has its ticks.
    ticked: bool,
}

/// The lane's first such row. The lane itself may be gone.
pub fn find(repo: &Repo, lane: &str) -> Result<Option<Reverted>> {
    let store = repo.own.reading_store()?;
    let mut runs = store.runs(&lane.to_lowercase())?;
    // A lane's name may have served older boards too.
    let board = runs.last().map(|run| run.board.clone());
    runs.retain(|run| run.stands() && Some(&run.board) == board.as_ref());
    let (Some(board), false) = (board, runs.is_empty()) else { return Ok(None) };
    let keys: BTreeSet<_> = runs.iter().map(Run::key).collect();
    let snapshot = Observer::new(repo.clone(), board).observe(&store, Depth::Decide)?;
    Ok(schedule::decide(&snapshot).outcomes.into_iter().find_map(|outcome| match outcome.reason {
        Some(Reason::Reverted { ticked, .. }) => {
            outcome.run.filter(|run| keys.contains(&run.key())).map(|run| Reverted { run, ticked })
        }
        _ => None,
    }))
}

impl Reverted {
    /// `word`: for the next attempt.
    pub fn redo(&self, repo: &Repo, word: Option<&str>) -> Result<String> {
        if self.ticked {
            return Err(Error::new(format!(
                "{} is undone, but its boxes are still ticked",
                self.run.label()
            ))
            .next(format!(
                "untick them in {}{}, then give this again",
                if self.run.is_tasks { "the tracker of " } else { "" },
                self.run.plan
            )));
        }
        self.release(repo, word, "is to be done again")
    }

    /// `None` unless its boxes are ticked.
    pub fn accept(&self, repo: &Repo) -> Option<Result<String>> {
        self.ticked.then(|| self.release(repo, None, "counts as merged, although it is undone"))
    }

    fn release(&self, repo: &Repo, word: Option<&str>, what: &str) -> Result<String> {
        let (store, run) = (repo.own.store()?, &self.run);
        store.apply(&run.key(), Event::Released(word.map(Into::into)))?;
        store.note_run(run, what)?;
        repo.own.wake_watchers();
        Ok(format!("{} {} {what}", run.lane, run.label()))
    }
}
