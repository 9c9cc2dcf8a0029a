//! Which rows start now, and why the others do not.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::decide::Facts;
use super::{Action, Dependency, Node, clearance};
use crate::config::Merge;
use crate::document::{approval_key, same_approval};
use crate::lane::{Claims, Clearance, Event, Halt, Purpose, Reason, Run, State, Verdict, label};

/// A started and unmerged row, which keeps other lanes off its claims.
struct Holder {
    lane: String,
    name: String,
    claims: Claims,
    elsewhere: bool,
}

/// `runs`: each row's run. The longest remaining chain goes first.
pub fn admit(
    facts: &Facts,
    runs: &[Option<&Run>],
    mut rows: Vec<usize>,
    mut slots: usize,
    actions: &mut Vec<Action>,
) -> Vec<(usize, Verdict)> {
    let snapshot = facts.snapshot;
    let abandoned = |run: &Run| {
        run.halt == Some(Halt::Stopped)
            && run.board == snapshot.path()
            && snapshot.graph.row_of(run).is_none()
    };
    let holding = facts
        .live
        .values()
        .flatten()
        .filter(|run| !abandoned(run) && !snapshot.is_done(&run.plan, &run.phases));
    let mut holders: Vec<Holder> = holding
        .map(|run| Holder {
            lane: run.lane.clone(),
            name: format!("{} ({})", run.lane, run.label()),
            // A plan that cannot be read just now gives nothing up.
            claims: (snapshot.plan(&run.plan).map(|plan| Claims::of(plan, &run.phases)))
                .or_else(|| run.claims.clone())
                .unwrap_or_else(Claims::everything),
            elsewhere: run.board != snapshot.path(),
        })
        .collect();

    rows.sort_by_key(|&row| Reverse(snapshot.graph.nodes[row].chain));
    // A row that is to be done again holds those under it, also past one that has finished meanwhile.
    let undone: Vec<usize> = (0..snapshot.graph.nodes.len())
        .filter(|&row| {
            !snapshot.graph.nodes[row].done && facts.landed(&snapshot.graph.nodes[row]).is_some()
        })
        .collect();
    let mut begun: Vec<&str> = Vec::new();
    let mut judge = |row: usize| {
        let node = &snapshot.graph.nodes[row];
        let above =
            undone.iter().filter(|&&above| above < row).map(|&above| &snapshot.graph.nodes[above]);
        let above = above.filter(|above| above.lane == node.lane).map(Node::name).collect();
        if let Some(reason) =
            hindrance(facts, runs, node, above).or_else(|| collision(&holders, node))
        {
            return Verdict::new(State::Waiting, reason);
        }
        if let Some(limit) = &facts.limit {
            return Verdict::limited(State::Queued, limit);
        }
        if slots == 0 {
            return Verdict::new(State::Queued, Reason::NoSlot { max: snapshot.config.max_lanes });
        }
        if begun.contains(&node.lane.as_str())
            || snapshot.seen.get(&node.lane).is_some_and(|seen| seen.job.is_some())
        {
            return Verdict::busy(State::Queued, "its lane is busy");
        }
        slots -= 1;
        begun.push(&node.lane);
        holders.push(Holder {
            lane: node.lane.clone(),
            name: node.name(),
            claims: node.claims.clone(),
            elsewhere: false,
        });
        let earlier = snapshot
            .runs
            .iter()
            .filter(|run| run.lane == node.lane)
            .map(|run| run.started_at + 1)
            .max();
        let run = Run {
            board: snapshot.path().into(),
            lane: node.lane.clone(),
            plan: node.plan.clone(),
            phases: node.phases.clone(),
            is_tasks: snapshot.plan(&node.plan).is_some_and(|plan| plan.is_tasks),
            model: node.model.clone(),
            started_at: snapshot.now.max(earlier.unwrap_or(0)),
            claims: Some(node.claims.clone()),
            boxes: snapshot.plan(&node.plan).map(|plan| clearance::open_boxes(plan, &node.phases)),
            message: facts.landed(node).and_then(clearance::earlier_attempt),
            ..Run::default()
        };
        actions.push(Action::Begin {
            row,
            run: run.apply(Event::Prompt(Purpose::Begin), snapshot.now),
        });
        Verdict::plain(State::Queued)
    };
    rows.into_iter().map(|row| (row, judge(row))).collect()
}

fn collision(holders: &[Holder], node: &Node) -> Option<Reason> {
    holders.iter().filter(|holder| holder.lane != node.lane).find_map(|holder| {
        let on = node.claims.meets(&holder.claims)?.into();
        Some(Reason::Collides { with: holder.name.clone(), on, elsewhere: holder.elsewhere })
    })
}

/// `rows`: those that it is already known to wait for.
fn hindrance(
    facts: &Facts,
    runs: &[Option<&Run>],
    node: &Node,
    mut rows: Vec<String>,
) -> Option<Reason> {
    let snapshot = facts.snapshot;
    if let Some(problem) = node.problems.first() {
        return Some(Reason::Unreadable(problem.clone()));
    }
    if let Some(cycle) = &node.cycle {
        return Some(Reason::Cycle(cycle.clone()));
    }
    // Under `merge: ask` a lane goes on from its own finished work, so that a night is not spent waiting for a person.
    let suffices = |run: Option<&Run>, strict: bool| {
        let is_clear = |last: &Run| {
            // Without git, nothing shows that the lane still ends with its finish.
            snapshot.work(&last.lane).is_some()
                && snapshot.clearance(last) == Clearance::Clear
                && clearance::moved(facts, last).is_none()
        };
        let lane_is_finished = facts.last(&node.lane).is_some_and(is_clear);
        !strict
            && snapshot.config.merge == Merge::Ask
            && lane_is_finished
            && run.is_some_and(|run| run.lane == node.lane && run.is_live())
    };
    let mut asked = HashSet::new();
    let (mut unplanned, mut approvals) = (Vec::new(), Vec::new());
    for need in &node.needs {
        match need {
            Dependency::Row { index, strict } if !suffices(runs[*index], *strict) => {
                rows.push(snapshot.graph.nodes[*index].name())
            }
            Dependency::Phase { plan, id, strict } => {
                match (facts.run_on(plan, id), snapshot.graph.holder(plan, id)) {
                    (run, _) if suffices(run, *strict) => {}
                    (_, Some(row)) if *plan == node.plan => {
                        rows.push(snapshot.graph.nodes[row].name())
                    }
                    (None, None) => unplanned.push(node.name_of(plan, id)),
                    _ => rows.push(node.name_of(plan, id)),
                }
            }
            Dependency::Approval { plan, name } => {
                if !snapshot
                    .approvals
                    .iter()
                    .any(|given| given.plan == *plan && same_approval(&given.name, name))
                    && asked.insert(approval_key(name))
                {
                    approvals.push(name.clone());
                }
            }
            Dependency::Row { .. } => {}
        }
    }
    let in_the_way = node.phases.iter().filter_map(|phase| facts.run_on(&node.plan, phase));
    let in_the_way = in_the_way.chain(
        facts
            .last(&node.lane)
            .filter(|last| last.board == snapshot.path() && !suffices(Some(last), false)),
    );
    rows.extend(
        in_the_way
            .chain(movers(facts, node).filter(|run| !suffices(Some(run), false)))
            .map(|run| format!("{} ({})", run.lane, label(&run.phases))),
    );
    rows.sort();
    rows.dedup();
    if !(rows.is_empty() && unplanned.is_empty() && approvals.is_empty()) {
        return Some(Reason::Needs { rows, unplanned, approvals });
    }
    snapshot
        .lanes
        .get(&node.lane)
        .filter(|lane| lane.board != snapshot.path())
        .map(|lane| Reason::NameTaken { board: lane.board.clone() })
}

/// The live runs that have moved a box to this row in a commit that the base does not have yet.
fn movers<'a>(facts: &'a Facts, node: &'a Node) -> impl Iterator<Item = &'a Run> {
    facts.live.values().flatten().copied().filter(move |run| {
        let plan = facts
            .snapshot
            .work(&run.lane)
            .filter(|_| run.plan == node.plan)
            .and_then(|work| work.plan(&run.plan)?.as_ref().ok());
        let mut boxes =
            run.phases.iter().filter_map(|id| plan?.phase(id)).flat_map(|phase| &phase.boxes);
        boxes.any(|item| {
            !item.ticked && item.moved_to.as_ref().is_some_and(|to| node.phases.contains(to))
        })
    })
}
