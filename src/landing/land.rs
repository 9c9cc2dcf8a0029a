//! Landing one finished row: build the candidate away from the user's checkout, gate it, then move the base.

use super::candidate::Merging;
use super::send_back::send_back;
use super::{advance, clearance, pull_request};
use crate::commit::CommitId;
use crate::config::Merge;
use crate::error::{Kind, Result};
use crate::lane::{Candidate, Event, Feedback, Finished, Lane, Run, Watch};
use crate::plans::docs_branch;
use crate::plans::done::is_done_in;
use crate::repo::Repo;
use crate::schedule::Base;
use crate::store::Store;
use crate::sys::Lock;
use crate::text;

/// The turn from the last look at a row until the base has moved.
pub const LAST_LOOK: &str = "last-look";

/// Does nothing if the run is no longer as `expected`. What keeps it from landing is recorded with the run.
pub fn land(repo: &Repo, lock: Lock, expected: &Run) -> Result<()> {
    let (store, key) = (repo.own.store()?, expected.key());
    let (true, Some(finished)) = (store.get(&key)?.as_ref() == Some(expected), expected.finished())
    else {
        return Ok(());
    };
    // A mere retry goes on showing why the merge waits, so that nobody is alerted again.
    lock.set_note(&if finished.blocked.is_none() { key.to_string() } else { String::new() })?;
    let watch = store.watch(&expected.board)?;
    let repo = &repo.under(&watch);
    let base = repo.current_base();
    let outcome = base.clone().and_then(|base| match repo.config.merge {
        _ if !clearance::holds_for(repo, &store, expected, &base)? => Ok(()),
        Merge::Pr => pull_request::offer(repo, &store, expected, &finished.commit, base),
        Merge::Ask | Merge::Auto => {
            Landing { repo, store: &store, run: expected, finished }.attempt(&watch, base)
        }
    });
    if let Err(error) = outcome {
        let red_base: Option<CommitId> =
            base.ok().filter(|_| error.kind == Kind::RedBase).map(|base| base.commit);
        store.apply(&key, Event::Blocked { why: error.to_string(), red_base })?;
    }
    lock.set_note("")?;
    drop(lock);
    repo.own.wake_watchers();
    Ok(())
}

/// Has the board's waiting merges and kept lanes tried again now, as whoever starts a watcher expects.
pub fn end_pauses(store: &Store, board: &str) -> Result<()> {
    store.atomically(|| {
        for run in
            store.all::<Run>()?.iter().filter(|run| run.board == board && run.blocked().is_some())
        {
            store.apply(&run.key(), Event::PauseEnded)?;
        }
        for mut lane in store.all::<Lane>()?.into_iter().filter(|lane| lane.board == board) {
            if let Some(kept) = &mut lane.kept {
                kept.at = 0;
                store.put(&*lane.name, &lane)?;
            }
        }
        Ok(())
    })
}

struct Landing<'a> {
    repo: &'a Repo,
    store: &'a Store,
    run: &'a Run,
    finished: &'a Finished,
}

impl Landing<'_> {
    fn attempt(&self, watch: &Watch, base: Base) -> Result<()> {
        let (repo, run) = (self.repo, self.run);
        if is_done_in(repo, run, &base.commit)? {
            return Ok(());
        }
        // It was merged and undone while nobody watched. As a landed row it is held, and not done again.
        let merged = run.merge().unwrap_or(&self.finished.commit);
        if !run.is_tasks && repo.git.reaches(&base.commit, merged)? {
            return self.store.apply(&run.key(), Event::Landed(None)).map(drop);
        }
        let docs = docs_branch::pending(repo, watch, &self.store.all()?, &base)?;
        // A candidate that has waited for weeks may have been collected by git.
        let holds = |candidate: &&Candidate| {
            let (commit, docs) = (&candidate.commit, docs.as_ref().map(|docs| &docs.commit));
            candidate.base == base.commit
                && candidate.docs.as_ref() == docs
                && repo.git.commit(commit).is_ok_and(|found| found.is_some())
        };
        let candidate = match self.finished.candidate.as_ref().filter(holds) {
            Some(candidate) => candidate.clone(),
            None => {
                self.record(None)?;
                let commit = match Merging::new(repo, self.store, run, &base)?
                    .commit(&self.finished.commit, docs.as_ref())?
                {
                    Ok(commit) => commit,
                    Err(feedback) => return self.refuse(feedback),
                };
                let docs = docs.as_ref().map(|docs| docs.commit.clone());
                Candidate { base: base.commit.clone(), commit, docs }
            }
        };
        // While the gate ran, the row may have been reopened, or the base or its documents may have moved.
        // The next pass starts over.
        let _turn = repo.own.take_turn(LAST_LOOK)?;
        let docs_now = self.store.get::<Watch>(&run.board)?.and_then(|watch| watch.docs);
        if !self.record(Some(candidate.clone()))?
            || repo.current_base()? != base
            || docs_now != watch.docs
            || !clearance::still_stands(repo, self.store, run)?
        {
            return Ok(());
        }
        advance::branch(repo, &base, &candidate.commit, docs.as_ref())?;
        self.store
            .note_run(self.run, &format!("is on {} as {}", base.branch, candidate.commit.short()))
    }

    /// False if the row has been reopened.
    fn record(&self, candidate: Option<Candidate>) -> Result<bool> {
        let event = Event::Gated { finish: self.finished.commit.clone(), candidate };
        Ok(self.store.apply(&self.run.key(), event)?.finish() == self.run.finish())
    }

    /// A later row that is to be merged too holds this one's work and may hold the repair, so it is tried first.
    fn refuse(&self, feedback: Feedback) -> Result<()> {
        let mut runs = self.store.runs(&self.run.lane)?.into_iter();
        let Some(later) =
            runs.find(|later| later.started_at > self.run.started_at && later.is_merge_wanted())
        else {
            return send_back(self.repo, self.store, self.run, feedback);
        };
        self.store.apply(&self.run.key(), Event::Reopened)?;
        self.store.note_run(
            self.run,
            &format!("is tried again with {}: {}", later.label(), text::line(feedback.text(), 300)),
        )
    }
}
