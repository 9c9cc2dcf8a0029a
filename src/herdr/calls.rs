//! The calls that herdlane makes, and the parts of their replies that it reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::{Herdr, Reply, found};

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
pub struct Agent {
    #[serde(flatten)]
    pub pane: Pane,
    pub name: Option<String>,
    /// `None` while a launch is pending.
    #[serde(rename = "agent")]
    pub kind: Option<String>,
    #[serde(rename = "agent_status")]
    pub status: String,
    agent_session: Option<Session>,
    #[serde(default)]
    pub launch_pending: bool,
    #[serde(default)]
    pub state_change_seq: u64,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Session {
    value: String,
}

impl Agent {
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
    shell_pid: Option<i32>,
    #[serde(default)]
    foreground_processes: Vec<Process>,
}

#[derive(Clone, Debug, Deserialize)]
struct Process {
    pid: i32,
    name: String,
    argv: Option<Vec<String>>,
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

impl Herdr {
    pub fn agents(&self) -> Reply<Vec<Agent>> {
        self.call("agent.list", json!({}), "/agents")
    }

    pub fn is_down(&self) -> bool {
        self.agents().is_err()
    }

    pub fn agent(&self, pane: &str) -> Reply<Option<Agent>> {
        Ok(self.agents()?.into_iter().find(|agent| agent.pane.id == pane))
    }

    pub fn panes(&self) -> Reply<Vec<Pane>> {
        self.call("pane.list", json!({}), "/panes")
    }

    pub fn foreground(&self, pane: &str) -> Reply<Foreground> {
        found(self.call("pane.process_info", json!({"pane_id": pane}), "/process_info"))
            .map(Option::unwrap_or_default)
    }

    /// The visible screen with its styles, which alone tell a draft from a placeholder.
    pub fn screen(&self, pane: &str) -> Reply<String> {
        self.call(
            "pane.read",
            json!({"pane_id": pane, "source": "visible", "format": "ansi", "strip_ansi": false}),
            "/read/text",
        )
    }

    /// The pane's last lines as plain text, with wrapped lines joined.
    pub fn recent(&self, pane: &str) -> Reply<String> {
        self.call(
            "pane.read",
            json!({"pane_id": pane, "source": "recent_unwrapped", "lines": 80}),
            "/read/text",
        )
    }

    /// The name of the detection rule behind herdr's status.
    pub fn status_rule(&self, pane: &str) -> Option<String> {
        self.call("agent.explain", json!({"target": pane}), "/explain/matched_rule/id").ok()
    }

    pub fn create_workspace(
        &self,
        cwd: &Path,
        label: &str,
        env: &BTreeMap<&str, String>,
    ) -> Reply<Pane> {
        self.call(
            "workspace.create",
            json!({"cwd": cwd, "label": label, "env": env, "focus": false}),
            "/root_pane",
        )
    }

    /// The ids of the workspaces that carry this label.
    pub fn workspaces_labelled(&self, label: &str) -> Reply<Vec<String>> {
        let all = self.workspaces()?.into_iter();
        Ok(all.filter(|one| one.label == label).map(|one| one.id).collect())
    }

    pub fn create_tab(
        &self,
        workspace: &str,
        cwd: &Path,
        env: &BTreeMap<&str, String>,
    ) -> Reply<Pane> {
        self.call(
            "tab.create",
            json!({"workspace_id": workspace, "cwd": cwd, "env": env, "focus": false}),
            "/root_pane",
        )
    }

    /// Shows the workspace that is open at `worktree` under its repository.
    pub fn group(&self, repository: &Path, worktree: &Path) -> Reply<()> {
        self.tell("worktree.open", json!({"cwd": repository, "path": worktree, "focus": false}))
    }

    /// A workspace goes with its last pane.
    pub fn close_pane(&self, pane: &str) -> Reply<()> {
        found(self.tell("pane.close", json!({"pane_id": pane}))).map(drop)
    }

    /// Types the agent's command into the pane's shell and returns at once, whatever comes of it.
    pub fn start_agent(&self, pane: &str, kind: &str, name: &str, args: &[String]) -> Reply<()> {
        self.tell("agent.start", json!({"pane_id": pane, "kind": kind, "name": name, "args": args}))
    }

    pub fn rename_agent(&self, pane: &str, name: &str) -> Reply<()> {
        self.tell("agent.rename", json!({"target": pane, "name": name}))
    }

    /// A bracketed paste. herdr does not check what is on the screen; `ops::keyboard` does.
    pub fn paste(&self, pane: &str, text: &str) -> Reply<()> {
        self.tell("pane.send_input", json!({"pane_id": pane, "text": text}))
    }

    pub fn press_enter(&self, pane: &str) -> Reply<()> {
        self.tell("pane.send_keys", json!({"pane_id": pane, "keys": ["enter"]}))
    }

    /// A toast, which most users have turned off.
    pub fn notify(&self, title: &str, body: &str) -> Reply<()> {
        self.tell("notification.show", json!({"title": title, "body": body, "sound": "request"}))
    }

    /// Shows a label for the pane in the sidebar, where the agent's name is by default. `None` removes it.
    pub fn label_pane(&self, pane: &str, source: &str, label: Option<&str>) -> Reply<()> {
        self.show_on_pane(pane, source, label, &BTreeMap::new())
    }
}
