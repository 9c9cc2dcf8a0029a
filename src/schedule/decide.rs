//! The one decision that the watcher acts on and every view renders.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Graph, Node, Snapshot, clearance, landing, pull_request, start};
use crate::document::PhaseId;
use crate::lane::{
    Event, Halt, Limit, Live, Open, Owner, Reason, Run, State, Step, Time, Verdict, Work,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Record that a row starts, and its lane if that is new.
    Begin {
        row: usize,
        run: Run,
    },
    /// Replace a record, unless someone has changed it meanwhile.
    Record {
        before: Box<Run>,
        after: Box<Run>,
        note: String,
    },
    /// Deliver the run's prompt.
    Dispatch(Run),
    Inspect(Run),
    Review(Run),
    Land(Run),
    /// Ask the forge about the base and the pull requests.
    Survey,
    /// The lane has nothing left to do.
    Clean(String),
}

/// What holds for one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// `None` for a started row that has left the board.
    pub row: Option<usize>,
    /// Its latest run.
    pub run: Option<Run>,
    pub state: State,
    pub reason: Option<Reason>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    /// The board's rows in order, then the rows that have left it.
    pub outcomes: Vec<Outcome>,
    pub actions: Vec<Action>,
    /// When to decide again although nothing has happened.
    pub until: Option<Time>,
}

impl Decision {
    pub fn all_merged(&self) -> bool {
        !self.outcomes.is_empty()
            && self.outcomes.iter().all(|outcome| outcome.state == State::Merged)
    }

    /// Whether something goes on, now or later, with no person involved.
    pub fn moves(&self) -> bool {
        let moves = |outcome: &Outcome| match outcome.state {
            State::Starting
            | State::Working
            | State::Merging
            | State::InReview
            | State::Limited => true,
            _ => matches!(
                outcome.reason,
                Some(
                    Reason::Collides { elsewhere: true, .. } | Reason::NoForge { passes: true, .. }
                )
            ),
        };
        !self.actions.is_empty() || self.outcomes.iter().any(moves)
    }

    pub fn wake_at(&mut self, time: Option<Time>) {
        self.until = self.until.into_iter().chain(time).min();
    }
}

/// The snapshot, indexed.
pub(super) struct Facts<'a> {
    pub snapshot: &'a Snapshot,
    /// The runs that are not on the base, of every board, by lane and oldest first.
    pub live: BTreeMap<&'a str, Vec<&'a Run>>,
    by_phase: HashMap<(&'a str, &'a PhaseId), &'a Run>,
    pub limit: Option<Limit>,
}

impl<'a> Facts<'a> {
    fn new(snapshot: &'a Snapshot) -> Self {
        let (mut live, mut by_phase) = (BTreeMap::<_, Vec<_>>::new(), HashMap::<_, &Run>::new());
        for run in &snapshot.runs {
            let merged_elsewhere =
                run.board != snapshot.path() && snapshot.is_done(&run.plan, &run.phases);
            if run.is_live() && !merged_elsewhere {
                live.entry(run.lane.as_str()).or_default().push(run);
            }
            for phase in &run.phases {
                let latest = by_phase.entry((run.plan.as_str(), phase)).or_insert(run);
                if (run.is_live(), run.started_at) > (latest.is_live(), latest.started_at) {
                    *latest = run;
                }
            }
        }
        let chats = snapshot.seen.values().filter_map(|seen| seen.chat.as_ref());
        let limit =
            chats.filter_map(|chat| chat.limit(snapshot.now)).max_by_key(|limit| limit.until);
        Self { snapshot, live, by_phase, limit }
    }

    /// The live run that works on a phase.
    pub fn run_on(&self, plan: &str, phase: &PhaseId) -> Option<&'a Run> {
        self.by_phase.get(&(plan, phase)).copied().filter(|run| run.is_live())
    }

    /// The latest run on the row's phases, if that has landed.
    pub fn landed(&self, node: &Node) -> Option<&'a Run> {
        let runs = node.phases.iter().filter_map(|id| self.by_phase.get(&(node.plan.as_str(), id)));
        runs.copied().max_by_key(|run| run.started_at).filter(|run| !run.is_live())
    }

    /// The run before this one in its lane.
    pub fn above(&self, run: &Run) -> Option<&'a Run> {
        self.live
            .get(run.lane.as_str())?
            .iter()
            .rev()
            .find(|other| other.started_at < run.started_at)
            .copied()
    }

    pub fn last(&self, lane: &str) -> Option<&'a Run> {
        self.live.get(lane)?.last().copied()
    }

    /// A repair whose worker has nothing in hand, and so holds no slot.
    pub fn is_parked(&self, run: &Run) -> bool {
        run.is_repair_due()
            && self.last(&run.lane) == Some(run)
            && run.halt.is_none()
            && run.prompt().is_none()
            && !self.snapshot.seen.get(&run.lane).is_some_and(|seen| seen.worker.is_running())
    }

    fn trespasses(&self, lane: &str, work: &Work) -> Vec<String> {
        let owner = |plan: &str, phase: &PhaseId| match self.run_on(plan, phase) {
            Some(run) if run.lane == lane => Owner::Own,
            Some(_) => Owner::Started,
            // The lane may have these ticks from a merge that was dropped since. Inspection tells which it is.
            None if self.by_phase.contains_key(&(plan, phase)) => Owner::Own,
            None if self.snapshot.graph.holder(plan, phase).is_some() => Owner::Later,
            None => Owner::Nobody,
        };
        work.trespasses(|path| self.snapshot.plan(path), owner)
    }

    fn supervise(&self, run: &Run, open: &Open) -> Verdict {
        let snapshot = self.snapshot;
        let (Some(lane), Some(seen)) =
            (snapshot.lanes.get(&run.lane), snapshot.seen.get(&run.lane))
        else {
            return Verdict::new(
                State::Unknown,
                Reason::CannotLook("the lane is not recorded".into()),
            );
        };
        match (&seen.job, open.prompt, &run.halt) {
            (Some(job), prompt, None) => {
                let pending = prompt.map_or(Verdict::plain(State::Working), |prompt| {
                    Verdict::pending(prompt.purpose)
                });
                Verdict {
                    reason: job.doing.clone().map(Reason::Busy).or(pending.reason),
                    ..pending
                }
            }
            _ => Live {
                run,
                open,
                lane,
                worker: &seen.worker,
                chat: seen.chat.as_ref(),
                trace: &seen.trace,
                work: &seen.work,
                trespasses: &|work| self.trespasses(&run.lane, work),
                limit: self.limit.as_ref(),
                max_repairs: snapshot.config.max_repairs,
                now: snapshot.now,
            }
            .verdict(),
        }
    }

    /// The verdict on a run of this board that is not recorded as landed.
    fn judge(&self, run: &Run, on_board: bool) -> Verdict {
        let snapshot = self.snapshot;
        let later = self.last(&run.lane).filter(|last| last.started_at > run.started_at);
        if snapshot.is_done(&run.plan, &run.phases) {
            return landing::on_base(
                snapshot,
                run,
                run.open().filter(|_| later.is_none()).map(|open| self.supervise(run, open)),
            );
        }
        match (run.open(), later) {
            _ if !on_board => Verdict::new(State::Stopped, Reason::OffBoard),
            (None, _) => {
                clearance::moved(self, run).unwrap_or_else(|| landing::finished(self, run))
            }
            (_, Some(later)) => {
                Verdict::busy(State::Waiting, format!("its repair lands with {}", later.label()))
            }
            (Some(open), None) => {
                let verdict = self.supervise(run, open);
                let Some(commit) = verdict.new_finish() else { return verdict };
                // With no watcher to record the finish, this is what people see.
                let finished = run.apply(Event::Finished(commit.clone()), snapshot.now);
                Verdict { step: verdict.step, ..landing::finished(self, &finished) }
            }
        }
    }
}

impl Snapshot {
    /// With a graph in which nothing builds on ticks that came from outside a row's lane, or that a revert has left.
    pub fn doubting(self) -> Self {
        let ticked = |run: &Run| self.is_done(&run.plan, &run.phases);
        let is_doubted = |run: &&Run| match run.open() {
            Some(_) if run.board != self.path() => false,
            Some(_) => ticked(run) && Facts::new(&self).judge(run, true).state != State::Merged,
            None => self.reverted.contains(&run.key()) && ticked(run),
        };
        let doubted: Vec<&Run> = self.runs.iter().filter(is_doubted).collect();
        if doubted.is_empty() {
            return self;
        }
        let graph = Graph::doubting(&self.board, &self.plans, &self.config, &doubted).into();
        Self { graph, ..self }
    }
}

pub fn decide(snapshot: &Snapshot) -> Decision {
    let facts = Facts::new(snapshot);
    let mut decision = Decision::default();
    let own_runs =
        || facts.live.values().flatten().copied().filter(|run| run.board == snapshot.path());

    let mut matched = HashSet::new();
    let mut rows: Vec<(Option<usize>, Option<&Run>)> = Vec::new();
    for (index, node) in snapshot.graph.nodes.iter().enumerate() {
        let mut runs = node
            .phases
            .iter()
            .filter_map(|phase| facts.by_phase.get(&(node.plan.as_str(), phase)).copied());
        let live = runs
            .clone()
            .find(|run| run.is_live() && run.board == snapshot.path() && matched.insert(run.key()));
        rows.push((Some(index), live.or_else(|| runs.find(|run| node.done && !run.is_live()))));
    }
    let off_board = own_runs().filter(|run| !matched.contains(&run.key()));
    rows.extend(
        off_board
            .filter(|run| {
                run.halt != Some(Halt::Stopped) || snapshot.is_done(&run.plan, &run.phases)
            })
            .map(|run| (None, Some(run))),
    );

    let holds_slot = |run: &&Run| {
        run.finish().is_none()
            && run.halt.is_none()
            && !facts.is_parked(run)
            && facts.last(&run.lane) == Some(run)
    };
    let mut verdicts: Vec<Option<Verdict>> = rows
        .iter()
        .map(|&(row, run)| Some(facts.judge(run.filter(|run| run.is_live())?, row.is_some())))
        .collect();
    let has_worker = |verdict: &Verdict| {
        !matches!(
            verdict.reason,
            Some(
                Reason::LeftQuestion(_)
                    | Reason::Exited { .. }
                    | Reason::Gone(_)
                    | Reason::Stopped(_)
                    | Reason::Failed(_)
            )
        )
    };
    let working = rows.iter().zip(&verdicts).filter(|(entry, verdict)| {
        entry.1.as_ref().is_some_and(holds_slot) && verdict.as_ref().is_some_and(has_worker)
    });
    let mut slots = snapshot.config.max_lanes.saturating_sub(working.count());

    // Repairs take the free slots first.
    for (&(_, run), verdict) in rows.iter().zip(&mut verdicts) {
        if verdict.is_some() && run.is_some_and(|run| facts.is_parked(run)) {
            match slots.checked_sub(1) {
                Some(left) => slots = left,
                None => {
                    *verdict = Some(Verdict::new(
                        State::Queued,
                        Reason::NoSlot { max: snapshot.config.max_lanes },
                    ))
                }
            }
        }
    }
    for ((_, run), (node, verdict)) in
        rows.iter_mut().zip(snapshot.graph.nodes.iter().zip(&mut verdicts))
    {
        if let Some(landed) = facts.landed(node).filter(|_| verdict.is_none() && !node.done) {
            *verdict = clearance::reverted(snapshot, node, landed);
            *run = verdict.as_ref().map(|_| landed);
        }
    }
    let unstarted: Vec<usize> = (0..snapshot.graph.nodes.len())
        .filter(|&row| verdicts[row].is_none() && !snapshot.graph.nodes[row].done)
        .collect();
    let row_runs: Vec<Option<&Run>> = rows.iter().map(|entry| entry.1).collect();
    for (row, verdict) in start::admit(&facts, &row_runs, unstarted, slots, &mut decision.actions) {
        verdicts[row] = Some(verdict);
    }

    for ((row, run), verdict) in rows.into_iter().zip(verdicts) {
        let Verdict { state, mut reason, step, until } =
            verdict.unwrap_or(Verdict::plain(State::Merged));
        decision.wake_at(until);
        decision.actions.extend(step.zip(run).map(|(step, run)| match step {
            Step::Record(event, note) => {
                let after = run.apply(*event, snapshot.now).into();
                Action::Record { before: run.clone().into(), after, note }
            }
            Step::Dispatch => Action::Dispatch(run.clone()),
            Step::Inspect => Action::Inspect(run.clone()),
            Step::Review => Action::Review(run.clone()),
            Step::Land => Action::Land(run.clone()),
        }));
        if let Some(run) = run.filter(|run| {
            state == State::Merged
                && snapshot.runs.iter().rfind(|other| other.lane == run.lane) == Some(run)
        }) {
            reason = snapshot
                .lanes
                .get(&run.lane)
                .and_then(|lane| Some(Reason::Kept(lane.kept.as_ref()?.why.clone())));
        }
        decision.outcomes.push(Outcome { row, run: run.cloned(), state, reason });
    }
    landing::queue(snapshot, &mut decision);
    landing::clean_up(&facts, &mut decision);
    pull_request::ask(snapshot, &mut decision);
    decision
}
