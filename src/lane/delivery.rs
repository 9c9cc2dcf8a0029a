//! How a prompt reaches a worker: typed into its chat, or with a new process.

use super::{Chat, Launch, Prompt, Purpose, Run, SECOND, Time, Worker, WorkerKind};

/// How long a start may take, with a shell's start-up files.
pub const START: Time = 60 * SECOND;
/// How long a launch may take to show, before a second attempt takes it for lost.
const SHOWING: Time = 3 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    /// An earlier attempt got it there.
    Done,
    Wait,
    Type,
    /// End the agent that is there, then launch.
    Replace,
    Launch,
}

pub struct Situation<'a> {
    pub run: &'a Run,
    pub prompt: Prompt,
    /// The lane's latest launch.
    pub launch: Option<&'a Launch>,
    pub worker: &'a Worker,
    pub chat: Option<&'a Chat>,
    /// The kind of worker that the row is to have.
    pub kind: WorkerKind,
}

impl Situation<'_> {
    pub fn delivery(&self, now: Time) -> Delivery {
        if let Some(launch) = self.launch.filter(|launch| launch.prompt == self.prompt.at) {
            let prompted = self.chat.is_some_and(|chat| chat.prompted_at >= launch.at);
            if launch.began || prompted {
                return Delivery::Done;
            }
            if let Worker::Agent { reading, restarted: false } = self.worker {
                // An agent that dies as it starts is launched again only while its prompt stands.
                let is_up = reading.is_drawn()
                    || self.chat.is_some_and(|chat| chat.started_at >= launch.at)
                    || now >= launch.at + START;
                return if is_up { Delivery::Done } else { Delivery::Wait };
            }
            if now < launch.at + SHOWING {
                return Delivery::Wait;
            }
        }
        // A command that switches models would change the user's default, so another model means another process.
        let fits = self.launch.is_some_and(|it| it.kind == self.kind && it.model == self.run.model)
            && !matches!(self.prompt.purpose, Purpose::Resume | Purpose::Relaunch);
        match self.worker {
            Worker::Batch | Worker::Unknown(_) => Delivery::Wait,
            Worker::Agent { restarted: false, .. } if fits => Delivery::Type,
            Worker::Agent { .. } => Delivery::Replace,
            Worker::Absent { .. } | Worker::PaneClosed => Delivery::Launch,
        }
    }

    /// The session in which a new process goes on: the lane's, if that is this row's and the prompt needs no fresh one.
    pub fn session(&self) -> Option<&str> {
        let is_this_rows =
            |chat: &&Chat| chat.prompted_at.max(chat.started_at) >= self.run.started_at;
        let chat =
            self.chat.filter(is_this_rows).filter(|_| !self.prompt.purpose.needs_fresh_chat());
        chat.map(|chat| chat.session.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lane::{Event, Input, Reading};

    #[test]
    fn only_an_agent_as_it_was_launched_is_typed_into() {
        let delivery = |purpose, model: &str, restarted| {
            let run =
                Run { model: model.into(), ..Run::default() }.apply(Event::Prompt(purpose), 5);
            Situation {
                run: &run,
                prompt: run.prompt().unwrap(),
                launch: Some(&Launch { model: "small".into(), ..Launch::default() }),
                worker: &Worker::Agent { reading: Reading::idle("chat"), restarted },
                chat: None,
                kind: WorkerKind::Interactive,
            }
            .delivery(5)
        };
        assert_eq!(delivery(Purpose::Begin, "small", false), Delivery::Type);
        assert_eq!(delivery(Purpose::Begin, "large", false), Delivery::Replace);
        assert_eq!(delivery(Purpose::Nudge, "small", true), Delivery::Replace);
        assert_eq!(delivery(Purpose::Resume, "small", false), Delivery::Replace);
    }

    #[test]
    fn a_launch_that_a_crash_left_unwatched_is_done_only_once_its_agent_is_up() {
        let run = Run::default().apply(Event::Prompt(Purpose::Begin), 5);
        let delivery = |worker: &Worker, chat: Option<&Chat>, now| {
            let launch = Some(&Launch { prompt: 5, at: 10, ..Launch::default() });
            let (prompt, kind) = (run.prompt().unwrap(), WorkerKind::Interactive);
            Situation { run: &run, prompt, launch, worker, chat, kind }.delivery(now)
        };
        let showing = |input| Worker::Agent {
            reading: Reading { input, ..Reading::idle("chat") },
            restarted: false,
        };
        let blank = &showing(Input::Covered { lines: String::new(), dialog: false });
        let (soon, heard) = (10 + SHOWING, Chat { started_at: 20, ..Chat::default() });
        assert_eq!(delivery(blank, None, soon), Delivery::Wait);
        assert_eq!(delivery(&Worker::Absent { restarted: false }, None, soon), Delivery::Launch);
        assert_eq!(delivery(&showing(Input::Empty), None, soon), Delivery::Done);
        assert_eq!(delivery(blank, Some(&heard), soon), Delivery::Done);
        assert_eq!(delivery(blank, None, 10 + START), Delivery::Done);
    }
}
