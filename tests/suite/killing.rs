//! The watcher is killed at every effect of starting, merging and cleaning up.

use std::os::unix::process::ExitStatusExt;

use crate::support::World;
use crate::support::project::{BATCH, BOARD, PLAN, board, plan, printed};

/// A `git` that counts the watcher's calls that change something, twice each: before and after.
/// At count `~/kill-at` it kills the watcher, so every store write falls between two such points.
const SHIM: &str = r#"git=${PATH##*:}/git
read -r watcher <~/watcher
[ "$PPID" = "$watcher" ] || exec "$git" "$@"
case "$1 $2" in
"worktree list") exec "$git" "$@" ;;
worktree* | update-* | reset* | "merge "* | checkout* | commit-tree* | fetch* | hook*) ;;
*) exec "$git" "$@" ;;
esac
point() {
    echo "$*" >>~/points
    [ $(($(wc -l <~/points))) != "$(cat ~/kill-at)" ] || { kill -9 "$PPID"; exit 1; }
}
point before "$1" "$2"
"$git" "$@"
code=$?
point after "$1" "$2"
exit $code"#;

/// Runs the board twice, and says whether the first run was killed.
fn run_twice(world: &World, flags: &str) -> bool {
    let run = format!("echo $$ >~/watcher; exec herdlane run {flags}");
    let first = world.command("sh", &["-c", &run]).output().unwrap();
    let killed = first.status.signal() == Some(9);
    assert!(killed || first.status.success(), "{}", printed(&first));
    world.command("sh", &["-c", &run]).assert().success();
    world.assert_no_lanes();
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.read(world.home.join(".local/state/herdlane/ports.json")), "{}");
    killed
}

/// Every second point from `first`: those before the calls, or those after them.
fn kill_everywhere(make: fn() -> World, flags: &str, check: fn(&World), first: usize) {
    for point in (first..).step_by(2) {
        let world = make();
        world.write(world.home.join("watcher"), "");
        world.script("../bin/git", SHIM);
        world.write(world.home.join("kill-at"), point.to_string());
        eprintln!("point {point}");
        let killed = run_twice(&world, flags);
        check(&world);
        assert_eq!(world.git(&["status", "--short"]), format!(" M {BOARD}\n?? mine"));
        assert_eq!(world.read("mine"), "mine");
        if !killed {
            return assert!(point > 20);
        }
    }
}

fn subjects(world: &World) -> String {
    world.git(&["log", "--first-parent", "--format=%s"])
}

/// A lane with included files and a setup, merged through a hook and a gate.
fn merges(first: usize) {
    let make = || {
        let world = World::batch(
            "merge: auto\nsetup: ['cp .env built']\ngate: ['test -e built']\n",
            &["a"],
        );
        world.write(".git/info/exclude", ".env\nbuilt\n.worktreeinclude\n");
        world.write(".worktreeinclude", ".env\n");
        world.write(".env", "secret");
        world.write("mine", "mine");
        world.script(".git/hooks/commit-msg", "");
        world
    };
    let check = |world: &World| {
        assert_eq!(subjects(world), format!("Merge branch 'lane/a' (P1 of {PLAN})\nPlan\nStart"));
        assert_eq!((world.read("a.txt"), world.worked().len()), ("P1\n".into(), 2));
    };
    kill_everywhere(make, "--headless", check, first);
}

/// Two rows of one lane, from a documentation branch, each squashed.
fn squashes(first: usize) {
    let make = || {
        let world = World::bare();
        world.configure(&format!("{BATCH}merge: auto\nsquash: true\n"));
        world.write(PLAN, plan(2));
        world.write(BOARD, board(&["a", "↳"]));
        world.write("mine", "mine");
        world
    };
    let check = |world: &World| {
        assert_eq!(subjects(world), "Do P2\nDo P1\nPlan\nStart");
        assert_eq!((world.read("a.txt"), world.worked().len()), ("P1\nP2\n".into(), 4));
        assert_eq!(world.read(PLAN), plan(2).replace("[ ]", "[x]"));
        assert_eq!(world.git(&["branch", "--list", "docs*"]), "");
    };
    kill_everywhere(make, "--headless --docs-branch", check, first);
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn before_each_effect_of_a_gated_merge() {
    merges(1);
}

#[test]
fn after_each_effect_of_a_gated_merge() {
    merges(2);
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn before_each_effect_of_squashes_from_a_documentation_branch() {
    squashes(1);
}

#[test]
fn after_each_effect_of_squashes_from_a_documentation_branch() {
    squashes(2);
}

#[test]
fn after_each_change_in_herdr() {
    for change in 1.. {
        let world = World::fake();
        world.project("merge: auto\n", &["a", "↳"]);
        world.faults(|faults| faults.fatal_change = Some(change));
        eprintln!("change {change}");
        let killed = run_twice(&world, "");
        assert_eq!(
            world.prompts(),
            ["P1", "P2"].map(|row| format!("/herdlane:implement lane a, {row}"))
        );
        assert_eq!((world.read("a.txt"), subjects(&world).lines().count()), ("P1\nP2\n".into(), 4));
        let panes = world.herdr("pane.list", serde_json::json!({})).unwrap();
        assert!(!panes.to_string().contains("repo.lanes"), "{panes}");
        if !killed {
            return assert!(change > 5);
        }
    }
}
