//! One row as a decision leaves it: what it is called, and how far it has come.

use super::{Action, Decision, Node, Outcome, Snapshot};
use crate::document::{PhaseId, Plan};
use crate::lane::{self, Place, State};

/// One outcome, with the snapshot that it was decided on.
pub struct RowView<'a> {
    pub snapshot: &'a Snapshot,
    pub outcome: &'a Outcome,
}

impl<'a> RowView<'a> {
    pub fn node(&self) -> Option<&'a Node> {
        self.outcome.row.map(|row| &self.snapshot.graph.nodes[row])
    }

    /// Its lane, plan, phases and model. What a started row works on holds even if its cells are edited.
    pub fn subject(&self) -> (&'a str, &'a str, &'a [PhaseId], &'a str) {
        match (self.outcome.run.as_ref().filter(|run| run.is_live()), self.node()) {
            (Some(run), _) => (&run.lane, &run.plan, &run.phases, &run.model),
            (_, Some(node)) => (&node.lane, &node.plan, &node.phases, &node.model),
            (None, None) => Default::default(),
        }
    }

    pub fn lane(&self) -> &'a str {
        self.subject().0
    }

    pub fn label(&self) -> String {
        lane::label(self.subject().2)
    }

    /// What a person does to move it on.
    pub fn next(&self) -> Option<String> {
        let ((lane, plan, ..), nodes) = (self.subject(), &self.snapshot.graph.nodes);
        let reason = self.outcome.reason.as_ref()?;
        let is_approval =
            matches!(reason, lane::Reason::Needs { approvals, .. } if !approvals.is_empty());
        let plan = (is_approval && nodes.iter().any(|node| node.plan != plan)).then_some(plan);
        // A reverted row is found by the lane that it ran in.
        let lane = self.outcome.run.as_ref().map_or(lane, |run| &run.lane);
        reason.next(Place { board: self.snapshot.path(), plan, lane })
    }

    /// Its worker has nothing in hand until a watcher gives it the next prompt.
    pub fn awaits_watcher(&self, decision: &Decision) -> bool {
        let prompts = |action: &Action| match action {
            Action::Dispatch(run) | Action::Inspect(run) | Action::Review(run) => {
                run.lane == self.lane()
            }
            Action::Record { after, .. } => after.lane == self.lane() && after.prompt().is_some(),
            _ => false,
        };
        matches!(self.outcome.state, State::Starting | State::Working | State::InReview)
            && decision.actions.iter().any(prompts)
    }

    /// Names the row across passes.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.lane(), self.subject().1, self.label())
    }

    /// As in the lane's last commit while the row is live, else as on the base.
    pub fn plan(&self) -> Option<&'a Plan> {
        let (lane, path, _, _) = self.subject();
        let work = self
            .snapshot
            .work(lane)
            .filter(|_| self.outcome.run.is_some() && self.outcome.state != State::Merged);
        work.and_then(|work| work.plan(path)?.as_deref().ok()).or(self.snapshot.plan(path))
    }

    /// Ticked boxes and all boxes.
    pub fn progress(&self) -> (usize, usize) {
        let (plan, phases) = (self.plan(), self.subject().2);
        let each = phases.iter().filter_map(|phase| Some(plan?.progress(phase)));
        each.fold((0, 0), |(done, total), progress| {
            (done + progress.done, total + progress.done + progress.open)
        })
    }
}

impl Decision {
    /// `snapshot`: the one that it was made on.
    pub fn rows<'a>(&'a self, snapshot: &'a Snapshot) -> Vec<RowView<'a>> {
        self.outcomes.iter().map(|outcome| RowView { snapshot, outcome }).collect()
    }
}
