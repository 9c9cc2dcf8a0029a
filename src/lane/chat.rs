//! What an agent's hooks have told about its current chat.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{MINUTE, SECOND, Time};

/// A chat that began with a hand-over must grow by this much before the next one.
const GROWTH: u64 = 20_000;
/// An agent that works on after being asked for its note is asked again after this much.
const REMINDER: u64 = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chat {
    pub session: String,
    pub previous_session: String,
    pub started_at: Time,
    pub prompted_at: Time,
    /// A person typed the last prompt.
    pub personal: bool,
    /// `None` while a turn is open. An interrupted turn stays open.
    pub stopped_at: Option<Time>,
    pub last_message: String,
    /// The question or permission that an open dialog asks for.
    pub question: Option<String>,
    pub failure: Option<Failure>,
    /// Turns in a row that ended in an API error.
    pub failures: u32,
    pub subagents: bool,
    /// A person ended the agent.
    pub left: bool,
    /// Tokens in the context, and the size at which the agent would compact it.
    pub context: u64,
    pub compacts_at: Option<u64>,
    /// The chat began with a hand-over.
    pub renewed: bool,
    pub first_context: Option<u64>,
    /// The context at which the agent was asked for a hand-over note.
    pub asked_at: Option<u64>,
    /// The note that this chat was handed.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub fault: Fault,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    Limit {
        resets: Option<Time>,
    },
    Overload,
    /// Trying again will not help.
    Other,
}

/// A usage limit that still holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub message: String,
    pub until: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Signal {
    Started,
    Prompted { personal: bool },
    ToolUsed,
    Asked(String),
    Stopped { message: String, subagents: bool },
    Failed(Failure),
    Ended { on_purpose: bool },
}

impl Chat {
    pub fn hear(&mut self, session: &str, signal: Signal, now: Time) {
        if session != self.session {
            // The old chat's last hooks can arrive after the new chat's first.
            if session == self.previous_session && signal != Signal::Started {
                return;
            }
            let note = self.handover_note().map(Into::into);
            let previous_session = std::mem::take(&mut self.session);
            *self = Self {
                session: session.into(),
                previous_session,
                renewed: note.is_some(),
                note,
                ..Self::default()
            };
        }
        self.question = None;
        match signal {
            Signal::Started => (self.started_at, self.left, self.subagents) = (now, false, false),
            Signal::Prompted { personal } => {
                (self.prompted_at, self.personal, self.stopped_at, self.failure) =
                    (now, personal, None, None);
            }
            // A queued prompt, or a Stop hook that blocks, goes on without a new prompt.
            Signal::ToolUsed => (self.stopped_at, self.failure, self.failures) = (None, None, 0),
            Signal::Asked(question) => self.question = Some(question),
            Signal::Stopped { message, subagents } => {
                (self.stopped_at, self.last_message, self.subagents) =
                    (Some(now), message, subagents);
                (self.failure, self.failures) = (None, 0);
            }
            Signal::Failed(failure) => {
                // One turn fails once, however often that is heard.
                self.failures += u32::from(self.failure.is_none());
                (self.stopped_at, self.failure) = (Some(now), Some(failure));
            }
            Signal::Ended { on_purpose } => self.left = on_purpose,
        }
    }

    /// A guess never replaces what an earlier hook has told.
    pub fn expect_compaction(&mut self, (tokens, is_sure): (u64, bool)) {
        self.compacts_at = self.compacts_at.filter(|_| !is_sure).or(Some(tokens));
    }

    pub fn measure(&mut self, context: u64) {
        self.context = context;
        self.first_context = self.first_context.or(Some(context).filter(|&context| context > 0));
    }

    /// True, once, when it is time to ask for a hand-over note.
    pub fn ask_for_note(&mut self, at_tokens: u64) -> bool {
        let threshold = at_tokens.min(self.compacts_at.map_or(u64::MAX, |tokens| tokens / 10 * 9));
        let floor = self
            .first_context
            .filter(|_| self.renewed)
            .map_or(0, |first| first + GROWTH.min(threshold / 4));
        let due = self.context
            >= threshold.max(floor).max(self.asked_at.map_or(1, |asked| asked + REMINDER));
        if due {
            self.asked_at = Some(self.context);
        }
        due
    }

    /// The last message, if it answers the request for a note.
    pub fn handover_note(&self) -> Option<&str> {
        (self.asked_at.is_some() && self.stopped_at.is_some() && self.failure.is_none())
            .then_some(&self.last_message)
    }

    /// Whether the last turn ended because the agent had nothing more to do.
    pub fn has_concluded(&self) -> bool {
        self.stopped_at.is_some() && self.failure.is_none() && self.handover_note().is_none()
    }

    /// When to try again after an API error. A reset time is only a hint, so it is tested at least hourly.
    pub fn retry_at(&self) -> Option<Time> {
        let failed_at = self.stopped_at?;
        let back_off = |first: Time, longest: Time| {
            failed_at + (first << self.failures.saturating_sub(1).min(10)).min(longest)
        };
        match self.failure.as_ref()?.fault {
            Fault::Limit { resets: Some(resets) } if resets > failed_at => {
                Some((resets + 2 * SECOND).min(failed_at + 60 * MINUTE))
            }
            Fault::Limit { .. } => Some(back_off(30 * SECOND, 15 * MINUTE)),
            Fault::Overload => Some(back_off(5 * SECOND, 5 * MINUTE)),
            Fault::Other => None,
        }
    }

    pub fn limit(&self, now: Time) -> Option<Limit> {
        let failure =
            self.failure.as_ref().filter(|failure| matches!(failure.fault, Fault::Limit { .. }))?;
        Some(Limit {
            message: failure.message.clone(),
            until: self.retry_at().filter(|&until| now < until)?,
        })
    }
}

/// What one chat has used. Summed per lane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub began_at: Time,
    pub transcript: Option<PathBuf>,
    /// How much of the transcript is counted.
    pub offset: u64,
    /// A message is written once per content block; its latest count replaces the earlier one.
    pub last_message: Option<(String, u64)>,
    pub context: u64,
    pub tokens: u64,
    /// In US dollars, where the agent reports it.
    pub cost: Option<f64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stopped(message: &str) -> Signal {
        Signal::Stopped { message: message.into(), subagents: false }
    }

    fn asks_at(chat: &mut Chat, context: u64) -> bool {
        chat.measure(context);
        chat.ask_for_note(150_000)
    }

    #[test]
    fn a_hand_over_cannot_follow_on_the_heels_of_another() {
        let mut chat = Chat::default();
        chat.hear("a", Signal::Started, 1);
        assert_eq!(
            [149_999, 210_000, 211_000, 220_000].map(|context| asks_at(&mut chat, context)),
            [false, true, false, true]
        );
        chat.hear("a", stopped("the note"), 2);
        chat.hear("b", Signal::Started, 3);
        assert_eq!((chat.context, chat.note.as_deref()), (0, Some("the note")));
        assert_eq!(
            [210_000, 229_000, 230_000].map(|context| asks_at(&mut chat, context)),
            [false, false, true]
        );
    }

    #[test]
    fn the_note_is_asked_for_before_compaction() {
        let mut chat = Chat::default();
        [(50_000, false), (100_000, true), (50_000, false)]
            .into_iter()
            .for_each(|at| chat.expect_compaction(at));
        assert_eq!([89_000, 90_000].map(|context| asks_at(&mut chat, context)), [false, true]);
    }

    #[test]
    fn a_late_hook_of_the_old_chat_is_ignored() {
        let mut chat = Chat::default();
        chat.hear("a", Signal::Started, 2);
        chat.hear("b", Signal::Started, 3);
        chat.hear("a", stopped("old"), 4);
        assert_eq!((chat.session.as_str(), chat.stopped_at), ("b", None));
    }

    #[test]
    fn retries_back_off_and_a_reset_time_is_a_hint() {
        let after = |fault, times| {
            let mut chat = Chat::default();
            (0..times).for_each(|_| {
                chat.hear("a", Signal::Prompted { personal: false }, 0);
                chat.hear("a", Signal::Failed(Failure { fault, message: String::new() }), 0)
            });
            chat.retry_at()
        };
        assert_eq!(
            [1, 2, 40].map(|times| after(Fault::Overload, times)),
            [5_000, 10_000, 300_000].map(Some)
        );
        assert_eq!(after(Fault::Limit { resets: Some(MINUTE) }, 1), Some(MINUTE + 2 * SECOND));
        assert_eq!(after(Fault::Limit { resets: Some(900 * MINUTE) }, 1), Some(60 * MINUTE));
        assert_eq!(after(Fault::Limit { resets: Some(-5) }, 2), Some(MINUTE));
        assert_eq!(after(Fault::Other, 1), None);
    }
}
