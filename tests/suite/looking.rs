//! The commands that only read, and the manners of all of them.

use serde_json::{Value, json};

use crate::support::project::{BATCH, BOARD, assert_has, board};
use crate::support::{World, items};

fn json_of(world: &World, args: &[&str]) -> Value {
    serde_json::from_slice(&world.herdlane(args).output().unwrap().stdout).unwrap()
}

#[test]
fn the_dry_run_shows_the_whole_order() {
    let world = World::bare();
    world.copy_fixture("shop/en");
    world.configure("");
    insta::assert_snapshot!("dry_run", world.succeeds(&["run", "--dry-run"]));
    insta::assert_snapshot!("mermaid", world.succeeds(&["run", "--dry-run", "--mermaid"]));
    let all = json_of(&world, &["run", "--dry-run", "--json"]);
    let steps: Vec<_> = items(&all["rows"]).iter().map(|row| &row["step"]).collect();
    assert_eq!(json!([steps, all["longest_chain"]]), json!([[1, 2, 3, 4, 2, 2], [0, 1, 2, 3]]));
}

#[test]
fn the_dry_run_names_approvals_and_rows_that_cannot_run() {
    let world = World::bare();
    world.project("", &["a", "b | a merged, User: go", "c | P9 merged", "d | c merged"]);
    let said = world.succeeds(&["run", "--dry-run"]);
    assert_has(
        said,
        "1      a (P1)\n2      b (P2) once “User: go” is approved\nstuck  c (P3), d (P4)",
    );
}

#[test]
fn all_boards_are_shown_although_one_cannot_be_read() {
    let world = World::bare();
    world.project(&format!("{BATCH}merge: auto\n"), &["a"]);
    world.succeeds(&["run", "--headless"]);
    world.write("docs/plans/two/board.md", board(&["b", "c"]));
    world.write("docs/plans/huge/board.md", vec![b'x'; 9 << 20]);
    let said = world.fails(&["status", "--all"]);
    assert_has(&said, &format!("{BOARD}: 1 of 1 merged into main (merge: auto)\n\ndocs/plans/two"));
    assert_has(&said, "error: docs/plans/huge/board.md");
    let all = json_of(&world, &["status", "--all", "--json"]);
    let rows: Vec<_> = items(&all["boards"]).iter().map(|it| items(&it["rows"]).len()).collect();
    assert_eq!((rows, all["boards"][0]["error"].is_string()), (vec![0, 1, 2], true));
}

#[test]
fn a_board_ends_with_an_account_of_its_time_and_tokens() {
    let world = World::new();
    world.project("merge: auto\n", &["a", "↳", "b | a merged", "c | User: go"]);
    let mut watcher = world.spawn(&["run"]);
    world.wait_state("b", "merged");
    world.succeeds(&["approve", "go"]);
    assert!(watcher.wait().success());
    assert_has(watcher.output(), "WAITED FOR");

    let summary = json_of(&world, &["summary", "--json"]);
    assert_eq!(summary, json_of(&world, &["summary", "--json"]), "the clock has stopped");
    let ([a, b, c], number) = (items(&summary["lanes"]).first_chunk().unwrap(), Value::as_u64);
    assert_eq!(a["waited"]["dependencies"], Value::Null);
    assert!(number(&b["waited"]["dependencies"]) >= number(&a["worked"]), "{summary}");
    assert!(number(&c["waited"]["people"]) > number(&a["worked"]), "{summary}");
    let tokens = [a, b, c].map(|lane| number(&lane["tokens"]).filter(|&it| it > 0).unwrap());
    assert_eq!(summary["total"]["tokens"], tokens.iter().sum::<u64>());
}

#[test]
fn a_mistyped_lane_gets_a_suggestion() {
    let world = World::bare();
    world.project(BATCH, &["orders", "search"]);
    world.fails(&["run", "--headless"]);
    for command in [&["status", "--lane"][..], &["log", "--lane"], &["merge"], &["stop"]] {
        assert_has(world.fails(&[command, &["serach"]].concat()), "did you mean search?");
    }
}

#[test]
fn colour_needs_a_terminal_and_no_objection() {
    let world = World::bare();
    world.project("", &["a | User: go"]);
    assert!(!world.succeeds(&["status"]).contains('\x1b'));
    let colour = regex::Regex::new(r"\x1b\[(\d+;)*(3[0-8]|9\d)[;m]").unwrap();
    for command in ["status", "top"] {
        for (setting, coloured) in [("", true), ("NO_COLOR=1", false), ("TERM=dumb", false)] {
            let terminal = world.terminal(&format!("{setting} herdlane {command}"), 80, 24);
            terminal.shows("herdlane approve");
            assert_eq!(colour.is_match(&terminal.bytes()), coloured, "{setting} {command}");
        }
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let world = World::bare();
    world.project(BATCH, &["a"]);
    world.fails(&["run", "--headless"]);
    let commands = ["status", "log --follow", "summary --json", "completions zsh", "--help"];
    for command in commands {
        // The subshell writes until the reader is gone.
        let closed = "trap '' PIPE; while echo 2>/dev/null; do :; done";
        let line = format!("({closed}; herdlane {command}; echo $? >&2) | true");
        world.command("sh", &["-c", &line]).assert().stderr("0\n");
    }
}

#[test]
fn a_workers_control_characters_reach_no_terminal() {
    let world = World::bare();
    world.project(BATCH, &["a"]);
    let title = r"$(printf '\033]0;owned\007\302\233')";
    world.before_work("a", &format!("touch \"x{title}\"; echo \"y{title}\"; exit 1"));
    world.fails(&["run", "--headless"]);
    for command in ["status", "status --json", "log", "top --json", "top"] {
        let terminal = world.terminal(&format!("herdlane {command}"), 200, 200);
        terminal.shows("0;owned");
        let bytes = terminal.bytes();
        assert!(!bytes.contains("\x1b]") && !bytes.contains(['\x07', '\u{9b}']), "{command}");
    }
}

#[test]
fn a_silent_command_shows_progress_on_a_terminal_only() {
    let world = World::bare();
    world.project(BATCH, &["a"]);
    world.hold("a");
    world.succeeds(&["run", "--headless", "--detach"]);
    let (terminal, mut piped) = (world.terminal("herdlane wait", 80, 24), world.spawn(&["wait"]));
    terminal.shows("waiting until a row needs a person");
    world.release("a");
    terminal.shows("herdlane merge a");
    terminal.hides("waiting until");
    assert!(piped.wait().success() && !piped.output().contains("waiting until"));
}

#[test]
fn completions_offer_the_public_commands() {
    let world = World::bare();
    for shell in ["bash", "zsh", "fish"] {
        let script = world.succeeds(&["completions", shell]);
        assert!(script.contains("approve") && !script.contains("at-tokens"), "{shell}");
    }
}
