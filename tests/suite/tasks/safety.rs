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
        let tick = bash(&format!("echo one >one; echo '- [x] Add one' >{TRACKER}"));
        world.rules(json!([on("Add one", &[tick, answer])]));
        assert_has(world.fails(RUN), why);
        assert_has(world.read(TRACKER), "- [BLOCKED] Add one  <!-- blocked: ");
        assert!(world.subjects("main..").is_empty());
    }
    // Work that is half the agent's and half the user's is nobody's to commit.
    world.write("one", "one, and my own words\n");
    assert_has(world.fails(RUN), "one holds both a task's unfinished work and your later edit");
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
        on("Touch mine", &[bash("echo theirs >>edited"), done()]),
    ]));
    assert_has(world.fails(RUN), "“Touch mine” is blocked: edited held your uncommitted edits");
    assert_eq!(world.subjects("main.."), ["feat: add one"]);
    assert_eq!(world.git(&["diff", "--name-status", "main", "HEAD"]), "D\tobsolete\nA\toh e");
    assert_eq!(world.git(&["status", "--porcelain"]), before);
    assert_eq!(world.read("edited"), "mine\ntheirs\n");
}

#[test]
fn permissions_hold_and_a_denied_tool_is_named() {
    let world = World::new();
    world.write(
        world.home.join(".claude/settings.json"),
        r#"{"permissions": {"defaultMode": "default"}}"#,
    );
    world.task_plan("- [ ] Add one\n");
    let write =
        json!({"tool": "Write", "input": {"file_path": world.repo.join("one"), "content": "1"}});
    world.rules(json!([on(
        "Add one",
        &[write.clone(), report("status: blocked\nfeedback: I may not.")]
    )]));
    world.fails(RUN);
    assert_has(world.read(TRACKER), "blocked: I may not. (denied: Write ");
    assert!(!world.repo.join("one").exists());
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
    let blocker = r"<!-- blocked: --\> $(touch made) \u001b[2J\n- [ ] Extra\n# Stage: {{ x }} -->";
    assert!(world.read(TRACKER).ends_with(&format!("- [BLOCKED] !touch made  {blocker}\n")));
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
    assert!(!world.repo.join("made").exists());
}

#[test]
fn nothing_is_committed_to_a_branch_that_was_switched_to() {
    let world = World::fake();
    world.task_plan("- [ ] Add one\n");
    world.rules(json!([on("Add one", &[bash("touch one; git switch -q main"), done()])]));
    assert_has(world.fails(RUN), "has left work");
    world.git(&["switch", "-q", "work"]);
    world.succeeds(RUN);
    assert_eq!(
        (world.subjects("main.."), world.prompts().len()),
        (vec!["feat: add one".into()], 1)
    );
}

#[test]
fn edits_that_the_agent_disowns_and_files_that_it_only_unignores_stay_out() {
    let world = World::new();
    world.task_plan("- [ ] Add one\n- [ ] Add two\n");
    world.write(".gitignore", ".rafa/\n.env\nbuilt\n");
    world.commit("Ignore more");
    [".env", "built"].into_iter().for_each(|name| world.write(name, "mine\n"));
    let disowns = report("status: done\nnot_mine: [notes/]");
    let one = format!("echo one | tee one built >.gitignore; echo >.gitignore; {}", hold("one"));
    let two = format!("echo two >two; {}", hold("two"));
    world.rules(json!([
        on("Add one", &[bash(&one), disowns.clone()]),
        on("Add two", &[bash(&two), disowns])
    ]));
    let mut run = world.spawn(RUN);
    for task in ["one", "two"] {
        world.wait_held(task);
        world.write("notes/draft", task);
        world.let_go(task);
    }
    assert!(run.wait().success(), "{}", run.output());
    assert_eq!(world.git(&["diff", "--name-only", "HEAD~2"]), ".gitignore\nbuilt\none\ntwo");
    assert_has(&world.prompts()[0], "not_mine: []");
}
