//! The fake herdr's workspaces, and its answer to each method.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::pane::Pane;
use super::{Shared, env_of, merged};
use crate::support::scratch::main_checkout;
use crate::support::{items, text};

type Outcome<T = Value> = Result<T, Value>;

#[derive(Default)]
pub struct Herdr {
    pub panes: Vec<Pane>,
    workspaces: Vec<Workspace>,
    opened: usize,
    focused: String,
    state_changes: u64,
}

struct Workspace {
    id: String,
    label: String,
    cwd: PathBuf,
    tabs: usize,
    worktree: Value,
    tokens: Value,
}

pub fn error(code: &str, message: impl Into<String>) -> Value {
    json!({ "code": code, "message": message.into() })
}

fn field<'a>(params: &'a Value, name: &str) -> Outcome<&'a str> {
    params[name]
        .as_str()
        .ok_or_else(|| error("invalid_request", format!("invalid request: missing field `{name}`")))
}

impl Herdr {
    /// Looks at every pane, as herdr does many times a second.
    pub fn refresh(&mut self, shared: &Shared) {
        self.panes.retain_mut(|pane| pane.run_shell(shared));
        for pane in &mut self.panes {
            pane.watch_agent(shared, pane.workspace == self.focused, &mut self.state_changes);
        }
        self.workspaces
            .retain(|workspace| self.panes.iter().any(|pane| pane.workspace == workspace.id));
    }

    pub fn restore(&mut self, shared: &Shared) {
        self.state_changes = 0;
        self.workspaces.iter_mut().for_each(|workspace| workspace.tokens = Value::Null);
        self.panes.iter_mut().for_each(|pane| pane.restore(shared));
    }

    pub fn call(&mut self, shared: &Shared, method: &str, params: &Value) -> Outcome {
        self.refresh(shared);
        let ok = json!({ "type": "ok" });
        Ok(match method {
            "ping" => {
                let (version, protocol) =
                    if shared.faults().newer_version { ("1.4.0", 31) } else { ("0.8.2", 20) };
                json!({ "type": "pong", "version": version, "protocol": protocol, "capabilities": { "live_handoff": true } })
            }
            "notification.show" => {
                field(params, "title")?;
                json!({ "type": "notification_show", "shown": false, "reason": "disabled" })
            }
            "agent.list" => {
                let agents = self.panes.iter().filter(|pane| pane.is_agent());
                let agents: Vec<_> =
                    agents.map(|pane| pane.agent_info(shared, &self.focused)).collect();
                json!({ "type": "agent_list", "agents": agents })
            }
            "agent.get" | "agent.focus" | "agent.rename" => {
                let at = self.agent(params)?;
                match method {
                    "agent.focus" => self.focused = self.panes[at].workspace.clone(),
                    "agent.rename" => self.rename(at, params["name"].as_str())?,
                    _ => {}
                }
                json!({ "type": "agent_info", "agent": self.panes[at].agent_info(shared, &self.focused) })
            }
            "agent.explain" => {
                json!({ "type": "agent_explain", "explain": self.panes[self.agent(params)?].explain(shared) })
            }
            "agent.start" => self.start_agent(shared, params)?,
            "pane.list" => {
                let wanted =
                    params["workspace_id"].as_str().map(|_| self.workspace(params)).transpose()?;
                let panes = self.panes.iter().filter(|pane| {
                    wanted.is_none_or(|at| self.workspaces[at].id == pane.workspace)
                });
                json!({ "type": "pane_list", "panes": panes.map(|pane| pane.info(shared, &self.focused)).collect::<Vec<_>>() })
            }
            "pane.get" => {
                json!({ "type": "pane_info", "pane": self.panes[self.pane(params)?].info(shared, &self.focused) })
            }
            "pane.read" => {
                field(params, "source")?;
                json!({ "type": "pane_read", "read": self.panes[self.terminal(params)?].read(shared, params) })
            }
            "pane.process_info" => {
                json!({ "type": "pane_process_info", "process_info": self.panes[self.terminal(params)?].process_info() })
            }
            "pane.send_input" | "pane.send_text" | "pane.send_keys" => {
                let at = self.terminal(params)?;
                let keys = items(&params["keys"])
                    .iter()
                    .map(|key| known_key(text(key)))
                    .collect::<Outcome<Vec<_>>>()?;
                self.panes[at].input(
                    shared,
                    text(&params["text"]),
                    method == "pane.send_input",
                    &keys,
                );
                ok
            }
            "pane.close" => {
                self.panes.remove(self.pane(params)?);
                ok
            }
            "pane.report_metadata" => {
                let at = self.pane(params)?;
                report(&mut self.panes[at].tokens, params)?;
                let labels = &mut self.panes[at].labels;
                let label = params["display_agent"].as_str();
                if label.is_some() || params["clear_display_agent"] == true {
                    labels.retain(|(source, _)| params["source"] != **source);
                }
                labels.extend(label.map(|label| (text(&params["source"]).into(), label.into())));
                ok
            }
            "pane.focus" => {
                let at = self.pane(params)?;
                self.focused = self.panes[at].workspace.clone();
                json!({ "type": "pane_info", "pane": self.panes[at].info(shared, &self.focused) })
            }
            "workspace.rename" => {
                let at = self.workspace(params)?;
                self.workspaces[at].label = text(&params["label"]).into();
                json!({ "type": "workspace_info", "workspace": self.workspace_info(at) })
            }
            "workspace.report_metadata" => {
                let at = self.workspace(params)?;
                report(&mut self.workspaces[at].tokens, params)?;
                ok
            }
            "workspace.list" => {
                let all: Vec<_> =
                    (0..self.workspaces.len()).map(|at| self.workspace_info(at)).collect();
                json!({ "type": "workspace_list", "workspaces": all })
            }
            "workspace.create" => {
                let at = self.open(
                    shared,
                    params["cwd"].as_str().map_or(&shared.home, Path::new),
                    params,
                );
                merged(self.layout(shared, at, 0), json!({ "type": "workspace_created" }))
            }
            "workspace.close" => {
                self.close(self.workspace(params)?);
                ok
            }
            "tab.create" => {
                let at = self
                    .workspace(&merged(json!({ "workspace_id": self.focused }), params.clone()))?;
                let cwd =
                    params["cwd"].as_str().map_or(self.workspaces[at].cwd.clone(), PathBuf::from);
                self.add_tab(shared, at, &cwd, params);
                let last = self.panes_of(at).count() - 1;
                merged(
                    self.layout(shared, at, last),
                    json!({ "type": "tab_created", "workspace": null }),
                )
            }
            "worktree.open" => self.open_worktree(shared, params)?,
            _ => {
                return Err(error(
                    "invalid_request",
                    format!("invalid request: unknown variant `{method}`"),
                ));
            }
        })
    }

    fn pane(&self, params: &Value) -> Outcome<usize> {
        let id = field(params, "pane_id")?;
        self.panes
            .iter()
            .position(|pane| pane.id == id)
            .ok_or_else(|| error("pane_not_found", format!("pane {id} not found")))
    }

    fn terminal(&self, params: &Value) -> Outcome<usize> {
        let at = self.pane(params)?;
        self.panes[at]
            .has_terminal()
            .then_some(at)
            .ok_or_else(|| error("pane_not_found", "pane not found"))
    }

    fn agent(&self, params: &Value) -> Outcome<usize> {
        let target = field(params, "target")?;
        let is_target = |pane: &Pane| {
            pane.is_agent() && (pane.id == target || pane.name.as_deref() == Some(target))
        };
        self.panes
            .iter()
            .position(is_target)
            .ok_or_else(|| error("agent_not_found", format!("agent target {target} not found")))
    }

    fn workspace(&self, params: &Value) -> Outcome<usize> {
        let id = field(params, "workspace_id")?;
        let found = self.workspaces.iter().position(|workspace| workspace.id == id);
        found.ok_or_else(|| error("workspace_not_found", format!("workspace {id} not found")))
    }

    fn panes_of(&self, at: usize) -> impl Iterator<Item = &Pane> {
        self.panes.iter().filter(move |pane| pane.workspace == self.workspaces[at].id)
    }

    fn check_name(&self, name: &str, except: Option<usize>) -> Outcome<()> {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
        if !name.starts_with(|c: char| c.is_ascii_lowercase())
            || name.len() > 32
            || !name.chars().all(allowed)
        {
            return Err(error(
                "invalid_agent_name",
                "agent name must start with a lowercase letter",
            ));
        }
        match self.panes.iter().position(|pane| pane.name.as_deref() == Some(name)) {
            Some(at) if Some(at) != except => {
                Err(error("agent_name_taken", format!("agent name {name} is already used")))
            }
            _ => Ok(()),
        }
    }

    fn rename(&mut self, at: usize, name: Option<&str>) -> Outcome<()> {
        name.map(|name| self.check_name(name, Some(at))).transpose()?;
        if self.panes[at].is_pending() {
            return Err(error(
                "agent_launch_pending",
                "agent name cannot change while startup is pending",
            ));
        }
        self.panes[at].name = name.map(str::to_owned);
        Ok(())
    }

    fn start_agent(&mut self, shared: &Shared, params: &Value) -> Outcome {
        let (name, kind, id) =
            (field(params, "name")?, field(params, "kind")?, field(params, "pane_id")?);
        self.check_name(name, None)?;
        let argv: Vec<_> =
            [kind].into_iter().chain(items(&params["args"]).iter().map(text)).collect();
        if argv.concat().contains(char::is_control) {
            return Err(error(
                "invalid_agent_argument",
                "agent arguments cannot be encoded safely for the target shell",
            ));
        }
        let at = self.pane(params).map_err(|_| {
            error("agent_pane_not_found", format!("agent target pane {id} not found"))
        })?;
        let pane = &mut self.panes[at];
        if !pane.is_free() {
            return Err(error(
                "agent_pane_busy",
                format!("agent target pane {id} is not an available shell"),
            ));
        }
        let timeout = params["timeout_ms"].as_u64().unwrap_or(30_000);
        if !(3001..=300_000).contains(&timeout) {
            return Err(error(
                "invalid_agent_timeout",
                "agent start timeout must be greater than 3000ms and at most 300000ms",
            ));
        }
        pane.launch(shared, name, &argv, Duration::from_millis(timeout));
        Ok(
            json!({ "type": "agent_started", "agent": pane.agent_info(shared, &self.focused), "argv": argv }),
        )
    }

    fn open(&mut self, shared: &Shared, cwd: &Path, params: &Value) -> usize {
        self.opened += 1;
        let id = format!("w{}", self.opened);
        if params["focus"] == true || self.workspaces.is_empty() {
            self.focused = id.clone();
        }
        let label = params["label"].as_str().map_or_else(|| folder_name(cwd), str::to_owned);
        self.workspaces.push(Workspace {
            id,
            label,
            cwd: cwd.into(),
            tabs: 0,
            worktree: Value::Null,
            tokens: Value::Null,
        });
        let at = self.workspaces.len() - 1;
        self.add_tab(shared, at, cwd, params);
        at
    }

    fn add_tab(&mut self, shared: &Shared, at: usize, cwd: &Path, params: &Value) {
        let workspace = &mut self.workspaces[at];
        workspace.tabs += 1;
        self.panes.push(Pane::new(
            shared,
            &workspace.id,
            workspace.tabs,
            cwd,
            env_of(&params["env"]),
        ));
    }

    /// Closing a repository's own workspace takes those of its worktrees with it.
    fn close(&mut self, at: usize) {
        let closed = &self.workspaces[at];
        let is_parent = closed.worktree["is_linked_worktree"] == false;
        for workspace in &self.workspaces {
            if workspace.id == closed.id
                || is_parent && workspace.worktree["repo_key"] == closed.worktree["repo_key"]
            {
                self.panes.retain(|pane| pane.workspace != workspace.id);
            }
        }
    }

    fn open_worktree(&mut self, shared: &Shared, params: &Value) -> Outcome {
        let source = match params["cwd"].as_str() {
            Some(cwd) => PathBuf::from(cwd),
            None => self.workspaces[self.workspace(params)?].cwd.clone(),
        };
        let repo = main_checkout(&shared.env, &source)
            .ok_or_else(|| error("not_git_worktree", "not in a Git work tree"))?;
        let path = Path::new(field(params, "path")?).canonicalize().unwrap_or_default();
        if !path.join(".git").exists() || main_checkout(&shared.env, &path).as_ref() != Some(&repo)
        {
            return Err(error("worktree_not_found", "worktree path not found"));
        }
        self.adopt(shared, &repo, &repo, &json!({}));
        let (at, already_open) =
            self.adopt(shared, &repo, &path, &merged(params.clone(), json!({ "env": null })));
        let worktree = json!({
            "path": path, "label": folder_name(&repo), "open_workspace_id": self.workspaces[at].id,
            "is_bare": false, "is_detached": false, "is_prunable": false, "is_linked_worktree": path != repo,
        });
        let opened = json!({ "type": "worktree_opened", "worktree": worktree, "already_open": already_open });
        Ok(merged(self.layout(shared, at, 0), opened))
    }

    /// Finds or opens the workspace of a checkout, and groups it under the repository.
    fn adopt(
        &mut self,
        shared: &Shared,
        repo: &Path,
        checkout: &Path,
        params: &Value,
    ) -> (usize, bool) {
        let found = (0..self.workspaces.len())
            .find(|&at| self.panes_of(at).next().is_some_and(|pane| pane.cwd == checkout));
        let at = found.unwrap_or_else(|| self.open(shared, checkout, params));
        self.workspaces[at].worktree = json!({
            "repo_key": repo.join(".git"), "repo_name": folder_name(repo), "repo_root": repo,
            "checkout_path": checkout, "is_linked_worktree": checkout != repo,
        });
        (at, found.is_some())
    }

    fn workspace_info(&self, at: usize) -> Value {
        let Workspace { id, label, worktree, tokens, .. } = &self.workspaces[at];
        let (first, count) = (self.panes_of(at).next().unwrap(), self.panes_of(at).count());
        let info = json!({
            "workspace_id": id, "number": at + 1, "label": label, "focused": *id == self.focused,
            "pane_count": count, "tab_count": count, "active_tab_id": first.tab, "agent_status": first.status,
        });
        merged(info, json!({ "worktree": worktree, "tokens": tokens }))
    }

    /// A workspace with one of its tabs and that tab's only pane.
    fn layout(&self, shared: &Shared, at: usize, tab: usize) -> Value {
        let pane = self.panes_of(at).nth(tab).unwrap();
        let info = pane.info(shared, &self.focused);
        let tab = json!({
            "tab_id": pane.tab, "workspace_id": pane.workspace, "number": tab + 1, "label": (tab + 1).to_string(),
            "focused": info["focused"], "pane_count": 1, "agent_status": pane.status,
        });
        json!({ "workspace": self.workspace_info(at), "tab": tab, "root_pane": info })
    }
}

fn folder_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn known_key(key: &str) -> Outcome<&str> {
    let named = ["enter", "esc", "tab", "space", "backspace", "up", "down", "left", "right"];
    let bare = key.trim_start_matches("ctrl+").trim_start_matches("shift+");
    if named.contains(&bare) || bare.chars().count() == 1 {
        Ok(key)
    } else {
        Err(error("invalid_key", format!("unsupported key {key}")))
    }
}

fn report(tokens: &mut Value, params: &Value) -> Outcome<()> {
    field(params, "source")?;
    let all = merged(merged(json!({}), tokens.take()), params["tokens"].clone());
    *tokens = if all == json!({}) { Value::Null } else { all };
    Ok(())
}
