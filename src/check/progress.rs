//! Each phase's boxes, the lane that holds it, and whether it may start.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::{Library, holders, phase_graph, phases_of};
use crate::config::Config;
use crate::document::{PhaseId, Progress, same_approval};
use crate::lane::{Approval, Claims, Run};
use crate::schedule::{Dependency, Graph, Node};

/// A list of what a phase waits for ends about here.
const LISTED: usize = 50;

#[derive(Debug, Serialize)]
pub struct PlanProgress {
    pub plan: String,
    pub title: Option<String>,
    pub status: Option<String>,
    pub phases: Vec<PhaseProgress>,
    /// Why no phase can be shown.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct PhaseProgress {
    pub phase: PhaseId,
    pub title: String,
    #[serde(flatten)]
    pub boxes: Progress,
    pub model: String,
    pub lane: Option<String>,
    pub board: Option<String>,
    /// `done`, `running`, `waiting` or `startable`.
    pub state: &'static str,
    pub may_start: bool,
    pub waits_for: Vec<String>,
}

/// `runs`: the started rows that are not merged.
pub fn progress(
    library: &Library,
    runs: &[Run],
    approvals: &[Approval],
    config: &Config,
) -> Vec<PlanProgress> {
    let own =
        phase_graph(None, library.subject_plans().flat_map(phases_of), &library.plans, config);
    let graphs = library.graphs(config);
    let holders = holders(&graphs);
    let running: HashMap<_, _> = runs
        .iter()
        .flat_map(|run| run.phases.iter().map(move |id| ((run.plan.as_str(), id), run)))
        .collect();
    let claimed: Vec<_> = runs
        .iter()
        .filter_map(|run| Some((run, Claims::of(library.plan(&run.plan)?, &run.phases))))
        .collect();

    let mut nodes = own.nodes.iter();
    let mut plans = Vec::new();
    for path in &library.subjects {
        let Some(read) = library.plans.get(path) else { continue };
        let plan = read.as_deref().ok();
        let phases =
            plan.into_iter().flat_map(phases_of).zip(&mut nodes).map(|((plan, phase), node)| {
                let key = (path.as_str(), &phase.id);
                let held = holders.get(&key).map(|&(board, row)| (&graphs[board], row));
                let row = held.map(|((_, graph), row)| (graph, &graph.nodes[row]));
                let (run, is_done) = (running.get(&key), plan.is_done(&phase.id));
                let mut waits_for = Vec::new();
                if run.is_none() && !is_done {
                    let rivals = claimed.iter().filter_map(|(run, claims)| {
                        Some(format!(
                            "{} ({}), which claims {}",
                            run.lane,
                            run.label(),
                            node.claims.meets(claims)?
                        ))
                    });
                    let waits = [(&own, node)]
                        .into_iter()
                        .chain(row)
                        .flat_map(|(graph, node)| waits(graph, node, approvals));
                    let mut seen = HashSet::new();
                    waits_for.extend(waits.filter(|what| seen.insert(what.clone())));
                    if waits_for.is_empty() {
                        waits_for.extend(rivals);
                    }
                }
                let state = match run {
                    _ if is_done => "done",
                    Some(_) => "running",
                    None if waits_for.is_empty() => "startable",
                    None => "waiting",
                };
                PhaseProgress {
                    phase: phase.id.clone(),
                    title: phase.title.clone(),
                    boxes: plan.progress(&phase.id),
                    model: row.map_or(node, |(_, row)| row).model.clone(),
                    lane: run.map(|run| &run.lane).or(row.map(|(_, row)| &row.lane)).cloned(),
                    board: held.map(|((board, _), _)| board.source.file.clone()),
                    state,
                    may_start: state == "startable",
                    waits_for,
                }
            });
        let unreadable =
            plan.filter(|plan| plan.phases.is_empty()).and_then(|plan| plan.problems.first());
        plans.push(PlanProgress {
            plan: path.clone(),
            title: plan.and_then(|plan| plan.title.clone()),
            status: plan.and_then(|plan| plan.status.clone()),
            phases: phases.collect(),
            problem: read.as_ref().err().or(unreadable).map(ToString::to_string),
        });
    }
    plans
}

fn waits(graph: &Graph, node: &Node, approvals: &[Approval]) -> Vec<String> {
    let mut waits = Vec::from_iter(
        node.problems.first().map(|problem| format!("a fix of {}:{}", problem.file, problem.line)),
    );
    for need in &node.needs {
        if waits.len() >= LISTED {
            break;
        }
        match need {
            Dependency::Phase { plan, id, .. } => waits.push(node.name_of(plan, id)),
            Dependency::Row { index, .. } => match &graph.nodes[*index] {
                Node { phases, lane, .. } if phases.is_empty() => {
                    waits.push(format!("lane {lane}"))
                }
                Node { phases, plan, .. } => {
                    waits.extend(phases.iter().take(LISTED).map(|id| node.name_of(plan, id)))
                }
            },
            Dependency::Approval { plan, name } => {
                let is_given = approvals
                    .iter()
                    .any(|given| given.plan == *plan && same_approval(&given.name, name));
                waits.extend((!is_given).then(|| name.clone()));
            }
        }
    }
    waits
}
