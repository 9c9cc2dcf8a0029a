//! The one way to type into an agent's pane. It holds the pane's lock, needs a recognised and empty input box,
//! records its intent, reads the box back before Enter, and confirms by observing.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::machine::{Machine, PaneLock};
use super::reader::PaneReader;
use crate::agent::{Line, Receipts};
use crate::error::{Error, Result};
use crate::handover::{Action, Handover, Stage, Timeouts};
use crate::lane::{Input, Look, SECOND, Time};
use crate::sys::poll_by;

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
    sent: Option<Receipts>,
}

pub struct Keyboard<'a> {
    machine: &'a dyn Machine,
    pub reader: PaneReader<'a>,
    lock: Box<dyn PaneLock + 'a>,
    intent: Intent,
    /// The last look showed our own unsent text in the box.
    has_own_text: bool,
}

impl<'a> Keyboard<'a> {
    pub fn take(machine: &'a dyn Machine, socket: &Path, pane: &str) -> Result<Self> {
        let busy = || {
            Error::new(format!("another hand-over or message holds pane {pane}"))
                .next("wait for it to end")
        };
        let lock = machine.lock_pane(socket, pane)?.ok_or_else(busy)?;
        // With no readable note, whatever is in the box counts as a person's.
        let intent = serde_json::from_str(&lock.note()?).unwrap_or_default();
        let reader = PaneReader::new(machine, socket, pane);
        Ok(Self { machine, reader, lock, intent, has_own_text: false })
    }

    fn say(&self, line: Line) -> String {
        self.machine.agent().say(line)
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
        let mut look = self.reader.look();
        self.has_own_text =
            matches!(&look, Look::Agent(reading) if self.holds_own_text(&reading.input));
        if let Look::Agent(reading) = &mut look
            && self.has_own_text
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
        } else if self.reader.input()?.holds(&self.intent.typed) {
            // The last attempt died before Enter.
            self.intent.sent = None;
            if self.intent.typed.trim_end() == self.say(Line::FreshChat) {
                self.intent.cleared = None;
            }
        }
        Ok(())
    }

    /// Checks that the message can be delivered to this pane at all. Nothing is typed yet.
    pub fn begin(&mut self, message: &Message) -> Result<Handover> {
        self.adopt(message.id.clone())?;
        let (look, now) = (self.look(), self.machine.now());
        let mut handover =
            Handover::start(&look, message.fresh, now).map_err(|why| match look {
                // All that an agent can lack is its session.
                Look::Agent(_) => {
                    let program = self.machine.agent().program();
                    Error::new(why).next(format!(
                        "run `herdr integration install {program}` and start the agent again"
                    ))
                }
                _ => Error::new(why),
            })?;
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
        let (mut last_reason, mut waiting_since) = (String::new(), self.machine.now());
        loop {
            let look = self.look();
            let session =
                if let Look::Agent(reading) = &look { reading.session.clone() } else { None };
            let arrived =
                handover.stage == Stage::WaitWork && self.has_arrived(session.as_deref(), line)?;
            let action = handover.step(&look, arrived, self.machine.now(), timeouts);
            match &action {
                Action::Wait(why) => {
                    if *why != last_reason {
                        log(&format!("{}: {why}", handover.stage));
                        (last_reason, waiting_since) = (why.clone(), self.machine.now());
                    }
                    // Most waits end within a frame or two; a long one is not worth asking herdr often.
                    self.reader
                        .wait_for_change(((self.machine.now() - waiting_since) / 10).clamp(8, 250));
                }
                Action::Clear => {
                    self.submit(&self.say(Line::FreshChat), |intent| intent.cleared = session)?;
                    log("sent /clear");
                }
                Action::Send => {
                    let before = self.reader.screen.receipts(session.as_deref(), line);
                    self.submit(line, |intent| intent.sent = Some(before))?;
                    log(&format!(
                        "sent to session {}: {line}",
                        session.as_deref().unwrap_or("(none)")
                    ));
                }
                Action::Finish(name) => {
                    if let Some(name) = name {
                        let renamed = self.reader.herdr.rename_agent(&self.reader.pane, name);
                        log(&renamed.map_or_else(
                            |failure| format!("the name {name} is lost: {failure}"),
                            |()| format!("restored the name {name}"),
                        ));
                    }
                    return Ok(());
                }
                Action::Abort(why) => {
                    let on_herdrs_word = handover.stage == Stage::WaitIdle
                        && matches!(&look, Look::Agent(reading) if reading.on_herdrs_word && reading.input == Input::Empty);
                    let rule = on_herdrs_word
                        .then(|| self.reader.herdr.status_rule(&self.reader.pane))
                        .flatten();
                    return Err(Error::new(
                        rule.map_or(why.clone(), |rule| format!("{why}, by its rule {rule}")),
                    ));
                }
            }
            handover.after(&action, &look, self.machine.now());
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
        self.fill(&self.say(Line::Exit))?;
        // The box stays on the screen while the agent ends, so only the shell's return tells.
        self.reader.herdr.press_enter(&self.reader.pane)?;
        let at_shell = || {
            self.reader
                .herdr
                .foreground(&self.reader.pane)
                .map(|front| front.is_shell().then_some(()))
        };
        let ended = poll_by(self.machine, 3 * ECHO, 20, at_shell)?.is_some();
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
        let mut typed = if self.has_own_text { self.intent.typed.clone() } else { String::new() };
        let mismatch = |pane: &str| {
            Error::new(
                "the input box does not show exactly what was typed, so Enter was not pressed",
            )
            .next(format!("look at pane {pane}"))
        };
        let missing: Vec<char> = whole
            .strip_prefix(&typed)
            .ok_or_else(|| mismatch(&self.reader.pane))?
            .chars()
            .collect();
        for piece in missing.chunks(self.machine.agent().paste_limit(line)) {
            let piece: String = piece.iter().collect();
            typed += &piece;
            self.note(|intent| intent.typed = typed.clone())?;
            // A dialog that opens just now ignores a paste; it would not ignore keys.
            self.reader.herdr.paste(&self.reader.pane, &piece)?;
            let shown = poll_by(self.machine, ECHO, 3, || {
                self.reader.input().map(|input| input.holds(&typed).then_some(()))
            })?;
            shown.ok_or_else(|| mismatch(&self.reader.pane))?;
        }
        Ok(())
    }

    fn submit(&mut self, line: &str, record: impl FnOnce(&mut Intent)) -> Result<()> {
        self.fill(line)?;
        self.note(record)?;
        for _ in 0..ENTERS {
            self.reader.herdr.press_enter(&self.reader.pane)?;
            let other =
                || self.reader.input().map(|input| Some(input).filter(|it| !it.holds(line)));
            match poll_by(self.machine, ECHO / 2, 3, other)? {
                // If Enter was dropped, the line is still there behind the dialog, and still ours.
                Some(Input::Covered { .. }) => return Ok(()),
                Some(_) => return self.note(|intent| intent.typed.clear()),
                None => {}
            }
        }
        Err(Error::new(format!(
            "the line is still in the input box after {ENTERS} presses of Enter"
        ))
        .next(format!("submit it in pane {}", self.reader.pane)))
    }

    fn note(&mut self, change: impl FnOnce(&mut Intent)) -> Result<()> {
        change(&mut self.intent);
        self.lock.set_note(&serde_json::to_string(&self.intent)?)
    }

    fn has_arrived(&mut self, session: Option<&str>, line: &str) -> Result<bool> {
        let Some(before) = &self.intent.sent else { return Ok(false) };
        self.reader.screen.has_arrived(session, line, before)
    }
}
