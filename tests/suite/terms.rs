//! A running board keeps its rules, whatever git does to the checkout.

use nix::sys::signal::Signal;

use crate::support::project::{BATCH, BOARD, PLAN, assert_has, board};
use crate::support::{World, text};

const RUN: &[&str] = &["run", BOARD, "--headless"];
const GATED: &str = "merge: auto\nmax_repairs: 0\ngate: ['test ! -e a.txt']\n";

/// Gives the command that `status` advises.
fn obey(world: &World, advice: &serde_json::Value) -> std::process::Output {
    world.command("sh", &["-c", text(advice)]).output().unwrap()
}

#[test]
fn neither_a_switch_nor_a_stash_takes_the_gate_away_even_across_a_crash() {
    for away in
        [&["switch", "-q", "older"][..], &["switch", "-q", "--detach", "older"], &["stash", "-q"]]
    {
        let world = World::batch("merge: auto\n", &["a"]);
        world.write(BOARD, board(&["a"]).replace('–', &free_port()));
        world.commit("Port");
        world.git(&["branch", "older"]);
        world.write(".herdlane.yaml", format!("{BATCH}{GATED}"));
        if away[0] == "switch" {
            world.commit("Gate");
        }
        world.hold("a");
        let mut watcher = world.spawn(RUN);
        world.wait_begun("a");
        world.git(away);
        assert_has(world.succeeds(&["status"]), "the board keeps its gate, max_repairs although");
        watcher.signal(Signal::SIGKILL);
        watcher.wait();
        world.release("a");
        let said = obey(&world, &world.status()["run"]);
        assert_has(String::from_utf8_lossy(&said.stderr), "differs only because of `git switch`");
        assert_eq!(world.states(), ["failed"]);
        assert!(!world.is_on_main("a.txt"));
    }
}

/// With a port of its own, the board stays as it is committed.
fn free_port() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

#[test]
fn a_persons_change_counts_once_they_give_run_again() {
    let world = World::batch("gate: ['test ! -e a.txt']\n", &["a"]);
    world.finish_rows();
    world.write(".herdlane.yaml", BATCH);
    let said = world.fails(&["merge", "a"]);
    assert_has(&said, "the board keeps its gate although .herdlane.yaml differs");
    assert_has(&said, "The gate failed");
    assert_has(world.fails(RUN), "now takes its gate from the changed .herdlane.yaml");
    world.succeeds(&["merge", "a"]);
}

#[test]
fn a_stricter_gate_is_passed_anew() {
    let world = World::batch("gate: ['true']\n", &["a"]);
    world.finish_rows();
    world.write("a.txt", "in the way");
    assert_has(world.fails(&["merge", "a"]), "your uncommitted a.txt");
    std::fs::remove_file(world.repo.join("a.txt")).unwrap();
    world.write(".herdlane.yaml", format!("{BATCH}max_repairs: 0\ngate: ['test ! -e a.txt']\n"));
    world.fails(RUN);
    assert_eq!(world.states(), ["failed"]);
}

#[test]
fn an_option_holds_until_another_is_given_or_the_board_is_done() {
    let world = World::batch("merge: auto\n", &["a"]);
    world.fails(&["run", "--headless", "--merge", "ask"]);
    assert_eq!(world.status()["run"], format!("herdlane run {BOARD} --headless --merge ask"));
    assert_has(world.fails(RUN), "the board keeps --merge ask");
    assert_eq!(world.states(), ["ready"]);

    world.write(".herdlane.yaml", BATCH);
    world.succeeds(&["run", "--headless", "--merge", "auto"]);
    world.project(BATCH, &["a", "b"]);
    world.write(PLAN, world.read(PLAN).replacen("[ ]", "[x]", 1));
    world.commit("More");
    world.fails(RUN);
    assert_eq!(world.states(), ["merged", "ready"]);
}

#[test]
fn a_switch_or_a_stash_lifts_no_approval_and_takes_no_board_away() {
    for (is_old, away) in [
        (true, "switch -q older"),
        (false, "switch -q older"),
        (true, "stash -q"),
        (false, "stash -qu"),
    ] {
        let world = World::batch("merge: auto\n", &["a", "b"]);
        if !is_old {
            world.git(&["rm", "-q", BOARD]);
            world.commit("No board yet");
        }
        world.git(&["branch", "older"]);
        world.write(BOARD, board(&["a", "b | User: go"]).replacen('–', &free_port(), 1));
        if away.starts_with("switch") {
            world.commit("Approval");
        }
        world.hold("a");
        let mut watcher = world.spawn(RUN);
        world.wait_begun("a");
        world.git(&away.split(' ').collect::<Vec<_>>());
        world.write("other", "");
        world.git(&["stash", "-qu"]);
        world.release("a");
        assert_eq!(watcher.wait().code(), Some(1), "{away}");
        assert_has(watcher.output(), "has taken your version away");
        assert_eq!(world.worked().len(), 2, "{away}");

        world.succeeds(&["approve", "go", "--board", BOARD]);
        world.succeeds(RUN);
        assert_eq!(world.git(&["status", "--short"]), "", "{away}");
    }
}

#[test]
fn an_edit_to_the_board_counts_on_any_branch() {
    let world = World::batch("merge: auto\n", &["a | User: go"]);
    world.fails(RUN);
    world.git(&["switch", "-qc", "mine"]);
    world.write(BOARD, board(&["a"]));
    world.commit("No approval after all");
    world.succeeds(RUN);
}

#[test]
fn advice_acts_on_the_board_that_it_is_given_for() {
    let world = World::batch("merge: auto\n", &["a | User: go"]);
    world.write("docs/plans/other.md", world.read(PLAN));
    world.write("docs/plans/two/board.md", board(&["z | User: go"]).replace("plan.md", "other.md"));
    world.commit("A newer board");
    world.fails(RUN);
    let shown: serde_json::Value =
        serde_json::from_str(&world.succeeds(&["status", BOARD, "--json"])).unwrap();
    for advice in [&shown["rows"][0]["next"], &shown["run"]] {
        assert!(obey(&world, advice).status.success(), "{advice}");
    }
    assert!(world.is_on_main("a.txt"));
    assert_eq!(world.states(), ["waiting"]);
}
