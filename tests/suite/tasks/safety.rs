//! What never ticks a task, never joins its commit, and never stops being text.

use super::*;
use crate::support::project::assert_has;

#[test]
fn only_a_readable_done_ticks_a_task() {
    let world = World::new();
    world.task_plan("- [ ] Add one\n");
    for (answer, why) in [
        (json!({"say": "Done!"}), "has no rafa:report block"),
        (report("status: done\nfeedback: `bad"), "the report cannot be read"),
    ] {
        let tick =
            bash(&format!("echo one >one; mkdir -p .rafa/plans; echo '- [x] Add one' >{TRACKER}"));
        world.rules(json!([on("Add one", &[tick, answer])]));
        let output = world.fails(RUN);
        assert_has(&output, "“Add one” is blocked: ");
        assert_has(&output, why);
        assert!(world.in_lane().is_empty() && !world.repo.join(TRACKER).exists());
    }
}

#[test]
fn the_users_edits_stay_out_of_every_commit() {
    let world = World::new();
    for name in ["edited", "staged", "deleted", "obsolete"] {
        world.write(name, "old\n");
    }
    world.task_plan("- [ ] Add one\n- [ ] Touch mine\n");
    for name in ["edited", "staged", "o* [e]", "-new"] {
        world.write(name, "mine\n");
    }
    world.git(&["add", "staged"]);
    std::fs::remove_file(world.repo.join("deleted")).unwrap();
    let before = world.git(&["status", "--porcelain"]);
    world.rules(json!([
        on(
            "Add one",
            &[bash("echo one >'oh e'; git rm -q obsolete"), bash("git commit -am Mine"), done()]
        ),
        on("Touch mine", &[bash(&format!("echo theirs >>edited; {}", hold("mine"))), done()]),
    ]));
    let mut run = world.spawn(RUN);
    world.wait_held("mine");
    world.write("saved-meanwhile", "mine\n");
    world.let_go("mine");
    assert_eq!(run.wait().code(), Some(1));
    assert_has(run.output(), "it would overwrite your uncommitted edited");
    assert_eq!(world.in_lane(), ["feat: add one", "chore: touch mine"]);
    assert_eq!(world.git(&["status", "--porcelain"]), format!("{before}\n?? saved-meanwhile"));
    assert_eq!(world.read("edited"), "mine\n");

    world.git(&["restore", "edited"]);
    let before = world.git(&["status", "--porcelain"]);
    world.succeeds(RUN);
    assert_eq!(
        world.git(&["diff", "--name-status", "main", "HEAD"]),
        "M\tedited\nD\tobsolete\nA\toh e"
    );
    assert_eq!(
        (world.git(&["status", "--porcelain"]), &*world.read("edited")),
        (before, "old\ntheirs\n")
    );
}

#[test]
fn permissions_hold_and_a_denied_tool_is_named() {
    let world = World::new();
    world.write(
        world.home.join(".claude/settings.json"),
        r#"{"permissions": {"defaultMode": "default"}}"#,
    );
    world.task_plan("- [ ] Add one\n");
    let write = json!({"tool": "Write", "input": {"file_path": world.lane("loans").join("one"), "content": "1"}});
    world.rules(json!([on(
        "Add one",
        &[write.clone(), report("status: blocked\nfeedback: I may not.")]
    )]));
    assert_has(world.fails(RUN), "blocked: I may not. (denied: Write ");
    assert!(!world.lane("loans").join("one").exists());
    world.rules(json!([on("Add one", &[write, done()])]));
    assert_has(world.fails(RUN), "nothing has changed (denied: Write ");
    world.succeeds(&[RUN, &["--permission-mode", "acceptEdits"]].concat());
    assert_eq!(world.git(&["show", "HEAD:one"]), "1");
}

#[test]
fn a_refused_commit_blocks_and_the_next_attempt_hears_why() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.git_hook("pre-commit", "[ $(wc -l <one) -gt 1 ] || { echo too short; exit 1; }");
    world.rules(json!([adds("one")]));
    assert_has(world.fails(RUN), "the commit was refused: git commit: too short");
    world.succeeds(RUN);
    assert_has(&world.prompts()[1], "too short");
    assert_eq!(world.git(&["show", "HEAD:one"]), "one\none");
}

#[test]
fn task_text_and_reports_stay_text() {
    let world = World::new();
    let tasks = [
        "--amend \"$(touch made)\" `touch made`; touch made # 'it' \\n {{ 7*7 }} %s",
        "/clear \x1b]0;title\x07\x1b[2J # and more",
        "!touch made",
    ];
    world.releasable();
    world.task_plan(&tasks.map(|task| format!("- [ ] {task}\n")).concat());
    let odd = r#""--> $(touch made) \e[2J\n- [ ] Extra\n# Stage: {{ x }}""#;
    let notes = format!(
        "status: done\nfindings: [{{what: {odd}}}]\nout_of_scope_bugs: [{{what: {odd}}}]\n{}",
        change("patch", odd)
    );
    let works = |yaml: &str| [bash("echo more >>work"), report(yaml)];
    world.rules(json!([
        on("!", &works(&format!("blockers: [{{what: {odd}}}]"))),
        on("", &works(&notes))
    ]));
    let mut output = world.fails(RUN);
    assert_has(
        &output,
        "“!touch made” is blocked: --> $(touch made) [2J\n- [ ] Extra\n# Stage: {{ x }}",
    );
    assert_eq!(world.status()["rows"][0]["total"], 3);
    world.rules(json!([on("", &works(&notes))]));
    output += &world.succeeds(RUN);
    output += &world.succeeds(&["tasks", "findings", "loans"]);

    assert_eq!(world.task_texts()[0], tasks[0]);
    assert_eq!(world.task_texts()[2..], [tasks[2]; 2]);
    assert_eq!(world.git(&["log", "-1", "--format=%b", "HEAD~4"]), tasks[0]);
    assert_has(
        world.read("CHANGELOG.md"),
        "\n- --> $(touch made) [2J - [ ] Extra # Stage: {{ x }}\n",
    );
    assert!(!(output + &world.git(&["log"])).contains(['\x1b', '\x07']));
    assert_eq!(world.git(&["ls-files"]), ".gitignore\nCHANGELOG.md\npackage.json\nwork");
    assert!(!world.repo.join("made").exists());
}

#[test]
fn nothing_is_committed_to_a_branch_that_was_switched_to() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.rules(json!([on("Add one", &[bash("touch one; git switch -qc other"), done()])]));
    assert_has(world.fails(RUN), "has left lane/loans");
    assert!(world.subjects("main..other").is_empty());
    world.git_in(world.lane("loans"), &["switch", "-q", "lane/loans"]);
    world.succeeds(RUN);
    assert_eq!(
        (world.subjects("main.."), world.prompts().len()),
        (vec!["feat: add one".into()], 1)
    );
}

#[test]
fn a_file_of_the_users_that_a_task_unignores_stays_out() {
    let world = World::new();
    world.task_plan("- [ ] Add one\n");
    world.write(".gitignore", ".rafa/\n.env\n");
    world.commit("Ignore more");
    world.write(".env", "mine\n");
    world.rules(json!([on("Add one", &[bash("echo one >one; echo .rafa/ >.gitignore"), done()])]));
    world.succeeds(RUN);
    assert_eq!(world.git(&["diff", "--name-only", "HEAD^"]), ".gitignore\none");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? .env");
}

#[test]
fn conflict_markers_that_a_task_leaves_are_not_committed() {
    let world = World::fake();
    world.write("seeds", "beans\n");
    world.task_plan("- [ ] Take over\n");
    for (branch, seeds) in [("main", "peas\n"), ("work", "kale\n")] {
        world.git(&["switch", "-q", branch]);
        world.write("seeds", seeds);
        world.commit("Sow");
    }
    world.rules(json!([on("Take over", &[bash("git merge --no-commit main"), done()])]));
    assert_has(world.fails(RUN), "seeds still has conflict markers");
    assert!(world.in_lane().is_empty());
}

/// A plan whose lane gets a `.env`, and whose `setup` changes files.
fn with_secret(plan: &str) -> World {
    let world = World::fake();
    world.write("deps.lock", "pinned\n");
    world.write(".worktreeinclude", ".env\nsample\n");
    world.write("sample.dist", "nothing secret\n");
    world.configure("setup: ['echo other >>deps.lock; echo x >stray']\n");
    world.task_plan(plan);
    world.write(".env", "KEY=made-up\n");
    world.write("sample", "nothing secret\n");
    world
}

#[test]
fn a_commit_holds_no_placed_file_and_none_of_setups_changes() {
    let world = with_secret("- [ ] Add one\n- [ ] Add two\n");
    world.rules(json!([
        on("Add one", &[bash("cp sample one; git add -f .env; git add -A"), done()]),
        on("Add two", &[bash("echo two >>deps.lock"), done()]),
    ]));
    world.succeeds(RUN);
    assert_eq!(world.git(&["log", "--format=", "--name-only", "main.."]), "deps.lock\none");
    world.assert_no_lanes();
}

#[test]
fn a_placed_file_that_is_copied_or_unignored_blocks_every_attempt() {
    for (leak, why) in [
        ("cp .env backup", "backup is a copy of the private .env"),
        ("echo '!.env' >>.gitignore", ".env comes from the user's checkout"),
    ] {
        let world = with_secret("- [ ] Add one\n");
        world.rules(json!([on("Add one", &[bash(leak), done()])]));
        assert_has(world.fails(RUN), why);
        assert_has(world.fails(RUN), why);
        assert!(world.in_lane().is_empty());
    }
}

#[test]
fn feedback_that_speaks_of_git_merge_reaches_the_agent() {
    let world = World::fake();
    world.configure(
        "gate: ['test ! -e one || test -e mended || { echo never run git merge here; exit 1; }']\n",
    );
    world.task_plan("- [ ] Add one\n");
    world.rules(json!([adds("one"), on("Repair", &[bash("touch mended"), done()])]));
    world.succeeds(RUN);
    assert_has(&world.prompts()[1], "never run git merge here");
    assert!(world.repo.join("mended").exists());
}

#[test]
fn a_damaged_signal_holds_no_run_up() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.rules(json!([adds("one")]));
    let signal = ".git/herdlane/signals/1-1.json";
    world.write(signal, "{\"chat");
    assert_has(world.succeeds(RUN), "dropped the damaged signal");
    assert!(!world.repo.join(signal).exists());
}
