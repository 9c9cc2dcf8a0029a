//! A store that cannot be used, and names and messages that look like code.

use std::fs;

use serde_json::json;

use crate::support::World;
use crate::support::project::{BATCH, BOARD, PLAN, assert_has, plan, printed, works};

const STORE: &str = ".git/herdlane/store.db";

/// Lane `a` is finished and not merged.
fn finished() -> World {
    let world = World::bare();
    world.project(BATCH, &["a"]);
    world.fails(&["run", "--headless"]);
    world
}

#[track_caller]
fn assert_all_refuse(world: &World, cause: &str) {
    let before = fs::read(world.repo.join(STORE)).unwrap();
    for command in [&["status"][..], &["run", "--headless"], &["merge", "a"]] {
        assert_has(world.fails(command), cause);
    }
    world
        .herdlane(&["hook"])
        .write_stdin(r#"{"hook_event_name": "Stop"}"#)
        .assert()
        .success()
        .stdout("");
    assert_eq!(fs::read(world.repo.join(STORE)).unwrap(), before);
    assert_eq!(world.read(world.lane("a").join("a.txt")), "P1\n");
}

#[test]
fn a_damaged_store_is_refused_and_its_lanes_are_adopted_without_it() {
    let world = finished();
    let store = rusqlite::Connection::open(world.repo.join(STORE)).unwrap();
    store.execute_batch("UPDATE record SET data = '{' WHERE kind = 'run'").unwrap();
    // Its log stays, as it does after a herdlane command.
    store
        .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
        .unwrap();
    drop(store);
    assert_all_refuse(&world, "move the file away");
    fs::remove_file(world.repo.join(STORE)).unwrap();
    world.succeeds(&["run", "--headless", "--merge", "auto"]);
    assert_has(world.read("a.txt"), "P1\n");

    fs::remove_file(world.repo.join(format!("{STORE}-wal"))).unwrap();
    world.write(STORE, "no database ".repeat(1000));
    assert_has(world.fails(&["status"]), "move the file away");
}

#[test]
fn a_store_from_a_newer_version_is_left_as_it_is() {
    let world = finished();
    rusqlite::Connection::open(world.repo.join(STORE))
        .unwrap()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    assert_all_refuse(&world, "was written by a newer herdlane");
}

/// A limit on the size of files stands in for a full disk, which only root could make.
#[test]
fn with_no_room_to_write_a_merge_fails_clearly_and_works_later() {
    let world = finished();
    let full = world
        .command("sh", &["-c", "trap '' XFSZ; ulimit -f 0; exec herdlane merge a"])
        .assert()
        .code(1);
    assert_has(printed(full.get_output()), "the disk has room");
    assert!(!world.repo.join("a.txt").exists());
    world.succeeds(&["merge", "a"]);
    assert_eq!(world.read("a.txt"), "P1\n");
}

#[test]
fn shell_syntax_in_paths_boxes_and_answers_stays_text() {
    let world = World::new();
    let (odd, code) =
        ("-o 'a' \"b\" $(touch ran) `touch ran`;", "$(touch ran) {{ 7 * 7 }} \x1b]0;x\x07");
    let path = format!("docs/plans/{}.md", odd.replace('`', ""));
    world.project(&format!("merge: auto\nworktrees: {}\n", json!(format!("../{odd}"))), &["a"]);
    fs::remove_file(world.repo.join(PLAN)).unwrap();
    world.write(&path, plan(1).replace("Do part 1", code));
    world.write(BOARD, world.read(BOARD).replace("../plan.md", &format!("<../{}>", &path[11..])));
    world.commit("Odd");
    world.rules(json!([{"when": "implement", "steps": [{"say": code}]}, works()]));
    let said = world.succeeds(&["run"]);
    assert!(!said.contains('\x1b'));
    assert_has(world.read(world.home.join("brief-a")), "$(touch ran) {{ 7 * 7 }}");
    assert_has(world.read(&path), "[x]");
    world.command("find", &["..", "-name", "ran"]).assert().stdout("");
}

#[test]
fn a_lane_or_model_that_looks_like_code_holds_only_its_row() {
    let world = World::bare();
    let rows = [
        "--force",
        "a;touch ran",
        "../up",
        "b | | --dangerously-skip-permissions",
        "c | | $(touch ran)",
        "good",
    ];
    world.project(&format!("{BATCH}merge: auto\n"), &rows);
    world.fails(&["run", "--headless"]);
    assert_eq!(world.states(), [&["waiting"; 5][..], &["merged"]].concat());
    assert_has(&world.status()["rows"][3]["reason"], &format!("{BOARD}:8"));
    world.command("find", &["..", "-name", "ran", "-o", "-name", "up"]).assert().stdout("");
}
