//! What a person reads after a board has run alone.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use crate::support::project::{BOARD, PLAN, assert_has, plan};
use crate::support::{World, items, text};

fn json_of(world: &World, args: &[&str]) -> Value {
    serde_json::from_str(&world.succeeds(&[args, &["--json"]].concat())).unwrap()
}

#[test]
fn the_summary_opens_with_what_landed_what_needs_a_person_and_what_was_put_off() {
    let world = World::batch("merge: auto\n", &["a", "b", "c | b merged"]);
    world.write(PLAN, plan(3).replace("Do part 1\n", "Do part 1\n- [ ] Polish\n"));
    world.commit("Polish");
    let moves = r#"sed 's/Polish/& → P3/' "$plan" >moved; mv moved "$plan"; brief=$(printf '%s\n' "$brief" | grep -v Polish)"#;
    world.before_work("a", moves);
    let words = "![x](y) <b>`z`";
    world.before_work("b", &format!("echo '{words}'; exit 3"));
    world.finish_rows();

    let summary = json_of(&world, &["summary"]);
    let lanes = ["landed", "needs_you", "put_off", "remaining"]
        .map(|list| Vec::from_iter(items(&summary[list]).iter().map(|row| text(&row["lane"]))));
    assert_eq!(lanes, [["a"], ["b"], ["a"], ["c"]], "{summary}");
    assert_eq!(summary["landed"][0]["commit"], world.git(&["rev-parse", "main"]));

    let said = world.succeeds(&["summary"]);
    assert!(said.starts_with(&format!("{BOARD}: 1 row landed, 1 for you, 1 put off; ")), "{said}");
    for part in [
        "Landed\n  a P1 Part (",
        "Needs you\n  b P2 failed: ",
        "\n    → herdlane restart b\n  no watcher runs",
        "Put off\n  a P1 to P3: Polish\n\nStill to come\n  c P3 waiting\n",
    ] {
        assert_has(&said, part);
    }

    let markdown = world.succeeds(&["summary", "--markdown"]);
    assert_has(&markdown, "## Put off\n\n- a P1 to P3: Polish\n");
    assert_has(&markdown, "| --- |\n| a | ");
    let read = Parser::new(&markdown).map(|event| match event {
        Event::Text(words) => words.into_string(),
        Event::Start(Tag::Image { .. }) | Event::InlineHtml(_) => panic!("{markdown}"),
        _ => String::new(),
    });
    assert_has(read.collect::<String>(), words);
}

#[test]
fn the_log_begins_where_it_is_asked_to() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    let (before, moment) = (json_of(&world, &["log"]), jiff::Timestamp::now().to_string());
    world.succeeds(&["merge", "a"]);
    world.succeeds(&["run", "--headless"]);
    let (all, later) = (json_of(&world, &["log"]), json_of(&world, &["log", "--since", &moment]));
    assert_eq!(items(&later["events"]), &items(&all["events"])[items(&before["events"]).len()..]);
    assert_has(&later, "every row is merged");
    assert_eq!(json_of(&world, &["log", "--since", "1h"]), all);
    world.herdlane(&["log", "--since", "dusk"]).assert().code(2);
}
