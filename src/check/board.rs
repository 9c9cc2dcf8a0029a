//! What keeps a board's rows from running, or from running side by side.

use std::collections::HashSet;

use super::Holders;
use super::neighbours::{Neighbours, in_order};
use super::plan::alias;
use crate::document::words::quoted;
use crate::document::{Board, Problem};
use crate::schedule::{Dependency, Graph, Node};
use crate::text;

pub fn problems(board: &Board, graph: &Graph, holders: &Holders) -> Vec<Problem> {
    let source = &board.source;
    let (mut problems, mut cycles) = (board.problems.clone(), HashSet::new());
    for (row, node) in board.rows.iter().zip(&graph.nodes) {
        problems.extend(row.problems.iter().chain(&node.problems).cloned());
        if node.done {
            continue;
        }
        problems.extend(alias(source, &row.cells[5], row.model.as_deref()));
        if let Some(cycle) = node.cycle.as_ref().filter(|cycle| cycles.insert(cycle.as_ptr())) {
            let message = format!(
                "these rows wait for each other: {cycle}; reorder or split them, or drop a dependency"
            );
            problems.push(source.error(row.span.clone(), "cycle", message));
        }
        let unplanned = unplanned(node, holders);
        if !unplanned.is_empty() {
            let message = format!(
                "the row waits for {}, which no row of any board works on; add one, or do that work by hand",
                text::some(&unplanned)
            );
            problems.push(source.error(row.span.clone(), "unplanned", message).warning());
        }
    }
    problems.extend(collisions(board, &graph.nodes));
    problems
}

fn unplanned(node: &Node, holders: &Holders) -> Vec<String> {
    let names = node.needs.iter().filter_map(|need| match need {
        Dependency::Phase { plan, id, .. } if !holders.contains_key(&(plan.as_str(), id)) => {
            Some(node.name_of(plan, id))
        }
        _ => None,
    });
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}

/// One warning for each row that nothing but a claim keeps from running beside an earlier one.
fn collisions(board: &Board, nodes: &[Node]) -> Vec<Problem> {
    let (mut problems, mut neighbours) = (Vec::new(), Neighbours::new(nodes));
    for index in in_order(nodes).into_iter().filter(|&index| !nodes[index].done) {
        if let Some((other, claim)) = neighbours.enter(index).first() {
            let message = format!(
                "{} cannot run beside {}, since both claim {}; narrow the claims, or put the rows in one lane",
                nodes[index].name(),
                nodes[*other].name(),
                quoted(claim)
            );
            let row = &board.rows[index];
            problems.push(board.source.error(row.span.clone(), "collision", message).warning());
        }
    }
    problems
}
