//! The chat that runs `/orchestrate`: woken for judgement, and otherwise left asleep.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::project::{BATCH, BOARD, assert_has};

fn orchestrates(tokens: u64) -> Value {
    let run = format!("herdlane brief; herdlane run --detach {BOARD}");
    json!({"when": "^/orchestrate", "steps": [{"bash": run}, {"say": "Running.", "tokens": tokens}]})
}

fn coordinator(world: &World) -> String {
    world.succeeds(&["init"]);
    world.commit("Kit");
    let pane = world.start_agent("boss", &[]);
    world.submit(&pane, &format!("/orchestrate {BOARD}"));
    world.wait_screen(&pane, "Running.");
    pane
}

fn alerts(world: &World) -> usize {
    world.succeeds(&["log", "--json"]).matches("\"alert\"").count()
}

#[test]
fn news_waits_for_a_draft_is_folded_into_one_line_and_is_said_once() {
    let world = World::new();
    world.project(BATCH, &["a", "b"]);
    world.rules(json!([orchestrates(1000)]));
    ["a", "b"].iter().for_each(|lane| world.hold(lane));
    let pane = coordinator(&world);
    ["a", "b"].iter().for_each(|lane| world.wait_begun(lane));
    world.type_draft(&pane, "thinking");
    ["a", "b"].iter().for_each(|lane| world.release(lane));
    world.until("both alerts", || alerts(&world) == 2);
    world.press(&pane, &["enter"]);
    world.wait_prompt("herdlane: a");
    world.succeeds(&["merge", "a"]);
    world.succeeds(&["merge", "b"]);
    world.wait_prompt("every row");
    let woken = format!("herdlane: a (P1) ready, b (P2) ready. See herdlane status {BOARD}");
    let done = format!("herdlane: every row of {BOARD} is merged.");
    assert_eq!(world.prompts()[1..], ["thinking", &woken, &done]);
}

#[test]
fn what_only_a_person_can_answer_goes_to_notify_for_as_long_as_that_works() {
    let world = World::new();
    let notify = r#"notify: 'test ! -e "$HOME/down" && cat >>"$HOME/events"'"#;
    world.project(&format!("{BATCH}{notify}\n"), &["a", "b", "c"]);
    world.rules(json!([orchestrates(1000)]));
    ["a", "b", "c"].iter().for_each(|lane| world.hold(lane));
    world.before_work("b", "exit 3");
    coordinator(&world);
    let sent = || std::fs::read_to_string(world.home.join("events")).unwrap_or_default();
    world.release("a");
    world.until("the first notification", || sent().contains("herdlane merge a"));
    world.release("b");
    world.wait_prompt("b (P2) failed");
    world.until("the second notification", || sent().contains("herdlane restart b"));
    assert_eq!(
        world.prompts()[1..],
        [format!("herdlane: b (P2) failed. See herdlane status {BOARD}")]
    );
    world.write(world.home.join("down"), "");
    world.release("c");
    world.wait_prompt("c (P3) ready");
}

#[test]
fn a_full_coordinator_is_handed_over_and_woken_in_its_fresh_chat() {
    let world = World::new();
    world.project(&format!("{BATCH}handover: {{ at_tokens: 50000 }}\n"), &["a"]);
    world.hold("a");
    world.rules(json!([orchestrates(60_000)]));
    let pane = coordinator(&world);
    let note = json!({"when": "how is it", "steps": [{"bash": "true", "tokens": 61_000}, {"say": "The user wants squashes."}]});
    world.rules(json!([orchestrates(1000), note]));
    world.submit(&pane, "how is it going");
    world.until("the fresh chat", || {
        world.succeeds(&["log"]).contains("the coordinator has a fresh chat")
    });
    world.release("a");
    let (woken, requests) = (world.wait_prompt("a (P1) ready"), world.requests());
    assert_ne!(woken.session, requests[0].session);
    let briefed =
        requests.iter().find(|request| request.session == woken.session && request.step == 1);
    assert_has(&briefed.unwrap().results[0], "The user wants squashes.");
    assert_eq!(world.prompts().len(), 4);
}

#[test]
fn a_coordinator_whose_turn_fails_is_woken_again() {
    let world = World::new();
    world.project(BATCH, &["a"]);
    world.hold("a");
    let fails = json!({"when": "^herdlane: a", "steps": [{"error": 529}]});
    world.rules(json!([orchestrates(1000), fails]));
    let pane = coordinator(&world);
    world.release("a");
    // Requests would count Claude Code's own retries too.
    world.until("the second line", || world.screen(&pane).matches("a (P1) ready").count() >= 2);
}

#[test]
fn a_pane_that_has_gone_on_to_other_work_is_not_woken() {
    let world = World::new();
    world.project(BATCH, &["a"]);
    world.hold("a");
    world.rules(json!([orchestrates(1000)]));
    let pane = coordinator(&world);
    world.succeeds(&["handover", "--foreground", "--pane", &pane, "--send", "something else"]);
    world.release("a");
    world.until("the alert", || alerts(&world) == 1);
    world.succeeds(&["merge", "a"]);
    world.until("the watcher to end", || world.status()["watched"] == false);
    assert_eq!(world.prompts()[1..], ["something else"]);
}
