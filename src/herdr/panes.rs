//! The calls on which starting and typing rest, and the parts of their replies that herdlane reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Reply;

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Pane {
    #[serde(rename = "pane_id")]
    pub id: String,
    #[serde(rename = "workspace_id")]
    pub workspace: String,
    /// Changes when herdr restarts; the pane's id does not.
    #[serde(rename = "terminal_id")]
    pub terminal: String,
    pub cwd: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct AgentPane {
    #[serde(flatten)]
    pub pane: Pane,
    pub name: Option<String>,
    /// `None` while a launch is pending.
    #[serde(rename = "agent")]
    pub kind: Option<String>,
    #[serde(rename = "agent_status")]
    pub status: String,
    pub agent_session: Option<Session>,
    #[serde(default)]
    pub launch_pending: bool,
    #[serde(default)]
    pub state_change_seq: u64,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Session {
    pub value: String,
}

impl AgentPane {
    pub fn session(&self) -> Option<&str> {
        self.agent_session
            .as_ref()
            .map(|session| session.value.as_str())
            .filter(|id| !id.is_empty())
    }
}

/// What reads a pane's keys.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Foreground {
    pub shell_pid: Option<i32>,
    #[serde(default)]
    pub foreground_processes: Vec<Process>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Process {
    pub pid: i32,
    pub name: String,
    pub argv: Option<Vec<String>>,
}

impl Foreground {
    /// After a restart with no client attached, herdr gives an agent's pane none until all other panes fall silent.
    pub fn has_terminal(&self) -> bool {
        self.shell_pid.is_some() || !self.foreground_processes.is_empty()
    }

    pub fn is_shell(&self) -> bool {
        self.foreground_processes.iter().all(|process| Some(process.pid) == self.shell_pid)
    }

    /// The processes that are `program`, or an interpreter running it.
    pub fn running(&self, program: &str) -> Vec<i32> {
        let names = |word: &String| {
            word.split('/').any(|part| part.split(['.', '-']).next() == Some(program))
        };
        let is_it = |process: &&Process| {
            names(&process.name) || process.argv.iter().flatten().take(2).any(names)
        };
        self.foreground_processes.iter().filter(is_it).map(|process| process.pid).collect()
    }
}

/// One herdr, or a simulation of it.
pub trait Panes {
    fn agents(&self) -> Reply<Vec<AgentPane>>;

    fn is_down(&self) -> bool {
        self.agents().is_err()
    }

    fn agent(&self, pane: &str) -> Reply<Option<AgentPane>> {
        Ok(self.agents()?.into_iter().find(|agent| agent.pane.id == pane))
    }

    fn panes(&self) -> Reply<Vec<Pane>>;

    fn foreground(&self, pane: &str) -> Reply<Foreground>;

    /// The visible screen with its styles, which alone tell a draft from a placeholder.
    fn screen(&self, pane: &str) -> Reply<String>;

    /// The pane's last lines as plain text, with wrapped lines joined.
    fn recent(&self, pane: &str) -> Reply<String>;

    /// The name of the detection rule behind herdr's status.
    fn status_rule(&self, pane: &str) -> Option<String>;

    fn create_workspace(
        &self,
        cwd: &Path,
        label: &str,
        env: &BTreeMap<&str, String>,
    ) -> Reply<Pane>;

    /// The ids of the workspaces that carry this label.
    fn workspaces_labelled(&self, label: &str) -> Reply<Vec<String>>;

    fn create_tab(&self, workspace: &str, cwd: &Path, env: &BTreeMap<&str, String>) -> Reply<Pane>;

    /// A workspace goes with its last pane.
    fn close_pane(&self, pane: &str) -> Reply<()>;

    /// Types the agent's command into the pane's shell and returns at once, whatever comes of it.
    fn start_agent(&self, pane: &str, kind: &str, name: &str, args: &[String]) -> Reply<()>;

    fn rename_agent(&self, pane: &str, name: &str) -> Reply<()>;

    /// A bracketed paste. herdr does not check what is on the screen; `pane::keyboard` does.
    fn paste(&self, pane: &str, text: &str) -> Reply<()>;

    fn press_enter(&self, pane: &str) -> Reply<()>;
}
