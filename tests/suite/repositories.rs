//! Repositories as they come.

use std::path::Path;

use crate::support::World;
use crate::support::project::{BOARD, assert_has};

fn project() -> World {
    World::batch("merge: auto\ngate: ['test -e aaa.txt']\n", &["aaa", "↳"])
}

/// Runs the board from `folder`, and sees both rows on main and nothing left behind.
#[track_caller]
fn assert_runs(world: &World, folder: impl AsRef<Path>) {
    let folder = world.root.join(folder);
    let worktrees =
        || world.git_in(&folder, &["worktree", "list", "--porcelain"]).matches("worktree ").count();
    let before = worktrees();
    world.herdlane(&["run", "--headless"]).current_dir(&folder).assert().success();
    assert_eq!(world.git_in(&folder, &["show", "main:aaa.txt"]), "P1\nP2");
    assert_eq!(world.git_in(&folder, &["branch", "--list", "lane/*"]), "");
    assert_eq!(worktrees(), before);
}

#[test]
fn a_bare_clone_with_a_worktree_for_the_base() {
    let world = project();
    world.git(&["clone", "-q", "--bare", ".", "../shop/shop.git"]);
    world.git_in("../shop/shop.git", &["worktree", "add", "-q", "../main", "main"]);
    assert_runs(&world, "shop/shop.git");
    assert_eq!(world.git_in("../shop/main", &["status", "--short"]), format!(" M {BOARD}"));
    assert_eq!(world.read("../shop/main/aaa.txt"), "P1\nP2\n");
}

#[test]
fn spaces_links_and_odd_characters_in_paths() {
    let world = project();
    let odd = "my 'odd' [dir] $HOME ü";
    world.git(&["clone", "-q", ".", &format!("../{odd}/a repo")]);
    std::os::unix::fs::symlink(odd, world.root.join("link")).unwrap();
    world.script(format!("../{odd}/a repo/.git/hooks/commit-msg"), r#"echo Seen >>"$1""#);
    world.before_work("aaa", r#"echo "$row" >>'-a "b" *ü'"#);
    assert_runs(&world, "link/a repo/docs");
    assert_eq!(world.read("../link/a repo/-a \"b\" *ü"), "P1\nP2\n");
    assert_has(world.git_in("../link/a repo", &["log", "-1"]), "Seen");
}

#[test]
fn lanes_inside_the_checkout_behind_a_link() {
    let world = World::batch("merge: auto\ngate: ['true']\nworktrees: link/lanes\n", &["aaa", "↳"]);
    world.write("real/file", "");
    std::os::unix::fs::symlink("real", world.repo.join("link")).unwrap();
    world.commit("Link");
    world.after_work("aaa", r#"git -C ../../.. status --short >>~/seen"#);
    assert_runs(&world, "repo");
    assert_eq!(world.read(world.home.join("seen")), format!(" M {BOARD}\n").repeat(2));
}

#[test]
fn a_git_folder_that_lies_elsewhere() {
    let world = project();
    world.git(&["clone", "-q", "--separate-git-dir", "../store", ".", "../apart"]);
    assert_runs(&world, "apart");
    assert_eq!(world.read("../apart/aaa.txt"), "P1\nP2\n");
}

#[test]
fn a_project_that_is_a_submodule() {
    let world = project();
    world.git(&["init", "-q", "../outer"]);
    world.git_in(
        "../outer",
        &["-c", "protocol.file.allow=always", "submodule", "-q", "add", "../repo", "inner"],
    );
    assert_runs(&world, "outer/inner");
    assert_eq!(world.read("../outer/inner/aaa.txt"), "P1\nP2\n");
}

#[test]
fn a_submodule_that_the_lane_moves_and_the_gate_checks_out() {
    let config =
        "merge: auto\nsetup: [git submodule -q update --init]\ngate: ['test -e lib/docs']\n";
    let world = World::batch(config, &["aaa", "↳"]);
    world.git(&["config", "--global", "protocol.file.allow", "always"]);
    world.git(&["clone", "-q", ".", "../library"]);
    world.git(&["submodule", "-q", "add", "../library", "lib"]);
    world.commit("Submodule");
    world.before_work(
        "aaa",
        "(cd lib; git commit -q --allow-empty -m $row; git push -q origin HEAD:refs/heads/next)",
    );
    assert_runs(&world, "repo");
    assert_eq!(
        world.git(&["rev-parse", "main:lib"]),
        world.git_in("../library", &["rev-parse", "next"])
    );
}

#[test]
fn filters_and_merge_drivers_apply() {
    let world = World::batch("gate: ['grep -q lane secret']\n", &["a", "b"]);
    for key in ["filter.rot.clean", "filter.rot.smudge"] {
        world.git(&["config", key, "tr a-z n-za-m"]);
    }
    world.write(".gitattributes", "secret filter=rot\nnews merge=union\n");
    world.write("news", "old\n");
    world.commit("Attributes");
    for lane in ["a", "b"] {
        world.before_work(lane, "echo lane >secret; echo $row >>news");
    }
    world.finish_rows();
    world.succeeds(&["merge", "a"]);
    world.succeeds(&["merge", "b"]);
    assert_eq!([world.read("secret"), world.git(&["show", "main:secret"])], ["lane\n", "ynar"]);
    assert_eq!(world.read("news"), "old\nP1\nP2\n");
}

#[test]
fn a_base_that_is_checked_out_elsewhere_moves_there() {
    let world = project();
    world.git(&["switch", "-qc", "feature"]);
    world.git(&["worktree", "add", "-q", "../other", "main"]);
    world.write("../other/mine", "mine");
    assert_runs(&world, "repo");
    assert_eq!(world.git_in("../other", &["status", "--short"]), "?? mine");
    assert!(!world.repo.join("aaa.txt").exists());
}

#[test]
fn a_base_that_is_checked_out_nowhere_waits_only_while_it_is_rebased_or_its_worktree_is_gone() {
    let world = World::batch("", &["aaa", "↳"]);
    world.finish_rows();
    world.git(&["switch", "-q", "--detach"]);
    world.git(&["worktree", "add", "-q", "../other", "main"]);
    world.git_in("../other", &["-c", "sequence.editor=echo break >", "rebase", "-qi", "HEAD~"]);
    assert_has(world.fails(&["merge", "aaa"]), "waits");
    world.git_in("../other", &["rebase", "--abort"]);
    std::fs::remove_dir_all(world.root.join("other")).unwrap();
    assert_has(world.fails(&["merge", "aaa"]), "git worktree prune");
    world.git(&["worktree", "prune"]);
    assert_has(world.succeeds(&["merge", "aaa"]), "removed aaa");
    assert_eq!(world.git(&["show", "main:aaa.txt"]), "P1\nP2");
}

#[test]
fn a_shallow_sparse_clone_with_windows_line_ends_and_a_tag_named_like_the_lane() {
    let world = project();
    world.write("elsewhere/file", "kept\n");
    world.commit("More");
    let url = format!("file://{}", world.repo.display());
    world.git(&["clone", "-q", "--depth=1", "-c", "core.autocrlf=true", &url, "../thin"]);
    world.git_in("../thin", &["sparse-checkout", "set", "docs", "part1", "part2", "part3"]);
    world.git_in("../thin", &["tag", "lane/aaa"]);
    assert_runs(&world, "thin");
    assert_eq!(world.git_in("../thin", &["show", "main:elsewhere/file"]), "kept");
    assert_eq!(world.read("../thin/aaa.txt"), "P1\r\nP2\r\n");
}
