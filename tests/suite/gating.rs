//! The gate, and the user's hooks and signing, on the way to the base.

use nix::sys::signal::Signal;

use crate::support::World;
use crate::support::project::{BOARD, assert_has};

const RUN: &[&str] = &["run", "--headless"];
/// Notes what it judges, then waits for `~/open`.
const SLOW: &str = "gate: ['echo $(ls *.txt) >>\"$HOME/gates\"; while [ ! -e \"$HOME/open\" ]; do sleep 0.05; done']\n";

fn gates(world: &World) -> String {
    std::fs::read_to_string(world.home.join("gates")).unwrap_or_default()
}

#[test]
fn lanes_that_pass_alone_and_fail_together_are_repaired_before_the_base_moves() {
    let world = World::batch("gate: ['true', 'sh check.sh']\n", &["a", "b"]);
    world.write(
        "check.sh",
        "[ ! -e a.txt ] || [ ! -e b.txt ] || [ -e glue ] || { echo no glue >&2; exit 7; }",
    );
    world.commit("Check");
    world.before_work("b", "[ ! -e a.txt ] || touch glue");
    world.finish_rows();
    world.succeeds(&["merge", "a"]);
    assert_has(world.fails(&["merge", "b"]), "`sh check.sh` exited with 7");
    assert!(!world.repo.join("b.txt").exists());
    world.succeeds(&["run", "--headless", "--merge", "auto"]);
    assert_has(world.read(world.home.join("brief-b")), "exited with 7:\nno glue");
    assert!(world.repo.join("glue").exists());
    world.assert_no_lanes();
}

#[test]
fn the_gate_gets_included_files_setup_and_a_port_that_no_lane_needs() {
    let config = "merge: auto\nports: 9871-9871\nsetup: ['cp .env built']\n\
        gate: ['sleep 600 & echo $! >\"$HOME/pid\"', 'kill -0 $(cat \"$HOME/pid\")', 'echo $(cat built) $PORT >\"$HOME/gates\"; touch junk']\n";
    let world = World::batch(config, &["a"]);
    world.write(".gitignore", ".env\nbuilt\n");
    world.write(".worktreeinclude", ".env\n");
    world.commit("Include");
    world.write(".env", "secret");
    world.succeeds(RUN);
    let seen = gates(&world);
    let (secret, port) = seen.trim().split_once(' ').unwrap();
    assert!(secret == "secret" && port.parse::<u16>().unwrap() != 9871, "{seen}");
    assert_eq!(world.git(&["ls-files", "junk"]), "");
    world.wait_ended("pid");
    world.assert_no_lanes();
}

#[test]
fn rows_start_and_status_answers_during_a_gate_and_a_moved_base_is_gated_again() {
    let world = World::batch(&format!("merge: auto\n{SLOW}"), &["a", "b | User: go"]);
    let mut watcher = world.spawn(RUN);
    world.until("the gate", || gates(&world) == "a.txt\n");
    world.succeeds(&["approve", "go"]);
    world.until("b to queue", || world.states() == ["merging", "ready"]);
    assert_has(world.succeeds(&["clean"]), "kept a");
    world.write("mine.txt", "");
    let mine = world.commit("Meanwhile");
    world.write(world.home.join("open"), "");
    assert!(watcher.wait().success());
    assert_eq!(gates(&world), "a.txt\na.txt mine.txt\na.txt b.txt mine.txt\n");
    assert_eq!(world.git(&["rev-parse", "main~2"]), mine);
}

#[test]
fn a_row_that_is_reopened_during_its_gate_does_not_land() {
    let world = World::batch(SLOW, &["a"]);
    world.finish_rows();
    let mut merge = world.spawn(&["merge", "a"]);
    world.until("the gate", || !gates(&world).is_empty());
    world.succeeds(&["send", "a", "One more thing"]);
    world.write(world.home.join("open"), "");
    assert!(!merge.wait().success());
    assert!(!world.repo.join("a.txt").exists());
}

#[test]
fn two_merges_at_once_take_turns() {
    let world = World::batch(SLOW, &["a", "b"]);
    world.finish_rows();
    let first = world.spawn(&["merge", "a"]);
    world.until("the gate", || !gates(&world).is_empty());
    let merges = [first, world.spawn(&["merge", "b"]), world.spawn(&["merge", "a"])];
    world.until("b to queue", || world.status()["rows"][1]["reason"] == "in the merge queue");
    world.write(world.home.join("open"), "");
    let codes = merges.map(|mut merge| merge.wait().success());
    assert_eq!((&codes[..2], gates(&world)), (&[true; 2][..], "a.txt\na.txt b.txt\n".into()));
    world.assert_no_lanes();
}

#[test]
fn a_gate_that_hangs_is_ended_and_so_is_its_setup() {
    let hang = "['[ ! -e a.txt ] || { echo $$ >\"$HOME/pid\"; exec sleep 600; }']";
    for config in [format!("gate: {hang}\n"), format!("setup: {hang}\ngate: ['true']\n")] {
        let world = World::batch(
            &format!("merge: auto\nmax_repairs: 0\ngate_timeout_s: 2\n{config}"),
            &["a"],
        );
        world.fails(RUN);
        assert_has(&world.wait_state("a", "failed")["reason"], "was ended after 2 s");
    }
}

#[test]
fn a_setup_that_hangs_fails_its_row() {
    let world = World::batch("gate_timeout_s: 1\nsetup: [sleep 600]\n", &["a"]);
    world.fails(RUN);
    assert_has(&world.wait_state("a", "failed")["reason"], "`sleep 600` was ended after 1 s");
}

#[test]
fn a_red_base_troubles_no_agent_and_the_rows_land_once_it_is_fixed() {
    let world = World::fake();
    world.project("merge: auto\ngate: ['ls *.txt; echo took $$ ms; cat fixed']\n", &["a", "b"]);
    world.write("one.txt", "");
    world.commit("A file");
    let mut watcher = world.spawn(&["run"]);
    world.until("both to wait", || {
        world.status().to_string().matches("main fails the gate without this lane too").count() >= 2
            && world.states() == ["ready"; 2]
    });
    world.write("fixed", "");
    world.git(&["add", "fixed"]);
    world.git(&["commit", "-qm", "Fix"]);
    assert!(watcher.wait().success(), "{}", watcher.output());
    assert_eq!(world.prompts().len(), 2);
}

#[test]
fn a_row_that_makes_a_red_base_fail_in_its_own_way_is_sent_back() {
    let world =
        World::batch("merge: auto\ngate: ['cat check.sh >/dev/null && sh check.sh']\n", &["a"]);
    world.before_work(
        "a",
        "case $brief in *typo*) echo true ;; *) echo 'echo typo; false' ;; esac >check.sh",
    );
    world.succeeds(RUN);
    assert_eq!(world.read("check.sh"), "true\n");
}

#[test]
fn a_gate_dies_with_its_watcher_and_is_no_failure() {
    let world =
        World::batch("merge: auto\ngate: ['echo $$ >\"$HOME/pid\"; exec sleep 600']\n", &["a"]);
    let mut watcher = world.spawn(RUN);
    world.until("the gate", || world.home.join("pid").exists());
    watcher.signal(Signal::SIGKILL);
    watcher.wait();
    world.wait_ended("pid");
    assert_eq!(world.states(), ["ready"]);
    assert_has(world.git(&["worktree", "list"]), "_gate");
    world.succeeds(&["clean"]);
    assert!(!world.git(&["worktree", "list"]).contains("_gate"));
}

#[test]
fn a_gates_worktree_that_cannot_be_removed_holds_up_no_merge() {
    let world = World::batch("merge: auto\ngate: ['git worktree lock .']\n", &["a", "b"]);
    assert_has(world.succeeds(RUN), "a gate's worktree stays");
    assert_eq!(world.states(), ["merged"; 2]);
}

#[test]
fn hooks_run_as_they_would_for_a_merge_or_a_commit() {
    let merge =
        "pre-merge-commit a.txt merging\nprepare-commit-msg merge\ncommit-msg\npost-merge\n";
    let squash = "pre-commit a.txt\nprepare-commit-msg squash\ncommit-msg\npost-merge\n";
    for (config, expected) in [("", merge), ("squash: true\n", squash)] {
        let world = World::batch(
            &format!("{config}gate: ['git log -1 --format=%B >\"$HOME/gates\"']\n"),
            &["a"],
        );
        world.finish_rows();
        // As husky has them: in an ignored folder that only the checkout has.
        world.git(&["config", "core.hooksPath", "my hooks"]);
        let staged = "$(git diff --cached --name-only -- '*.txt') $(git rev-parse -q --verify MERGE_HEAD >/dev/null && echo merging)";
        for (name, tells) in [
            ("pre-commit", staged),
            ("pre-merge-commit", staged),
            ("prepare-commit-msg", "$2"),
            ("commit-msg", r#"$(echo "Change-Id: 1" >>"$1")"#),
            ("post-merge", ""),
        ] {
            world.script(format!("my hooks/{name}"), &format!("echo {name} {tells} >>~/hooks"));
        }
        world.succeeds(&["merge", "a"]);
        assert_eq!(world.read(world.home.join("hooks")), expected);
        let message = world.git(&["log", "-1", "--format=%B"]);
        assert!(message.ends_with("Change-Id: 1") && gates(&world).trim() == message, "{message}");
        assert_eq!(world.git(&["status", "--short", "-uno"]), format!(" M {BOARD}"));
        world.assert_no_lanes();
    }
}

#[test]
fn a_hook_that_refuses_the_files_sends_back_and_one_that_refuses_the_message_waits() {
    let world = World::batch("", &["a", "b"]);
    world.finish_rows();
    let before = world.git(&["rev-parse", "main"]);
    world.script(".git/hooks/pre-merge-commit", "[ ! -e a.txt ] || { echo a secret; exit 1; }");
    world.script(".git/hooks/commit-msg", "echo no ticket; exit 1");
    let said = world.fails(&["merge", "a"]);
    assert!(said.contains("went back") && said.contains("a secret"), "{said}");
    let said = world.fails(&["merge", "b"]);
    assert!(said.contains("waits") && said.contains("no ticket"), "{said}");
    assert_eq!(world.git(&["rev-parse", "main"]), before);
    world.script(".git/hooks/commit-msg", "");
    world.succeeds(&["merge", "b"]);
}

#[test]
fn a_merge_is_signed_if_the_users_commits_are_and_waits_if_it_cannot_be() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    world.git(&["config", "commit.gpgSign", "yes"]);
    world.git(&["config", "gpg.program", "signer"]);
    world.script("../bin/signer", "cat >/dev/null; exit 1");
    assert_has(world.fails(&["merge", "a"]), "failed to sign");
    world.script(
        "../bin/signer",
        r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo made up",
    );
    world.succeeds(&["merge", "a"]);
    assert_has(world.git(&["cat-file", "commit", "main"]), "gpgsig made up");
}
