//! Where a row's time went. Kept for people to read; no decision hangs on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Reason, State, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Spend {
    Work,
    Dependencies,
    Collisions,
    Slots,
    Limits,
    People,
    Reviews,
    Merging,
}

impl Spend {
    /// `None` for a merged row, and for one that could not be looked at.
    pub fn of(state: State, reason: Option<&Reason>) -> Option<Self> {
        Some(match (state, reason) {
            (State::Merged | State::Unknown, _) => return None,
            (_, Some(Reason::Collides { .. })) => Self::Collisions,
            (_, Some(Reason::NoSlot { .. })) => Self::Slots,
            (State::Limited, _) | (_, Some(Reason::Limit(_))) => Self::Limits,
            (_, Some(Reason::Silent)) => Self::Work,
            (State::InReview, _) => Self::Reviews,
            (_, Some(reason)) if reason.needs_attention() => Self::People,
            (State::Waiting, _) => Self::Dependencies,
            (State::Queued | State::Starting | State::Working, _) => Self::Work,
            (State::Ready | State::Merging, _) => Self::Merging,
            _ => Self::People,
        })
    }
}

/// A board's rows, by their keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timings(pub BTreeMap<String, Timing>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The state in which the watcher last saw the row, and since when.
    pub seen: String,
    pub since: Time,
    /// What the time since `counted` goes to.
    spend: Option<Spend>,
    counted: Time,
    spent: BTreeMap<Spend, Time>,
}

impl Timing {
    /// True if that is a change.
    pub fn see(&mut self, state: State, spend: Option<Spend>, now: Time) -> bool {
        let seen = state.to_string();
        if (&self.seen, self.spend) == (&seen, spend) {
            return false;
        }
        let since = if self.seen == seen { self.since } else { now };
        *self = Self { seen, since, spend, counted: now, spent: self.spent(now) };
        true
    }

    pub fn spent(&self, now: Time) -> BTreeMap<Spend, Time> {
        let mut spent = self.spent.clone();
        if let Some(spend) = self.spend {
            *spent.entry(spend).or_default() += (now - self.counted).max(0);
        }
        spent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_goes_to_what_was_last_seen() {
        let mut timing = Timing::default();
        let mut see = |state, reason: Option<Reason>, now| {
            timing.see(state, Spend::of(state, reason.as_ref()), now)
        };
        assert!(see(State::Queued, Some(Reason::NoSlot { max: 1 }), 100));
        assert!(see(State::Working, None, 130));
        assert!(!see(State::Working, None, 150));
        assert!(see(State::Asking, Some(Reason::Question("Which?".into())), 200));
        assert!(see(State::Working, None, 700));
        assert!(see(State::Merged, None, 710));
        let expected = [(Spend::Work, 80), (Spend::Slots, 30), (Spend::People, 500)];
        assert_eq!((timing.since, timing.spent(9000)), (710, expected.into()));
    }
}
