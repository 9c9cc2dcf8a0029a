//! "Could not look" is never read as "not there". Permissions do not bind root, so these use links and garbage.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::support::project::{BOARD, PLAN, assert_has, printed};
use crate::support::{World, text};

const RUN: &[&str] = &["run", "--headless"];

/// Puts a link to itself in the place of whatever is there.
fn make_loop(world: &World, path: impl AsRef<Path>) {
    let path = world.repo.join(path);
    world.command("rm", &["-rf"]).arg(&path).assert().success();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(path.file_name().unwrap(), &path).unwrap();
}

/// Lane `a`, finished and merged by hand, with nothing cleaned up yet.
fn merge_by_hand(world: &World) {
    world.finish_rows();
    world.git(&["merge", "-q", "--no-ff", "--no-edit", "lane/a"]);
}

#[track_caller]
fn assert_clean_keeps(world: &World, reason: &str) {
    assert_has(printed(&world.herdlane(&["clean"]).output().unwrap()), reason);
    assert!(world.lane("a").join("a.txt").exists());
}

#[test]
fn damaged_leases_are_not_replaced_and_hand_out_no_port() {
    let world = World::batch("merge: auto\n", &["a"]);
    let leases = world.home.join(".local/state/herdlane/ports.json");
    world.write(&leases, "{\"4000\": {");
    world.fails(RUN);
    let reason = world.wait_state("a", "failed")["reason"].take();
    assert_has(&reason, "ports.json");
    assert_has(&reason, "delete it while no lane is live");
    assert_eq!((world.read(&leases).as_str(), world.worked().len()), ("{\"4000\": {", 0));
    fs::remove_file(leases).unwrap();
    world.succeeds(&["restart", "a"]);
    world.succeeds(RUN);
}

#[test]
fn a_plans_folder_that_cannot_be_listed_is_not_empty() {
    let world = World::batch("", &["a"]);
    make_loop(&world, "docs/plans");
    for command in [&["check"][..], &["plans"], &["status"], &["status", "--all"]] {
        assert_has(
            world.fails(command),
            &format!("cannot read {}/docs/plans", world.repo.display()),
        );
    }
}

#[test]
fn a_folder_of_task_plans_that_cannot_be_listed_is_not_empty() {
    let world = World::batch("", &["a"]);
    world.write(".rafa/plans", "a file");
    assert_has(world.fails(&["check"]), ".rafa/plans");
}

#[test]
fn a_submodule_folder_that_cannot_be_listed_keeps_its_lane() {
    let world = World::batch("", &["a"]);
    let link = format!("160000,{},lib", world.git(&["rev-parse", "HEAD"]));
    world.git(&["update-index", "--add", "--cacheinfo", &link]);
    world.git(&["commit", "-qm", "Submodule"]);
    merge_by_hand(&world);
    // Else git itself would tell of the change.
    world.git_in(world.lane("a"), &["update-index", "--assume-unchanged", "lib"]);
    fs::remove_dir(world.lane("a").join("lib")).unwrap();
    world.write(world.lane("a").join("lib"), "notes");
    assert_clean_keeps(&world, &format!("cannot read {}/lib", world.lane("a").display()));
}

#[test]
fn a_damaged_list_of_placed_files_is_named_and_keeps_its_lane() {
    let world = World::batch("setup: ['echo built >out']\n", &["a"]);
    world.write(".gitignore", "out\n");
    world.commit("Ignore");
    merge_by_hand(&world);
    let list = ".git/herdlane/lanes/a/placed.json";
    let whole = world.read(list);
    world.write(list, "garbage");
    assert_clean_keeps(&world, "placed.json");
    world.write(list, whole);
    assert_eq!(world.succeeds(&["clean"]), "removed a\n");
}

#[test]
fn the_end_of_a_turn_that_the_store_could_not_take_is_recorded_later() {
    let world = World::fake();
    world.project("", &["a"]);
    let held = r#"touch "$HOME/held"; until [ -e "$HOME/go" ]; do sleep 0.05; done"#;
    world.rules(json!([{"when": "implement", "steps": [{"bash": held}, {"say": "Which db?"}]}]));
    let mut watcher = world.spawn(&["run"]);
    world.until("the turn", || world.home.join("held").exists());
    let pane = text(&world.wait_state("a", "working")["pane"]).to_owned();
    watcher.signal(nix::sys::signal::Signal::SIGKILL);
    watcher.wait();

    let (store, aside) = (world.repo.join(".git/herdlane/store.db"), world.root.join("aside"));
    fs::rename(&store, &aside).unwrap();
    fs::create_dir(&store).unwrap();
    world.write(world.home.join("go"), "");
    world.wait_screen(&pane, "Which db?");
    world.wait_agent(&pane, "idle");
    fs::remove_dir(&store).unwrap();
    fs::rename(aside, store).unwrap();

    let _watcher = world.spawn(&["run"]);
    assert_eq!(world.wait_state("a", "asking")["reason"], "Which db?");
    assert_eq!(world.prompts().len(), 1);
}

#[test]
fn a_hook_that_cannot_be_read_is_told_of_and_does_not_fail_the_turn() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    let mut hook = world.herdlane(&["hook"]);
    hook.env("HERDLANE_LANE", "a").write_stdin("{\"hook_event").assert().success().stdout("");
    assert_has(world.succeeds(&["log"]), "a signal of a cannot be read");
}

#[test]
fn an_older_board_does_not_stand_in_for_one_that_cannot_be_looked_at() {
    let world = World::batch("", &["a"]);
    make_loop(&world, "docs/plans/two");
    assert_has(world.fails(RUN), "docs/plans/two/board.md");
    assert!(world.worked().is_empty());
    assert_has(world.fails(&["status", "--all"]), BOARD);
}

#[test]
fn check_does_not_pass_over_a_plan_that_cannot_be_looked_at() {
    let world = World::batch("", &["a"]);
    make_loop(&world, "docs/plans/other.md");
    assert_has(world.fails(&["check"]), "docs/plans/other.md");
}

#[test]
fn another_task_plan_does_not_stand_in_for_one_that_cannot_be_looked_at() {
    let world = World::batch("", &["a"]);
    world.write("PLAN.md", "# Plan: Other\n- [ ] Add other\n");
    make_loop(&world, ".rafa/plans/PLAN.md");
    assert_has(world.fails(&["tasks", "run"]), "cannot read");
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn a_board_that_cannot_be_looked_at_is_not_written_anew() {
    let world = World::batch("", &["a"]);
    make_loop(&world, BOARD);
    assert_has(world.fails(&["lanes", PLAN, "--board", BOARD]), BOARD);
    assert!(world.repo.join(BOARD).is_symlink());
}

#[test]
fn a_lane_does_not_start_without_the_files_of_a_list_that_cannot_be_looked_at() {
    let world = World::batch("merge: auto\n", &["a"]);
    make_loop(&world, ".worktreeinclude");
    world.fails(RUN);
    assert_has(&world.wait_state("a", "failed")["reason"], ".worktreeinclude");
}

#[test]
fn a_submodules_repository_that_cannot_be_looked_at_keeps_its_lane() {
    let world = World::batch("", &["a"]);
    merge_by_hand(&world);
    make_loop(&world, ".git/worktrees/a/modules/lib");
    assert_clean_keeps(&world, "modules/lib");
}
