//! `herdlane work`: runs a batch worker for one order, in a pane or detached, and records how it ended.

use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;
use std::thread;

use signal_hook::consts::SIGINT;

use super::launch::Outfit;
use super::{Repo, brief, hook};
use crate::claude::{self, launch};
use crate::error::{Error, Result};
use crate::lane::{Exit, Halt, Lane, Run, Usage, Watch, WorkerKind};
use crate::store::Store;
use crate::sys::process::{self, Tethered};
use crate::sys::{Lock, files};
use crate::{kit, text};

pub fn work(repo: &Repo, name: &str, order: i64) -> Result<i32> {
    let stale = || {
        Error::new("this order has been carried out already")
            .next(format!("use `herdlane restart {name}`"))
    };
    let lock = Lock::take(&repo.worker_lock(name))?.ok_or_else(stale)?;
    let (store, mut ours) = (repo.store()?, false);
    let run = store.runs(name)?.pop().filter(Run::is_live).ok_or_else(stale)?;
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
    let mut input = brief::text(repo, lane, run)?;
    let is_claude = lane.launch.as_ref().is_some_and(|launch| launch.kind == WorkerKind::Print);
    let words = match is_claude {
        true => {
            input = format!("{}\n\n{input}", kit::HEADLESS_PROMPT);
            [
                vec![claude::PROGRAM.into()],
                Outfit::write(repo, lane, false)?.flags(repo, &run.model).print(),
            ]
            .concat()
        }
        false => repo.config.agent.command.clone(),
    };
    let (program, args) =
        words.split_first().ok_or_else(|| Error::new("agent.command is empty"))?;
    let program = if program.contains('/') { lane.worktree.join(program) } else { program.into() };
    let path = std::env::join_paths(
        repo.env.exe.parent().into_iter().chain(repo.env.path.iter().map(|folder| &**folder)),
    )?;
    let (output, writer) = io::pipe()?;
    let mut command = process::command(program, &lane.worktree);
    command
        .args(args)
        .env("PATH", path)
        .envs(repo.worker_env(lane))
        .env("HERDLANE_MODEL", &run.model);
    command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
    for name in launch::SESSION_VARIABLES {
        command.env_remove(name);
    }
    let mut worker = Tethered::spawn(&mut command)?;
    drop(command);
    let stdin = worker.child.stdin.take();
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));

    let log_path = repo.lane_file(&lane.name, "worker.log");
    let (mut log, offset) = (files::append(&log_path)?, files::size(&log_path));
    let (done, copied) = std::sync::mpsc::channel();
    thread::spawn(move || {
        let mut report = None;
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let parsed = is_claude.then(|| launch::Report::parse(&line)).flatten();
            let shown =
                text::plain(&parsed.as_ref().map_or(line.to_string(), launch::Report::words));
            let _ = (writeln!(log, "{shown}"), writeln!(io::stdout(), "{shown}"));
            report = parsed.or(report);
        }
        let _ = done.send(report);
    });
    let code = worker.wait(None)?.unwrap_or(1);
    // Ends what the worker left running; a process that escaped its group may still hold the pipe.
    drop(worker);
    if let Ok(Some(report)) = copied.recv_timeout(std::time::Duration::from_secs(1)) {
        let usage = Usage {
            began_at: run.started_at,
            tokens: report.tokens(),
            cost: report.total_cost_usd,
            ..Usage::default()
        };
        store.put(&hook::usage_key(&lane.name, &report.session_id), &usage)?;
    }
    let said =
        files::read_from(&log_path, offset.max(files::size(&log_path).saturating_sub(16 << 10)))?;
    Ok(Exit { code, last_words: text::tail(&String::from_utf8_lossy(&said), 8) })
}
