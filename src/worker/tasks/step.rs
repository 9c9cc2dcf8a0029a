//! One agent run for a task, a repair or a merge: its prompt, its report and its commit.

use serde_json::json;

use super::commit;
use super::leavings::{self, Before};
use super::runner::Runner;
use crate::agent::Assignment;
use crate::document::Source;
use crate::document::tasks::{InjectionMode, Report, Routing, Status, Task, excerpt};
use crate::error::{Error, Result};
use crate::lane::{TaskOutcome, TaskReport};
use crate::plans::tasks::Tracker;
use crate::worker::child::{Child, Ended};
use crate::{kit, sys, text};

pub struct Step<'a> {
    pub runner: &'a Runner<'a>,
    /// The plan's task, unless this is a repair or a merge.
    pub task: Option<&'a Task>,
    pub text: &'a str,
    pub message: Option<&'a str>,
    /// The commit's message.
    pub commit: String,
}

/// What is to become of an agent run's changes.
enum Outcome {
    /// With the blocker, if any.
    Commit(Option<String>),
    /// With the reason.
    Leave(String),
}

impl Step<'_> {
    /// The blocker, if any. An agent whose report was stored before a kill is not run again.
    pub fn take(&self) -> Result<Option<String>> {
        let (runner, key) = (self.runner, self.task.map(Task::key));
        let before = Before::take(runner)?;
        let outcome =
            match runner.record()?.outcome.filter(|known| Some(&known.task) == key.as_ref()) {
                Some(known) => Outcome::Commit(known.blocker),
                None => self.ask(&before)?,
            };
        let blocker = match outcome {
            Outcome::Commit(blocker) if self.task.is_some() || blocker.is_none() => blocker,
            Outcome::Commit(blocker) => return Ok(blocker),
            Outcome::Leave(why) => return Ok(Some(why)),
        };
        leavings::require_branch(runner)?;
        match commit::work(runner, &self.commit) {
            Ok(true) => {
                runner.log.line(format_args!("    committed {}", runner.git.head()?.short()))
            }
            Ok(false) => runner.log.line("    nothing to commit"),
            Err(error) => return Ok(Some(format!("the commit was refused: {error}"))),
        }
        Ok(blocker)
    }

    fn ask(&self, before: &Before) -> Result<Outcome> {
        let (runner, began) = (self.runner, sys::now());
        let ended = self.run_agent(before)?;
        let denials = ended.ending.as_ref().and_then(|turn| turn.denials.as_ref());
        let denials = denials.map(|denials| format!(" ({denials})")).unwrap_or_default();
        let cost = ended.ending.as_ref().and_then(|turn| turn.cost).unwrap_or_default();
        runner.log.line(format_args!(
            "    ran {} for ${cost:.2}{denials}",
            text::span(sys::now() - began)
        ));
        let tries_again = ended.record(runner.store, runner.run)?;
        let text = match ended.answer() {
            Ok(text) => text,
            Err(why) if tries_again => {
                runner.note(|record| record.spent += cost)?;
                return Err(Error::new(format!("{why}; this runs again after a wait")));
            }
            Err(_) if runner.was_stopped(&ended)? => {
                return Err(Error::new("the agent was stopped"));
            }
            Err(why) => return Ok(Outcome::Leave(why + &denials)),
        };

        let report = Report::read(&Source::new("the report", text));
        report
            .issues
            .iter()
            .for_each(|it| runner.log.line(format_args!("    report: {}", it.problem.message)));
        let (blocker, changes) =
            (report.blocker().map(|why| why + &denials), leavings::changes(runner)?);
        let hindrance = match &report.body {
            Ok(_) if blocker.is_none() && !denials.is_empty() && changes.is_empty() => {
                Some(format!("the report says done, but nothing has changed{denials}"))
            }
            Ok(_) => before.flaw(runner, &changes)?,
            Err(_) => blocker.clone(),
        };
        let task = self.task.map(Task::key).unwrap_or_default();
        report.body.iter().for_each(|body| runner.notes.borrow_mut().add(&task, body));
        let outcome = TaskOutcome { task: task.clone(), blocker: blocker.clone() };
        let outcome = (self.task.is_some() && hindrance.is_none()).then_some(outcome);
        runner.store.atomically(|| {
            runner.store.put(
                &*format!("{}@{began:015}", runner.stub),
                &TaskReport { task, text: text.into() },
            )?;
            runner.note(|record| record.outcome = outcome)
        })?;
        Ok(hindrance.map_or(Outcome::Commit(blocker), Outcome::Leave))
    }

    fn run_agent(&self, before: &Before) -> Result<Ended> {
        let Runner { repo, lane, run, log, git, .. } = self.runner;
        let profiles = repo.agent().profiles(&git.folder)?;
        let sets_effort = profiles
            .zip(self.task.and_then(Task::agent))
            .is_some_and(|(all, name)| all.sets_effort(name));
        let routing = self.task.map(|task| task.routing(sets_effort)).unwrap_or_default();
        let of_row = Some(&*run.model).filter(|model| !model.is_empty() && routing.agent.is_none());
        // All attempts at a task share its budget.
        let (budget, spent) =
            (routing.budget.and_then(|it| it.parse::<f64>().ok()), self.runner.record()?.spent);
        let left =
            budget.map(|budget| (((budget - spent) * 1e6).round().max(1.0) / 1e6).to_string());
        let child = Child {
            repo,
            lane: Some(lane),
            assignment: Assignment::Task,
            routing: &Routing {
                model: routing.model.or(of_row),
                budget: left.as_deref(),
                ..routing
            },
            input: &self.prompt(before)?,
            show: &|line| log.line(format_args!("    {line}")),
        };
        child.run()
    }

    fn prompt(&self, before: &Before) -> Result<String> {
        let runner = self.runner;
        let Tracker { plan, list, .. } = runner.tracker()?;
        let injected = match (self.task, runner.inject) {
            (None, _) | (_, InjectionMode::Full) => plan.source.text,
            (Some(task), mode) => excerpt(mode, &list.plan, task),
        };
        let blocked = self.task.filter(|task| task.status == Status::Blocked);
        kit::tasks::work(&json!({
            "task": self.text,
            "is_task": self.task.is_some(),
            "blocker": blocked.and_then(|task| task.blocker.as_ref()),
            "unfinished": before.is_dirty,
            "message": self.message,
            "port": runner.lane.port,
            "missing": runner.missing,
            "instructions": runner.repo.source("PROMPT.md")?.map(|source| source.text),
            "findings": runner.notes.borrow().findings_for_prompt(),
            "plan": injected,
        }))
    }
}
