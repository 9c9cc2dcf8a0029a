//! An agent is in the pane: is its turn running, waiting for a person, interrupted or over?

use crate::lane::*;

/// How long a prompt may take to show in the hooks, which a user can have turned off.
const HEARING: Time = 10 * SECOND;

impl Live<'_> {
    pub(super) fn present(&self, reading: &Reading, restarted: bool) -> Verdict {
        let chat = self
            .chat
            .filter(|chat| reading.session.as_ref().is_none_or(|session| *session == chat.session));
        let settled = self.run.told_at + HEARING + 1;
        let active =
            if chat.is_some() || self.now >= settled { State::Working } else { State::Starting };
        if let Some(limit) =
            chat.and_then(|chat| chat.limit(self.now)).filter(|_| !reading.is_running())
        {
            return Verdict::limited(State::Limited, &limit);
        }
        // Without a chat, herdr's "unknown" is no sign of work: a start-up screen reads the same.
        let running = reading.is_running() && (chat.is_some() || reading.session.is_some());
        let stop = chat.and_then(|chat| chat.stopped_at);
        match reading.obstacle() {
            Some(dialog @ Obstacle::Dialog(_)) => self.asking(dialog),
            // The Stop hook fires a moment before the agent's status follows.
            _ if running && stop.is_some_and(|at| self.now < at + 2 * SECOND) => {
                Verdict::plain(active).until(self.now + 25)
            }
            _ if running => Verdict::plain(active),
            Some(Obstacle::UnknownScreen(_)) if active == State::Starting => {
                Verdict::plain(active).until(settled)
            }
            Some(unknown @ Obstacle::UnknownScreen(_)) if chat.is_none() => self.asking(unknown),
            _ if reading.is_running() => Verdict::plain(active),
            _ if self.is_a_persons_own() => self.unless_complete(false, |_| {
                let how = "a person ended the agent and started their own";
                Verdict::new(State::Stopped, Reason::Stopped(how))
            }),
            _ => self.idle(reading, chat, restarted, active),
        }
    }

    /// Our agent was ended on purpose, and no hook has told of the one that is there now.
    fn is_a_persons_own(&self) -> bool {
        let launched_at = self.lane.launch.as_ref().map_or(0, |launch| launch.at);
        self.chat.is_some_and(|chat| chat.left && chat.started_at >= launched_at)
    }

    fn idle(
        &self,
        reading: &Reading,
        chat: Option<&Chat>,
        restarted: bool,
        active: State,
    ) -> Verdict {
        let over_since = if let Turn::Over { since } = reading.turn { since } else { 0 };
        let Some(chat) = chat.filter(|chat| chat.prompted_at >= self.run.told_at) else {
            let started_at = chat.map_or(0, |chat| chat.started_at);
            let sure = self.run.told_at.max(over_since).max(started_at) + HEARING;
            return if self.now < sure && !restarted {
                Verdict::plain(active).until(sure)
            } else {
                self.turn_over(reading, None, restarted)
            };
        };
        if chat.stopped_at.is_some() {
            let waits = chat.subagents && !restarted && matches!(reading.turn, Turn::Quiet { .. });
            return if waits {
                Verdict::busy(State::Working, "a background agent is running")
            } else {
                self.turn_over(reading, Some(chat), restarted)
            };
        }
        // The turn is open although nothing runs. Esc fires no hook, and neither does a herdr restart.
        let sure = match over_since > chat.prompted_at {
            true => over_since + SECOND,
            false => chat.prompted_at + HEARING,
        };
        let interrupted = Verdict::new(State::Stopped, Reason::Interrupted);
        match self.open.interrupted == Some(chat.prompted_at) {
            true if restarted => self.prompt(Purpose::Relaunch, "herdr was restarted"),
            true => interrupted,
            false if restarted => self.turn_over(reading, None, restarted),
            false if self.now < sure => Verdict::plain(active).until(sure),
            false => interrupted.record(Event::Interrupted(chat.prompted_at), ""),
        }
    }
}
