//! herdlane as a herdr plugin.

use std::path::PathBuf;

use crate::error::Result;
use crate::herdr::Herdr;
use crate::repo::Env;
use crate::sys::files;
use crate::watcher::sidebar::ALERT;

const MANIFEST: &str = include_str!("../../kit/herdr/herdr-plugin.toml");

/// Returns the plugin's folder.
pub fn install(env: &Env) -> Result<PathBuf> {
    super::preflight::require_herdr(env)?;
    // herdr's server need not have the PATH of the user's shell. A JSON string is a TOML string.
    let program = format!("[{}", serde_json::to_string(&env.exe)?);
    let folder = env.machine_state.join("herdr-plugin");
    files::write(&folder.join("herdr-plugin.toml"), MANIFEST.replace("[\"herdlane\"", &program))?;
    Herdr::at(&env.socket).link_plugin(&folder)?;
    Ok(folder)
}

pub fn open_dashboard(env: &Env) -> Result<()> {
    Ok(Herdr::at(&env.socket).open_plugin_pane("herdlane", "top")?)
}

/// Goes round the marked panes of every repository. What needs a person and has no pane is on the dashboard.
pub fn jump_to_next(env: &Env) -> Result<()> {
    let herdr = Herdr::at(&env.socket);
    let panes = herdr.shown()?;
    let (before, after) = panes.split_at(panes.iter().position(|it| it.focused).unwrap_or(0));
    let mut marked = after.iter().chain(before).filter(|it| it.tokens.contains_key(ALERT));
    match marked.find(|it| !it.focused) {
        Some(next) => Ok(herdr.focus(&next.pane.id)?),
        None => open_dashboard(env),
    }
}
