//! From a finished row to the base: conflicts, squashes, stacked rows and the user's checkout.

use serde_json::json;

use crate::support::World;
use crate::support::project::{BOARD, PLAN, WORK, assert_has, plan};

const RUN: &[&str] = &["run", "--headless"];

/// Writes the lane's name into one shared line, and settles a conflict by naming both lanes.
const RIVAL: &str = r#"case $brief in
    *"git merge main"*) git merge -q main >/dev/null || true; echo both >shared.txt ;;
    *) echo "$HERDLANE_LANE" >shared.txt ;;
esac"#;

fn history(world: &World) -> String {
    world.git(&["log", "--first-parent", "--format=%s", "main"])
}

/// A plan whose boxes are close enough for git to take ticks for one change.
fn dense_plan(line_end: &str) -> String {
    plan(3).replace("\n\n### ", "\n### ").replace("Part\n\n", "Part\n").replace('\n', line_end)
}

#[test]
fn the_lanes_last_commit_lands_as_a_merge_commit() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    world.write(world.lane("a").join("a.txt"), "later");
    world.git_in(world.lane("a"), &["commit", "-qam", "Later"]);
    let (before, finish) = (world.git(&["rev-parse", "main"]), world.git(&["rev-parse", "lane/a"]));
    let said = world.succeeds(&["merge", "a"]);
    assert_has(&said, "a P1 is merged into main");
    assert_has(&said, "removed a");
    assert_eq!(
        world.git(&["log", "-1", "--format=%P%n%s"]),
        format!("{before} {finish}\nMerge branch 'lane/a' (P1 of {PLAN})")
    );
    assert_eq!(world.read("a.txt"), "later");
}

#[test]
fn a_conflict_leaves_the_base_alone_and_goes_back_with_its_files() {
    let world = World::batch("", &["a", "b"]);
    world.before_work("a", RIVAL);
    world.before_work("b", RIVAL);
    world.finish_rows();
    assert_has(world.succeeds(&["merge", "a"]), "removed a");
    let (before, status) = (world.git(&["rev-parse", "main"]), world.git(&["status", "--short"]));
    let said = world.fails(&["merge", "b"]);
    assert_has(&said, "- shared.txt");
    assert_has(&said, &format!("`herdlane run {BOARD} --headless` starts the repair"));
    assert_eq!(
        (world.git(&["rev-parse", "main"]), world.git(&["status", "--short"])),
        (before, status)
    );
    assert_has(world.succeeds(&["clean"]), "kept b: P2 is not merged");

    // The repair is new work, which nobody has asked to merge yet.
    world.finish_rows();
    assert_has(world.read(world.home.join("brief-b")), "- shared.txt");
    assert_eq!(world.states(), ["merged", "ready"]);
    world.succeeds(&["merge", "b"]);
    assert_eq!(world.read("shared.txt"), "both\n");
    world.assert_no_lanes();
}

#[test]
fn conflict_markers_go_back_without_a_gate_unless_they_are_text() {
    let world = World::batch("", &["a", "b"]);
    world.before_work(
        "a",
        r"echo a >shared.txt; printf '<<<<<<< a\n=======\n>>>>>>> b\n' >sample.md",
    );
    world.before_work(
        "b",
        r#"case $brief in
            *"shared.txt has conflict markers"*) echo both >shared.txt ;;
            *"git merge main"*) git merge -q main >/dev/null || true ;;
            *) echo b >shared.txt ;;
        esac"#,
    );
    world.finish_rows();
    world.succeeds(&["merge", "a"]);
    world.succeeds(&["run", "--headless", "--merge", "auto"]);
    assert_eq!((world.read("shared.txt"), world.worked().len()), ("both\n".into(), 8));
}

#[test]
fn a_lane_that_edits_the_board_lands_under_the_port_cells_but_waits_for_other_edits() {
    for crlf in ["false", "true"] {
        let world = World::batch("", &["a", "b"]);
        world.git(&["config", "core.autocrlf", crlf]);
        std::fs::remove_file(world.repo.join(BOARD)).unwrap();
        world.git(&["checkout", BOARD]);
        for lane in ["a", "b"] {
            let edit = if lane == "a" { "s/Model/LLM/" } else { r"/^. b /s/\[plan]/[the plan]/" };
            world.before_work(lane, &format!("sed '{edit}' {BOARD} >new; mv new {BOARD}"));
        }
        world.finish_rows();
        let ported = world.read(BOARD);
        assert!(!ported.contains('–'));
        world.write(BOARD, format!("# Mine\n\n{ported}"));
        assert_has(world.fails(&["merge", "a", "--accept"]), &format!("your uncommitted {BOARD}"));
        world.write(BOARD, &ported);
        world.succeeds(&["merge", "a"]);
        world.succeeds(&["merge", "b", "--accept"]);
        let (first, last) = ported.rsplit_once("plan]").unwrap();
        assert_eq!(world.read(BOARD), format!("{first}the plan]{last}").replace("Model", "LLM"));
        assert_eq!(world.git(&["status", "--short"]), format!(" M {BOARD}"));
        assert_eq!(world.git(&["show", &format!("main:{BOARD}")]).matches('–').count(), 2);
    }
}

#[test]
fn a_row_that_is_not_repaired_fails_after_a_bounded_number_of_tries() {
    let world = World::batch("merge: auto\nmax_repairs: 2\n", &["a"]);
    world.write("gone.txt", "old\n");
    world.commit("A file");
    world.before_work("a", "echo edited >gone.txt");
    world.hold("a");
    world.succeeds(&["run", "--once", "--headless"]);
    world.git(&["rm", "-q", "gone.txt"]);
    let before = world.commit("Delete it");
    world.release("a");
    world.fails(RUN);
    let row = world.wait_state("a", "failed");
    assert_has(&row["reason"], "sent back 2 times");
    assert_has(&row["reason"], "gone.txt");
    assert_eq!((world.worked().len(), world.git(&["rev-parse", "main"])), (6, before));

    world.before_work("a", "git merge -q main || true");
    world.succeeds(&["restart", "a"]);
    world.succeeds(RUN);
    assert_eq!(world.read("gone.txt"), "edited\n");
}

#[test]
fn ticks_on_neighbouring_lines_need_no_repair() {
    for (config, line_end) in [("", "\n"), ("squash: true\n", "\r\n")] {
        let world = World::batch(&format!("merge: auto\n{config}"), &["a", "b", "c"]);
        let closing = "### Phase 4: End\n| Check | Done |\n|---|---|\n".replace('\n', line_end);
        let open = dense_plan(line_end) + &closing;
        world.write(PLAN, &open);
        world.commit("Dense");
        // Each lane also rewords the heading after its box, so that the changes touch.
        for (lane, next) in [("a", 2), ("b", 3), ("c", 4)] {
            let reword = format!("sed 's/Phase {next}: /&New /' $plan >new; mv new $plan");
            world.before_work(lane, &reword);
        }
        world.succeeds(RUN);
        let mut expected = open.replace("[ ]", "[x]");
        for next in 2..=4 {
            expected = expected.replace(&format!("Phase {next}: "), &format!("Phase {next}: New "));
        }
        assert_eq!((world.read(PLAN), world.worked().len()), (expected, 6));
        world.assert_no_lanes();
    }
}

#[test]
fn two_wordings_of_one_line_in_a_plan_are_a_conflict() {
    let world = World::batch("", &["a", "b"]);
    for lane in ["a", "b"] {
        world.before_work(lane, &format!("sed '1s/Plan/{lane}/' $plan >new; mv new $plan"));
    }
    world.finish_rows();
    world.succeeds(&["merge", "a"]);
    assert_has(world.fails(&["merge", "b"]), &format!("- {PLAN}"));
}

#[test]
fn a_squash_keeps_the_messages_and_the_lane_goes_on_from_it() {
    let world = World::batch("merge: auto\nsquash: true\n", &["a", "↳", "↳ | User: go"]);
    world.after_work("a", r#"git commit -q --allow-empty -m "More of $row" -m Why"#);
    world.fails(RUN);
    assert_eq!(
        world.git(&["log", "-1", "--format=%B"]),
        format!("Do P2\n\nMore of P2\n\nWhy\n\nLane: a, P2 of {PLAN}")
    );
    world.write("a.txt", "rewritten\n");
    world.commit("Rewrite");
    world.succeeds(&["approve", "go"]);
    world.succeeds(RUN);
    assert_eq!(world.read("a.txt"), "rewritten\nP3\n");
    assert_eq!(history(&world), "Do P3\nRewrite\nDo P2\nDo P1\nPlan\nStart");
    assert_eq!(
        (world.git(&["rev-list", "--merges", "main"]), world.worked().len()),
        (String::new(), 6)
    );
    world.assert_no_lanes();
}

#[test]
fn stacked_rows_land_in_order_also_as_squashes() {
    for config in ["", "squash: true\n"] {
        let world = World::batch(config, &["a", "↳", "↳", "↳ | P3 merged"]);
        world.finish_rows();
        assert_eq!(world.states(), ["ready", "ready", "ready", "waiting"]);
        assert_eq!(
            world.succeeds(&["merge", "a"]),
            "a P1 is merged into main\na P2 is merged into main\na P3 is merged into main\n"
        );
        assert_eq!(world.git(&["show", "main~:a.txt"]), "P1\nP2");
        world.finish_rows();
        world.succeeds(&["merge", "a"]);
        assert_eq!(world.read("a.txt"), "P1\nP2\nP3\nP4\n");
        assert_eq!((history(&world).lines().count(), world.worked().len()), (6, 8));
        world.assert_no_lanes();
    }
}

#[test]
fn what_the_base_took_back_after_a_squash_and_the_lane_adds_again_lands() {
    let world = World::batch("squash: true\n", &["a", "↳"]);
    world.before_work(
        "a",
        r#"[ "$row" = P1 ] || { while [ ! -e ~/go ]; do sleep 0.05; done; git merge -q main -X ours; }
        echo same >flag"#,
    );
    let _watcher = world.spawn(RUN);
    world.until("the second row", || world.worked().len() == 3);
    world.succeeds(&["merge", "a"]);
    world.git(&["rm", "-q", "flag"]);
    world.commit("Take it back");
    world.write(world.home.join("go"), "");
    world.until("the second row's end", || world.states() == ["merged", "ready"]);
    world.succeeds(&["merge", "a"]);
    assert_eq!(world.read("flag"), "same\n");
}

#[test]
fn a_repair_waits_for_the_running_row_and_lands_with_it() {
    let world = World::batch("", &["a", "↳"]);
    world.before_work(
        "a",
        &format!("[ $row = P1 ] || while [ ! -e ~/go ]; do sleep 0.05; done\n{RIVAL}"),
    );
    let mut watcher = world.spawn(RUN);
    world.until("the second row", || world.worked().len() == 3);
    world.write("shared.txt", "main\n");
    world.commit("Rival");
    assert_has(world.fails(&["merge", "a"]), "P1 went back to its lane");
    assert_eq!(world.states(), ["waiting", "working"]);
    assert_eq!(world.status()["rows"][0]["reason"], "its repair lands with P2");
    world.write(world.home.join("go"), "");
    watcher.wait();
    assert_eq!((world.states(), world.worked().len()), (vec!["waiting".into(), "ready".into()], 6));
    world.succeeds(&["merge", "a"]);
    assert_eq!(
        (world.states(), world.read("shared.txt")),
        (vec!["merged".into(); 2], "both\n".into())
    );
    world.assert_no_lanes();
}

#[test]
fn a_conflict_that_the_next_row_has_settled_costs_no_repair() {
    let world = World::batch("", &["a", "↳ | User: go"]);
    world.before_work("a", RIVAL);
    world.finish_rows();
    world.write("shared.txt", "main\n");
    world.commit("Rival");
    world.succeeds(&["approve", "go"]);
    world.finish_rows();
    assert_has(
        world.succeeds(&["merge", "a"]),
        "a P1 is merged into main\na P2 is merged into main",
    );
    assert_eq!((world.read("shared.txt"), world.worked().len()), ("both\n".into(), 4));
}

#[test]
fn edits_in_the_checkout_survive_a_merge_byte_for_byte() {
    let world = World::batch("", &["a"]);
    for file in ["edited", "staged", "deleted"] {
        world.write(file, "old");
    }
    world.commit("Files");
    world.git(&["config", "merge.autostash", "true"]);
    world.git(&["config", "branch.main.mergeOptions", "--no-ff"]);
    world.finish_rows();
    world.write("edited", "mine\r\n");
    world.write("staged", "first");
    world.git(&["add", "staged"]);
    world.write("staged", "second");
    world.write("untracked", "new");
    std::fs::remove_file(world.repo.join("deleted")).unwrap();
    let look = || {
        [&["status", "--short"][..], &["diff"], &["diff", "--cached"]].map(|args| world.git(args))
    };
    let before = look();
    assert_has(&before[0], BOARD);
    world.succeeds(&["merge", "a"]);
    assert_eq!(look(), before);
    assert_eq!([world.read("edited"), world.read("a.txt")], ["mine\r\n", "P1\n"]);
    assert_eq!(world.git(&["stash", "list"]), "");
}

#[test]
fn whatever_of_the_users_is_in_the_way_makes_the_merge_wait() {
    let world = World::batch("", &["a"]);
    world.write("old.txt", "old\n");
    world.commit("A file");
    world
        .before_work("a", "echo new >old.txt; echo lane >lane.log; mkdir dir; echo lane >dir/file");
    world.finish_rows();
    let before = world.git(&["rev-parse", "main"]);
    for (file, mess, tidy) in [
        ("old.txt", "echo mine >old.txt", "git checkout old.txt"),
        ("old.txt", "rm old.txt", "git checkout old.txt"),
        (
            "old.txt",
            "echo mine >old.txt; git add old.txt; echo new >old.txt",
            "git checkout HEAD old.txt",
        ),
        (
            "old.txt",
            "git update-index --assume-unchanged old.txt; echo mine >old.txt",
            "git update-index --no-assume-unchanged old.txt; git checkout old.txt",
        ),
        ("a.txt", "echo mine >a.txt", "rm a.txt"),
        ("a.txt", "ln -s old.txt a.txt", "rm a.txt"),
        ("dir", "echo mine >dir", "rm dir"),
        ("a.txt", "mkdir a.txt; echo mine >a.txt/inner", "rm -r a.txt"),
        // The equal `a.txt` must not be left staged when git refuses for another reason.
        (
            "lane.log",
            "echo '*.log' >.git/info/exclude; echo mine >lane.log; echo P1 >a.txt",
            "rm lane.log",
        ),
    ] {
        let shell = |code| {
            world.command("sh", &["-c", code]).assert().success().get_output().stdout.clone()
        };
        let look = "git status --short --ignored; git diff --cached; grep -r . *";
        shell(mess);
        let seen = shell(look);
        let said = world.fails(&["merge", "a"]);
        assert!(said.contains("the merge of P1 waits") && said.contains(file), "{mess}: {said}");
        assert_has(&world.wait_state("a", "ready")["reason"], file);
        assert_eq!(
            (shell(look), world.git(&["rev-parse", "main"])),
            (seen, before.clone()),
            "{mess}"
        );
        shell(tidy);
    }
    // An untracked file that equals the incoming one is adopted.
    world.succeeds(&["merge", "a"]);
    assert_eq!(world.git(&["status", "--short"]), format!(" M {BOARD}"));
}

#[test]
fn a_waiting_merge_goes_on_by_itself_without_a_second_gate() {
    let world = World::new();
    world.project("merge: auto\ngate: ['echo ran >>\"$HOME/gates\"']\n", &["a"]);
    world.write("a.txt", "mine");
    let mut watcher = world.spawn(&["run"]);
    assert_has(world.succeeds(&["wait"]), "your uncommitted a.txt");
    std::fs::rename(world.repo.join("a.txt"), world.repo.join("mine.txt")).unwrap();
    assert!(watcher.wait().success());
    assert_eq!(world.read(world.home.join("gates")), "ran\n");
}

#[test]
fn a_coming_conflict_shows_before_either_lane_finishes() {
    let world = World::batch("", &["a", "b", "c"]);
    let linger = "touch ~/wrote-$HERDLANE_LANE; while :; do sleep 1; done";
    world.before_work("a", &format!("echo a >lock; git add lock; git commit -qm Lock; {linger}"));
    world.before_work("b", &format!("mkdir part2 part3; touch lock part2/own part3/x; {linger}"));
    world.before_work("c", linger);
    world.succeeds(&["run", "--once", "--headless"]);
    world.until("all three", || {
        ["a", "b", "c"].iter().all(|lane| world.home.join(format!("wrote-{lane}")).exists())
    });
    let rows = world.status()["rows"].clone();
    assert_eq!(rows[0]["conflicts"], json!([{"lane": "b", "files": ["lock"]}]));
    assert_eq!(rows[1]["undeclared"], json!(["lock", "part3/x"]));
    assert_eq!(rows[2]["conflicts"], json!([{"lane": "b", "files": ["part3/x"]}]));
    assert_has(world.succeeds(&["status"]), "may conflict with b (lock)");
}

#[test]
fn ticks_declared_writes_and_a_squashed_row_raise_no_warning() {
    let world = World::batch("squash: true\n", &["a", "↳", "b"]);
    let tidy = "git mv $HERDLANE_LANE.txt part${row#P}; git commit -qm Move";
    world.after_work("a", &format!("{tidy}; [ $row = P1 ] || {{ touch ~/moved; sleep 600; }}"));
    world.after_work("b", tidy);
    let _watcher = world.spawn(RUN);
    world.until("the second row", || world.home.join("moved").exists());
    world.wait_state("b", "ready");
    world.succeeds(&["merge", "a"]);
    for row in crate::support::items(&world.status()["rows"]) {
        assert_eq!([&row["conflicts"], &row["undeclared"]], [&json!([]); 2]);
    }
}

#[test]
fn a_question_in_place_of_a_repair_waits_for_its_answer() {
    let world = World::new();
    world.project("merge: auto\ngate: ['test ! -e a.txt || test -e key']\n", &["a"]);
    world.rules(json!([
        {"when": "herdlane:implement", "steps": [{"bash": WORK}, {"say": "Done."}]},
        {"when": "herdlane:continue", "steps": [{"say": "Which key?"}]},
        {"when": "any", "steps": [{"bash": "touch key; git add key; git commit -qm Key"}, {"say": "More?"}]},
    ]));
    let mut watcher = world.spawn(&["run"]);
    assert_eq!(world.wait_state("a", "asking")["reason"], "Which key?");
    world.succeeds(&["send", "a", "any"]);
    assert!(watcher.wait().success(), "{}", watcher.output());
    assert_eq!(world.prompts().len(), 3);
}

#[test]
fn agents_repair_a_conflict_and_a_red_gate_with_no_person() {
    let world = World::new();
    world.project("merge: auto\ngate: ['! grep -H bug *.txt']\n", &["a", "b", "c"]);
    world.rules(json!([
        {"when": "herdlane:implement", "steps": [{"bash": WORK}, {"say": "Done."}]},
        {"when": "herdlane:continue", "steps": [{"bash": "herdlane brief"}, {"bash": WORK}, {"say": "Repaired."}]},
    ]));
    world.before_work("a", RIVAL);
    world.before_work("b", RIVAL);
    world.before_work(
        "c",
        "case $brief in *code.txt:bug*) echo fine ;; *) echo bug ;; esac >code.txt",
    );
    world.hold("a");
    world.hold("b");
    let mut watcher = world.spawn(&["run"]);
    for step in [World::wait_begun, World::release] {
        step(&world, "a");
        step(&world, "b");
    }
    assert!(watcher.wait().success(), "{}", watcher.output());
    assert_eq!([world.read("shared.txt"), world.read("code.txt")], ["both\n", "fine\n"]);
    assert_eq!(history(&world).matches("Merge branch").count(), 3);
    let requests = world.requests();
    let repairs: Vec<_> = requests
        .iter()
        .filter(|request| request.prompt.contains("sent back") && request.step == 0)
        .collect();
    assert_eq!((repairs.len(), world.prompts().len()), (2, 5));
    // A repair stays in the chat that did the work.
    assert!(repairs.iter().all(|request| request.answers > 0));
    world.assert_no_lanes();
}

#[test]
fn a_row_can_be_worked_on_again_after_the_row_under_it_was_ticked_by_hand() {
    let world = World::batch("", &["a", "↳"]);
    world.finish_rows();
    world.write(PLAN, world.read(PLAN).replace("[ ] Do part 2", "[x] Do part 2"));
    world.git(&["commit", "-qm", "By hand", PLAN]);
    world.fails(RUN);
    assert_eq!(world.states(), ["ready", "merged"]);
    world.succeeds(&["send", "a", "Once more"]);
    world.fails(RUN);
    assert_has(world.read(world.home.join("brief-a")), "# Lane a: P1 of");
    assert_eq!(world.read(world.lane("a").join("a.txt")), "P1\nP2\nP1\n");
}
