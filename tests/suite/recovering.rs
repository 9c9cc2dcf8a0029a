//! A step of herdlane's that a full disk or a power cut has broken off is finished by the same command.

use crate::support::World;
use crate::support::project::{BOARD, assert_has};

const BIG: usize = 3_000_000;

/// Lane `a` is ready. It adds `a.txt`, deletes `gone`, and makes `zz` too big for `with_little_room`.
fn ready() -> World {
    let world = World::batch("", &["a"]);
    for name in ["gone", "notes", "zz"] {
        world.write(name, "old\n");
    }
    world.commit("Files");
    world.before_work("a", &format!("rm gone; yes | head -c {BIG} >zz"));
    world.finish_rows();
    world.write("notes", "mine\n");
    world
}

/// The next `git merge` can write no big file. `before` and `after` run around it.
fn with_little_room(world: &World, before: &str, after: &str) {
    let shim = format!(
        r#"git=${{PATH##*:}}/git
[ "$1" = merge ] && mkdir ~/once 2>/dev/null || exec "$git" "$@"
ulimit -c 0; ulimit -f 200; {before}
"$git" "$@"; {after}"#
    );
    world.script("../bin/git", &shim);
}

/// git dies in the middle of `zz`, and herdlane with it.
fn cut_power(world: &World) {
    with_little_room(world, ":", "kill -9 $PPID");
    world.herdlane(&["merge", "a"]).assert().interrupted();
    assert!((1..BIG).contains(&world.read("zz").len()));
    assert!(world.repo.join(".git/index.lock").exists());
}

#[track_caller]
fn assert_only_own_edits(world: &World) {
    assert_eq!(world.git(&["status", "--short"]), format!(" M {BOARD}\n M notes"));
    assert_eq!(world.read("notes"), "mine\n");
}

#[track_caller]
fn assert_merges(world: &World) {
    world.succeeds(&["merge", "a"]);
    assert_eq!(world.read("zz").len(), BIG);
    assert_only_own_edits(world);
}

#[test]
fn a_full_disk_leaves_the_checkout_as_it_was() {
    let world = ready();
    with_little_room(&world, "trap '' XFSZ", "exit $?");
    assert_has(world.fails(&["merge", "a"]), "zz");
    assert_only_own_edits(&world);
    assert_merges(&world);
}

#[test]
fn after_a_power_cut_the_same_command_goes_on() {
    let world = ready();
    cut_power(&world);
    assert_merges(&world);
}

#[test]
fn what_the_user_has_written_since_stays() {
    let world = ready();
    cut_power(&world);
    world.write("a.txt", "P1\nand mine\n");
    world.write("gone", "back\n");
    assert_has(world.fails(&["merge", "a"]), "would overwrite your uncommitted a.txt");
    assert_eq!(
        ["a.txt", "gone", "zz"].map(|name| world.read(name)),
        ["P1\nand mine\n", "back\n", "old\n"]
    );
}

#[test]
fn a_lock_that_is_not_of_herdlanes_step_stays() {
    let world = ready();
    world.write(".git/index.lock", "");
    for _ in 0..2 {
        assert_has(world.fails(&["merge", "a"]), "index.lock");
    }
    std::fs::remove_file(world.repo.join(".git/index.lock")).unwrap();
    assert_merges(&world);
}

#[test]
fn so_does_the_lock_of_a_git_that_still_runs() {
    let world = ready();
    cut_power(&world);
    std::fs::remove_file(world.repo.join(".git/index.lock")).unwrap();
    let editor = "touch ~/editing; until [ -e ~/done ]; do sleep 0.05; done; false";
    let mut commit = world.plain_command("git");
    commit.current_dir(&world.repo).args(["commit", "notes"]).env("GIT_EDITOR", editor);
    let mut commit = commit.stderr(std::process::Stdio::null()).spawn().unwrap();
    world.until("the editor", || world.home.join("editing").exists());
    assert_has(world.fails(&["merge", "a"]), "index.lock");
    world.write(world.home.join("done"), "");
    commit.wait().unwrap();
    assert_merges(&world);
}

#[test]
fn a_stale_lock_in_a_half_made_lane_is_cleared() {
    let world = World::batch("merge: auto\n", &["a"]);
    let shim = r#"git=${PATH##*:}/git
[ "$1" = reset ] && mkdir ~/once 2>/dev/null || exec "$git" "$@"
touch "$("$git" rev-parse --git-path index.lock)"; kill -9 $PPID"#;
    world.script("../bin/git", shim);
    world.herdlane(&["run", "--headless"]).assert().interrupted();
    world.succeeds(&["run", "--headless"]);
    assert!(world.is_on_main("a.txt"));
}
