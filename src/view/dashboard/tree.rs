//! The unmerged rows as a tree: each under the row that it waits for longest.

use std::collections::HashMap;

use super::Place;
use crate::lane::State;
use crate::report::overview::Overview;

/// Branches further left than this are not drawn, so that a long chain stays on the screen.
const DEPTH: usize = 7;

pub fn places(overview: &Overview) -> Vec<Place> {
    let (rows, chain) = (&overview.rows, &overview.longest_chain);
    let on_chain: HashMap<usize, Option<usize>> =
        (0..chain.len()).map(|at| (chain[at], chain[..at].last().copied())).collect();
    let mut children = HashMap::<Option<usize>, Vec<usize>>::new();
    for (row, item) in rows.iter().enumerate().filter(|(_, it)| it.entry.state != State::Merged) {
        // Only a row with an earlier step can be a parent, which leaves no room for a cycle.
        let earlier = item.after.iter().copied().filter(|&other| {
            rows[other].step.is_some_and(|step| item.step.is_none_or(|own| step < own))
        });
        let parent = match on_chain.get(&row) {
            Some(&before) => before,
            None => earlier.max_by_key(|&other| rows[other].step),
        };
        children.entry(parent).or_default().push(row);
    }
    for siblings in children.values_mut() {
        siblings.sort_by_key(|row| !on_chain.contains_key(row));
    }

    // Each entry: a place, and the lines that pass by its children.
    let mut stack: Vec<(Place, Vec<&str>)> = Vec::new();
    let mut places = Vec::new();
    let (mut parent, mut passing) = (None, Vec::new());
    loop {
        let siblings = children.get(&parent).into_iter().flatten();
        for (from_end, &row) in siblings.rev().enumerate() {
            let (branch, below) = match (parent, from_end, on_chain.contains_key(&row)) {
                (None, ..) => ("", ""),
                (_, 0, true) => ("┗━", "  "),
                (_, _, true) => ("┡━", "│ "),
                (_, 0, false) => ("└─", "  "),
                (_, _, false) => ("├─", "│ "),
            };
            let mut lines = [&passing[..], &[below]].concat();
            if lines.len() > DEPTH {
                lines.splice(..2, ["… "]);
            }
            stack.push((Place { row, branches: passing.concat() + branch, parent }, lines));
        }
        let Some((place, lines)) = stack.pop() else { return places };
        (parent, passing) = (Some(place.row), lines);
        places.push(place);
    }
}
