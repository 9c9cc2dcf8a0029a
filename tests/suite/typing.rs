//! `send`, and the guard on everything that is typed into a pane.

use std::time::Duration;

use serde_json::json;

use crate::support::project::{asks, assert_has, works};
use crate::support::{World, text};

/// Lane `a`, whose agent has ended its turn with a question. Returns its pane.
fn resting(world: &World) -> String {
    world.project("", &["a"]);
    world.rules(json!([{"when": "implement", "steps": [{"say": "Shall I?"}]}, {"when": "^ask", "steps": [asks()]}, works()]));
    world.succeeds(&["run", "--once"]);
    text(&world.wait_state("a", "asking")["pane"]).into()
}

fn keys_sent(world: &World) -> usize {
    world.calls().iter().filter(|call| call.method.starts_with("pane.send")).count()
}

#[test]
fn every_message_arrives_once_as_the_text_that_it_is() {
    let world = World::new();
    resting(&world);
    let long = "Use the existing client, and not a new one, because it already retries. ".repeat(4);
    let messages = [
        "yes",
        "yes",
        "!touch ran",
        "/clear",
        "exit",
        "--help",
        "ends in \\",
        "a :smile",
        "see @docs/pl",
        "$(touch ran) `x` 'y' \"z\"",
        "größer 日本語 🙂",
        long.trim(),
    ];
    for (index, message) in messages.iter().enumerate() {
        assert_has(world.succeeds(&["send", "a", "--", message]), "delivered");
        world.until("the message", || world.prompts().len() == index + 2);
        world.until("the turn to end", || world.states() != ["working"]);
    }
    let prompts = world.prompts();
    assert_eq!(
        prompts[1..]
            .iter()
            .map(|prompt| prompt.trim_start_matches("Message: "))
            .collect::<Vec<_>>(),
        messages
    );
    assert!(!world.lane("a").join("ran").exists());
    let requests = world.requests();
    assert!(requests.iter().all(|request| request.session == requests[0].session));
}

#[test]
fn a_draft_of_spaces_is_a_draft() {
    let world = World::new();
    let pane = resting(&world);
    world.herdr("pane.send_text", json!({"pane_id": pane, "text": "  "})).unwrap();
    world.until("the spaces", || world.ansi_screen(&pane).contains("❯\u{a0}  "));
    assert_has(world.fails(&["send", "a", "yes"]), "a draft is in the input box");
    assert_eq!(world.prompts().len(), 1);
}

#[test]
fn a_long_message_goes_through_the_brief() {
    let world = World::new();
    resting(&world);
    let message = format!("First this.\nThen that: {}", "x".repeat(2000));
    world.succeeds(&["send", "a", &message]);
    world.wait_state("a", "ready");
    assert_eq!(world.prompts()[1], "/herdlane:continue the operator has a message for you");
    assert_has(world.read(world.home.join("brief-a")), &message);
}

#[test]
fn nothing_is_typed_into_a_draft_or_a_dialog() {
    let world = World::new();
    let pane = resting(&world);
    world.type_draft(&pane, "ask");
    assert_has(
        world.fails(&["send", "a", "hello"]),
        "nothing was sent: a draft is in the input box",
    );
    world.press(&pane, &["enter"]);
    world.wait_screen(&pane, "sqlite");
    assert_has(world.fails(&["send", "a", "hello"]), "nothing was sent: a dialog is open");
    assert_has(&world.wait_state("a", "asking")["reason"], "Which db? (pg / sqlite)");
    assert_eq!(world.prompts()[1..], ["ask"]);
    assert_eq!(world.requests().len(), 2);
    assert!(!world.screen(&pane).contains("hello"));
}

#[test]
fn idle_is_not_enough_without_a_known_input_box() {
    let world = World::fake();
    let pane = resting(&world);
    let before = keys_sent(&world);
    let menu = " A new feature wants access\n ❯ Allow\n   Deny\n tap return to pick\n";
    world.faults(|faults| drop(faults.screens.insert(pane.clone(), menu.into())));
    let said = world.fails(&["send", "a", "hello"]);
    assert_has(&said, "nothing was sent: no input box is visible");
    assert_has(&said, "A new feature wants access");
    assert_eq!(keys_sent(&world), before);
}

#[test]
fn nothing_is_typed_into_the_shell_that_a_dead_agent_leaves() {
    let world = World::new();
    let pane = resting(&world);
    world.kill_agent(&pane);
    // A large process takes a moment to die, and has the terminal until then.
    world.wait_screen(&pane, "Killed");
    assert_has(world.fails(&["send", "a", "touch ran"]), "nothing was sent");
    assert!(!world.screen(&pane).contains("touch ran"));
}

#[test]
fn a_placeholder_is_no_draft() {
    let world = World::new();
    let pane = resting(&world);
    world.rules(json!([{"when": "fail", "steps": [{"error": 529}]}]));
    world.submit(&pane, "fail");
    world.wait_screen(&pane, "Send a message to try again");
    world.succeeds(&["send", "a", "again"]);
    assert_eq!(world.wait_prompt("again").prompt, "again");
}

#[test]
fn a_missed_enter_is_pressed_again_but_the_line_is_typed_once() {
    let world = World::fake();
    let pane = resting(&world);
    world.faults(|faults| faults.drop_enters = 1);
    world.succeeds(&["send", "a", "first"]);
    world.wait_prompt("first");
    world.faults(|faults| faults.drop_enters = usize::MAX);
    assert_has(world.fails(&["send", "a", "second"]), "still in the input box after 3 presses");
    assert_eq!(world.screen(&pane).matches("second").count(), 1);
    assert_eq!(world.prompts()[1..], ["first"]);
}

#[test]
fn a_turn_that_starts_late_gets_no_second_copy() {
    let world = World::fake();
    resting(&world);
    world.faults(|faults| faults.start_late = Duration::from_secs(7));
    world.succeeds(&["send", "a", "slow"]);
    world.wait_prompt("slow");
    assert_eq!(world.calls().iter().filter(|call| call.params["text"] == "slow ").count(), 1);
}

#[test]
fn prose_never_arrives_as_one_paste() {
    let world = World::fake();
    resting(&world);
    world.faults(|faults| faults.ignore_pasted_prose = true);
    let message = "Please use the client that is already there";
    world.succeeds(&["send", "a", message]);
    assert_eq!(world.wait_prompt("Please").prompt, message);
}
