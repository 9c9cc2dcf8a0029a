//! A worker that needs a person gets one: it asks, or never finishes.

use serde_json::{Value, json};

use crate::support::project::{WORK, assert_has};
use crate::support::{World, text};

const ASK: &str = "herdlane ask 'Where is the $KEY; `pwd`'";
const ASKED: &str = "Where is the $KEY; `pwd`";

fn begins(lane: &str, steps: Value) -> Value {
    json!({"when": format!("implement lane {lane},"), "steps": steps})
}

fn works_after(reply: &str) -> Value {
    json!({"when": reply, "steps": [{"bash": WORK}, {"say": "Done."}]})
}

#[test]
fn questions_in_prose_are_shown_and_not_nudged() {
    let world = World::new();
    world.project("", &["a", "b", "c"]);
    let questions = [
        ("a", "This wipes the cache. Shall I do it?\n\nI will wait here."),
        ("b", "Rotating the key locks users out, so I need your approval."),
        ("c", "Which queue?\n\n- Redis\n- None\n\nRedis seems best."),
    ];
    world
        .rules(questions.iter().map(|(lane, said)| begins(lane, json!([{"say": said}]))).collect());
    let _watcher = world.spawn(&["run"]);
    for (lane, said) in questions {
        let shown = said.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(world.wait_state(lane, "asking")["reason"], shown);
    }
    assert_eq!(world.prompts().len(), 3);
}

#[test]
fn with_hooks_turned_off_a_question_is_seen_and_so_is_its_answer() {
    let world = World::new();
    world.project("merge: auto\n", &["a", "b"]);
    let file = world.home.join(".claude/settings.json");
    let settings = std::fs::read_to_string(&file).unwrap_or("{}".into());
    let mut settings: Value = serde_json::from_str(&settings).unwrap();
    settings["disableAllHooks"] = true.into();
    world.write(&file, settings.to_string());
    world.rules(json!([
        begins("a", json!([{"say": "May I wipe the cache?"}])),
        begins("b", json!([{"bash": ASK}, {"say": "Stopping."}])),
        works_after("go ahead"),
    ]));
    let mut watcher = world.spawn(&["run"]);
    for (lane, question) in [("a", "May I wipe the cache?"), ("b", ASKED)] {
        let row = world.wait_state(lane, "asking");
        assert_eq!((text(&row["reason"]), row["tokens"].as_u64().unwrap_or(0)), (question, 0));
        world.submit(text(&row["pane"]), "go ahead");
    }
    assert!(watcher.wait().success());
    assert_eq!(world.prompts().len(), 4);
}

#[test]
fn an_agent_that_asks_waits_although_its_boxes_are_ticked() {
    let world = World::new();
    world.project("merge: auto\n", &["a"]);
    world.rules(json!([begins("a", json!([{"bash": WORK}, {"bash": ASK}, {"say": "Stopping."}]))]));
    let mut watcher = world.spawn(&["run"]);
    assert_eq!(world.wait_state("a", "asking")["reason"], ASKED);
    assert_has(world.succeeds(&["brief", "--lane", "a"]), &format!("open question\n\n{ASKED}"));
    assert_has(world.read(".git/herdlane/lanes/a/settings.json"), "Bash(herdlane ask:*)");
    world.succeeds(&["send", "a", "None is needed"]);
    assert!(watcher.wait().success());
    assert_eq!(world.prompts().len(), 2);
}

#[test]
fn a_command_that_asks_frees_its_slot_and_gets_the_reply_with_its_question() {
    let world = World::batch("merge: auto\nmax_lanes: 1\n", &["a", "b"]);
    world.before_work("a", &format!("case $brief in *vault*) ;; *) {ASK}; exit 3 ;; esac"));
    world.finish_rows();
    assert_eq!(world.states(), ["asking", "merged"]);
    assert_eq!(world.status()["rows"][0]["next"], "herdlane send a TEXT");
    world.succeeds(&["send", "a", "In the vault"]);
    world.succeeds(&["run", "--headless"]);
    assert_has(world.brief("a"), &format!("You asked: {ASKED}\n\nThe reply: In the vault"));
}

#[test]
fn a_headless_agent_that_asks_is_not_run_again_until_the_reply() {
    let world = World::new();
    world.project("merge: auto\n", &["a", "b"]);
    world.rules(json!([
        works_after("The reply: yes"),
        {"when": "# Lane a", "steps": [{"say": "Half done.\n\nMay I wipe the cache?"}]},
        {"when": "# Lane b", "steps": [{"bash": ASK}, {"say": "Stopping."}]},
    ]));
    world.finish_rows();
    for (lane, question) in [("a", "May I wipe the cache?"), ("b", ASKED)] {
        assert_eq!(world.wait_state(lane, "asking")["reason"], question);
        world.succeeds(&["send", lane, "yes"]);
    }
    world.succeeds(&["run", "--headless"]);
    assert_has(world.brief("a"), "You asked: May I wipe the cache?");
    assert_eq!(world.prompts().len(), 4);
}

#[test]
fn only_a_lane_with_an_open_row_can_ask() {
    let world = World::batch("", &["a"]);
    assert_has(world.fails(&["ask", "Why?"]), "only a lane's worker can ask");
    world.finish_rows();
    for (question, refusal) in [("Why?".into(), "is finished"), ("?".repeat(4001), "over 4000")] {
        let mut ask = world.herdlane(&["ask", &question]);
        let refused = ask.current_dir(world.lane("a")).assert().code(1);
        assert_has(String::from_utf8_lossy(&refused.get_output().stderr), refusal);
    }
    assert_eq!(world.states(), ["ready"]);
}

#[test]
fn an_agent_that_commits_and_never_finishes_gets_twenty_nudges() {
    let world = World::new();
    world.project("", &["a"]);
    let steps = json!([{"bash": "git commit -q --allow-empty -m Again"}, {"say": "No luck."}]);
    world.rules(json!([{"when": "herdlane:", "steps": steps}]));
    let watcher = world.spawn(&["run"]);
    for count in [5, 10, 15, 20] {
        world.until("more nudges", || world.prompts().len() > count);
    }
    world.until("the alert", || watcher.output().contains("herdlane send a TEXT"));
    assert_has(&world.wait_state("a", "stalled")["reason"], "not finished after 20 prompts");
    assert_eq!(world.prompts().len(), 21);
    assert_eq!(world.succeeds(&["log"]).matches("of 2; last said: No luck.").count(), 20);
}
