//! What clean-up removes, and all that makes it keep a lane.

use std::net::TcpListener;

use serde_json::json;

use crate::support::project::{BOARD, PLAN, assert_has, board, printed};
use crate::support::{World, items, text};

const BY_HAND: &[&str] = &["merge", "-q", "--no-ff", "--no-edit", "lane/a"];

/// Lane `a`, finished and merged by hand, with nothing cleaned up yet.
fn merged(world: World) -> World {
    world.finish_rows();
    world.git(BY_HAND);
    world
}

fn in_lane(world: &World, code: &str) {
    world.command("sh", &["-ec", code]).current_dir(world.lane("a")).assert().success();
}

/// Each mess keeps the lane as it is, for the reason given, until it is tidied.
#[track_caller]
fn assert_each_keeps(world: &World, cases: &[(&str, &str, &str)]) {
    for (mess, reason, tidy) in cases {
        in_lane(world, mess);
        let said = world.succeeds(&["clean"]);
        assert!(said.starts_with("kept a") && said.contains(reason), "{mess}: {said}");
        in_lane(world, tidy);
    }
    assert_removed(world);
}

#[track_caller]
fn assert_removed(world: &World) {
    assert_eq!(world.succeeds(&["clean", "--dry-run"]), "would remove a\n");
    assert!(world.lane("a").exists());
    assert_eq!(world.succeeds(&["clean"]), "removed a\n");
    world.assert_no_lanes();
}

#[test]
fn whatever_only_the_worktree_has_keeps_it() {
    let world = merged(World::batch("", &["a"]));
    world.git(&["config", "status.showUntrackedFiles", "no"]);
    let detached = "git switch -q --detach; git commit -q --allow-empty -m Lone";
    assert_each_keeps(
        &world,
        &[
            ("echo x >a.txt; echo y >new", "uncommitted: a.txt, new", "git checkout a.txt; rm new"),
            ("echo x >new; git add new; rm new", "uncommitted: new", "git rm -q new"),
            ("git init -q inner", "inner/", "rm -rf inner"),
            (
                "git update-index --skip-worktree a.txt; echo x >a.txt",
                "told to overlook: a.txt",
                "echo P1 >a.txt",
            ),
            (detached, "not on lane/a", "git switch -q lane/a"),
            ("", "a commit that no branch has", "git branch saved HEAD@{1}"),
            (
                "git update-ref refs/worktree/x HEAD",
                "refs/worktree/x",
                "git update-ref -d refs/worktree/x",
            ),
            ("git worktree lock .", "locked", "git worktree unlock ."),
            (
                "git worktree add -q --detach target/w",
                "depends on it",
                "git worktree remove target/w",
            ),
            ("touch b; git add b; git commit -qm B", "not on main", "git reset -q --hard HEAD~"),
            // A status that fails is no clean one.
            (
                "i=$(git rev-parse --git-path index); mv $i ~/index; echo broken >$i",
                "index",
                "mv ~/index $(git rev-parse --git-path index)",
            ),
        ],
    );
}

#[test]
fn ignored_files_keep_a_lane_unless_they_are_build_output_or_as_we_placed_them() {
    let world =
        World::batch("setup: ['echo made >generated']\ndisposable: [out/, '*.log']\n", &["a"]);
    world.write(".gitignore", ".env\n.notes/\ngenerated\nnode_modules\nout\n*.log\n*.pyc\nsame\n");
    world.write(".worktreeinclude", ".env\n");
    world.write("build/make.sh", "");
    world.commit("Ignore");
    world.write(".env", "first");
    world.before_work("a", "mkdir -p x/node_modules/y out; touch x/node_modules/y/z out/z x/dev.log y.pyc; echo same >same");
    let world = merged(world);
    world.write(".env", "second");
    world.write("same", "same\n");
    assert_each_keeps(
        &world,
        &[
            (
                "mkdir -p .notes/a; echo x >.notes/a/handover.md",
                ".notes/a/handover.md",
                "rm -r .notes",
            ),
            ("echo x >build/.env", "build/.env", "rm build/.env"),
            ("echo x >>generated", "generated", "rm generated"),
            (
                "cp -p .env ~/env; echo x >>.env",
                "or that were edited: .env",
                "cat ~/env >.env; touch -r ~/env .env",
            ),
        ],
    );
}

/// The one folder that holds what was moved aside, and the files in it but for git's own.
fn aside(world: &World) -> (std::path::PathBuf, String) {
    let listed: serde_json::Value =
        serde_json::from_str(&world.succeeds(&["clean", "--json"])).unwrap();
    let [only] = items(&listed["aside"]) else { panic!("{listed}") };
    let find = "find . -name .git -prune -o -type f -print | LC_ALL=C sort | xargs";
    let files =
        world.command("sh", &["-c", find]).current_dir(text(&only["path"])).output().unwrap();
    (text(&only["path"]).into(), printed(&files).trim().replace("./", ""))
}

fn age(world: &World, folder: &std::path::Path, days: u64) {
    let then = std::time::SystemTime::now() - std::time::Duration::from_secs(days * 86_400 + 60);
    std::fs::File::open(folder).unwrap().set_modified(then).unwrap();
    world.succeeds(&["clean", "--dry-run"]);
    assert!(folder.exists());
    world.succeeds(&["clean"]);
}

#[test]
fn what_only_has_a_build_like_name_lies_aside_for_a_week() {
    let world = World::batch("", &["a"]);
    world.write(".git/info/exclude", "data/\nbuild/\ntarget/\nnode_modules/\n*.o\ndist/\n");
    let world = merged(world);
    in_lane(
        &world,
        "mkdir -p data/target build target node_modules/x .venv/bin dist
         touch data/target/labels.csv build/NOTES.md scan.o target/app node_modules/x/y
         touch .venv/pyvenv.cfg .venv/bin/python .venv/app.sqlite; echo '*' >.venv/.gitignore
         echo 'Signature: 8a477f597d28d172789f06886806bc55' >target/CACHEDIR.TAG",
    );
    assert_has(
        world.succeeds(&["clean", "--dry-run"]),
        "would remove a; would move .venv/app.sqlite, build",
    );
    let said = world.succeeds(&["clean"]);
    world.assert_no_lanes();
    let (folder, files) = aside(&world);
    assert_eq!(files, ".venv/app.sqlite build/NOTES.md data/target/labels.csv scan.o");
    for said in [said, world.succeeds(&["log"])] {
        assert_has(said, &format!("to {}, for 7 days", folder.display()));
    }
    age(&world, &folder, 6);
    assert_has(world.succeeds(&["clean"]), &format!("set aside: {}, for 1 day", folder.display()));
    age(&world, &folder, 7);
    assert!(!folder.exists());
}

#[test]
fn a_repository_is_never_deleted() {
    let clone = |at: &str| {
        format!("git init -q {at}; touch {at}/fix; git -C {at} add fix; git -C {at} commit -qm Fix")
    };
    let world = World::batch(
        &format!("merge: auto\ndisposable: [out]\nsetup: ['{}']\n", clone("vendor/lib")),
        &["a"],
    );
    world.write(".git/info/exclude", "vendor/\n.cache/\nnode_modules/\nout/\n");
    let clones = [".cache/fork", "node_modules/dep", "out/site"].map(clone).join("; ");
    world.after_work("a", &format!("{clones}; touch node_modules/plain out/plain"));
    assert_has(
        world.succeeds(&["run", "--headless"]),
        "until you delete it, since it holds a repository",
    );
    world.assert_no_lanes();
    let (folder, files) = aside(&world);
    assert_eq!(files, ".cache/fork/fix node_modules/dep/fix out/site/fix vendor/lib/fix");
    age(&world, &folder, 400);
    assert_eq!(world.git_in(folder.join(".cache/fork"), &["log", "--format=%s"]), "Fix");
}

#[test]
fn a_file_that_a_person_added_to_make_setup_work_is_not_setups() {
    let world = World::batch("merge: auto\nsetup: ['touch early', 'cp key late']\n", &["a"]);
    world.write(".git/info/exclude", "early\nkey\nlate\n");
    world.fails(&["run", "--headless"]);
    world.write(world.lane("a").join("key"), "mine");
    world.succeeds(&["restart", "a"]);
    world.succeeds(&["run", "--headless"]);
    assert!(text(&world.status()["rows"][0]["reason"]).ends_with("or that were edited: key"));
    in_lane(&world, "rm key");
    world.succeeds(&["run", "--headless"]);
    world.assert_no_lanes();
}

#[test]
fn what_a_killed_setup_made_is_setups_and_what_came_afterwards_is_not() {
    let setup = "setup: ['touch early; [ -e key ] || { touch ~/hangs; sleep 600; }']";
    let world = World::batch(&format!("merge: auto\n{setup}\n"), &["a"]);
    world.write(".git/info/exclude", "early\nkey\n");
    let mut watcher = world.spawn(&["run", "--headless"]);
    world.until("setup", || world.home.join("hangs").exists());
    watcher.signal(nix::sys::signal::Signal::SIGKILL);
    watcher.wait();
    let modified = |path: std::path::PathBuf| path.metadata().and_then(|meta| meta.modified()).ok();
    world.until("a file that is newer than the kill", || {
        world.write(world.lane("a").join("key"), "mine");
        modified(world.repo.join(".git/herdlane/lanes/a/placed.end"))
            .is_some_and(|end| modified(world.lane("a").join("key")) > Some(end))
    });
    world.succeeds(&["run", "--headless"]);
    assert!(text(&world.status()["rows"][0]["reason"]).ends_with("or that were edited: key"));
}

#[test]
fn a_submodule_is_looked_into() {
    let world = World::batch("", &["a"]);
    world.git(&["config", "--global", "protocol.file.allow", "always"]);
    world.git(&["clone", "-q", ".", "../library"]);
    world.git(&["submodule", "-q", "add", "../library", "vendor/lib"]);
    world.commit("Submodule");
    let world = merged(world);
    let (unpushed, update) = ("no remote has: vendor/lib", "git submodule -q update --init");
    assert_each_keeps(
        &world,
        &[
            ("echo x >vendor/lib/new", "in a submodule: vendor/lib/new", "rm vendor/lib/new"),
            (&format!("{update}; echo x >vendor/lib/new"), "vendor/lib/new", "rm vendor/lib/new"),
            (&format!("git -C vendor/lib commit -q --allow-empty -m Lone; {update}"), unpushed, ""),
            (
                "git submodule -q deinit vendor/lib",
                unpushed,
                &format!(
                    "{update}; cd vendor/lib; git push -q origin $(git log -g --format=%H --grep=Lone -1):refs/heads/lone"
                ),
            ),
        ],
    );
}

#[test]
fn each_proof_removes_a_lane_and_without_one_it_stays() {
    let squash = "git merge -q --squash lane/a; git commit -qm Squash";
    let rewrite = "echo rewritten >a.txt; git commit -qm Rewrite a.txt";
    let pick = "git cherry-pick lane/a~ lane/a";
    let altered =
        "git merge -q --squash lane/a; echo ' P1' >a.txt; git add a.txt; git commit -qm Indented";
    for (landing, proven) in [
        ("git merge -q lane/a".to_string(), true),
        // Only the trial merge: the squash holds more than the lane's patch.
        (
            format!(
                "touch extra; git add extra; git commit -qm Extra; {squash}; git reset -q --soft HEAD~2; git commit -qm Both"
            ),
            true,
        ),
        (format!("{squash}; {rewrite}"), true),
        (format!("git commit -q --allow-empty -m Moved; {pick}; {rewrite}"), true),
        (altered.into(), false),
        (format!("git checkout lane/a {PLAN}; git commit -qm 'Only the ticks'"), false),
    ] {
        let world = World::batch("", &["a"]);
        world.after_work("a", "echo more >more; git add more; git commit -qm More");
        world.finish_rows();
        world.command("sh", &["-ec", &landing]).assert().success();
        assert_eq!(world.states(), ["merged"], "{landing}");
        if proven {
            assert_removed(&world);
            continue;
        }
        let kept = "lane/a has commits whose content is not on main";
        assert_has(world.succeeds(&["clean", "--dry-run", "--json"]), kept);
        assert_has(world.succeeds(&["clean"]), kept);
        assert_has(&world.status()["rows"][0]["reason"], kept);
        assert_eq!(world.read(world.lane("a").join("a.txt")), "P1\n");
    }
}

#[test]
fn our_own_squash_is_proof_whatever_became_of_it() {
    let world = World::batch("squash: true\n", &["a"]);
    world.finish_rows();
    world.script(".git/hooks/pre-commit", "echo formatted >a.txt; git add a.txt");
    in_lane(&world, "touch note");
    assert_has(world.succeeds(&["merge", "a"]), "kept a: uncommitted: note");
    assert_eq!(world.read("a.txt"), "formatted\n");
    in_lane(&world, "rm note");
    assert_removed(&world);
}

#[test]
fn a_dry_run_sees_a_finish_and_a_merge_that_no_watcher_saw() {
    let world = World::batch("", &["a"]);
    world.hold("a");
    world.succeeds(&["run", "--once", "--headless"]);
    world.release("a");
    world.wait_state("a", "ready");
    world.git(BY_HAND);
    assert_removed(&world);
}

#[test]
fn a_row_that_was_given_up_keeps_its_commits() {
    let world = World::batch("", &["a", "b"]);
    world.before_work("b", "exit 0");
    world.finish_rows();
    world.write(BOARD, board(&[]));
    assert_eq!(world.succeeds(&["clean"]), "kept a: P1 is not merged\nkept b: P2 is not merged\n");
    world.succeeds(&["stop"]);
    assert_eq!(
        world.succeeds(&["clean"]),
        "kept a: lane/a has commits whose content is not on main\nremoved b\n"
    );
}

#[test]
fn a_worktree_that_was_deleted_or_replaced_by_hand() {
    let world = merged(World::batch("", &["a"]));
    world.git(&["worktree", "move", "../repo.lanes/a", "../moved"]);
    assert_has(world.succeeds(&["clean"]), "moved depends on it");
    world.git(&["worktree", "remove", "../moved"]);
    world.write(world.lane("a").join("theirs"), "");
    assert_has(world.succeeds(&["clean"]), "is no longer the lane's worktree");
    std::fs::remove_dir_all(world.lane("a")).unwrap();
    world.git(&["worktree", "add", "-q", "../repo.lanes/a", "lane/a"]);
    std::fs::remove_dir_all(world.lane("a")).unwrap();
    assert_eq!(world.succeeds(&["clean"]), "removed a\n");
    world.assert_no_lanes();
}

#[test]
fn the_checkout_and_a_worktree_that_we_found_are_never_removed() {
    let world = World::batch("merge: auto\nworktrees: ..\n", &["repo", "found"]);
    world.git(&["worktree", "add", "-q", "-b", "lane/found", "../found"]);
    world.git(&["switch", "-qc", "lane/repo"]);
    let said = world.fails(&["run", "--headless"]);
    assert_has(&said, "stays, because herdlane did not make it");
    assert_eq!(world.states(), ["failed", "merged"]);
    world.write(BOARD, board(&[]));
    world.succeeds(&["stop"]);
    world.succeeds(&["clean"]);
    assert_eq!(world.git(&["branch", "--show-current"]), "lane/repo");
    assert!(world.repo.join(PLAN).exists() && world.root.join("found/found.txt").exists());
}

/// Lane `a` with an agent in a pane, finished and merged by hand. Returns that pane.
fn merged_in_a_pane(world: &World) -> String {
    world.succeeds(&["run", "--once"]);
    let pane = text(&world.wait_state("a", "ready")["pane"]).to_string();
    world.wait_agent(&pane, "idle");
    world.git(BY_HAND);
    pane
}

fn panes(world: &World) -> Vec<String> {
    let list = world.herdr("pane.list", json!({})).unwrap();
    items(&list["panes"]).iter().map(|pane| text(&pane["pane_id"]).into()).collect()
}

#[test]
fn only_the_lanes_own_panes_are_closed() {
    let world = World::new();
    let parent = world.open_pane(".");
    world.project("", &["a", "b"]);
    world.hold("b");
    let own = merged_in_a_pane(&world);
    // One stranger is in the lane's workspace, and the coordinator's shell in the lane's folder.
    let tab = json!({"workspace_id": own.split(':').next(), "cwd": world.repo});
    world.herdr("tab.create", tab).unwrap();
    world.wait_screen(&parent, "$");
    world.submit(&parent, "cd ../repo.lanes/a");
    let mut others = panes(&world);
    others.retain(|pane| *pane != own);
    world.submit(&parent, "herdlane clean");
    world.wait_screen(&parent, "removed a");
    assert_eq!((others.len(), panes(&world)), (3, others));
    assert!(!world.lane("a").exists());
    assert_eq!(world.states(), ["merged", "working"]);
}

#[test]
fn a_draft_a_visitors_program_or_a_silent_herdr_keeps_the_lane() {
    let world = World::new();
    world.project("", &["a"]);
    let own = merged_in_a_pane(&world);
    world.type_draft(&own, "one more");
    assert_has(world.succeeds(&["clean"]), "a draft is in the input box");
    world.press(&own, &["ctrl+u"]);
    world.until("an empty box", || !world.screen(&own).contains("one more"));

    let visitor = world.open_pane(world.lane("a"));
    world.wait_screen(&visitor, "$");
    world.submit(&visitor, "sh -c 'touch ~/editing; sleep 600'");
    world.until("the program", || world.home.join("editing").exists());
    assert_has(world.succeeds(&["clean"]), &format!("a program in pane {visitor}"));
    world.herdr("pane.close", json!({"pane_id": visitor})).unwrap();

    world.stop_herdr();
    assert_has(world.succeeds(&["clean"]), "kept a: herdr does not answer");
    world.start_herdr();
    assert_removed(&world);
}

#[test]
fn the_lanes_processes_end_first_and_a_stranger_on_its_port_is_only_named() {
    let world = World::new();
    world.project("", &["a"]);
    world.write(".git/info/exclude", ".cache/\n");
    // Deaf to a closing pane and to the polite signal, it would put the folder back.
    let writer = r#"trap "" HUP TERM; echo $$ >~/pid; while :; do mkdir -p "$1"; date >"$1/x"; sleep 0.05; done"#;
    world.write(world.home.join("writer"), writer);
    world
        .after_work("a", r#"set -m; nohup sh ~/writer "$PWD/.cache" >/dev/null 2>&1 </dev/null &"#);
    merged_in_a_pane(&world);
    world.until("the writer", || world.lane("a").join(".cache/x").exists());
    let port = world.status()["rows"][0]["port"].as_u64().unwrap() as u16;
    let _stranger = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let leases = || world.read(world.home.join(".local/state/herdlane/ports.json"));

    in_lane(&world, "touch note");
    assert_has(world.succeeds(&["clean"]), "kept a");
    assert_has(leases(), &port.to_string());
    in_lane(&world, "rm note");
    let clean = world.herdlane(&["clean"]).current_dir(world.lane("a")).assert().success();
    assert_has(
        printed(clean.get_output()),
        &format!("days; a program that is not the lane's still listens on port {port}"),
    );
    world.wait_ended("pid");
    world.assert_no_lanes();
    assert_eq!(leases(), "{}");
}
