//! Looking at the agent in one pane.

use std::path::Path;

use super::machine::Machine;
use crate::agent::Screen;
use crate::herdr::{AgentPane, Panes, Reply};
use crate::lane::{Input, Look, Reading, SECOND};
use crate::sys::poll_by;

pub struct PaneReader<'a> {
    machine: &'a dyn Machine,
    pub herdr: Box<dyn Panes + 'a>,
    pub pane: String,
    pub(super) screen: Box<dyn Screen + 'a>,
}

impl<'a> PaneReader<'a> {
    pub fn new(machine: &'a dyn Machine, socket: &Path, pane: &str) -> Self {
        Self {
            machine,
            herdr: machine.panes(socket),
            pane: pane.into(),
            screen: machine.agent().screen(),
        }
    }

    pub fn look(&mut self) -> Look {
        match self.herdr.agent(&self.pane) {
            Ok(Some(listed)) => self.look_at(&listed),
            Ok(None) => Look::NoAgent,
            Err(failure) => Look::Unreadable(failure.to_string()),
        }
    }

    pub fn session(&mut self) -> Option<String> {
        if let Look::Agent(reading) = self.look() { reading.session } else { None }
    }

    /// Gives an agent that is starting, as after a herdr restart, the time to show its input box or a dialog.
    pub fn look_once_drawn(&mut self) -> Look {
        let drawn = |look: &Look| !matches!(look, Look::Agent(reading) if !reading.is_drawn());
        let look =
            poll_by::<_, ()>(
                self.machine,
                15 * SECOND,
                100,
                || Ok(Some(self.look()).filter(drawn)),
            );
        look.ok().flatten().unwrap_or_else(|| self.look())
    }

    pub fn look_at(&mut self, listed: &AgentPane) -> Look {
        let agent = self.machine.agent();
        match listed.kind.as_deref() {
            Some(kind) if kind != agent.program() => Look::Foreign(format!(
                "the agent is {kind}; herdlane can only read and clear {}",
                agent.name()
            )),
            _ => self.read(listed).unwrap_or_else(|failure| Look::Unreadable(failure.to_string())),
        }
    }

    fn read(&mut self, listed: &AgentPane) -> Reply<Look> {
        let foreground = self.herdr.foreground(&self.pane)?;
        // herdr goes on listing a launch that failed, and a killed agent leaves its input box on the screen.
        if foreground.is_shell() {
            return Ok(Look::NoAgent);
        }
        let pids = foreground.running(self.machine.agent().program());
        let reading = self.screen.read(listed, &pids, &self.herdr.screen(&self.pane)?);
        let covered =
            Input::Covered { lines: "another program reads the pane's keys".into(), dialog: false };
        Ok(Look::Agent(if pids.is_empty() {
            Reading { input: covered, ..reading }
        } else {
            reading
        }))
    }

    pub fn input(&mut self) -> Reply<Input> {
        Ok(self.screen.input(&self.herdr.screen(&self.pane)?))
    }

    /// Sleeps for up to `limit` milliseconds, but only until the agent's status changes.
    pub fn wait_for_change(&self, limit: i64) {
        if self.screen.has_changed().is_none() {
            return self.machine.sleep(limit.min(50) as u64);
        }
        let _ = poll_by::<_, ()>(self.machine, limit, 4, || {
            Ok(self.screen.has_changed().filter(|&it| it))
        });
    }
}
