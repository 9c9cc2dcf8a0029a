//! Everything that outlives a watcher: git, the store, the panes and the forge.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use herdlane::config::Config;
use herdlane::lane::{Chat, Event, Events, FindingKind, Lane, Run, RunKey, Time};
use herdlane::pull::{Contact, PullRequest};

use crate::agent::Pane;
use crate::checker::Checker;
use crate::clock::{Agenda, Dice, Sim};
use crate::git::Commit;
use crate::mishaps::Mishap;
use crate::project::Row;
use crate::watcher::Watcher;

pub const START: Time = 1_000_000;

/// What there is of a lane, whatever its records say.
#[derive(Default)]
pub struct Place {
    /// `None` without a worktree.
    pub head: Option<usize>,
    pub dirty: bool,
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
    pub cheats: Vec<FindingKind>,
    /// The runs whose merge a commit on the base says that it reverts.
    pub reverted: Vec<RunKey>,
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
            cheats: Vec::new(),
            reverted: Vec::new(),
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

    /// Oldest first.
    pub fn runs(&self, lane: &str) -> Vec<Run> {
        self.store.runs.values().filter(|run| run.lane == lane).cloned().collect()
    }

    /// The lane's newest unmerged run, else its newest.
    pub fn run(&self, lane: &str) -> Option<&Run> {
        self.store.runs.values().filter(|run| run.lane == lane).max_by_key(|run| run.is_live())
    }

    pub fn apply(&mut self, run: &Run, event: Event) {
        self.apply_to(&run.key(), event);
    }

    fn apply_to(&mut self, key: &RunKey, event: Event) {
        self.tell(format_args!("{key}: {event:?}"));
        let run = self.store.runs.get_mut(key).unwrap();
        *run = run.apply(event, self.now);
    }

    pub fn apply_all(&mut self, events: Events) {
        for (key, event) in events {
            if matches!(event, Event::SentBack { .. } | Event::Found { .. } | Event::Rejected(_)) {
                self.checker.owing.insert(self.store.runs[&key].lane.clone());
            }
            self.apply_to(&key, event);
        }
    }
}
