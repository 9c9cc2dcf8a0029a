//! Stopping a run, and ending it without landing.

use super::*;
use crate::support::project::{self, assert_has};

const DROP: &[&str] = &["tasks", "drop", "loans"];

/// A run on the base, whose one task is done and waits for `merge`.
fn finished() -> World {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.git(&["switch", "-q", "main"]);
    world.rules(json!([adds("one")]));
    world.succeeds(RUN);
    world
}

fn discard(world: &World) {
    world.git(&["worktree", "remove", world.lane("loans").to_str().unwrap()]);
    world.git(&["branch", "-D", "feat/loans"]);
}

#[test]
fn drop_ends_a_running_plan_and_loses_no_work() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n- [ ] Add two\n");
    let half = bash(&format!("echo half >two; {}", hold("two")));
    world.rules(json!([adds("one"), on("Add two", &[half])]));
    let mut run = world.spawn(RUN);
    world.wait_held("two");
    let said = world.succeeds(DROP);
    assert_eq!(run.wait().code(), Some(1));
    assert_has(&said, "its commits stay on lane/loans");
    assert_has(&said, "stays: uncommitted: two");
    assert_has(world.fails(RUN), "last run is still there");

    world.git_in(world.lane("loans"), &["add", "two"]);
    world.git_in(world.lane("loans"), &["commit", "-qm", "Half"]);
    world.succeeds(&["clean"]);
    assert!(!world.lane("loans").exists() && !world.repo.join(TRACKER).exists());
    assert_eq!(world.in_lane(), ["feat: add one", "Half"]);
    assert_has(world.fails(DROP), "has no run of its own");

    assert_has(world.fails(RUN), "lane/loans has commits that work lacks");
    world.git(&["branch", "-m", "lane/loans", "first-try"]);
    world.rules(json!([adds("one"), adds("two")]));
    world.succeeds(RUN);
    assert_eq!(world.subjects("main.."), ["feat: add one", "feat: add two"]);
}

#[test]
fn a_run_whose_plan_is_deleted_names_the_way_out() {
    let world = finished();
    std::fs::remove_file(world.repo.join(PLAN)).unwrap();
    for said in [world.fails(&["status"]), world.fails(RUN), world.succeeds(&["clean"])] {
        assert_has(&said, &format!("there is no {PLAN}"));
        assert_has(&said, &format!("`herdlane tasks drop {PLAN}`"));
    }
    world.succeeds(&["tasks", "drop", PLAN]);
    assert!(!world.lane("loans").exists());
    assert_eq!(world.subjects("main..feat/loans"), ["feat: add one"]);
}

#[test]
fn a_lane_that_was_thrown_away_starts_over_or_is_cleaned() {
    let world = finished();
    discard(&world);
    assert_has(world.succeeds(RUN), "the run starts over");
    assert_eq!(world.task_texts(), ["Add one"; 2]);

    discard(&world);
    assert_has(world.succeeds(&["clean", "--dry-run"]), "would remove");
    assert_has(world.succeeds(&["clean"]), "removed");
    assert_has(world.fails(&["merge", "loans"]), "there is no live lane loans");
    assert!(!world.repo.join("one").exists() && !world.repo.join(TRACKER).exists());
}

#[test]
fn a_lane_that_was_merged_and_removed_with_git_has_landed() {
    let world = finished();
    world.git(&["merge", "-q", "feat/loans"]);
    discard(&world);
    assert_has(world.succeeds(RUN), "main has all of it");
    assert_eq!((world.prompts().len(), &*world.read(TRACKER)), (1, "- [x] Add one\n"));
}

#[test]
fn stop_does_not_block_the_running_task() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.rules(json!([on("Add one", &[bash(&hold("one"))])]));
    let mut run = world.spawn(RUN);
    world.wait_held("one");
    world.succeeds(&["stop", "loans"]);
    assert_eq!(run.wait().code(), Some(1));
    assert_has(run.output(), &format!("`herdlane tasks run {PLAN}` goes on"));
    world.rules(json!([adds("one")]));
    world.succeeds(RUN);
    let said = run.output() + world.prompts().last().unwrap();
    assert!(!said.contains("is blocked") && !said.contains("was blocked"), "{said}");
}

#[test]
fn clean_names_the_plan_of_a_boards_row_that_has_lost_it() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    world.git(&["rm", "-q", project::PLAN]);
    world.commit("No plan");
    assert_has(world.succeeds(&["clean"]), &format!("kept a: {} is not merged", project::PLAN));
}
