//! `top` on a terminal.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::World;
use crate::support::project::{BATCH, WORK, assert_has, works};

#[test]
fn its_keys_take_a_board_to_the_end() {
    let world = World::new();
    world.project("", &["api", "web | User: go"]);
    let asks =
        json!({"when": "lane api", "steps": [{"bash": "touch notes"}, {"say": "Which db?"}]});
    let answered = json!({"when": "--pg", "steps": [{"bash": WORK}, {"say": "Done."}]});
    world.rules(json!([asks, answered, works()]));
    world.hold("web");
    world.open_pane(".");
    let mut watcher = world.spawn(&["run"]);
    let mut top = world.terminal("exec herdlane top", 80, 24);
    for shown in
        ["2 need you", ">! api", "asks     Which db?", "open     Do part 1", "changed  notes"]
    {
        top.shows(shown);
    }

    top.press("\r");
    let pane = world.wait_state("api", "asking")["pane"].take();
    world.until("the focus", || {
        world.herdr("pane.get", json!({"pane_id": pane})).unwrap()["pane"]["focused"] == true
    });
    top.press("d");
    top.shows("in       ");
    top.press("ds--pg, bitte schönx\x7f");
    top.shows("send to api: --pg, bitte schön");
    top.press("\r");
    top.shows("delivered");
    assert!(world.wait_prompt("--pg").prompt.trim_end().ends_with("--pg, bitte schön"));
    top.shows("m merge");
    top.press("m");
    top.shows("merge api?");
    top.press("y");
    top.shows("api P1 is merged into main");
    top.shows("1 needs you");

    top.press("na");
    top.shows("approve “User: go”?");
    top.press("y");
    top.shows("approved “User: go”");
    world.wait_begun("web");
    top.shows("web (P2): working for");
    top.press("xy");
    top.shows("stopped web");
    top.shows("web (P2): stopped");
    world.release("web");
    top.press("ry");
    top.shows("restarted web");
    top.shows("m merge");
    top.press("myq");
    assert!(top.ends().success());
    assert!(watcher.wait().success());
    assert_eq!(world.states(), ["merged", "merged"]);
}

#[test]
fn the_terminal_is_restored_however_it_ends() {
    let world = World::bare();
    world.project(BATCH, &["a", "b | a merged"]);
    let keys = ["q", "\x1b", "\x03"].map(Ok);
    let signals = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT].map(Err);
    for ending in keys.into_iter().chain(signals) {
        let mut top = world.terminal("exec herdlane top", 80, 24);
        top.shows("no watcher runs");
        ending.map_or_else(|signal| top.signal(signal), |key| top.press(key));
        assert!(top.ends().success(), "{ending:?}");
    }
    assert!(!world.repo.join(".git/herdlane").exists());
}

#[test]
fn it_follows_the_board_and_draws_its_dependencies() {
    let world = World::bare();
    world.project(BATCH, &["a", "b | a merged", "c | a merged"]);
    let top = world.terminal("exec herdlane top", 80, 24);
    top.shows("0 of 3 merged");
    top.press("g\x1b[B");
    for shown in ["longest chain, 2 rows: a (P1) → b (P2)", ">  ┡━b P2", "└─c P3"] {
        top.shows(shown);
    }
    world.write(".herdlane.yaml", "merge: perhaps");
    top.shows("not up to date: .herdlane.yaml:1");
    world.configure(&format!("{BATCH}merge: auto"));
    world.succeeds(&["run", "--headless"]);
    top.shows("3 of 3 merged");
    top.hides("not up to date");
}

#[test]
fn without_a_terminal_it_offers_json() {
    let world = World::bare();
    world.project(BATCH, &["a", "b | a merged"]);
    assert_has(world.fails(&["top"]), "needs a terminal");
    let seen: Value = serde_json::from_str(&world.succeeds(&["top", "--json"])).unwrap();
    let row = &seen["rows"][1];
    assert_eq!(
        json!([row["state"], row["step"], row["after"], row["open_boxes"], seen["longest_chain"]]),
        json!(["waiting", 2, [0], ["Do part 2"], [0, 1]])
    );
}
