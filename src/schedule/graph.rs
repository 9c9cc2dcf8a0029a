//! A board and its plans, resolved to what each row works on and waits for.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::order;
use super::places::{Linked, file_name};
use crate::config::Config;
use crate::document::words::without_remarks;
use crate::document::{Board, Need, Phase, PhaseId, Plan, Problem, Row};
use crate::lane::{Claims, Run, label};

/// By path. A plan that cannot be read comes with the cause.
pub type Plans = BTreeMap<String, Result<Arc<Plan>, Problem>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Dependency {
    /// `strict`: the board says "merged", so a finished row of the same lane is not enough.
    Phase {
        plan: String,
        id: PhaseId,
        strict: bool,
    },
    Row {
        index: usize,
        strict: bool,
    },
    Approval {
        plan: String,
        name: String,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub lane: String,
    pub plan: String,
    pub phases: Vec<PhaseId>,
    pub model: String,
    /// Every box of its phases is ticked or moved on in the base's plan.
    pub done: bool,
    pub claims: Claims,
    /// What the base does not have yet.
    pub needs: Vec<Dependency>,
    /// Errors, each of which holds the row.
    pub problems: Vec<Problem>,
    /// The rows that it waits for.
    pub after: Vec<usize>,
    /// How many unmerged rows the longest chain has that begins here.
    pub chain: usize,
    /// The cycle that it is part of, written out.
    pub cycle: Option<Arc<str>>,
}

impl Node {
    /// Such as `api (P2)`.
    pub fn name(&self) -> String {
        const NAMED: usize = 8;
        let more = if self.phases.len() > NAMED { ", …" } else { "" };
        let phases = label(&self.phases[..self.phases.len().min(NAMED)]) + more;
        if self.lane.is_empty() { phases } else { format!("{} ({phases})", self.lane) }
    }

    /// What this row calls a phase: `P2`, or `shop P2` in another plan.
    pub fn name_of(&self, plan: &str, id: &PhaseId) -> String {
        match Some(file_name(plan)).filter(|_| plan != self.plan) {
            Some(file) => format!("{} P{id}", file.trim_end_matches(".md")),
            None => format!("P{id}"),
        }
    }
}

/// One node for each row of the board.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    holders: HashMap<String, HashMap<PhaseId, usize>>,
}

/// How many phases and dependencies a board's rows may come to. Ranges multiply them.
const MAX_LINKS: usize = 500_000;
const TOO_LARGE: &str = "the rows come to more than 500,000 phases and dependencies; name only the direct ones, or split the board";

impl Graph {
    pub fn new(board: &Board, plans: &Plans, config: &Config) -> Self {
        Self::doubting(board, plans, config, &[])
    }

    /// The phases of `doubted` do not count as done, although the base has their ticks.
    pub fn doubting(board: &Board, plans: &Plans, config: &Config, doubted: &[&Run]) -> Self {
        let phases = doubted.iter().flat_map(|run| run.phases.iter().map(|id| (&*run.plan, id)));
        let mut builder = Builder {
            doubted: phases.collect(),
            board,
            plans,
            config,
            graph: Self::default(),
            lanes: HashMap::new(),
            implied: HashMap::new(),
            linked: Linked::new(board),
            links: Cell::new(0),
        };
        for row in &board.rows {
            builder.add(row);
        }
        for index in 0..board.rows.len() {
            builder.link(index);
        }
        order::rank(&mut builder.graph.nodes);
        builder.graph
    }

    pub fn row_of(&self, run: &Run) -> Option<usize> {
        run.phases.iter().find_map(|phase| self.holder(&run.plan, phase))
    }

    /// The row that works on a phase.
    pub fn holder(&self, plan: &str, phase: &PhaseId) -> Option<usize> {
        self.holders.get(plan)?.get(phase).copied()
    }
}

struct Builder<'a> {
    board: &'a Board,
    plans: &'a Plans,
    config: &'a Config,
    doubted: HashSet<(&'a str, &'a PhaseId)>,
    graph: Graph,
    /// Each lane's unmerged rows.
    lanes: HashMap<&'a str, Vec<usize>>,
    implied: HashMap<&'a str, HashMap<&'a PhaseId, Vec<&'a PhaseId>>>,
    linked: Linked<'a>,
    /// How many phases and dependencies the cells have come to so far.
    links: Cell<usize>,
}

impl<'a> Builder<'a> {
    /// Counts what a cell expands to. Past the limit, nothing more is expanded.
    fn expand<T>(&self, cell: impl FnOnce() -> Result<Vec<T>, String>) -> Result<Vec<T>, String> {
        if self.is_too_large() {
            return Err(TOO_LARGE.into());
        }
        cell().inspect(|found| self.links.set(self.links.get() + found.len()))
    }

    fn is_too_large(&self) -> bool {
        self.links.get() > MAX_LINKS
    }

    fn code(&self, otherwise: &'static str) -> &'static str {
        if self.is_too_large() { "too-large" } else { otherwise }
    }

    fn plan(&self, path: &str) -> Option<&'a Plan> {
        self.plans.get(path)?.as_deref().ok()
    }

    fn is_done(&self, path: &str, plan: &Plan, id: &PhaseId) -> bool {
        plan.is_done(id) && !self.doubted.contains(&(path, id))
    }

    fn add(&mut self, row: &'a Row) {
        let index = self.graph.nodes.len();
        let error = |cell: usize, code, message: String| {
            self.board.source.error(row.cells[cell].clone(), code, message)
        };
        let path = row.plan.clone().unwrap_or_default();
        let mut problems: Vec<Problem> = row.problems.clone();
        let mut node = Node { lane: row.lane.clone(), ..Node::default() };
        match self.plans.get(&path) {
            Some(Ok(plan)) => {
                for pick in &row.phases {
                    match self.expand(|| plan.pick(pick)) {
                        Ok(phases) => node.phases.extend(phases),
                        Err(message) => {
                            problems.push(error(3, self.code("unknown-phase"), message))
                        }
                    }
                }
                let mut seen = HashSet::new();
                node.phases.retain(|phase| seen.insert(phase.clone()));
                // With a cell half read, nobody knows whether the row is done.
                node.done = !problems.iter().any(Problem::is_error)
                    && !node.phases.is_empty()
                    && node.phases.iter().all(|phase| self.is_done(&path, plan, phase));
                let holders = self.graph.holders.entry(path.clone()).or_default();
                let (mut own, mut repeated) = (Vec::new(), None);
                for phase in &node.phases {
                    match *holders.entry(phase.clone()).or_insert(index) {
                        first if first == index => own.push(phase.clone()),
                        first => repeated = repeated.or(Some((phase, self.board.rows[first].line))),
                    }
                }
                problems.extend(repeated.map(|(phase, line)| {
                    let message = format!(
                        "P{phase} is already in the row on line {line}; keep it in one row"
                    );
                    error(3, "phase-in-two-rows", message)
                }));
                let phases = || own.iter().filter_map(|phase| plan.phase(phase));
                // One error holds the row, and `check` lists the others.
                let mut in_plan =
                    plan.problems.iter().chain(phases().flat_map(|phase| &phase.problems));
                problems.extend(in_plan.find(|problem| problem.is_error()).cloned());
                // One chat runs all of a row's phases; where they differ, the planning model is the safe one.
                let models = || phases().filter_map(|phase| phase.model.clone());
                node.model = models()
                    .find(|model| *model == self.config.models.plan)
                    .or_else(|| models().next())
                    .unwrap_or_default();
                node.claims = Claims::of(plan, &own);
            }
            Some(Err(problem)) if problem.code == "missing-plan" => {
                problems.push(error(2, problem.code, problem.message.clone()))
            }
            Some(Err(problem)) => problems.push(problem.clone()),
            None => {}
        }
        problems.retain(Problem::is_error);
        let model = row.model.clone().or(Some(node.model).filter(|model| !model.is_empty()));
        let unmerged = self.lanes.entry(&row.lane).or_default();
        if !node.done {
            node.needs.extend(
                unmerged
                    .last()
                    .filter(|_| row.continues)
                    .map(|&index| Dependency::Row { index, strict: false }),
            );
            unmerged.push(index);
        }
        self.graph.nodes.push(Node {
            plan: path,
            problems,
            model: model.unwrap_or_else(|| self.config.models.implement.clone()),
            ..node
        });
    }

    fn link(&mut self, index: usize) {
        let (row, node) = (&self.board.rows[index], &self.graph.nodes[index]);
        let (Some(path), Some(plan), false) =
            (row.plan.as_deref(), self.plan(&node.plan), node.done)
        else {
            return;
        };
        let (mut needs, mut problems) = (node.needs.clone(), Vec::new());
        let mut resolve = |need, from: Option<&Phase>| match self.resolve(index, need, from) {
            Ok(found) => needs.extend(found),
            Err(message) => problems.push(match from.and_then(|phase| phase.entry.as_ref()) {
                Some(entry) => {
                    plan.source.error(entry.span.clone(), self.code("unknown-dependency"), message)
                }
                None => self.board.source.error(
                    row.cells[4].clone(),
                    self.code("unknown-dependency"),
                    message,
                ),
            }),
        };
        row.needs.iter().for_each(|need| resolve(need, None));
        let open: Vec<&Phase> = node
            .phases
            .iter()
            .filter(|id| !plan.is_done(id) && self.graph.holder(path, id) == Some(index))
            .filter_map(|id| plan.phase(id))
            .collect();
        for phase in &open {
            phase
                .entry
                .iter()
                .flat_map(|entry| &entry.needs)
                .for_each(|need| resolve(need, Some(phase)));
        }
        let is_open = |id: &PhaseId| !plan.is_done(id) || self.doubted.contains(&(path, id));
        let implied = self.implied.entry(path).or_insert_with(|| implied(plan, is_open));
        let implied = open.iter().filter_map(|phase| implied.get(&phase.id)).flatten();
        needs.extend(implied.map(|&id| Dependency::Phase {
            plan: path.into(),
            id: id.clone(),
            strict: false,
        }));

        let row_of = |need: &Dependency| match need {
            Dependency::Phase { plan, id, .. } => self.graph.holder(plan, id),
            Dependency::Row { index, .. } => Some(*index),
            Dependency::Approval { .. } => None,
        };
        let mut seen = HashSet::new();
        // Beside `User: mockups (Figma)`, a row's `User: mockups` is the same approval said briefly.
        seen.extend(needs.iter().filter_map(|need| match need {
            Dependency::Approval { plan, name } if without_remarks(name) != *name => {
                Some(Dependency::Approval { plan: plan.clone(), name: without_remarks(name) })
            }
            _ => None,
        }));
        // Dependencies inside a row only order its work.
        needs.retain(|need| row_of(need) != Some(index) && seen.insert(need.clone()));
        let after = needs.iter().filter_map(row_of).collect::<BTreeSet<_>>().into_iter().collect();
        let node = &mut self.graph.nodes[index];
        (node.needs, node.after) = (needs, after);
        node.problems.extend(problems);
    }

    /// `from`: the phase whose `Depends on` cell says this; `None` for the board's cell.
    fn resolve(
        &self,
        index: usize,
        need: &Need,
        from: Option<&Phase>,
    ) -> Result<Vec<Dependency>, String> {
        let node = &self.graph.nodes[index];
        match need {
            Need::Approval(name) => {
                Ok(vec![Dependency::Approval { plan: node.plan.clone(), name: name.clone() }])
            }
            Need::Lane { name } => {
                let rows = self
                    .lanes
                    .get(name.as_str())
                    .ok_or_else(|| format!("the board has no lane `{name}`; correct the name"))?;
                let rows = rows.iter().filter(|&&other| *name != node.lane || other < index);
                self.expand(|| {
                    Ok(rows.map(|&index| Dependency::Row { index, strict: true }).collect())
                })
            }
            Need::Phases { plan: name, pick, merged } => {
                let places = name.as_ref().map_or_else(
                    || vec![node.plan.clone()],
                    |name| self.linked.places(name, &node.plan, self.config),
                );
                let (path, plan) = places
                    .iter()
                    .find_map(|path| Some((path, self.plan(path)?)))
                    .ok_or_else(|| {
                        format!(
                            "no readable plan `{}` is on the base; correct the name, or commit {}",
                            name.as_deref().unwrap_or_default(),
                            places[0]
                        )
                    })?;
                let open = self
                    .expand(|| plan.pick(pick))?
                    .into_iter()
                    .filter(|id| !self.is_done(path, plan, id));
                Ok(open
                    .map(|id| Dependency::Phase {
                        plan: path.clone(),
                        id,
                        strict: *merged && from.is_none(),
                    })
                    .collect())
            }
        }
    }
}

/// What open phases wait for although no cell says so: the phases that move a box to them,
/// and, where the table leaves them out, every phase before them.
fn implied(plan: &Plan, is_open: impl Fn(&PhaseId) -> bool) -> HashMap<&PhaseId, Vec<&PhaseId>> {
    let (mut implied, mut before) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for phase in plan.phases.iter().filter(|phase| is_open(&phase.id)) {
        for target in
            phase.boxes.iter().filter(|item| !item.ticked).filter_map(|item| item.moved_to.as_ref())
        {
            implied.entry(target).or_default().push(&phase.id);
        }
        if phase.entry.is_none() {
            // Later phases reach these through this one, which keeps the cost linear.
            implied.entry(&phase.id).or_default().append(&mut before);
        }
        before.push(&phase.id);
    }
    implied
}
