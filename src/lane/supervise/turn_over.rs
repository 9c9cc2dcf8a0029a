//! The turn is over and the row is not: try again, hand over, wait for an answer, or nudge.

use crate::lane::*;
use crate::text;

const RENEWALS: u32 = 5;
/// After this many overloads in a row a person is told; the retries go on.
const OVERLOADS: u32 = 8;

fn stalled(lack: String, last_message: &str) -> Verdict {
    Verdict::new(State::Stalled, Reason::Stalled { lack, last_message: last_message.into() })
}

impl Live<'_> {
    /// `chat`: `None` if no hook has told how the turn ended.
    pub(super) fn turn_over(
        &self,
        reading: &Reading,
        chat: Option<&Chat>,
        restarted: bool,
    ) -> Verdict {
        let question = self.question(chat);
        let cut_short = chat.map_or(restarted, |chat| !chat.has_concluded())
            || (question.is_some() && self.owes_repair());
        self.unless_complete(cut_short, |lack| match (chat, question) {
            (None, None) if restarted => self.prompt(Purpose::Resume, "herdr was restarted"),
            _ if restarted => self.prompt(Purpose::Relaunch, "herdr was restarted"),
            (_, Some(question)) => Verdict::new(State::Asking, Reason::Question(question.into())),
            (Some(chat), _) => self.answered(reading, chat, lack),
            // Just after a start-up dialog, the first prompt is still to come.
            _ if reading.session.is_none() => stalled(lack, ""),
            _ => self.nudge(reading, 0, lack, self.trace.last_message.as_deref().unwrap_or("")),
        })
    }

    /// What the agent waits to be told. `chat`: as for `turn_over`.
    pub(super) fn question<'s>(&'s self, chat: Option<&'s Chat>) -> Option<&'s str> {
        let said = match chat {
            Some(chat) => chat.has_concluded().then_some(&chat.last_message),
            None => self.trace.last_message.as_ref(),
        };
        self.run.question().or_else(|| closing_question(said?))
    }

    /// Gating the same commit again would only use up the repairs.
    fn owes_repair(&self) -> bool {
        self.run.repairs > 0
            && self.work.as_ref().is_ok_and(|work| work.head == self.open.tries.head)
    }

    fn answered(&self, reading: &Reading, chat: &Chat, lack: String) -> Verdict {
        if let Some(failure) = &chat.failure {
            return self.failed(chat, failure, lack);
        }
        if let Some(note) = chat.handover_note() {
            return self.renew(chat, note, lack);
        }
        // A shell's end starts a turn by itself, and a person who is talking to the agent may go on.
        let patience = match () {
            () if reading.background_shell => 5 * MINUTE,
            () if chat.personal => MINUTE,
            () => 0,
        };
        self.nudge(reading, chat.stopped_at.unwrap_or(0) + patience, lack, &chat.last_message)
    }

    /// An API error has ended the turn, or a batch worker's run.
    pub(super) fn failed(&self, chat: &Chat, failure: &Failure, lack: String) -> Verdict {
        let error = &text::line(&failure.message, 200);
        match chat.retry_at() {
            Some(at) if self.now >= at => {
                self.prompt(Purpose::Retry, &format!("trying again after: {error}"))
            }
            Some(at) if chat.failures < OVERLOADS => {
                Verdict::busy(State::Working, format!("will try again after: {error}")).until(at)
            }
            until => Verdict { until, ..stalled(lack, error) },
        }
    }

    /// The note is in the record before the chat is cleared.
    fn renew(&self, chat: &Chat, note: &str, lack: String) -> Verdict {
        let tries = self.tries();
        if tries.renewals >= RENEWALS {
            return stalled(format!("{RENEWALS} hand-overs without a commit; {lack}"), note);
        }
        if self.spent().is_some() {
            return stalled(self.given_up(lack), note);
        }
        let event = Event::HandOver { head: tries.head, note: note.into() };
        Verdict::pending(Purpose::Renew)
            .record(event, format!("handing over at {} tokens", chat.context))
    }

    fn nudge(&self, reading: &Reading, not_before: Time, lack: String, said: &str) -> Verdict {
        match reading.obstacle() {
            _ if !self.may_nudge() => stalled(self.given_up(lack), said),
            Some(obstacle) => self.asking(obstacle),
            None if self.now >= not_before => self.nudged(said),
            None if reading.background_shell => {
                Verdict::busy(State::Working, "the turn is over; a background shell runs")
                    .until(not_before)
            }
            None => {
                Verdict::busy(State::Stalled, "the turn is over; a nudge follows").until(not_before)
            }
        }
    }
}
