//! `herdlane work`: runs a batch worker for one order, in a pane or detached, and records how it ended.

use std::io::{self, Write};
use std::thread;

use signal_hook::consts::SIGINT;

use super::child::{self, Child};
use super::outfit::Outfit;
use super::{Repo, brief, tasks};
use crate::claude::{self, print::Ending};
use crate::error::{Error, Result};
use crate::lane::{Exit, Halt, Lane, Run, Watch, WorkerKind};
use crate::store::Store;
use crate::sys::Lock;
use crate::{kit, text};

pub fn work(repo: &Repo, name: &str, order: i64) -> Result<i32> {
    let stale = || {
        Error::new("this order has been carried out already")
            .next(format!("use `herdlane restart {name}`"))
    };
    let lock = Lock::take(&repo.worker_lock(name))?.ok_or_else(stale)?;
    let (store, mut ours) = (repo.store()?, false);
    let run = store.current_run(name)?.filter(Run::is_live).ok_or_else(stale)?;
    stop_on_ctrl_c(repo, &run)?;
    let lane = store.update(name, |lane: &mut Lane| {
        ours = lane.launch.as_mut().is_some_and(|launch| {
            launch.order == order && !std::mem::replace(&mut launch.began, true)
        });
    })?;
    if !ours {
        return Err(stale());
    }
    let repo = &repo.under(&store.get::<Watch>(&lane.board)?.unwrap_or_default());
    let exit = execute(repo, &store, &lane, &run)
        .unwrap_or_else(|error| Exit { code: 127, last_words: error.to_string() });
    store.update(name, |lane: &mut Lane| {
        lane.launch.iter_mut().for_each(|launch| launch.exit = Some(exit.clone()))
    })?;
    drop(lock);
    repo.ring();
    Ok(exit.code)
}

/// A person who presses Ctrl-C in the pane does not want the worker resumed.
fn stop_on_ctrl_c(repo: &Repo, run: &Run) -> Result<()> {
    let (mut signals, repo, key) =
        (signal_hook::iterator::Signals::new([SIGINT])?, repo.clone(), run.key());
    thread::spawn(move || {
        signals.forever().next();
        let _ = repo
            .store()
            .and_then(|store| store.update(&key, |run: &mut Run| run.halt = Some(Halt::Stopped)));
        repo.ring();
        std::process::exit(128 + SIGINT);
    });
    Ok(())
}

fn execute(repo: &Repo, store: &Store, lane: &Lane, run: &Run) -> Result<Exit> {
    if run.is_tasks {
        return tasks::work(repo, store, lane, run);
    }
    let mut input = brief::text(repo, lane, run)?;
    let is_claude = lane.launch.as_ref().is_some_and(|launch| launch.kind == WorkerKind::Print);
    let mut words = repo.config.agent.command.clone();
    if is_claude {
        input = format!("{}\n\n{input}", kit::HEADLESS_PROMPT);
        let flags = Outfit::write(repo, lane, false)?.flags(repo, &run.model).print();
        words = [vec![claude::PROGRAM.into()], flags].concat();
    }
    let mut command = child::command(repo, &words, &lane.worktree)?;
    command.envs(repo.worker_env(lane)).env("HERDLANE_MODEL", &run.model);
    let log = &repo.lane_file(&lane.name, "worker.log");
    let show = &|line: &str| drop(writeln!(io::stdout(), "{}", text::plain(line)));
    let ended =
        Child { repo, command, input: &input, is_claude, last_words: None, log, show }.run()?;
    ended.count(store, run)?;
    let words = ended.ending.as_ref().map(Ending::words).inspect(|words| show(words));
    let said = format!("{}\n{}", ended.output, words.unwrap_or_default());
    Ok(Exit { code: ended.code, last_words: text::tail(&said, 8) })
}
