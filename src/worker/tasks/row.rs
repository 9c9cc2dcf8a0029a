//! A row of a task plan: its stages' tasks, and whatever it was sent back for.

use super::runner::Runner;
use super::step::Step;
use super::{commit, prerequisites};
use crate::document::tasks::{CommitMessage, Mark, Task};
use crate::error::{Context, Error, Result};
use crate::lane::{Event, Exit, Feedback, Lane, Run};
use crate::plans::tasks::{Tracker, find};
use crate::repo::Repo;
use crate::store::Store;
use crate::text;
use crate::worker::log::Log;

pub fn work(repo: &Repo, store: &Store, lane: &Lane, run: &Run, log: &Log) -> Result<Exit> {
    let mut runner = Runner::new(repo, store, lane, run, log)?;
    let outcome = prepare(&mut runner).and_then(|()| finish(&runner));
    runner.notes.borrow().out_of_scope_bugs.iter().for_each(|bug| log.line(bug));
    Ok(match outcome {
        Ok(()) => Exit::default(),
        Err(error) => {
            log.line(&error.cause);
            Exit { code: 1, last_words: error.cause, question: None }
        }
    })
}

fn next<'t>(run: &Run, tracker: &'t Tracker) -> Option<&'t Task> {
    let plan = &tracker.list.plan;
    plan.next_among(|task| run.phases.contains(&plan.phase_of(task)))
}

/// Refuses a plan that cannot run as written, and probes its prerequisites.
fn prepare(runner: &mut Runner) -> Result<()> {
    let tracker = runner.tracker()?;
    find::require_runnable(runner.repo, &tracker.list, &runner.git.folder)?;
    let warnings = tracker.list.plan.problems().into_iter().take(20).chain(tracker.staleness());
    warnings.for_each(|warning| runner.log.line(format_args!("warning: {warning}")));
    if next(runner.run, &tracker).is_some() {
        runner.missing = prerequisites::probe(runner, &tracker)?;
    }
    Ok(())
}

fn finish(runner: &Runner) -> Result<()> {
    let (run, git) = (runner.run, &runner.git);
    if run.feedback().is_some() || git.is_merging()? {
        resolve_conflicts(runner)?;
    }
    let feedback = run.feedback().filter(|it| matches!(it, Feedback::Fix(_))).map(Feedback::text);
    let heed = Vec::from_iter(feedback.into_iter().chain(run.message.as_deref())).join("\n\n");
    match Some(&*heed).filter(|heed| !heed.is_empty()) {
        Some(what) if next(run, &runner.tracker()?).is_none() => repair(runner, what)?,
        heed => run_tasks(runner, heed)?,
    }
    runner.store.apply(&run.key(), Event::Heeded)?;
    // A row finishes with a commit of its own.
    if run.fork.as_ref() == Some(&git.head()?) {
        git.run([
            "commit",
            "--quiet",
            "--allow-empty",
            "-m",
            &format!("chore: run {}", runner.stub),
        ])?;
    }
    Ok(())
}

/// Runs the open tasks, and fails at the first that is blocked. The first of them gets `message`.
fn run_tasks(runner: &Runner, mut message: Option<&str>) -> Result<()> {
    loop {
        let tracker = runner.tracker()?;
        let Some(task) = next(runner.run, &tracker) else { return Ok(()) };
        find::refuse(&tracker.list.plan.obstacles())?;
        let (done, total) = tracker.list.plan.progress();
        runner.log.line(format_args!("[{}/{total}] {}", done + 1, text::line(&task.text, 200)));
        let CommitMessage { subject, body } = CommitMessage::new(task);
        let commit = format!("{subject}\n\n{body}\n");
        let blocker =
            Step { runner, task: Some(task), text: &task.text, message: message.take(), commit }
                .take()?;
        runner.note(|record| {
            record.marks.insert(task.key(), blocker.clone().map_or(Mark::Done, Mark::Blocked));
            (record.outcome, record.spent) = (None, 0.0);
        })?;
        runner.repo.own.wake_watchers();
        if let Some(why) = blocker {
            let (place, name) = (&tracker.list.source.file, text::line(&task.text, 80));
            return Err(Error::new(format!("{place}:{}: “{name}” is blocked: {why}", task.line)));
        }
    }
}

/// The lane has taken in the base unless that conflicts. An agent that may not commit cannot merge, so
/// the merge is begun and concluded for it.
fn resolve_conflicts(runner: &Runner) -> Result<()> {
    let (git, base) = (&runner.git, runner.repo.current_base()?);
    let (name, commit) = (base.name(), format!("Merge {}", base.name()));
    if !git.is_merging()? && !git.is_ancestor(&base.commit, "HEAD")? {
        runner.log.line(format_args!("merging {name}"));
        git.merge(&base.commit, &commit).context(format_args!("cannot merge {name}"))?;
    }
    let conflicts = git.unmerged()?.join(", ");
    if conflicts.is_empty() {
        return git.is_merging()?.then(|| commit::work(runner, &commit)).transpose().map(drop);
    }
    let text = &format!(
        "Resolve the conflicts of the merge with {name}, keeping what both sides meant, in: {conflicts}"
    );
    let blocker = Step { runner, task: None, text, message: None, commit }.take()?;
    blocker
        .map_or(Ok(()), |why| Err(Error::new(format!("the merge with {name} is blocked: {why}"))))
}

/// One agent run on what went wrong after the last task.
fn repair(runner: &Runner, what: &str) -> Result<()> {
    runner.log.line(format_args!("repairing: {}", text::line(what, 200)));
    let (text, commit) =
        ("Repair what is described below.", format!("fix: repair {}", runner.stub));
    let blocker = Step { runner, task: None, text, message: Some(what), commit }.take()?;
    blocker.map_or(Ok(()), |why| Err(Error::new(format!("the repair is blocked: {why}"))))
}
