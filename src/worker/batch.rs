//! `herdlane work`: runs a batch worker for one prompt, in a pane or detached, and records how it ended.

use std::thread;

use signal_hook::consts::SIGINT;

use super::child::Child;
use super::log::Log;
use super::{brief, tasks};
use crate::agent::{Assignment, Ending};
use crate::document::tasks::Routing;
use crate::error::{Error, Result};
use crate::lane::{Event, Exit, Halt, Lane, Run, Time, closing_question};
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::{self, Lock};
use crate::text;

pub fn work(repo: &Repo, name: &str, prompt: Time) -> Result<i32> {
    let stale = || {
        Error::new("this worker has been started already")
            .next(format!("use `herdlane restart {name}`"))
    };
    let lock = Lock::take(&repo.own.worker_lock(name))?.ok_or_else(stale)?;
    let (store, mut ours) = (repo.own.store()?, false);
    let run = store.current_run(name)?.filter(Run::is_live).ok_or_else(stale)?;
    let watch = store.watch(&run.board)?;
    stop_on_ctrl_c(repo, &run)?;
    if watch.tasks.is_some() && repo.own.is_watched(&run.board)? {
        end_with_watcher(repo, &run);
    }
    let lane = store.update(name, |lane: &mut Lane| {
        let launch = lane.launch.as_mut().filter(|launch| launch.prompt == prompt);
        ours = launch.is_some_and(|launch| !std::mem::replace(&mut launch.began, true));
    })?;
    if !ours {
        return Err(stale());
    }
    let exit = execute(&repo.under(&watch), &store, &lane, &run).unwrap_or_else(|error| Exit {
        code: 127,
        last_words: error.to_string(),
        question: None,
    });
    store.update(name, |lane: &mut Lane| {
        lane.launch.iter_mut().for_each(|launch| launch.exit = Some(exit.clone()))
    })?;
    drop(lock);
    repo.own.wake_watchers();
    Ok(exit.code)
}

/// A person who presses Ctrl-C in the pane does not want the worker resumed.
fn stop_on_ctrl_c(repo: &Repo, run: &Run) -> Result<()> {
    let (mut signals, own, key) =
        (signal_hook::iterator::Signals::new([SIGINT])?, repo.own.clone(), run.key());
    thread::spawn(move || {
        signals.forever().next();
        let _ = own.store().and_then(|store| store.apply(&key, Event::Halted(Some(Halt::Stopped))));
        own.wake_watchers();
        std::process::exit(128 + SIGINT);
    });
    Ok(())
}

/// `tasks run` is a command in the foreground: whoever ends it, in any way, expects its agent to end too.
fn end_with_watcher(repo: &Repo, run: &Run) {
    let (own, board) = (repo.own.clone(), run.board.clone());
    thread::spawn(move || {
        while own.is_watched(&board) != Ok(false) {
            sys::sleep(50);
        }
        std::process::exit(1);
    });
}

fn execute(repo: &Repo, store: &Store, lane: &Lane, run: &Run) -> Result<Exit> {
    let log = &Log::open(&repo.own.worker_log(&lane.name))?;
    if run.is_tasks {
        return tasks::work(repo, store, lane, run, log);
    }
    let child = Child {
        repo,
        lane: Some(lane),
        assignment: Assignment::Row,
        routing: &Routing { model: Some(&run.model), ..Routing::default() },
        input: &brief::text(repo, lane, run)?,
        show: &|line| log.line(line),
    };
    let ended = child.run()?;
    ended.record(store, run)?;
    let words = ended.ending.as_ref().map(Ending::words).inspect(|words| log.line(words));
    let said = format!("{}\n{}", ended.output, words.unwrap_or_default());
    let question = ended.ending.as_ref().and_then(|turn| closing_question(&turn.answer));
    Ok(Exit {
        code: ended.code,
        last_words: text::tail(&said, 8),
        question: question.map(Into::into),
    })
}
