//! `herdlane handover`, on an agent that belongs to no board.

use std::collections::HashSet;

use serde_json::json;

use crate::support::fake::{Faults, Outage};
use crate::support::project::{asks, assert_has, printed};
use crate::support::{Background, World};

const LOG: &str = ".claude/handover/coordinator.log";

fn log(world: &World) -> String {
    std::fs::read_to_string(world.repo.join(LOG)).unwrap_or_default()
}

#[track_caller]
fn wait_log(world: &World, part: &str) {
    world.until(&format!("{part:?} in the log"), || log(world).contains(part));
}

fn begin(world: &World, pane: &str) -> Background {
    world.spawn(&["handover", "--foreground", "--pane", pane, "--send", "go on"])
}

fn aborts(world: &World, pane: &str, line: &str) -> String {
    world.fails(&["handover", "--foreground", "--pane", pane, "--send", line])
}

#[track_caller]
fn assert_delivered(world: &World, mut handover: Background) {
    assert!(handover.wait().success());
    let request = world.wait_prompt("go on");
    assert_eq!((request.prompt.as_str(), request.answers), ("go on", 0));
    assert_eq!(log(world).matches("sent /clear").count(), 1);
}

#[test]
fn an_agent_hands_itself_over_and_keeps_its_name() {
    let world = World::new();
    let steps = json!([{"bash": "herdlane handover --send 'go on'"}, {"say": "Bye.", "wait": 0.5}]);
    world.rules(json!([{"when": "leave", "steps": steps}]));
    let pane = world.start_agent("first", &[]);
    // Only a name that was given later is lost with the chat.
    world.herdr("agent.rename", json!({"target": pane, "name": "boss"})).unwrap();
    world.submit(&pane, "leave");
    wait_log(&world, "delivered");
    world.wait_prompt("go on");
    let [asked, told, fresh] = &world.requests()[..] else { panic!("{:?}", world.requests()) };
    assert_has(&told.results[0], "hand-over started: pid");
    assert!(fresh.session != asked.session && fresh.answers == 0);
    assert_eq!(world.agent(&pane)["name"], "boss");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_draft_is_waited_out_and_a_second_hand_over_is_refused() {
    let world = World::new();
    let pane = world.start_agent("a", &[]);
    world.type_draft(&pane, "my note");
    let handover = begin(&world, &pane);
    wait_log(&world, "a draft is in the input box");
    let second = world.fails(&["handover", "--pane", &pane, "--send", "other"]);
    assert_has(&second, "not started: another hand-over or message holds pane");
    world.press(&pane, &["enter"]);
    assert_delivered(&world, handover);
    assert_eq!(world.prompts(), ["my note", "go on"]);
}

#[test]
fn dialogs_that_herdr_calls_idle_are_waited_out() {
    for (opener, shown) in [("/model", "Select model"), ("ask", "sqlite")] {
        let world = World::new();
        world.rules(json!([{"when": "ask", "steps": [asks()]}]));
        let pane = world.start_agent("a", &["--name", "named"]);
        world.submit(&pane, opener);
        world.wait_screen(&pane, shown);
        let handover = begin(&world, &pane);
        wait_log(&world, "a dialog is open");
        assert_has(world.screen(&pane), shown);
        world.press(&pane, &["esc"]);
        assert_delivered(&world, handover);
        assert!(world.requests().iter().all(|request| request.results.is_empty()));
        assert!(!world.read(world.home.join(".claude/settings.json")).contains("\"model\""));
    }
}

#[test]
fn a_background_shell_neither_holds_it_up_nor_passes_for_the_line() {
    let world = World::new();
    let server =
        json!({"command": "while [ ! -e stop ]; do sleep 0.05; done", "run_in_background": true});
    world.rules(
        json!([{"when": "serve", "steps": [{"tool": "Bash", "input": server}, {"say": "Up."}]}]),
    );
    let pane = world.start_agent("a", &[]);
    world.submit(&pane, "serve");
    world.wait_screen(&pane, "Up.");
    assert_delivered(&world, begin(&world, &pane));
    assert_has(world.screen(&pane), "1 shell");

    // The shell's end starts a turn around the clear.
    world.write("stop", "");
    world.succeeds(&["handover", "--foreground", "--pane", &pane, "--send", "once more"]);
    world.wait_screen(&pane, "once more");
    assert_has(aborts(&world, &pane, "/nosuch thing"), "does not know the command");
}

#[test]
fn without_the_status_file_or_the_transcript_it_is_only_slower() {
    let world = World::fake();
    world.faults(|faults| (faults.no_status_file, faults.no_transcript) = (true, true));
    world.rules(json!([{"when": "work", "steps": [{"bash": "while [ ! -e stop ]; do sleep 0.05; done"}, {"say": "End."}]}]));
    let pane = world.start_agent("a", &[]);
    world.submit(&pane, "work");
    world.wait_agent(&pane, "working");
    let handover = begin(&world, &pane);
    wait_log(&world, "running turn");
    world.faults(|faults| faults.outage = Some(Outage::Garbage));
    wait_log(&world, "herdr could not be read");
    world.write("stop", "");
    world.faults(|faults| faults.outage = None);
    assert_delivered(&world, handover);
    assert_has(log(&world), "only herdr says that the turn is over");
}

#[test]
fn it_is_refused_where_a_new_chat_could_not_be_recognised() {
    let cases: [(fn(&mut Faults), _); 2] = [
        (
            |faults| (faults.no_session_ids, faults.no_status_file) = (true, true),
            "herdr integration install claude",
        ),
        (|faults| faults.agent_kind = Some("codex".into()), "the agent is codex"),
    ];
    for (fault, cause) in cases {
        let world = World::fake();
        world.faults(fault);
        let pane = world.start_agent("a", &[]);
        assert_has(world.fails(&["handover", "--pane", &pane, "--send", "go on"]), cause);
        assert!(world.calls().iter().all(|call| !call.method.starts_with("pane.send")));
    }
}

#[test]
fn a_clear_that_does_nothing_is_sent_once_and_the_abort_stays_visible() {
    let world = World::fake();
    world.project("handover: { clear_timeout_s: 1 }\n", &["a"]);
    world.faults(|faults| faults.drop_clear = true);
    let pane = world.start_agent("boss", &[]);
    let by_hand = format!("by hand: type /clear in pane {pane}, then type: go on");
    assert_has(aborts(&world, &pane, "go on"), &by_hand);
    assert_has(log(&world), &by_hand);
    assert_has(&world.status()["notices"], &by_hand);
    assert_has(world.agent(&pane), "hand-over aborted");
    let calls = world.calls();
    assert_eq!(calls.iter().filter(|call| call.params["text"] == "/clear ").count(), 1);
    assert!(calls.iter().any(|call| call.method == "notification.show"));
    assert_eq!(world.prompts(), [""; 0]);

    world.faults(|faults| faults.drop_clear = false);
    world.submit(&pane, "/clear");
    world.until("the notice to go", || world.status()["notices"] == json!([]));
}

#[test]
fn wrong_use_exits_with_2() {
    let world = World::bare();
    let long = "x".repeat(801);
    for (args, cause) in [
        (&["--send", "go on"][..], "no pane"),
        (&["--pane", "w1:p1", "--send", "one\ntwo"], "one line"),
        (&["--pane", "w1:p1", "--send", &long], "put the detail in a file"),
    ] {
        let done = world.herdlane(&[&["handover"], args].concat()).assert().code(2);
        assert_has(printed(done.get_output()), cause);
    }
    assert_has(aborts(&world, "w1:p1", "go on"), "herdr does not answer");
}

/// Each chat starts the next hand-over, so every one races the end of a very short turn.
#[test]
fn hand_overs_in_a_row_are_each_delivered_once() {
    let rounds = std::env::var("HERDLANE_TEST_ROUNDS").map_or(5, |rounds| rounds.parse().unwrap());
    let world = World::new();
    let rule = |round: usize| {
        let command = format!("herdlane handover --send 'round {}'", round + 1);
        json!({"when": format!("^round {round}$"), "steps": [{"bash": command}, {"say": "Bye."}]})
    };
    world.rules((0..rounds).map(rule).collect());
    let pane = world.start_agent("a", &[]);
    world.submit(&pane, "round 0");
    let expected: Vec<_> = (0..=rounds).map(|round| format!("round {round}")).collect();
    expected.iter().for_each(|prompt| drop(world.wait_prompt(prompt)));
    world.until("the last to end", || log(&world).matches("delivered").count() == rounds);
    assert_eq!(world.prompts(), expected);
    let chats: HashSet<_> = world.requests().into_iter().map(|request| request.session).collect();
    assert_eq!((chats.len(), log(&world).matches("sent /clear").count()), (rounds + 1, rounds));
}
