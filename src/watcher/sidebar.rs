//! Each lane's state, phase and progress in herdr's sidebar.
//!
//! Every pass compares with what herdr shows, so whatever herdr has lost comes back, and nothing is sent twice.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Result;
use crate::herdr::{Herdr, Panes, Reply, Shown, Workspace};
use crate::lane::{Lane, Reason, State, Worker};
use crate::pane::lane::is_ours;
use crate::repo::Repo;
use crate::schedule::{RowView, Snapshot};
use crate::text;

const SOURCE: &str = "herdlane";
/// The pane's token that holds its label.
const LABEL: &str = "herdlane";
/// The token of a pane that needs a person, with the reason.
pub const ALERT: &str = "herdlane_alert";
/// Between a lane's name and its label, in the name of a workspace.
const BESIDE: &str = " · ";

fn alert<'a>(row: &RowView<'a>) -> Option<&'a Reason> {
    row.outcome.reason.as_ref().filter(|reason| reason.needs_attention())
}

/// The state goes first: the sidebar cuts a label at about twenty columns.
fn label(row: &RowView) -> String {
    let ((done, total), mark) = (row.progress(), if alert(row).is_some() { "! " } else { "" });
    let phases = text::line(&row.label().replace(", ", ","), 20);
    format!("{mark}{} {phases} {done}/{total}", row.outcome.state)
}

/// By lane: the row that is stuck, else the newest that has started.
fn current<'a>(rows: &'a [RowView<'a>]) -> BTreeMap<&'a str, &'a RowView<'a>> {
    let mut current = BTreeMap::<_, &RowView>::new();
    for row in rows.iter().filter(|row| row.outcome.run.is_some()) {
        let stuck = |row: &&RowView| alert(row).is_some() && row.outcome.state != State::Ready;
        if !current.get(row.lane()).is_some_and(stuck) {
            current.insert(row.lane(), row);
        }
    }
    current
}

pub fn decorate(snapshot: &Snapshot, rows: &[RowView]) {
    let own = snapshot.seen.keys().filter_map(|name| snapshot.lanes.get(name)?.socket.as_ref());
    for socket in own.chain(&snapshot.watch.socket).collect::<BTreeSet<_>>() {
        // A herdr that does not answer is the supervision's news; the next pass tries again.
        let _ = decorate_in(&Herdr::at(socket), snapshot, rows);
    }
}

fn decorate_in(herdr: &Herdr, snapshot: &Snapshot, rows: &[RowView]) -> Reply<()> {
    let (panes, workspaces) = (herdr.shown()?, herdr.workspaces()?);
    let find = |id: &str| panes.iter().find(|shown| shown.pane.id == id);
    let mut with_pane = BTreeSet::new();
    for (name, row) in current(rows) {
        let Some((lane, seen)) = snapshot.lanes.get(name).zip(snapshot.seen.get(name)) else {
            continue;
        };
        let Some(shown) = pane_of(herdr, lane, &panes) else { continue };
        with_pane.insert(row.key());
        if matches!(&seen.worker, Worker::Agent { reading, .. } if reading.name.is_none())
            && seen.job.is_none()
        {
            let _ = herdr.rename_agent(&shown.pane.id, name);
        }
        let label = label(row);
        set(herdr, shown, Some(&label), alert(row).map(Reason::to_string));
        // The tabs in which it worked before have nothing to say any more.
        let earlier = lane.panes.iter().rev().skip(1).filter_map(|own| find(&own.id));
        earlier
            .filter(|other| other.pane.workspace == shown.pane.workspace)
            .for_each(|other| set(herdr, other, None, None));
        let unlisted = shown.agent.is_none() && row.outcome.state != State::Starting;
        name_workspace(herdr, &workspaces, shown, name, unlisted.then_some(&label));
    }

    // A row with no pane of its own, such as one that waits for an approval, shows on the coordinator.
    let here = snapshot.watch.socket.as_ref() == Some(&herdr.socket);
    let coordinator = snapshot.watch.coordinator.as_ref().filter(|_| here);
    if let Some(shown) = coordinator.and_then(|coordinator| find(&coordinator.pane)) {
        let others = rows.iter().filter(|row| !with_pane.contains(&row.key()));
        let (mut lanes, reasons): (Vec<_>, Vec<_>) =
            others.filter_map(|row| Some((row.lane(), alert(row)?))).unzip();
        lanes.dedup();
        let label = (!lanes.is_empty()).then(|| text::line(&format!("! {}", lanes.join(",")), 80));
        set(herdr, shown, label.as_deref(), reasons.first().map(ToString::to_string));
    }
    Ok(())
}

/// No label stays true without a watcher, so that is all they say then. An alert keeps its mark.
pub fn mark_unwatched(repo: &Repo, board: &str) -> Result<()> {
    let lanes = repo.own.reading_store()?.all::<Lane>()?;
    let lanes: Vec<_> = lanes.iter().filter(|lane| lane.board == board).collect();
    for socket in lanes.iter().filter_map(|lane| lane.socket.as_ref()).collect::<BTreeSet<_>>() {
        let herdr = &Herdr::at(socket);
        let (Ok(panes), Ok(workspaces)) = (herdr.shown(), herdr.workspaces()) else { continue };
        for lane in &lanes {
            let Some(shown) = pane_of(herdr, lane, &panes) else { continue };
            let alert = shown.tokens.get(ALERT).cloned();
            let label = format!("{}no watcher", if alert.is_some() { "! " } else { "" });
            set(herdr, shown, Some(&label), alert);
            name_workspace(
                herdr,
                &workspaces,
                shown,
                &lane.name,
                shown.agent.is_none().then_some(&label),
            );
        }
    }
    Ok(())
}

fn pane_of<'a>(herdr: &Herdr, lane: &Lane, panes: &'a [Shown]) -> Option<&'a Shown> {
    let own = lane.panes.last().filter(|_| lane.socket.as_ref() == Some(&herdr.socket))?;
    panes.iter().find(|shown| is_ours(lane, own, &shown.pane))
}

fn set(herdr: &Herdr, shown: &Shown, label: Option<&str>, alert: Option<String>) {
    let alert = alert.map(|reason| text::line(&reason, 80));
    let tokens = BTreeMap::from([(LABEL, label.map(String::from)), (ALERT, alert)]);
    let stands = tokens.iter().all(|(name, value)| shown.tokens.get(*name) == value.as_ref())
        && (label.is_none() || shown.display_agent.is_some());
    if !stands {
        let _ = herdr.show_on_pane(&shown.pane.id, SOURCE, label, &tokens);
    }
}

/// Without an agent a pane is not listed, and only its workspace's name is seen. A name that a person gave stays.
fn name_workspace(
    herdr: &Herdr,
    all: &[Workspace],
    shown: &Shown,
    lane: &str,
    label: Option<&String>,
) {
    let Some(workspace) = all.iter().find(|one| one.id == shown.pane.workspace) else { return };
    let wanted = label.map_or(lane.into(), |label| format!("{lane}{BESIDE}{label}"));
    if workspace.label != wanted && workspace.label.split(BESIDE).next() == Some(lane) {
        let _ = herdr.rename_workspace(&workspace.id, &wanted);
    }
}
