//! What herdr shows of the lanes: the sidebar and the plugin.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::project::{BATCH, WORK, assert_has, works};
use crate::support::{World, items, text};

fn pane(world: &World, id: &str) -> Value {
    world.herdr("pane.get", json!({"pane_id": id})).unwrap_or_default()["pane"].take()
}

fn asking(lanes: &str) -> Value {
    json!({"when": format!("lane ({lanes}),"), "steps": [{"say": "Which db?"}]})
}

#[test]
fn the_sidebar_follows_each_lane_and_survives_a_restart() {
    let world = World::new();
    world.project("", &["api"]);
    world
        .rules(json!([asking("api"), {"when": "pg", "steps": [{"bash": WORK}, {"say": "Done."}]}]));
    let mut watcher = world.spawn(&["run"]);
    let id = world.wait_state("api", "asking")["pane"].take();
    let shows =
        |label: &str| world.until(label, || pane(&world, text(&id))["display_agent"] == label);
    shows("! asking P1 0/1");
    assert_eq!(pane(&world, text(&id))["tokens"]["herdlane_alert"], "Which db?");
    world.hold("api");
    world.succeeds(&["send", "api", "pg"]);
    shows("working P1 0/1");
    assert_eq!(pane(&world, text(&id))["tokens"]["herdlane_alert"], Value::Null);
    watcher.signal(Signal::SIGKILL);
    watcher.wait();
    shows("no watcher");
    let watcher = world.spawn(&["run"]);
    world.release("api");
    shows("! ready P1 1/1");
    world.restart_herdr();
    shows("! ready P1 1/1");
    watcher.signal(Signal::SIGTERM);
    shows("! no watcher");
}

#[test]
fn a_lane_without_an_agent_shows_in_its_workspaces_name() {
    let world = World::new();
    world.project(BATCH, &["api"]);
    let _watcher = world.spawn(&["run"]);
    world.until("the name", || {
        let all = world.herdr("workspace.list", json!({})).unwrap();
        items(&all["workspaces"]).iter().any(|one| one["label"] == "api · ! ready P1 1/1")
    });
}

#[test]
fn the_jump_goes_round_the_lanes_that_need_a_person() {
    let world = World::new();
    world.project("", &["a", "b", "c"]);
    world.rules(json!([asking("a|c"), works()]));
    world.hold("b");
    world.open_pane(".");
    let _watcher = world.spawn(&["run"]);
    let mut asking = ["a", "c"].map(|lane| world.wait_state(lane, "asking")["pane"].take());
    for id in &asking {
        world.until("the mark", || pane(&world, text(id))["tokens"]["herdlane_alert"].is_string());
    }
    let jump = || {
        world.succeeds(&["plugin", "next"]);
        let all = world.herdr("pane.list", json!({})).unwrap();
        items(&all["panes"]).iter().find(|it| it["focused"] == true).unwrap()["pane_id"].clone()
    };
    let (first, second, third) = (jump(), jump(), jump());
    asking.sort_by_key(|id| *id != first);
    assert_eq!([first, second, third], [0, 1, 0].map(|at| asking[at].clone()));
}

/// The fake has no client.
#[test]
#[ignore = "needs real herdr and Claude Code"]
fn in_a_client_lanes_leave_the_pane_in_use_alone_and_the_plugins_keys_work() {
    let world = World::real();
    world.project("handover: { at_tokens: 50000 }\n", &["api", "web"]);
    // The transcript, from which tokens are counted, can lag a hook.
    let counted = "until grep -rq ':60000,' ~/.claude/projects; do sleep 0.1; done";
    let full = json!([{"bash": counted, "tokens": 60_000}, {"say": "Note.", "tokens": 60_000}]);
    let full = json!({"when": "implement lane api", "steps": full});
    world.rules(json!([full, asking("web"), works()]));
    world.hold("api");
    let installed = world.succeeds(&["plugin", "install"]);
    let config = world.home.join(".config/herdr/config.toml");
    world.write(&config, world.read(&config) + &installed[installed.find("\n[[").unwrap()..]);
    world.command("herdr", &["server", "reload-config"]).assert().success();
    let own = world.open_pane(".");
    let client = world.terminal("exec herdr", 120, 36);
    client.shows("$");

    // A person types on while both lanes start and one is handed over.
    let _watcher = world.spawn(&["run"]);
    let mut typed = String::new();
    world.until("the hand-over and the question", || {
        let letter = char::from(b'a' + (typed.len() % 26) as u8);
        client.press(&letter.to_string());
        typed.push(letter);
        assert_eq!(pane(&world, &own)["focused"], true);
        !world.worked().is_empty() && client.screen().contains("! asking P2 0/1")
    });
    world.until("every letter", || world.screen(&own).replace('\n', "").contains(&typed));
    assert_has(world.succeeds(&["log"]), "handing over");
    client.shows("working P1 0/1");

    let web = world.wait_state("web", "asking")["pane"].take();
    client.press("\x02a");
    world.until("the jump", || pane(&world, text(&web))["focused"] == true);
    client.shows("Which db?");
    client.press("\x02d");
    client.shows(">! web");
    client.press("j");
    client.shows("── api (P1): working");
    client.press("\r");
    let api = world.wait_state("api", "working")["pane"].take();
    client.hides("1 needs you");
    assert_eq!(pane(&world, text(&api))["focused"], true);
}
