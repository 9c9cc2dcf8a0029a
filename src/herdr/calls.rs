//! The calls of `Panes`, as herdr's socket takes them.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use super::{AgentPane, Foreground, Herdr, Pane, Panes, Reply, found};

impl Panes for Herdr {
    fn agents(&self) -> Reply<Vec<AgentPane>> {
        self.call("agent.list", json!({}), "/agents")
    }

    fn panes(&self) -> Reply<Vec<Pane>> {
        self.call("pane.list", json!({}), "/panes")
    }

    fn foreground(&self, pane: &str) -> Reply<Foreground> {
        found(self.call("pane.process_info", json!({"pane_id": pane}), "/process_info"))
            .map(Option::unwrap_or_default)
    }

    fn screen(&self, pane: &str) -> Reply<String> {
        self.call(
            "pane.read",
            json!({"pane_id": pane, "source": "visible", "format": "ansi", "strip_ansi": false}),
            "/read/text",
        )
    }

    fn recent(&self, pane: &str) -> Reply<String> {
        self.call(
            "pane.read",
            json!({"pane_id": pane, "source": "recent_unwrapped", "lines": 80}),
            "/read/text",
        )
    }

    fn status_rule(&self, pane: &str) -> Option<String> {
        self.call("agent.explain", json!({"target": pane}), "/explain/matched_rule/id").ok()
    }

    fn create_workspace(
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

    fn workspaces_labelled(&self, label: &str) -> Reply<Vec<String>> {
        let all = self.workspaces()?.into_iter();
        Ok(all.filter(|one| one.label == label).map(|one| one.id).collect())
    }

    fn create_tab(&self, workspace: &str, cwd: &Path, env: &BTreeMap<&str, String>) -> Reply<Pane> {
        self.call(
            "tab.create",
            json!({"workspace_id": workspace, "cwd": cwd, "env": env, "focus": false}),
            "/root_pane",
        )
    }

    fn close_pane(&self, pane: &str) -> Reply<()> {
        found(self.tell("pane.close", json!({"pane_id": pane}))).map(drop)
    }

    fn start_agent(&self, pane: &str, kind: &str, name: &str, args: &[String]) -> Reply<()> {
        self.tell("agent.start", json!({"pane_id": pane, "kind": kind, "name": name, "args": args}))
    }

    fn rename_agent(&self, pane: &str, name: &str) -> Reply<()> {
        self.tell("agent.rename", json!({"target": pane, "name": name}))
    }

    fn paste(&self, pane: &str, text: &str) -> Reply<()> {
        self.tell("pane.send_input", json!({"pane_id": pane, "text": text}))
    }

    fn press_enter(&self, pane: &str) -> Reply<()> {
        self.tell("pane.send_keys", json!({"pane_id": pane, "keys": ["enter"]}))
    }
}
