//! Everything that outlives a watcher: git, the store, the panes and the forge.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use herdlane::commit::CommitId;
use herdlane::config::{Config, Merge};
use herdlane::lane::{Chat, Event, Lane, Run, RunKey, Time};
use herdlane::pull::{Contact, PullRequest};

use crate::agent::Pane;
use crate::checker::Checker;
use crate::clock::{Agenda, Dice, Sim};
use crate::mishaps::Mishap;
use crate::project::{Phases, Row};
use crate::watcher::Watcher;

pub const START: Time = 1_000_000;

/// Its id is its place in `World::commits`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Commit {
    pub ticks: Phases,
    /// The base's ticks when it was last taken in.
    pub forked: Phases,
    /// How many pieces of its lane's work it holds.
    pub made: u32,
}

/// What there is of a lane, whatever its records say.
#[derive(Default)]
pub struct Place {
    /// `None` without a worktree.
    pub head: Option<usize>,
    pub dirty: bool,
    /// How many pieces of its work the base holds.
    pub landed: u32,
    pub pane: Option<Pane>,
    /// The batch worker's process.
    pub batch: Option<u32>,
    /// That of its pane's lock.
    pub note: String,
}

#[derive(Clone, Default)]
pub struct Store {
    pub runs: BTreeMap<RunKey, Run>,
    pub lanes: BTreeMap<String, Lane>,
    pub chats: BTreeMap<String, Chat>,
    pub approved: bool,
    pub contact: Contact,
}

pub struct World {
    pub itself: Weak<RefCell<World>>,
    pub now: Time,
    pub dice: Dice,
    pub agenda: Agenda,
    pub config: Arc<Config>,
    /// Every row of the plan, and the board as it stands. `None` while its file is missing.
    pub rows: Rc<[Row]>,
    pub board: Option<Rc<[Row]>>,
    pub commits: Vec<Commit>,
    /// The base here and on the forge. They differ only under `merge: pr`.
    pub base: usize,
    pub upstream: usize,
    /// With their lanes.
    pub pulls: Vec<(String, PullRequest)>,
    pub places: BTreeMap<String, Place>,
    pub store: Store,
    pub watcher: Watcher,
    pub herdr_is_up: bool,
    pub offline_until: Time,
    pub limited_until: Time,
    /// Numbers processes, chats and turns.
    pub serial: u32,
    /// What may go wrong. Emptied when the faults stop.
    pub mishaps: Vec<Mishap>,
    pub struck: u64,
    pub checker: Checker,
    /// What happened, if someone wants to read that.
    pub story: Option<Vec<String>>,
}

impl World {
    pub fn create(dice: Dice, rows: Vec<Row>, config: Config) -> Sim {
        let rows: Rc<[Row]> = rows.into();
        let world = |itself: &Weak<_>| Self {
            itself: itself.clone(),
            now: START,
            dice,
            agenda: Agenda::default(),
            config: config.into(),
            places: rows.iter().map(|row| (row.lane.clone(), Place::default())).collect(),
            board: Some(rows.clone()),
            rows,
            commits: vec![Commit::default()],
            base: 0,
            upstream: 0,
            pulls: Vec::new(),
            store: Store::default(),
            watcher: Watcher::default(),
            herdr_is_up: true,
            offline_until: 0,
            limited_until: 0,
            serial: 0,
            mishaps: Vec::new(),
            struck: 0,
            checker: Checker::default(),
            story: None,
        };
        Sim(Rc::new_cyclic(|itself| RefCell::new(world(itself))))
    }

    pub fn tell(&mut self, what: std::fmt::Arguments) {
        if let Some(story) = &mut self.story {
            story.push(format!("{:>8} {what}", self.now - START));
        }
    }

    pub fn number(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    pub fn is_batch(&self) -> bool {
        !self.config.agent.command.is_empty()
    }

    pub fn place(&mut self, lane: &str) -> &mut Place {
        self.places.get_mut(lane).unwrap()
    }

    pub fn head(&self, lane: &str) -> Option<Commit> {
        Some(self.commits[self.places[lane].head?])
    }

    pub fn commit(&mut self, lane: &str, change: impl FnOnce(&mut Commit)) {
        let made = self.places[lane].landed;
        let mut commit = self.head(lane).unwrap_or(Commit { made, ..Commit::default() });
        change(&mut commit);
        self.tell(format_args!("{lane}: commit {} {commit:?}", self.commits.len()));
        self.place(lane).head = Some(self.commits.len());
        self.commits.push(commit);
    }

    /// The phases that are ticked on the base, whether or not the watcher can know.
    pub fn merged(&self) -> Phases {
        self.commits[self.upstream].ticks
    }

    pub fn merge(&mut self, lane: &str, commit: Commit) {
        let place = self.place(lane);
        place.landed = place.landed.max(commit.made);
        self.tell(format_args!("{lane}: merged {commit:?}"));
        self.commits.push(Commit { ticks: self.merged() | commit.ticks, ..Commit::default() });
        self.upstream = self.commits.len() - 1;
        if self.config.merge != Merge::Pr {
            self.base = self.upstream;
            self.notice(150);
        }
    }

    /// The lane's newest unmerged run, else its newest.
    pub fn run(&self, lane: &str) -> Option<&Run> {
        self.store.runs.values().filter(|run| run.lane == lane).max_by_key(|run| run.is_live())
    }

    pub fn apply(&mut self, run: &Run, event: Event) {
        self.apply_to(&run.key(), event);
    }

    pub fn apply_to(&mut self, key: &RunKey, event: Event) {
        self.tell(format_args!("{key}: {event:?}"));
        let run = self.store.runs.get_mut(key).unwrap();
        *run = run.apply(event, self.now);
    }

    /// Returns the lane's commit.
    pub fn take_in(&mut self, lane: &str) -> CommitId {
        let base = self.commits[self.base].ticks;
        if self.head(lane).is_none_or(|head| head.forked != base) {
            self.commit(lane, |commit| (commit.ticks, commit.forked) = (commit.ticks | base, base));
        }
        id(self.place(lane).head.unwrap())
    }
}

pub fn id(commit: usize) -> CommitId {
    commit.to_string().into()
}
