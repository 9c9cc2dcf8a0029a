//! The one way to type into an agent's pane. It holds the pane's lock, needs a recognised and empty input box,
//! records its intent, reads the box back before Enter, and confirms by observing.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Env;
use super::eyes::Eyes;
use crate::claude::{self, transcript};
use crate::error::{Error, Result};
use crate::handover::{Action, Handover, Stage, Timeouts};
use crate::herdr::Herdr;
use crate::lane::{Input, Look, SECOND, Time};
use crate::sys::{self, Lock, files};

/// Claude Code can mark a longer paste as text that the user did not write. Commands are exempt.
const PIECE: usize = 19;
const ENTERS: u32 = 3;
/// How long the screen may take to show a key, on a busy machine.
const ECHO: Time = 5 * SECOND;

pub struct Message<'a> {
    /// With an id, a second delivery finishes the first and does not repeat it.
    pub id: Option<String>,
    pub line: &'a str,
    /// Clear the chat first.
    pub fresh: bool,
}

/// Kept in the pane's lock file.
#[derive(Default, Serialize, Deserialize)]
struct Intent {
    id: Option<String>,
    /// What was last put in the box.
    typed: String,
    /// The session that /clear was submitted to.
    cleared: Option<String>,
    /// How things stood when the line was submitted.
    sent: Option<Before>,
}

#[derive(Default, Serialize, Deserialize)]
struct Before {
    transcript: u64,
    echoes: usize,
    refusals: usize,
}

pub struct Keyboard {
    pub eyes: Eyes,
    lock: Lock,
    intent: Intent,
    transcript: Option<(String, PathBuf)>,
}

impl Keyboard {
    pub fn take(env: &Env, herdr: Herdr, pane: &str) -> Result<Self> {
        let path = env
            .machine_state
            .join("panes")
            .join(files::name_for(&format!("{}:{pane}", files::resolve(&herdr.socket).display())));
        let busy = || {
            Error::new(format!("another hand-over or message holds pane {pane}"))
                .next("wait for it to end")
        };
        let lock = Lock::take(&path)?.ok_or_else(busy)?;
        let intent = serde_json::from_str(&lock.note()?).unwrap_or_default();
        Ok(Self { eyes: Eyes::new(env, herdr, pane), lock, intent, transcript: None })
    }

    /// Whether the message with this id has been begun.
    pub fn has_begun(&self, id: &str) -> bool {
        self.intent.id.as_deref() == Some(id)
            && (self.intent.cleared.is_some() || self.intent.sent.is_some())
    }

    /// Whether the box holds what this keyboard put there.
    pub fn holds_own_text(&self, input: &Input) -> bool {
        input.holds(&self.intent.typed)
    }

    /// A look in which our own unsent text is no draft.
    fn look(&mut self) -> Look {
        let mut look = self.eyes.look();
        if let Look::Agent(reading) = &mut look
            && self.holds_own_text(&reading.input)
        {
            reading.input = Input::Empty;
        }
        look
    }

    fn adopt(&mut self, id: Option<String>) -> Result<()> {
        if id.is_none() || id != self.intent.id {
            // What is still in the box is remembered, since the new message may be the same line.
            self.intent =
                Intent { id, typed: std::mem::take(&mut self.intent.typed), ..Intent::default() };
        } else if self.eyes.input()?.holds(&self.intent.typed) {
            // The last attempt died before Enter.
            self.intent.sent = None;
            self.intent.cleared.take_if(|_| self.intent.typed.trim_end() == claude::CLEAR);
        }
        Ok(())
    }

    /// Checks that the message can be delivered to this pane at all. Nothing is typed yet.
    pub fn begin(&mut self, message: &Message) -> Result<Handover> {
        self.adopt(message.id.clone())?;
        let (look, now) = (self.look(), sys::now());
        let mut handover = Handover::start(&look, message.fresh, now).map_err(Error::new)?;
        if let Some(old) = &self.intent.cleared {
            handover = handover.cleared(old.clone());
        }
        if self.intent.sent.is_some() {
            handover.after(&Action::Send, &look, now);
        }
        Ok(handover)
    }

    /// Returns once the line has been seen to arrive. `log` hears each step, and each new reason to wait.
    pub fn finish(
        &mut self,
        handover: &mut Handover,
        line: &str,
        timeouts: Timeouts,
        log: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let (mut last_reason, mut waiting_since) = (String::new(), sys::now());
        loop {
            let look = self.look();
            let session =
                if let Look::Agent(reading) = &look { reading.session.clone() } else { None };
            let arrived =
                handover.stage == Stage::WaitWork && self.has_arrived(session.as_deref(), line)?;
            let action = handover.step(&look, arrived, sys::now(), timeouts);
            match &action {
                Action::Wait(why) => {
                    if *why != last_reason {
                        log(&format!("{}: {why}", handover.stage));
                        (last_reason, waiting_since) = (why.clone(), sys::now());
                    }
                    // Most waits end within a frame or two; a long one is not worth asking herdr often.
                    self.eyes.doze(((sys::now() - waiting_since) / 10).clamp(8, 250));
                }
                Action::Clear => {
                    self.submit(claude::CLEAR, |intent| intent.cleared = session)?;
                    log("sent /clear");
                }
                Action::Send => {
                    let (transcript, screen) =
                        (self.transcript(session.as_deref()), self.eyes.screen.as_ref());
                    let before = Before {
                        transcript: transcript.map_or(0, |path| files::size(&path)),
                        echoes: screen.map_or(0, |screen| screen.echoes(line)),
                        refusals: screen.map_or(0, |screen| screen.refusals(line)),
                    };
                    self.submit(line, |intent| intent.sent = Some(before))?;
                    log(&format!(
                        "sent to session {}: {line}",
                        session.as_deref().unwrap_or("(none)")
                    ));
                }
                Action::Finish(name) => {
                    if let Some(name) = name {
                        let renamed = self.eyes.herdr.rename_agent(&self.eyes.pane, name);
                        log(&renamed.map_or_else(
                            |failure| format!("the name {name} is lost: {failure}"),
                            |()| format!("restored the name {name}"),
                        ));
                    }
                    return Ok(());
                }
                Action::Abort(why) => {
                    let rule = why
                        .contains("herdr says")
                        .then(|| self.eyes.herdr.status_rule(&self.eyes.pane))
                        .flatten();
                    return Err(Error::new(
                        rule.map_or(why.clone(), |rule| format!("{why}, by its rule {rule}")),
                    ));
                }
            }
            handover.after(&action, &look, sys::now());
        }
    }

    pub fn deliver(&mut self, message: &Message, timeouts: Timeouts) -> Result<()> {
        let mut handover = self.begin(message)?;
        self.finish(&mut handover, message.line, timeouts, &mut |_| {})
    }

    /// Ends an agent whose turn is over. False if it cannot be asked to, or is still there.
    pub fn exit(&mut self, id: Option<String>) -> Result<bool> {
        self.adopt(id)?;
        match self.look() {
            // With a shell running, /exit opens a dialog.
            Look::Agent(reading)
                if reading.obstacle().is_none()
                    && !reading.is_running()
                    && !reading.background_shell => {}
            look => return Ok(look == Look::NoAgent),
        }
        self.fill(claude::EXIT)?;
        // The box stays on the screen while the agent ends, so only the shell's return tells.
        self.eyes.herdr.press_enter(&self.eyes.pane)?;
        let at_shell = || {
            self.eyes.herdr.foreground(&self.eyes.pane).map(|front| front.is_shell().then_some(()))
        };
        let ended = sys::poll(3 * ECHO, 20, at_shell)?.is_some();
        if ended {
            self.note(|intent| intent.typed.clear())?;
        }
        Ok(ended)
    }

    /// Only call this straight after a look that showed no obstacle.
    fn fill(&mut self, line: &str) -> Result<()> {
        // The space closes the completion menu, in which Enter would pick an entry.
        let whole = format!("{line} ");
        // An earlier attempt may have put part of it there, or all.
        let begun =
            self.eyes.screen.as_ref().is_some_and(|screen| self.holds_own_text(&screen.input));
        let mut typed = if begun { self.intent.typed.clone() } else { String::new() };
        let mismatch = |pane: &str| {
            Error::new(
                "the input box does not show exactly what was typed, so Enter was not pressed",
            )
            .next(format!("look at pane {pane}"))
        };
        let rest: Vec<char> =
            whole.strip_prefix(&typed).ok_or_else(|| mismatch(&self.eyes.pane))?.chars().collect();
        for piece in rest.chunks(if line.starts_with('/') { whole.len() } else { PIECE }) {
            let piece: String = piece.iter().collect();
            typed += &piece;
            self.note(|intent| intent.typed = typed.clone())?;
            // A dialog that opens just now ignores a paste; it would not ignore keys.
            self.eyes.herdr.paste(&self.eyes.pane, &piece)?;
            let shown = sys::poll(ECHO, 3, || {
                self.eyes.input().map(|input| input.holds(&typed).then_some(()))
            })?;
            shown.ok_or_else(|| mismatch(&self.eyes.pane))?;
        }
        Ok(())
    }

    fn submit(&mut self, line: &str, record: impl FnOnce(&mut Intent)) -> Result<()> {
        self.fill(line)?;
        self.note(record)?;
        for _ in 0..ENTERS {
            self.eyes.herdr.press_enter(&self.eyes.pane)?;
            if sys::poll(ECHO / 2, 3, || {
                self.eyes.input().map(|input| (!input.holds(line)).then_some(()))
            })?
            .is_some()
            {
                return self.note(|intent| intent.typed.clear());
            }
        }
        Err(Error::new(format!(
            "the line is still in the input box after {ENTERS} presses of Enter"
        ))
        .next(format!("submit it in pane {}", self.eyes.pane)))
    }

    fn note(&mut self, change: impl FnOnce(&mut Intent)) -> Result<()> {
        change(&mut self.intent);
        self.lock.set_note(&serde_json::to_string(&self.intent)?)
    }

    fn transcript(&mut self, session: Option<&str>) -> Option<PathBuf> {
        let session = session?;
        if self.transcript.as_ref().is_none_or(|known| known.0 != session) {
            self.transcript = transcript::find(&self.eyes.claude_home, session)
                .map(|path| (session.into(), path));
        }
        self.transcript.as_ref().map(|known| known.1.clone())
    }

    /// That the agent works proves nothing: a background task can begin a turn too.
    fn has_arrived(&mut self, session: Option<&str>, line: &str) -> Result<bool> {
        let transcript = self.transcript(session);
        let (Some(before), Some(screen)) = (&self.intent.sent, &self.eyes.screen) else {
            return Ok(false);
        };
        if screen.refusals(line) > before.refusals {
            return Err(Error::new(format!("Claude Code does not know the command in: {line}"))
                .next("check its name, or run `herdlane init`"));
        }
        Ok(screen.echoes(line) > before.echoes
            || transcript
                .is_some_and(|path| transcript::holds_prompt(&path, before.transcript, line)))
    }
}
