//! Reading the environment.

use std::env;
use std::io::IsTerminal;
use std::path::PathBuf;

use crate::agent::Agents;
use crate::error::{Context, Result};
use crate::repo::Env;
use crate::view::Style;

fn text(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(Into::into)
}

pub fn read() -> Result<Env> {
    let home = env::home_dir().unwrap_or_else(env::temp_dir);
    let herdr = path("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("herdr");
    let session = text("HERDR_SESSION")
        .filter(|name| name != "default")
        .map_or(herdr.clone(), |name| herdr.join("sessions").join(name));
    let cwd = env::current_dir().context("the current folder is gone")?;
    Ok(Env {
        exe: env::current_exe()?,
        path: path("PATH").map(|path| env::split_paths(&path).collect()).unwrap_or_default(),
        machine_state: path("XDG_STATE_HOME")
            .unwrap_or_else(|| home.join(".local/state"))
            .join("herdlane"),
        agents: Agents::new(&home, &text),
        herdr_config: path("HERDR_CONFIG_PATH").unwrap_or_else(|| herdr.join("config.toml")),

        socket: cwd.join(path("HERDR_SOCKET_PATH").unwrap_or_else(|| session.join("herdr.sock"))),
        pane: text("HERDR_PANE_ID"),
        session: Agents::session(&text),
        worker_of: text("HERDLANE_LANE"),
        cwd,
        home,
    })
}

pub fn log_level() -> Option<String> {
    text("HERDLANE_LOG")
}

pub fn style() -> Style {
    let width = text("COLUMNS")
        .and_then(|columns| columns.parse().ok())
        .or_else(|| comfy_table::Table::new().width());
    let colour = std::io::stdout().is_terminal()
        && text("NO_COLOR").is_none()
        && text("TERM").as_deref() != Some("dumb");
    Style { width: width.filter(|&width| width > 0), colour }
}

/// For a plugin's command: the folder of the pane that the user looks at.
pub fn folder_in_view() -> Option<PathBuf> {
    let context: serde_json::Value =
        serde_json::from_str(&text("HERDR_PLUGIN_CONTEXT_JSON")?).ok()?;
    ["focused_pane_cwd", "workspace_cwd"].iter().find_map(|key| Some(context[key].as_str()?.into()))
}
