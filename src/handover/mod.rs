//! The hand-over as a state machine: wait for the turn to end, clear, see the new chat, send one line, see it arrive.
//! The caller brings the looks and the time, and does the typing.

use std::fmt;

use crate::config;
use crate::lane::{Look, Reading, SECOND, Time, Turn};
use crate::text;

/// How long herdr's status must stand still where it is the only sign that a turn is over.
const SETTLE: Time = 700;
/// An agent takes longer text as a paste, in which a leading command does not run.
pub const MAX_LINE: usize = 790;

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    pub idle: Time,
    pub clear: Time,
    pub work: Time,
}

impl From<&config::Handover> for Timeouts {
    fn from(config: &config::Handover) -> Self {
        let time = |seconds: u64| seconds.min(u32::MAX.into()) as Time * SECOND;
        Self {
            idle: time(config.idle_timeout_s),
            clear: time(config.clear_timeout_s),
            work: time(config.work_timeout_s),
        }
    }
}

impl Timeouts {
    /// For a caller that tries again later, and so waits only `idle` for the agent.
    pub fn short(config: &config::Handover, idle: Time) -> Self {
        Self { idle, ..config.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    WaitIdle,
    WaitChat,
    WaitWork,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WaitIdle => "waiting for the turn to end",
            Self::WaitChat => "waiting for the new chat",
            Self::WaitWork => "waiting for the line to arrive",
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Handover {
    pub stage: Stage,
    since: Time,
    /// The chat to be cleared, if one is.
    old: Option<String>,
    /// The chat that was sent the line.
    new: Option<String>,
    name: Option<String>,
    /// Since when herdr has said idle, with which sequence number. That tells of a change behind a failed look too.
    quiet: Option<(Time, u64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// With the reason.
    Wait(String),
    Clear,
    Send,
    /// With the name to restore, if the agent has lost it.
    Finish(Option<String>),
    Abort(String),
}

/// One line that can be typed as it is.
pub fn check_line(line: &str) -> Result<String, String> {
    let line = line.trim();
    match () {
        () if line.is_empty() => Err("the line is empty".into()),
        () if line.contains(['\n', '\r']) => {
            Err("it must be one line: a line break would submit the rest by itself".into())
        }
        () if text::plain(line) != line => Err("the line holds control characters".into()),
        () if line.encode_utf16().count() > MAX_LINE => Err(format!(
            "the line is longer than {MAX_LINE} characters; put the detail in a file and name its path"
        )),
        () => Ok(line.replace('\t', " ")),
    }
}

fn reading(look: &Look) -> Result<&Reading, String> {
    match look {
        Look::Agent(reading) => Ok(reading),
        Look::NoAgent => Err("no agent in the pane".into()),
        Look::Foreign(why) | Look::Unreadable(why) => Err(why.clone()),
    }
}

impl Handover {
    /// With `clear` off, only the line is sent, into the chat that is there.
    pub fn start(look: &Look, clear: bool, now: Time) -> Result<Self, String> {
        let reading = reading(look)?;
        if clear && reading.session.is_none() {
            return Err("the agent reports no session id, so a cleared chat could not be told from the old one".into());
        }
        let old = reading.session.clone().filter(|_| clear);
        Ok(Self {
            stage: Stage::WaitIdle,
            since: now,
            old,
            new: None,
            name: reading.name.clone(),
            quiet: None,
        })
    }

    /// Goes on where an attempt that cleared `old` left off.
    pub fn cleared(self, old: String) -> Self {
        Self { stage: Stage::WaitChat, old: Some(old), ..self }
    }

    /// The state to keep once `action` has been carried out. Until then the same action is offered again.
    pub fn after(&mut self, action: &Action, look: &Look, now: Time) {
        self.stage = match action {
            Action::Clear => Stage::WaitChat,
            Action::Send => Stage::WaitWork,
            _ => return,
        };
        self.new = reading(look)
            .ok()
            .and_then(|reading| reading.session.clone())
            .filter(|_| *action == Action::Send);
        (self.since, self.quiet) = (now, None);
    }

    /// `arrived`: the chat has been seen to hold our own line.
    pub fn step(&mut self, look: &Look, arrived: bool, now: Time, timeouts: Timeouts) -> Action {
        let (limit, missed) = match self.stage {
            Stage::WaitIdle => (timeouts.idle, "the agent was not idle"),
            Stage::WaitChat => (timeouts.clear, "no new chat was ready after /clear"),
            Stage::WaitWork => (timeouts.work, "the line was not seen to arrive"),
        };
        let action = match (look, reading(look)) {
            (Look::Unreadable(why), _) => Action::Wait(format!("herdr could not be read: {why}")),
            (_, Err(why)) => Action::Abort(why),
            (_, Ok(reading)) => self.judge(reading, arrived, now),
        };
        let late = now - self.since > limit;
        match action {
            Action::Wait(why) if late => {
                Action::Abort(format!("{missed} within {}: {why}", text::span(limit)))
            }
            Action::Clear if late => {
                Action::Abort(format!("{missed} within {}", text::span(limit)))
            }
            action => action,
        }
    }

    fn judge(&mut self, reading: &Reading, arrived: bool, now: Time) -> Action {
        let session = reading.session.as_ref();
        let other_than = |known: &Option<String>| {
            known.as_ref().zip(session).filter(|(known, seen)| known != seen).map(|pair| pair.1)
        };
        match self.stage {
            Stage::WaitIdle => match (other_than(&self.old), self.hindrance(reading, now)) {
                (Some(seen), _) => {
                    Action::Abort(format!("the session changed to {seen} before /clear was sent"))
                }
                (_, Some(why)) => Action::Wait(why),
                _ if self.old.is_none() => Action::Send,
                _ if session.is_none() => Action::Wait("the agent reports no session".into()),
                _ => Action::Clear,
            },
            Stage::WaitChat => match (session, other_than(&self.old), reading.obstacle()) {
                (None, ..) => Action::Wait("the agent reports no session".into()),
                (Some(same), None, _) => Action::Wait(format!(
                    "the session is still {same}, so the chat was not cleared"
                )),
                (.., Some(obstacle)) => Action::Wait(obstacle.to_string()),
                // Should a background task have begun a turn here, the line is queued behind it.
                _ => Action::Send,
            },
            Stage::WaitWork if arrived => {
                Action::Finish(self.name.clone().filter(|name| reading.name.as_ref() != Some(name)))
            }
            Stage::WaitWork => {
                match other_than(&self.new).filter(|&seen| self.old.as_ref() != Some(seen)) {
                    Some(seen) => Action::Abort(format!(
                        "the session changed again, to {seen}, after the line was sent"
                    )),
                    None => Action::Wait("it is not in the chat".into()),
                }
            }
        }
    }

    fn hindrance(&mut self, reading: &Reading, now: Time) -> Option<String> {
        let quiet = self.quiet.take();
        match (reading.obstacle(), &reading.turn) {
            (Some(obstacle), _) => Some(obstacle.to_string()),
            // A line alone may be queued behind a running turn; a clear may not.
            _ if self.old.is_none() => None,
            (_, Turn::Running(why) | Turn::Waiting(why)) => Some(why.clone()),
            (_, Turn::Over { .. }) => None,
            (_, &Turn::Quiet { seq }) => {
                let (since, _) =
                    *self.quiet.insert(quiet.filter(|quiet| quiet.1 == seq).unwrap_or((now, seq)));
                (now - since < SETTLE).then(|| "only herdr says that the turn is over".into())
            }
        }
    }
}

#[cfg(test)]
mod tests;
