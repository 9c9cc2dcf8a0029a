//! One agent run for a task, a repair or a merge: its prompt, its report and its commit.

use serde_json::json;

use super::Tracker;
use super::agent::Agent;
use super::runner::Runner;
use crate::claude::print;
use crate::document::Source;
use crate::document::tasks::{InjectionMode, Report, Routing, Status, Task, excerpt};
use crate::error::Result;
use crate::lane::{Attempt, TaskOutcome, TaskReport, TaskRun};
use crate::{git, kit, sys, text};

pub struct Job<'a> {
    /// The plan's task, unless this is a repair or a merge.
    pub task: Option<&'a Task>,
    pub text: &'a str,
    pub message: Option<&'a str>,
    pub commit: String,
    /// Why the result must not be committed, if so.
    pub flaw: &'a dyn Fn() -> Option<String>,
}

impl Runner<'_> {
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
        if self.row.is_none() && attempt.theirs.len() > before {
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
            (Some(task), mode) => excerpt(mode, &list.plan, task),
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
}
