//! What the fake Claude Code is started with: flags, settings, plugins and skills.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use serde_json::Value;

use super::{env_of, read_json};
use crate::support::scratch::{Env, main_checkout};
use crate::support::text;

#[derive(Parser)]
#[command(name = "claude", args_override_self = true)]
pub struct Flags {
    #[arg(long)]
    pub model: Option<String>,
    #[arg(long)]
    settings: Option<String>,
    #[arg(long)]
    plugin_dir: Vec<PathBuf>,
    #[arg(long, value_parser = ["default", "manual", "acceptEdits", "auto", "plan", "dontAsk", "bypassPermissions"])]
    permission_mode: Option<String>,
    #[arg(long, short)]
    pub resume: Option<String>,
    #[arg(long)]
    pub session_id: Option<String>,
    #[arg(long, short)]
    pub name: Option<String>,
    #[arg(long, short)]
    pub print: bool,
    #[arg(long, value_parser = ["text", "json", "stream-json"], default_value = "text")]
    pub output_format: String,
    #[arg(long, required_if_eq("output_format", "stream-json"))]
    verbose: bool,
    #[arg(long)]
    pub max_budget_usd: Option<f64>,
    #[arg(long, short)]
    pub version: bool,
    #[arg(long)]
    dangerously_skip_permissions: bool,
    /// Like the real flag, it swallows a prompt that follows without `--`.
    #[arg(long = "allowedTools", alias = "allowed-tools", num_args = 1..)]
    pub allowed_tools: Vec<String>,
    #[arg(long = "disallowedTools", num_args = 1..)]
    pub disallowed_tools: Vec<String>,
    #[arg(long)]
    pub tools: Option<String>,
    #[arg(long)]
    setting_sources: Option<String>,
    #[arg(long)]
    strict_mcp_config: bool,
    #[arg(long)]
    agent: Option<String>,
    #[arg(long, alias = "append-system-prompt-file")]
    append_system_prompt: Option<String>,
    #[arg(long)]
    effort: Option<String>,
    pub prompt: Option<String>,
}

impl Flags {
    pub fn read(argv: &[String]) -> Result<Self, String> {
        Self::try_parse_from(argv).map_err(|error| {
            match error.get(clap::error::ContextKind::InvalidArg) {
                Some(flag) if error.kind() == clap::error::ErrorKind::UnknownArgument => {
                    format!("error: unknown option '{flag}'")
                }
                _ => error.to_string(),
            }
        })
    }
}

/// The `hooks` object of one source, and the plugin that it came from.
#[derive(Clone)]
pub struct Hooks {
    pub events: Value,
    pub plugin: Option<PathBuf>,
}

pub struct Skill {
    pub name: String,
    pub folder: PathBuf,
    pub body: String,
    pub hooks: Hooks,
}

pub struct Setup {
    pub flags: Flags,
    pub cwd: PathBuf,
    /// The main checkout, which is what Claude Code asks trust for.
    pub project: PathBuf,
    pub env: Env,
    pub hooks: Vec<Hooks>,
    pub permission_mode: String,
    pub plugins: Vec<PathBuf>,
}

impl Setup {
    pub fn new(flags: Flags, home: &Path, cwd: PathBuf, mut env: Env) -> Result<Self, String> {
        let project = main_checkout(&env, &cwd).unwrap_or_else(|| cwd.clone());
        let local = ".claude/settings.local.json";
        let mut files = vec![
            home.join(".claude/settings.json"),
            cwd.join(".claude/settings.json"),
            cwd.join(local),
            project.join(local),
        ];
        files.dedup();
        if flags.setting_sources.as_deref() == Some("user") {
            files.truncate(1);
        }
        // Lowest precedence first.
        let mut layers: Vec<_> = files.iter().map(|file| read_json(file)).collect();
        if let Some(given) = &flags.settings {
            let settings =
                serde_json::from_str(given).unwrap_or_else(|_| read_json(&cwd.join(given)));
            if !settings.is_object() {
                return Err(format!("Error: Settings file not found: {given}"));
            }
            layers.push(settings);
        }
        env.extend(layers.iter().flat_map(|layer| env_of(&layer["env"])));
        let configured =
            layers.iter().rev().find_map(|layer| layer["permissions"]["defaultMode"].as_str());
        let skipped = flags.dangerously_skip_permissions.then_some("bypassPermissions");
        let permission_mode = skipped
            .or(flags.permission_mode.as_deref())
            .or(configured)
            .unwrap_or("default")
            .to_owned();
        let plugins: Vec<_> = flags.plugin_dir.iter().map(|folder| cwd.join(folder)).collect();
        let mut hooks: Vec<_> = layers
            .iter()
            .map(|layer| Hooks { events: layer["hooks"].clone(), plugin: None })
            .collect();
        for plugin in &plugins {
            hooks.push(Hooks {
                events: read_json(&plugin.join("hooks/hooks.json"))["hooks"].take(),
                plugin: Some(plugin.clone()),
            });
        }
        if layers.iter().any(|layer| layer["disableAllHooks"] == true) {
            hooks.clear();
        }
        Ok(Self { flags, cwd, project, env, hooks, permission_mode, plugins })
    }

    /// The flag's, else that of the agent's definition.
    pub fn model(&self) -> Result<Option<String>, String> {
        let defined = |name: &String| {
            let file = fs::read_to_string(self.cwd.join(format!(".claude/agents/{name}.md")));
            let file = file.map_err(|_| format!("--agent '{name}' not found."))?;
            Ok::<_, String>(file.lines().find_map(|it| Some(it.strip_prefix("model: ")?.into())))
        };
        let defined = self.flags.agent.as_ref().map(defined).transpose()?.flatten();
        Ok(self.flags.model.clone().or(defined))
    }

    /// A project's skill wins the short name over a plugin's.
    pub fn skill(&self, typed: &str) -> Option<Skill> {
        read_skill(typed.into(), self.cwd.join(".claude/skills").join(typed), None).or_else(|| {
            self.plugins.iter().find_map(|plugin| {
                let prefix = format!(
                    "{}:",
                    text(&read_json(&plugin.join(".claude-plugin/plugin.json"))["name"])
                );
                let short = typed.strip_prefix(&prefix).unwrap_or(typed);
                read_skill(
                    format!("{prefix}{short}"),
                    plugin.join("skills").join(short),
                    Some(plugin),
                )
            })
        })
    }
}

fn read_skill(name: String, folder: PathBuf, plugin: Option<&PathBuf>) -> Option<Skill> {
    let source = fs::read_to_string(folder.join("SKILL.md")).ok()?;
    let (front, body) = source
        .strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---\n"))
        .unwrap_or(("", &source));
    let front: Value = serde_yaml::from_str(front).unwrap_or_default();
    let root = plugin.map(|plugin| plugin.to_string_lossy()).unwrap_or_default();
    let body = body.trim_start().replace("${CLAUDE_PLUGIN_ROOT}", &root);
    Some(Skill {
        name,
        folder,
        body,
        hooks: Hooks { events: front["hooks"].clone(), plugin: plugin.cloned() },
    })
}
