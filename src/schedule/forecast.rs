//! The order in which a whole board would run, if every row took equally long and approvals and merges came at once.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use super::{Action, Decision, Node, Snapshot};
use crate::lane::{Reason, State};

/// Rows are named by their place on the board.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forecast {
    /// The rows that run side by side. An unmerged row that is in none cannot run as things stand.
    pub steps: Vec<Vec<usize>>,
    /// A row that is put off by a collision, with the row that goes first.
    pub collisions: HashMap<usize, usize>,
    pub longest_chain: Vec<usize>,
}

pub fn forecast(snapshot: &Snapshot, decision: &Decision) -> Forecast {
    let nodes = &snapshot.graph.nodes;
    let begins = decision.actions.iter().filter_map(|action| match action {
        Action::Begin { row, .. } => Some(*row),
        _ => None,
    });
    let open = || {
        let outcomes = decision.outcomes.iter().filter(|outcome| outcome.state != State::Merged);
        outcomes.filter_map(|outcome| Some((outcome.row?, outcome)))
    };
    let started = open().filter(|(_, outcome)| outcome.run.is_some()).map(|(row, _)| row);
    let mut now: Vec<usize> = started.chain(begins).collect();
    now.sort_unstable();

    // For each row: the rows that wait for it, how many it still waits for, and its earliest step.
    let mut dependants = vec![Vec::new(); nodes.len()];
    let (mut lacking, mut earliest) = (vec![0; nodes.len()], vec![1; nodes.len()]);
    let mut ready = BinaryHeap::new();
    for (row, outcome) in open().filter(|(row, _)| now.binary_search(row).is_err()) {
        if outcome.reason.as_ref().is_some_and(is_lasting) {
            continue;
        }
        for &before in nodes[row].after.iter().filter(|before| now.binary_search(before).is_err()) {
            dependants[before].push(row);
            lacking[row] += 1;
        }
        if lacking[row] == 0 {
            ready.push((nodes[row].chain, Reverse(row)));
        }
    }

    let mut timetable = Timetable {
        nodes,
        slots: snapshot.config.max_lanes,
        taken: HashMap::new(),
        forecast: Forecast { steps: vec![now], ..Forecast::default() },
    };
    while let Some((_, Reverse(row))) = ready.pop() {
        let step = timetable.place(row, earliest[row]);
        for &later in &dependants[row] {
            (earliest[later], lacking[later]) = (earliest[later].max(step + 1), lacking[later] - 1);
            if lacking[later] == 0 {
                ready.push((nodes[later].chain, Reverse(later)));
            }
        }
    }
    let mut forecast = Forecast { longest_chain: longest_chain(nodes), ..timetable.forecast };
    forecast.steps.retain(|step| !step.is_empty());
    forecast
}

/// Whether only an edit of the board or a plan lets the row start.
fn is_lasting(reason: &Reason) -> bool {
    matches!(reason, Reason::Unreadable(_) | Reason::Cycle(_) | Reason::NameTaken { .. })
        || matches!(reason, Reason::Needs { unplanned, .. } if !unplanned.is_empty())
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource<'a> {
    Slot,
    Marker(&'a str),
    Path(&'a str),
}

struct Timetable<'a> {
    nodes: &'a [Node],
    slots: usize,
    /// The latest unbroken run of steps in which a resource is used up. Leaping over it keeps the cost linear.
    taken: HashMap<Resource<'a>, Range<usize>>,
    forecast: Forecast,
}

impl Timetable<'_> {
    /// Puts the row into the first step from `step` on that has room for it.
    fn place(&mut self, row: usize, mut step: usize) -> usize {
        let (nodes, Forecast { steps, collisions, .. }) = (self.nodes, &mut self.forecast);
        let node = &nodes[row];
        let markers = node.claims.markers.iter().map(|marker| Resource::Marker(marker));
        let claims = markers.chain(node.claims.writes.iter().map(|path| Resource::Path(path)));
        let collides = |other: &&usize| node.claims.meets(&nodes[**other].claims).is_some();
        while let Some(rows) = steps.get(step) {
            let taken = claims.clone().chain([Resource::Slot]).filter_map(|it| self.taken.get(&it));
            let leap = taken.filter(|run| run.contains(&step)).map(|run| run.end).max();
            let in_the_way = |other: &usize| nodes[*other].lane == node.lane || collides(&other);
            match leap {
                Some(end) => step = end,
                None if rows.len() >= self.slots || rows.iter().any(in_the_way) => step += 1,
                None => break,
            }
        }
        let rival = steps[step - 1].iter().filter(|&&other| nodes[other].lane != node.lane);
        let rival = rival.filter(|other| !node.after.contains(other)).find(collides);
        collisions.extend(rival.map(|&other| (row, other)));

        steps.resize(steps.len().max(step + 1), Vec::new());
        steps[step].push(row);
        for resource in claims.chain((steps[step].len() >= self.slots).then_some(Resource::Slot)) {
            let run = self.taken.entry(resource).or_default();
            *run = if run.end == step { run.start } else { step }..step + 1;
        }
        step
    }
}

fn longest_chain(nodes: &[Node]) -> Vec<usize> {
    let mut next = HashMap::new();
    for (row, node) in nodes.iter().enumerate().rev() {
        let leading_here = node.after.iter().filter(|&&it| nodes[it].chain == node.chain + 1);
        next.extend(leading_here.map(|&before| (before, row)));
    }
    let open = (0..nodes.len()).filter(|&row| !nodes[row].done);
    let first = open.min_by_key(|&row| Reverse(nodes[row].chain));
    std::iter::successors(first, |row| next.get(row).copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::decide;
    use super::super::tests::{of, plan};
    use super::*;

    /// Row n is lane `ln` on phase n.
    fn foresee(entries: &[&str]) -> Forecast {
        let rows: Vec<_> = (1..=entries.len()).map(|n| format!("l{n} | {n} | –")).collect();
        let snapshot = of(&rows.iter().map(String::as_str).collect::<Vec<_>>(), &plan(entries));
        forecast(&snapshot, &decide(&snapshot))
    }

    #[test]
    fn the_longest_chain_goes_first_and_slots_are_limited() {
        let free = ["– | a | –", "– | b | –", "– | c | –", "– | d | –", "– | e | –"];
        let forecast = foresee(&[&free[..], &["5 | f | –", "6, 1 | g | –"]].concat());
        assert_eq!(forecast.steps, [vec![0, 1, 2, 4], vec![5, 3], vec![6]]);
        assert_eq!(forecast.longest_chain, [4, 5, 6]);
    }

    #[test]
    fn colliding_rows_take_turns() {
        let forecast = foresee(&["– | a | M", "– | b | M", "– | c | m", "– | b/x | –"]);
        assert_eq!(forecast.steps, [vec![0, 3], vec![1], vec![2]]);
        assert_eq!(forecast.collisions, HashMap::from([(1, 0), (2, 1)]));
    }

    #[test]
    fn a_row_that_waits_for_an_approval_does_not_start_now() {
        assert_eq!(foresee(&["User: go | a | –", "– | b | –"]).steps, [[1], [0]]);
    }

    #[test]
    fn a_cycle_and_what_follows_it_never_run() {
        let forecast =
            foresee(&["– | a | –", "1 | b | –", "2, 4 | c | –", "3 | d | –", "4 | e | –"]);
        assert_eq!(forecast.steps, [[0], [1]]);
    }

    #[test]
    fn thousands_of_rows_on_one_marker_get_a_step_each() {
        let entries: Vec<_> = (0..3000).map(|n| format!("– | p{n} | M")).collect();
        let steps = foresee(&entries.iter().map(String::as_str).collect::<Vec<_>>()).steps;
        assert_eq!(steps, (0..3000).map(|row| [row]).collect::<Vec<_>>());
    }
}
