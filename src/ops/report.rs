//! A board as it stands, in the shape that `status --json` prints and every view renders.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Depth, Observer, Repo, handover, hook};
use crate::claude::transcript;
use crate::config::Merge;
use crate::document::PhaseId;
use crate::error::Result;
use crate::lane::{self, Reason, Run, State, Time, Usage};
use crate::schedule::{self, Action, Claims, Conflict, Decision, Node, Outcome, Snapshot, Warning};
use crate::store::Store;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub board: String,
    pub base: String,
    pub merge: Merge,
    pub watched: bool,
    /// When the worktrees were read.
    pub looked_at: Time,
    /// Milliseconds since then, if this is the watcher's last look and not a fresh one.
    pub age: Option<Time>,
    pub rows: Vec<Entry>,
    /// What concerns no single row.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub lane: String,
    /// A `↳` row.
    pub continues: bool,
    pub port: Option<u16>,
    pub plan: String,
    pub phases: Vec<PhaseId>,
    pub model: String,
    pub state: State,
    pub reason: Option<String>,
    /// What a person does to move it on.
    pub next: Option<String>,
    pub attention: bool,
    /// When a usage limit is tested again.
    pub until: Option<Time>,
    pub done: usize,
    pub total: usize,
    pub claims: Option<Claims>,
    pub worktree: Option<PathBuf>,
    pub branch: Option<String>,
    pub pane: Option<String>,
    pub dirty: Option<bool>,
    pub ahead: Option<usize>,
    pub behind: Option<usize>,
    /// Its pull request, as the watcher last saw it.
    pub pull: Option<crate::pull::PullRequest>,
    /// The other live lanes that this one may conflict with. Like `undeclared`, on the lane's newest started row.
    pub conflicts: Vec<Conflict>,
    /// The files that the lane changes outside its declared writes.
    pub undeclared: Vec<String>,
    /// The current chat's tokens. With `tokens` and `cost`, which sum the lane's chats, on the lane's newest started row.
    pub context: Option<u64>,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
}

impl Entry {
    /// It has started, and is not merged.
    pub fn is_live(&self) -> bool {
        self.branch.is_some() && self.state != State::Merged
    }
}

/// One outcome, with the snapshot that it was decided on.
pub struct Row<'a> {
    pub snapshot: &'a Snapshot,
    pub outcome: &'a Outcome,
}

impl<'a> Row<'a> {
    fn node(&self) -> Option<&'a Node> {
        self.outcome.row.map(|row| &self.snapshot.graph.nodes[row])
    }

    /// What a started row works on holds even if its cells are edited.
    fn subject(&self) -> (&'a str, &'a str, &'a [PhaseId], &'a str) {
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

    /// Its worker has nothing in hand until a watcher gives it the next prompt.
    fn awaits_watcher(&self, decision: &Decision) -> bool {
        let prompts = |action: &Action| match action {
            Action::Dispatch(run) => run.lane == self.lane(),
            Action::Record { after, .. } => after.lane == self.lane() && after.order.is_some(),
            _ => false,
        };
        matches!(self.outcome.state, State::Starting | State::Working)
            && decision.actions.iter().any(prompts)
    }

    /// Names the row across passes.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.lane(), self.subject().1, self.label())
    }

    /// As in the lane's last commit while the row is live, else as on the base.
    pub fn plan(&self) -> Option<&'a crate::document::Plan> {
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

    fn entry(
        &self,
        store: &Store,
        ports: &std::collections::HashMap<&str, u16>,
        warnings: &std::collections::BTreeMap<&str, Warning>,
    ) -> Result<Entry> {
        let (snapshot, outcome, (name, plan, phases, model)) =
            (self.snapshot, self.outcome, self.subject());
        let newest =
            |run: &&Run| snapshot.runs.iter().rfind(|other| other.lane == run.lane) == Some(run);
        let is_newest = outcome.run.as_ref().filter(newest).is_some();
        let own_lane = snapshot.lanes.get(name).filter(|lane| lane.board == snapshot.path());
        let lane = own_lane.filter(|_| outcome.run.is_some());
        let work = snapshot
            .work(name)
            .filter(|_| lane.is_some() && (is_newest || outcome.state != State::Merged));
        let usage = if is_newest { usage(store, snapshot, name)? } else { Vec::new() };
        let chat = snapshot.seen.get(name).and_then(|seen| seen.chat.as_ref());
        let ((done, total), reason) = (self.progress(), outcome.reason.as_ref());
        let warning = warnings.get(name).filter(|_| is_newest).cloned().unwrap_or_default();
        Ok(Entry {
            lane: name.into(),
            continues: outcome.row.is_some_and(|row| snapshot.board.rows[row].continues),
            port: own_lane.and_then(|lane| lane.port).or(ports.get(name).copied()),
            plan: plan.into(),
            phases: phases.into(),
            model: model.into(),
            state: outcome.state,
            reason: reason.map(Reason::to_string),
            next: reason.and_then(|reason| reason.next(name)),
            attention: reason.is_some_and(Reason::needs_attention),
            until: if let Some(Reason::Limit(limit)) = reason { Some(limit.until) } else { None },
            done,
            total,
            claims: self.node().map(|node| node.claims.clone()),
            worktree: lane.map(|lane| lane.worktree.clone()),
            branch: lane.map(|lane| lane.branch.clone()),
            pane: lane.and_then(|lane| Some(lane.panes.last()?.id.clone())),
            dirty: work.and_then(|work| Some(!work.uncommitted.as_ref()?.is_empty())),
            ahead: work.map(|work| work.ahead),
            behind: work.map(|work| work.behind),
            pull: outcome.run.as_ref().and_then(|run| run.review.pull.clone()),
            conflicts: warning.conflicts,
            undeclared: warning.undeclared,
            context: chat
                .and_then(|chat| {
                    usage.iter().find(|(key, _)| *key == hook::usage_key(name, &chat.session))
                })
                .map(|(_, usage)| usage.context),
            tokens: usage.iter().map(|(_, usage)| usage.tokens).reduce(|sum, tokens| sum + tokens),
            cost: usage.iter().filter_map(|(_, usage)| usage.cost).reduce(|sum, cost| sum + cost),
        })
    }
}

/// The lane's chats on this board. A transcript gets its last lines, and its cost, after the last hook.
fn usage(store: &Store, snapshot: &Snapshot, lane: &str) -> Result<Vec<(String, Usage)>> {
    let mut all = store.starting_with::<Usage>(&hook::usage_key(lane, ""))?;
    let runs = || snapshot.runs.iter().filter(|run| run.lane == lane);
    all.retain(|(_, usage)| {
        runs()
            .rfind(|run| run.started_at <= usage.began_at)
            .is_none_or(|run| run.board == snapshot.path())
    });
    all.iter_mut().for_each(|(_, usage)| transcript::catch_up(usage));
    Ok(all)
}

impl Report {
    pub fn take(observer: &mut Observer, depth: Depth) -> Result<Self> {
        let store = observer.repo.reading_store()?;
        let snapshot = observer.observe(&store, depth)?;
        Self::of(&observer.repo, &store, &snapshot, &schedule::decide(&snapshot))
    }

    pub fn of(
        repo: &Repo,
        store: &Store,
        snapshot: &Snapshot,
        decision: &Decision,
    ) -> Result<Self> {
        let ports = snapshot
            .board
            .rows
            .iter()
            .rev()
            .filter_map(|row| Some((row.lane.as_str(), row.port?)))
            .collect();
        let warnings = schedule::warnings(snapshot);
        let problems = snapshot.board.problems.iter().map(ToString::to_string);
        let problems = problems.chain(super::review::staleness(repo, snapshot));
        let (watched, mut rows) = (repo.is_watched(snapshot.path()), Vec::new());
        let mut notices: Vec<String> =
            problems.chain(handover::standing_aborts(repo, store)?).collect();
        for outcome in &decision.outcomes {
            let row = Row { snapshot, outcome };
            let mut entry = row.entry(store, &ports, &warnings)?;
            if !watched && row.awaits_watcher(decision) {
                entry.next.get_or_insert("herdlane run".into());
            }
            if let Some(node) = row.node().filter(|node| node.lane != entry.lane) {
                notices.push(format!(
                    "{} began in lane {} and ends there; the board now says {}",
                    row.label(),
                    entry.lane,
                    node.lane
                ));
            }
            rows.push(entry);
        }
        Ok(Self {
            board: snapshot.path().into(),
            base: snapshot.base.name().into(),
            merge: snapshot.config.merge,
            watched,
            looked_at: snapshot.now,
            age: None,
            rows,
            notices,
        })
    }

    pub fn all_merged(&self) -> bool {
        !self.rows.is_empty() && self.rows.iter().all(|row| row.state == State::Merged)
    }
}
