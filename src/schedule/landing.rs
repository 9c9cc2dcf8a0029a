//! Finished rows on their way to the base, and lanes that are no longer needed.

use std::collections::HashSet;

use super::decide::Facts;
use super::{Action, Decision, Snapshot, clearance, pull_request};
use crate::config::Merge;
use crate::lane::{Event, Halt, MINUTE, Reason, Run, SECOND, State, Step, Time, Verdict};

/// How soon a merge that had to wait is tried again: one that is built, and one for which hooks and gate run anew.
const MERGE_AGAIN: Time = 3 * SECOND;
const BUILD_AGAIN: Time = 5 * MINUTE;
const CLEAN_AGAIN: Time = 5 * MINUTE;

/// A run whose boxes are ticked on the base. `unfinished`: the verdict on its worker, if no finish is recorded.
pub fn on_base(snapshot: &Snapshot, run: &Run, unfinished: Option<Verdict>) -> Verdict {
    let landed = |finish| Verdict::plain(State::Merged).record(Event::Landed(finish), "");
    let is_offered = run.submission.offer.is_some();
    // A job that is preparing the lane goes on to start a worker, which a landed row would leave unwatched.
    let is_starting = snapshot.seen.get(&run.lane).is_some_and(|seen| seen.job.is_some());
    match unfinished {
        // Only the forge can tell what a squash was made of.
        _ if run.submission.is_open() && pull_request::is_behind(snapshot) => {
            Verdict::plain(State::Merging)
        }
        None => landed(None),
        _ if is_offered && (run.halt.is_some() || run.is_repair_due()) => landed(None),
        _ if run.halt == Some(Halt::Stopped) || (run.fork.is_none() && !is_starting) => {
            landed(None)
        }
        // It finished while nobody watched, and was merged by hand.
        Some(verdict) if verdict.new_finish().is_some() => landed(verdict.new_finish().cloned()),
        Some(Verdict { state: State::Unknown, reason, .. }) => {
            Verdict { reason, ..Verdict::plain(State::Unknown) }
        }
        Some(verdict) => Verdict {
            until: verdict.until,
            ..Verdict::new(
                State::Failed,
                Reason::TickedElsewhere { base: snapshot.base.branch.clone() },
            )
        },
    }
}

pub fn finished(facts: &Facts, run: &Run) -> Verdict {
    let snapshot = facts.snapshot;
    if snapshot.merging == Some(run.key().to_string()) {
        return Verdict::plain(State::Merging);
    }
    if let Some(verdict) = clearance::pending(facts, run) {
        return verdict;
    }
    if snapshot.config.merge == Merge::Ask && !run.is_merge_wanted() {
        return Verdict::new(State::Ready, Reason::AwaitsMerge);
    }
    if let Some(above) = facts.above(run).filter(|above| above.finish().is_some()) {
        return Verdict::busy(State::Ready, format!("lands after {}", above.label()));
    }
    if let Some(verdict) = pull_request::verdict(snapshot, run) {
        return verdict;
    }
    let Some(blocked) = run.blocked() else {
        return Verdict {
            step: Some(Step::Land),
            ..Verdict::busy(State::Ready, "in the merge queue")
        };
    };
    let pause = match pull_request::retry_after(snapshot) {
        _ if blocked.red_base.is_some() => BUILD_AGAIN,
        Some(pause) => pause,
        None if run.merge().is_some() => MERGE_AGAIN,
        None => BUILD_AGAIN,
    };
    let waits = Verdict::new(State::Ready, Reason::MergeBlocked(blocked.why.clone()));
    if blocked.red_base.as_ref().is_some_and(|red| *red != snapshot.base.commit) {
        waits.record(Event::Unblocked, "")
    } else if snapshot.now < blocked.at + pause {
        waits.until(blocked.at + pause)
    } else {
        Verdict { step: Some(Step::Land), ..waits }
    }
}

/// One merge at a time: the row that most others wait for, and never a blocked one before a free one.
pub fn queue(snapshot: &Snapshot, decision: &mut Decision) {
    let rank = |run: &Run| {
        let chain = snapshot.graph.row_of(run).map(|row| snapshot.graph.nodes[row].chain);
        (
            run.blocked().map(|blocked| blocked.at),
            std::cmp::Reverse(chain),
            run.finished().map(|finished| finished.at),
        )
    };
    let landings = decision.actions.extract_if(.., |action| matches!(action, Action::Land(_)));
    let first = landings
        .filter_map(|action| if let Action::Land(run) = action { Some(run) } else { None })
        .min_by_key(rank);
    match first {
        Some(run) if snapshot.merging.is_none() => decision.actions.push(Action::Land(run)),
        // The lock's holder may be another board's watcher, which can die without waking anyone.
        Some(_) => decision.wake_at(Some(snapshot.now + SECOND)),
        None => {}
    }
}

pub fn clean_up(facts: &Facts, decision: &mut Decision) {
    let snapshot = facts.snapshot;
    let needed: HashSet<&str> = snapshot
        .graph
        .nodes
        .iter()
        .filter(|node| !node.done)
        .map(|node| node.lane.as_str())
        .collect();
    // A board that cannot be read says nothing about which lanes it needs.
    let readable = !snapshot.graph.nodes.is_empty()
        && !snapshot.board.problems.iter().any(|problem| problem.is_error());
    for (name, seen) in snapshot.seen.iter().filter(|(name, _)| {
        readable && !needed.contains(name.as_str()) && facts.last(name).is_none()
    }) {
        match snapshot.lanes[name]
            .kept
            .as_ref()
            .map(|kept| kept.at + CLEAN_AGAIN)
            .filter(|&again| snapshot.now < again)
        {
            _ if seen.job.is_some() => {}
            None => decision.actions.push(Action::Clean(name.clone())),
            again => decision.wake_at(again),
        }
    }
}
