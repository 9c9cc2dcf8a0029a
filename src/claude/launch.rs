//! Claude Code's flags and settings for a lane.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::hook::EVENTS;
use crate::error::{Error, Result};

/// Inherited from a coordinator, these would make a worker pass for that chat or one of its children.
pub const SESSION_VARIABLES: [&str; 6] = [
    "CLAUDECODE",
    super::CHILD_SESSION,
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_PID",
    "HERDR_PANE_ID",
];

/// Adds a lane's environment and hooks to the user's own `--settings`, if they gave any.
/// Only `--settings` outranks a PORT in the main checkout's local settings.
pub fn settings(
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
    for (event, hook) in EVENTS.iter().filter_map(|event| Some((event, hook?))) {
        push(
            &mut settings["hooks"][event],
            json!({"hooks": [{"type": "command", "command": hook, "timeout": 10}]}),
        );
    }
    Ok(settings)
}

/// Takes `--settings` out of the user's arguments: of two such flags, Claude Code reads only the last.
pub fn split_settings(args: &[String]) -> (Option<String>, Vec<String>) {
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

pub struct Flags<'a> {
    /// Empty where something else names it.
    pub model: &'a str,
    pub settings: &'a Path,
    pub plugin: &'a Path,
    pub permission_mode: Option<&'a str>,
    pub extra: &'a [String],
}

impl Flags<'_> {
    fn common(&self) -> Vec<String> {
        let (settings, plugin) = (self.settings.to_string_lossy(), self.plugin.to_string_lossy());
        let own = ["--model", self.model, "--settings", &settings, "--plugin-dir", &plugin];
        let own = own.into_iter().skip(if self.model.is_empty() { 2 } else { 0 });
        let mode = self.permission_mode.into_iter().flat_map(|mode| ["--permission-mode", mode]);
        self.extra.iter().map(String::as_str).chain(own).chain(mode).map(Into::into).collect()
    }

    pub fn interactive(&self, resume: Option<&str>, prompt: Option<&str>) -> Vec<String> {
        let resume = resume.into_iter().flat_map(|session| ["--resume", session]);
        // Without `--`, a flag that takes a list swallows the prompt.
        let prompt = prompt.into_iter().flat_map(|prompt| ["--", prompt]);
        self.common().into_iter().chain(resume.chain(prompt).map(Into::into)).collect()
    }

    pub fn print(&self) -> Vec<String> {
        super::print::flags(&self.common(), None)
    }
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
