//! What can be told about plans and boards before they run: their problems, their progress and
//! the rows that a plan needs. No I/O.

mod board;
mod change;
mod lanes;
mod neighbours;
mod plan;
mod progress;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, HashSet};

pub use lanes::{Proposal, propose};
pub use progress::{PhaseProgress, PlanProgress, progress};

use crate::config::Config;
use crate::document::{Board, Need, Phase, PhaseId, Pick, Plan, Problem, Row, Source};
use crate::schedule::{Graph, Plans};

/// Documents as a folder holds them.
#[derive(Clone, Default)]
pub struct Library {
    /// Every board, oldest first.
    pub boards: Vec<Board>,
    /// The plans among the subjects, and those that the subjects refer to.
    pub plans: Plans,
    /// The files that were asked about, and the plans that such boards link.
    pub subjects: BTreeSet<String>,
}

impl Library {
    pub fn plan(&self, path: &str) -> Option<&Plan> {
        self.plans.get(path)?.as_deref().ok()
    }

    pub fn subject_plans(&self) -> impl Iterator<Item = &Plan> {
        self.subjects.iter().filter_map(|path| self.plan(path))
    }

    pub fn source(&self, path: &str) -> Option<&Source> {
        let board = self.boards.iter().map(|board| &board.source).find(|own| own.file == path);
        board.or_else(|| Some(&self.plan(path)?.source))
    }

    /// Each board, resolved.
    fn graphs(&self, config: &Config) -> Vec<(&Board, Graph)> {
        self.boards.iter().map(|board| (board, Graph::new(board, &self.plans, config))).collect()
    }
}

/// A phase plan's own problems. `before` is the base's version, and the plan itself if unchanged.
pub fn plan(plan: &Plan, before: Option<&Plan>, config: &Config) -> Vec<Problem> {
    let is_changed = before.is_none_or(|before| !std::ptr::eq(before, plan));
    let mut problems = plan::problems(plan, config);
    if is_changed {
        problems.extend(change::problems(plan, before));
    } else if plan.phases.iter().all(|phase| plan.is_done(&phase.id)) {
        // Advice on a plan that is history helps nobody.
        problems.retain(Problem::is_error);
    }
    problems
}

/// The problems of boards, and of what phases and rows wait for.
pub fn relations(library: &Library, config: &Config) -> Vec<Problem> {
    let unreadable =
        library.subjects.iter().filter_map(|path| library.plans.get(path)?.as_ref().err());
    // A missing plan is reported at its link.
    let mut problems: Vec<_> =
        unreadable.filter(|problem| problem.code != "missing-plan").cloned().collect();
    problems.extend(plan::dependencies(library, config));
    let graphs = library.graphs(config);
    let holders = holders(&graphs);
    for (board, graph) in
        graphs.iter().filter(|(board, _)| library.subjects.contains(&board.source.file))
    {
        problems.extend(board::problems(board, graph, &holders));
    }
    problems
}

/// In the order of the files and their lines, each once.
pub fn sorted(mut problems: Vec<Problem>) -> Vec<Problem> {
    fn key(problem: &Problem) -> impl Ord + '_ {
        (&problem.file, problem.line, problem.span.start, problem.code, &problem.message)
    }
    problems.sort_by(|one, other| key(one).cmp(&key(other)));
    problems.dedup();
    problems
}

/// For each plan and phase, the board and the row that hold it. The newest board wins.
type Holders<'a> = HashMap<(&'a str, &'a PhaseId), (usize, usize)>;

fn holders<'a>(graphs: &'a [(&Board, Graph)]) -> Holders<'a> {
    let mut holders = Holders::new();
    for (board, (_, graph)) in graphs.iter().enumerate() {
        for (row, node) in graph.nodes.iter().enumerate() {
            holders.extend(node.phases.iter().map(|id| ((node.plan.as_str(), id), (board, row))));
        }
    }
    holders
}

/// Phases as the scheduler sees them when each has a row of its own, after the rows of `board`.
fn phase_graph<'a>(
    board: Option<&Board>,
    phases: impl Iterator<Item = (&'a Plan, &'a Phase)>,
    plans: &Plans,
    config: &Config,
) -> Graph {
    let mut rows = board.map(|board| board.rows.clone()).unwrap_or_default();
    let mut lanes = HashSet::new();
    for (plan, phase) in phases {
        let phases = vec![Pick::One(phase.id.clone())];
        rows.push(Row { plan: Some(plan.source.file.clone()), phases, ..Row::default() });
        lanes.extend(phase.entry.iter().flat_map(|entry| &entry.needs).filter_map(
            |need| match need {
                Need::Lane { name } if board.is_none() => Some(name),
                _ => None,
            },
        ));
    }
    // Without a board, a lane that a plan names is taken to exist, and not to be merged.
    rows.extend(lanes.into_iter().map(|name| Row { lane: name.clone(), ..Row::default() }));
    let source = board.map(|board| board.source.clone()).unwrap_or_default();
    Graph::new(&Board { source, rows, ..Board::default() }, plans, config)
}

fn phases_of(plan: &Plan) -> impl Iterator<Item = (&Plan, &Phase)> {
    plan.phases.iter().map(move |phase| (plan, phase))
}
