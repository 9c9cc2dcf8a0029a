//! What the watcher makes of an agent that stalls, fills its chat, meets a limit or dies.

use serde_json::{Value, json};

use crate::support::project::{WORK, assert_has, works};
use crate::support::{World, items, text};

const BEGIN: &str = "/herdlane:implement lane a, P1";

fn first_turn(world: &World, steps: Value) {
    world.rules(json!([{"when": "implement lane a", "steps": steps}, works()]));
}

fn pane(world: &World, state: &str) -> String {
    text(&world.wait_state("a", state)["pane"]).into()
}

fn assert_one_chat(world: &World) {
    let requests = world.requests();
    assert!(requests.iter().all(|request| request.session == requests[0].session));
}

#[test]
fn a_stalled_agent_is_nudged_twice_before_anyone_is_alerted() {
    let world = World::new();
    world.project("merge: auto\n", &["a"]);
    world.rules(json!([{"when": "herdlane:", "steps": [{"say": "I had a look."}]}, {"when": "do it", "steps": [{"bash": WORK}]}]));
    let mut watcher = world.spawn(&["run"]);
    world.until("the alert", || watcher.output().contains("herdlane send a TEXT"));
    let row = world.wait_state("a", "stalled");
    assert_eq!(row["reason"], "open: “Do part 1”; last said: I had a look.");
    let nudge =
        "/herdlane:continue your row is not finished. Nobody has answered or approved anything";
    assert_eq!(world.prompts(), [BEGIN, nudge, nudge]);
    world.succeeds(&["send", "a", "do it"]);
    assert!(watcher.wait().success());
}

#[test]
fn a_permission_prompt_is_shown_and_never_answered() {
    let world = World::new();
    world.project("", &["a"]);
    let outside = world.home.join("outside.txt");
    first_turn(&world, json!([{"tool": "Write", "input": {"file_path": outside, "content": "x"}}]));
    let _watcher = world.spawn(&["run"]);
    world.until("the question", || {
        world.status()["rows"][0]["reason"].to_string().contains("permission for Write")
    });
    assert_has(world.succeeds(&["wait"]), "asking");
    assert!(!outside.exists());
}

#[test]
fn a_full_chat_is_handed_over_in_the_middle_of_a_turn_with_its_note() {
    let world = World::new();
    world.project("handover: { at_tokens: 50000 }\n", &["a"]);
    world.hold("a");
    let held = r#"while [ -e "$HOME/hold/a" ]; do sleep 0.05; done"#;
    let step = |tokens| json!({"bash": "true", "tokens": tokens});
    first_turn(
        &world,
        json!([step(60_000), step(61_000), {"bash": held, "tokens": 62_000, "wait": 0.3}, {"say": "The schema is half done.", "tokens": 63_000, "wait": 1}]),
    );
    let _watcher = world.spawn(&["run"]);
    world.until("the third step", || world.requests().len() == 3);
    world.release("a");
    world.until("the note", || world.requests().len() == 4);
    // The fresh chat starts above the threshold, which must not hand it over again.
    first_turn(
        &world,
        json!([{"bash": WORK, "tokens": 55_000}, step(56_000), {"say": "Done.", "tokens": 57_000}]),
    );
    world.wait_state("a", "ready");
    let requests = world.requests();
    let asked =
        requests.iter().filter(|request| request.context.concat().contains("hand-over note"));
    assert_eq!(asked.map(|request| &request.session).collect::<Vec<_>>(), [&requests[0].session]);
    assert_eq!((world.prompts(), requests[4].answers), (vec![BEGIN.into(); 2], 0));
    assert_has(
        world.read(world.home.join("brief-a")),
        "## Note from your last chat\n\nThe schema is half done.",
    );
    world.until("the usage of both chats", || {
        let row = &world.status()["rows"][0];
        row["context"] == 57_020 && row["tokens"] == 414_140 && row["cost"].as_f64() > Some(0.0)
    });
}

#[test]
fn a_usage_limit_holds_every_launch_until_the_reset() {
    let world = World::new();
    world.project("merge: auto\n", &["a", "b | User: go"]);
    let resets = jiff::Timestamp::now().as_second() + if world.is_real() { 25 } else { 8 };
    first_turn(&world, json!([{"error": 429, "message": format!("usage limit reached|{resets}")}]));
    let mut watcher = world.spawn(&["run"]);
    assert_has(&world.wait_state("a", "limited")["reason"], "usage limit");
    world.succeeds(&["approve", "go"]);
    world.until("the reset", || {
        let (prompts, launched) = (world.prompts().len(), world.lane("b").exists());
        let over = jiff::Timestamp::now().as_second() >= resets;
        assert!(over || (prompts == 1 && !launched));
        over
    });
    assert!(watcher.wait().success());
    let mut prompts = world.prompts();
    prompts.sort();
    assert_eq!(
        prompts,
        ["/herdlane:continue after an API error", BEGIN, "/herdlane:implement lane b, P2"]
    );
}

#[test]
fn an_overload_is_tried_again_later() {
    let world = World::new();
    world.project("merge: auto\n", &["a"]);
    first_turn(&world, json!([{"error": 529}]));
    world.succeeds(&["run"]);
    let (first, retry) = (world.wait_prompt(BEGIN), world.wait_prompt("after an API error"));
    assert!((retry.at - first.at).as_secs() >= 4);
    assert_one_chat(&world);
}

#[test]
fn a_killed_agent_is_resumed_in_its_own_chat() {
    let world = World::new();
    world.project("merge: auto\n", &["a"]);
    first_turn(&world, json!([{"bash": "echo kept >half-done"}, {"say": "Never.", "wait": 50}]));
    let mut watcher = world.spawn(&["run"]);
    world.until("the second request", || world.requests().len() == 2);
    world
        .until("the chat to be on disk", || world.status()["rows"][0]["tokens"].as_u64() > Some(0));
    world.kill_agent(&pane(&world, "working"));
    assert!(watcher.wait().success());
    assert_eq!(world.prompts(), [BEGIN, "/herdlane:continue you were restarted"]);
    assert_one_chat(&world);
    assert_eq!(world.read("half-done"), "kept\n");
}

#[test]
fn a_herdr_restart_brings_back_the_port_the_hooks_the_mode_and_the_work() {
    let world = World::new();
    world.project("", &["a | | claude-opus-5", "b"]);
    let slow = json!([{"bash": "true"}, {"say": "Never.", "wait": 50}]);
    world.rules(json!([{"when": "implement lane a", "steps": slow}, {"when": "implement lane b", "steps": [{"say": "Which db?"}]}, works()]));
    world.hold("a");
    let _watcher = world.spawn(&["run", "--permission-mode", "acceptEdits"]);
    world.wait_state("b", "asking");
    world.until("the second request", || world.requests().len() == 3);
    world.restart_herdr();
    world.wait_begun("a");
    for row in items(&world.status()["rows"]) {
        world.until("the flags", || {
            let pane =
                text(&world.status()["rows"][usize::from(row["lane"] == "b")]["pane"]).to_owned();
            world.agent_process(&pane)["argv"]
                .to_string()
                .contains(r#""--permission-mode","acceptEdits""#)
        });
    }
    world.release("a");
    let row = world.wait_state("a", "ready");
    assert_eq!(world.worked()[0], format!("begin a P1 port {}", row["port"]));
    assert_eq!(world.wait_state("b", "asking")["reason"], "Which db?");
    let (first, resumed) = (world.wait_prompt(BEGIN), world.wait_prompt("you were restarted"));
    assert_eq!(
        (resumed.session, resumed.model.as_str(), world.prompts().len()),
        (first.session, "claude-opus-5", 3)
    );
}

/// herdr puts off resuming agents for as long as any pane prints.
#[test]
fn a_lane_comes_back_after_a_herdr_restart_beside_a_pane_that_never_rests() {
    let world = World::new();
    world.project("merge: auto\n", &["a"]);
    first_turn(&world, json!([{"bash": "true"}, {"say": "Never.", "wait": 50}]));
    world.open_pane(&world.home);
    let mut watcher = world.spawn(&["run"]);
    world.until("the second request", || world.requests().len() == 2);
    world.shell_rc(r#"if [ "$PWD" = "$HOME" ]; then while :; do date; sleep 0.05; done; fi"#);
    world.restart_herdr();
    assert!(watcher.wait().success());
    assert_one_chat(&world);
}

#[test]
fn what_a_person_interrupts_or_ends_stays_so_until_restart() {
    let world = World::new();
    world.project("merge: auto\n", &["a"]);
    first_turn(&world, json!([{"bash": "true"}, {"say": "Never.", "wait": 50}]));
    let mut watcher = world.spawn(&["run"]);
    world.until("the second request", || world.requests().len() == 2);
    let pane = pane(&world, "working");
    world.press(&pane, &["esc"]);
    world.until("the interruption", || watcher.output().contains("the turn was interrupted"));
    world.submit(&pane, "/exit");
    world.until("the exit", || watcher.output().contains("a person ended the agent"));
    assert_eq!((world.states(), world.prompts().len()), (vec!["stopped".into()], 1));
    world.succeeds(&["restart", "a"]);
    assert!(watcher.wait().success());
    assert_one_chat(&world);
}

#[test]
fn stop_frees_the_slot_and_restart_goes_on() {
    let world = World::new();
    world.project("merge: auto\nmax_lanes: 1\n", &["a", "b"]);
    world.hold("a");
    let mut watcher = world.spawn(&["run"]);
    world.wait_begun("a");
    world.succeeds(&["stop", "a"]);
    world.wait_state("b", "merged");
    assert_eq!(world.states()[0], "stopped");
    world.release("a");
    world.succeeds(&["restart", "a"]);
    assert!(watcher.wait().success());
    assert_eq!(world.read("a.txt"), "P1\n");
}

#[test]
fn a_lane_is_known_by_its_pane_whatever_the_agent_is_called() {
    let world = World::new();
    world.project("merge: auto\n", &["a", "↳"]);
    world.hold("a");
    let stranger = world.start_agent("a", &[]);
    let mut watcher = world.spawn(&["run"]);
    world.wait_begun("a");
    assert_ne!(pane(&world, "working"), stranger);
    world.release("a");
    assert!(watcher.wait().success());
    assert!(!world.screen(&stranger).contains("herdlane:"));
    assert_eq!(world.read("a.txt"), "P1\nP2\n");
}
