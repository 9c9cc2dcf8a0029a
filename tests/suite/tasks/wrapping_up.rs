//! After the last task of a plan that runs alone.

use super::*;
use crate::support::github::Method;
use crate::support::project::assert_has;

fn on_main(world: &World, script: &str) {
    let script = format!(
        "git switch -q main && {script} && git add -A && git commit -qm Other && git switch -q work"
    );
    world.command("sh", &["-c", &script]).assert().success();
}

fn version(world: &World, commit: &str) -> String {
    let manifest = world.git(&["show", &format!("{commit}:package.json")]);
    manifest.split('"').nth(3).unwrap().into()
}

#[test]
fn a_plan_is_released_once() {
    let world = World::new();
    world.releasable();
    world.task_plan("# Plan: Loans\n- [ ] Add one\n- [ ] Add two\n");
    world.rules(json!([
        adds_with("one", &change("minor", "Loans")),
        adds_with("two", &change("patch", "Dates"))
    ]));
    let main = world.git(&["rev-parse", "main"]);
    assert_has(world.succeeds(RUN), "released as 1.3.0");
    world.succeeds(RUN);
    assert_eq!(
        world.subjects("main.."),
        ["feat: add one", "feat: add two", "chore: release 1.3.0"]
    );
    assert_eq!(world.git(&["rev-parse", "main"]), main);
    let log = world.read("CHANGELOG.md");
    assert!(log.starts_with("# Changelog\n\n## 1.3.0 — ") && log.contains(", Loans\n"), "{log}");
    assert!(log.ends_with("-->\n\n- Loans\n- Dates\n\n## 1.2.3\n\n- Old\n"), "{log}");

    assert_eq!(world.prompts().len(), 2);
}

#[test]
fn under_auto_the_release_follows_the_bases_and_the_users_branch_gets_both() {
    let world = World::new();
    world.releasable();
    world.task_plan("# Plan: Loans\n- [ ] Add one\n");
    let work = bash(&format!("echo one >one; {}", hold("one")));
    world.rules(json!([on(
        "Add one",
        &[work, report(&format!("status: done\n{}", change("minor", "Dates")))]
    )]));
    let mut run = world.spawn(&[RUN, &["--merge", "auto"]].concat());
    world.wait_held("one");
    let release = r#"echo '{"version": "1.3.0"}' >package.json; printf '# Changelog\n\n## 1.3.0\n' >CHANGELOG.md"#;
    on_main(&world, release);
    world.write("mine", "");
    world.commit("Meanwhile");
    world.let_go("one");
    assert!(run.wait().success(), "{}", run.output());
    assert_has(run.output(), "main has all of it");
    assert_eq!([version(&world, "main"), version(&world, "work")], ["1.4.0"; 2]);
    assert_eq!(world.read("CHANGELOG.md").matches("- Dates").count(), 1);
    assert_eq!(world.git(&["diff", "--name-only", "main", "work"]), "mine");
    world.succeeds(RUN);
    assert_eq!(world.prompts().len(), 1);
}

#[test]
fn the_header_sets_the_level_and_unmerged_plans_keep_off_each_others_versions() {
    let world = World::fake();
    world.releasable();
    world.task_plan("");
    world.rules(json!([adds_with("one", &change("major", "Big"))]));
    for (stub, level, expected) in
        [("a", "patch", "1.2.4"), ("b", "patch", "1.2.5"), ("c", "none", "1.2.3")]
    {
        world.git(&["switch", "-qc", &format!("feat/{stub}"), "main"]);
        let plan = format!("```rafa:plan\nrelease: {level}\n```\n- [ ] Add one\n");
        world.write(format!(".rafa/plans/PLAN-{stub}.md"), plan);
        world.succeeds(&["tasks", "run", stub]);
        assert_eq!(version(&world, &format!("feat/{stub}")), expected);
    }
}

#[test]
fn a_release_that_fails_the_gate_takes_no_version() {
    let world = World::fake();
    world.releasable();
    world.configure("gate: ['test ! -e \"$HOME/red\"']\n");
    let plan = |name| format!("```rafa:plan\nrelease: minor\n```\n- [ ] Add {name}\n");
    world.task_plan(&plan("one"));
    world.write(".rafa/plans/PLAN-fines.md", plan("two"));
    world.rules(json!([adds("one"), adds("two")]));
    world.write(world.home.join("red"), "");
    assert_has(world.fails(RUN), "fails the gate");
    std::fs::remove_file(world.home.join("red")).unwrap();
    world.succeeds(&["tasks", "run", "fines"]);
    assert_eq!(version(&world, "work"), "1.3.0");
    world.succeeds(RUN);
    assert_eq!(version(&world, "work"), "1.4.0");
}

#[test]
#[ignore = "needs gh"]
fn a_run_keeps_its_number_of_repairs_for_a_pull_request() {
    let world = World::fake();
    world.configure("merge: pr\npr_poll_s: 1\n");
    world.task_plan("- [ ] Add one\n");
    let hub = world.github();
    hub.ci("! git cat-file -e $COMMIT:one");
    world.rules(json!([on("Add one", &[report("status: blocked")])]));
    world.fails(&[RUN, &["--ci-attempts", "1"]].concat());
    world.rules(json!([adds("one"), on("Repair", &[bash("echo no >>tried"), done()])]));
    world.fails(RUN);
    assert_eq!(hub.git(&["show", "work:tried"]), "no");
}

#[test]
fn a_conflict_and_a_red_gate_are_repaired_before_the_base_moves() {
    let world = World::new();
    world.configure("merge: auto\ngate: ['! grep -q both one || cat fixed']\n");
    world.task_plan("- [ ] Add one\n");
    world.write("one", "ours\n");
    world.commit("Ours");
    on_main(&world, "echo theirs >one");
    world.rules(json!([adds("one"), on("Resolve", &[done()])]));
    assert_has(world.fails(RUN), "one still has conflict markers");

    world.write("mine", "");
    let resolve = on("Resolve", &[bash("echo both >one"), done()]);
    world.rules(json!([resolve, adds("one"), on("Repair", &[bash("touch fixed"), done()])]));
    assert_has(world.succeeds(RUN), "main has all of it");
    assert_has(world.prompts().last().unwrap(), "cat: fixed: No such file");
    assert_eq!(world.git(&["show", "main:one"]), "both\none");
    assert_eq!(world.git(&["diff", "main"]) + &world.git(&["status", "--porcelain"]), "?? mine");
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_is_opened_and_repaired_a_bounded_number_of_times() {
    let world = World::new();
    world.releasable();
    world.configure("merge: pr\npr_poll_s: 1\n");
    world.task_plan("# Plan: Library loans\n```rafa:plan\nissue: 71\n```\n- [ ] Add one\n");
    let hub = world.github();
    hub.ci("! git cat-file -e $COMMIT:one || git cat-file -e $COMMIT:fixed || { echo 'expected 2, got 3'; exit 1; }");
    hub.push("main", "echo theirs >theirs; git add -A; git commit -qm Theirs");
    let bugs = "out_of_scope_bugs: [{what: Typo, security: false}, {what: Hole, security: true}, {what: Unsure}]";
    let one = adds_with("one", &format!("{bugs}\n{}", change("minor", "Loans")));
    world.rules(json!([one, on("Repair", &[bash("echo no >>tried"), done()])]));
    let output = world.fails(RUN);
    assert_has(&output, "sent back 2 times");
    assert_has(&output, "out of scope: Typo\nout of scope, kept private: Hole\n");
    assert_has(&world.prompts()[1], "expected 2, got 3");

    world.rules(json!([on("Repair", &[bash("touch fixed"), done()])]));
    assert_has(world.succeeds(RUN), "passed 1 of 1 checks; merge ");
    let [pull] = &hub.pulls()[..] else { panic!("one pull request") };
    assert_eq!((&*pull.title, &*pull.branch), ("rafa-71: Library loans", "work"));
    assert!(pull.body.starts_with("Closes #71\n") && pull.body.contains("- Typo"), "{}", pull.body);
    let sent =
        format!("{}{}{}", pull.body, hub.git(&["log", "-p", "work"]), world.prompts().concat());
    assert!(!sent.contains("Hole") && !sent.contains("Unsure"), "{sent}");
    assert_eq!(hub.git(&["show", "work:theirs"]), "theirs");
    assert_eq!(hub.git(&["rev-parse", "work"]), world.git(&["rev-parse", "work"]));

    hub.merge(1, Method::Squash);
    assert_has(world.succeeds(RUN), "origin/main has all of it");
    assert_has(hub.git(&["show", "main:package.json"]), "1.3.0");
    assert_eq!(world.prompts().len(), 4);
}
