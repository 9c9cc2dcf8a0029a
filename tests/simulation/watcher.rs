//! A model of the watcher's loop around the real decision. A look takes time, and the world moves on during it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use herdlane::document::{Board, Plan, Source};
use herdlane::lane::*;
use herdlane::schedule::{self, Action, Base, Decision, Graph, Job, Plans, Seen, Snapshot};
use herdlane::{pane, worker};

use crate::clock::Sim;
use crate::git::{id, index};
use crate::machine::{Access, Caller, SOCKET};
use crate::mishaps::Mishap;
use crate::project::{self, BOARD, PLAN, Phases, Row};
use crate::world::{Store, World};

/// Which rows start. Only the first is the product's; the others are there to be compared with it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Policy {
    #[default]
    LongestChain,
    /// Whatever may start, from the top of the board down.
    RowOrder,
    /// Nothing starts until all that has started is merged.
    Waves,
}

struct Documents {
    rows: Rc<[Row]>,
    ticks: Phases,
    parsed: (Arc<Board>, Arc<Plans>, Arc<Graph>),
}

#[derive(Default)]
pub struct Watcher {
    pub policy: Policy,
    /// Counts the crashes.
    pub life: u32,
    pub is_down: bool,
    passing: bool,
    due: Option<Time>,
    /// The lanes that it has a job on.
    pub jobs: BTreeSet<String>,
    /// The lanes in which it inspects or reviews a row.
    judging: BTreeSet<String>,
    pub merging: Option<String>,
    pub surveying: bool,
    /// What `status` would show.
    pub decision: Rc<Decision>,
    plans: HashMap<Phases, Arc<Plan>>,
    documents: Option<Documents>,
}

impl World {
    /// After an effect. True if the watcher has died.
    pub fn may_crash(&mut self) -> bool {
        self.strikes(Mishap::Crash, 40).then(|| self.crash()).is_some()
    }

    pub fn crash(&mut self) {
        self.tell(format_args!("the watcher dies"));
        let (life, plans) = (self.watcher.life + 1, std::mem::take(&mut self.watcher.plans));
        self.watcher = Watcher { life, plans, is_down: true, ..Watcher::default() };
        self.later(0..8 * SECOND, |world| {
            (world.watcher.is_down, world.watcher.due) = (false, None);
            world.wake(0);
        });
    }

    /// A hook or a command rings the bell.
    pub fn ring(&mut self) {
        if !self.strikes(Mishap::LostEvent, 2) {
            self.wake(0);
        }
    }

    /// Something changed that the watcher looks at every `period`.
    pub fn notice(&mut self, period: Time) {
        if !self.strikes(Mishap::LostEvent, 2) {
            let delay = self.dice.time(0..period);
            self.wake(delay);
        }
    }

    pub fn wake(&mut self, delay: Time) {
        if self.watcher.due.is_none_or(|due| self.now + delay < due) {
            self.watcher.due = Some(self.now + delay);
            self.later(delay..delay + 1, World::pass_if_due);
        }
    }

    fn pass_if_due(&mut self) {
        let (now, watcher) = (self.now, &mut self.watcher);
        if !watcher.is_down && !watcher.passing && watcher.due.take_if(|due| *due <= now).is_some()
        {
            watcher.passing = true;
            self.spawn(|sim| async move {
                let until = sim.pass().await;
                sim.with(|world| {
                    world.watcher.passing = false;
                    world.wake((until - world.now).max(0));
                    world.pass_if_due();
                });
            });
        }
    }

    pub fn worker(&mut self, lane: &Lane) -> Worker {
        let has_batch = self.place(&lane.name).batch.is_some();
        pane::lane::worker(&Caller::Glance(self.into()), lane, Ok(has_batch))
    }

    fn plan(&mut self, ticks: Phases) -> Arc<Plan> {
        let parse = || {
            Plan::parse(Source::new(PLAN, project::plan(&self.rows, ticks)), &self.config.headings)
                .into()
        };
        self.watcher.plans.entry(ticks).or_insert_with(parse).clone()
    }

    fn work_of(&mut self, lane: &str, runs: &[Run], inspect: bool) -> Result<Work, String> {
        let head = self.places[lane].head.filter(|_| !self.strikes(Mishap::UnreadableListing, 30));
        let head = head.ok_or("git does not answer")?;
        let edit = Edit {
            path: PLAN.into(),
            before: Some(self.plan(self.shared_ticks(head))),
            after: Ok(self.plan(self.commits[head].ticks)),
        };
        let finishes = runs.iter().filter(|run| run.lane == lane).filter_map(Run::finished);
        let finishes = finishes.map(|finished| finished.commit.clone());
        let rewritten = finishes.filter(|finish| !self.reaches(head, index(finish))).collect();
        let place = self.place(lane);
        Ok(Work {
            head: id(head),
            rewritten,
            uncommitted: inspect.then(|| place.dirty.then(|| "file".into()).into_iter().collect()),
            edits: vec![edit],
            ..Work::default()
        })
    }

    fn documents(&mut self) -> Option<(Arc<Board>, Arc<Plans>, Arc<Graph>)> {
        let (rows, ticks) = (self.board.clone()?, self.commits[self.base].ticks);
        let known = self
            .watcher
            .documents
            .take()
            .filter(|known| Rc::ptr_eq(&known.rows, &rows) && known.ticks == ticks);
        let documents = known.unwrap_or_else(|| {
            let board =
                Board::parse(Source::new(BOARD, project::board(&rows)), &self.config.headings);
            let plans = Plans::from([(PLAN.into(), Ok(self.plan(ticks)))]);
            let mut graph = Graph::new(&board, &plans, &self.config);
            if self.watcher.policy == Policy::RowOrder {
                graph.nodes.iter_mut().for_each(|node| node.chain = 0);
            }
            Documents { rows, ticks, parsed: (board.into(), plans.into(), graph.into()) }
        });
        Some(self.watcher.documents.insert(documents).parsed.clone())
    }

    fn record(&mut self, action: &Action) {
        let run = match action {
            Action::Record { before, after, note }
                if self.store.runs.get(&before.key()) == Some(before) =>
            {
                self.tell(format_args!(
                    "{}: record {} {:?} {note}",
                    after.lane,
                    after.label(),
                    after.prompt()
                ));
                self.check_record(before, after);
                after
            }
            Action::Begin { run, .. } => {
                self.tell(format_args!("{}: begin {}", run.lane, run.label()));
                self.check_start(run);
                self.tempt(&run.lane, 10 * SECOND);
                let fresh = || Lane {
                    name: run.lane.clone(),
                    board: BOARD.into(),
                    worktree: run.lane.clone().into(),
                    ..Lane::default()
                };
                self.store.lanes.entry(run.lane.clone()).or_insert_with(fresh).kept = None;
                run
            }
            _ => return,
        };
        self.store.runs.insert(run.key(), run.clone());
    }

    fn start_job(&mut self, action: Action) {
        let watcher = &mut self.watcher;
        let is_free = match &action {
            Action::Dispatch(Run { lane, .. }) | Action::Clean(lane) => {
                watcher.jobs.insert(lane.clone())
            }
            Action::Inspect(run) | Action::Review(run) => watcher.judging.insert(run.lane.clone()),
            Action::Land(run) => {
                watcher.merging.is_none()
                    && watcher.merging.replace(run.key().to_string()).is_none()
            }
            Action::Survey => !std::mem::replace(&mut watcher.surveying, true),
            _ => false,
        };
        if is_free {
            self.spawn(|sim| async move {
                sim.pause(1..10).await;
                match &action {
                    Action::Dispatch(run) => sim.dispatch(run).await,
                    Action::Inspect(run) => sim.inspect(run).await,
                    Action::Review(run) => sim.review(run).await,
                    Action::Land(run) => sim.land(run).await,
                    Action::Clean(lane) => sim.clean(lane).await,
                    _ => sim.survey().await,
                }
                sim.with(|world| {
                    match &action {
                        Action::Dispatch(Run { lane, .. }) | Action::Clean(lane) => {
                            _ = world.watcher.jobs.remove(lane)
                        }
                        Action::Inspect(run) | Action::Review(run) => {
                            _ = world.watcher.judging.remove(&run.lane)
                        }
                        Action::Land(_) => world.watcher.merging = None,
                        _ => world.watcher.surveying = false,
                    }
                    world.wake(0);
                });
            });
        }
    }
}

impl Sim {
    async fn dispatch(&self, run: &Run) {
        if self.with(|world| world.store.runs.get(&run.key()) != Some(run)) {
            return;
        }
        let (run, is_batch) = (run.clone(), self.with(|world| world.is_batch()));
        let kind = if is_batch { WorkerKind::Command } else { WorkerKind::Interactive };
        let deliver = move |caller: &Caller| {
            let access = Access(caller, run.lane.clone());
            worker::deliver(caller, &access, &run, kind, (!is_batch).then_some(SOCKET.as_ref()))
        };
        self.blocking(deliver).await.unwrap();
    }

    /// Locks and records, then panes, then git. `None` without a board.
    async fn observe(&self) -> Option<Snapshot> {
        let (jobs, merging, store) = self.with(|world| {
            world.checker.looked_at = world.now;
            (world.watcher.jobs.clone(), world.watcher.merging.clone(), world.store.clone())
        });
        let has_batch = |lane: &&String| self.with(|world| world.place(lane).batch.is_some());
        let batches: BTreeSet<String> = store.lanes.keys().filter(has_batch).cloned().collect();
        let Store { runs, lanes, mut chats, approved, contact } = store;
        let runs: Vec<Run> = runs.into_values().collect();
        let newest: BTreeMap<_, _> = runs
            .iter()
            .filter(|run| run.is_live())
            .map(|run| (run.lane.clone(), run.open().is_some()))
            .collect();
        let at_work = |lane: &str| newest.get(lane) == Some(&true);
        self.pause(1..20).await;
        let workers: Vec<Worker> = self.with(|world| {
            let worker = |lane: &Lane| match at_work(&lane.name) {
                _ if batches.contains(&lane.name) => Worker::Batch,
                true => pane::lane::worker(&Caller::Glance(world.into()), lane, Ok(false)),
                false => Worker::Absent { restarted: false },
            };
            lanes.values().map(worker).collect()
        });
        self.pause(1..20).await;
        self.with(|world| {
            let (board, plans, graph) = world.documents()?;
            world.checker.board = world.board.clone()?;
            world.note_sight(&runs);
            let standing = runs.iter().filter(|run| run.stands()).map(Run::key);
            let reverted = standing.filter(|key| world.reverted.contains(key)).collect();
            let see = |(lane, worker): (&String, Worker)| {
                let job = jobs.contains(lane).then_some(Job { doing: None });
                let work = world.work_of(
                    lane,
                    &runs,
                    at_work(lane) && job.is_none() && !worker.is_running(),
                );
                (
                    lane.clone(),
                    Seen { job, worker, chat: chats.remove(lane), trace: Trace::default(), work },
                )
            };
            let seen: BTreeMap<_, _> = lanes.keys().zip(workers).map(see).collect();
            let approval = || Approval { plan: PLAN.into(), name: "User: go".into() };
            let snapshot = Snapshot {
                is_watched: true,
                other_terms: Vec::new(),
                reverted,
                now: world.now,
                config: world.config.clone(),
                watch: Watch { contact, ..Watch::default() },
                board,
                base: Base { commit: id(world.base), ..Base::default() },
                plans,
                graph,
                runs,
                lanes,
                seen,
                approvals: approved.then(approval).into_iter().collect(),
                merging,
            };
            Some(snapshot.doubting())
        })
    }

    /// Returns when the next pass is due.
    async fn pass(&self) -> Time {
        loop {
            let Some(snapshot) = self.observe().await else {
                return self.with(|world| world.now + 2 * SECOND);
            };
            let mut decision = schedule::decide(&snapshot);
            if self.with(|world| world.watcher.policy == Policy::Waves)
                && snapshot.runs.iter().any(Run::is_live)
            {
                decision.actions.retain(|action| !matches!(action, Action::Begin { .. }));
            }
            self.with(|world| world.check_decision(&decision));
            let is_record =
                |action: &&Action| matches!(action, Action::Record { .. } | Action::Begin { .. });
            if decision.actions.iter().any(|action| is_record(&action)) {
                for action in decision.actions.iter().filter(is_record) {
                    self.effect(|world| world.record(action)).await;
                }
                continue;
            }
            let blind = decision.outcomes.iter().any(|outcome| outcome.state == State::Unknown);
            let usual = snapshot.now + if blind { SECOND } else { 30 * SECOND };
            let until = decision.until.map_or(usual, |until| until.min(usual));
            self.with(|world| {
                decision.actions.iter().for_each(|action| world.start_job(action.clone()));
                world.watcher.decision = decision.into();
            });
            return until;
        }
    }
}
