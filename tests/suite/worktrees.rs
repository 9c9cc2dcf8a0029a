//! What a new worktree gets: private copies, hooks, `setup`'s changes and its branch.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::project::{BOARD, PLAN, assert_has, board, plan};
use crate::support::{World, text};

const RUN: &[&str] = &["run", "--headless"];
const EXCLUDE: &str = ".git/info/exclude";

fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn chmod(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// The worker of lane `a` commits only its own files.
fn commit_selectively(world: &World) {
    let git = r#"git() { if [ "$1" = add ]; then command git add a.txt docs part?; else command git "$@"; fi; }"#;
    world.before_work("a", git);
}

#[test]
fn copies_and_worktrees_are_no_more_readable_than_their_originals() {
    let world = World::batch("gate: ['ls -ld . keys | cut -c1-10 >~/modes']\n", &["a"]);
    world.write(".worktreeinclude", "*.pem\n");
    world.write("tracked/readme", "");
    world.commit("Include");
    for path in ["keys/deep/a.pem", "tracked/b.pem", "c.pem"] {
        world.write(path, "made-up key\n");
    }
    let modes =
        [("", 0o750), ("keys", 0o700), ("keys/deep", 0o711), ("tracked", 0o710), ("c.pem", 0o640)];
    modes.iter().for_each(|(path, wanted)| chmod(world.repo.join(path), *wanted));
    let own = world.repo.join(".git/herdlane");
    fs::create_dir(&own).unwrap();
    chmod(&own, 0o755);
    world.finish_rows();
    for (path, wanted) in modes {
        assert_eq!(mode(world.lane("a").join(path)) & !wanted, 0, "{path}");
    }
    assert_eq!(mode(world.lane("a").join("c.pem")), 0o640);
    assert_eq!((mode(world.root.join("repo.lanes")) & 0o027, mode(own)), (0, 0o700));
    chmod(&world.repo, 0o700);
    world.succeeds(&["merge", "a"]);
    assert_eq!(world.read(world.home.join("modes")), "drwx------\n".repeat(2));
}

#[test]
fn a_folder_above_the_checkout_guards_the_lanes_but_a_shared_folder_stays_as_it_is() {
    let world = World::batch("worktrees: ../../shared\n", &["a"]);
    let (vault, shared) = (world.root.join("vault"), world.root.join("shared"));
    world.write(shared.join("theirs"), "");
    world.git(&["clone", "-q", ".", "../vault/repo"]);
    chmod(&vault, 0o700);
    chmod(&shared, 0o755);
    world.herdlane(RUN).current_dir(vault.join("repo")).assert().code(1);
    assert_eq!((mode(shared.join("a")), mode(&shared)), (0o700, 0o755));
}

#[test]
fn copies_are_ignored_for_as_long_as_a_worktree_has_them() {
    for place in ["../repo.lanes", ".lanes"] {
        let config =
            format!("worktrees: {place}\ngate: ['test -z \"$(git status --porcelain)\"']\n");
        let world = World::batch(&config, &["a", "b"]);
        world.write(".gitignore", ".env\nmany/\n");
        world.write(".worktreeinclude", ".env\nnotes/\nmany/\n");
        world.commit("Include");
        let odd = [".env", "notes/a [1]*.md", "notes/two\nlines "].map(String::from);
        for path in odd.into_iter().chain((0..120).map(|n| format!("many/{n}"))) {
            world.write(path, "made-up secret\n");
        }
        let users = b"# caf\xe9\n\n/.idea\n";
        world.write(EXCLUDE, users);
        let status = world.git(&["status", "--porcelain"]);
        world.before_work("b", ": >.gitignore");
        world.finish_rows();
        assert_eq!(
            world.git(&["diff", "--name-only", "main", "lane/b"]),
            format!(".gitignore\nb.txt\n{PLAN}\npart2/work")
        );
        let lines = fs::read(world.repo.join(EXCLUDE)).unwrap();
        assert!(lines.iter().filter(|&&byte| byte == b'\n').count() < 30);

        world.write(EXCLUDE, [&lines[..], b"later\n"].concat());
        assert_has(world.succeeds(&["merge", "a"]), "removed a");
        let b = world.repo.join(place).join("b");
        assert_eq!(world.git_in(&b, &["status", "--porcelain"]), "");
        world.git(&["worktree", "remove", "--force", b.to_str().unwrap()]);
        world.succeeds(&["clean"]);
        assert_eq!(fs::read(world.repo.join(EXCLUDE)).unwrap(), [&users[..], b"later\n"].concat());
        assert_has(world.git(&["status", "--porcelain"]), &status);
    }
}

#[test]
fn the_unmarked_lines_of_the_first_release_go_with_their_lanes() {
    let world = World::batch("", &["a"]);
    world.write(".worktreeinclude", "*.key\n");
    for (lane, path) in
        [("gone", "a b.key"), ("there", "c.key"), ("gone2", "own.key"), ("gone3", "built")]
    {
        world.write(path, "");
        let record = serde_json::json!({"placed": {path: [1, 2, 3, 4]}, "others": null});
        world.write(format!(".git/herdlane/lanes/{lane}/placed.json"), record.to_string());
    }
    world.write(world.lane("there").join("c.key"), "");
    let users = "# mine\n/own.key\n\n/built\n\n/other\n";
    world.write(EXCLUDE, format!("{users}\n/a\\ b.key\n\n/c.key\n"));
    assert_has(world.succeeds(&["clean"]), "took a b.key out of info/exclude");
    assert_eq!(world.read(EXCLUDE), format!("{users}\n/c.key\n"));
    fs::remove_dir_all(world.lane("there")).unwrap();
    world.succeeds(&["clean"]);
    assert_eq!(world.read(EXCLUDE), users);
}

#[test]
fn the_users_hooks_run_in_a_lane_wherever_a_relative_path_finds_them() {
    for folder in [".husky/_", "./untracked hooks/", ".git/own-hooks", "../hooks", "linked/hooks"] {
        let world = World::batch("merge: auto\n", &["a", "b"]);
        world.write(".husky/_/.gitignore", "*\n");
        world.write("../elsewhere/file", "");
        std::os::unix::fs::symlink("../elsewhere", world.repo.join("linked")).unwrap();
        world.script(
            Path::new(folder).join("pre-commit"),
            "[ ! -e b.txt ] || { echo no b here; exit 1; }",
        );
        world.git(&["config", "core.hooksPath", folder]);
        world.fails(RUN);
        assert_eq!(world.states(), ["merged", "failed"], "{folder}");
        assert_has(&world.status()["rows"][1]["reason"], "no b here");
        assert_eq!(
            world.git(&["diff", "--name-only", "HEAD~", "HEAD"]),
            format!("a.txt\n{PLAN}\npart1/work")
        );
        assert!(!world.lane("a").exists() && !world.read(".git/config").contains("lane/a"));
        assert_eq!(world.git(&["config", "core.hooksPath"]), folder);
    }
}

const MESSY: &str =
    "setup: ['echo other >>deps.lock; echo x >stray; ln -s stray link; rm -f obsolete']\n";

fn with_messy_setup(config: &str, rows: &[&str]) -> World {
    let world = World::batch(&format!("{MESSY}{config}"), rows);
    world.write("deps.lock", "pinned\n");
    world.write("obsolete", "old\n");
    world.commit("Lock");
    commit_selectively(&world);
    world
}

#[test]
fn what_setup_changes_neither_stalls_a_row_nor_lands_nor_keeps_the_lane() {
    let world = with_messy_setup("merge: auto\ngate: ['true']\n", &["a"]);
    world.succeeds(RUN);
    assert_eq!(
        world.git(&["diff", "--name-only", "HEAD~", "HEAD"]),
        format!("a.txt\n{PLAN}\npart1/work")
    );
    world.assert_no_lanes();
}

#[test]
fn an_edit_on_top_of_setups_is_work() {
    for edit in [
        "echo mine >>deps.lock",
        "cp stray ~; echo mine >stray; command git add stray; cp ~/stray .",
    ] {
        let world = with_messy_setup("merge: auto\n", &["a"]);
        world.after_work("a", edit);
        world.fails(RUN);
        let reason = world.wait_state("a", "stalled")["reason"].to_string();
        assert!(reason.contains("deps.lock") != reason.contains("stray"), "{reason}");
    }
}

#[test]
fn setups_changes_give_way_to_the_base() {
    let world = with_messy_setup("", &["a", "↳ | User: go"]);
    world.finish_rows();
    world.succeeds(&["merge", "a"]);
    world.write("deps.lock", "newer\n");
    world.write("stray", "now tracked\n");
    world.commit("Upgrade");
    world.succeeds(&["approve", "User: go"]);
    world.finish_rows();
    assert_eq!(world.states(), ["merged", "ready"]);
    assert_eq!(world.read(world.lane("a").join("deps.lock")), "newer\n");
    assert!(world.lane("a").join("link").is_symlink());
}

#[test]
fn an_old_branch_is_built_on_only_when_the_user_says_so() {
    for (choice, lands) in [(0, false), (1, true)] {
        let world = World::batch("merge: auto\n", &["a"]);
        world.git(&["switch", "-qc", "lane/a"]);
        world.write("experiment", "");
        // Its ticks make no finish either.
        world.write(PLAN, plan(1).replace("[ ]", if lands { "[ ]" } else { "[x]" }));
        world.commit("Experiment");
        world.git(&["switch", "-q", "main"]);
        world.fails(RUN);
        let row = world.wait_state("a", "failed");
        assert_has(&row["reason"], "lane/a is already there");
        assert!(world.worked().is_empty() && !world.lane("a").exists());
        let advice = text(&row["reason"]).split('`').nth(1 + 2 * choice).unwrap();
        world.command("sh", &["-c", advice]).assert().success();
        world.succeeds(&["restart", "a"]);
        world.succeeds(RUN);
        assert_eq!(
            (world.repo.join("experiment").exists(), &*world.read("a.txt")),
            (lands, "P1\n")
        );
    }
}

#[test]
fn rows_run_beside_a_branch_that_takes_their_name() {
    for taken in ["lane", "lane/a/old"] {
        let world = World::batch("", &["a"]);
        world.git(&["branch", taken]);
        world.finish_rows();
        assert_eq!(world.status()["rows"][0]["branch"], "herdlane/a");
        assert_has(world.succeeds(&["merge", "a"]), "removed a");
        assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), format!("{taken}\nmain"));
    }
}

#[test]
fn a_branch_that_only_the_remote_has_is_warned_of() {
    let world = World::batch("merge: auto\n", &["a", "b"]);
    let theirs = world.git(&["commit-tree", "-p", "HEAD", "-m", "Theirs", "HEAD^{tree}"]);
    world.git(&["update-ref", "refs/remotes/origin/lane/a", &theirs]);
    world.git(&["update-ref", "refs/remotes/origin/lane/b", "HEAD"]);
    let said = world.succeeds(RUN);
    assert_has(&said, "warning: origin/lane/a has commits that the base lacks");
    assert!(!said.contains("origin/lane/b") && !world.git(&["log"]).contains("Theirs"));
}

#[test]
fn a_condition_in_brackets_holds_its_row() {
    let world = World::batch("", &["a", "b | – (after P1)", "c | none (until a is merged)", "d"]);
    world.write(PLAN, plan(4).replace("| 4 | — |", "| 4 | — (User: mockups) |"));
    world.commit("Remark");
    world.herdlane(RUN).assert().failure();
    assert!(world.worked().iter().all(|line| line.contains(" a ")), "{:?}", world.worked());
    assert_eq!(world.fails(&["check", BOARD]).matches("is a remark").count(), 3);
}

#[test]
fn a_plan_that_cannot_be_decoded_keeps_its_running_rows_claims() {
    let world = World::batch("", &["a"]);
    world.hold("a");
    world.succeeds(&["run", "--once", "--headless"]);
    world.wait_begun("a");
    world.write(PLAN, [plan(1).as_bytes(), b"\nCaf\xe9\n"].concat());
    world.write("docs/plans/other.md", plan(1));
    world.write(BOARD, board(&["a"]) + "| b | – | [other](../other.md) | 1 | | |\n");
    world.commit("Latin-1");
    world.herdlane(&["run", "--once", "--headless"]).output().unwrap();
    assert_has(&world.status()["rows"][1]["reason"], "part1");
    assert!(!world.lane("b").exists());
}
