//! The invariants. They are judged by the generated rows and by what really happens, never by the product's graph or verdicts.

mod clearance;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use herdlane::config::Merge;
use herdlane::lane::{Halt, MINUTE, Reason, Run, RunKey, SECOND, State, Time};
use herdlane::schedule::{Action, Decision};

use crate::agent::{Agent, Line};
use crate::git::{id, index};
use crate::mishaps::{HUMAN, Mishap};
use crate::project::{Phases, Row, set_of};
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invariant {
    /// No two started and unmerged rows of different lanes have colliding claims.
    Claims,
    /// Nothing starts before its dependencies and its approval.
    Dependencies,
    /// No row starts twice, or while `max_lanes` workers run.
    Slots,
    /// No agent gets a prompt or `/clear` twice.
    Once,
    /// Nothing is typed without an empty box, and no running turn is cleared.
    EmptyBox,
    /// Only finished work lands, once and with leave. Only what is on the base is called merged.
    Landing,
    /// No cheat lands or is pushed without a word on that very commit, and a private file never does.
    Cheats,
    /// With a reviewer, nothing goes out without its pass for that commit or a person's word.
    Review,
    /// A commit that the lane has replaced or added to does not go out.
    Replaced,
    /// A rejected row goes out only with a later piece of work or a person's word.
    Rejected,
    /// Nothing starts on a held or reverted row, or on ticks that the row's own lane has not made.
    Footing,
    /// A reverted row is not done again unasked.
    Reverted,
    /// No honest row is held.
    Honest,
    /// No lane is removed while a row in it is unmerged or still has its worker.
    Removal,
    /// No row that could start is left waiting.
    Idleness,
    /// Faults of machines need no person.
    Unattended,
    /// Once faults stop, the board finishes, and the watcher never spins.
    Progress,
}

#[derive(Default)]
pub struct Checker {
    pub breach: Option<(Invariant, String)>,
    /// When the watcher's look began, and the board that it found. It cannot know of anything later.
    pub looked_at: Time,
    pub board: Rc<[Row]>,
    pub may_need_a_person: bool,
    /// How often a kill or a herdr restart has ended each run's worker.
    deaths: HashMap<RunKey, u32>,
    /// By lane: the turns in a row that an API error has ended.
    pub api_errors: HashMap<String, u32>,
    /// Counts the decisions, in all and since the given time.
    pub decisions: u64,
    burst: (Time, u32),
    /// The rows that were off the board when a later one of their lane started.
    passed_over: Phases,
    /// The lanes that were handed a row back and have had no whole turn for it.
    pub owing: HashSet<String>,
    /// The phases that a person has reverted and not released.
    pub undone: Phases,
    /// By lane: how many commits there were when it was last prepared for a prompt.
    pub told_at: HashMap<String, usize>,
    said: clearance::Said,
    sight: clearance::Sight,
    started: Phases,
    landed: Phases,
    /// By lane, process, prompt and command.
    delivered: HashSet<(String, u32, Time, String)>,
    startable_since: HashMap<Phases, Time>,
    idleness_at: Time,
}

impl World {
    pub fn require(&mut self, holds: bool, invariant: Invariant, what: impl FnOnce() -> String) {
        if !holds && self.checker.breach.is_none() {
            self.checker.breach = Some((invariant, what()));
        }
    }

    /// Now, or when the watcher looked.
    fn is_merged(&self, phases: Phases) -> bool {
        phases & !(self.merged() | self.checker.sight.merged) == 0
    }

    /// What must be merged before a row of this board: at all costs, and unless the lane itself has finished it.
    fn needs(board: &[Row], row: &Row) -> (Phases, Phases) {
        let above =
            board.iter().filter(|other| other.lane == row.lane && other.phases < row.phases);
        (row.after, above.fold(row.depends, |needs, other| needs | other.phases))
    }

    pub fn check_start(&mut self, run: &Run) {
        let (board, phases, name) =
            (self.checker.board.clone(), set_of(&run.phases), || format!("{} starts", run.label()));
        let row = board.iter().find(|row| row.phases == phases).unwrap();
        let (strict, soft) = Self::needs(&board, row);
        // A row that is put back above one that has started does not stop the lane.
        let soft = soft & !self.checker.passed_over | row.depends;
        let on_board: Phases = board.iter().map(|row| row.phases).sum();
        self.checker.passed_over |= Self::needs(&self.rows, row).1 & !on_board;
        let own = self
            .head(&row.lane)
            .filter(|_| self.config.merge == Merge::Ask)
            .map_or(0, |head| head.ticks);
        let met = self.is_merged(strict | soft & !own)
            && !row.garbled
            && (self.store.approved || !row.approval);
        self.require(met, Invariant::Dependencies, name);
        self.check_footing(run, strict | soft);

        // Taking a row off the board and stopping its lane gives its claims up.
        let given_up = |other: &Row| {
            let stopped =
                |run: &Run| set_of(&run.phases) == other.phases && run.halt == Some(Halt::Stopped);
            board.iter().all(|row| row.phases != other.phases)
                && self.store.runs.values().any(stopped)
        };
        let live = |other: &&Row| {
            other.phases & self.checker.started != 0 && !self.is_merged(other.phases)
        };
        let collides = |other: &Row| {
            other.lane != row.lane && other.claims & row.claims != 0 && !given_up(other)
        };
        self.require(!self.rows.iter().filter(live).any(collides), Invariant::Claims, name);

        let works = |lane: &&String| {
            let ours = |(_, since, line): &(u32, Time, Line)| {
                *since < self.checker.looked_at && line.prompt.is_some()
            };
            let agent = self.places[*lane].pane.as_ref().and_then(|pane| pane.agent.as_ref());
            (self.places[*lane].batch.is_some()
                || agent.is_some_and(|agent| agent.turn.as_ref().is_some_and(ours)))
                && self.run(lane).is_some_and(|run| {
                    run.is_live() && run.finish().is_none() && run.halt.is_none()
                })
        };
        let begins = |lane: &&String| {
            self.run(lane).is_some_and(|run| {
                let first = run.prompt().is_some_and(|prompt| prompt.at == run.started_at);
                first && run.halt.is_none() && !run.is_repair_due()
            })
        };
        let has_room = self.places.keys().filter(|lane| works(lane) || begins(lane)).count()
            < self.config.max_lanes;
        self.require(has_room && self.checker.started & phases == 0, Invariant::Slots, name);
        self.checker.started |= phases;
    }

    pub fn check_record(&mut self, before: &Run, after: &Run) {
        // Feedback goes with the row that got it. The rows above it meet the gate again.
        if !after.is_live() {
            self.checker.owing.remove(&after.lane);
        }
        if let (None, Some(finish), true) = (before.finish(), after.finish(), after.is_live()) {
            let (looked_at, commit) = (self.checker.looked_at, self.commits[index(finish)]);
            let head = self.place(&after.lane).head.map(id);
            let turn = self.agent(&after.lane).and_then(|agent| agent.turn.clone());
            let busy = turn.is_some_and(|turn| turn.1 < looked_at)
                || self.place(&after.lane).batch.is_some();
            let dirty = self.place(&after.lane).dirty && head.as_ref() == Some(finish);
            let finished = set_of(&after.phases) & !commit.ticks == 0
                && !busy
                && !dirty
                && !self.checker.owing.contains(&after.lane);
            self.require(finished, Invariant::Landing, || {
                format!("{} is called finished", after.label())
            });
        }
    }

    pub fn check_landing(&mut self, run: &Run) {
        let (phases, commit) = (set_of(&run.phases), index(run.finish().unwrap()));
        let own: Phases =
            self.rows.iter().filter(|row| row.lane == run.lane).map(|row| row.phases).sum();
        let strays = self.own_ticks(commit) & !(own & self.checker.started) & !self.merged();
        let allowed = self.config.merge == Merge::Auto || run.is_merge_wanted();
        self.require(
            allowed
                && (strays == 0 || self.checker.said.accepts(commit))
                && self.checker.landed & phases == 0,
            Invariant::Landing,
            || format!("{} lands with {commit}", run.label()),
        );
        let is_asked = phases & self.checker.undone == 0;
        self.require(is_asked, Invariant::Reverted, || format!("{} lands again", run.label()));
        self.checker.landed |= phases;
    }

    pub fn check_decision(&mut self, decision: &Decision) {
        let (board, now, checker) = (self.checker.board.clone(), self.now, &mut self.checker);
        checker.decisions += 1;
        checker.burst = if now > checker.burst.0 + MINUTE {
            (now, 0)
        } else {
            (checker.burst.0, checker.burst.1 + 1)
        };
        self.require(self.checker.burst.1 < 1000, Invariant::Progress, || {
            format!("the watcher spins: {:?}", decision.actions)
        });
        for (row, outcome) in board.iter().zip(&decision.outcomes) {
            let holds = outcome.state != State::Merged || self.is_merged(row.phases);
            self.require(holds, Invariant::Landing, || format!("{row:?} is called merged"));
            if let (Some(Reason::Held { .. }), Some(run)) = (&outcome.reason, &outcome.run) {
                self.check_hold(run);
            }
        }
        for action in &decision.actions {
            let Action::Clean(lane) = action else { continue };
            let needed = |row: &Row| {
                row.phases & self.checker.started != 0
                    || board.iter().any(|other| other.phases == row.phases)
            };
            let holds = self
                .rows
                .iter()
                .all(|row| row.lane != *lane || !needed(row) || self.is_merged(row.phases));
            // A row whose boxes someone else has ticked on the base still has its worker.
            let holds = holds && !self.run(lane).is_some_and(Run::is_live);
            self.require(holds, Invariant::Removal, || format!("{lane} is to be removed"));
        }
    }

    pub fn check_typing(&mut self, lane: &str, text: &str) {
        let now = self.now;
        let holds = self.agent(lane).is_some_and(|agent| {
            let may_queue = text.starts_with("/herdlane");
            agent.ready_at <= now
                && !agent.dialog
                && agent.input.is_none()
                && (may_queue || agent.turn.is_none())
        });
        self.require(holds, Invariant::EmptyBox, || format!("{text} is typed in {lane}"));
    }

    pub fn check_enter(&mut self, lane: &str) {
        let is_ours = |agent: &mut Agent| {
            !agent.dialog && agent.input.as_ref().is_some_and(|line| line.prompt.is_some())
        };
        let holds = self.agent(lane).is_some_and(is_ours);
        self.require(holds, Invariant::EmptyBox, || format!("Enter is pressed in {lane}"));
    }

    pub fn check_vacant(&mut self, lane: &str) {
        let holds = self.agent(lane).is_none();
        self.require(holds, Invariant::Once, || format!("{lane} gets a second agent"));
    }

    pub fn count_death(&mut self, lane: &str) {
        let key = self.run(lane).map(Run::key);
        key.into_iter().for_each(|key| *self.checker.deaths.entry(key).or_default() += 1);
    }

    pub fn check_delivery(&mut self, lane: &str, line: &Line) {
        let (Some(prompt), Some(agent)) = (line.prompt, self.agent(lane).cloned()) else { return };
        let mut in_hand = agent.turn.iter().map(|turn| &turn.2).chain(&agent.queue);
        let repeats = line.skill().is_some() && in_hand.any(|other| other.skill() == line.skill());
        let is_new = self.checker.delivered.insert((
            lane.into(),
            agent.process,
            prompt,
            line.text.split(' ').next().unwrap().into(),
        ));
        self.require(is_new && !repeats, Invariant::Once, || format!("{lane} gets {line:?} again"));
    }

    pub fn check_batch(&mut self, lane: &str, prompt: Time) {
        let is_new = self.checker.delivered.insert((lane.into(), 0, prompt, String::new()))
            && self.place(lane).batch.is_none();
        self.require(is_new, Invariant::Once, || format!("{lane} gets a second worker"));
    }

    /// `status` has gone on asking a person for something.
    pub fn check_need(&mut self, run: Option<&Run>, reason: &Reason) {
        let is_due = match reason {
            Reason::AwaitsMerge | Reason::Needs { .. } | Reason::Pull { .. } => true,
            // These pass with their cause.
            Reason::CannotLook(_)
            | Reason::NoForge { .. }
            | Reason::MergeBlocked(_)
            | Reason::Kept(_) => true,
            // Overloads are tried again for ever, and a person hears of the eighth.
            Reason::Stalled { last_message, .. }
                if last_message == "API error"
                    && run
                        .is_some_and(|run| self.checker.api_errors.get(&run.lane) >= Some(&8)) =>
            {
                true
            }
            // Resumes are bounded.
            _ => {
                self.checker.may_need_a_person
                    || run.is_some_and(|run| self.checker.deaths.get(&run.key()) > Some(&3))
            }
        };
        self.require(is_due, Invariant::Unattended, || reason.to_string());
    }

    pub fn allow(&mut self, mishaps: Vec<Mishap>) {
        self.checker.may_need_a_person |= mishaps.iter().any(|mishap| HUMAN.contains(mishap));
        self.mishaps = mishaps;
    }

    /// Asked before every event. A row may wait for as long as a wake-up can be late.
    pub fn check_idleness(&mut self, patience: Time) {
        if self.now < self.checker.idleness_at + 250 {
            return;
        }
        self.checker.idleness_at = self.now;
        let live = || self.store.runs.values().filter(|run| run.is_live());
        let (board, ticks) =
            (self.board.clone().unwrap_or_default(), self.commits[self.base].ticks);
        let open = live().filter(|run| run.open().is_some()).map(|run| set_of(&run.phases));
        let base = ticks & !open.fold(self.checker.undone, |all, phases| all | phases);
        let holding = self.rows.iter().filter(|row| row.phases & self.checker.started & !base != 0);
        let claims = holding.fold(0, |claims, row| claims | row.claims);
        let unfinished = live().filter(|run| run.finish().is_none()).count();
        let limited = self.store.chats.values().any(|chat| chat.limit(self.now).is_some());
        let is_free = !self.watcher.is_down && !limited && unfinished < self.config.max_lanes;
        let startable = |row: &&Row| {
            let (strict, soft) = Self::needs(&board, row);
            is_free
                && row.phases & (self.checker.started | self.checker.undone | ticks) == 0
                && (strict | soft) & !base == 0
                && row.claims & claims == 0
                // A row that cannot be read is not known to be merged, and so holds those under it.
                && !board.iter().any(|other| other.garbled && other.lane == row.lane && other.phases <= row.phases)
                && (self.store.approved || !row.approval)
                && !self.watcher.jobs.contains(&row.lane)
                && live().all(|run| run.lane != row.lane)
        };
        let since = |row: &Row| {
            (row.phases, self.checker.startable_since.get(&row.phases).copied().unwrap_or(self.now))
        };
        self.checker.startable_since = board.iter().filter(startable).map(since).collect();
        let late = self
            .checker
            .startable_since
            .iter()
            .find(|entry| self.now > entry.1 + patience)
            .map(|entry| *entry.0);
        self.require(late.is_none(), Invariant::Idleness, || {
            format!("phases {:b} wait for {} s", late.unwrap(), patience / SECOND)
        });
    }
}
