//! Looking at the agent in one pane, through herdr and through Claude Code's own files.

use std::path::PathBuf;

use super::Env;
use crate::claude::screen::Screen;
use crate::claude::{self, Status, Witness};
use crate::herdr::{Agent, Herdr, Reply};
use crate::lane::{Input, Look, Reading, SECOND};
use crate::sys::{self, files};

pub struct Eyes {
    pub herdr: Herdr,
    pub pane: String,
    pub claude_home: PathBuf,
    /// As of the last look.
    pub screen: Option<Screen>,
    status_file: Option<(PathBuf, Option<[i64; 4]>)>,
}

impl Eyes {
    pub fn new(env: &Env, herdr: Herdr, pane: &str) -> Self {
        Self {
            herdr,
            pane: pane.into(),
            claude_home: env.claude_home.clone(),
            screen: None,
            status_file: None,
        }
    }

    pub fn look(&mut self) -> Look {
        match self.herdr.agent(&self.pane) {
            Ok(Some(agent)) => self.look_at(&agent),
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
        let look = sys::poll::<_, ()>(15 * SECOND, 100, || Ok(Some(self.look()).filter(drawn)));
        look.ok().flatten().unwrap_or_else(|| self.look())
    }

    pub fn look_at(&mut self, agent: &Agent) -> Look {
        match agent.kind.as_deref() {
            Some(kind) if kind != claude::PROGRAM => Look::Foreign(kind.into()),
            _ => self.read(agent).unwrap_or_else(|failure| Look::Unreadable(failure.to_string())),
        }
    }

    fn read(&mut self, agent: &Agent) -> Reply<Look> {
        let foreground = self.herdr.foreground(&self.pane)?;
        // herdr goes on listing a launch that failed, and a killed agent leaves its input box on the screen.
        if foreground.is_shell() {
            return Ok(Look::NoAgent);
        }
        let pids = foreground.running(claude::PROGRAM);
        self.status_file = pids
            .iter()
            .map(|&pid| Status::path(&self.claude_home, pid))
            .find_map(|path| Some((path.clone(), Some(files::stamp(&path)?))));
        let own = self.status_file.as_ref().and_then(|(path, _)| Status::read(path));
        let screen = self.screen.insert(Screen::read(&self.herdr.screen(&self.pane)?));
        let witness = Witness {
            status: &agent.status,
            seq: agent.state_change_seq,
            session: agent.session(),
            name: agent.name.as_deref(),
        };
        let reading = claude::reading(&witness, own.as_ref(), screen);
        let covered =
            Input::Covered { lines: "another program reads the pane's keys".into(), dialog: false };
        Ok(Look::Agent(if pids.is_empty() {
            Reading { input: covered, ..reading }
        } else {
            reading
        }))
    }

    pub fn input(&mut self) -> Reply<Input> {
        Ok(self.screen.insert(Screen::read(&self.herdr.screen(&self.pane)?)).input.clone())
    }

    /// Sleeps for up to `limit` milliseconds, but only until Claude Code's status changes.
    pub fn doze(&self, limit: i64) {
        match &self.status_file {
            Some((path, stamp)) => drop(sys::poll::<_, ()>(limit, 4, || {
                Ok((files::stamp(path) != *stamp).then_some(()))
            })),
            None => sys::sleep(limit.min(50) as u64),
        }
    }
}
