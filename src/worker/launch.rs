//! Starting a worker process, and seeing that it really started.

use std::path::Path;

use super::access::LaneAccess;
use super::shell_pane::{self, at_empty_prompt};
use crate::error::{Error, Kind, Result};
use crate::herdr::{Pane, Panes};
use crate::lane::{Launch, Look, Run, SECOND, START, Time, WorkerKind};
use crate::pane::{Machine, PaneReader};
use crate::sys::poll_by;
use crate::text;

/// macOS cuts a typed line at 1,024 bytes.
const MAX_COMMAND: usize = 950;
/// Nothing tells an agent that was killed as it started from one that refused a flag, except that the latter does so every time.
const LAUNCHES: u32 = 4;

pub struct Launcher<'a> {
    pub machine: &'a dyn Machine,
    pub access: &'a dyn LaneAccess,
    pub run: &'a Run,
    /// The id of the prompt that it delivers.
    pub prompt: Time,
    pub kind: WorkerKind,
    pub vacated: bool,
}

/// Those of `herdlane work`, which runs a batch worker and records how it ended.
pub fn batch_args(lane: &str, prompt: Time) -> [String; 3] {
    ["work".into(), lane.into(), prompt.to_string()]
}

pub fn has_begun(access: &dyn LaneAccess) -> Result<bool> {
    Ok(access.lane()?.launch.is_some_and(|launch| launch.began))
}

impl Launcher<'_> {
    fn record(&self, pane: Option<&Pane>) -> Result<Time> {
        let launch = Launch {
            prompt: self.prompt,
            at: self.machine.now(),
            pane: pane.map(|pane| pane.id.clone()),
            model: self.run.model.clone(),
            kind: self.kind,
            ..Launch::default()
        };
        self.access.change_lane(&|lane| lane.launch = Some(launch.clone()))?;
        Ok(launch.at)
    }

    pub fn agent(&self, socket: &Path, session: Option<&str>, line: Option<&str>) -> Result<()> {
        let args =
            self.machine.agent().launch(&self.access.setup()?, &self.run.model, session, line)?;
        if args.iter().map(|arg| text::quoted(arg).len() + 1).sum::<usize>() > MAX_COMMAND {
            return Err(Error::new("the agent's command line is too long to type")
                .next("shorten agent.args: pass long text as a file"));
        }
        let mut launches = 0;
        loop {
            let pane = shell_pane::vacant(
                self.machine,
                self.access,
                socket,
                self.vacated && launches == 0,
            )?;
            if session.is_none() && self.run.note().is_none() {
                self.access.forget_chat()?;
            }
            launches += 1;
            match self.agent_in(socket, &pane, &args) {
                Err(error) if error.kind == Kind::EndedEarly && launches < LAUNCHES => {}
                outcome => return outcome,
            }
        }
    }

    fn agent_in(&self, socket: &Path, pane: &Pane, args: &[String]) -> Result<()> {
        let (herdr, program) = (&*self.machine.panes(socket), self.machine.agent().program());
        // Names are unique in a herdr, and another repository may have a lane of this name.
        let mut name = self.run.lane.clone();
        let started = poll_by(self.machine, START, 40, || {
            let at = self.record(Some(pane))?;
            match herdr.start_agent(&pane.id, program, &name, args) {
                Err(failure) if failure.is("agent_pane_busy") => Ok(None),
                Err(failure) if failure.is("agent_name_taken") => {
                    name = format!("{:.24}-{}", self.run.lane, at % 10_000);
                    Ok(None)
                }
                started => started.map(|()| Some(at)).map_err(Error::from),
            }
        })?;
        let at =
            started.ok_or_else(|| failure(herdr, pane, "the pane's shell did not get ready"))?;
        self.access.group(socket);
        let (mut reader, mut turn) = (PaneReader::new(self.machine, socket, &pane.id), 0);
        self.confirm(herdr, pane, program, || {
            turn += 1;
            // Hooks can be off, and none fires under a start-up dialog.
            let mut shows = || matches!(reader.look(), Look::Agent(reading) if reading.is_drawn());
            Ok(self.access.chat()?.is_some_and(|chat| chat.started_at >= at)
                || (turn % 5 == 0 && shows()))
        })
    }

    pub fn batch(&self, socket: Option<&Path>) -> Result<()> {
        let Some(socket) = socket else {
            return self.record(None).and_then(|_| self.access.start_detached(self.prompt));
        };
        let herdr = &*self.machine.panes(socket);
        let pane = &shell_pane::vacant(self.machine, self.access, socket, self.vacated)?;
        self.record(Some(pane))?;
        let at_shell = || herdr.foreground(&pane.id).map(|front| front.is_shell().then_some(()));
        let ready = poll_by(self.machine, START, 20, at_shell)?;
        ready.ok_or_else(|| failure(herdr, pane, "the pane's shell did not get ready"))?;
        let quoted = |path: &Path| text::quoted(&path.to_string_lossy());
        let exe = self.access.setup()?.lane.unwrap_or_default().exe;
        let (folder, args) =
            (self.access.lane()?.worktree, batch_args(&self.run.lane, self.prompt));
        // The shell may have been left in another folder.
        herdr.paste(
            &pane.id,
            &format!("cd {} && {} {}", quoted(&folder), quoted(&exe), args.join(" ")),
        )?;
        herdr.press_enter(&pane.id)?;
        self.access.group(socket);
        self.confirm(herdr, pane, "herdlane", || has_begun(self.access))
    }

    /// herdr says "ok" whatever the shell makes of a line, so the start is watched.
    fn confirm(
        &self,
        herdr: &dyn Panes,
        pane: &Pane,
        program: &str,
        mut started: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        let (mut seen, mut busy_at) = (false, self.machine.now());
        let outcome = poll_by(self.machine, START, 60, || -> Result<_> {
            let front = herdr.foreground(&pane.id)?;
            let gone = seen && front.is_shell();
            seen |= !front.running(program).is_empty();
            if !front.is_shell() {
                busy_at = self.machine.now();
            }
            let idle = self.machine.now() - busy_at;
            let ended = gone || (idle > SECOND && at_empty_prompt(&herdr.recent(&pane.id)?));
            Ok(match () {
                () if started()? => Some(Ok(())),
                () if ended => Some(Err(Kind::EndedEarly)),
                () => (idle > 10 * SECOND).then_some(Err(Kind::Other)),
            })
        })?;
        // Still running, but on a screen that nobody knows: the watcher shows that to a person.
        let outcome = outcome.unwrap_or(if seen { Ok(()) } else { Err(Kind::Other) });
        outcome
            .map_err(|kind| failure(herdr, pane, &format!("{program} did not start")).of_kind(kind))
    }
}

fn failure(herdr: &dyn Panes, pane: &Pane, what: &str) -> Error {
    let screen = text::tail(&herdr.recent(&pane.id).unwrap_or_default(), 6);
    Error::new(format!("{what}; pane {} ends with:\n{screen}", pane.id))
}
