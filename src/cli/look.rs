//! The commands that only read.

use serde_json::json;

use super::args::{Log, Status, Wait};
use super::exit::{DONE, FAILED};
use super::{env, out};
use crate::commands::{self, brief};
use crate::error::{Error, Result};
use crate::lane::{Feedback, SECOND, State};
use crate::observe::{Depth, Observer};
use crate::repo::Repo;
use crate::report::last_look;
use crate::report::status::BoardStatus;
use crate::{sys, text, view, worker};

fn observer(repo: Repo, args: &Status) -> Result<Observer> {
    let of_lane = args
        .lane
        .as_ref()
        .filter(|_| args.board.is_none())
        .and_then(|lane| commands::lane::named(&repo.own.reading_store().ok()?, lane).ok());
    let board =
        of_lane.map_or_else(|| repo.find_board(args.board.as_deref()), |lane| Ok(lane.board))?;
    Ok(Observer::new(repo, board))
}

fn narrowed(mut report: BoardStatus, args: &Status) -> Result<BoardStatus> {
    if let Some(lane) = &args.lane {
        require_lane(&report.board, lane, report.rows.iter().map(|row| &row.lane))?;
        report.rows.retain(|row| row.lane.eq_ignore_ascii_case(lane));
    }
    Ok(report)
}

fn require_lane<'a>(
    board: &str,
    lane: &str,
    known: impl Iterator<Item = &'a String>,
) -> Result<()> {
    let known = Vec::from_iter(known.collect::<std::collections::BTreeSet<_>>());
    if known.iter().any(|name| name.eq_ignore_ascii_case(lane)) {
        return Ok(());
    }
    Err(Error::new(format!("{board} has no lane {lane}")).next(text::suggest(lane, &known)))
}

pub fn show(report: &BoardStatus, json: bool) -> Result<()> {
    out::either(json, report, || view::status(report, env::style()))
}

pub fn status(repo: Repo, args: &Status, fresh: bool) -> Result<()> {
    let mut observer = observer(repo, args)?;
    let mut report = last_look::report(&mut observer, fresh)?;
    if let ([], Some(problem)) = (&report.rows[..], report.notices.first()) {
        return Err(Error::new(problem));
    }
    if args.board.is_none() && args.lane.is_none() {
        report.notices.extend(commands::tasks::pending(&observer.repo, &observer.board)?);
    }
    show(&narrowed(report, args)?, args.json)
}

pub fn wait(repo: Repo, args: &Wait) -> Result<u8> {
    let mut observer = observer(repo, &args.rows)?;
    let (own, started) = (observer.repo.own.clone(), sys::now());
    let (mut last_event, mut looked_at) = (None, 0);
    let outcome = loop {
        // A watcher logs every change, so the history tells when a look is worth it.
        let event = Some(own.reading_store()?.last_entry()?);
        if std::mem::replace(&mut last_event, event) != event || sys::now() - looked_at > 2 * SECOND
        {
            looked_at = sys::now();
            let report = narrowed(BoardStatus::take(&mut observer, Depth::Decide)?, &args.rows)?;
            if report.all_merged() || report.rows.iter().any(|row| row.attention) {
                break Ok(());
            }
            let works =
                report.rows.iter().filter(|row| row.next.is_none()).any(|row| {
                    matches!(row.state, State::Starting | State::Working | State::Merging)
                });
            if !report.watched && !works && sys::now() - started > SECOND {
                break Err(Error::new("nothing moves, because no watcher runs").next(report.run));
            }
        }
        if args.timeout.is_some_and(|seconds| sys::now() - started >= i64::from(seconds) * SECOND) {
            break Err(Error::new("nothing needed a person in that time"));
        }
        sys::sleep(100);
    };
    show(
        &narrowed(BoardStatus::take(&mut observer, Depth::Everything)?, &args.rows)?,
        args.rows.json,
    )?;
    Ok(outcome.inspect_err(out::error).map_or(FAILED, |()| DONE))
}

pub fn log(repo: &Repo, args: &Log) -> Result<()> {
    let (board, mut last) = (observer(repo.clone(), &args.rows)?.board, 0);
    // The history outlasts a lane's row, and its board.
    let events = repo.own.reading_store()?.history_after(&board, 0)?;
    if events.is_empty() {
        repo.board(&board)?;
    }
    if let Some(lane) = &args.rows.lane {
        let rows = repo.board(&board).map(|board| board.rows).unwrap_or_default();
        let past = events.iter().filter_map(|event| event.lane.as_ref());
        require_lane(&board, lane, rows.iter().map(|row| &row.lane).chain(past))?;
    }
    loop {
        let mut events = repo.own.reading_store()?.history_after(&board, last)?;
        last = events.last().map_or(last, |event| event.id);
        events.retain(|event| args.since.is_none_or(|since| event.at >= since));
        events.retain(|event| {
            args.rows.lane.as_ref().is_none_or(|lane| {
                event.lane.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(lane))
            })
        });
        if args.rows.json && !args.follow {
            return out::json(&json!({"board": board, "events": events}));
        }
        let read = events.iter().all(|event| {
            out::try_line(if args.rows.json {
                out::escaped(&json!(event).to_string())
            } else {
                view::event(event)
            })
        });
        if !read || !args.follow {
            return Ok(());
        }
        sys::sleep(200);
    }
}

pub fn brief(repo: Repo, lane: Option<&str>, json: bool) -> Result<()> {
    let Some((lane, run)) = brief::current(&repo, lane)? else {
        let outside =
            || Error::new("this is not a lane's worktree").next("name a lane with --lane");
        let note = if repo.env.session.is_some() {
            brief::coordinators_note(&repo)?
        } else {
            return Err(outside());
        };
        let text =
            note.as_ref().map_or("No earlier chat in this pane left a note.".into(), |note| {
                format!("Note from your last chat:\n\n{note}")
            });
        if json {
            return out::json(&json!({"note": note, "brief": text}));
        }
        out::line(text);
        return Ok(());
    };
    let text = worker::brief::text(&repo, &lane, &run)?;
    if !json {
        out::line(text.trim_end());
        return Ok(());
    }
    let report = BoardStatus::take(&mut Observer::new(repo, lane.board), Depth::Everything)?;
    let entry = report
        .rows
        .iter()
        .find(|row| row.lane == run.lane && row.plan == run.plan && row.phases == run.phases);
    let mut entry = json!(
        entry.ok_or_else(|| Error::new(format!("{} is no longer on the board", run.label())))?
    );
    for (field, value) in [
        ("board", Some(report.board)),
        ("brief", Some(text)),
        ("note", run.note().map(Into::into)),
        ("feedback", run.feedback().map(Feedback::text).map(Into::into)),
    ] {
        entry[field] = value.into();
    }
    out::json(&entry)
}
