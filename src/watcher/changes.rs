//! Cheap signs that a pass of the watcher is worth its cost.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::herdr::{AgentPane, Herdr, Panes};
use crate::lane::{Lane, SECOND, Time, Worker};
use crate::pane::lane::Listings;
use crate::repo::Repo;
use crate::schedule::{Seen, Snapshot};
use crate::sys::{self, Lock, files};

/// How often herdr's agent list is read.
pub const POLL: Time = SECOND;

fn changes<T: PartialEq>(known: &mut T, now: T) -> bool {
    std::mem::replace(known, now) != *known
}

#[derive(Default)]
pub struct Changes {
    files: Vec<PathBuf>,
    /// Of batch workers, and of jobs that other processes do.
    locks: Vec<PathBuf>,
    sockets: BTreeSet<PathBuf>,
    /// Nothing announces that a dialog or a draft is gone, so these lanes' panes are looked at.
    hindered: Vec<(Lane, &'static str)>,
    files_seen: Vec<Option<[i64; 4]>>,
    agents_seen: Vec<Option<Vec<AgentPane>>>,
    polled_at: Time,
}

impl Changes {
    /// True if other things are to be watched now, which may have changed unseen.
    pub fn follow(&mut self, repo: &Repo, snapshot: &Snapshot) -> bool {
        let of_git = [&snapshot.base.reference, "packed-refs", "reftable/tables.list"]
            .map(|name| repo.common.join(name));
        let of_user = [snapshot.path(), crate::config::FILE].map(|name| repo.checkout().join(name));
        let batch = snapshot
            .seen
            .iter()
            .filter(|(_, seen)| seen.worker == Worker::Batch)
            .map(|(lane, _)| repo.own.worker_lock(lane));
        let jobs = snapshot
            .seen
            .iter()
            .filter(|(_, seen)| seen.job.is_some())
            .map(|(lane, _)| repo.own.job_lock(lane));
        self.locks = batch.chain(jobs).collect();
        let hindered = |(lane, seen): (&String, &Seen)| {
            Some((snapshot.lanes[lane].clone(), seen.worker.hindrance()?))
        };
        self.hindered = snapshot.seen.iter().filter_map(hindered).collect();
        let sockets =
            snapshot.seen.keys().filter_map(|lane| snapshot.lanes[lane].socket.clone()).collect();
        changes(&mut self.files, of_git.into_iter().chain(of_user).collect())
            | changes(&mut self.sockets, sockets)
    }

    fn files(&self) -> Vec<Option<[i64; 4]>> {
        self.files.iter().map(|path| files::stamp(path)).collect()
    }

    fn agents(&self) -> Vec<Option<Vec<AgentPane>>> {
        self.sockets.iter().map(|socket| Herdr::at(socket).agents().ok()).collect()
    }

    fn is_unhindered(&self, repo: &Repo) -> bool {
        let listings = Listings::take(&repo.env, self.hindered.iter().map(|hindered| &hindered.0));
        self.hindered
            .iter()
            .any(|(lane, by)| listings.worker(&repo.env, lane).hindrance() != Some(by))
    }

    /// Taken before a pass, so that what changes during it is noticed after it.
    pub fn mark(&mut self) {
        (self.files_seen, self.agents_seen, self.polled_at) =
            (self.files(), self.agents(), sys::now());
    }

    pub fn has_changed(&mut self, repo: &Repo) -> bool {
        let polls = sys::now() - self.polled_at >= POLL;
        if polls {
            self.polled_at = sys::now();
        }
        self.files() != self.files_seen
            || (polls
                && (self.agents() != self.agents_seen
                    || self.locks.iter().any(|lock| Lock::is_held(lock) != Ok(true))
                    || self.is_unhindered(repo)))
    }
}
