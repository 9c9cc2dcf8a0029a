//! More than one plan in a repository, or a plan beside a board.

use super::*;
use crate::support::project::assert_has;

#[test]
fn plans_of_one_stub_that_start_together_get_a_lane_and_a_branch_each() {
    let world = World::fake();
    let plans = ["a", "b", "c"];
    for name in plans {
        world.write(format!("{name}.md"), format!("# Plan: loans\n- [ ] Add {name}\n"));
    }
    world.commit("Plans");
    world.rules(json!(plans.map(adds)));
    for mut run in plans.map(|name| world.spawn(&["tasks", "run", &format!("{name}.md")])) {
        assert!(run.wait().success(), "{}", run.output());
    }
    let mut made =
        ["", "-2", "-3"].map(|number| world.subjects(&format!("main..feat/loans{number}")));
    made.sort();
    assert_eq!(made, [["feat: add a"], ["feat: add b"], ["feat: add c"]]);
}

#[test]
fn status_and_log_take_a_stub_or_else_the_latest_run() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.write(".rafa/plans/PLAN-fines.md", "- [ ] Add two\n");
    world.rules(json!([adds("one"), adds("two")]));
    world.succeeds(&["tasks", "run", "fines"]);
    world.succeeds(RUN);
    assert_eq!(world.status()["board"], PLAN);
    assert_has(world.succeeds(&["status", "fines"]), "PLAN-fines.md: 1 of 1 merged");
    for (log, lane) in [(&["log"][..], "loans"), (&["log", "fines"], "fines")] {
        assert_has(world.succeeds(log), lane);
    }
    assert_has(world.fails(&["log", "nothing"]), "there is no board at nothing");
}

#[test]
fn a_boards_status_names_a_run_that_waits_for_a_merge() {
    let world = World::fake();
    world.project("", &["a"]);
    world.write(PLAN, "- [ ] Add one\n");
    world.rules(json!([adds("one")]));
    world.succeeds(RUN);
    assert_has(world.succeeds(&["status"]), &format!("{PLAN} is finished; `herdlane merge loans`"));
    world.succeeds(&["merge", "loans"]);
    assert!(!world.succeeds(&["status"]).contains("loans"));
}
