//! A lane's panes: which are ours, what runs in them, and whether they may be closed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::keyboard::Keyboard;
use super::machine::Machine;
use super::reader::PaneReader;
use crate::error::{Error, Result};
use crate::herdr::{AgentPane, Pane};
use crate::lane::{Input, Lane, Look, Obstacle, OwnPane, Reading, Worker, WorkerKind};
use crate::sys::{files, poll_by};

/// After a restart only its folder shows that a pane is still ours, and not a new one with an old id.
pub fn is_ours(lane: &Lane, own: &OwnPane, pane: &Pane) -> bool {
    pane.id == own.id
        && (pane.terminal == own.terminal
            || pane.cwd.as_ref().is_some_and(|cwd| files::resolve(cwd).starts_with(&lane.worktree)))
}

/// One agent list for each herdr that lanes live in.
pub struct Listings(HashMap<PathBuf, Listing>);

struct Listing {
    agents: Result<Vec<AgentPane>, String>,
    panes: OnceLock<Result<Vec<Pane>, String>>,
}

impl Listings {
    pub fn take<'a>(machine: &dyn Machine, lanes: impl Iterator<Item = &'a Lane>) -> Self {
        let mut listings = HashMap::new();
        for socket in lanes.filter_map(|lane| lane.socket.as_ref()) {
            let list = || Listing {
                agents: machine.panes(socket).agents().map_err(|failure| failure.to_string()),
                panes: OnceLock::new(),
            };
            listings.entry(socket.clone()).or_insert_with(list);
        }
        Self(listings)
    }

    /// For a lane in which no batch worker runs.
    pub fn worker(&self, machine: &dyn Machine, lane: &Lane) -> Worker {
        let in_pane =
            lane.launch.as_ref().filter(|launch| launch.pane.is_some() && launch.exit.is_none());
        let (Some(launch), Some(own), Some(socket)) = (in_pane, lane.panes.last(), &lane.socket)
        else {
            return Worker::Absent { restarted: false };
        };
        let (herdr, listing) = (machine.panes(socket), &self.0[socket]);
        let agent = match &listing.agents {
            Ok(agents) => agents.iter().find(|agent| {
                launch.kind == WorkerKind::Interactive && is_ours(lane, own, &agent.pane)
            }),
            Err(why) => return Worker::Unknown(why.clone()),
        };
        match agent.map(|agent| (PaneReader::new(machine, socket, &own.id).look_at(agent), agent)) {
            Some((Look::Agent(reading), agent)) => {
                Worker::Agent { reading, restarted: agent.pane.terminal != own.terminal }
            }
            Some((Look::Foreign(why) | Look::Unreadable(why), _)) => Worker::Unknown(why),
            Some((Look::NoAgent, _)) | None => match listing
                .panes
                .get_or_init(|| herdr.panes().map_err(|failure| failure.to_string()))
            {
                Ok(panes) => match panes.iter().find(|pane| is_ours(lane, own, pane)) {
                    Some(pane) => Worker::Absent { restarted: pane.terminal != own.terminal },
                    None => Worker::PaneClosed,
                },
                Err(why) => Worker::Unknown(why.clone()),
            },
        }
    }
}

/// `has_batch`: whether a batch worker runs in the lane.
pub fn worker(machine: &dyn Machine, lane: &Lane, has_batch: Result<bool>) -> Worker {
    match has_batch {
        Ok(true) => Worker::Batch,
        Ok(false) => Listings::take(machine, [lane].into_iter()).worker(machine, lane),
        Err(error) => Worker::Unknown(error.cause),
    }
}

pub fn keyboard<'a>(machine: &'a dyn Machine, lane: &Lane) -> Result<Keyboard<'a>> {
    let none = || Error::new(format!("lane {} has no pane", lane.name));
    let (socket, pane) = lane.socket.as_ref().zip(lane.panes.last()).ok_or_else(none)?;
    Keyboard::take(machine, socket, &pane.id)
}

/// Our panes that are still open, or why they must stay. `busy_too`: a running turn or a dialog is no reason.
pub fn closable(machine: &dyn Machine, lane: &Lane, busy_too: bool) -> Result<Vec<String>> {
    closable_despite(machine, lane, busy_too, &|_| false)
}

/// `is_own`: whether a draft is a line that we left unsent, with which nothing would be lost.
pub fn closable_despite(
    machine: &dyn Machine,
    lane: &Lane,
    busy_too: bool,
    is_own: &dyn Fn(&Input) -> bool,
) -> Result<Vec<String>> {
    let Some(socket) = &lane.socket else { return Ok(Vec::new()) };
    let herdr = machine.panes(socket);
    let panes = herdr.panes()?;
    let ours: Vec<String> = lane
        .panes
        .iter()
        .filter(|own| panes.iter().any(|pane| is_ours(lane, own, pane)))
        .map(|own| own.id.clone())
        .collect();
    for pane in &ours {
        let mut reader = PaneReader::new(machine, socket, pane);
        let hindrance = match if busy_too { reader.look() } else { reader.look_once_drawn() } {
            Look::Agent(reading) => agent_hindrance(reading, busy_too, is_own),
            Look::Foreign(why) | Look::Unreadable(why) => Some(why),
            Look::NoAgent => {
                let at_shell = poll_by(machine, 1000, 20, || {
                    herdr.foreground(pane).map(|front| front.is_shell().then_some(()))
                })?;
                at_shell
                    .is_none()
                    .then(|| "a program that herdlane did not start runs there".into())
            }
        };
        if let Some(hindrance) = hindrance {
            return Err(Error::new(format!("pane {pane} stays open: {hindrance}")));
        }
    }
    Ok(ours)
}

fn agent_hindrance(
    mut reading: Reading,
    busy_too: bool,
    is_own: &dyn Fn(&Input) -> bool,
) -> Option<String> {
    if is_own(&reading.input) {
        reading.input = Input::Empty;
    }
    match reading.input {
        Input::Draft { .. } => Some(Obstacle::Draft.to_string()),
        _ if busy_too => None,
        _ if reading.is_running() => Some("its agent is working".into()),
        _ => reading.obstacle().map(|obstacle| obstacle.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lane::Turn;

    #[test]
    fn our_own_unsent_line_keeps_no_pane_open() {
        let hindrance = |text: &str, turn| {
            let input = Input::Draft { text: text.into(), hinted: false };
            let reading = Reading { input, turn, ..Reading::idle("chat") };
            agent_hindrance(reading, false, &|input| input.holds("/clear"))
        };
        let over = || Turn::Over { since: 0 };
        assert_eq!(hindrance("/clear", over()), None);
        assert_eq!(hindrance("/clear also", over()).unwrap(), "a draft is in the input box");
        assert_eq!(
            hindrance("/clear", Turn::Running("busy".into())).unwrap(),
            "its agent is working"
        );
    }
}
