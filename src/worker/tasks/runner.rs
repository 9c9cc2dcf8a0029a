//! What a task plan's worker knows throughout.

use std::cell::RefCell;

use signal_hook::consts::SIGTERM;

use crate::document::tasks::{InjectionMode, Notes, Settings};
use crate::error::Result;
use crate::git::Git;
use crate::lane::{Halt, Lane, Run, TaskRun};
use crate::plans::tasks::{Tracker, find, reports, rows};
use crate::repo::Repo;
use crate::store::Store;
use crate::worker::child::Ended;
use crate::worker::log::Log;

pub struct Runner<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub lane: &'a Lane,
    pub run: &'a Run,
    pub log: &'a Log,
    /// The lane's worktree.
    pub git: Git,
    pub stub: String,
    pub settings: Settings,
    pub inject: InjectionMode,
    pub notes: RefCell<Notes>,
    /// Optional prerequisites that failed.
    pub missing: Vec<String>,
}

impl<'a> Runner<'a> {
    pub fn new(
        repo: &'a Repo,
        store: &'a Store,
        lane: &'a Lane,
        run: &'a Run,
        log: &'a Log,
    ) -> Result<Self> {
        let (stub, settings) = (Tracker::read(repo, &run.plan)?.stub, find::settings(repo)?);
        let chosen = store.watch(&run.board)?.tasks.and_then(|tasks| tasks.inject);
        Ok(Self {
            git: Git::at(&lane.worktree),
            inject: chosen.unwrap_or(settings.inject()),
            notes: reports::notes(&reports::of(store, &stub)?).into(),
            missing: Vec::new(),
            repo,
            store,
            lane,
            run,
            log,
            stub,
            settings,
        })
    }

    /// As it stands now: people edit plans while they run.
    pub fn tracker(&self) -> Result<Tracker> {
        rows::in_lane(self.repo, self.store, self.run)
    }

    /// Whether `stop` or `restart` has cut the agent off, which says nothing of its task.
    pub fn was_stopped(&self, agent: &Ended) -> Result<bool> {
        let halt = self.store.get::<Run>(&self.run.key())?.and_then(|run| run.halt);
        Ok(halt == Some(Halt::Stopped) || agent.code == 128 + SIGTERM)
    }

    pub fn record(&self) -> Result<TaskRun> {
        Ok(self.store.get(&self.run.key())?.unwrap_or_default())
    }

    pub fn note(&self, change: impl FnOnce(&mut TaskRun)) -> Result<()> {
        self.store.update_or_add(&self.run.key(), change).map(drop)
    }
}
