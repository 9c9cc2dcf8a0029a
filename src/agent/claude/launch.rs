//! Claude Code's flags and settings for a lane.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::hook::EVENTS;
use super::program::PLUGIN;
use crate::agent::setup::{LaneSetup, Setup};
use crate::error::{Context, Error, Result};
use crate::kit;
use crate::sys::{Lock, files};

/// In seconds. Longer than a hook waits for the store, so that it gets to keep its signal for later.
const HOOK_TIMEOUT: u32 = 30;

/// The flags of every run. A lane's settings and skills are files of herdlane's, so they reach it whether or not the kit is committed.
pub fn flags(setup: &Setup, hooks: bool) -> Result<Vec<String>> {
    let mut flags = setup.config.agent.args.clone();
    if let Some(lane) = &setup.lane {
        let (file, users) = (lane.folder.join("settings.json"), users_settings(setup)?);
        files::write(&file, settings(users, &lane.env, hooks.then_some(&lane.hook))?.to_string())?;
        flags = split_settings(&flags).1;
        for (flag, path) in [("--settings", file), ("--plugin-dir", write_plugin(setup, lane)?)] {
            flags.extend([flag.into(), path.to_string_lossy().into()]);
        }
    }
    let mode = setup.config.agent.permission_mode.iter();
    flags.extend(mode.flat_map(|mode| ["--permission-mode".into(), mode.clone()]));
    Ok(flags)
}

/// Returns its folder.
fn write_plugin(setup: &Setup, lane: &LaneSetup) -> Result<PathBuf> {
    let folder = lane.shared.join("plugin");
    let _turn = Lock::wait(&folder.with_extension("lock"))?;
    let manifest = json!({"name": PLUGIN, "version": env!("CARGO_PKG_VERSION"), "description": "Skills for herdlane's lanes"});
    for (path, text) in kit::lane(&setup.config)?
        .into_iter()
        .chain([(".claude-plugin/plugin.json", manifest.to_string())])
    {
        files::write(&folder.join(path), text)?;
    }
    // Claude Code puts a plugin's `bin` on the PATH of its commands.
    let link = folder.join("bin/herdlane");
    if std::fs::read_link(&link).ok().as_ref() != Some(&lane.exe) {
        let _ = std::fs::remove_file(&link);
        files::make_parent(&link).and_then(|_| std::os::unix::fs::symlink(&lane.exe, &link))?;
    }
    Ok(folder)
}

/// The `--settings` among `agent.args`.
pub fn users_settings(setup: &Setup) -> Result<Option<Value>> {
    let read = |given: String| -> Result<_> {
        let is_inline = given.trim_start().starts_with('{');
        let text =
            if is_inline { given } else { std::fs::read_to_string(setup.checkout.join(given))? };
        Ok(serde_json::from_str(&text)?)
    };
    let given = split_settings(&setup.config.agent.args).0;
    given.map(read).transpose().context("cannot read the --settings of agent.args")
}

/// Adds a lane's environment and hooks to the user's own `--settings`, if they gave any.
/// Only `--settings` outranks a PORT in the main checkout's local settings.
fn settings(
    users: Option<Value>,
    env: &BTreeMap<&str, String>,
    hook: Option<&str>,
) -> Result<Value> {
    let mut settings = users.unwrap_or(json!({}));
    let shaped = ["", "/env", "/hooks", "/permissions"]
        .iter()
        .all(|part| settings.pointer(part).is_none_or(Value::is_object));
    if !shaped {
        return Err(Error::new("the --settings in agent.args are not Claude Code settings")
            .next("fix them in .herdlane.yaml"));
    }
    let push = |list: &mut Value, item: Value| {
        *list = list.as_array().into_iter().flatten().cloned().chain([item]).collect()
    };
    for (name, value) in env {
        settings["env"][*name] = value.as_str().into();
    }
    // A suggestion costs a request after every turn, and looks like a draft.
    settings["env"]["CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION"] = "false".into();
    push(&mut settings["permissions"]["allow"], "Bash(herdlane brief:*)".into());
    push(&mut settings["permissions"]["allow"], "Bash(herdlane ask:*)".into());
    // All worktrees share one stash, so a `pop` can take the user's entry.
    push(&mut settings["permissions"]["deny"], "Bash(git stash:*)".into());
    for (event, hook) in EVENTS.iter().filter_map(|event| Some((event, hook?))) {
        push(
            &mut settings["hooks"][event],
            json!({"hooks": [{"type": "command", "command": hook, "timeout": HOOK_TIMEOUT}]}),
        );
    }
    Ok(settings)
}

/// Takes `--settings` out of the user's arguments: of two such flags, Claude Code reads only the last.
fn split_settings(args: &[String]) -> (Option<String>, Vec<String>) {
    let (mut settings, mut rest, mut args) = (None, Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        match arg.strip_prefix("--settings=") {
            Some(value) => settings = Some(value.into()),
            None if arg == "--settings" => settings = args.next().cloned(),
            None => rest.push(arg.clone()),
        }
    }
    (settings, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_own_settings_are_kept_beside_ours() {
        let args =
            ["--verbose", "--settings", r#"{"env": {"A": "1"}, "hooks": {"Stop": ["theirs"]}}"#]
                .map(String::from);
        let (users, rest) = split_settings(&args);
        assert_eq!(rest, ["--verbose"]);
        let merged = settings(
            serde_json::from_str(&users.unwrap()).ok(),
            &[("PORT", "4100".into())].into(),
            Some("h"),
        )
        .unwrap();
        assert_eq!((&merged["env"]["A"], &merged["env"]["PORT"]), (&json!("1"), &json!("4100")));
        assert_eq!(merged["hooks"]["Stop"].as_array().map(Vec::len), Some(2));
        assert!(settings(Some(json!({"env": 3})), &BTreeMap::new(), None).is_err());
    }
}
