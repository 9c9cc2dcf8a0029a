//! What a finished row goes through before it may land, and what a revert does to one that has landed.

use super::decide::Facts;
use super::{Node, Snapshot};
use crate::config::Merge;
use crate::document::{PhaseId, Plan};
use crate::lane::{Clearance, Event, MINUTE, Reason, Run, State, Step, Time, Verdict};
use crate::text;

/// How soon an inspection or review that could not be made is tried again.
const AGAIN: Time = MINUTE;

/// `None` once nothing but the merge mode stands between the row and the base.
pub fn pending(facts: &Facts, run: &Run) -> Option<Verdict> {
    let snapshot = facts.snapshot;
    let (step, verdict) = match snapshot.clearance(run) {
        Clearance::Clear => return None,
        Clearance::Uninspected => (Step::Inspect, Verdict::busy(State::Working, "being inspected")),
        Clearance::Unreviewed(own) => {
            match own.filter(|limit| snapshot.now < limit.until).or(facts.limit.as_ref()) {
                Some(limit) => return Some(Verdict::limited(State::Limited, limit)),
                None => (Step::Review, Verdict::busy(State::InReview, "the reviewer reads it")),
            }
        }
        Clearance::Held { causes, binding } => {
            let held = Verdict::new(State::Held, Reason::Held { causes, binding });
            // What a person has done on the base may settle it.
            if run.inspection().is_some_and(|known| known.base == snapshot.base.commit) {
                return Some(held);
            }
            (Step::Inspect, held)
        }
    };
    let verdict = match run.blocked() {
        Some(blocked) => {
            let waits = Verdict::new(State::Ready, Reason::MergeBlocked(blocked.why.clone()));
            if snapshot.now < blocked.at + AGAIN {
                return Some(waits.until(blocked.at + AGAIN));
            }
            waits
        }
        // `herdlane merge` does all this by itself.
        None if !snapshot.is_watched
            && snapshot.config.merge == Merge::Ask
            && verdict.state != State::Held =>
        {
            Verdict::new(State::Ready, Reason::AwaitsMerge)
        }
        None => verdict,
    };
    Some(Verdict { step: Some(step), ..verdict })
}

/// A finish counts only while the lane ends with it or, under a later row, builds on it.
pub fn moved(facts: &Facts, run: &Run) -> Option<Verdict> {
    let (work, finish) = (facts.snapshot.work(&run.lane)?, run.finish()?);
    let has_moved = work.head != *finish
        && (work.rewritten.contains(finish) || !run.has_successor(&facts.snapshot.runs));
    let note = || format!("has moved since it finished at {}, and is judged again", finish.short());
    has_moved.then(|| Verdict::plain(State::Working).record(Event::Moved, note()))
}

/// The open boxes of these phases, in brief.
pub fn open_boxes(plan: &Plan, phases: &[PhaseId]) -> String {
    let open = phases.iter().flat_map(|id| plan.boxes(id)).filter(|item| !item.ticked);
    text::some(&open.map(|item| text::line(&item.text, 40)).collect::<Vec<_>>())
}

/// `landed`: the latest run of a row that is to be done. A box that a person adds or opens is new work, and no revert.
pub fn reverted(snapshot: &Snapshot, node: &Node, landed: &Run) -> Option<Verdict> {
    let plan = snapshot.plan(&node.plan).filter(|_| landed.stands())?;
    let is_as_before = !plan.is_tasks
        && landed.board == snapshot.path()
        && landed.boxes == Some(open_boxes(plan, &landed.phases));
    (is_as_before || snapshot.reverted.contains(&landed.key())).then(|| {
        let ticked = snapshot.is_done(&node.plan, &node.phases);
        Verdict::new(State::Held, Reason::Reverted { base: snapshot.base.name().into(), ticked })
    })
}

/// What a new attempt is told of the one that was reverted.
pub fn earlier_attempt(landed: &Run) -> Option<String> {
    let commit = landed.merge().or(landed.finish()).map(|commit| format!(" as {}", commit.short()));
    let word = landed.message.as_ref().map(|word| format!("\n\n{word}"));
    (!landed.is_live() && !landed.stands()).then(|| {
        format!(
            "An earlier attempt at this row landed{}, and a person undid it. Do not simply repeat it.{}",
            commit.unwrap_or_default(),
            word.unwrap_or_default()
        )
    })
}
