//! The user's branches change while a run keeps to its own.

use super::*;
use crate::support::project::assert_has;

/// Runs git while the plan's one task is at work. Gives the run's exit code and output.
fn meanwhile(world: &World, run: &[&str], commands: &[&[&str]]) -> (Option<i32>, String) {
    world
        .rules(json!([on("Add one", &[bash(&format!("{}; echo one >one", hold("one"))), done()])]));
    let mut run = world.spawn(run);
    world.wait_held("one");
    commands.iter().for_each(|command| drop(world.git(command)));
    world.let_go("one");
    (run.wait().code(), run.output())
}

fn on_own_commit() -> World {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.write("mine", "");
    world.commit("Mine");
    world
}

#[test]
fn a_renamed_branch_ends_the_run_and_gets_the_work_next_time() {
    let world = on_own_commit();
    let (code, output) = meanwhile(&world, RUN, &[&["branch", "-m", "better"]]);
    assert_eq!(code, Some(1));
    for said in [output, world.fails(&["status"])] {
        assert_has(said, "is to land, was renamed or deleted");
    }
    assert_has(world.succeeds(RUN), "better has all of it");
    assert_eq!(world.subjects("main..better"), ["Mine", "feat: add one"]);
}

#[test]
fn a_deleted_branchs_commits_reach_no_other() {
    let world = on_own_commit();
    let start = &world.git(&["rev-parse", "HEAD"])[..8];
    let (code, output) =
        meanwhile(&world, RUN, &[&["switch", "-q", "main"], &["branch", "-D", "work"]]);
    assert_eq!(code, Some(1));
    for said in [output, world.fails(RUN), world.fails(&[RUN, &["--any-branch"]].concat())] {
        assert_has(said, &format!("`git branch work {start}`"));
    }
    world.git(&["branch", "work", start]);
    world.succeeds(RUN);
    assert_eq!(world.subjects("main..work"), ["Mine", "feat: add one"]);
}

#[test]
fn a_landed_run_needs_its_branch_no_more() {
    let world = on_own_commit();
    world.rules(json!([adds("one")]));
    world.succeeds(RUN);
    for command in [&["switch", "-q", "main"], &["merge", "-q", "work"], &["branch", "-d", "work"]]
    {
        world.git(command);
    }
    assert_has(world.succeeds(&["status"]), "1 of 1 merged into main");
    assert_has(world.succeeds(&["summary"]), "loans");
}

#[test]
fn a_tracked_plan_follows_its_run_and_not_the_checkout() {
    let (open, run) = ("- [ ] Add one\n", &["tasks", "run", "todo.md"]);
    for on_main in [Some(open), Some("- [ ] Add one\n- [ ] Add other\n"), None] {
        let world = World::fake();
        on_main.iter().for_each(|plan| world.write("todo.md", plan));
        world.task_plan("");
        world.write("todo.md", open);
        world.write("mine", "");
        world.commit("Plan");
        let (code, output) = meanwhile(&world, run, &[&["switch", "-q", "main"]]);
        assert_eq!(code, Some(0), "{output}");
        assert_has(output, "the ticks are for the plan on work");
        assert_eq!(world.subjects("main..work"), ["Plan", "feat: add one"]);
        assert_eq!(world.git(&["status", "--porcelain"]), "");

        world.git(&["switch", "-q", "work"]);
        assert_has(world.succeeds(run), "every task is ticked");
        assert_eq!((&*world.read("todo.md"), world.prompts().len()), ("- [x] Add one\n", 1));
    }
}

#[test]
fn a_branch_that_git_cannot_make_starts_no_lane() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.git(&["switch", "-q", "main"]);
    world.write(".rafa/plans/PLAN-foo.lock.md", "- [ ] Add one\n");
    assert_has(world.fails(&["tasks", "run", "foo.lock"]), "allows no branch named feat/foo.lock");
    for other in ["feat", "feat/loans/old"] {
        world.git(&["branch", other]);
        assert_has(world.fails(RUN), &format!("`git branch -m {other} NAME`"));
        world.git(&["branch", "-d", other]);
    }
    world.git(&["worktree", "add", "-qb", "feat/loans", "../elsewhere"]);
    assert_has(world.fails(RUN), "feat/loans is checked out in ");
    assert_has(world.succeeds(&["clean"]), "there is no lane");
}
