//! The watcher's own life, and the commands around it.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::fake::Outage;
use crate::support::project::{BATCH, BOARD, PLAN, asks, assert_has, board, printed};
use crate::support::{World, items};

#[test]
fn signals_leave_lanes_working_and_the_next_run_adopts_them() {
    let world = World::new();
    world.project("merge: auto\n", &["a", "b | a merged"]);
    world.hold("a");
    world.before_work("a", "test -e half-done");
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGKILL] {
        let mut watcher = world.spawn(&["run"]);
        world.wait_begun("a");
        world.until("the watcher", || watcher.output().contains("working"));
        world.write(world.lane("a").join("half-done"), "kept");
        watcher.signal(signal);
        assert_eq!(watcher.wait().success(), signal != Signal::SIGKILL);
        assert_eq!(world.states(), ["working", "waiting"]);
    }
    world.release("a");
    world.succeeds(&["run"]);
    assert_eq!(
        world.prompts(),
        ["/herdlane:implement lane a, P1", "/herdlane:implement lane b, P2"]
    );
    assert_eq!(world.read("half-done"), "kept");
}

#[test]
fn a_board_has_one_watcher_which_can_be_detached() {
    let world = World::bare();
    world.project(BATCH, &["a"]);
    world.hold("a");
    assert_has(world.succeeds(&["run", "--detach", "--headless", "--merge", "auto"]), "watching");
    assert_has(world.fails(&["run", "--headless"]), "already has a watcher");
    assert_has(world.succeeds(&["run", "--detach"]), "already has a watcher");
    assert_has(world.fails(&["wait", "--timeout", "0"]), "nothing needed a person");
    world.release("a");
    assert_has(world.succeeds(&["wait"]), "1 of 1 merged");
    world.until("the watcher to end", || world.status()["watched"] == false);
    let log: Value =
        serde_json::from_str(&world.succeeds(&["log", "--json", "--lane", "a"])).unwrap();
    let kinds: Vec<_> = items(&log["events"])
        .iter()
        .map(|event| &event["kind"])
        .filter(|&kind| kind != "note" && kind != "merging")
        .collect();
    assert_eq!(kinds, ["starting", "working", "ready", "merged"]);
}

#[test]
fn reading_commands_make_nothing_and_need_no_herdr() {
    let world = World::bare();
    world.project("setup: [touch ran]\ncolour: blue\n", &["a", "b | P1 merged"]);
    let said = world.succeeds(&["run", "--dry-run"]);
    assert_has(&said, "would start P1 in lane a on claude-sonnet-5");
    assert_has(&said, ".herdlane.yaml:3");
    assert_eq!(world.states(), ["queued", "waiting"]);
    world.succeeds(&["log"]);
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
    assert!(!world.repo.join(".git/herdlane").exists() && !world.lane("a").exists());
}

#[test]
fn a_worker_gets_its_brief_and_cannot_accept_its_own_work() {
    let world = World::bare();
    world.project(BATCH, &["a", "b | User: go"]);
    world.before_work(
        "a",
        r#"cd docs; [ -e "$HOME/json" ] || herdlane brief --json >"$HOME/json"; cd ..
        grep -q merge: .herdlane.yaml || echo 'merge: auto' >>.herdlane.yaml
        herdlane approve go 2>"$HOME/refused" || herdlane merge a 2>>"$HOME/refused" || true"#,
    );
    world.fails(&["run", "--headless"]);
    assert_eq!(world.states(), ["held", "waiting"]);
    assert_eq!(
        world.read(world.home.join("refused")).matches("the worker of lane a cannot").count(),
        2
    );
    let brief: Value = serde_json::from_str(&world.read(world.home.join("json"))).unwrap();
    assert_eq!(
        [&brief["lane"], &brief["plan"], &brief["phases"], &brief["branch"]],
        [&json!("a"), &json!(PLAN), &json!(["1"]), &json!("lane/a")]
    );
    assert_has(&brief["brief"], "Do part 1");

    // A person in the lane's folder sees the user's config, not the lane's.
    let there =
        world.herdlane(&["status"]).current_dir(world.lane("a").join("docs")).assert().success();
    assert_has(printed(there.get_output()), "merge: ask");
    assert_has(world.fails(&["approve", "stop"]), "“User: go”");
    assert_has(world.succeeds(&["merge", "a", "--accept"]), "P1 is merged into main");
}

#[test]
fn a_merge_by_hand_opens_the_gate() {
    let world = World::new();
    world.project(BATCH, &["a", "b | a merged"]);
    let _watcher = world.spawn(&["run"]);
    world.wait_state("a", "ready");
    world.git(&["merge", "-q", "--squash", "lane/a"]);
    world.git(&["commit", "-qm", "By hand"]);
    world.wait_state("b", "ready");
    assert_eq!(world.read(world.lane("b").join("a.txt")), "P1\n");
}

#[test]
fn the_watcher_outlasts_a_board_that_is_being_edited() {
    let world = World::new();
    world.project(&format!("{BATCH}merge: auto\n"), &["a", "b | soon"]);
    world.hold("a");
    let mut watcher = world.spawn(&["run"]);
    world.wait_begun("a");
    std::fs::remove_file(world.repo.join(BOARD)).unwrap();
    world.until("the complaint", || watcher.output().contains("there is no board"));
    world.write(BOARD, "");
    world.release("a");
    world.until("the row to be missed", || watcher.output().contains("no longer on the board"));
    assert!(!world.repo.join("a.txt").exists());
    world.write(BOARD, board(&["a", "b"]));
    assert!(watcher.wait().success());
    assert_eq!(world.worked().len(), 4);
}

#[test]
fn a_herdr_that_cannot_be_read_is_unknown_and_nothing_is_done_about_it() {
    for outage in [Outage::HangUp, Outage::Garbage] {
        let world = World::fake();
        world.project("merge: auto\n", &["a", "b | a merged"]);
        world.hold("a");
        let mut watcher = world.spawn(&["run"]);
        world.wait_begun("a");
        world.until("the launch to be confirmed", || watcher.output().contains("working"));
        world.faults(|faults| faults.outage = Some(outage));
        world.until("the watcher to notice", || watcher.output().contains("unknown"));
        assert_eq!(world.states(), ["unknown", "waiting"]);
        assert_has(&world.status()["rows"][0]["reason"], "could not look: herdr does not answer");
        world.release("a");
        world.faults(|faults| faults.outage = None);
        assert!(watcher.wait().success());
        assert_eq!(world.prompts().len(), 2);
    }
}

/// herdr replays old events, drops them in a flood, and can acknowledge a subscription and then say nothing.
#[test]
fn no_event_is_needed_and_none_can_mislead() {
    let world = World::new();
    world.project("", &["a"]);
    let closed = world.open_pane(".");
    world.herdr("pane.close", json!({"pane_id": closed})).unwrap();
    let noisy = world.open_pane(&world.home);
    world.rules(json!([{"when": "implement", "steps": [asks()]}]));
    let watcher = world.spawn(&["run"]);
    for round in 0..if world.is_real() { 100 } else { 600 } {
        let params = json!({"workspace_id": noisy.split(':').next(), "source": "test", "tokens": {"round": round.to_string()}});
        world.herdr("workspace.report_metadata", params).unwrap();
    }
    world.until("the alert", || watcher.output().contains("Which db? (pg / sqlite)"));
    assert_eq!(world.states(), ["asking"]);
}

#[test]
fn a_newer_herdr_with_unknown_fields_runs_a_board() {
    let world = World::fake();
    world.faults(|faults| faults.newer_version = true);
    world.project("merge: auto\n", &["a", "↳"]);
    world.succeeds(&["run"]);
    assert_eq!(world.read("a.txt"), "P1\nP2\n");
    assert!(
        world
            .calls()
            .iter()
            .all(|call| call.method != "events.subscribe"
                && call.params.get("close_group").is_none())
    );
}

#[test]
fn with_many_lanes_status_shows_the_watchers_look_until_that_no_longer_holds() {
    let world = World::bare();
    let lanes = ["a", "b", "c", "d", "e", "f", "g", "h", "i | User: go"];
    world.project("max_lanes: 8\nagent: { command: [sleep, '200'] }\n", &lanes);
    world.succeeds(&["run", "--once", "--headless"]);
    world.write(world.lane("a").join("before"), "");
    let mut watcher = world.spawn(&["run", "--headless"]);
    world.until("the watcher's look", || world.status()["age"].is_number());
    assert_has(world.succeeds(&["status"]), "as the watcher saw it; worktrees read");
    let look = |args: &[&str]| -> Value { serde_json::from_str(&world.succeeds(args)).unwrap() };
    let fresh = look(&["status", "--json", "--fresh"]);
    assert_eq!((&fresh["age"], &fresh["rows"][0]["dirty"]), (&Value::Null, &json!(true)));
    assert_eq!(fresh["rows"], world.status()["rows"]);

    watcher.signal(Signal::SIGSTOP);
    world.write(BOARD, world.read(BOARD).replace("User: go", "-"));
    assert_eq!((&world.status()["age"], world.states()[8].as_str()), (&Value::Null, "queued"));
    watcher.signal(Signal::SIGCONT);
    world.until("the next look", || world.status()["age"].is_number());
    watcher.signal(Signal::SIGKILL);
    watcher.wait();
    assert_eq!(world.status()["age"], Value::Null);
}

#[test]
fn the_watcher_does_not_end_before_herdr_lets_it_clean_up() {
    let world = World::new();
    world.project("", &["a"]);
    let mut watcher = world.spawn(&["run"]);
    world.until("the row to finish", || watcher.output().contains("ready"));
    world.stop_herdr();
    world.succeeds(&["merge", "a"]);
    world.until("the attempt", || watcher.output().contains("once herdr answers again"));
    world.start_herdr();
    assert!(watcher.wait().success());
    assert!(!world.lane("a").exists());
}

#[test]
fn a_detached_watcher_waits_for_a_person_until_it_is_stopped() {
    let world = World::bare();
    world.project(BATCH, &["a", "b | User: go"]);
    world.succeeds(&["run", "--detach", "--headless", "one"]);
    world.until("the alerts", || world.succeeds(&["log"]).matches("alert").count() == 2);
    world.succeeds(&["approve", "go"]);
    world.wait_state("b", "ready");
    assert_has(world.succeeds(&["stop"]), "stopped the watcher");
}

#[test]
fn without_a_watcher_every_row_still_names_its_next_step() {
    let world = World::bare();
    world.project(BATCH, &["a"]);
    world.succeeds(&["run", "--once", "--headless"]);
    assert_eq!(world.wait_state("a", "ready")["next"], "herdlane merge a");
    assert_has(world.succeeds(&["send", "a", "more"]), "once a watcher does");
    assert_eq!(world.status()["rows"][0]["next"], format!("herdlane run {BOARD} --headless"));
    assert_has(world.fails(&["wait"]), "no watcher runs");
    world.write(BOARD, board(&["renamed"]));
    assert_has(&world.status()["notices"], "P1 began in lane a and ends there");
    assert_has(world.fails(&["status", PLAN]), "there is no table under `## Lanes`");
}

#[test]
fn a_stopped_script_does_not_go_on_to_its_next_line() {
    let world = World::bare();
    world.project("agent: { command: [sh, -c, 'touch began; sleep 60; touch went-on'] }\n", &["a"]);
    world.succeeds(&["run", "--once", "--headless"]);
    for _ in 0..8 {
        world.until("the worker", || std::fs::remove_file(world.lane("a").join("began")).is_ok());
        world.succeeds(&["stop", "a"]);
        assert!(!world.lane("a").join("went-on").exists());
        world.succeeds(&["restart", "a"]);
    }
}
