//! Looking at locks, records, panes and git, in that order.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::documents::{DocumentCache, Documents};
use super::reverts::Reverts;
use super::trace;
use super::work::{Request, WorkCache};
use crate::error::Result;
use crate::lane::{Chat, Lane, Run, Watch, Worker};
use crate::pane::lane::Listings;
use crate::plans::tasks::{own_branch, rows};
use crate::repo::Repo;
use crate::schedule::{Job, Seen, Snapshot};
use crate::store::Store;
use crate::sys::{self, Lock};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Looks into a worktree only where the decision hangs on it.
    Decide,
    Everything,
}

/// Looks at one board, again and again. What has not changed is not parsed again.
pub struct Observer {
    pub repo: Repo,
    pub board: String,
    documents: DocumentCache,
    work: WorkCache,
    reverts: Reverts,
}

impl Observer {
    pub fn new(repo: Repo, board: String) -> Self {
        let (work, reverts) = Default::default();
        Self { documents: DocumentCache::new(&repo), work, reverts, repo, board }
    }

    pub fn observe(&mut self, store: &Store, depth: Depth) -> Result<Snapshot> {
        self.observe_under(store, None, depth, &BTreeSet::new())
    }

    /// `watch` replaces the recorded one. `busy`: the lanes on which this process has a job that may not hold its lock yet.
    pub fn observe_under(
        &mut self,
        store: &Store,
        watch: Option<Watch>,
        depth: Depth,
        busy: &BTreeSet<String>,
    ) -> Result<Snapshot> {
        // Locks, then records, then what they describe: a holder writes before it lets go, so nothing is missed.
        let merging = Lock::holder(&self.repo.own.merge_lock())?;
        let own = |lane: &Lane| lane.board == self.board;
        let probe = |lane: Lane| {
            let job = Lock::holder(&self.repo.own.job_lock(&lane.name))?
                .or_else(|| busy.contains(&lane.name).then(String::new));
            let batch = Lock::is_held(&self.repo.own.worker_lock(&lane.name))?;
            Ok((lane.name, (job, batch)))
        };
        let mut locks: HashMap<_, _> =
            store.all::<Lane>()?.into_iter().filter(own).map(probe).collect::<Result<_>>()?;
        let (watch, runs, lanes, approvals, mut chats) = store.consistently(|| {
            let chats: HashMap<String, Chat> = store.starting_with("")?.into_iter().collect();
            let lanes: BTreeMap<String, Lane> = store.starting_with("")?.into_iter().collect();
            Ok((
                watch.map_or_else(|| store.watch(&self.board), Ok)?,
                store.all::<Run>()?,
                lanes,
                store.all()?,
                chats,
            ))
        })?;
        let watch = own_branch::checked(&self.repo, store, &self.board, watch)?;
        let repo = self.repo.under(&watch);
        let live = || runs.iter().filter(|run| run.is_live());
        let own_lanes: Vec<&Lane> =
            lanes.values().filter(|lane| lane.board == self.board).collect();
        let at_work = |lane: &Lane| {
            live().rfind(|run| run.lane == lane.name).is_some_and(|run| run.finish().is_none())
        };
        let listings =
            Listings::take(&repo.env, own_lanes.iter().copied().filter(|lane| at_work(lane)));
        let workers = sys::map_parallel(&own_lanes, |lane| match locks.get(&lane.name) {
            Some((_, true)) => Worker::Batch,
            _ if at_work(lane) => listings.worker(&repo.env, lane),
            _ => Worker::Absent { restarted: false },
        });

        // Only now git: what a turn that is over has left there is final.
        let refs = repo.git.refs()?;
        let base = repo.base(&refs)?;
        let documents = self.documents.read(&repo, &self.board, &watch, &runs, &base)?;
        let Documents { board, plans, graph } = documents;
        let on_plans: Vec<&Run> = runs.iter().filter(|run| plans.contains_key(&run.plan)).collect();
        let reverted = self.reverts.among(&repo, &base, &on_plans)?;
        let in_file = self.repo.config.terms(refs.default_branch());
        let terms = watch.terms.as_ref().filter(|_| !watch.is_over);
        let other_terms = terms.map(|terms| terms.differences(&in_file)).unwrap_or_default();

        let requests = own_lanes.iter().zip(&workers).map(|(&lane, worker)| {
            let idle = locks.get(&lane.name).is_some_and(|locks| locks.0.is_none());
            let stopped_at = chats.get(&lane.name).and_then(|chat| chat.stopped_at);
            let since = stopped_at.max(lane.launch.as_ref().map(|launch| launch.at));
            Request {
                lane,
                runs: live().filter(|run| run.lane == lane.name).collect(),
                idle_since: (at_work(lane) && idle && !worker.is_running())
                    .then(|| since.unwrap_or(0)),
                inspect: depth == Depth::Everything,
            }
        });
        let works = self.work.look(
            &repo,
            &mut self.documents.plans,
            &refs,
            &base,
            &plans,
            &requests.collect::<Vec<_>>(),
        )?;
        let seen = own_lanes.iter().zip(workers).zip(works).map(|((lane, worker), mut work)| {
            for run in live().filter(|run| run.is_tasks && run.lane == lane.name) {
                work.iter_mut().for_each(|work| rows::show_ticks(&repo, store, run, work));
            }
            // A lane that was recorded after its locks were tried is being started.
            let job = locks.remove(&lane.name).map_or(Some(String::new()), |locks| locks.0);
            let job = job.map(|doing| Job { doing: Some(doing).filter(|doing| !doing.is_empty()) });
            let chat = chats.remove(&lane.name);
            let run = live().rfind(|run| run.lane == lane.name);
            let trace = run.map(|run| trace::look(&repo, lane, run, &worker, chat.as_ref()));
            (lane.name.clone(), Seen { job, worker, chat, trace: trace.unwrap_or_default(), work })
        });
        let seen = seen.collect();
        let snapshot = Snapshot {
            now: sys::now(),
            is_watched: repo.own.is_watched(&self.board)?,
            other_terms,
            reverted,
            config: repo.config,
            watch,
            board,
            base,
            plans,
            graph,
            runs,
            lanes,
            seen,
            approvals,
            merging,
        };
        Ok(snapshot.doubting())
    }
}
