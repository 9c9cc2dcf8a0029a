//! What holds for one row, and the step that follows from it.

use super::{Event, Limit, Purpose, Reason, State, Time};
use crate::commit::CommitId;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Apply the event to the run, and put the text into the history.
    Record(Box<Event>, String),
    /// Deliver its prompt.
    Dispatch,
    Inspect,
    Review,
    Land,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub state: State,
    pub reason: Option<Reason>,
    pub step: Option<Step>,
    /// When the verdict changes although nothing else does.
    pub until: Option<Time>,
}

impl Verdict {
    pub fn plain(state: State) -> Self {
        Self { state, reason: None, step: None, until: None }
    }

    pub fn new(state: State, reason: Reason) -> Self {
        Self { reason: Some(reason), ..Self::plain(state) }
    }

    pub fn busy(state: State, what: impl Into<String>) -> Self {
        Self::new(state, Reason::Busy(what.into()))
    }

    pub fn limited(state: State, limit: &Limit) -> Self {
        Self::new(state, Reason::Limit(limit.clone())).until(limit.until)
    }

    pub fn record(self, event: Event, note: impl Into<String>) -> Self {
        Self { step: Some(Step::Record(event.into(), note.into())), ..self }
    }

    /// The commit that it finds the row finished at, if that is not recorded yet.
    pub fn new_finish(&self) -> Option<&CommitId> {
        let Some(Step::Record(event, _)) = &self.step else { return None };
        if let Event::Finished(commit) = &**event { Some(commit) } else { None }
    }

    pub fn until(self, time: Time) -> Self {
        Self { until: Some(time), ..self }
    }

    /// While a prompt is being delivered.
    pub fn pending(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Begin => Self::plain(State::Starting),
            Purpose::Repair => Self::busy(State::Working, "sent back with feedback"),
            Purpose::Nudge => Self::busy(State::Working, "being nudged"),
            Purpose::Retry => Self::busy(State::Working, "trying again"),
            Purpose::Renew => Self::busy(State::Working, "handing over to a fresh chat"),
            Purpose::Resume | Purpose::Relaunch => Self::busy(State::Starting, "being resumed"),
        }
    }
}
