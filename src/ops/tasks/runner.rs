//! The loop over a plan's tasks: pick one, have it carried out, tick it.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::PathBuf;

use super::job::Job;
use super::{Tell, Tracker, rows};
use crate::claude::agents::Agents;
use crate::document::tasks::{CommitMessage, InjectionMode, Mark, Notes, Settings, Task};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::lane::{Lane, Run, TaskRun};
use crate::ops::{Repo, child};
use crate::store::Store;
use crate::sys::Lock;
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub inject: Option<InjectionMode>,
    /// For tasks that name no model and no agent.
    pub model: Option<String>,
    /// How long to wait for checks, in milliseconds. Zero: not at all.
    pub ci_timeout: i64,
    pub ci_attempts: u32,
}

pub struct Runner<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    /// Where the work is done.
    pub git: Git,
    pub branch: String,
    pub row: Option<(&'a Lane, &'a Run)>,
    pub path: String,
    pub stub: String,
    /// Of its `TaskRun`.
    pub key: String,
    pub home: PathBuf,
    pub log: PathBuf,
    pub settings: Settings,
    pub options: Options,
    pub notes: RefCell<Notes>,
    /// Optional prerequisites that failed.
    pub missing: Vec<String>,
    pub tell: Tell<'a>,
    _locks: [Lock; 2],
}

impl<'a> Runner<'a> {
    pub fn new(
        repo: &'a Repo,
        store: &'a Store,
        path: &str,
        row: Option<(&'a Lane, &'a Run)>,
        options: Options,
        tell: Tell<'a>,
    ) -> Result<Self> {
        let tracker = Tracker::read(repo, path)?;
        let git = Git::at(row.map_or(repo.checkout(), |(lane, _)| &lane.worktree));
        let folder = git.folder.to_string_lossy();
        let (home, plan) =
            super::occupy(repo, &tracker.key(repo), format!("{path} is already running"))?;
        let (_, place) =
            super::occupy(repo, &folder, format!("another plan is running in {folder}"))?;
        let log = row
            .map_or(home.join("agent.log"), |(lane, _)| repo.lane_file(&lane.name, "worker.log"));
        let branch = row.map(|(lane, _)| lane.branch.clone()).or(git.current_branch()?);
        Ok(Self {
            branch: branch.ok_or_else(|| {
                Error::new("the checkout is on no branch").next("switch to one with `git switch`")
            })?,
            key: row.map_or_else(|| tracker.key(repo), |(_, run)| run.key()),
            notes: super::notes(&super::reports(store, &tracker.stub)?).into(),
            settings: super::settings(repo)?,
            path: path.into(),
            stub: tracker.stub,
            missing: Vec::new(),
            repo,
            store,
            git,
            row,
            home,
            log,
            options,
            tell,
            _locks: [plan, place],
        })
    }

    pub fn tell(&self, line: impl Display) {
        (self.tell)(&line.to_string());
    }

    /// As it stands now: people edit plans while they run.
    pub fn tracker(&self) -> Result<Tracker> {
        match self.row {
            Some((_, run)) => rows::in_lane(self.repo, self.store, run),
            None => Ok(Tracker::read(self.repo, &self.path)?),
        }
    }

    pub fn next<'t>(&self, tracker: &'t Tracker) -> Option<&'t Task> {
        let plan = &tracker.list.plan;
        plan.next_among(|task| {
            self.row.is_none_or(|(_, run)| run.phases.contains(&plan.phase_of(task)))
        })
    }

    pub fn agents(&self) -> Agents {
        Agents::find(&self.repo.env.claude_home, &self.git.folder)
    }

    /// Refuses a plan that cannot run as written, and probes its prerequisites.
    pub fn prepare(&mut self) -> Result<()> {
        let tracker = self.tracker()?;
        let (list, agents) = (&tracker.list, self.agents());
        let errors: Vec<_> = list.plan.obstacles().into_iter().chain(list.emptiness()).collect();
        super::refuse(&errors)?;
        let warnings = list.plan.problems().into_iter().take(20).chain(tracker.staleness());
        warnings.for_each(|warning| self.tell(format_args!("warning: {warning}")));
        if self.next(&tracker).is_some() {
            let known = |name: &str| agents.has(name) || !self.repo.config.agent.command.is_empty();
            super::refuse(&list.plan.unknown_agents(&list.source, known))?;
            child::require_agent(self.repo)?;
            self.missing = self.probe(&tracker)?;
        }
        Ok(())
    }

    /// Runs the open tasks, and fails at the first that is blocked. That first task gets `message`.
    pub fn work(&self, mut message: Option<&str>) -> Result<()> {
        loop {
            let tracker = self.tracker()?;
            let Some(task) = self.next(&tracker) else { return Ok(()) };
            super::refuse(&tracker.list.plan.obstacles())?;
            let (done, total) = tracker.list.plan.progress();
            self.tell(format_args!("[{}/{total}] {}", done + 1, text::line(&task.text, 200)));
            let CommitMessage { subject, body } = CommitMessage::new(task);
            let (commit, message) = (format!("{subject}\n\n{body}\n"), message.take());
            let job = Job { task: Some(task), text: &task.text, message, commit, flaw: &|| None };
            let blocker = self.editing(|attempt| self.carry_out(&job, attempt))?;
            self.mark(task, blocker.clone().map_or(Mark::Done, Mark::Blocked))?;
            if let Some(why) = blocker {
                let (place, name) = (&tracker.list.source.file, text::line(&task.text, 80));
                return Err(Error::new(format!(
                    "{place}:{}: “{name}” is blocked: {why}",
                    task.line
                ))
                .next("deal with that and run the plan again; this task goes first"));
            }
        }
    }

    fn mark(&self, task: &Task, mark: Mark) -> Result<()> {
        let marks = [(task.key(), mark)].into();
        if self.row.is_none() {
            self.tracker()?.write(self.repo, self.store, &marks)?;
        }
        self.store.update(&self.key, |record: &mut TaskRun| {
            record.marks.extend(marks.into_iter().filter(|_| self.row.is_some()));
            (record.outcome, record.branch) = (None, Some(self.branch.clone()));
        })?;
        self.repo.ring();
        Ok(())
    }

    /// Names the bugs that agents saw and left.
    pub fn list_bugs(&self) {
        self.notes.borrow().out_of_scope_bugs.iter().for_each(|bug| self.tell(bug));
    }
}
