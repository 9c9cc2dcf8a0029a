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

/// `stride` and `first` share the points among several tests.
fn kill_everywhere(
    make: fn() -> World,
    flags: &str,
    check: fn(&World),
    first: usize,
    stride: usize,
) {
    for point in (first..).step_by(stride) {
        let world = make();
        world.write(world.home.join("watcher"), "");
        world.script("../bin/git", SHIM);
        world.write(world.home.join("kill-at"), point.to_string());
        let run = format!("echo $$ >~/watcher; exec herdlane run --headless {flags}");
        let watcher = world.command("sh", &["-c", &run]).output().unwrap();
        let points = world.read(world.home.join("points"));
        eprintln!("point {point}: {:?}", points.lines().nth(point - 1));
        world.write(world.home.join("kill-at"), "");
        let killed = watcher.status.signal() == Some(9);
        assert!(killed || (watcher.status.success() && point > 20), "{}", printed(&watcher));
        world.command("sh", &["-c", &run]).assert().success();

        check(&world);
        world.assert_no_lanes();
        assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
        assert_eq!(world.read(world.home.join(".local/state/herdlane/ports.json")), "{}");
        assert_eq!(world.git(&["status", "--short"]), format!(" M {BOARD}\n?? mine"));
        assert_eq!(world.read("mine"), "mine");
        if !killed {
            return;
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
    kill_everywhere(make, "", check, first, 2);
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
    kill_everywhere(make, "--docs-branch", check, first, 2);
}

#[test]
fn before_each_effect_of_a_gated_merge() {
    merges(1);
}

#[test]
fn after_each_effect_of_a_gated_merge() {
    merges(2);
}

#[test]
fn before_each_effect_of_squashes_from_a_documentation_branch() {
    squashes(1);
}

#[test]
fn after_each_effect_of_squashes_from_a_documentation_branch() {
    squashes(2);
}
