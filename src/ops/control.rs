//! What the operator or the coordinator does to one lane: `send`, `stop` and `restart`.

use super::keyboard::Message;
use super::{Depth, Observer, Repo, dispatch, panes, remove};
use crate::error::{Error, Result};
use crate::handover::{self, Timeouts};
use crate::lane::{Halt, Lane, Run, SECOND, Tries, Why, Worker, WorkerKind};
use crate::store::Store;
use crate::sys::{self, Lock};
use crate::text;

/// Whoever does the work does not get to accept it.
pub fn refuse_workers(repo: &Repo, command: &str) -> Result<()> {
    match &repo.env.worker_of {
        Some(lane) => Err(Error::new(format!("the worker of lane {lane} cannot {command}"))
            .next("end your turn; the operator decides this")),
        None => Ok(()),
    }
}

pub fn lane(store: &Store, name: &str) -> Result<Lane> {
    if let Some(lane) = store.get(&name.to_lowercase())? {
        return Ok(lane);
    }
    let live: Vec<String> = store.all::<Lane>()?.into_iter().map(|lane| lane.name).collect();
    let next = if live.is_empty() {
        "no lane is live; see `herdlane status`".into()
    } else {
        text::suggest(name, &live)
    };
    Err(Error::new(format!("there is no live lane {name}")).next(next))
}

/// The lane and its newest row, with nobody else at work on it.
fn hold(repo: &Repo, name: &str) -> Result<(Store, Lock, Lane, Run)> {
    let name = lane(&repo.reading_store()?, name)?.name;
    let busy = || {
        Error::new(format!("lane {name} is being started or prompted"))
            .next("try again in a moment")
    };
    let job = Lock::within(&repo.job_lock(&name), 15 * SECOND)?.ok_or_else(busy)?;
    job.set_note("")?;
    let store = repo.store()?;
    let run = store.current_run(&name)?.filter(Run::is_live).ok_or_else(|| {
        Error::new(format!("lane {name} works on no row now")).next("see `herdlane status`")
    })?;
    let lane = lane(&store, &name)?;
    Ok((store, job, lane, run))
}

/// Types the text into the lane's chat, or hands it over through `brief`. A finished row is opened again.
pub fn send(repo: &Repo, name: &str, words: &str) -> Result<&'static str> {
    let (store, job, lane, run) = hold(repo, name)?;
    let update = |change: &dyn Fn(&mut Run)| {
        store.update(&run.key(), |run: &mut Run| {
            // Its finish is the proof by which a row that has landed meanwhile is cleaned up.
            if run.is_live() {
                run.reopen();
            }
            (run.halt, run.tries) = (None, Tries::default());
            change(run);
        })?;
        store.note_lane(&lane, &format!("message: {}", text::line(words, 300)))
    };
    if lane.launch.as_ref().is_some_and(|launch| launch.kind != WorkerKind::Interactive) {
        update(&|run| (run.message, run.feedback_due) = (Some(words.into()), true))?;
        drop(job);
        repo.ring();
        return Ok(match repo.is_watched(&lane.board) {
            true => "its worker runs again with the message in its brief",
            false => "the message is in its brief; its worker runs again once a watcher does",
        });
    }
    let reading = match panes::worker(repo, &lane) {
        Worker::Agent { reading, .. } => reading,
        Worker::Unknown(why) => return Err(Error::new(format!("nothing was sent: {why}"))),
        _ => {
            return Err(Error::new(format!("nothing was sent: lane {name} has no agent"))
                .next(format!("herdlane restart {name}")));
        }
    };
    if run.order.is_some_and(|order| order.why.needs_fresh_chat()) && reading.obstacle().is_none() {
        return Err(Error::new("nothing was sent: the lane is about to get a fresh chat")
            .next("try again in a moment"));
    }
    let line = handover::check_line(&crate::claude::as_prose(words));
    if line.is_err() {
        store.update(&run.key(), |run: &mut Run| run.message = Some(words.into()))?;
    }
    let message = Message {
        id: None,
        line: line.as_deref().unwrap_or("/herdlane:continue the operator has a message for you"),
        fresh: false,
    };
    let (told_at, mut keyboard) = (sys::now(), panes::keyboard(repo, &lane)?);
    let mut delivery = keyboard.begin(&message)?;
    let delivered = keyboard.finish(
        &mut delivery,
        message.line,
        Timeouts::brief(&repo.config.handover, 2 * SECOND),
        &mut |_| {},
    );
    if let (Err(_), handover::Stage::WaitIdle, Some(obstacle)) =
        (&delivered, delivery.stage, reading.obstacle())
    {
        store.update(&run.key(), |current: &mut Run| current.message = run.message.clone())?;
        return Err(Error::new(format!("nothing was sent: {obstacle}"))
            .next(format!("deal with that in pane {} first", keyboard.eyes.pane)));
    }
    delivered?;
    update(&|run| run.told_at = run.told_at.max(told_at))?;
    drop(job);
    repo.ring();
    Ok("delivered")
}

/// Ends the lane's worker. Its worktree, branch and chat stay. Returns its row as it stood.
pub fn stop(repo: &Repo, name: &str) -> Result<Run> {
    let (store, job, lane, run) = hold(repo, name)?;
    let halt = |halt| store.update(&run.key(), |run: &mut Run| run.halt = halt);
    halt(Some(Halt::Stopped))?;
    remove::processes(repo, &lane, true).inspect_err(|_| drop(halt(run.halt.clone())))?;
    store.note_lane(&lane, "stopped by hand")?;
    drop(job);
    repo.ring();
    Ok(run)
}

/// Starts the lane's worker again, in its own chat where there is one.
pub fn restart(repo: &Repo, name: &str) -> Result<()> {
    let (store, job, lane, run) = hold(repo, name)?;
    if run.finish.is_some() {
        return Err(Error::new(format!("{} is finished", run.label()))
            .next(format!("`herdlane send {name} TEXT` opens it again")));
    }
    if matches!(panes::worker(repo, &lane), Worker::Agent { .. } | Worker::Batch) {
        remove::processes(repo, &lane, true)?;
    }
    // The board may have been corrected since, as after a mistyped model.
    let snapshot = Observer::new(repo.clone(), run.board.clone()).observe(&store, Depth::Decide)?;
    let row = snapshot.graph.row_of(&run);
    let run = store.update(&run.key(), |run: &mut Run| {
        let why = match run.order {
            Some(order) if order.why.needs_fresh_chat() => order.why,
            _ if run.feedback_due => Why::Repair,
            _ => Why::Resume,
        };
        *run = Run {
            halt: None,
            tries: Tries::default(),
            repairs: 0,
            feedback_due: false,
            ..run.ordered(why, sys::now(), 0)
        };
        row.into_iter().for_each(|row| run.model = snapshot.graph.nodes[row].model.clone());
    })?;
    store.note_lane(&lane, "restarted by hand")?;
    drop(job);
    dispatch::dispatch(repo, &run)?;
    repo.ring();
    match store.get::<Run>(&run.key())?.and_then(|run| run.halt) {
        Some(Halt::Failed(why)) => Err(Error::new(why)),
        _ => Ok(()),
    }
}

pub fn lanes_at_work(repo: &Repo, board: &str) -> Result<std::collections::BTreeSet<String>> {
    Ok(repo
        .reading_store()?
        .all::<Run>()?
        .into_iter()
        .filter(|run| run.board == board && run.is_live())
        .map(|run| run.lane)
        .collect())
}
