//! `run --docs-branch`.

use crate::support::World;
use crate::support::project::{BATCH, BOARD, PLAN, assert_has, board, plan};

const RUN: &[&str] = &["run", "--headless", "--docs-branch"];

/// The plan and the board lie untracked in the checkout.
fn uncommitted(config: &str, rows: &[&str]) -> World {
    let world = World::bare();
    world.configure(&format!("{BATCH}{config}"));
    world.write(PLAN, plan(rows.len()));
    world.write(BOARD, board(rows));
    world
}

fn branches(world: &World) -> String {
    world.git(&["branch", "--format=%(refname:short)"])
}

fn ticked(plan: &str) -> String {
    plan.replace("[ ]", "[x]")
}

#[test]
fn lanes_start_from_untracked_documents_and_the_first_merge_adopts_them() {
    for config in ["", "squash: true\n"] {
        let world = uncommitted(config, &["a", "b", "c | a merged"]);
        world.write("staged", "");
        world.git(&["add", "staged"]);
        world.before_work("a", "sed '1s/Plan/Better/' $plan >new; mv new $plan");
        let status = world.git(&["status", "--short"]);
        assert_has(world.succeeds(&["run", "--dry-run", "--docs-branch"]), "would start P1");
        assert_eq!(branches(&world), "main");

        assert_has(world.fails(RUN), "lanes start from docs/one");
        assert_eq!(world.states(), ["ready", "ready", "waiting"]);
        assert_eq!(world.git(&["status", "--short"]), status);
        assert_eq!(world.git(&["show", &format!("docs/one:{PLAN}")]), plan(3).trim_end());
        let with_ports = world.read(BOARD);
        world.succeeds(&["merge", "a"]);
        assert_eq!(world.read(BOARD), with_ports);

        world.succeeds(&["run", "--headless", "--merge", "auto"]);
        assert_eq!(world.read(PLAN), ticked(&plan(3)).replace("# Plan", "# Better"));
        assert_eq!(world.git(&["status", "--short"]), format!(" M {BOARD}\nA  staged"));
        assert_eq!((branches(&world), world.worked().len()), ("main".into(), 6));
    }
}

#[test]
fn a_plan_that_is_edited_after_the_start_holds_the_merge_until_it_is_committed_again() {
    for config in ["", "squash: true\n"] {
        let world = uncommitted(config, &["a"]);
        world.git(&["branch", "docs"]);
        world.fails(RUN);
        let edited = plan(1).replace("# Plan", "# Edited");
        world.write(PLAN, &edited);
        assert_has(world.fails(&["merge", "a"]), &format!("your uncommitted {PLAN}"));
        assert_eq!(world.read(PLAN), edited);
        world.succeeds(RUN);
        assert_eq!((world.read(PLAN), world.worked().len()), (ticked(&edited), 2));
        assert_eq!(branches(&world), "docs\nmain");
    }
}

#[test]
fn documents_that_the_user_commits_meanwhile_are_no_conflict() {
    let world = uncommitted("", &["a", "b | a merged"]);
    world.fails(RUN);
    let edited = plan(2).replace("# Plan", "# Edited");
    world.write(PLAN, &edited);
    world.commit("The plan, and the board with its port");
    world.succeeds(&["run", "--headless", "--merge", "auto"]);
    assert_eq!((world.read(PLAN), world.worked().len()), (ticked(&edited), 4));
    assert_eq!(branches(&world), "main");
}

#[test]
fn a_phase_that_is_added_to_a_committed_plan_runs_beside_an_older_lane() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    world.write(PLAN, plan(2));
    world.write(BOARD, board(&["a", "b"]));
    world.fails(RUN);
    assert_eq!(world.states(), ["ready", "ready"]);
    world.succeeds(&["merge", "a"]);
    assert_eq!(world.read(PLAN), plan(2).replacen("[ ]", "[x]", 1));
    world.succeeds(&["merge", "b"]);
    assert_eq!((world.read(PLAN), branches(&world)), (ticked(&plan(2)), "main".into()));
}

#[test]
fn documents_on_a_feature_branch_come_without_its_other_work() {
    let world = uncommitted("merge: auto\n", &["a"]);
    world.git(&["switch", "-qc", "feature"]);
    world.git(&["branch", "docs/one"]);
    world.write("unfinished", "");
    let feature = world.commit("Feature");
    world.before_work("a", "sed '1s/Plan/Better/' $plan >new; mv new $plan");
    assert_has(world.succeeds(RUN), "lanes start from docs/one-2");
    assert_eq!(
        world.git(&["ls-tree", "-r", "--name-only", "main"]),
        format!(".herdlane.yaml\na.txt\n{BOARD}\n{PLAN}\npart1/work")
    );
    assert_eq!(world.git(&["rev-parse", "HEAD"]), feature);

    // The checkout's plan is now merely old, until it is edited.
    world.succeeds(RUN);
    world.write(PLAN, plan(2));
    assert_has(world.fails(RUN), "differs both here and on main");
    assert_eq!(branches(&world), "docs/one\nfeature\nmain");
}
