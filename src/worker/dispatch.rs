//! Delivering a run's prompt: get the worktree ready, then launch a worker or type into the one that is there.

use std::path::Path;

use super::access::LaneAccess;
use super::launch::Launcher;
use crate::agent::Line;
use crate::error::{Kind, Result};
use crate::handover::Timeouts;
use crate::lane::{
    Attempt, Delivery, Event, Look, Obstacle, Prompt, Purpose, Run, SECOND, Situation, Worker,
    WorkerKind,
};
use crate::pane::{self, Keyboard, Machine, Message};
use crate::text;

/// One attempt. A failure that will not pass by itself fails the row. `socket`: the herdr for a new worker, if any.
pub fn deliver(
    machine: &dyn Machine,
    access: &dyn LaneAccess,
    run: &Run,
    kind: WorkerKind,
    socket: Option<&Path>,
) -> Result<()> {
    let Some(prompt) = run.prompt() else { return Ok(()) };
    let dispatch = Dispatch { machine, access, run, prompt, kind, socket };
    let attempt = match dispatch.attempt() {
        Ok(attempt) => attempt,
        Err(_) if socket.is_some_and(|socket| machine.panes(socket).is_down()) => Attempt::Later,
        Err(error) if error.kind == Kind::Undelivered => Attempt::Missed(error.to_string()),
        Err(error) => Attempt::Failed(error.to_string()),
    };
    access.apply(run, Event::Attempted(prompt.at, attempt))
}

struct Dispatch<'a> {
    machine: &'a dyn Machine,
    access: &'a dyn LaneAccess,
    run: &'a Run,
    prompt: Prompt,
    kind: WorkerKind,
    socket: Option<&'a Path>,
}

impl Dispatch<'_> {
    fn worker(&self) -> Result<Worker> {
        Ok(pane::lane::worker(self.machine, &self.access.lane()?, self.access.has_batch_worker()))
    }

    fn attempt(&self) -> Result<Attempt> {
        let Self { machine, access, run, prompt, kind, .. } = *self;
        let (worker, lane, chat) = (&self.worker()?, access.lane()?, access.chat()?);
        let situation = Situation {
            run,
            prompt,
            launch: lane.launch.as_ref(),
            worker,
            chat: chat.as_ref(),
            kind,
        };
        let delivery = situation.delivery(machine.now());
        match delivery {
            Delivery::Done => return Ok(Attempt::Done),
            Delivery::Wait => return Ok(Attempt::Later),
            Delivery::Type | Delivery::Replace | Delivery::Launch => access.prepare()?,
        }
        if run.fork.is_none() || prompt.purpose == Purpose::Repair {
            access.apply(run, access.take_in(run)?)?;
        }
        if delivery == Delivery::Launch {
            return self.launch(situation.session(), false);
        }

        let Ok(mut keyboard) = pane::lane::keyboard(machine, &lane) else {
            return Ok(Attempt::Later);
        };
        if let Worker::Agent { reading, .. } = worker
            && reading.obstacle() == Some(Obstacle::Draft)
            && !keyboard.holds_own_text(&reading.input)
        {
            return Ok(Attempt::Draft);
        }
        let id = Some(format!("{}:{}", run.key(), prompt.at));
        access.apply(run, Event::Typing)?;
        if delivery == Delivery::Type {
            return self.type_in(&mut keyboard, id);
        }
        let vacated = keyboard.exit(id).unwrap_or(false);
        if !vacated {
            let is_own = |input: &_| keyboard.holds_own_text(input);
            let Ok(open) = pane::lane::closable_despite(machine, &lane, false, &is_own) else {
                return Ok(Attempt::Later);
            };
            open.last().map(|pane| keyboard.reader.herdr.close_pane(pane)).transpose()?;
        }
        drop(keyboard);
        self.launch(situation.session(), vacated)
    }

    /// `vacated`: we have only just ended the agent in the lane's pane.
    fn launch(&self, session: Option<&str>, vacated: bool) -> Result<Attempt> {
        let Self { machine, access, run, .. } = *self;
        let session = session.filter(|session| machine.agent().can_resume(session));
        let line = self.line(if session.is_some() { self.prompt.purpose } else { Purpose::Begin });
        if line.is_some() {
            access.apply(run, Event::Told { anew: true })?;
        }
        let launcher =
            Launcher { machine, access, run, prompt: self.prompt.at, kind: self.kind, vacated };
        let launched = match self.socket {
            Some(socket) if self.kind == WorkerKind::Interactive => {
                launcher.agent(socket, session, line.as_deref())
            }
            socket => launcher.batch(socket),
        };
        match launched {
            // herdr can go and come back between two looks at a launch.
            Err(error) if self.worker()?.excuses_launch() => Err(error.of_kind(Kind::Undelivered)),
            launched => launched.map(|()| Attempt::Done),
        }
    }

    fn type_in(&self, keyboard: &mut Keyboard, id: Option<String>) -> Result<Attempt> {
        let line = &self.line(self.prompt.purpose).unwrap_or_default();
        let timeouts = Timeouts::short(&self.access.setup()?.config.handover, 2 * SECOND);
        self.access.apply(self.run, Event::Told { anew: false })?;
        let message = Message { id, line, fresh: self.prompt.purpose.needs_fresh_chat() };
        let Err(error) = keyboard.deliver(&message, timeouts) else { return Ok(Attempt::Done) };
        // What a person or a crash has put in the way is no failure: the prompt waits, and goes on where it stopped.
        let Look::Agent(reading) = keyboard.reader.look() else { return Ok(Attempt::Later) };
        let is_free = reading.obstacle().is_none() && !reading.is_running();
        match is_free || keyboard.holds_own_text(&reading.input) {
            true => Err(error.of_kind(Kind::Undelivered)),
            false => Ok(Attempt::Later),
        }
    }

    /// Short, since the brief has all else.
    fn line(&self, purpose: Purpose) -> Option<String> {
        let row = format!("lane {}, {}", self.run.lane, text::line(&self.run.label(), 80));
        Some(self.machine.agent().say(match purpose {
            Purpose::Begin | Purpose::Renew => Line::Implement(&row),
            Purpose::Repair => Line::Continue("your row was sent back"),
            Purpose::Nudge => {
                Line::Continue("your row is not finished. Nobody has answered or approved anything")
            }
            Purpose::Retry => Line::Continue("after an API error"),
            Purpose::Resume => Line::Continue("you were restarted"),
            Purpose::Relaunch => return None,
        }))
    }
}
