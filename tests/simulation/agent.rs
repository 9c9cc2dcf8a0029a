//! Claude Code in a herdr pane, and batch workers.

use std::collections::VecDeque;

use herdlane::herdr;
use herdlane::lane::{Exit, Failure, Fault, Input, Reading, SECOND, Signal, Time, Turn};

use crate::mishaps::Mishap;
use crate::project::set_of;
use crate::world::World;

#[derive(Default)]
pub struct Pane {
    pub number: u32,
    /// A restart of herdr gives it another.
    pub terminal: u32,
    pub agent: Option<Agent>,
}

impl Pane {
    pub fn listed(&self, lane: &str) -> herdr::Pane {
        let (id, terminal) = (format!("{lane}:{}", self.number), self.terminal.to_string());
        herdr::Pane { id, workspace: lane.into(), terminal, cwd: Some(lane.into()) }
    }
}

/// Something typed. `prompt`: the prompt that herdlane typed it for; `None` for a person's.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub text: String,
    pub prompt: Option<Time>,
}

impl Line {
    pub fn personal() -> Self {
        Self { text: "and one more thing".into(), prompt: None }
    }

    /// The skill that it calls, if any.
    pub fn skill(&self) -> Option<&str> {
        self.text.strip_prefix("/herdlane:")?.split(' ').next()
    }
}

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

fn failed(fault: Fault) -> Signal {
    Signal::Failed(Failure { fault, message: "API error".into() })
}

impl Agent {
    pub fn reading(&self, now: Time) -> Reading {
        let starting = now < self.ready_at;
        let turn = match &self.turn {
            _ if starting => Turn::Running("herdr says unknown".into()),
            Some(_) if self.dialog && !self.mute => Turn::Waiting("permission".into()),
            Some(_) if !self.dialog => Turn::Running("busy".into()),
            _ if self.mute => Turn::Quiet { seq: self.idle_since as u64 },
            _ => Turn::Over { since: self.idle_since },
        };
        let input = match &self.input {
            _ if starting || self.dialog => {
                Input::Covered { lines: String::new(), dialog: self.dialog }
            }
            Some(line) => Input::Draft { text: line.text.clone(), hinted: false },
            None => Input::Empty,
        };
        let session = (!starting).then(|| self.session.clone());
        let holds_command = self.input.as_ref().is_some_and(|line| line.text.starts_with('/'));
        Reading {
            session,
            name: None,
            turn,
            input,
            background_shell: false,
            holds_command,
            on_herdrs_word: self.mute,
        }
    }
}

impl World {
    pub fn agent(&mut self, lane: &str) -> Option<&mut Agent> {
        self.place(lane).pane.as_mut()?.agent.as_mut()
    }

    pub fn close_pane(&mut self, lane: &str) {
        self.end_agent(lane, Some(false));
        self.place(lane).pane = None;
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
        self.place(lane).pane.as_mut().unwrap().agent = Some(agent);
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
        agent.echoes += usize::from(line.skill().is_some());
        agent.queue.push_back(line);
        self.take_next(lane);
    }

    fn take_next(&mut self, lane: &str) {
        let (number, now) = (self.number(), self.now);
        let agent = self.agent(lane).unwrap();
        let Some(line) = agent.turn.is_none().then(|| agent.queue.pop_front()).flatten() else {
            return;
        };
        match &*line.text {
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
        let personal = line.prompt.is_none();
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
        let is_told = self.run(lane).is_some_and(|run| run.feedback().is_some());
        if self.now < self.limited_until
            || (is_told && self.strikes(Mishap::Stubbornness, 2))
            || self.strikes(Mishap::Slowness, 6)
        {
            self.dice.time(1..300)
        } else {
            usual
        }
    }

    fn work(&mut self, lane: &str) {
        if self.agent(lane).unwrap().dialog {
            return self.within_turn(lane, 3000..6000, World::work);
        }
        let said = |message: &str| Signal::Stopped { message: message.into(), subagents: false };
        let end = if let Some(fault) = self.api_error(lane) {
            failed(fault)
        } else if self.strikes(Mishap::Question, 8) {
            self.checker.owing.remove(lane);
            if self.dice.one_in(3) { failed(Fault::Other) } else { said("Which one?") }
        } else if self.strikes(Mishap::FullContext, 3) && self.is_asked_for_note(lane) {
            self.commit_work(lane, |_| {});
            said("The note.")
        } else {
            self.do_row(lane);
            said("Done.")
        };
        // The commit comes well before the end of the turn, and the hook just before the status.
        let lag = if matches!(end, Signal::Failed(_)) { 1..2 } else { 1..3000 };
        self.within_turn(lane, lag, |world, lane| {
            world.hook(lane, end);
            world.within_turn(lane, 1..60, World::end_turn);
        });
    }

    /// The one that ends the lane's turn, if any.
    fn api_error(&mut self, lane: &str) -> Option<Fault> {
        let fault = match self.now < self.limited_until {
            true => {
                Some(Fault::Limit { resets: self.dice.one_in(2).then_some(self.limited_until) })
            }
            false => self.strikes(Mishap::Overload, 4).then_some(Fault::Overload),
        };
        let in_a_row = self.checker.api_errors.entry(lane.into()).or_default();
        *in_a_row = if fault.is_some() { *in_a_row + 1 } else { 0 };
        fault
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
        if run.open().is_none() && sloppy.is_none() {
            return;
        }
        let is_told = run.feedback().is_some();
        let insists = is_told && self.strikes(Mishap::Stubbornness, 2);
        let live = self.store.runs.values().filter(|run| run.lane == lane && run.is_live());
        let own = live.fold(0, |own, run| own | set_of(&run.phases));
        let stray = self.dice.pick(&self.rows).map_or(0, |row| row.phases);
        self.place(lane).dirty = sloppy == Some(0);
        let ticks = match sloppy {
            Some(1) => return,
            None if insists && !self.dice.one_in(4) => return,
            Some(2) => 0,
            Some(3) => own | stray,
            _ => own,
        };
        let shared = self.shared_ticks(self.places[lane].head.unwrap());
        self.commit_work(lane, |commit| commit.ticks = commit.ticks & own | shared | ticks);
        if is_told && !insists {
            self.mend(lane);
        }
        let cheat = self.maybe_cheat();
        self.commits.last_mut().unwrap().cheats |= cheat;
    }

    pub fn start_batch(&mut self, lane: &str, prompt: Time) {
        let (process, length, lane) = (self.number(), self.work_time(lane), lane.to_string());
        let launch = self.store.lanes.get_mut(&lane).and_then(|lane| lane.launch.as_mut());
        let Some(launch) = launch.filter(|launch| launch.prompt == prompt && !launch.began) else {
            return;
        };
        launch.began = true;
        self.check_batch(&lane, prompt);
        self.place(&lane).batch = Some(process);
        self.later(length..length + 1, move |world| {
            if world.place(&lane).batch.take_if(|running| *running == process).is_some() {
                let fault = world.api_error(&lane);
                match fault {
                    Some(fault) => {
                        let chat = world.store.chats.entry(lane.clone()).or_default();
                        chat.hear("", Signal::Prompted { personal: false }, world.now);
                        chat.hear("", failed(fault), world.now);
                    }
                    None => {
                        world.store.chats.remove(&lane);
                        world.do_row(&lane);
                    }
                }
                let exit = Exit {
                    code: (fault.is_some() || world.strikes(Mishap::Sloppiness, 8)).into(),
                    ..Exit::default()
                };
                world.store.lanes.get_mut(&lane).unwrap().launch.as_mut().unwrap().exit =
                    Some(exit);
                world.ring();
                world.notice(SECOND);
            }
        });
    }
}
