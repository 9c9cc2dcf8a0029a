//! Under `merge: pr`: what a finished row's pull request means, and when to ask the forge again.

use super::{Action, Decision, Snapshot};
use crate::config::Merge;
use crate::lane::{MINUTE, Reason, Run, SECOND, State, Step, Time, Verdict};
use crate::pull::{FIRST_CHECK, PullRequest, PullState, ReviewDecision, Submission};
use crate::text;

/// After this many questions without an answer a person is told; the asking goes on.
const SILENCES: u32 = 5;

fn interval(snapshot: &Snapshot) -> Time {
    snapshot.config.pr_poll_s.min(u32::MAX.into()) as Time * SECOND
}

/// A push can run hooks and a gate, so it is not tried as often as a local merge.
pub fn retry_after(snapshot: &Snapshot) -> Option<Time> {
    (snapshot.config.merge == Merge::Pr).then(|| 4 * interval(snapshot))
}

/// Whether the base has moved since the forge last answered, so that a merge may be unheard of.
pub fn is_behind(snapshot: &Snapshot) -> bool {
    let contact = &snapshot.watch.contact;
    snapshot.config.merge == Merge::Pr
        && contact.outage.is_none()
        && contact.base != snapshot.base.commit
}

/// `None` if there is something to push, or to hand back.
pub fn verdict(snapshot: &Snapshot, run: &Run) -> Option<Verdict> {
    if snapshot.config.merge != Merge::Pr {
        return None;
    }
    if let Some(outage) = &snapshot.watch.contact.outage {
        let lasts = (outage.failures >= SILENCES).then(|| "check the network".into());
        let reason = Reason::NoForge {
            why: outage.why.clone(),
            next: outage.next.clone().or(lasts),
            passes: outage.next.is_none(),
        };
        return Some(Verdict::new(State::Unknown, reason));
    }
    let (submission, pull) = (&run.submission, run.submission.pull.as_ref()?);
    let says = |state, text: String, next: Option<String>| {
        Verdict::new(state, Reason::Pull { text: format!("#{} {text}", pull.number), next })
    };
    let again = format!("herdlane merge {} opens another", run.lane);
    match pull.state {
        PullState::Open => {}
        _ if run.is_merge_wanted() => return None,
        PullState::Closed => {
            let next = format!("reopen {}, or {again}", pull.url);
            return Some(says(State::Stopped, "was closed without a merge".into(), Some(next)));
        }
        PullState::Merged if is_behind(snapshot) => return Some(Verdict::plain(State::Merging)),
        PullState::Merged => {
            let text = format!("is merged, but {} lacks the row's ticks", snapshot.base.name());
            return Some(says(State::Failed, text, Some(format!("tick them there, or {again}"))));
        }
    }
    if submission.needs_push(run.finish()?, &snapshot.base.commit) {
        return None;
    }
    let (text, next) = standing(submission, pull, snapshot.now);
    let verdict = says(State::InReview, text, next.map(|next| format!("{next} {}", pull.url)));
    let (failed, requests) = submission.complaints(snapshot.now);
    match (failed.is_empty() && requests.is_empty(), run.blocked()) {
        (true, _) => Some(verdict),
        (false, None) => Some(Verdict { step: Some(Step::Land), ..verdict }),
        (false, Some(_)) => None,
    }
}

/// An open pull request in words, and what a person is to do with it.
fn standing(
    submission: &Submission,
    pull: &PullRequest,
    now: Time,
) -> (String, Option<&'static str>) {
    let checks = &pull.checks;
    let names = |checks: &[crate::pull::Check]| {
        text::some(&checks.iter().map(|check| &check.name).collect::<Vec<_>>())
    };
    let just_pushed = submission.offer.as_ref().is_some_and(|offer| now < offer.at + FIRST_CHECK);
    let passed = match checks.passed {
        0 => "has no checks".into(),
        count => format!("passed {count} of {count} checks"),
    };
    match pull.decision {
        _ if !checks.failed.is_empty() => (format!("fails {}", names(&checks.failed)), None),
        _ if !submission.complaints(now).1.is_empty() => ("has changes requested".into(), None),
        _ if pull.mergeable == Some(false) => {
            ("conflicts on GitHub, though git merges it here".into(), Some("resolve that in"))
        }
        _ if checks.pending > 0 => {
            let all = checks.passed + checks.pending + checks.stopped.len();
            (format!("passed {} of {all} checks so far", checks.passed), None)
        }
        _ if !checks.stopped.is_empty() => (
            format!("has checks that did not run to the end: {}", names(&checks.stopped)),
            Some("run them again in"),
        ),
        _ if checks.passed == 0 && just_pushed => ("waits for its checks".into(), None),
        _ if !pull.requests.is_empty() => {
            (format!("{passed}; the requested changes were worked on"), Some("review"))
        }
        Some(ReviewDecision::ReviewRequired | ReviewDecision::ChangesRequested) => {
            (format!("{passed} and needs a review"), Some("review"))
        }
        Some(ReviewDecision::Approved) => (format!("{passed} and is approved"), Some("merge")),
        None => (passed, Some("merge")),
    }
}

/// One question serves the whole board. An outage is asked about less and less often.
pub fn ask(snapshot: &Snapshot, decision: &mut Decision) {
    if snapshot.config.merge != Merge::Pr || decision.all_merged() {
        return;
    }
    let (contact, usual) = (&snapshot.watch.contact, interval(snapshot));
    let pause = match &contact.outage {
        Some(outage) => (usual << outage.failures.saturating_sub(1).min(8)).min(5 * MINUTE),
        None if is_behind(snapshot) => SECOND,
        None => usual,
    };
    // A clock that was set back must not silence the watcher.
    if (contact.at..contact.at + pause).contains(&snapshot.now) {
        decision.wake_at(Some(contact.at + pause));
    } else {
        decision.actions.push(Action::Survey);
    }
}
