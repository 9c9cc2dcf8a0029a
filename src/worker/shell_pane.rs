//! Finding or opening a pane whose shell a worker's command may be typed into.

use std::collections::BTreeMap;
use std::path::Path;

use super::access::LaneAccess;
use crate::error::Result;
use crate::herdr::{Pane, Panes};
use crate::lane::{Lane, OwnPane};
use crate::pane::Machine;
use crate::pane::lane::is_ours;
use crate::sys::poll_by;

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
    machine: &dyn Machine,
    access: &dyn LaneAccess,
    socket: &Path,
    vacated: bool,
) -> Result<Pane> {
    let (herdr, lane) = (&*machine.panes(socket), &access.lane()?);
    let is_here = lane.socket.as_deref() == Some(socket);
    let env: BTreeMap<_, _> =
        lane.port.map(|port| ("PORT", port.to_string())).into_iter().collect();
    let interrupted = is_here && lane.panes.is_empty();
    let panes = if is_here { herdr.panes()? } else { Vec::new() };
    let current =
        lane.panes.iter().rev().find_map(|own| panes.iter().find(|pane| is_ours(lane, own, pane)));
    let pane = match current {
        Some(pane) if is_reusable(machine, herdr, lane, pane, vacated)? => pane.clone(),
        Some(old) => {
            let pane = herdr.create_tab(&old.workspace, &lane.worktree, &env)?;
            // herdr would later resume the same chat there.
            if !herdr.foreground(&old.id)?.has_terminal() {
                herdr.close_pane(&old.id)?;
            }
            pane
        }
        None => {
            access.change_lane(&|lane| {
                (lane.socket, lane.panes) = (Some(socket.into()), Vec::new())
            })?;
            let labelled =
                if interrupted { herdr.workspaces_labelled(&lane.name)? } else { Vec::new() };
            let made_before_a_crash = |pane: &&Pane| {
                labelled.contains(&pane.workspace)
                    && pane.cwd.as_ref() == Some(&lane.worktree)
                    && Some(&*pane.id) != machine.own_pane()
            };
            match panes.iter().find(made_before_a_crash) {
                Some(pane) => pane.clone(),
                None => herdr.create_workspace(&lane.worktree, &lane.name, &env)?,
            }
        }
    };
    access.change_lane(&|lane| {
        lane.panes.retain(|own| own.id != pane.id);
        lane.panes.push(OwnPane { id: pane.id.clone(), terminal: pane.terminal.clone() });
    })?;
    Ok(pane)
}

/// A person may have typed into a shell that has been standing; then it is left to them.
fn is_reusable(
    machine: &dyn Machine,
    herdr: &dyn Panes,
    lane: &Lane,
    pane: &Pane,
    vacated: bool,
) -> Result<bool> {
    let ready = || -> Result<_> {
        let free = herdr.foreground(&pane.id)?.is_shell() && herdr.agent(&pane.id)?.is_none();
        Ok((free && (vacated || at_empty_prompt(&herdr.recent(&pane.id)?))).then_some(()))
    };
    Ok(lane.launch.is_none()
        || poll_by(machine, if vacated { 3000 } else { 400 }, 15, ready)?.is_some())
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
