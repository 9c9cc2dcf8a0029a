//! Task plans as rows of a board.
//!
//! git often ignores them, so they are read from the user's checkout and never committed. A lane's
//! ticks are in the store. They count for the base once its finish is proved to be there, and are
//! then written to the tracker.

use super::tracker::Tracker;
use crate::document::tasks::{Mark, Marks, Names, is_task_plan};
use crate::document::{Problem, Source};
use crate::error::{Error, Kind, Result};
use crate::history::proof;
use crate::lane::{Edit, Run, TaskRun, Time, Work};
use crate::plans::cache::ReadPlan;
use crate::plans::file;
use crate::repo::Repo;
use crate::schedule::Plans;
use crate::store::Store;
use crate::sys::{self, files};
use crate::text;

/// A problem that can pass although no file changes.
const HELD: &str = "held";

fn marks<'a>(store: &Store, runs: impl IntoIterator<Item = &'a Run>) -> Result<Marks> {
    let mut marks = Marks::new();
    for run in runs {
        marks.extend(store.get::<TaskRun>(&run.key())?.unwrap_or_default().marks);
    }
    Ok(marks)
}

/// With the ticks of the lane's rows that have not landed.
pub fn in_lane(repo: &Repo, store: &Store, run: &Run) -> Result<Tracker> {
    let runs = store.runs(&run.lane)?;
    let own = runs.iter().filter(|other| other.is_live() && other.plan == run.plan);
    Tracker::read(repo, &run.plan)?.with(&marks(store, own)?)
}

/// The checkout's task plan at `path`, if that is one. `found`: the version that a phase plan would be read from.
pub fn plan(
    repo: &Repo,
    path: &str,
    found: Option<&Source>,
    marks: impl FnOnce(&Tracker) -> Result<Marks>,
) -> Option<ReadPlan> {
    if found.is_some_and(|source| !is_task_plan(source)) {
        return None;
    }
    match file::optional(repo.checkout(), path) {
        Ok(Some(own)) if found == Some(&own) || is_task_plan(&own) => {}
        Err(unreadable) => return Some(Err(unreadable)),
        _ => {
            let message = "this task plan is on the base but not in your checkout, from which \
                           task plans are read; restore it there";
            return found.map(|_| Err(Problem::in_file(path, "missing-plan", message)));
        }
    }
    Some(as_plan(repo, path, marks))
}

/// The file as a task plan, whatever it looks like.
pub fn as_plan(repo: &Repo, path: &str, marks: impl FnOnce(&Tracker) -> Result<Marks>) -> ReadPlan {
    Tracker::read(repo, path).and_then(|tracker| {
        let ticked = marks(&tracker).and_then(|marks| tracker.with(&marks));
        let held = |error: Error| Problem::in_file(path, HELD, error.to_string());
        Ok(ticked.map_err(held)?.as_plan().into())
    })
}

/// The board of `tasks run` is nothing without its plan.
pub fn stranded(problem: Problem) -> Error {
    let plan = text::quoted(&Names::of(&problem.file).plan());
    Error::new(&problem).of_kind(Kind::Stranded).next(format!(
        "restore or correct it, then `herdlane tasks run {plan}`; or give up with `herdlane tasks drop {plan}`"
    ))
}

/// The tracker's ticks count as merged, so `base` must have their work.
pub fn require_ticked_work(repo: &Repo, tracker: &Tracker, base: &str) -> Result<()> {
    let Some(branch) = tracker.branch_missing_from(repo, base)? else { return Ok(()) };
    Err(Error::new(format!("its ticked tasks were run on {branch}, which the base lacks"))
        .next("merge that branch, or delete it and the ticks"))
}

/// The ticks of a plan's finished rows that `base` holds, but the tracker does not show yet.
pub fn proved(repo: &Repo, tracker: &Tracker, base: &str) -> Result<Marks> {
    let (store, path) = (repo.own.reading_store()?, tracker.plan.source.file.as_str());
    let (runs, mut landed) = (store.all::<Run>()?, Vec::new());
    for run in runs.iter().filter(|run| run.is_live() && run.plan == path) {
        landed.extend(is_on_base(repo, &store, run, base)?.then_some(run));
    }
    marks(&store, landed)
}

/// A row that was opened again lands with a later row of its lane.
fn is_on_base(repo: &Repo, store: &Store, run: &Run, base: &str) -> Result<bool> {
    let runs = store.runs(&run.lane)?;
    let mut since = runs.iter().filter(|other| other.started_at >= run.started_at);
    let finish = since.find_map(|other| other.finish());
    finish.map_or(Ok(false), |finish| proof::is_on_base(repo, &runs, finish, base))
}

/// Whether no task of the row is open; people may add some after it has finished.
pub fn is_done(repo: &Repo, store: &Store, run: &Run) -> Result<bool> {
    let plan = in_lane(repo, store, run)?.as_plan();
    Ok(run.phases.iter().all(|phase| plan.is_done(phase)))
}

pub fn has_landed(repo: &Repo, store: &Store, run: &Run, base: &str) -> Result<bool> {
    Ok(is_done(repo, store, run)? && is_on_base(repo, store, run, base)?)
}

/// All that a board's task plans depend on besides the base.
#[derive(PartialEq)]
pub struct Inputs {
    stamps: Vec<[i64; 4]>,
    finished: Vec<Run>,
    /// Differs every time while a plan is held.
    held_at: Option<Time>,
}

impl Inputs {
    /// `plans`: as last read. One that could not be read may be a task plan.
    pub fn take(repo: &Repo, plans: Option<&Plans>, runs: &[Run]) -> Self {
        let watched = plans
            .into_iter()
            .flatten()
            .filter(|it| it.1.as_ref().ok().is_none_or(|it| it.is_tasks));
        let paths = watched.flat_map(|(path, _)| [path.clone(), Names::of(path).tracker()]);
        let live = runs.iter().filter(|run| run.is_tasks && run.is_live());
        let lanes: Vec<_> = live.map(|run| &run.lane).collect();
        let finished =
            runs.iter().filter(|run| run.finish().is_some() && lanes.contains(&&run.lane));
        let is_held = |plan: &ReadPlan| plan.as_ref().is_err_and(|problem| problem.code == HELD);
        Self {
            stamps: paths.filter_map(|path| files::stamp(&repo.checkout().join(path))).collect(),
            finished: finished.cloned().collect(),
            held_at: plans.into_iter().flat_map(Plans::values).any(is_held).then(sys::now),
        }
    }
}

/// Puts a lane's ticks where a phase plan's committed copy would be.
pub fn show_ticks(repo: &Repo, store: &Store, run: &Run, work: &mut Work) {
    let after =
        in_lane(repo, store, run).map(|it| it.as_plan().into()).map_err(|it| it.to_string());
    work.edits.retain(|edit| edit.path != run.plan);
    work.edits.push(Edit { path: run.plan.clone(), before: after.clone().ok(), after });
}

/// Before a row is recorded as landed.
pub fn tick_tracker(repo: &Repo, store: &Store, run: &Run) -> Result<()> {
    let mut done = marks(store, [run])?;
    done.retain(|_, mark| *mark == Mark::Done);
    Tracker::read(repo, &run.plan)?.tick(repo, store, done, store.watch(&run.board)?.base)
}
