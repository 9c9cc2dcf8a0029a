//! `doctor`, against one fault at a time.

use serde_json::{Value, json};

use crate::support::project::{BATCH, BOARD, assert_has};
use crate::support::{World, items, text};

/// What the check found, as `level: message → fix`. Every fault must name its fix.
fn found(world: &World, check: &str) -> String {
    let output = world.herdlane(&["doctor", "--json"]).output().unwrap();
    let all: Value = serde_json::from_slice(&output.stdout).unwrap();
    let all = items(&all["findings"]);
    assert!(all.iter().all(|one| (one["level"] == "ok") == one["fix"].is_null()), "{all:?}");
    assert_eq!(output.status.success(), all.iter().all(|one| one["level"] != "error"));
    let line = |one: &Value| {
        format!("{}: {} → {}\n", text(&one["level"]), text(&one["message"]), text(&one["fix"]))
    };
    all.iter().filter(|one| one["check"] == check).map(line).collect()
}

#[test]
fn a_sound_setup_passes_and_is_left_as_it_is() {
    let world = World::new();
    world.project("", &["a"]);
    let files = || world.command("find", &["."]).output().unwrap().stdout;
    let before = (files(), world.read(world.home.join(".claude.json")));
    let said = world.succeeds(&["doctor"]);
    for shown in ["(Claude Code)", "herdr.sock", "trusted", "only `merge: pr` needs it"] {
        assert_has(&said, shown);
    }
    assert_eq!((files(), world.read(world.home.join(".claude.json"))), before);
    assert_eq!(found(&world, "integration").starts_with("ok"), world.is_real());
}

#[test]
fn missing_programs_are_errors_only_where_they_are_needed() {
    let world = World::bare();
    assert_has(found(&world, "herdr"), "→ install herdr");
    assert_has(found(&world, "claude"), "error: not on PATH");
    world.configure(&format!("{BATCH}merge: pr\ncolour: blue\n"));
    assert_eq!(found(&world, "claude"), "");
    assert_has(found(&world, "gh"), "error: not on PATH");
    assert_has(found(&world, "config"), "warning: .herdlane.yaml:4");
    let outside = world.herdlane(&["doctor"]).current_dir(&world.home).assert().code(1);
    assert_has(String::from_utf8_lossy(&outside.get_output().stdout), "inside a git repository");
}

#[test]
fn dialogs_that_would_stop_a_lane_are_foreseen() {
    let world = World::new();
    world.write(".mcp.json", json!({"mcpServers": {"db": {}, "web": {}, "mail": {}}}).to_string());
    world.configure("agent: { args: [--settings, '{\"enabledMcpjsonServers\": [\"mail\"]}'] }\n");
    assert_has(found(&world, "mcp"), "error: each lane would stop to ask about db, web of");
    let local = json!({"disabledMcpjsonServers": ["db", "web"], "env": {"PORT": "3000"}});
    world.write(".claude/settings.local.json", format!("\u{feff}{local}"));
    assert_has(found(&world, "mcp"), "ok");
    assert_has(found(&world, "port"), "settings.local.json sets a PORT");
    world.distrust();
    assert_has(found(&world, "trust"), "error: Claude Code does not trust");
    world.write(".mcp.json", "{\n,");
    assert_has(found(&world, "settings"), ".mcp.json: key must be a string at line 2");
}

#[test]
fn toasts_and_the_kit_are_checked() {
    let world = World::new();
    assert_has(found(&world, "kit"), "warning: not installed");
    world.succeeds(&["init"]);
    assert_has(found(&world, "kit"), "ok");
    world.write(".herdlane.yaml", "plans: { directory: elsewhere }");
    assert_has(found(&world, "kit"), "warning: missing or outdated");
    for (config, level) in [
        ("", "warning: off"),
        ("[ui.toast]\ndelivery = 'system'", "ok"),
        ("ui.toast.enabled = true", "ok"),
        ("[ui.toast]\nenabled = true\ndelivery = 'off'", "warning: off"),
    ] {
        world.write(world.home.join(".config/herdr/config.toml"), config);
        assert!(found(&world, "toasts").starts_with(level), "{config}");
    }
}

#[test]
fn what_dead_lanes_have_left_is_found() {
    let world = World::bare();
    world.project(BATCH, &["a", "b"]);
    world.fails(&["run", "--headless"]);
    assert_has(found(&world, "leftovers"), "ok: none");
    world.git(&["merge", "-q", "lane/a"]);
    world.git(&["branch", "lane/old"]);
    let left = found(&world, "leftovers");
    assert_has(&left, "lane a has nothing left to do → herdlane clean");
    assert_has(&left, "lane/old belongs to no lane → if it is done with: git branch -d lane/old");
    assert!(!left.contains("lane b"), "{left}");
    std::fs::remove_dir_all(world.lane("b")).unwrap();
    assert_has(found(&world, "leftovers"), "lane b has lost");
    world.git(&["rm", "-qf", BOARD]);
    assert_has(found(&world, "leftovers"), "lane b is on a board that cannot be read");
}

/// The fake's server is the test itself.
#[test]
#[ignore = "needs real herdr and Claude Code"]
fn a_herdr_that_was_started_inside_claude_code_is_named() {
    let world = World::real();
    assert_eq!(found(&world, "environment"), "");
    world.stop_herdr();
    let start = "CLAUDE_CODE_CHILD_SESSION=1 herdr server >/dev/null 2>&1 &";
    world.command("sh", &["-c", start]).assert().success();
    world.until("herdr", || world.herdr("ping", json!({})).is_ok());
    assert_has(found(&world, "environment"), "warning: herdr was started inside Claude Code");
}

#[test]
fn the_gate_is_tried_on_the_base_in_a_worktree_of_its_own() {
    let world =
        World::batch("setup: ['cp .env made']\ngate: ['test -e made', 'grep ok state']\n", &["a"]);
    world.write(".worktreeinclude", ".env\n");
    world.write("state", "bad");
    world.commit("Break");
    world.write("state", "ok");
    let tried = || {
        let output = world.herdlane(&["doctor", "--gate", "--json"]).output().unwrap();
        let all: Value = serde_json::from_slice(&output.stdout).unwrap();
        let own = items(&all["findings"])
            .iter()
            .filter(|one| one["check"] == "setup" || one["check"] == "gate");
        let line = |one: &Value| {
            format!("{} {}: {}\n", text(&one["check"]), text(&one["level"]), text(&one["message"]))
        };
        own.map(line).collect::<String>()
    };
    assert_eq!(found(&world, "gate"), "");
    let said = tried();
    assert_has(&said, "setup error: `cp .env made` exited with 1:\ncp: ");
    assert_has(&said, "gate warning: not tried");
    world.write(".env", "");
    let said = tried();
    assert_has(&said, "setup ok: `cp .env made` passes on main");
    assert_has(&said, "setup warning: changes made");
    assert_has(&said, "gate ok: `test -e made`");
    assert_has(&said, "gate error: `grep ok state` exited with 1");
    world.git(&["commit", "-qm", "Mend", "state"]);
    assert_has(tried(), "gate ok: `grep ok state`");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? .env");
    world.assert_no_lanes();
}
