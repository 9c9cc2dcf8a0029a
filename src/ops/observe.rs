//! Takes the snapshot that `schedule::decide` works on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::panes::Listings;
use super::shelf::{self, Shelf};
use super::work::{Request, Workbench};
use super::{Repo, docs_branch, tasks::rows};
use crate::config::Config;
use crate::document::{Board, Problem};
use crate::error::Result;
use crate::lane::{Chat, Docs, Lane, Run, Watch, Worker};
use crate::schedule::{self, Base, Graph, Job, Plans, Seen, Snapshot};
use crate::store::Store;
use crate::sys::{self, Lock, files};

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
    shelf: Shelf,
    bench: Workbench,
    documents: Option<Documents>,
}

struct Documents {
    origin: Origin,
    board: Arc<Board>,
    plans: Arc<Plans>,
    graph: Arc<Graph>,
}

#[derive(PartialEq)]
struct Origin {
    config: Arc<Config>,
    board: Option<[i64; 4]>,
    base: Base,
    docs: Option<Docs>,
    started_plans: BTreeSet<String>,
    tasks: rows::Stand,
}

impl Observer {
    pub fn new(repo: Repo, board: String) -> Self {
        Self {
            shelf: Shelf::new(&repo.git, &repo.config.headings),
            bench: Workbench::default(),
            documents: None,
            repo,
            board,
        }
    }

    pub fn observe(&mut self, store: &Store, depth: Depth) -> Result<Snapshot> {
        self.observe_under(store, None, depth, &BTreeSet::new())
    }

    /// `watch` replaces the recorded one. `busy`: the lanes on which this process has a job that may not hold its lock yet.
    pub(super) fn observe_under(
        &mut self,
        store: &Store,
        watch: Option<Watch>,
        depth: Depth,
        busy: &BTreeSet<String>,
    ) -> Result<Snapshot> {
        // Locks, then records, then what they describe: a holder writes before it lets go, so nothing is missed.
        let merging = Lock::holder(&self.repo.merge_lock());
        let own = |lane: &Lane| lane.board == self.board;
        let probe = |lane: Lane| {
            let job = Lock::holder(&self.repo.job_lock(&lane.name))
                .or_else(|| busy.contains(&lane.name).then(String::new));
            let batch = Lock::holder(&self.repo.worker_lock(&lane.name)).is_some();
            (lane.name, (job, batch))
        };
        let mut locks: HashMap<_, _> =
            store.all::<Lane>()?.into_iter().filter(own).map(probe).collect();
        let (watch, runs, lanes, approvals, mut chats) = store.consistently(|| {
            let chats: HashMap<String, Chat> = store.starting_with("")?.into_iter().collect();
            let lanes: BTreeMap<String, Lane> = store.starting_with("")?.into_iter().collect();
            Ok((
                watch.or(store.get(&self.board)?).unwrap_or_default(),
                store.all::<Run>()?,
                lanes,
                store.all()?,
                chats,
            ))
        })?;
        let repo = self.repo.under(&watch);
        let live = || runs.iter().filter(|run| run.is_live());
        let own_lanes: Vec<&Lane> =
            lanes.values().filter(|lane| lane.board == self.board).collect();
        let at_work = |lane: &Lane| {
            live().rfind(|run| run.lane == lane.name).is_some_and(|run| run.finish.is_none())
        };
        let listings = Listings::take(own_lanes.iter().copied().filter(|lane| at_work(lane)));
        let workers = sys::map_parallel(&own_lanes, |lane| match locks.get(&lane.name) {
            Some((_, true)) => Worker::Batch,
            _ if at_work(lane) => listings.worker(&repo, lane),
            _ => Worker::Absent { restarted: false },
        });

        // Only now git: what a turn that is over has left there is final.
        let refs = repo.git.refs()?;
        let base = repo.base(&refs)?;
        let origin = Origin {
            config: repo.config.clone(),
            board: files::stamp(&repo.checkout().join(&self.board)),
            base: base.clone(),
            docs: docs_branch::pending(&repo, &watch, &runs, &base)?,
            started_plans: live().map(|run| run.plan.clone()).collect(),
            tasks: rows::Stand::take(&repo, self.documents.as_ref().map(|it| &*it.plans), &runs),
        };
        let documents = match self.documents.take() {
            Some(known) if known.origin == origin => known,
            _ => self.read_documents(origin)?,
        };
        let Documents { board, plans, graph, .. } = &*self.documents.insert(documents);

        let requests = own_lanes.iter().zip(&workers).map(|(&lane, worker)| {
            let idle = locks.get(&lane.name).is_some_and(|locks| locks.0.is_none());
            let stopped_at = chats.get(&lane.name).and_then(|chat| chat.stopped_at);
            let since = stopped_at.max(lane.launch.as_ref().map(|launch| launch.at));
            Request {
                lane,
                runs: live().filter(|run| run.lane == lane.name).collect(),
                rest: (at_work(lane) && idle && !worker.is_running()).then(|| since.unwrap_or(0)),
                inspect: depth == Depth::Everything,
            }
        });
        let works = self.bench.look(
            &repo,
            &mut self.shelf,
            &refs,
            &base,
            plans,
            &requests.collect::<Vec<_>>(),
        )?;
        let seen = own_lanes.iter().zip(workers).zip(works).map(|((lane, worker), mut work)| {
            for run in live().filter(|run| run.is_tasks && run.lane == lane.name) {
                work.iter_mut().for_each(|work| rows::show_ticks(&repo, store, run, work));
            }
            // A lane that was recorded after its locks were tried is being started.
            let job = locks.remove(&lane.name).map_or(Some(String::new()), |locks| locks.0);
            let job = job.map(|doing| Job { doing: Some(doing).filter(|doing| !doing.is_empty()) });
            (lane.name.clone(), Seen { job, worker, chat: chats.remove(&lane.name), work })
        });
        let (seen, board, plans, graph) =
            (seen.collect(), board.clone(), plans.clone(), graph.clone());
        Ok(Snapshot {
            now: sys::now(),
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
        })
    }

    fn read_documents(&mut self, origin: Origin) -> Result<Documents> {
        self.shelf.set_headings(&origin.config.headings);
        let board = self.repo.board(&self.board)?;
        let mut plans = Plans::new();
        // The first round reads the linked plans; the second those that they name.
        for _ in 0..2 {
            let wanted = schedule::wanted_plans(&board, &plans, &origin.config);
            let wanted: Vec<&String> = wanted
                .union(&origin.started_plans)
                .filter(|path| !plans.contains_key(*path))
                .collect();
            let commit = |path: &String| {
                origin
                    .docs
                    .as_ref()
                    .filter(|docs| docs.files.contains(path))
                    .map_or(&origin.base.commit, |docs| &docs.commit)
            };
            let found = self.shelf.get(
                &wanted
                    .iter()
                    .map(|path| (commit(path).as_str(), path.as_str()))
                    .collect::<Vec<_>>(),
            )?;
            for (path, plan) in wanted.into_iter().zip(found) {
                let proved = |tracker: &_| rows::proved(&self.repo, tracker, &origin.base.commit);
                let source = plan.iter().flatten().next().map(|plan| &plan.source);
                let plan = rows::plan(&self.repo, path, source, proved).or(plan);
                plans.insert(
                    path.clone(),
                    plan.unwrap_or_else(|| Err(self.missing(path, &origin.base))),
                );
            }
        }
        let graph = Graph::new(&board, &plans, &origin.config).into();
        Ok(Documents { origin, board: board.into(), plans: plans.into(), graph })
    }

    fn missing(&self, path: &str, base: &Base) -> Problem {
        if !self.repo.checkout().join(path).exists() {
            return shelf::missing(path);
        }
        let message =
            format!("{path} is not on {}; commit it there, or run with --docs-branch", base.name());
        Problem::in_file(path, "missing-plan", message)
    }
}
