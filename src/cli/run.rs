//! `run`, `demo` and `stop`: starting and ending watchers.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use super::args::Run;
use super::exit::{DONE, FAILED};
use super::{boards, diagnostics, look, out};
use crate::commands::preflight::{self, Options};
use crate::commands::{demo, stop};
use crate::error::{Context, Error, Result};
use crate::herdr::Herdr;
use crate::lane::SECOND;
use crate::observe::{Depth, Observer};
use crate::repo::{Env, Repo};
use crate::report::status::BoardStatus;
use crate::sys::{self, files, process};
use crate::watcher::{self, Ending, Stay, restarts, sidebar};
use crate::{kit, view};

pub fn run(repo: Repo, args: &Run) -> Result<u8> {
    let board = repo.find_board(args.board.as_deref())?;
    let options = Options {
        merge: args.merge,
        permission_mode: args.permission_mode.clone(),
        headless: args.headless,
        docs_branch: args.docs_branch,
    };
    if args.dry_run {
        return boards::dry_run(&repo, &board, &options, args).map(|()| DONE);
    }
    if args.detached {
        let _lock = watcher::take_board(&repo, &board)?;
        // Asked with the lock held, so that a `stop` either finds this process or is noticed here.
        if !restarts::is_allowed(&repo, &board)? {
            return Ok(DONE);
        }
        let mut log =
            diagnostics::daily_log(&repo.own.path().join("logs"), &files::name_for(&board))?;
        return watcher::watch(repo, &board, Stay::UntilNotified, &mut |event| {
            drop(writeln!(log, "{}", view::event(event)))
        })
        .map(|_| DONE);
    }
    if repo.own.is_watched(&board)? {
        if !args.detach {
            watcher::take_board(&repo, &board)?;
        }
        preflight::rejoin(&repo, &repo.own.store()?, &board, &options)?
            .iter()
            .for_each(out::warning);
        out::line(format_args!("{board} already has a watcher"));
        return Ok(DONE);
    }
    preflight::prepare(&repo, &board, &options)?.iter().for_each(out::warning);
    if args.detach {
        restarts::allow(&repo, &board)?;
        let pid = detach(&repo, &board)?;
        out::line(format_args!(
            "watching {board} (pid {pid}); see `herdlane status` and `herdlane log`"
        ));
        return Ok(DONE);
    }
    let lock = watcher::take_board(&repo, &board)?;
    // Whoever runs it in the foreground sees it end.
    restarts::forbid(&repo, &board)?;
    let stay = match (args.once, args.headless) {
        (true, _) => Stay::OnePass,
        (_, true) => Stay::WhileMoving,
        _ => Stay::ToTheEnd,
    };
    let ending =
        watcher::watch(repo.clone(), &board, stay, &mut |event| out::line(view::event(event)))?;
    drop(lock);
    if ending == Ending::Signalled {
        out::line("the watcher has ended; the lanes go on, and the same command adopts them");
        return Ok(DONE);
    }
    let mut observer = Observer::new(repo, board);
    let report = BoardStatus::take(&mut observer, Depth::Everything)?;
    out::line("");
    look::show(&report, false)?;
    if ending == Ending::AllMerged {
        out::line("");
        boards::show_summary(&mut observer, false)?;
    }
    match ending {
        Ending::Stuck => Err(Error::new("no row can move without a person")
            .next("do what the table says, then run this again")),
        Ending::Asked if report.rows.iter().any(|row| row.state == crate::lane::State::Failed) => {
            Ok(FAILED)
        }
        _ => Ok(DONE),
    }
}

/// What a watcher leaves to be done if it is killed.
pub fn unwatched(repo: &Repo, board: &str) -> Result<()> {
    // A child that it has just forked shares its lock for a moment.
    let is_free = || repo.own.is_watched(board).map(|watched| (!watched).then_some(()));
    if sys::poll(SECOND, 20, is_free)?.is_none() {
        return Ok(());
    }
    let marked = sidebar::mark_unwatched(repo, board);
    restarts::after_kill(repo, board, || detach(repo, board).map(drop)).and(marked)
}

/// The new process's id, once it holds the board.
fn detach(repo: &Repo, board: &str) -> Result<u32> {
    let errors = repo.own.path().join("logs/errors.txt");
    let mut command = process::command(&repo.env.exe, repo.checkout());
    let mut child = process::detach(
        command
            .args(["run", "--detached", "--", board])
            .stdout(Stdio::null())
            .stderr(files::append(&errors)?),
    )?;
    let outcome = sys::poll(10 * SECOND, 2, || -> Result<_> {
        Ok(if repo.own.is_watched(board)? {
            Some(true)
        } else {
            child.try_wait()?.map(|status| status.success())
        })
    })?;
    if outcome != Some(true) {
        return Err(Error::new(format!("the watcher did not start:\n{}", files::tail(&errors, 4))));
    }
    Ok(child.id())
}

pub fn demo(env: &Env, headless: bool) -> Result<u8> {
    let scratch = tempfile::Builder::new()
        .prefix("herdlane-")
        .tempdir()
        .context("cannot make a scratch folder")?;
    let repo = demo::repository(env, scratch.path())?;
    let herdr = Some(Herdr::at(&env.socket))
        .filter(|herdr| !headless && env.pane.is_some() && herdr.require_version().is_ok());
    out::line(format_args!(
        "{}\n",
        kit::DEMO[1].1.split_once("## Lanes").unwrap_or_default().1.trim()
    ));
    out::line(
        "P3 depends on P1. P4 collides with P1, since both are migrations. P2 continues in the lane of P1.\n",
    );
    let code = run(repo.clone(), &Run { headless: herdr.is_none(), ..Run::default() });
    // After Ctrl-C there are workers and panes left.
    stop_lanes(&repo, &repo.find_board(None)?)?;
    herdr.iter().for_each(|herdr| demo::close_workspace(&repo, herdr));
    code
}

pub fn stop(repo: &Repo, lane: Option<String>, board: Option<&Path>) -> Result<u8> {
    if let Some(lane) = lane {
        out::line(match stop::lane(repo, &lane)?.finish() {
            Some(_) => format!("stopped the worker of {lane}; its row is finished and stays so"),
            None => format!("stopped {lane}; `herdlane restart {lane}` goes on"),
        });
        return Ok(DONE);
    }
    let board = repo.find_board(board)?;
    // Otherwise it would give the freed slots to other rows.
    let watched = stop::watcher(repo, &board)?;
    out::line(format_args!(
        "{} {board}",
        if watched { "stopped the watcher of" } else { "no watcher runs for" }
    ));
    stop_lanes(repo, &board)
}

fn stop_lanes(repo: &Repo, board: &str) -> Result<u8> {
    let mut code = DONE;
    for lane in stop::lanes_at_work(repo, board)? {
        match stop::lane(repo, &lane) {
            Ok(_) => out::line(format_args!("stopped {lane}")),
            Err(error) => {
                out::error(&error);
                code = FAILED;
            }
        }
    }
    Ok(code)
}
