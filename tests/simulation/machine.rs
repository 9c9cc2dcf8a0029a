//! The world behind the seams of `herdlane::worker` and `herdlane::pane`, so that their own code dispatches and types.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use corosensei::Yielder;
use herdlane::agent::{self, Interactive, Receipts, Screen, Setup};
use herdlane::error::Result;
use herdlane::herdr::{self, AgentPane, Failure, Foreground, Panes, Process, Reply};
use herdlane::lane::*;
use herdlane::pane::{Machine, PaneLock};
use herdlane::sys::Clock;
use herdlane::worker::LaneAccess;

use crate::agent::{Line, Pane};
use crate::checker::Invariant;
use crate::clock::Sim;
use crate::mishaps::Mishap;
use crate::world::World;

pub const SOCKET: &str = "herdr.sock";
const PROGRAM: &str = "agent";

/// Someone who calls blocking code.
pub enum Caller<'a> {
    /// A job of the watcher. The world moves on while it waits, and the watcher may die after each effect.
    Job(Sim, &'a Yielder<(), Range<Time>>),
    /// A look that takes no time.
    Glance(RefCell<&'a mut World>),
}

/// A pane's id is its lane and a number.
fn lane_of(pane: &str) -> &str {
    pane.split(':').next().unwrap()
}

impl Caller<'_> {
    fn with<T>(&self, step: impl FnOnce(&mut World) -> T) -> T {
        match self {
            Self::Job(sim, _) => sim.with(step),
            Self::Glance(world) => step(&mut world.borrow_mut()),
        }
    }

    fn pause(&self, length: Range<Time>) {
        let Self::Job(_, yielder) = self else { panic!("a glance cannot wait") };
        yielder.suspend(length);
    }

    fn effect<T>(&self, step: impl FnOnce(&mut World) -> T) -> T {
        let result = self.with(step);
        if self.with(World::may_crash) {
            self.pause(0..1);
        }
        result
    }

    /// `flaky`: the call can fail although herdr runs.
    fn reach(&self, flaky: bool) -> Reply<()> {
        let answers = self.with(|world| {
            world.herdr_is_up && !(flaky && world.strikes(Mishap::UnreadableListing, 15))
        });
        answers
            .then_some(())
            .ok_or_else(|| Failure::Unreachable { socket: SOCKET.into(), cause: "away".into() })
    }

    fn open_pane(&self, worktree: &Path) -> Reply<herdr::Pane> {
        self.reach(false)?;
        let lane = worktree.to_str().unwrap();
        Ok(self.effect(|world| {
            world.check_vacant(lane);
            let number = world.number();
            world
                .place(lane)
                .pane
                .insert(Pane { number, terminal: number, agent: None })
                .listed(lane)
        }))
    }
}

impl Clock for Caller<'_> {
    fn now(&self) -> Time {
        self.with(|world| world.now)
    }

    fn sleep(&self, length: u64) {
        self.pause(length as Time..length as Time + 5);
    }
}

impl Machine for Caller<'_> {
    fn panes(&self, _: &Path) -> Box<dyn Panes + '_> {
        Box::new(self)
    }

    fn agent(&self) -> &dyn Interactive {
        self
    }

    fn lock_pane(&self, _: &Path, pane: &str) -> Result<Option<Box<dyn PaneLock + '_>>> {
        Ok(Some(Box::new(Access(self, lane_of(pane).into()))))
    }

    fn own_pane(&self) -> Option<&str> {
        None
    }
}

impl Panes for &Caller<'_> {
    fn agents(&self) -> Reply<Vec<AgentPane>> {
        self.reach(true)?;
        Ok(self.with(|world| {
            let panes =
                world.places.iter().filter_map(|(lane, place)| Some((lane, place.pane.as_ref()?)));
            let listed = |(lane, pane): (&String, &Pane)| AgentPane {
                pane: pane.listed(lane),
                name: None,
                kind: None,
                status: String::new(),
                agent_session: None,
                launch_pending: false,
                state_change_seq: 0,
            };
            panes.filter(|(_, pane)| pane.agent.is_some()).map(listed).collect()
        }))
    }

    fn panes(&self) -> Reply<Vec<herdr::Pane>> {
        self.reach(true)?;
        Ok(self.with(|world| {
            world
                .places
                .iter()
                .filter_map(|(lane, place)| Some(place.pane.as_ref()?.listed(lane)))
                .collect()
        }))
    }

    fn foreground(&self, pane: &str) -> Reply<Foreground> {
        self.reach(false)?;
        let process = |agent: &mut crate::agent::Agent| Process {
            pid: agent.process as i32,
            name: PROGRAM.into(),
            argv: None,
        };
        let processes = self.with(|world| world.agent(lane_of(pane)).map(process));
        Ok(Foreground { shell_pid: Some(0), foreground_processes: processes.into_iter().collect() })
    }

    /// Only the lane's name, by which `Reader` finds the agent.
    fn screen(&self, pane: &str) -> Reply<String> {
        self.reach(false).map(|()| lane_of(pane).into())
    }

    fn recent(&self, _: &str) -> Reply<String> {
        self.reach(false).map(|()| "$ ".into())
    }

    fn status_rule(&self, _: &str) -> Option<String> {
        None
    }

    fn create_workspace(
        &self,
        cwd: &Path,
        _: &str,
        _: &BTreeMap<&str, String>,
    ) -> Reply<herdr::Pane> {
        self.open_pane(cwd)
    }

    fn workspaces_labelled(&self, label: &str) -> Reply<Vec<String>> {
        self.reach(false).map(|()| vec![label.into()])
    }

    fn create_tab(&self, _: &str, cwd: &Path, _: &BTreeMap<&str, String>) -> Reply<herdr::Pane> {
        self.open_pane(cwd)
    }

    fn close_pane(&self, pane: &str) -> Reply<()> {
        self.reach(false).map(|()| self.effect(|world| world.close_pane(lane_of(pane))))
    }

    fn start_agent(&self, pane: &str, _: &str, _: &str, args: &[String]) -> Reply<()> {
        self.reach(false)?;
        let [session, text] = [0, 1].map(|at| Some(args[at].clone()).filter(|arg| !arg.is_empty()));
        self.effect(|world| {
            let lane = lane_of(pane);
            world.check_vacant(lane);
            let prompt = text.map(|text| world.own_line(lane, &text));
            world.start_agent(lane, session, prompt, true);
        });
        Ok(())
    }

    fn rename_agent(&self, _: &str, _: &str) -> Reply<()> {
        self.reach(false)
    }

    fn paste(&self, pane: &str, text: &str) -> Reply<()> {
        self.reach(false)?;
        self.effect(|world| {
            let (lane, line) = (lane_of(pane), world.own_line(lane_of(pane), text));
            world.check_typing(lane, text);
            // No look rules out that a person's keys get there just before or after the paste.
            let line = match world.strikes(Mishap::Draft, 6) {
                true => {
                    let mut parts = [text.into(), Line::personal().text];
                    parts.rotate_left(world.dice.below(2));
                    Line { text: parts.concat(), prompt: None }
                }
                false => line,
            };
            world.agent(lane).into_iter().for_each(|agent| agent.input = Some(line.clone()));
        });
        self.pause(3..30);
        Ok(())
    }

    fn press_enter(&self, pane: &str) -> Reply<()> {
        self.reach(false)?;
        self.effect(|world| {
            let lane = lane_of(pane);
            world.check_enter(lane);
            if world.strikes(Mishap::LostEnter, 4) {
                // The worst moment for a dialog: the box is hidden with the line still in it.
                if world.strikes(Mishap::Dialog, 4) {
                    world.agent(lane).into_iter().for_each(|agent| agent.dialog = true);
                }
            } else if let Some(line) = world.agent(lane).and_then(|agent| agent.input.take()) {
                world.submit(lane, line);
            }
            // The worst moment to die: the line is sent, and nobody has seen it go.
            if world.strikes(Mishap::Crash, 5) {
                world.crash();
            }
        });
        self.pause(3..30);
        Ok(())
    }
}

impl World {
    fn own_line(&mut self, lane: &str, text: &str) -> Line {
        let prompt = self.run(lane).and_then(Run::prompt).map(|prompt| prompt.at);
        self.require(prompt.is_some(), Invariant::Once, || format!("{lane} gets {text} unasked"));
        Line { text: text.trim().into(), prompt }
    }
}

impl Interactive for Caller<'_> {
    fn name(&self) -> &str {
        PROGRAM
    }

    fn program(&self) -> &str {
        PROGRAM
    }

    fn say(&self, line: agent::Line) -> String {
        match line {
            agent::Line::Implement(row) => format!("/herdlane:implement {row}"),
            agent::Line::Continue(because) => format!("/herdlane:continue {because}"),
            agent::Line::Orchestrate(text) | agent::Line::Prose(text) => text.into(),
            agent::Line::FreshChat => "/clear".into(),
            agent::Line::Exit => "/exit".into(),
        }
    }

    fn paste_limit(&self, _: &str) -> usize {
        usize::MAX
    }

    fn launch(
        &self,
        _: &Setup,
        _: &str,
        session: Option<&str>,
        prompt: Option<&str>,
    ) -> Result<Vec<String>> {
        Ok([session, prompt].map(|arg| arg.unwrap_or_default().into()).into())
    }

    fn can_resume(&self, _: &str) -> bool {
        true
    }

    fn screen(&self) -> Box<dyn Screen + '_> {
        Box::new(Reader { caller: self, echoes: 0 })
    }
}

struct Reader<'a, 'w> {
    caller: &'a Caller<'w>,
    /// As of the last look.
    echoes: usize,
}

impl Screen for Reader<'_, '_> {
    fn read(&mut self, _: &AgentPane, _: &[i32], lane: &str) -> Reading {
        self.caller.with(|world| {
            let (now, agent) = (world.now, world.agent(lane).unwrap());
            self.echoes = agent.echoes;
            agent.reading(now)
        })
    }

    fn input(&mut self, lane: &str) -> Input {
        let shell = Input::Covered { lines: String::new(), dialog: false };
        let now = self.caller.now();
        self.caller.with(|world| world.agent(lane).map_or(shell, |agent| agent.reading(now).input))
    }

    fn has_changed(&self) -> Option<bool> {
        None
    }

    fn receipts(&mut self, _: Option<&str>, _: &str) -> Receipts {
        Receipts { echoes: self.echoes, ..Receipts::default() }
    }

    fn has_arrived(&mut self, _: Option<&str>, _: &str, before: &Receipts) -> Result<bool> {
        Ok(self.echoes > before.echoes)
    }
}

/// With the lane's name.
pub struct Access<'a, 'w>(pub &'a Caller<'w>, pub String);

impl PaneLock for Access<'_, '_> {
    fn note(&self) -> Result<String> {
        Ok(self.0.with(|world| world.place(&self.1).note.clone()))
    }

    fn set_note(&self, note: &str) -> Result<()> {
        self.0.effect(|world| world.place(&self.1).note = note.into());
        Ok(())
    }
}

impl LaneAccess for Access<'_, '_> {
    fn lane(&self) -> Result<Lane> {
        Ok(self.0.with(|world| world.store.lanes[&self.1].clone()))
    }

    fn change_lane(&self, change: &dyn Fn(&mut Lane)) -> Result<()> {
        self.0.effect(|world| change(world.store.lanes.get_mut(&self.1).unwrap()));
        Ok(())
    }

    fn apply(&self, run: &Run, event: Event) -> Result<()> {
        self.0.effect(|world| world.apply(run, event));
        Ok(())
    }

    fn chat(&self) -> Result<Option<Chat>> {
        Ok(self.0.with(|world| world.store.chats.get(&self.1).cloned()))
    }

    fn forget_chat(&self) -> Result<()> {
        self.0.effect(|world| world.store.chats.remove(&self.1));
        Ok(())
    }

    fn has_batch_worker(&self) -> Result<bool> {
        Ok(self.0.with(|world| world.place(&self.1).batch.is_some()))
    }

    fn prepare(&self) -> Result<()> {
        if self.0.with(|world| world.head(&self.1).is_none()) {
            self.0.pause(20..500);
            self.0.effect(|world| world.take_in(&self.1));
        }
        Ok(())
    }

    fn take_in(&self, _: &Run) -> Result<Event> {
        self.0.pause(20..500);
        let head = self.0.effect(|world| world.take_in(&self.1));
        Ok(Event::Prepared { head, behind: None })
    }

    fn setup(&self) -> Result<Setup> {
        Ok(Setup { config: self.0.with(|world| world.config.clone()), ..Setup::default() })
    }

    fn start_detached(&self, prompt: Time) -> Result<()> {
        self.0.effect(|world| world.start_batch(&self.1, prompt));
        Ok(())
    }

    fn group(&self, _: &Path) {}
}
