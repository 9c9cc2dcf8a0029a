//! `herdlane send`.

use super::lane::{self, hold};
use crate::agent::Line;
use crate::error::{Error, Result};
use crate::handover::{self, Timeouts};
use crate::lane::{Event, Lane, SECOND, Worker, WorkerKind, joined, send_back};
use crate::pane::{self, Machine, Message};
use crate::repo::Repo;
use crate::{sys, text};

/// Types the text into the lane's chat, or hands it over through `brief`. The lane's finished rows are opened
/// again, also those under a running one, since the message may ask for a fix to them.
pub fn send(repo: &Repo, name: &str, words: &str) -> Result<&'static str> {
    let (store, job, lane, run) = hold(repo, name)?;
    let (agent, apply) = (repo.env.agent(), |event| store.apply(&run.key(), event));
    let record = |event| {
        store.atomically(|| {
            let runs = store.runs(&lane.name)?;
            let oldest = runs.iter().find(|run| run.is_live()).unwrap_or(&run);
            store.apply_all(send_back(&runs, oldest, event))?;
            store.update(&*lane.name, |lane: &mut Lane| lane.shown = None)?;
            store.note_lane(&lane, &format!("message: {}", text::line(words, 300)))
        })
    };
    if lane.launch.as_ref().is_some_and(|launch| launch.kind != WorkerKind::Interactive) {
        record(Event::MessageQueued(words.into()))?;
        drop(job);
        repo.own.wake_watchers();
        return Ok(match repo.own.is_watched(&lane.board)? {
            true => "its worker runs again with the message in its brief",
            false => "the message is in its brief; its worker runs again once a watcher does",
        });
    }
    let reading = match lane::worker(repo, &lane) {
        Worker::Agent { reading, .. } => reading,
        Worker::Unknown(why) => return Err(Error::new(format!("nothing was sent: {why}"))),
        _ => {
            return Err(Error::new(format!("nothing was sent: lane {name} has no agent"))
                .next(format!("herdlane restart {name}")));
        }
    };
    if run.prompt().is_some_and(|prompt| prompt.purpose.needs_fresh_chat())
        && reading.obstacle().is_none()
    {
        return Err(Error::new("nothing was sent: the lane is about to get a fresh chat")
            .next("try again in a moment"));
    }
    let line = handover::check_line(&agent.say(Line::Prose(words)));
    if line.is_err() {
        apply(Event::MessageKept(Some(joined(run.message.as_deref(), words.into()))))?;
    }
    let message = Message {
        id: None,
        line: &line
            .unwrap_or_else(|_| agent.say(Line::Continue("the operator has a message for you"))),
        fresh: false,
    };
    let (told_at, mut keyboard) = (sys::now(), pane::lane::keyboard(&repo.env, &lane)?);
    let mut delivery = keyboard.begin(&message)?;
    let delivered = keyboard.finish(
        &mut delivery,
        message.line,
        Timeouts::short(&repo.config.handover, 2 * SECOND),
        &mut |_| {},
    );
    if let (Err(_), handover::Stage::WaitIdle, Some(obstacle)) =
        (&delivered, delivery.stage, reading.obstacle())
    {
        apply(Event::MessageKept(run.message.clone()))?;
        return Err(Error::new(format!("nothing was sent: {obstacle}"))
            .next(format!("deal with that in pane {} first", keyboard.reader.pane)));
    }
    delivered?;
    record(Event::MessageTyped(told_at))?;
    drop(job);
    repo.own.wake_watchers();
    Ok("delivered")
}
