//! A lane's panes: which are ours, what runs in them, opening and closing them.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::OnceLock;

use super::Repo;
use super::eyes::Eyes;
use super::keyboard::Keyboard;
use crate::error::{Error, Result};
use crate::herdr::{Agent, Herdr, Pane};
use crate::lane::{Input, Lane, Look, OwnPane, Worker, WorkerKind};
use crate::store::Store;
use crate::sys::{self, Lock, files};

/// After a restart only its folder shows that a pane is still ours, and not a new one with an old id.
pub(super) fn is_ours(lane: &Lane, own: &OwnPane, pane: &Pane) -> bool {
    pane.id == own.id
        && (pane.terminal == own.terminal
            || pane.cwd.as_ref().is_some_and(|cwd| files::resolve(cwd).starts_with(&lane.worktree)))
}

/// One agent list for each herdr that lanes live in.
pub struct Listings(HashMap<PathBuf, Listing>);

struct Listing {
    agents: Result<Vec<Agent>, String>,
    panes: OnceLock<Result<Vec<Pane>, String>>,
}

impl Listings {
    pub fn take<'a>(lanes: impl Iterator<Item = &'a Lane>) -> Self {
        let mut listings = HashMap::new();
        for socket in lanes.filter_map(|lane| lane.socket.as_ref()) {
            let list = || Listing {
                agents: Herdr::at(socket).agents().map_err(|failure| failure.to_string()),
                panes: OnceLock::new(),
            };
            listings.entry(socket.clone()).or_insert_with(list);
        }
        Self(listings)
    }

    pub fn worker(&self, repo: &Repo, lane: &Lane) -> Worker {
        if Lock::holder(&repo.worker_lock(&lane.name)).is_some() {
            return Worker::Batch;
        }
        let in_pane =
            lane.launch.as_ref().filter(|launch| launch.pane.is_some() && launch.exit.is_none());
        let (Some(launch), Some(own), Some(socket)) = (in_pane, lane.panes.last(), &lane.socket)
        else {
            return Worker::Absent { restarted: false };
        };
        let (herdr, listing) = (Herdr::at(socket), &self.0[socket]);
        let agent = match &listing.agents {
            Ok(agents) => agents.iter().find(|agent| {
                launch.kind == WorkerKind::Interactive && is_ours(lane, own, &agent.pane)
            }),
            Err(why) => return Worker::Unknown(why.clone()),
        };
        match agent
            .map(|agent| (Eyes::new(&repo.env, herdr.clone(), &own.id).look_at(agent), agent))
        {
            Some((Look::Agent(reading), agent)) => {
                Worker::Agent { reading, restarted: agent.pane.terminal != own.terminal }
            }
            Some((Look::Foreign(kind), _)) => {
                Worker::Unknown(format!("the pane runs {kind}, not Claude Code"))
            }
            Some((Look::Unreadable(why), _)) => Worker::Unknown(why),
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

pub fn worker(repo: &Repo, lane: &Lane) -> Worker {
    Listings::take([lane].into_iter()).worker(repo, lane)
}

pub fn keyboard(repo: &Repo, lane: &Lane) -> Result<Keyboard> {
    let none = || Error::new(format!("lane {} has no pane", lane.name));
    Keyboard::take(
        &repo.env,
        Herdr::at(lane.socket.as_ref().ok_or_else(none)?),
        &lane.panes.last().ok_or_else(none)?.id,
    )
}

/// Whether the last shell prompt on the screen has nothing typed after it. Unsure means no.
pub fn at_empty_prompt(screen: &str) -> bool {
    // A killed agent leaves its rules beside the prompt, and its indented footer below.
    let is_remnant = |line: &&str| line.is_empty() || line.starts_with([' ', '─']);
    let line = format!("{} ", screen.lines().rfind(|line| !is_remnant(line)).unwrap_or_default());
    let signs = ["$ ", "# ", "% ", "> ", "❯ "].into_iter();
    let Some((at, sign)) = signs.filter_map(|sign| Some((line.find(sign)?, sign))).min() else {
        return false;
    };
    // By itself this sign is a redirection, or asks for the rest of a command.
    let is_prompt = sign != "> " || line[..at].ends_with(|c| c != ' ');
    is_prompt && line[at + sign.len()..].chars().all(|c| c == ' ' || c == '─')
}

/// A pane whose shell may be typed into. `vacated`: we have only just ended the agent in the current one.
pub fn vacant(
    repo: &Repo,
    store: &Store,
    herdr: &Herdr,
    lane: &mut Lane,
    vacated: bool,
) -> Result<Pane> {
    let env: BTreeMap<_, _> =
        lane.port.map(|port| ("PORT", port.to_string())).into_iter().collect();
    let interrupted = lane.socket.as_ref() == Some(&herdr.socket) && lane.panes.is_empty();
    let panes =
        if lane.socket.as_ref() == Some(&herdr.socket) { herdr.panes()? } else { Vec::new() };
    let current =
        lane.panes.iter().rev().find_map(|own| panes.iter().find(|pane| is_ours(lane, own, pane)));
    let pane = match current {
        Some(pane) if is_reusable(herdr, lane, pane, vacated)? => pane.clone(),
        Some(old) => {
            let pane = herdr.create_tab(&old.workspace, &lane.worktree, &env)?;
            // herdr would later resume the same chat there.
            if !herdr.foreground(&old.id)?.has_terminal() {
                herdr.close_pane(&old.id)?;
            }
            pane
        }
        None => {
            *lane = store.update(&lane.name, |lane: &mut Lane| {
                (lane.socket, lane.panes) = (Some(herdr.socket.clone()), Vec::new())
            })?;
            let labelled =
                if interrupted { herdr.workspaces_labelled(&lane.name)? } else { Vec::new() };
            let made_before_a_crash = |pane: &&Pane| {
                labelled.contains(&pane.workspace)
                    && pane.cwd.as_ref() == Some(&lane.worktree)
                    && Some(&pane.id) != repo.env.pane.as_ref()
            };
            match panes.iter().find(made_before_a_crash) {
                Some(pane) => pane.clone(),
                None => herdr.create_workspace(&lane.worktree, &lane.name, &env)?,
            }
        }
    };
    *lane = store.update(&lane.name, |lane: &mut Lane| {
        lane.panes.retain(|own| own.id != pane.id);
        lane.panes.push(OwnPane { id: pane.id.clone(), terminal: pane.terminal.clone() });
    })?;
    Ok(pane)
}

/// A person may have typed into a shell that has been standing; then it is left to them.
fn is_reusable(herdr: &Herdr, lane: &Lane, pane: &Pane, vacated: bool) -> Result<bool> {
    let ready = || -> Result<_> {
        let free = herdr.foreground(&pane.id)?.is_shell() && herdr.agent(&pane.id)?.is_none();
        Ok((free && (vacated || at_empty_prompt(&herdr.recent(&pane.id)?))).then_some(()))
    };
    Ok(lane.launch.is_none() || sys::poll(if vacated { 3000 } else { 400 }, 15, ready)?.is_some())
}

/// Our panes that are still open, or why they must stay. `busy_too`: a running turn or a dialog is no reason.
pub fn closable(repo: &Repo, lane: &Lane, busy_too: bool) -> Result<Vec<String>> {
    let Some(herdr) = lane.socket.as_ref().map(Herdr::at) else { return Ok(Vec::new()) };
    let panes = herdr.panes()?;
    let ours: Vec<String> = lane
        .panes
        .iter()
        .filter(|own| panes.iter().any(|pane| is_ours(lane, own, pane)))
        .map(|own| own.id.clone())
        .collect();
    for pane in &ours {
        let mut eyes = Eyes::new(&repo.env, herdr.clone(), pane);
        let hindrance = match if busy_too { eyes.look() } else { eyes.look_once_drawn() } {
            Look::Agent(reading) if matches!(reading.input, Input::Draft { .. }) => {
                Some("a draft is in the input box".into())
            }
            Look::Agent(_) if busy_too => None,
            Look::Agent(reading) if reading.is_running() => Some("its agent is working".into()),
            Look::Agent(reading) => reading.obstacle().map(|obstacle| obstacle.to_string()),
            Look::Foreign(kind) => Some(format!("{kind} runs there")),
            Look::Unreadable(why) => Some(why),
            Look::NoAgent => {
                let at_shell = sys::poll(1000, 20, || {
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

#[cfg(test)]
mod tests {
    use super::at_empty_prompt;

    #[test]
    fn only_an_empty_prompt_is_one() {
        for empty in [
            "done\nme@pc:~/x$ ",
            "me@mac x % ",
            "me@pc ~/x (main)> ",
            "~/x on main\n❯",
            "❯\u{a0}Killed\nme@pc:/x# ─────\n  ⏵⏵ accept edits on",
        ] {
            assert!(at_empty_prompt(empty), "{empty}");
        }
        for other in [
            "$ \n$ rm -rf",
            "$ echo a > ",
            "me@pc:/x# git st────\n  ⏵⏵ accept edits on",
            "Receiving objects: 100%\n➜  x rm -rf",
            "$ \nUpdate now? [y/N]",
            "➜  x cat >",
            "$ echo 'a\n> ",
            "Update now? [y/N]",
            "",
        ] {
            assert!(!at_empty_prompt(other), "{other}");
        }
    }
}
