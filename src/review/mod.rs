//! The reviewer: a fresh, read-only run at a finished row's commit, whose verdict is kept.

mod answer;
mod request;

use crate::agent::Assignment;
use crate::commit::CommitId;
use crate::config::{Config, Reviewer};
use crate::document::tasks::Routing;
use crate::error::{Error, Kind, Result};
use crate::git::Git;
use crate::landing::send_back;
use crate::lane::{
    self, Clearance, Event, Failure, Fault, Lane, Limit, MINUTE, Review, Ruling, Run, SECOND, Time,
};
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::{self, Lock};
use crate::text;
use crate::worker::child::{Child, Ended};
use crate::worker::log::Log;
use crate::workspace::{remove, worktree};

/// Does nothing if the row needs no review by now.
pub fn review(repo: &Repo, expected: &Run) -> Result<()> {
    let (_lock, store) = (Lock::wait(&repo.own.judge_lock(&expected.lane))?, &repo.own.store()?);
    let (run, repo) =
        (&store.existing::<Run>(&expected.key())?, &repo.under(&store.watch(&expected.board)?));
    let (Some(reviewer), Some(finish)) =
        (&repo.config.review, run.finish().filter(|it| is_due(run, it)))
    else {
        return Ok(());
    };
    let answer = match ask(repo, store, run, finish, reviewer) {
        Ok(ended) => {
            ended.book(store, run)?;
            if let Some(limit) =
                ended.ending.as_ref().and_then(|ending| pause(ending.failure.as_ref()?))
            {
                return store.apply(&run.key(), Event::ReviewPostponed(limit)).map(drop);
            }
            ended.answer().and_then(answer::read)
        }
        Err(_) if !is_due(&store.existing(&run.key())?, finish) => return Ok(()),
        Err(error) if error.kind == Kind::Ended => Err(error.cause),
        Err(error) => {
            let why = format!("it could not be reviewed: {error}");
            return store.apply(&run.key(), Event::Blocked { why, red_base: None }).map(drop);
        }
    };
    let (verdict, notes) = answer.unwrap_or_else(|why| {
        (
            Ruling::Ask,
            format!("there is no verdict ({why}); `herdlane restart {}` asks again", run.lane),
        )
    });
    let review = Review { commit: finish.clone(), verdict, notes };
    store.note_run(
        run,
        &format!("is reviewed at {}: {}", finish.short(), text::line(&review.to_string(), 300)),
    )?;
    let limit = repo.config.max_repairs;
    send_back::with(store, run, "the reviewer asks for a fix", |runs| {
        lane::after_review(runs, run, review, limit)
    })
}

fn is_due(run: &Run, finish: &CommitId) -> bool {
    run.finish() == Some(finish) && matches!(run.clearance(true), Clearance::Unreviewed(_))
}

/// An error that passes is no verdict on the row.
fn pause(failure: &Failure) -> Option<Limit> {
    let now = sys::now();
    let until = match failure.fault {
        Fault::Limit { resets: Some(resets) } if resets > now => {
            (resets + 2 * SECOND).min(now + 60 * MINUTE)
        }
        Fault::Limit { .. } => now + 5 * MINUTE,
        Fault::Overload => now + 30 * SECOND,
        Fault::Other => return None,
    };
    Some(Limit { message: failure.message.clone(), until })
}

fn ask(
    repo: &Repo,
    store: &Store,
    run: &Run,
    finish: &CommitId,
    reviewer: &Reviewer,
) -> Result<Ended> {
    let (lane, input): (Lane, _) =
        (store.existing(&*run.lane)?, &request::text(repo, store, run, finish)?);
    let mut config = Config::clone(&repo.config);
    config.agent.command = reviewer.command.clone();
    let log = Log::quiet(&repo.own.lane(&lane.name).join("review.log"))?;
    let folder = worktree::for_review(&lane);
    let child = Child {
        repo: &Repo { config: config.into(), ..repo.clone() },
        lane: Some(&Lane { worktree: folder.clone(), port: None, ..lane.clone() }),
        assignment: Assignment::Review,
        routing: &Routing { model: reviewer.model.as_deref(), ..Routing::default() },
        input,
        show: &|line| log.line(line),
    };
    let (began, limit) =
        (sys::now(), repo.config.gate_timeout_s.min(u32::MAX.into()) as Time * SECOND);
    let is_wanted = || match is_due(&store.existing(&run.key())?, finish) {
        true if sys::now() < began + limit => Ok(()),
        _ => Err(Error::new(format!("it was ended after {}", text::span(sys::now() - began)))
            .of_kind(Kind::Ended)),
    };
    remove::review_worktree(repo, &lane)?;
    repo.own.take_turn("worktrees").and_then(|_turn| worktree::add(repo, &folder, finish))?;
    // It gets no placed file, and no hook runs.
    let ended = Git::at(&folder).write_files().and_then(|()| child.run_while(&is_wanted));
    remove::review_worktree(repo, &lane).and(ended)
}
