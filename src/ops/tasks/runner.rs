//! The loop over a plan's tasks: run the agent, store its report, commit, tick.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::PathBuf;

use serde_json::json;

use super::agent::Agent;
use super::{Tell, Tracker, rows};
use crate::claude::agents::Agents;
use crate::claude::print;
use crate::document::Source;
use crate::document::tasks::{
    CommitMessage, Injection, InjectionMode, Mark, Notes, Report, Routing, Settings, Status, Task,
};
use crate::error::{Error, Result};
use crate::git::{self, Git};
use crate::lane::{Attempt, Lane, Run, TaskOutcome, TaskReport, TaskRun};
use crate::ops::{Repo, child};
use crate::store::Store;
use crate::sys::{self, Lock, files};
use crate::{kit, text};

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
    missing: Vec<String>,
    tell: Tell<'a>,
    _locks: [Lock; 2],
}

/// One agent run and its commit.
pub struct Job<'a> {
    /// The plan's task, unless this is a repair or a merge.
    pub task: Option<&'a Task>,
    pub text: &'a str,
    pub message: Option<&'a str>,
    pub commit: String,
    /// Why the result must not be committed, if so.
    pub flaw: &'a dyn Fn() -> Option<String>,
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
        let home_of = |name: &str| repo.home().join("tasks").join(files::name_for(name));
        let take = |name: &str, busy: String| {
            Lock::take(&home_of(name).with_extension("lock"))?.ok_or_else(|| {
                Error::new(busy).next("wait for it; a board runs plans side by side")
            })
        };
        let (home, folder) = (home_of(&tracker.key(repo)), git.folder.to_string_lossy());
        let _locks = [
            take(&tracker.key(repo), format!("{path} is already running"))?,
            take(&folder, format!("another plan is running in {folder}"))?,
        ];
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
            _locks,
        })
    }

    pub fn tell(&self, line: impl Display) {
        (self.tell)(&line.to_string());
    }

    /// As it stands now: people edit plans while they run.
    pub fn tracker(&self) -> Result<Tracker> {
        match self.row {
            Some((_, run)) => rows::in_lane(self.repo, self.store, run),
            None => Tracker::read(self.repo, &self.path),
        }
    }

    pub fn next<'t>(&self, tracker: &'t Tracker) -> Option<&'t Task> {
        let plan = &tracker.list.plan;
        plan.next_among(|task| {
            self.row.is_none_or(|(_, run)| run.phases.contains(&plan.phase_of(task)))
        })
    }

    fn agents(&self) -> Agents {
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

    /// The blocker, if any. An agent whose report was stored before a kill is not run again.
    pub fn carry_out(&self, job: &Job, attempt: &mut Attempt) -> Result<Option<String>> {
        let key = job.task.map(Task::key);
        let known = self.store.get::<TaskRun>(&self.key)?.and_then(|record| record.outcome);
        let blocker = match known.filter(|outcome| Some(&outcome.task) == key.as_ref()) {
            Some(outcome) => outcome.blocker,
            None => match self.consult(job, attempt)? {
                Ok(blocker) => blocker,
                Err(why) => return Ok(Some(why)),
            },
        };
        if job.task.is_none() && blocker.is_some() {
            return Ok(blocker);
        }
        match self.commit(attempt, &job.commit) {
            Ok(true) => self.tell(format_args!("    committed {}", git::short(&self.git.head()?))),
            Ok(false) => self.tell("    nothing to commit"),
            Err(error) => return Ok(Some(format!("the commit was refused: {error}"))),
        }
        Ok(blocker)
    }

    /// `Err`: why the run's changes stay uncommitted. `Ok`: they are committed, blocked or not.
    fn consult(&self, job: &Job, attempt: &mut Attempt) -> Result<Result<Option<String>, String>> {
        let sets_effort =
            job.task.and_then(Task::agent).is_some_and(|it| self.agents().sets_effort(it));
        let mut routing = job.task.map(|task| task.routing(sets_effort)).unwrap_or_default();
        if routing.agent.is_none() {
            routing.model = routing.model.or(self.options.model.as_deref());
        }
        self.announce(&routing);
        self.name_theirs(attempt);
        let Self { repo, store, row, tell, .. } = *self;
        let (prompt, began) = (self.prompt(job, attempt)?, sys::now());
        let agent = Agent { repo, store, row, log: &self.log, tell };
        let answer = agent.ask(&prompt, &routing, &print::NO_COMMITS.map(String::from))?;
        let denials = answer.denials.map(|denials| format!(" ({denials})")).unwrap_or_default();
        self.tell(format_args!(
            "    ran {} for ${:.2}{denials}",
            text::span(sys::now() - began),
            answer.cost
        ));
        let text = match answer.text {
            Ok(text) => text,
            Err(why) => return self.cede(attempt, &[]).map(|()| Err(why + &denials)),
        };

        let report = Report::read(&Source::new("the report", text.as_str()));
        let before = attempt.theirs.len();
        self.cede(attempt, report.body.as_ref().map_or(&[], |body| &body.not_mine))?;
        if attempt.theirs.len() > before {
            self.name_theirs(attempt);
        }
        report
            .issues
            .iter()
            .for_each(|it| self.tell(format_args!("    report: {}", it.problem.message)));
        let blocker = report.blocker().map(|why| why + &denials);
        let hindrance = match &report.body {
            Ok(_) if blocker.is_none() && !denials.is_empty() && self.left(attempt)?.is_empty() => {
                Some(format!("the report says done, but nothing has changed{denials}"))
            }
            Ok(_) => self.entangled(attempt).or_else(job.flaw),
            Err(_) => blocker.clone(),
        };
        let task = job.task.map(Task::key).unwrap_or_default();
        report.body.iter().for_each(|body| self.notes.borrow_mut().add(&task, body));
        let outcome = TaskOutcome { task: task.clone(), blocker: blocker.clone() };
        let outcome = (job.task.is_some() && hindrance.is_none()).then_some(outcome);
        store.atomically(|| {
            store.put(&format!("{}@{began:015}", self.stub), &TaskReport { task, text })?;
            store.update(&self.key, |record: &mut TaskRun| {
                (record.outcome, record.attempt) = (outcome, Some(attempt.clone()));
            })
        })?;
        Ok(hindrance.map_or(Ok(blocker), Err))
    }

    fn announce(&self, routing: &Routing) {
        let flags = print::routing_flags(routing).join(" ");
        match &routing.outranked[..] {
            _ if flags.is_empty() => {}
            [] => self.tell(format_args!("    {flags}")),
            keys => self.tell(format_args!("    {flags} (the agent outranks {})", keys.join(", "))),
        }
    }

    fn name_theirs(&self, attempt: &Attempt) {
        if !attempt.theirs.is_empty() {
            let paths: Vec<_> = attempt.theirs.keys().collect();
            self.tell(format_args!("    your edits stay uncommitted: {}", text::some(&paths)));
        }
    }

    fn prompt(&self, job: &Job, attempt: &Attempt) -> Result<String> {
        let Tracker { plan, list, .. } = self.tracker()?;
        let injected = match (job.task, self.options.inject.unwrap_or(self.settings.inject())) {
            (None, _) | (_, InjectionMode::Full) => plan.source.text,
            (Some(task), mode) => Injection::new(mode, &list.source, &list.plan, task).text,
        };
        let blocked = job.task.filter(|task| task.status == Status::Blocked);
        kit::tasks::work(&json!({
            "task": job.text,
            "is_task": job.task.is_some(),
            "blocker": blocked.and_then(|task| task.blocker.as_ref()),
            "unfinished": attempt.resumes,
            "message": job.message,
            "port": self.row.and_then(|(lane, _)| lane.port),
            "theirs": attempt.theirs.keys().take(100).map(String::as_str).collect::<Vec<_>>().join(", "),
            "is_shared": self.row.is_none(),
            "missing": self.missing,
            "instructions": self.repo.source("PROMPT.md")?.map(|source| source.text),
            "findings": self.notes.borrow().findings_for_prompt(),
            "plan": injected,
        }))
    }

    /// Names the bugs that agents saw and left.
    pub fn list_bugs(&self) {
        self.notes.borrow().out_of_scope_bugs.iter().for_each(|bug| self.tell(bug));
    }
}
