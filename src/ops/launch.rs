//! Starting a worker process, and seeing that it really started.

use std::path::Path;
use std::process::Stdio;

use super::eyes::Eyes;
use super::outfit::Outfit;
use super::{Repo, panes};
use crate::claude;
use crate::error::{Error, Result};
use crate::herdr::{Herdr, Pane};
use crate::lane::{Chat, Lane, Launch, Look, Run, SECOND, Time, WorkerKind};
use crate::store::Store;
use crate::sys::{self, files, process};
use crate::text;

/// How long a shell's start-up files may take.
const SHELL_START: Time = 60 * SECOND;
/// macOS cuts a typed line at 1,024 bytes.
const MAX_COMMAND: usize = 950;

pub struct Launcher<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub lane: &'a mut Lane,
    pub run: &'a Run,
    pub order: Time,
    pub vacated: bool,
}

impl Launcher<'_> {
    fn record(&mut self, kind: WorkerKind, pane: Option<&Pane>) -> Result<Time> {
        let (at, model, pane) =
            (sys::now(), self.run.model.clone(), pane.map(|pane| pane.id.clone()));
        let launch = Launch { order: self.order, at, pane, model, kind, began: false, exit: None };
        *self.lane =
            self.store.update(&self.run.lane, |lane: &mut Lane| lane.launch = Some(launch))?;
        Ok(at)
    }

    pub fn agent(
        &mut self,
        herdr: &Herdr,
        resume: Option<&str>,
        prompt: Option<&str>,
    ) -> Result<()> {
        let args = Outfit::write(self.repo, self.lane, true)?
            .flags(self.repo, &self.run.model)
            .interactive(resume, prompt);
        if args.iter().map(|arg| text::quoted(arg).len() + 1).sum::<usize>() > MAX_COMMAND {
            return Err(Error::new("the agent's command line is too long to type")
                .next("shorten agent.args: pass long text as a file"));
        }
        let pane = panes::vacant(self.repo, self.store, herdr, self.lane, self.vacated)?;
        if resume.is_none() && self.run.note.is_none() {
            self.store.delete::<Chat>(&self.lane.name)?;
        }
        // Names are unique in a herdr, and another repository may have a lane of this name.
        let mut name = self.lane.name.clone();
        let started = sys::poll(SHELL_START, 40, || {
            let at = self.record(WorkerKind::Interactive, Some(&pane))?;
            match herdr.start_agent(&pane.id, claude::PROGRAM, &name, &args) {
                Err(failure) if failure.is("agent_pane_busy") => Ok(None),
                Err(failure) if failure.is("agent_name_taken") => {
                    name = format!("{:.24}-{}", self.lane.name, at % 10_000);
                    Ok(None)
                }
                started => started.map(|()| Some(at)).map_err(Error::from),
            }
        })?;
        let at =
            started.ok_or_else(|| failure(herdr, &pane, "the pane's shell did not get ready"))?;
        self.group(herdr);
        let mut eyes = Eyes::new(&self.repo.env, herdr.clone(), &pane.id);
        let mut turn = 0;
        confirm(herdr, &pane, claude::PROGRAM, || {
            turn += 1;
            // Hooks can be off, and none fires under a start-up dialog.
            let mut shows = || matches!(eyes.look(), Look::Agent(reading) if reading.is_drawn());
            Ok(self.store.get::<Chat>(&self.run.lane)?.is_some_and(|chat| chat.started_at >= at)
                || (turn % 5 == 0 && shows()))
        })
    }

    /// Starts `herdlane work`, which runs the command and records how it ended.
    pub fn batch(&mut self, herdr: Option<&Herdr>, kind: WorkerKind) -> Result<()> {
        let pane = herdr
            .map(|herdr| panes::vacant(self.repo, self.store, herdr, self.lane, self.vacated))
            .transpose()?;
        self.record(kind, pane.as_ref())?;
        let (exe, args) =
            (&self.repo.env.exe, ["work".into(), self.lane.name.clone(), self.order.to_string()]);
        let began = || {
            Ok(self
                .store
                .get::<Lane>(&self.run.lane)?
                .and_then(|lane| lane.launch)
                .is_some_and(|launch| launch.began))
        };
        let (Some(herdr), Some(pane)) = (herdr, pane) else {
            let log = self.repo.lane_file(&self.lane.name, "worker.log");
            let mut command = process::command(exe, &self.lane.worktree);
            let mut child = process::detach(
                command.args(args).stdout(Stdio::null()).stderr(files::append(&log)?),
            )?;
            let started = sys::poll(SHELL_START, 5, || -> Result<_> {
                let ended = child.try_wait()?.is_some();
                Ok(if began()? { Some(true) } else { ended.then_some(false) })
            })?;
            std::thread::spawn(move || child.wait());
            return started.filter(|&started| started).map(drop).ok_or_else(|| {
                Error::new(format!("the worker did not start:\n{}", files::tail(&log, 8)))
            });
        };
        let ready = sys::poll(SHELL_START, 20, || {
            herdr.foreground(&pane.id).map(|front| front.is_shell().then_some(()))
        })?;
        ready.ok_or_else(|| failure(herdr, &pane, "the pane's shell did not get ready"))?;
        // The shell may have been left in another folder.
        let quoted = |path: &Path| text::quoted(&path.to_string_lossy());
        herdr.paste(
            &pane.id,
            &format!("cd {} && {} {}", quoted(&self.lane.worktree), quoted(exe), args.join(" ")),
        )?;
        herdr.press_enter(&pane.id)?;
        self.group(herdr);
        confirm(herdr, &pane, "herdlane", began)
    }

    /// Only the sidebar's order hangs on this, so it comes after the launch and may fail.
    fn group(&self, herdr: &Herdr) {
        if let Some(main) = self.repo.git.worktrees().ok().and_then(|all| all.into_iter().next()) {
            let _ = herdr.group(&main.path, &self.lane.worktree);
        }
    }
}

fn failure(herdr: &Herdr, pane: &Pane, what: &str) -> Error {
    Error::new(format!(
        "{what}; pane {} ends with:\n{}",
        pane.id,
        text::tail(&herdr.recent(&pane.id).unwrap_or_default(), 6)
    ))
}

/// herdr says "ok" whatever the shell makes of a line, so the start is watched.
fn confirm(
    herdr: &Herdr,
    pane: &Pane,
    program: &str,
    mut started: impl FnMut() -> Result<bool>,
) -> Result<()> {
    let (mut seen, mut busy_at) = (false, sys::now());
    let outcome = sys::poll(SHELL_START, 60, || -> Result<_> {
        let front = herdr.foreground(&pane.id)?;
        let gone = seen && front.is_shell();
        seen |= !front.running(program).is_empty();
        if !front.is_shell() {
            busy_at = sys::now();
        }
        let idle = sys::now() - busy_at;
        let gave_up = gone
            || idle > 10 * SECOND
            || (idle > SECOND && panes::at_empty_prompt(&herdr.recent(&pane.id)?));
        Ok(if started()? { Some(true) } else { gave_up.then_some(false) })
    })?;
    // Still running, but on a screen that nobody knows: the watcher shows that to a person.
    if outcome.unwrap_or(seen) {
        Ok(())
    } else {
        Err(failure(herdr, pane, &format!("{program} did not start")))
    }
}
