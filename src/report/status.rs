//! A board as it stands, in the shape that `status --json` prints and every view renders.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::Merge;
use crate::document::PhaseId;
use crate::error::Result;
use crate::lane::{ChatKey, Claims, Finding, Reason, Review, Run, State, Time, Usage};
use crate::observe::{Depth, Observer};
use crate::pane::aborted;
use crate::repo::Repo;
use crate::schedule::{self, Conflict, Decision, RowView, Snapshot, Warning};
use crate::store::Store;
use crate::text;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BoardStatus {
    pub board: String,
    pub base: String,
    pub merge: Merge,
    pub watched: bool,
    /// The command that starts its watcher.
    pub run: String,
    /// When the worktrees were read.
    pub looked_at: Time,
    /// Milliseconds since then, if this is the watcher's last look and not a fresh one.
    pub age: Option<Time>,
    pub rows: Vec<RowStatus>,
    /// What concerns no single row.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RowStatus {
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
    /// The plan's commands that must pass before it lands.
    pub verify: Vec<String>,
    /// With `review` and `report`, of a finished row.
    pub findings: Vec<Finding>,
    pub review: Option<Review>,
    /// The worker's last message.
    pub report: Option<String>,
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

impl RowStatus {
    /// It has started, and is not merged.
    pub fn is_live(&self) -> bool {
        self.branch.is_some() && self.state != State::Merged
    }
}

fn of_row(
    repo: &Repo,
    row: &RowView,
    store: &Store,
    ports: &std::collections::HashMap<&str, u16>,
    warnings: &std::collections::BTreeMap<&str, Warning>,
) -> Result<RowStatus> {
    let (snapshot, outcome, (name, plan, phases, model)) =
        (row.snapshot, row.outcome, row.subject());
    let newest =
        |run: &&Run| snapshot.runs.iter().rfind(|other| other.lane == run.lane) == Some(run);
    let is_newest = outcome.run.as_ref().filter(newest).is_some();
    let own_lane = snapshot.lanes.get(name).filter(|lane| lane.board == snapshot.path());
    let lane = own_lane.filter(|_| outcome.run.is_some());
    let work = snapshot
        .work(name)
        .filter(|_| lane.is_some() && (is_newest || outcome.state != State::Merged));
    let usage = if is_newest { usage(repo, store, snapshot, name)? } else { Vec::new() };
    let chat = snapshot.seen.get(name).and_then(|seen| seen.chat.as_ref());
    let ((done, total), reason) = (row.progress(), outcome.reason.as_ref());
    let warning = warnings.get(name).filter(|_| is_newest).cloned().unwrap_or_default();
    let finished = outcome.run.as_ref().filter(|run| run.finished().is_some());
    Ok(RowStatus {
        lane: name.into(),
        continues: outcome.row.is_some_and(|row| snapshot.board.rows[row].continues),
        port: own_lane.and_then(|lane| lane.port).or(ports.get(name).copied()),
        plan: plan.into(),
        phases: phases.into(),
        model: model.into(),
        state: outcome.state,
        reason: reason.map(Reason::to_string),
        next: row.next(),
        attention: reason.is_some_and(Reason::needs_attention),
        until: if let Some(Reason::Limit(limit)) = reason { Some(limit.until) } else { None },
        done,
        total,
        claims: row.node().map(|node| node.claims.clone()),
        verify: snapshot.plan(plan).map(|plan| plan.verify(phases)).unwrap_or_default(),
        findings: finished.map(|run| run.findings().into()).unwrap_or_default(),
        review: finished.and_then(Run::current_review).cloned(),
        report: finished
            .and_then(|run| Some(run.inspection()?.report.clone()))
            .filter(|it| !it.is_empty()),
        worktree: lane.map(|lane| lane.worktree.clone()),
        branch: lane.map(|lane| lane.branch.clone()),
        pane: lane.and_then(|lane| Some(lane.panes.last()?.id.clone())),
        dirty: work.and_then(|work| Some(!work.uncommitted.as_ref()?.is_empty())),
        ahead: work.map(|work| work.ahead),
        behind: work.map(|work| work.behind),
        pull: outcome.run.as_ref().and_then(|run| run.submission.pull.clone()),
        conflicts: warning.conflicts,
        undeclared: warning.undeclared,
        context: chat
            .and_then(|chat| {
                usage
                    .iter()
                    .find(|(key, _)| *key == ChatKey::worker(name).usage(&chat.session).to_string())
            })
            .map(|(_, usage)| usage.context),
        tokens: usage.iter().map(|(_, usage)| usage.tokens).reduce(|sum, tokens| sum + tokens),
        cost: usage.iter().filter_map(|(_, usage)| usage.cost).reduce(|sum, cost| sum + cost),
    })
}

/// Reading commands never ask the forge, so without a watcher they say how old its answer is.
fn staleness(snapshot: &Snapshot) -> Option<String> {
    let open =
        |run: &&Run| run.board == snapshot.path() && run.is_live() && run.submission.is_open();
    let pushes = snapshot.runs.iter().filter(open).flat_map(|run| &run.submission.offer);
    let seen = pushes.map(|offer| offer.at.max(snapshot.watch.contact.at)).min()?;

    let age = text::span(snapshot.now - seen);
    Some(format!("pull requests are shown as they were {age} ago; a watcher asks again"))
}

/// The lane's chats on this board. A transcript gets its last lines, and its cost, after the last hook.
fn usage(
    repo: &Repo,
    store: &Store,
    snapshot: &Snapshot,
    lane: &str,
) -> Result<Vec<(String, Usage)>> {
    let mut all = store.starting_with::<Usage>(&ChatKey::worker(lane).usage("").to_string())?;
    let runs = || snapshot.runs.iter().filter(|run| run.lane == lane);
    all.retain(|(_, usage)| {
        runs()
            .rfind(|run| run.started_at <= usage.began_at)
            .is_none_or(|run| run.board == snapshot.path())
    });
    all.iter_mut().for_each(|(_, usage)| repo.env.agents.of_chats().count(usage));
    Ok(all)
}

impl BoardStatus {
    pub fn take(observer: &mut Observer, depth: Depth) -> Result<Self> {
        let store = observer.repo.own.reading_store()?;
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
        let (watched, mut rows) = (snapshot.is_watched, Vec::new());
        let run = snapshot.watch.command(snapshot.path());
        let problems = problems.chain(snapshot.terms_notice());
        let problems = problems.chain(staleness(snapshot).filter(|_| !watched));
        let mut notices: Vec<String> = problems.chain(aborted::standing(repo, store)?).collect();
        for row in decision.rows(snapshot) {
            let mut entry = of_row(repo, &row, store, &ports, &warnings)?;
            if !watched && row.awaits_watcher(decision) {
                entry.next.get_or_insert(run.clone());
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
            run,
            looked_at: snapshot.now,
            age: None,
            rows,
            notices,
        })
    }

    pub fn unwatched(&self) -> Option<String> {
        (!self.watched && !self.all_merged())
            .then(|| format!("no watcher runs; `{}` starts one", self.run))
    }

    pub fn all_merged(&self) -> bool {
        !self.rows.is_empty() && self.rows.iter().all(|row| row.state == State::Merged)
    }
}
