//! The person's part: `diff`, `reject`, and a revert on the base.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::project::{PLAN, assert_has, board};

const RUN: &[&str] = &["run", "--headless"];
const AUTO: &[&str] = &["run", "--headless", "--merge", "auto"];

fn amend(world: &World, lane: &str, file: &str) {
    world.write(world.lane(lane).join(file), "amended\n");
    world.git_in(world.lane(lane), &["add", file]);
    world.git_in(world.lane(lane), &["commit", "-q", "--amend", "--no-edit"]);
}

#[test]
fn diff_shows_exactly_what_lands() {
    for config in ["gate: ['true']\n", "gate: ['true']\nsquash: true\n"] {
        let world = World::batch(config, &["a", "↳", "b"]);
        world.after_work("a", "echo \"I did $row\"");
        world.finish_rows();
        world.succeeds(&["merge", "b"]);
        let (base, said) = (world.git(&["rev-parse", "main"]), world.succeeds(&["diff", "a"]));
        for part in [
            "a P1 of",
            "I did P1",
            "a P2 of",
            "findings  none",
            "gate      runs at the merge: true",
        ] {
            assert_has(&said, part);
        }
        let shown: Value = serde_json::from_str(&world.succeeds(&["diff", "a", "--json"])).unwrap();
        assert_eq!(world.git(&["rev-parse", "main"]), base);
        world.succeeds(&["merge", "a"]);
        assert_eq!(shown["patch"], world.git(&["diff", "--stat=100", "--patch", &base, "main"]));
    }
}

#[test]
fn nothing_hides_in_a_diff_and_a_conflict_is_named() {
    let world = World::batch("", &["a"]);
    world.before_work("a", r"printf 'safe\033[2K\342\200\256\n' >shared");
    world.finish_rows();
    world.write("shared", "mine\n");
    world.git(&["add", "shared"]);
    world.git(&["commit", "-qm", "Mine"]);
    let said = world.succeeds(&["diff", "a"]);
    assert_has(&said, r"+safe\u{1b}[2K\u{202e}");
    assert_has(&said, "conflict  `merge` would send it back");
}

#[test]
fn merge_lands_nothing_that_differs_from_the_last_diff() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    world.succeeds(&["diff", "a"]);
    amend(&world, "a", "part1/late");
    assert_has(world.fails(&["merge", "a"]), "has changed since `herdlane diff` showed it");
    assert_has(world.succeeds(&["diff", "a"]), "+amended");
    world.succeeds(&["merge", "a"]);
    assert!(world.is_on_main("part1/late"));
}

#[test]
fn a_row_that_finishes_after_the_diff_waits_for_its_own_merge() {
    let world = World::batch("", &["a", "↳"]);
    world.before_work("a", r#"[ $row = P1 ] || until [ -e "$HOME/go" ]; do sleep 0.05; done"#);
    let mut watcher = world.spawn(RUN);
    world.until("the second row", || world.worked().len() == 3);
    let top: Value = serde_json::from_str(&world.succeeds(&["top", "--json"])).unwrap();
    assert_eq!(top["rows"][0]["changed"], json!(["a.txt", PLAN, "part1/work"]));
    assert!(!world.succeeds(&["diff", "a"]).contains("part2"));
    world.write(world.home.join("go"), "");
    watcher.wait();
    world.succeeds(&["merge", "a"]);
    assert_eq!(world.states(), ["merged", "ready"]);
}

#[test]
fn a_replaced_commit_does_not_land_not_even_from_the_gate() {
    let waits = r#"gate: ['touch "$HOME/gating"; until [ -e "$HOME/go" ]; do sleep 0.05; done']"#;
    let world = World::batch(&format!("{waits}\n"), &["a"]);
    world.before_work("a", "echo made-up >key");
    let mut watcher = world.spawn(AUTO);
    world.until("the gate", || world.home.join("gating").exists());
    world.git_in(world.lane("a"), &["rm", "-q", "key"]);
    world.git_in(world.lane("a"), &["commit", "-q", "--amend", "--no-edit"]);
    world.write(world.home.join("go"), "");
    assert!(watcher.wait().success(), "{}", watcher.output());
    assert_eq!(world.git(&["log", "--format=%h", "main", "--", "key"]), "");
}

#[test]
fn a_finish_that_a_later_row_rewrites_lands_with_that_row() {
    let world = World::batch("", &["a", "↳"]);
    world.before_work("a", "if [ $row = P1 ]; then echo made-up >key; else git rm -q key; git commit -q --amend --no-edit; fi");
    world.finish_rows();
    assert_eq!(world.states(), ["waiting", "ready"]);
    world.succeeds(&["merge", "a"]);
    assert_eq!(world.states(), ["merged"; 2]);
    assert_eq!(world.git(&["log", "--format=%h", "main", "--", "key"]), "");
}

#[test]
fn a_lane_whose_branch_is_gone_lands_nothing() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    world.git(&["worktree", "remove", "../repo.lanes/a"]);
    world.git(&["branch", "-qD", "lane/a"]);
    assert_has(world.fails(&["merge", "a"]), "its branch lane/a is gone");
}

#[test]
fn a_row_that_is_rejected_under_a_running_one_lands_only_with_its_fix() {
    let world = World::new();
    world.project("", &["a", "↳"]);
    world.before_work(
        "a",
        r#"[ $row = P1 ] || until [ -e "$HOME/go" ]; do sleep 0.05; done
        case $brief in *"rejected P1"*"Round half to even"*) touch part1/fixed; esac"#,
    );
    let mut watcher = world.spawn(&["run"]);
    world.until("the second row", || world.worked().len() == 3);
    assert_has(world.succeeds(&["reject", "a", "Round", "half", "to", "even"]), "P1 goes back");
    assert_eq!(world.states(), ["waiting", "working"]);
    assert_has(world.fails(&["merge", "a"]), "no finished row");
    world.write(world.home.join("go"), "");
    world.until("the repair", || world.states() == ["waiting", "ready"]);
    world.succeeds(&["merge", "a"]);
    assert!(watcher.wait().success());
    assert!(world.is_on_main("part1/fixed") && world.is_on_main("part2/work"));
}

#[test]
fn a_rejection_that_the_lane_ignores_holds_the_row() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    world.succeeds(&["reject", "a", "Use cents"]);
    world.before_work("a", "git commit -q --allow-empty -m Done; exit 0");
    world.write("mine", "");
    world.commit("The base moves on");
    world.fails(AUTO);
    assert_has(&world.wait_state("a", "held")["reason"], "rejected, and unchanged since");
    assert_has(world.succeeds(&["diff", "a"]), "Use cents");
}

#[test]
fn a_fix_that_is_sent_under_a_running_row_is_in_the_merge_and_no_message_is_lost() {
    let world = World::batch("", &["a", "↳"]);
    world.before_work(
        "a",
        r#"[ $row = P1 ] || until [ -e "$HOME/go" ]; do sleep 0.05; done
        case $brief in *"Use cents"*"And round"*) touch part1/fixed; esac"#,
    );
    let mut watcher = world.spawn(RUN);
    world.until("the second row", || world.worked().len() == 3);
    world.succeeds(&["send", "a", "Use cents"]);
    world.succeeds(&["send", "a", "And round"]);
    world.fails(&["merge", "a"]);
    world.write(world.home.join("go"), "");
    watcher.wait();
    world.succeeds(&["merge", "a"]);
    assert!(world.is_on_main("part1/fixed"));
}

/// P1 has landed, and P2 waits for it and for a person.
fn landed(config: &str) -> World {
    let world = World::batch(&format!("merge: auto\n{config}"), &["a", "b | P1, User: go"]);
    world.fails(RUN);
    world.git(&["checkout", "docs"]);
    world
}

#[test]
fn a_merge_that_is_undone_holds_its_row_and_the_next_attempt_is_told() {
    for (config, undo) in [
        ("", "git revert -m 1 --no-edit HEAD"),
        ("squash: true\n", "git revert --no-edit HEAD"),
        ("", "git reset --keep HEAD^"),
        ("", "git revert -m 1 --no-commit HEAD && git commit -m 'Take that out'"),
    ] {
        let world = landed(config);
        world.command("sh", &["-c", undo]).assert().success();
        world.succeeds(&["approve", "go"]);
        world.fails(RUN);
        assert_eq!(
            (world.states(), world.worked().len()),
            (vec!["held".into(), "waiting".into()], 2),
            "{undo}"
        );
        assert_has(&world.status()["rows"][0]["next"], "herdlane reject a TEXT");
        world.succeeds(&["reject", "a", "It broke refunds"]);
        // Within one second, the same work would be the very commit that was dropped.
        world.before_work("a", "echo kept >refunds");
        world.succeeds(RUN);
        assert_has(
            world.brief("a"),
            "a person undid it. Do not simply repeat it.\n\nIt broke refunds",
        );
    }
}

#[test]
fn a_revert_that_leaves_the_ticks_opens_no_dependency() {
    let world = landed("");
    let undo = format!(
        "git revert -m 1 --no-commit HEAD && git checkout HEAD {PLAN} && git commit --no-edit"
    );
    world.command("sh", &["-c", &undo]).assert().success();
    world.succeeds(&["approve", "go"]);
    assert_eq!(world.states(), ["held", "waiting"]);
    assert_has(world.fails(&["reject", "a", "Again"]), "untick them");
    world.write(
        "docs/plans/before/board.md",
        board(&["a", "c | P1"]).replace("| a | – | [plan](../plan.md) | 1 |  |  |\n", ""),
    );
    assert_has(world.succeeds(&["status", "before"]), "waiting");
    world.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(world.states(), ["merged", "queued"]);
    world.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(world.states(), ["held", "waiting"]);
    assert_has(world.succeeds(&["merge", "a", "--accept"]), "counts as merged");
    world.succeeds(RUN);
}

#[test]
fn a_box_added_to_a_merged_phase_is_new_work() {
    let world = landed("");
    world.write(PLAN, world.read(PLAN).replace("Do part 1", "Do part 1\n- [ ] And more"));
    world.commit("More");
    assert_eq!(world.states(), ["queued", "waiting"]);
}

#[test]
fn the_dashboard_shows_the_diff_and_rejects_and_accepts() {
    let world = World::batch("", &["a"]);
    world.before_work("a", "echo '# mine' >>.herdlane.yaml");
    world.finish_rows();
    let mut top = world.terminal("exec herdlane top", 100, 40);
    top.shows("rules-changed: .herdlane.yaml is changed");
    top.press("v");
    top.shows("+# mine");
    top.press("bLeave it");
    top.shows("reject a: Leave it");
    top.press("\r");
    top.shows("P1 goes back to its lane");
    world.finish_rows();
    assert_has(world.brief("a"), "Leave it");
    top.shows("m accept");
    top.press("m");
    top.shows("merge a as it is?");
    top.press("y");
    top.shows("a P1 is merged into main");
    top.press("q");
    assert!(top.ends().success());
}

#[test]
fn a_merge_and_its_revert_that_no_watcher_saw_hold_the_row() {
    let world = World::batch("", &["a"]);
    world.finish_rows();
    world.git(&["merge", "-q", "--no-ff", "--no-edit", "lane/a"]);
    world.git(&["revert", "-m", "1", "--no-edit", "HEAD"]);
    world.fails(AUTO);
    assert_eq!((world.states(), world.worked().len()), (vec!["held".into()], 2));
}
