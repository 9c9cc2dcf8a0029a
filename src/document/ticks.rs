//! Ticks and arrows across versions of one plan.
//!
//! Two lanes that tick adjacent lines conflict in git. So git merges the plans with every box
//! blanked, and the ticks are merged here, box by box.

use std::collections::HashMap;
use std::ops::Range;

use super::{Checkbox, PhaseId, Plan};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The phase that the box counted for before.
    pub owner: PhaseId,
    pub text: String,
    /// In the later plan; in the earlier one for a box that was removed.
    pub line: usize,
    pub kind: ChangeKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ChangeKind {
    Ticked,
    Unticked,
    /// It now counts for this phase, which is its own if the arrow was removed.
    Moved(PhaseId),
    Removed,
}

/// A box, and the plan and phase it stands in.
#[derive(Clone, Copy)]
struct Placed<'a> {
    plan: &'a Plan,
    phase: &'a PhaseId,
    checkbox: &'a Checkbox,
}

/// A box's section and text. The documentation section is `None`: its phase changes whenever
/// one is added at the end.
type Key<'a> = (Option<&'a PhaseId>, &'a str);

impl<'a> Placed<'a> {
    fn key(self) -> Key<'a> {
        ((!self.checkbox.in_documentation).then_some(self.phase), &self.checkbox.text)
    }

    fn owner(self) -> &'a PhaseId {
        self.checkbox.moved_to.as_ref().unwrap_or(self.phase)
    }

    fn mark(self) -> &'a str {
        &self.plan.source.text[self.checkbox.mark.clone()]
    }

    fn arrow(self) -> &'a str {
        &self.plan.source.text[self.checkbox.arrow.clone()]
    }

    fn open_mark(self) -> &'static str {
        if self.checkbox.in_table { "⬜" } else { " " }
    }

    /// What the mark and arrow say, however they are spelled.
    fn state(self) -> State<'a> {
        let Checkbox { ticked, odd_mark, moved_to, .. } = self.checkbox;
        State {
            ticked: *ticked,
            moved_to: moved_to.as_ref(),
            odd_mark: if *odd_mark { self.mark() } else { "" },
            odd_arrow: if moved_to.is_none() { self.arrow() } else { "" },
        }
    }
}

#[derive(Default, PartialEq)]
struct State<'a> {
    ticked: bool,
    moved_to: Option<&'a PhaseId>,
    odd_mark: &'a str,
    odd_arrow: &'a str,
}

fn placed(plan: &Plan) -> impl Iterator<Item = Placed<'_>> {
    plan.phases.iter().flat_map(move |phase| {
        phase.boxes.iter().map(move |checkbox| Placed { plan, phase: &phase.id, checkbox })
    })
}

fn by_key<'a>(boxes: impl Iterator<Item = Placed<'a>>) -> HashMap<Key<'a>, Vec<Placed<'a>>> {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for placed in boxes {
        groups.entry(placed.key()).or_default().push(placed);
    }
    groups
}

fn edited(text: &str, mut edits: Vec<(Range<usize>, &str)>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let mut out = String::with_capacity(text.len());
    let mut from = 0;
    for (span, with) in edits {
        out.push_str(&text[from..span.start.max(from)]);
        out.push_str(with);
        from = span.end.max(from);
    }
    out + &text[from..]
}

/// The plan's text with every box open and every arrow removed.
pub fn blank(plan: &Plan) -> String {
    let edits = placed(plan).flat_map(|placed| {
        [(placed.checkbox.mark.clone(), placed.open_mark()), (placed.checkbox.arrow.clone(), "")]
    });
    edited(&plan.source.text, edits.collect())
}

/// Puts the ticks and arrows back into `merged`, which is git's merge of the blanked texts.
/// `None` if the sides disagree about a box, or one changed a box that cannot be found.
pub fn restore(
    merged: &Plan,
    ancestor: Option<&Plan>,
    ours: &Plan,
    theirs: &Plan,
) -> Option<String> {
    let [result, ancestor, ours, theirs] = [Some(merged), ancestor, Some(ours), Some(theirs)]
        .map(|plan| by_key(plan.into_iter().flat_map(placed)));
    for (key, side) in ours.iter().chain(&theirs) {
        // Boxes with one text are told apart by their order, which needs their number to hold.
        let states = side.iter().map(|placed| placed.state());
        let untouched = match ancestor.get(key) {
            Some(before) => states.eq(before.iter().map(|placed| placed.state())),
            None => states.into_iter().all(|state| state == State::default()),
        };
        if !untouched && result.get(key).map(Vec::len) != Some(side.len()) {
            return None;
        }
    }
    let mut edits = Vec::new();
    for (key, group) in &result {
        let versions = [&ancestor, &ours, &theirs]
            .map(|plan| plan.get(key).filter(|other| other.len() == group.len()));
        for (at, Placed { checkbox, .. }) in group.iter().enumerate() {
            let [before, ours, theirs] = versions.map(|version| version.map(|group| group[at]));
            let winner = winner(before, ours, theirs)?;
            let after_text = winner.checkbox.arrow.start == winner.checkbox.text_end;
            let place = if after_text && checkbox.arrow.start != checkbox.text_end {
                checkbox.text_end..checkbox.text_end
            } else {
                checkbox.arrow.clone()
            };
            edits.extend([(checkbox.mark.clone(), winner.mark()), (place, winner.arrow())]);
        }
    }
    Some(edited(&merged.source.text, edits))
}

fn winner<'a>(
    before: Option<Placed<'a>>,
    ours: Option<Placed<'a>>,
    theirs: Option<Placed<'a>>,
) -> Option<Placed<'a>> {
    let (Some(ours), Some(theirs)) = (ours, theirs) else { return ours.or(theirs) };
    let was = before.map(Placed::state).unwrap_or_default();
    if ours.state() == theirs.state() {
        let as_before = before
            .is_some_and(|before| (before.mark(), before.arrow()) == (ours.mark(), ours.arrow()));
        Some(if as_before { theirs } else { ours })
    } else if ours.state() == was {
        Some(theirs)
    } else {
        (theirs.state() == was).then_some(ours)
    }
}

/// The boxes whose tick or arrow differs, and those that vanished, in the earlier plan's order.
/// In a phase that has no fewer boxes than before, a box whose text is gone counts as reworded.
pub fn changed(before: &Plan, after: &Plan) -> Vec<Change> {
    let mut unmatched = by_key(placed(after));
    unmatched.values_mut().for_each(|group| group.reverse());
    let pairs: Vec<_> =
        placed(before).map(|old| (old, unmatched.get_mut(&old.key()).and_then(Vec::pop))).collect();

    let mut reworded: HashMap<_, Vec<_>> = HashMap::new();
    for new in unmatched.into_values().flatten() {
        reworded.entry(new.key().0).or_default().push(new);
    }
    let mut lost: HashMap<_, usize> = HashMap::new();
    for (old, _) in pairs.iter().filter(|(_, new)| new.is_none()) {
        *lost.entry(old.key().0).or_default() += 1;
    }
    reworded.retain(|section, new| lost.get(section).is_some_and(|&lost| lost <= new.len()));
    reworded
        .values_mut()
        .for_each(|new| new.sort_by_key(|new| std::cmp::Reverse(new.checkbox.line)));

    let mut changes = Vec::new();
    for (old, new) in pairs {
        let new = new.or_else(|| reworded.get_mut(&old.key().0)?.pop());
        let mut push = |kind| {
            let line = new.unwrap_or(old).checkbox.line;
            changes.push(Change {
                owner: old.owner().clone(),
                text: old.checkbox.text.clone(),
                line,
                kind,
            });
        };
        let Some(new) = new else {
            push(ChangeKind::Removed);
            continue;
        };
        if old.checkbox.ticked != new.checkbox.ticked {
            push(if new.checkbox.ticked { ChangeKind::Ticked } else { ChangeKind::Unticked });
        }
        if old.checkbox.moved_to != new.checkbox.moved_to {
            push(ChangeKind::Moved(new.owner().clone()));
        }
    }
    changes
}

#[cfg(test)]
mod tests;
