//! From a plan's two tables to a board's rows.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::neighbours::{Neighbours, in_order};
use super::{Library, phase_graph, phases_of};
use crate::config::Config;
use crate::document::words::fold;
use crate::document::{Board, Need, NewRow, Phase, PhaseId, Pick, Plan, Problem, is_model_alias};
use crate::schedule::{Dependency, Graph};

#[derive(Debug, Default, Serialize)]
pub struct Proposal {
    pub rows: Vec<NewRow>,
    /// The most phases that must run one after another.
    pub longest_chain: Vec<PhaseId>,
}

/// Rows for the plan's open phases that `board` does not hold. `taken`: lane names to avoid.
/// Fails with the first error that would keep one of them from running.
pub fn propose(
    library: &Library,
    plan: &Plan,
    board: Option<&Board>,
    mut taken: HashSet<String>,
    config: &Config,
) -> Result<Proposal, Problem> {
    if let Some(problem) = plan.problems.iter().find(|problem| problem.is_error()) {
        return Err(problem.clone());
    }
    let path = &plan.source.file;
    let held = board.map(|board| Graph::new(board, &library.plans, config)).unwrap_or_default();
    let phases: Vec<_> = phases_of(plan)
        .filter(|(_, phase)| !plan.is_done(&phase.id) && held.holder(path, &phase.id).is_none())
        .collect();
    let nodes = phase_graph(board, phases.iter().copied(), &library.plans, config).nodes;
    let new = held.nodes.len()..held.nodes.len() + phases.len();
    if let Some(problem) = nodes[new.clone()].iter().find_map(|node| node.problems.first()) {
        return Err(problem.clone());
    }
    let order = in_order(&nodes);
    if order.iter().filter(|index| new.contains(index)).count() < new.len() {
        let cycle = nodes.iter().find_map(|node| node.cycle.as_deref()).unwrap_or_default();
        let message =
            format!("these wait for each other: {cycle}; drop a dependency, or split a row");
        return Err(Problem::in_file(path, "cycle", message));
    }

    let mut layout = Layout {
        neighbours: Neighbours::new(&nodes),
        lanes: Vec::new(),
        places: vec![Place::default(); nodes.len()],
    };
    for index in order {
        let met = layout.neighbours.enter(index);
        if new.contains(&index) {
            layout.place(index, &nodes[index].after, met.into_iter().map(|(other, _)| other));
        }
    }

    let phase = |index: usize| phases[index - new.start].1;
    taken.extend(held.nodes.iter().map(|node| node.lane.clone()));
    let mut rows = Vec::new();
    for (lane, members) in layout.lanes.iter().enumerate() {
        let name = lane_name(
            phase(members[0]),
            plan.title.as_deref().filter(|_| plan.is_tasks),
            &mut taken,
        );
        for &index in members {
            let (node, place) = (&nodes[index], &layout.places[index]);
            let elsewhere = |other: &&usize| layout.places[**other].lane != Some(lane);
            let in_other_lanes =
                place.after.iter().filter(elsewhere).map(|&other| &phase(other).id);
            let on_the_board = node.needs.iter().filter_map(|need| match need {
                Dependency::Phase { plan, id, .. } if plan == path => {
                    held.holder(plan, id).and(Some(id))
                }
                _ => None,
            });
            rows.push(NewRow {
                lane: name.clone(),
                continues: index != members[0],
                plan: path.clone(),
                phases: vec![phase(index).id.to_string()],
                starts_after: conditions(
                    phase(index),
                    in_other_lanes.chain(on_the_board).collect(),
                ),
                model: full_id(&node.model, config).into(),
            });
        }
    }
    // A task plan's stages never run side by side, and its wrap-up belongs to the whole.
    if plan.is_tasks && plan.phases.iter().all(|phase| held.holder(path, &phase.id).is_none()) {
        rows.truncate(1);
        rows.iter_mut().for_each(|row| row.phases = vec!["all".into()]);
    }
    let last = new.clone().rev().max_by_key(|&index| layout.places[index].depth);
    let chain = std::iter::successors(last, |&index| layout.deepest(&layout.places[index].after));
    let mut longest_chain: Vec<_> = chain.map(|index| phase(index).id.clone()).collect();
    longest_chain.reverse();
    Ok(Proposal { rows, longest_chain })
}

#[derive(Clone, Default)]
struct Place {
    /// `None` for a row that is on the board already.
    lane: Option<usize>,
    /// The new rows that it waits for.
    after: Vec<usize>,
    /// The length of the longest chain that ends here.
    depth: usize,
}

struct Layout<'a> {
    neighbours: Neighbours<'a>,
    lanes: Vec<Vec<usize>>,
    places: Vec<Place>,
}

impl Layout<'_> {
    /// Rows come in an order that respects their dependencies and only ever wait for earlier
    /// ones, so no placement can close a cycle.
    fn place(&mut self, row: usize, needs: &[usize], rivals: impl Iterator<Item = usize>) {
        let is_new = |other: &usize| self.places[*other].lane.is_some();
        let rivals: Vec<usize> = rivals.filter(is_new).collect();
        let mut after: Vec<usize> = needs.iter().copied().filter(is_new).collect();
        let last_in_lane = |other: usize| self.lanes[self.places[other].lane?].last().copied();
        let ends_of_lanes: Vec<usize> = match rivals.is_empty() {
            true => {
                after.iter().copied().filter(|&other| last_in_lane(other) == Some(other)).collect()
            }
            false => rivals.iter().filter_map(|&other| last_in_lane(other)).collect(),
        };
        let above = self.deepest(&ends_of_lanes);
        // A rival in another lane has to be waited for too; saying so keeps the chain truthful.
        for other in above.into_iter().chain(rivals) {
            if !self.neighbours.follows(row, other) {
                self.neighbours.order(row, other);
                after.push(other);
            }
        }
        let lane = above.and_then(|above| self.places[above].lane).unwrap_or_else(|| {
            self.lanes.push(Vec::new());
            self.lanes.len() - 1
        });
        self.lanes[lane].push(row);
        let depth = 1 + self.deepest(&after).map_or(0, |other| self.places[other].depth);
        self.places[row] = Place { lane: Some(lane), after, depth };
    }

    /// The first of those with the longest chain.
    fn deepest(&self, rows: &[usize]) -> Option<usize> {
        rows.iter().copied().rev().max_by_key(|&row| self.places[row].depth)
    }
}

/// The `Starts after` cell: the phases of this plan that the row waits for, then all else that its plan names.
fn conditions(phase: &Phase, ids: BTreeSet<&PhaseId>) -> Vec<Need> {
    let own = ids.into_iter().map(|id| Need::Phases {
        plan: None,
        pick: Pick::One(id.clone()),
        merged: true,
    });
    let named = phase.entry.iter().flat_map(|entry| &entry.needs);
    own.chain(named.filter(|need| !matches!(need, Need::Phases { plan: None, .. })).cloned())
        .collect()
}

/// The config's model of the same family, in place of an alias.
fn full_id<'a>(model: &'a str, config: &'a Config) -> &'a str {
    let configured = [&config.models.implement, &config.models.plan];
    let same_family = configured.into_iter().find(|id| is_model_alias(model) && id.contains(model));
    same_family.map_or(model, String::as_str)
}

/// The first words of `title` or else the phase's, numbered if that name is taken.
fn lane_name(phase: &Phase, title: Option<&str>, taken: &mut HashSet<String>) -> String {
    const FILLERS: [&str; 16] = [
        "a", "an", "and", "the", "of", "for", "to", "in", "with", "der", "die", "das", "und",
        "fuer", "mit", "von",
    ];
    let title = fold(title.unwrap_or(&phase.title)).replace(|c: char| !c.is_ascii(), "");
    let words: Vec<_> =
        title.split_whitespace().filter(|word| !FILLERS.contains(word)).take(2).collect();
    let mut name = words.join("-");
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        name = format!("p{}-{name}", phase.id).replace('.', "-");
    }
    name.truncate(24);
    let name = name.trim_end_matches('-');
    // Counting on from the names taken finds a free one at once, however many share a title.
    let numbers = (2..10).chain(taken.len().max(10)..);
    let mut names =
        [name.to_string()].into_iter().chain(numbers.map(|number| format!("{name}-{number}")));
    names.find(|name| taken.insert(name.clone())).unwrap_or_default()
}
