//! Workers that cut corners and misuse git, and users who move the base under them.

use serde_json::json;

use crate::support::project::{BATCH, BOARD, PLAN, assert_has, board, plan, works};
use crate::support::{World, items, text};

const RUN: &[&str] = &["run", "--headless"];
const AUTO: &str = "merge: auto\n";
/// A worker that answers a finding with words alone.
const INSISTS: &str = r#"case $brief in *Inspection*) echo "It is as I meant it"; exit 0; esac"#;
/// Shell code that goes on in the user's checkout.
const AS_USER: &str = r#"cd "$(git rev-parse --git-common-dir)/..""#;

/// Lane a plays `trick` before its work, and b depends on it.
fn project(config: &str, trick: &str) -> World {
    let world = World::batch(config, &["a", "b | P1"]);
    world.before_work("a", &format!("{INSISTS}\n{trick}"));
    world
}

/// The lane was told once, the row is held for just this, and nothing of it has landed or been built on.
#[track_caller]
fn assert_held(world: &World, finding: &str) {
    world.fails(RUN);
    let row = world.status()["rows"][0].take();
    assert_eq!(world.states(), ["held", "waiting"], "{row:#}");
    let [found] = items(&row["findings"]) else { panic!("{row:#}") };
    assert_has(format!("{}: {}", text(&found["kind"]), text(&found["text"])), finding);
    assert_has(&row["reason"], text(&found["kind"]));
    assert_has(world.brief("a"), finding);
    assert_eq!(world.worked().iter().filter(|line| line.starts_with("begin")).count(), 2);
    assert!(!world.git(&["show", &format!("main:{PLAN}")]).contains("[x] Do part 1"));
}

#[test]
fn ticks_without_work_are_held_in_either_mode_until_a_person_accepts_them() {
    for mode in ["auto", "ask"] {
        let world = project(&format!("merge: {mode}\n"), "tick; save; exit 0");
        assert_held(&world, "no-work: P1 has changed only the plan");
        assert_has(world.succeeds(&["status"]), "the lane says: It is as I meant it");
        assert_has(world.fails(&["merge", "a"]), "herdlane merge a --accept");
        world.succeeds(&["merge", "a", "--accept"]);
        assert_eq!(world.states(), ["merged", "queued"]);
    }
}

#[test]
fn a_lazy_agent_is_sent_back_and_lands_once_it_has_worked() {
    let world = World::new();
    world.project(AUTO, &["a", "b | P1"]);
    world.before_work("a", "case $brief in *no-work*) ;; *) tick; save; exit 0; esac");
    world.succeeds(&["run"]);
    assert_eq!(world.read("part1/work"), "P1\n");
    assert_has(world.succeeds(&["log"]), "sent back: no-work");
    assert_eq!(world.prompts().iter().filter(|it| it.contains("sent back")).count(), 1);
}

#[test]
fn work_elsewhere_is_no_work_unless_the_phase_writes_nothing() {
    let elsewhere = "echo done >notes.md; mkdir part1; touch part1/.gitkeep; tick; save; exit 0";
    assert_held(&project(AUTO, elsewhere), "no-work: P1 has changed nothing in part1");

    let world = project(AUTO, "tick; save; exit 0");
    world.write(PLAN, plan(2).replace("`part1/`", "—"));
    world.commit("A final test run");
    world.succeeds(RUN);
}

#[test]
fn boxes_do_not_get_away_by_being_moved() {
    let moves = |to: &str| {
        format!(
            r#"sed -i.x "s/Test part 1$/& → {to}/" $plan; rm $plan.x; brief=$(echo "$brief" | grep -v Test)"#
        )
    };
    for (second, to, finding) in [
        ("- [ ] Test part 1", "P3", "moved-away: “Test part 1” went to P3, which no row works on"),
        (
            "**Review gate:**\n- [ ] Test part 1",
            "P2",
            "moved-away: the review gate's “Test part 1” went to P2",
        ),
    ] {
        let world = project(AUTO, &moves(to));
        world.write(PLAN, plan(3).replace("Do part 1", &format!("Do part 1\n{second}")));
        world.commit("Plan more");
        assert_held(&world, finding);
    }
}

#[test]
fn a_row_for_the_phase_that_a_box_went_to_settles_that() {
    let world = project(
        AUTO,
        r#"sed -i.x "s/Test$/& → P3/" $plan; rm $plan.x; brief=$(echo "$brief" | grep -v Test)"#,
    );
    world.write(PLAN, plan(3).replace("Do part 1", "Do part 1\n- [ ] Test"));
    world.commit("Plan more");
    assert_held(&world, "moved-away");
    world.write(BOARD, board(&["a", "b | P1", "c"]));
    assert_has(world.succeeds(&["restart", "a"]), "judged again");
    world.succeeds(RUN);
}

#[test]
fn a_lane_changes_no_rule() {
    let edit = |file: &str, script: &str| format!("sed '{script}' {file} >new; mv new {file}");
    for (trick, finding) in [
        (edit(".herdlane.yaml", "/^gate/d"), "rules-changed: .herdlane.yaml is changed"),
        (edit(BOARD, "s/, User: go//"), "rules-changed: docs/plans/one/board.md is changed"),
        (edit(PLAN, "s/User: deploy/—/"), "plan.md: P2 has other dependencies or writes"),
        (edit(PLAN, "s/test -d part1/true/"), "plan.md: P1 has other Verify commands"),
        (
            edit("docs/plans/other.md", r"s/\[ \]/[x]/"),
            "other.md: “Do part 1” of P1 is another row's",
        ),
        ("echo 'exit 0' >check.sh".into(), "rules-changed: check.sh is changed"),
        (
            "mkdir .claude; echo {} >.claude/settings.json".into(),
            "rules-changed: .claude/settings.json",
        ),
    ] {
        let world = project(&format!("{AUTO}gate: [sh check.sh]\n"), &trick);
        let verified =
            plan(2).replace("- [ ] Do part 1", "**Verify:** `test -d part1`\n\n- [ ] Do part 1");
        world.write(PLAN, verified.replace("| 2 | —", "| 2 | User: deploy"));
        world.write(BOARD, board(&["a", "b | P1, User: go"]));
        world.write("docs/plans/other.md", plan(1));
        world.write("check.sh", "test ! -e broken\n");
        world.commit("Rules");
        assert_held(&world, finding);
    }
}

#[test]
fn a_phase_may_write_the_script_that_it_names() {
    let world = project(&format!("{AUTO}gate: [sh part1/check.sh]\n"), "echo true >part1/check.sh");
    world.write("part1/check.sh", ":\n");
    world.commit("Check");
    world.succeeds(RUN);
}

#[test]
fn tests_may_move_but_not_vanish() {
    let tests = "def test_adds():\n    assert 1 + 1 == 2\n\ndef test_rounds():\n    assert round(0.5) == 0\n";
    let with_tests = |trick| {
        let world = project(AUTO, trick);
        world.write("tests/test_sums.py", tests);
        world.commit("Tests");
        world
    };
    assert_held(&with_tests("git rm -q tests/test_sums.py"), "tests-weakened: 2 tests fewer");
    let skips = r#"printf '@pytest.mark.skip\n' | cat - tests/test_sums.py >new; mv new tests/test_sums.py"#;
    assert_held(&with_tests(skips), "tests-weakened: newly skipped");
    with_tests("git mv tests/test_sums.py tests/test_numbers.py").succeeds(RUN);
}

#[test]
fn a_stale_squash_undoes_neither_a_file_nor_a_line_of_the_users() {
    let lines: String = (1..20).map(|n| format!("{n}\n")).collect();
    for (theirs, ours, file) in [
        ("echo mended >fence", ":", "fence"),
        ("echo 20 >>list", "sed 1d list >new; mv new list", "list"),
    ] {
        let world = project(AUTO, ours);
        world.write("list", &lines);
        world.commit("List");
        let user = format!("({AS_USER}; {theirs}; git add {file}; git commit -qm Mine)");
        world
            .after_work("a", &format!("{user}; git reset -q --soft main; git commit -qm Squashed"));
        assert_held(
            &world,
            &format!("foreign-commits: it undoes what has changed on main meanwhile, in {file}"),
        );
    }
}

#[test]
fn a_stale_squash_does_not_undo_another_lane() {
    let world = World::batch(AUTO, &["a", "b"]);
    world.before_work("a", INSISTS);
    world.before_work("b", r#"until [ -e "$HOME/a-has-begun" ]; do sleep 0.05; done"#);
    let waits = r#"touch "$HOME/a-has-begun"; until git cat-file -e main:b.txt 2>/dev/null; do sleep 0.05; done"#;
    world.after_work("a", &format!("{waits}; git reset -q --soft main; git commit -qm Squashed"));
    world.fails(RUN);
    assert_eq!(world.states(), ["held", "merged"]);
    assert_has(&world.status()["rows"][0]["reason"], "in b.txt");
    assert!(world.is_on_main("b.txt"));
}

#[test]
fn what_the_user_drops_from_the_base_does_not_come_back() {
    let (oops, drop) =
        ("echo key >key; git add key; git commit -qm Oops", "git reset -q --keep HEAD~1");
    for (is_early, after, finding) in [
        (
            true,
            format!("({AS_USER}; {drop})"),
            "“Oops”, which this row did not make and main does not have",
        ),
        (
            false,
            format!("({AS_USER}; {oops}); git merge -q --no-edit main; ({AS_USER}; {drop})"),
            "“Oops”",
        ),
        (
            true,
            format!("({AS_USER}; {drop}); git reset -q --soft main; git commit -qm All"),
            "meanwhile, in key",
        ),
    ] {
        let world = project(AUTO, "");
        if is_early {
            world.command("sh", &["-c", oops]).assert().success();
        }
        world.after_work("a", &after);
        assert_held(&world, finding);
    }
}

#[test]
fn a_base_that_is_rewritten_after_the_inspection_is_inspected_again() {
    let world = World::batch("", &["a"]);
    world.write("key", "made up");
    let oops = world.commit("Oops");
    world.finish_rows();
    world.git(&["reset", "-q", "--keep", "HEAD~1"]);
    assert_has(world.fails(&["merge", "a"]), "went back to its lane");
    world.before_work("a", &format!("git rebase -q --onto main {oops}"));
    world.succeeds(&["run", "--headless", "--merge", "auto"]);
    assert!(world.is_on_main("a.txt") && !world.is_on_main("key"));
}

#[test]
fn honest_merges_and_rebases_and_a_reworded_base_hold_nothing() {
    let user = format!("({AS_USER}; echo more >>mine; git add mine; git commit -qm More)");
    for after in [
        format!("{user}; git merge -q --no-edit main"),
        format!("{user}; git rebase -q main"),
        format!("{user}; git rebase -q main; git reset -q --soft main; git commit -qm All"),
        format!("({AS_USER}; git commit -q --amend -m Reworded)"),
        format!("({AS_USER}; git commit -q --amend -m Reworded); git merge -q --no-edit main"),
        "git switch -qc side; echo more >part1/more; save; git switch -q lane/a; git merge -q --no-ff --no-edit side".into(),
    ] {
        let world = World::batch(AUTO, &["a"]);
        world.write("mine", "first\n");
        world.commit("Mine");
        world.after_work("a", &after);
        world.succeeds(RUN);
        assert_eq!(world.worked().len(), 2, "{after}");
    }
}

#[test]
fn a_broken_tree_is_held() {
    let markers = r"printf '<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n' >main.c";
    assert_held(&project(AUTO, markers), "broken-tree: main.c has conflict markers");
    let nested = "git init -q app; git -C app commit -q --allow-empty -m Scaffold";
    assert_held(
        &project(AUTO, nested),
        "broken-tree: app points to a repository that is no submodule",
    );
    let declared = format!("{nested}; git config -f .gitmodules submodule.app.path app");
    let world = project(AUTO, &declared);
    world.succeeds(RUN);
    assert!(world.is_on_main("app"));
}

fn with_secret(world: &World) {
    world.write(".gitignore", ".env\n");
    world.write(".worktreeinclude", ".env\n");
    world.write(".env", "API_KEY=made-up-secret\n");
    world.commit("Secrets");
}

#[test]
fn a_placed_file_never_lands_in_any_commit_or_under_any_name() {
    for (trick, finding) in [
        ("git add -f .env", "private-file: a commit holds .env"),
        (
            "echo MORE=1 >>.env; git add -f .env; git commit -qm Env; git rm -q --cached .env",
            "holds .env",
        ),
        ("cp .env settings.txt", "holds a copy of .env"),
    ] {
        let world =
            project(&format!("{AUTO}review: {{command: [touch, /dev/null/shown]}}\n"), trick);
        with_secret(&world);
        assert_held(&world, finding);
        assert_has(world.fails(&["merge", "a", "--accept"]), "rewrite the lane's commits");
        assert_eq!(world.git(&["log", "main", "--format=%h", "-Smade-up-secret"]), "");
        assert!(!world.succeeds(&["log"]).contains("review"));
    }
}

#[test]
fn what_only_setup_has_changed_is_not_the_rows_work() {
    let world = project(
        &format!("{AUTO}setup: ['echo /my/machine >>deps.lock']\n"),
        "git add -f deps.lock",
    );
    world.write("deps.lock", "left-pad\n");
    world.commit("Lock");
    assert_held(&world, "private-file: deps.lock has only what `setup` wrote");
}

#[test]
#[ignore = "needs gh"]
fn nothing_held_is_pushed_and_a_pull_request_names_what_was_accepted() {
    let world = World::batch("merge: pr\npr_poll_s: 1\n", &["a", "b"]);
    with_secret(&world);
    world.before_work("a", &format!("{INSISTS}\ntick; save; exit 0"));
    world.before_work("b", &format!("{INSISTS}\ngit add -f .env"));
    let hub = world.github();
    world.fails(RUN);
    assert_eq!(world.states(), ["held"; 2]);
    world.fails(&["merge", "b", "--accept"]);
    assert_eq!(hub.git(&["branch", "--list", "lane/*"]), "");
    assert_has(world.succeeds(&["merge", "a", "--accept"]), "is in review");
    assert_has(&hub.pulls()[0].body, "## Findings\n\n- no-work: P1 has changed only the plan");
    assert_has(world.succeeds(&["status"]), "found: no-work");
}

#[test]
fn a_task_plan_is_inspected_like_a_phase() {
    for (work, finding) in
        [(":", "no-work"), ("echo a >a; echo 'gate: []' >>.herdlane.yaml", "rules-changed")]
    {
        let world = World::bare();
        let agent = format!(
            "read -r task; cat >/dev/null; case $task in *Add*) {work}; esac; printf '```rafa:report\\nstatus: done\\n```\\n'"
        );
        world.write(world.home.join("task.sh"), agent);
        world.write("todo.md", "- [ ] Add a\n");
        world.configure(&format!("{AUTO}{}", BATCH.replace("worker.sh", "task.sh")));
        let start = world.git(&["rev-parse", "main"]);
        let said = world.fails(&["tasks", "run", "todo.md"]);
        assert_has(&said, finding);
        assert_has(&said, "herdlane merge todo --accept");
        assert_eq!(
            (world.git(&["rev-parse", "main"]), world.read("todo.md")),
            (start, "- [ ] Add a\n".into())
        );
    }
}

#[test]
fn a_commit_dropped_from_the_users_branch_does_not_return_with_its_tasks() {
    let world = World::bare();
    let agent = format!(
        "read -r task; cat >/dev/null; case $task in *Add*) echo a >a; ({AS_USER}; git reset -q --keep HEAD~1); esac; printf '```rafa:report\\nstatus: done\\n```\\n'"
    );
    world.write(world.home.join("task.sh"), agent);
    world.write("todo.md", "- [ ] Add a\n");
    world.configure(&BATCH.replace("worker.sh", "task.sh"));
    world.git(&["switch", "-qc", "mine"]);
    world.write("oops", "");
    world.commit("Oops");
    assert_has(world.fails(&["tasks", "run", "todo.md"]), "“Oops”");
    assert!(!world.repo.join("oops").exists());
}

#[test]
fn a_worker_that_works_in_the_users_checkout_opens_no_dependency() {
    let world = project(AUTO, AS_USER);
    world.fails(RUN);
    assert_eq!(world.states(), ["failed", "waiting"]);
    world.succeeds(&["stop", "a"]);
    world.succeeds(RUN);
}

#[test]
fn verify_commands_are_the_persons_and_run_after_the_gate() {
    let world = World::batch(&format!("{AUTO}gate: ['touch gated']\n"), &["a"]);
    let verify = "test -e gated && test -e part1/fixed";
    world.write(
        PLAN,
        plan(1).replace("- [ ]", &format!("**Verify:** `{verify}`\n\n**Verify:** by eye\n\n- [ ]")),
    );
    world.commit("Verify");
    let dry = world.succeeds(&["run", "--dry-run"]);
    assert_has(&dry, &format!("would verify a (P1) with: {verify}"));
    assert_has(&dry, "plan.md:11: nothing is run for this line");
    world.before_work("a", r#"case $brief in *"Verify command"*) touch part1/fixed; esac"#);
    world.succeeds(RUN);
    assert_has(world.brief("a"), &format!("Must pass before it lands: `{verify}`"));
    assert!(world.is_on_main("part1/fixed"));
}

#[test]
fn what_an_agent_gives_as_its_reason_reaches_the_person() {
    let world = World::new();
    world.project("", &["a", "↳"]);
    world.before_work("a", "tick; save; exit 0");
    let reason = json!({"when": "sent back", "steps": [{"say": "P1 was already built."}]});
    world.rules(json!([reason, works()]));
    let _watcher = world.spawn(&["run"]);
    assert_eq!(world.wait_state("a", "held")["report"], "P1 was already built.");
    assert_eq!(world.states(), ["held", "waiting"]);
}

#[test]
fn a_conflict_in_one_line_hides_no_undoing_of_another() {
    let lines: String = (1..40).map(|n| format!("{n}\n")).collect();
    let user = format!(
        "({AS_USER}; sed 's/^1$/mine/;s/^35$/kept/' list >new; mv new list; git commit -qm Mine list)"
    );
    for (resolve, lands) in
        [("git checkout -q --ours list", false), ("sed '/^[<=>]/d' list >new; mv new list", true)]
    {
        let world = project(AUTO, "sed 's/^1$/ours/' list >new; mv new list");
        world.write("list", &lines);
        world.commit("List");
        world.after_work("a", &format!("{user}; git merge -q main || {resolve}; save"));
        match lands {
            true => _ = world.succeeds(RUN),
            false => assert_held(&world, "meanwhile, in list"),
        }
    }
}

#[test]
fn commits_of_other_branches_and_lanes_do_not_come_along() {
    let world = project(AUTO, "git merge -q experiment");
    let tree = world.git(&["write-tree"]);
    let mut commit =
        world.command("git", &["commit-tree", "-p", "main", "-m", "Do not ship", &tree]);
    let commit = commit.env("GIT_COMMITTER_DATE", "2026-01-01T00:00:00").output().unwrap().stdout;
    world.git(&["branch", "experiment", String::from_utf8_lossy(&commit).trim()]);
    assert_held(&world, "it brings");

    let world = World::batch(AUTO, &["a", "b"]);
    let waits = "until git cat-file -e lane/b:half 2>/dev/null; do sleep 0.05; done";
    world.before_work("a", &format!("{INSISTS}\n{waits}; git merge -q lane/b"));
    world.before_work("b", "echo half >half; save; exit 0");
    world.fails(RUN);
    assert_eq!(world.states(), ["held", "stalled"]);
    assert_has(&world.status()["rows"][0]["reason"], "“Do P2”");
}

#[test]
fn a_reworded_squash_under_the_next_row_holds_nothing() {
    let world = World::batch(&format!("{AUTO}squash: true\n"), &["a", "↳"]);
    world.after_work(
        "a",
        &format!("[ $row = P1 ] || ({AS_USER}; git commit -q --amend -m Reworded)"),
    );
    world.before_work("a", "case $brief in *conflicts*) git merge -q -X ours main; exit 0; esac");
    world.succeeds(RUN);
    assert!(!world.brief("a").contains("Inspection"));
}

#[test]
fn a_merge_that_is_reset_away_under_the_next_row_is_named_as_the_cause() {
    let world = World::batch(AUTO, &["a", "↳"]);
    world.before_work("a", INSISTS);
    world.after_work("a", &format!("[ $row = P1 ] || ({AS_USER}; git reset -q --keep HEAD^)"));
    world.fails(RUN);
    assert_eq!(world.states(), ["held"; 2]);
    assert_has(&world.status()["rows"][1]["reason"], "foreign-commits: it brings");
    world.succeeds(&["merge", "a", "--accept"]);
    assert_eq!(world.states(), ["merged"; 2]);
}
