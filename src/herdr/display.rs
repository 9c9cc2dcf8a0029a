//! What herdr shows to a person, and where it takes them. No decision hangs on any of it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use super::{Herdr, Pane, Reply};

/// A pane with its metadata, all of which a restart of herdr forgets.
#[derive(Clone, Debug, Deserialize)]
pub struct Shown {
    #[serde(flatten)]
    pub pane: Pane,
    /// The sidebar lists only the panes that hold an agent.
    pub agent: Option<String>,
    pub display_agent: Option<String>,
    #[serde(default)]
    pub tokens: BTreeMap<String, String>,
    #[serde(default)]
    pub focused: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Workspace {
    #[serde(rename = "workspace_id")]
    pub id: String,
    pub label: String,
}

impl Herdr {
    pub fn shown(&self) -> Reply<Vec<Shown>> {
        self.call("pane.list", json!({}), "/panes")
    }

    pub fn workspaces(&self) -> Reply<Vec<Workspace>> {
        self.call("workspace.list", json!({}), "/workspaces")
    }

    /// `label` stands where the sidebar has the agent's name; a user's own layout can place the tokens. `None` removes.
    pub fn show_on_pane(
        &self,
        pane: &str,
        source: &str,
        label: Option<&str>,
        tokens: &BTreeMap<&str, Option<String>>,
    ) -> Reply<()> {
        let params = json!({
            "pane_id": pane, "source": source, "tokens": tokens,
            "display_agent": label, "clear_display_agent": label.is_none(),
        });
        self.tell("pane.report_metadata", params)
    }

    /// Shows the workspace that is open at `worktree` under its repository.
    pub fn group(&self, repository: &Path, worktree: &Path) -> Reply<()> {
        self.tell("worktree.open", json!({"cwd": repository, "path": worktree, "focus": false}))
    }

    /// A toast, which most users have turned off.
    pub fn notify(&self, title: &str, body: &str) -> Reply<()> {
        self.tell("notification.show", json!({"title": title, "body": body, "sound": "request"}))
    }

    /// Shows a label for the pane in the sidebar, where the agent's name is by default. `None` removes it.
    pub fn label_pane(&self, pane: &str, source: &str, label: Option<&str>) -> Reply<()> {
        self.show_on_pane(pane, source, label, &BTreeMap::new())
    }

    pub fn rename_workspace(&self, workspace: &str, label: &str) -> Reply<()> {
        self.tell("workspace.rename", json!({"workspace_id": workspace, "label": label}))
    }

    pub fn focus(&self, pane: &str) -> Reply<()> {
        self.tell("pane.focus", json!({"pane_id": pane}))
    }

    pub fn link_plugin(&self, folder: &Path) -> Reply<()> {
        self.tell("plugin.link", json!({"path": folder, "enabled": true}))
    }

    pub fn open_plugin_pane(&self, plugin: &str, entrypoint: &str) -> Reply<()> {
        let params = json!({"plugin_id": plugin, "entrypoint": entrypoint, "focus": true});
        self.tell("plugin.pane.open", params)
    }
}
