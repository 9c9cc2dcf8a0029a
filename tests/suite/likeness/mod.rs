//! Scenarios that pass on the real programs and on the fakes, and so hold the fakes to what is real.

mod claude;
mod harness;
mod herdr;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::fake::Outage;
use crate::support::{World, items, text, wait_for};

const EMPTY_BOX: &str = "❯\u{a0}\x1b[0m\x1b[7m \x1b[0m";

fn code(world: &World, method: &str, params: Value) -> String {
    text(&world.herdr(method, params).unwrap_err()["code"]).to_owned()
}

fn session(world: &World, pane: &str) -> String {
    wait_for("a session id", || {
        world.agent(pane)["agent_session"]["value"].as_str().map(String::from)
    })
}

/// Waits until the prompt's turn has had `steps` answers and is over.
fn finish(world: &World, pane: &str, prompt: &str, steps: usize) {
    world.until(prompt, || {
        world.requests().iter().any(|request| request.prompt == prompt && request.step + 1 == steps)
    });
    world.until("the turn to end", || {
        matches!(text(&world.status_file(pane)["status"]), "idle" | "shell")
    });
}

fn turn(world: &World, pane: &str, prompt: &str, steps: usize) {
    world.submit(pane, prompt);
    finish(world, pane, prompt, steps);
}

fn clear(world: &World, pane: &str) {
    let old = session(world, pane);
    world.submit(pane, "/clear");
    world.until("a new chat", || session(world, pane) != old);
}

fn last_result(world: &World) -> String {
    world.requests().pop().unwrap().results.concat()
}

/// Writes settings whose hooks keep their payloads, and returns the path.
fn recording_settings(world: &World) -> String {
    let hook = |command: &str| json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    let mut settings = json!({ "env": { "PORT": "4100" } });
    for event in [
        "SessionStart",
        "SessionEnd",
        "UserPromptSubmit",
        "PermissionRequest",
        "Stop",
        "StopFailure",
    ] {
        settings["hooks"][event] = hook(r#"printf '%s\n' "$(cat)" >>"$HOME/hooks-$HERDR_PANE_ID""#);
    }
    let context = json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "additionalContext": "wrap up" } });
    settings["hooks"]["PostToolUse"] = hook(&format!("echo '{context}'"));
    let path = world.root.join("settings.json");
    world.write(&path, settings.to_string());
    path.display().to_string()
}

fn json_lines(lines: &str) -> Vec<Value> {
    lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn payloads(world: &World, pane: &str, event: &str) -> Vec<Value> {
    let all = json_lines(
        &fs::read_to_string(world.home.join(format!("hooks-{pane}"))).unwrap_or_default(),
    );
    all.into_iter().filter(|payload| payload["hook_event_name"] == event).collect()
}

fn question() -> Value {
    let options =
        json!([{ "label": "pg", "description": "a" }, { "label": "sqlite", "description": "b" }]);
    let questions = json!([{ "question": "Which db?", "header": "DB", "options": options, "multiSelect": false }]);
    json!({ "tool": "AskUserQuestion", "input": { "questions": questions } })
}
