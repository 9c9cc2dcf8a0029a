//! What holds for one row, and the step that follows from it.

use super::{Limit, Reason, Run, State, Time, Why};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Replace the run's record, and log why.
    Record(Box<Run>, String),
    /// Carry out its order.
    Dispatch,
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

    pub fn record(self, run: Run, event: impl Into<String>) -> Self {
        Self { step: Some(Step::Record(Box::new(run), event.into())), ..self }
    }

    pub fn until(self, time: Time) -> Self {
        Self { until: Some(time), ..self }
    }

    /// While an order is being carried out.
    pub fn pending(why: Why) -> Self {
        match why {
            Why::Begin => Self::plain(State::Starting),
            Why::Repair => Self::busy(State::Working, "sent back with feedback"),
            Why::Nudge => Self::busy(State::Working, "being nudged"),
            Why::Retry => Self::busy(State::Working, "trying again"),
            Why::Renew => Self::busy(State::Working, "handing over to a fresh chat"),
            Why::Resume | Why::Relaunch => Self::busy(State::Starting, "being resumed"),
        }
    }
}
