//! Landing one finished row: build the candidate away from the user's checkout, gate it, then move the base.

use super::candidate::{Merging, is_done_in};
use super::{Repo, advance, docs_branch, review};
use crate::config::Merge;
use crate::error::Result;
use crate::git;
use crate::lane::{Candidate, Lane, Run, Setback, Watch};
use crate::store::Store;
use crate::sys::{self, Lock};
use crate::text;

/// Does nothing if the run is no longer as `expected`. What keeps it from landing is recorded with the run.
pub fn land(repo: &Repo, lock: Lock, expected: &Run) -> Result<()> {
    let (store, key) = (repo.store()?, expected.key());
    let (true, Some(finish)) = (store.get(&key)?.as_ref() == Some(expected), &expected.finish)
    else {
        return Ok(());
    };
    // A mere retry goes on showing why the merge waits, so that nobody is alerted again.
    lock.set_note(if expected.blocked.is_none() { &key } else { "" })?;
    store.update(&key, |run: &mut Run| run.red_base = None)?;
    let watch: Watch = store.get(&expected.board)?.unwrap_or_default();
    let landing = Landing { repo: &repo.under(&watch), store: &store, run: expected, finish };
    let outcome = match landing.repo.config.merge {
        Merge::Pr => review::offer(landing.repo, &store, expected, finish),
        Merge::Ask | Merge::Auto => landing.attempt(&watch),
    };
    if let Err(error) = outcome {
        let blocked = Setback { why: error.to_string(), at: sys::now() };
        store.update(&key, |run: &mut Run| {
            run.blocked = Some(blocked).filter(|_| run.finish.is_some())
        })?;
    }
    lock.set_note("")?;
    drop(lock);
    repo.ring();
    Ok(())
}

/// Has the board's waiting merges and kept lanes tried again now, as whoever starts a watcher expects.
pub fn end_pauses(store: &Store, board: &str) -> Result<()> {
    let due =
        |setback: &mut Option<Setback>| setback.as_mut().map(|setback| setback.at = 0).is_some();
    store.atomically(|| {
        for mut run in store.all::<Run>()? {
            if run.board == board && run.is_live() && due(&mut run.blocked) {
                store.put(&run.key(), &run)?;
            }
        }
        for mut lane in store.all::<Lane>()? {
            if lane.board == board && due(&mut lane.kept) {
                store.put(&lane.name, &lane)?;
            }
        }
        Ok(())
    })
}

/// Reopens `run` and every row that its lane has built on it. The lane's newest row gets the feedback.
pub fn send_back(repo: &Repo, store: &Store, run: &Run, feedback: &str) -> Result<()> {
    store.atomically(|| {
        let mut runs = store.runs(&run.lane)?;
        runs.retain(|other| other.is_live() && other.started_at >= run.started_at);
        if runs.first().is_none_or(|first| first.finish != run.finish) {
            return Ok(());
        }
        runs.iter_mut().for_each(Run::reopen);
        runs.last_mut()
            .into_iter()
            .for_each(|last| last.send_back(feedback.into(), repo.config.max_repairs));
        runs.iter().try_for_each(|run| store.put(&run.key(), run))?;
        store.note_run(run, &format!("sent back: {}", text::line(feedback, 300)))
    })
}

struct Landing<'a> {
    repo: &'a Repo,
    store: &'a Store,
    run: &'a Run,
    finish: &'a str,
}

impl Landing<'_> {
    fn attempt(&self, watch: &Watch) -> Result<()> {
        let (repo, run) = (self.repo, self.run);
        let base = repo.current_base()?;
        if is_done_in(repo, run, &base.commit)? {
            return Ok(());
        }
        let docs = docs_branch::pending(repo, watch, &self.store.all()?, &base)?;
        // A candidate that has waited for weeks may have been collected by git.
        let holds = |candidate: &&Candidate| {
            let (commit, docs) = (&candidate.commit, docs.as_ref().map(|docs| &docs.commit));
            candidate.base == base.commit
                && candidate.docs.as_ref() == docs
                && repo.git.commit(commit).is_ok_and(|found| found.is_some())
        };
        let candidate = match run.candidate.as_ref().filter(holds) {
            Some(candidate) => candidate.clone(),
            None => {
                self.record(None)?;
                let commit = match Merging::new(repo, self.store, run, &base)?
                    .commit(self.finish, docs.as_ref())?
                {
                    Ok(commit) => commit,
                    Err(feedback) => return self.refuse(&feedback),
                };
                let docs = docs.as_ref().map(|docs| docs.commit.clone());
                Candidate { base: base.commit.clone(), commit, docs }
            }
        };
        // While the gate ran, the row may have been reopened, or the base or its documents may have moved.
        // The next pass starts over.
        let docs_now = self.store.get::<Watch>(&run.board)?.and_then(|watch| watch.docs);
        if !self.record(Some(candidate.clone()))?
            || repo.current_base()? != base
            || docs_now != watch.docs
        {
            return Ok(());
        }
        advance::base(repo, &base, &candidate.commit, docs.as_ref())?;
        self.store.note_run(
            self.run,
            &format!("is on {} as {}", base.branch, git::short(&candidate.commit)),
        )
    }

    /// False if the row has been reopened.
    fn record(&self, candidate: Option<Candidate>) -> Result<bool> {
        let recorded = self.store.update(&self.run.key(), |run: &mut Run| {
            if run.finish == self.run.finish {
                run.candidate = candidate;
            }
        })?;
        Ok(recorded.finish == self.run.finish)
    }

    /// A later row that is to be merged too holds this one's work and may hold the repair, so it is tried first.
    fn refuse(&self, feedback: &str) -> Result<()> {
        let mut runs = self.store.runs(&self.run.lane)?.into_iter();
        let Some(later) =
            runs.find(|later| later.started_at > self.run.started_at && later.merge_wanted)
        else {
            return send_back(self.repo, self.store, self.run, feedback);
        };
        self.store.update(&self.run.key(), Run::reopen)?;
        self.store.note_run(
            self.run,
            &format!("is tried again with {}: {}", later.label(), text::line(feedback, 300)),
        )
    }
}
