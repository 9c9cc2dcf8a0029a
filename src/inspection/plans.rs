//! What a row has done to a plan, beyond ticking its own boxes.

use std::collections::HashMap;

use crate::document::{Checkbox, Headings, Phase, PhaseId, Plan};
use crate::text;

fn named(item: &Checkbox) -> String {
    format!("“{}”", text::line(&item.text, 60))
}

/// Each of the earlier boxes with what has become of it, and the boxes that are new. A remark may follow a box's words.
fn pair<'a>(old: &'a Phase, new: &'a Phase) -> (Vec<Option<&'a Checkbox>>, Vec<&'a Checkbox>) {
    let mut left: HashMap<&str, Vec<&Checkbox>> = HashMap::new();
    new.boxes.iter().rev().for_each(|item| left.entry(&item.text).or_default().push(item));
    let mut found: Vec<_> = old.boxes.iter().map(|item| left.get_mut(&*item.text)?.pop()).collect();
    let mut added: Vec<&Checkbox> = left.into_values().flatten().collect();
    added.sort_by_key(|item| item.line);
    for (item, found) in old.boxes.iter().zip(&mut found).filter(|pair| pair.1.is_none()) {
        let words = item.text.trim_end_matches('.');
        *found =
            added.iter().position(|new| new.text.starts_with(words)).map(|at| added.remove(at));
    }
    (found, added)
}

/// The changes that are a person's to make. `own`: the row's phases in this plan.
pub fn rules_changed(
    before: &Plan,
    after: &Plan,
    own: &[PhaseId],
    headings: &Headings,
) -> Vec<String> {
    let new_phases = after.phases.iter().filter(|phase| before.phase(&phase.id).is_none());
    let mut found: Vec<_> = new_phases.map(|phase| format!("P{} is added", phase.id)).collect();
    // A decision may be added, and a formatter may pad a table.
    let [decided, now] = [before, after].map(|plan| plan.excerpt(&[], headings));
    let words = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
    let (now, mut lines) = (words(&now), decided.lines());
    let lost = lines.find(|line| !now.contains(&words(line)));
    found.extend(lost.map(|line| format!("the decision “{}” is changed", text::line(line, 60))));
    for old in &before.phases {
        let id = &old.id;
        let Some(new) = after.phase(id) else {
            found.push(format!("P{id} is removed"));
            continue;
        };
        let [was, is] =
            [old, new].map(|it| it.entry.as_ref().map(|it| (&it.needs, &it.writes, &it.markers)));
        let parts = [
            ("dependencies or writes", was != is),
            ("model", old.model != new.model),
            ("Verify commands", old.verify != new.verify),
        ];
        found.extend(
            parts.iter().filter(|it| it.1).map(|(part, _)| format!("P{id} has other {part}")),
        );
        let (kept, added) = pair(old, new);
        for (item, now) in old.boxes.iter().zip(kept) {
            let is_own = own.contains(item.moved_to.as_ref().unwrap_or(id));
            match now {
                None => found.push(format!("{} of P{id} is removed or reworded", named(item))),
                Some(now)
                    if is_own
                        || (now.ticked, &now.moved_to, &now.text)
                            == (item.ticked, &item.moved_to, &item.text) => {}
                Some(_) => {
                    found.push(format!("{} of P{id} is another row's, and is changed", named(item)))
                }
            }
        }
        let added = added.into_iter().filter(|_| !own.contains(id));
        found.extend(added.map(|item| format!("{} is added to P{id}", named(item))));
    }
    found
}

/// The boxes that were moved on and should not have been. `is_held` tells whether some row works on a phase.
pub fn moved_away(
    before: &Plan,
    after: &Plan,
    own: &[PhaseId],
    mut is_held: impl FnMut(&PhaseId) -> bool,
) -> Vec<String> {
    let (mut found, mut tasks) = (Vec::new(), HashMap::<_, (usize, usize)>::new());
    for (old, new) in before.phases.iter().filter_map(|old| Some((old, after.phase(&old.id)?))) {
        for (item, now) in old.boxes.iter().zip(pair(old, new).0) {
            let owner = item.moved_to.as_ref().unwrap_or(&old.id);
            let Some(now) = now.filter(|_| own.contains(owner) && !item.ticked) else { continue };
            let gone_to =
                Some(now.moved_to.as_ref().unwrap_or(&old.id)).filter(|to| !own.contains(to));
            if !item.in_gate {
                let (all, gone) = tasks.entry(owner).or_default();
                (*all, *gone) = (*all + 1, *gone + usize::from(gone_to.is_some()));
            }
            match gone_to {
                Some(to) if item.in_gate => {
                    found.push(format!("the review gate's {} went to P{to}", named(item)))
                }
                Some(to) if !is_held(to) => {
                    found.push(format!("{} went to P{to}, which no row works on", named(item)))
                }
                _ => {}
            }
        }
    }
    let emptied = own.iter().filter(|id| tasks.get(id).is_some_and(|(all, gone)| all == gone));
    emptied.map(|id| format!("every task of P{id} was moved on")).chain(found).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Source;

    const PLAN: &str = "## Decisions\n\nUse cents.\n\n## Order\n\n| Phase | Depends on | Writes |\n|-|-|-|\n| 1 | – | `a/` |\n| 2 | 1, User: go | `b/` |\n\n\
        ### Phase 1: A\n\n**Verify:** `make a`\n\n- [ ] Build a.\n- [ ] Test a\n\n**Review gate:**\n\n- [ ] Reviewed\n\n\
        ### Phase 2: B\n\n- [ ] Build b\n\n### Phase 3: C\n\n- [x] Build c\n";

    /// Both kinds of finding for P1's row, with only P2 on the board.
    fn found(edits: &[(&str, &str)]) -> Vec<String> {
        let parse = |text: &str| Plan::parse(Source::new("p.md", text), &Headings::default());
        let edited = edits.iter().fold(PLAN.to_string(), |text, (old, new)| {
            assert!(text.contains(old));
            text.replace(old, new)
        });
        let (before, after, own) = (parse(PLAN), parse(&edited), [PhaseId::from(1)]);
        let mut found = rules_changed(&before, &after, &own, &Headings::default());
        found.extend(moved_away(&before, &after, &own, |id| *id == PhaseId::from(2)));
        found
    }

    #[test]
    fn a_row_may_tick_annotate_add_to_and_hand_on_its_own_boxes() {
        let edits = [
            ("[ ] Build a.", "[x] Build a (in a/lib.rs)\n- [x] Also this"),
            ("Test a", "Test a → P2"),
            ("Use cents.", "Use\ncents. Round half to even."),
            ("[ ] Reviewed", "[x] Reviewed\n\nA note."),
            ("| 1 | – | `a/` |", "| 1 | —  | a |"),
        ];
        assert_eq!(found(&edits), [""; 0]);
    }

    #[test]
    fn anything_else_is_found() {
        for (old, new, expected) in [
            ("cents", "floats", "the decision “Use cents.” is changed"),
            (", User: go", "", "P2 has other dependencies or writes"),
            ("`a/`", "`a/`, `ci/`", "P1 has other dependencies or writes"),
            ("`make a`", "`true`", "P1 has other Verify commands"),
            ("[ ] Test a", "[x] Think about a", "“Test a” of P1 is removed or reworded"),
            ("Build b", "Build b, or not", "“Build b” of P2 is another row's, and is changed"),
            ("[x] Build c", "[ ] Build c", "“Build c” of P3 is another row's, and is changed"),
            ("Build b", "Build b\n- [ ] Fix a", "“Fix a” is added to P2"),
            ("Build c", "Build c\n### Phase 4: D\n- [ ] D", "P4 is added"),
            ("### Phase 3: C\n\n- [x] Build c", "", "P3 is removed"),
            ("Reviewed", "Reviewed → P2", "the review gate's “Reviewed” went to P2"),
            ("Test a", "Test a → P3", "“Test a” went to P3, which no row works on"),
            ("a.\n- [ ] Test a", "a. → P2\n- [ ] Test a → P2", "every task of P1 was moved on"),
        ] {
            assert_eq!(found(&[(old, new)]), [expected]);
        }
    }
}
