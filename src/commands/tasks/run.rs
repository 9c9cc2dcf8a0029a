//! `tasks run`: watches a board whose one row is the plan, and shows what its worker does.

use super::following::{Following, Tell};
use super::give_up::{forget, is_discarded};
use super::terms::{self, Options};
use crate::commands::{self, restart::restart};
use crate::config::Merge;
use crate::error::{Context, Error, Result};
use crate::history::combine;
use crate::landing::{advance, land, pull_request};
use crate::lane::{Lane, Place, Reason, Run, State, TaskBoard, Time, Watch};
use crate::observe::{Depth, Observer};
use crate::plans::tasks::{Tracker, find, rows};
use crate::repo::Repo;
use crate::schedule::{self, Base, Decision, Outcome, Snapshot};
use crate::store::{Entry, Store};
use crate::text;
use crate::watcher::{self, Ending, Stay};

pub fn run(repo: &Repo, path: &str, options: &Options, tell: Tell) -> Result<()> {
    repo.git.require_version()?;
    if let Some(lane) = &repo.lane_here {
        return Err(Error::new(format!("this is the worktree of lane {}", lane.name))
            .next(format!("run the plan from {}", repo.checkout().display())));
    }
    if repo.own.is_watched(path)? {
        return Err(Error::new(format!("{path} is already running")).next("see `herdlane status`"));
    }
    let (_lock, store) = (watcher::take_board(repo, path)?, &repo.own.store()?);
    if let Some(lane) = store.all::<Lane>()?.iter().find(|lane| lane.board == path)
        && is_discarded(repo, store, lane)?
    {
        forget(repo, store, lane)?;
        tell(&format!("{} and its worktree are gone, so the run starts over", lane.branch));
    }
    let live = store.all::<Run>()?.into_iter().find(|run| run.is_live() && run.plan == path);
    if let Some(run) = live.as_ref().filter(|run| run.board != path) {
        return Err(Error::new(format!("lane {} is at work on {path}", run.lane))
            .next("see `herdlane status`"));
    }
    let tracker = match live {
        Some(_) => Tracker::read(repo, path).map_err(rows::stranded)?,
        None => Tracker::in_checkout(repo, path)?,
    };
    find::require_runnable(repo, &tracker.list, repo.checkout())?;
    if live.is_none() && tracker.list.plan.next_task().is_none() {
        follow(repo, store, path)?;
        catch_up(repo, store, path, tell)?;
        tell("every task is ticked");
        return Ok(());
    }
    repo.git.require_identity()?;
    // Runs that start together must see each other's choice of a lane.
    let turn = repo.own.take_turn("task-lanes")?;
    let mut watch = terms::choose(repo, store, &tracker, live.as_ref(), options)?;
    commands::terms::take_over(repo, store, path, &mut watch)?.iter().for_each(|note| tell(note));
    commands::terms::record(repo, store, path, &watch)?;
    let (repo, tasks) = (&repo.under(&watch), watch.tasks.clone().unwrap_or_default());
    if repo.config.merge == Merge::Pr {
        pull_request::greet(repo)?.iter().for_each(|warning| tell(warning));
    }
    store.put(path, &watch)?;
    drop(turn);
    let ci_timeout = tasks.ci_timeout.unwrap_or(terms::CI_TIMEOUT);
    land::end_pauses(store, path)?;
    let worktree = repo.worktrees().join(&tasks.lane);
    tell(&format!("lane {} works on {} in {}", tasks.lane, tasks.branch, worktree.display()));

    let log = Following::from_now(repo.own.worker_log(&tasks.lane), tell);
    let ending = log.during(|| {
        if live.as_ref().is_some_and(|run| run.open().is_some()) {
            restart(repo, &tasks.lane)?;
        }
        let is_settled = |snapshot: &Snapshot, decision: &Decision| {
            decision.outcomes.iter().any(|row| has_waited_enough(row, snapshot.now, ci_timeout))
        };
        // The worker tells of its own progress and failures.
        let show = &mut |entry: &Entry| {
            if ["note", "alert", "limited", "in-review"].contains(&&*entry.kind) {
                log.catch_up();
                tell(&format!("{}: {}", entry.kind, entry.text))
            }
        };
        watcher::watch(repo.clone(), path, Stay::Until(&is_settled), show)
    })?;
    if ending == Ending::Signalled {
        return Err(Error::new("the run was interrupted").next("give the same command to go on"));
    }
    follow(repo, store, path)?;
    catch_up(repo, store, path, tell)?;
    let snapshot = Observer::new(repo.clone(), path.into()).observe(store, Depth::Decide)?;
    let outcome = schedule::decide(&snapshot).outcomes.swap_remove(0);
    conclude(&outcome, &snapshot.base, path, &tasks.lane, ci_timeout).map(|last| tell(&last))
}

fn catch_up(repo: &Repo, store: &Store, path: &str, tell: Tell) -> Result<()> {
    if let Some(branch) = Tracker::catch_up(repo, store, path)? {
        tell(&format!(
            "the ticks are for the plan on {branch}: the same command writes them there"
        ));
    }
    Ok(())
}

/// A board's watcher stays until a pull request is merged. This command only waits for its checks.
fn has_waited_enough(row: &Outcome, now: Time, ci_timeout: Time) -> bool {
    let pushed_at =
        row.run.as_ref().and_then(|run| run.submission.offer.as_ref()).map(|offer| offer.at);
    let needs_a_person = row.reason.as_ref().is_some_and(Reason::needs_attention);
    match row.state {
        State::InReview if matches!(row.reason, Some(Reason::Busy(_))) => false,
        State::InReview => needs_a_person || pushed_at.is_some_and(|at| now >= at + ci_timeout),
        State::Unknown => needs_a_person,
        _ => false,
    }
}

/// The last line, or why the command has failed.
fn conclude(
    row: &Outcome,
    base: &Base,
    path: &str,
    lane: &str,
    ci_timeout: Time,
) -> Result<String> {
    let said = row.reason.as_ref().map(Reason::to_string).unwrap_or_default();
    let pull = row.run.as_ref().and_then(|run| run.submission.pull.as_ref());
    let place = Place { lane, ..Place::default() };
    match (row.state, &row.reason, pull) {
        (State::Merged, None, _) => {
            Ok(format!("every task is done, and {} has all of it", base.name()))
        }
        (State::Merged, ..) => {
            Ok(format!("every task is done, and {} has all of it; {said}", base.name()))
        }
        (_, Some(Reason::AwaitsMerge), _) => {
            Ok(format!("every task is done; `herdlane merge {lane}` lands it on {}", base.name()))
        }
        (State::InReview, Some(reason), Some(pull)) => match reason.next(place) {
            _ if ci_timeout == 0 => Ok(format!("pushed to {}", pull.url)),
            None => Err(Error::new(format!(
                "no verdict on {} after {}: {said}",
                pull.url,
                text::span(ci_timeout)
            ))
            .next("run the plan again to wait on")),
            Some(next) if pull.checks.stopped.is_empty() && pull.mergeable != Some(false) => {
                Ok(format!("{said}; {next}"))
            }
            Some(next) => Err(Error::new(said).next(next)),
        },
        (_, reason, _) => Err(Error::new(said).next(way_on(reason.as_ref(), path, lane))),
    }
}

/// A board's advice names `restart` and `merge`. Here the command itself does both, and stays to the end.
fn way_on(reason: Option<&Reason>, path: &str, lane: &str) -> String {
    let again = format!("`herdlane tasks run {}`", text::quoted(path));
    let give_up = format!("`herdlane tasks drop {}` gives up", text::quoted(path));
    match reason {
        Some(Reason::Stopped(_)) => format!("{again} goes on, and {give_up}"),
        Some(Reason::Failed(_) | Reason::Exited { .. } | Reason::Gone(_)) => {
            format!("{again} tries again with the work so far in lane {lane}, and {give_up}")
        }
        Some(Reason::MergeBlocked(_)) => format!("clear that, then {again}"),
        other => other
            .and_then(|reason| reason.next(Place { lane, ..Place::default() }))
            .unwrap_or(format!("{again} goes on")),
    }
}

/// Brings the user's branch up to what has landed on the base, or has been pushed for it.
fn follow(repo: &Repo, store: &Store, path: &str) -> Result<()> {
    let Some(TaskBoard { lane, from, follows: true, .. }) = store.watch(path)?.tasks else {
        return Ok(());
    };
    let Some(run) = store.current_run(&lane)?.filter(|run| run.board == path) else {
        return Ok(());
    };
    let pushed = run.submission.offer.as_ref().map(|offer| &offer.pushed);
    let reference = format!("refs/heads/{from}");
    if let Some((result, commit)) =
        run.merge().filter(|_| !run.is_live()).or(pushed).zip(repo.git.commit(&reference)?)
    {
        let conflict = || {
            Error::new("they conflict").next(format!("run `git merge {}` there", result.short()))
        };
        let joined =
            combine::join(repo, &commit, result, result, &format!("Merge the tasks of {path}"));
        let moved = joined?.ok_or_else(conflict).and_then(|to| match to == commit {
            true => Ok(()),
            false => {
                advance::branch(repo, &Base { branch: from.clone(), reference, commit }, &to, None)
            }
        });
        moved.context(format_args!("the tasks are done, but have not reached {from}"))?;
    }
    let settle =
        |watch: &mut Watch| watch.tasks.iter_mut().for_each(|tasks| tasks.follows = run.is_live());
    store.update(path, settle).map(drop)
}
