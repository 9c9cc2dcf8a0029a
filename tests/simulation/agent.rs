//! Claude Code in a herdr pane, and batch workers.

use std::collections::VecDeque;

use herdlane::lane::{Exit, Failure, Fault, Input, Look, Reading, SECOND, Signal, Time, Turn};

use crate::mishaps::Mishap;
use crate::project::set_of;
use crate::world::World;

#[derive(Default)]
pub struct Pane {
    /// herdr was restarted since herdlane last took the pane.
    pub restarted: bool,
    pub agent: Option<Agent>,
}

/// Something typed. `order`: the order that herdlane typed it for; `None` for a person's.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub text: &'static str,
    pub order: Option<Time>,
}

pub const PERSONAL: Line = Line { text: "and one more thing", order: None };

#[derive(Clone, Default)]
pub struct Agent {
    pub process: u32,
    pub session: String,
    /// Lost when herdr resumes the agent by itself.
    pub hooks: bool,
    /// Until then no input box is drawn.
    pub ready_at: Time,
    /// The running turn's number, start and prompt.
    pub turn: Option<(u32, Time, Line)>,
    pub idle_since: Time,
    pub input: Option<Line>,
    pub dialog: bool,
    pub queue: VecDeque<Line>,
    /// How many of herdlane's lines the chat shows.
    pub echoes: usize,
    /// Claude Code's status file cannot be read, so only herdr tells.
    pub mute: bool,
}

impl World {
    pub fn agent(&mut self, lane: &str) -> Option<&mut Agent> {
        self.place(lane).pane.as_mut()?.agent.as_mut()
    }

    pub fn look(&mut self, lane: &str) -> Look {
        if !self.herdr_is_up || self.strikes(Mishap::UnreadableListing, 15) {
            return Look::Unreadable("herdr does not answer".into());
        }
        let now = self.now;
        let Some(agent) = self.agent(lane) else { return Look::NoAgent };
        let starting = now < agent.ready_at;
        let turn = match &agent.turn {
            _ if starting => Turn::Running("herdr says unknown".into()),
            Some(_) if agent.dialog && !agent.mute => Turn::Waiting("permission".into()),
            Some(_) if !agent.dialog => Turn::Running("busy".into()),
            _ if agent.mute => Turn::Quiet { seq: agent.idle_since as u64 },
            _ => Turn::Over { since: agent.idle_since },
        };
        let input = match &agent.input {
            _ if starting || agent.dialog => {
                Input::Covered { lines: String::new(), dialog: agent.dialog }
            }
            Some(line) => Input::Draft { text: line.text.into(), hinted: false },
            None => Input::Empty,
        };
        let session = (!starting).then(|| agent.session.clone());
        Look::Agent(Reading { session, name: None, turn, input, background_shell: false })
    }

    fn hook(&mut self, lane: &str, signal: Signal) {
        let Some(session) =
            self.agent(lane).filter(|agent| agent.hooks).map(|agent| agent.session.clone())
        else {
            return;
        };
        if self.strikes(Mishap::LostHook, 12) {
            // Without it, a turn that was cut short looks like any other.
            self.checker.owing.remove(lane);
            return self.tell(format_args!("{lane}: lost {signal:?}"));
        }
        self.tell(format_args!("{lane}: hook {signal:?} in {session}"));
        for _ in 0..1 + usize::from(self.strikes(Mishap::ReplayedEvent, 6)) {
            self.store.chats.entry(lane.into()).or_default().hear(
                &session,
                signal.clone(),
                self.now,
            );
        }
        self.ring();
    }

    /// Calls `step` later, if `mark` still says the same of the lane's agent then.
    fn while_same<M: PartialEq + 'static>(
        &mut self,
        lane: &str,
        delay: std::ops::Range<Time>,
        mark: fn(&Agent) -> M,
        step: impl FnOnce(&mut World, &str) + 'static,
    ) {
        let (before, lane) = (self.agent(lane).map(|agent| mark(agent)), lane.to_string());
        self.later(delay, move |world| {
            if world.agent(&lane).map(|agent| mark(agent)) == before {
                step(world, &lane);
                world.notice(SECOND);
            }
        });
    }

    fn within_turn(
        &mut self,
        lane: &str,
        delay: std::ops::Range<Time>,
        step: impl FnOnce(&mut World, &str) + 'static,
    ) {
        self.while_same(lane, delay, |agent| agent.turn.as_ref().map(|turn| turn.0), step);
    }

    pub fn start_agent(
        &mut self,
        lane: &str,
        resume: Option<String>,
        prompt: Option<Line>,
        hooks: bool,
    ) {
        let (process, delay) = (self.number(), self.dice.time(300..3000));
        let agent = Agent {
            process,
            session: resume.unwrap_or_else(|| format!("s{process}")),
            hooks,
            ready_at: self.now + delay,
            idle_since: self.now + delay,
            mute: self.strikes(Mishap::NoStatusFile, 2),
            ..Agent::default()
        };
        self.tell(format_args!("{lane}: agent {process} starts, {prompt:?}"));
        self.place(lane).pane.get_or_insert_default().agent = Some(agent);
        self.while_same(
            lane,
            delay..delay + 1,
            |agent| agent.process,
            |world, lane| {
                world.hook(lane, Signal::Started);
                prompt.into_iter().for_each(|line| world.submit(lane, line));
            },
        );
    }

    /// `on_purpose`: `None` for a kill, which fires no hook.
    pub fn end_agent(&mut self, lane: &str, on_purpose: Option<bool>) {
        on_purpose.into_iter().for_each(|on_purpose| self.hook(lane, Signal::Ended { on_purpose }));
        let place = self.place(lane);
        place.pane.iter_mut().for_each(|pane| pane.agent = None);
        place.batch = None;
        self.notice(SECOND);
    }

    pub fn submit(&mut self, lane: &str, line: Line) {
        self.check_delivery(lane, &line);
        self.tell(format_args!("{lane}: gets {line:?}"));
        let agent = self.agent(lane).unwrap();
        agent.echoes += usize::from(line.text.starts_with("/herdlane"));
        agent.queue.push_back(line);
        self.take_next(lane);
    }

    fn take_next(&mut self, lane: &str) {
        let (number, now) = (self.number(), self.now);
        let agent = self.agent(lane).unwrap();
        let Some(line) = agent.turn.is_none().then(|| agent.queue.pop_front()).flatten() else {
            return;
        };
        match line.text {
            "/exit" => return self.end_agent(lane, Some(true)),
            "/clear" => {
                return self.while_same(
                    lane,
                    50..600,
                    |agent| agent.process,
                    move |world, lane| {
                        let agent = world.agent(lane).unwrap();
                        (agent.session, agent.echoes) = (format!("s{number}"), 0);
                        world.hook(lane, Signal::Started);
                        // A person who sees a fresh chat may well begin to type.
                        if world.strikes(Mishap::Draft, 3) {
                            world.befall(Mishap::Draft, lane);
                        }
                        world.take_next(lane);
                    },
                );
            }
            _ => {}
        }
        let personal = line.order.is_none();
        agent.turn = Some((number, now, line));
        self.hook(lane, Signal::Prompted { personal });
        self.notice(SECOND);
        let length = self.work_time(lane);
        if self.strikes(Mishap::Dialog, 4) {
            self.within_turn(lane, 0..length, |world, lane| {
                world.agent(lane).unwrap().dialog = true;
                world.hook(lane, Signal::Asked("may I?".into()));
            });
        }
        self.within_turn(lane, length..length + 1, World::work);
    }

    fn work_time(&mut self, lane: &str) -> Time {
        let phases = self.run(lane).map_or(0, |run| set_of(&run.phases));
        let usual =
            self.rows.iter().find(|row| row.phases == phases).map_or(SECOND, |row| row.work);
        if self.now < self.limited_until || self.strikes(Mishap::Slowness, 6) {
            self.dice.time(1..300)
        } else {
            usual
        }
    }

    fn work(&mut self, lane: &str) {
        if self.agent(lane).unwrap().dialog {
            return self.within_turn(lane, 3000..6000, World::work);
        }
        let failed = |fault| Signal::Failed(Failure { fault, message: "API error".into() });
        let said = |message: &str| Signal::Stopped { message: message.into(), subagents: false };
        let end = if self.now < self.limited_until {
            failed(Fault::Limit { resets: self.dice.one_in(2).then_some(self.limited_until) })
        } else if self.strikes(Mishap::Overload, 4) {
            failed(Fault::Overload)
        } else if self.strikes(Mishap::Question, 8) {
            self.checker.owing.remove(lane);
            if self.dice.one_in(3) { failed(Fault::Other) } else { said("Which one?") }
        } else if self.strikes(Mishap::FullContext, 3) && self.is_asked_for_note(lane) {
            self.commit(lane, |commit| commit.made += 1);
            said("The note.")
        } else {
            self.do_row(lane);
            said("Done.")
        };
        // The commit comes well before the end of the turn, and the hook just before the status.
        let rest = if matches!(end, Signal::Failed(_)) { 1..2 } else { 1..3000 };
        self.within_turn(lane, rest, |world, lane| {
            world.hook(lane, end);
            world.within_turn(lane, 1..60, World::end_turn);
        });
    }

    fn is_asked_for_note(&mut self, lane: &str) -> bool {
        let (agent, at_tokens) =
            (self.agent(lane).unwrap().clone(), self.config.handover.at_tokens);
        let chat = self
            .store
            .chats
            .get_mut(lane)
            .filter(|chat| agent.hooks && chat.session == agent.session);
        chat.is_some_and(|chat| {
            chat.measure(30_000);
            chat.measure(2 * at_tokens);
            chat.ask_for_note(at_tokens)
        })
    }

    pub fn end_turn(&mut self, lane: &str) {
        let now = self.now;
        let agent = self.agent(lane).unwrap();
        (agent.turn, agent.idle_since) = (None, now);
        self.take_next(lane);
    }

    /// Does what the brief says, or some of it, or too much.
    fn do_row(&mut self, lane: &str) {
        let Some(run) = self.run(lane).cloned() else { return };
        self.checker.owing.remove(lane);
        let sloppy = self.strikes(Mishap::Sloppiness, 3).then(|| self.dice.below(4));
        if (run.finish.is_some() || !run.is_live()) && sloppy.is_none() {
            return;
        }
        let live = self.store.runs.values().filter(|run| run.lane == lane);
        let own = live.fold(0, |own, run| own | set_of(&run.phases));
        let stray = self.dice.pick(&self.rows).map_or(0, |row| row.phases);
        self.place(lane).dirty = sloppy == Some(0);
        let ticks = match sloppy {
            Some(1) => return,
            Some(2) => 0,
            Some(3) => own | stray,
            _ => own,
        };
        self.commit(lane, |commit| {
            commit.ticks = commit.ticks & own | commit.forked | ticks;
            commit.made += 1;
        });
    }

    pub fn start_batch(&mut self, lane: &str, order: Time) {
        let (process, length, lane) = (self.number(), self.work_time(lane), lane.to_string());
        let launch = self.store.lanes.get_mut(&lane).and_then(|lane| lane.launch.as_mut());
        let Some(launch) = launch.filter(|launch| launch.order == order && !launch.began) else {
            return;
        };
        launch.began = true;
        self.check_batch(&lane, order);
        self.place(&lane).batch = Some(process);
        self.later(length..length + 1, move |world| {
            if world.place(&lane).batch.take_if(|running| *running == process).is_some() {
                world.do_row(&lane);
                let exit = Exit {
                    code: world.strikes(Mishap::Sloppiness, 8).into(),
                    last_words: String::new(),
                };
                world.store.lanes.get_mut(&lane).unwrap().launch.as_mut().unwrap().exit =
                    Some(exit);
                world.ring();
                world.notice(SECOND);
            }
        });
    }
}
