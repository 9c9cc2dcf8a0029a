//! What people are told of, and when. Each thing is said once.

use std::collections::BTreeMap;

use super::{Decision, RowView, Snapshot};
use crate::lane::{Alert, MINUTE, Notice, Obstacle, Reason, SECOND, State, Time};
use crate::text;

#[derive(Debug, Default)]
pub struct Alerts {
    /// By row: what needs a person, whether or not anyone has been told yet.
    pub standing: BTreeMap<String, Alert>,
    /// What to say now.
    pub fresh: Vec<Notice>,
    /// When the next one is due.
    pub due: Option<Time>,
    /// No later pass will come, so nothing waits out its grace.
    is_last: bool,
}

/// How long a reason must last before anyone is told: a person at the keyboard answers a dialog or sends a draft sooner.
/// `None` for what nobody is told of.
fn grace(reason: &Reason) -> Option<Time> {
    match reason {
        // A lost Stop hook looks the same as Esc, and then nobody knows that the lane stands.
        Reason::Interrupted => Some(10 * MINUTE),
        _ if !reason.needs_attention() => None,
        Reason::Obstacle(Obstacle::Draft) => Some(MINUTE),
        Reason::CannotLook(_) => Some(15 * SECOND),
        _ => Some(2 * SECOND),
    }
}

/// It takes a person's word or hand, or a person has caused it.
fn is_for_person(reason: &Reason) -> bool {
    use Reason::*;
    match reason {
        Needs { unplanned, .. } => unplanned.is_empty(),
        AwaitsMerge | Held { .. } | Reverted { .. } | MergeBlocked(_) | Pull { .. } => true,
        Obstacle(_) | Interrupted | Stopped(_) | TickedElsewhere { .. } | OffBoard => true,
        CannotLook(_) | NoForge { .. } => true,
        _ => false,
    }
}

/// The same for as long as there is nothing new to say.
fn identity(row: &RowView, reason: &Reason) -> String {
    match reason {
        // A screen's own text changes with every tick of a clock on it.
        Reason::Obstacle(obstacle) => {
            let chat = row.snapshot.seen.get(row.lane()).and_then(|seen| seen.chat.as_ref());
            let asked = chat.map(|chat| (&chat.question, chat.prompted_at));
            format!("{:?} {asked:?}", std::mem::discriminant(obstacle))
        }
        // A command's output follows, and changes with every retry.
        Reason::MergeBlocked(why) => why.lines().take(1).collect(),
        _ => reason.to_string(),
    }
}

pub fn alerts(snapshot: &Snapshot, decision: &Decision) -> Alerts {
    gather(Alerts::default(), snapshot, decision)
}

/// For a watcher that is about to end.
pub fn last_alerts(snapshot: &Snapshot, decision: &Decision) -> Alerts {
    gather(Alerts { is_last: true, ..Alerts::default() }, snapshot, decision)
}

fn gather(mut alerts: Alerts, snapshot: &Snapshot, decision: &Decision) -> Alerts {
    for row in decision.rows(snapshot) {
        let known = snapshot.watch.alerts.get(&row.key());
        let alert = alerts.of(&row, known);
        // What could not be looked at has not been resolved, and is not said again afterwards.
        let is_hidden = |known: &&Alert| {
            row.outcome.state == State::Unknown
                && known.logged
                && known.state != State::Unknown
                && !alert.as_ref().is_some_and(|alert| alert.logged)
        };
        let alert = known.filter(is_hidden).cloned().or(alert);
        alerts.standing.extend(alert.map(|alert| (row.key(), alert)));
    }
    alerts
}

impl Alerts {
    fn of(&mut self, row: &RowView, known: Option<&Alert>) -> Option<Alert> {
        let (state, reason, now) =
            (row.outcome.state, row.outcome.reason.as_ref()?, row.snapshot.now);
        let (grace, identity) = (grace(reason)?, identity(row, reason));
        let mut alert =
            known.filter(|known| known.identity == identity).cloned().unwrap_or_else(|| {
                let summary = format!("{} ({}) {state}", row.lane(), text::line(&row.label(), 30));
                let for_person = is_for_person(reason);
                Alert {
                    identity,
                    summary,
                    state,
                    since: now,
                    logged: false,
                    told: false,
                    for_person,
                }
            });
        let due = alert.since + grace;
        if !alert.logged && (now >= due || self.is_last) {
            alert.logged = true;
            let text = format!("{} {state}: {reason}", row.label());
            let notice = Notice::alert(now, Some(row.lane().into()), text);
            self.fresh.push(Notice { state: Some(state), next: row.next(), ..notice });
        } else if !alert.logged {
            self.due = Some(self.due.map_or(due, |other| other.min(due)));
        }
        Some(alert)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::{decide, tests};

    #[test]
    fn a_turn_that_stays_interrupted_is_told_of_and_a_stop_by_hand_is_not() {
        assert_eq!(grace(&Reason::Interrupted), Some(10 * MINUTE));
        assert_eq!(grace(&Reason::Stopped("stopped by hand")), None);
    }

    #[test]
    fn a_question_is_told_once_even_if_herdr_is_away_in_between() {
        let mut snapshot = tests::of(&["a | 1 |"], &tests::plan(&["– | a | –"]));
        let asking = (State::Asking, Reason::Question("Which?".into()));
        let unknown = (State::Unknown, Reason::CannotLook("herdr is away".into()));
        let told = [&asking, &asking, &unknown, &asking, &asking].map(|(state, reason)| {
            let mut decision = decide(&snapshot);
            (decision.outcomes[0].state, decision.outcomes[0].reason) =
                (*state, Some(reason.clone()));
            let alerts = alerts(&snapshot, &decision);
            (snapshot.watch.alerts, snapshot.now) = (alerts.standing, snapshot.now + 2 * SECOND);
            alerts.fresh.len()
        });
        assert_eq!(told, [0, 1, 0, 0, 0]);
    }
}
