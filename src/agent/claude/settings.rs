//! What Claude Code's own files say of a project, before any agent starts.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::{Context, Result};

/// An administrator's settings, which outrank every flag.
const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

/// A missing or blank file reads as null.
fn read(path: &Path) -> Result<Value> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        read => read.context(path.display())?,
    };
    match encoding_rs::UTF_8.decode(&bytes).0.trim() {
        "" => Ok(Value::Null),
        text => serde_json::from_str(text).context(path.display()),
    }
}

pub struct Settings {
    /// The settings files that count.
    settings: Vec<(PathBuf, Value)>,
    /// What Claude Code remembers of the project.
    project: Value,
    servers: Value,
}

impl Settings {
    /// `project`: the main worktree. A trusted folder above it does not count.
    pub fn read(home: &Path, state: &Path, project: Option<&Path>) -> Result<Self> {
        let own = [".claude/settings.json", ".claude/settings.local.json"];
        let own = own.into_iter().filter_map(|name| Some(project?.join(name)));
        let files = [home.join("settings.json"), MANAGED.into()].into_iter().chain(own);
        let mut setup = Self {
            settings: files.map(|file| Ok((file.clone(), read(&file)?))).collect::<Result<_>>()?,
            project: Value::Null,
            servers: Value::Null,
        };
        if let Some(project) = project {
            setup.project = read(state)?["projects"][&*project.to_string_lossy()].clone();
            setup.servers = read(&project.join(".mcp.json"))?["mcpServers"].clone();
        }
        Ok(setup)
    }

    pub fn is_trusted(&self) -> bool {
        self.project["hasTrustDialogAccepted"] == true
    }

    /// The hook that tells herdr which chat a pane shows.
    pub fn reports_to_herdr(&self) -> bool {
        let hooks = self.settings.iter().map(|(_, settings)| &settings["hooks"]["SessionStart"]);
        hooks.map(Value::to_string).any(|hooks| hooks.contains("herdr-agent-state"))
    }

    /// The servers of `.mcp.json` that Claude Code would ask about. `given`: the lanes' `--settings`.
    pub fn unanswered_servers(&self, given: &Value) -> Vec<&str> {
        let all = || self.settings.iter().map(|file| &file.1).chain([&self.project, given]);
        let answers = |settings: &Value, name: &str| {
            let lists = ["enabledMcpjsonServers", "disabledMcpjsonServers"].into_iter();
            settings["enableAllProjectMcpServers"] == true
                || lists.filter_map(|list| settings[list].as_array()).flatten().any(|it| it == name)
        };
        let names = self.servers.as_object().into_iter().flat_map(|servers| servers.keys());
        names.map(String::as_str).filter(|name| !all().any(|it| answers(it, name))).collect()
    }

    /// The files that set PORT, and whether each outranks a lane's `--settings`.
    pub fn ports(&self) -> impl Iterator<Item = (&Path, bool)> {
        let setting = self.settings.iter().filter(|file| !file.1["env"]["PORT"].is_null());
        setting.map(|(file, _)| (file.as_path(), file.as_os_str() == MANAGED))
    }
}
