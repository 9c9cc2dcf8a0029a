//! From a row that may start to a worker that works.

use std::fs;
use std::net::TcpListener;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::project::{BATCH, BOARD, PLAN, assert_has, board, plan, printed};
use crate::support::{World, items, text};

const ONCE: &[&str] = &["run", "--once", "--headless"];

#[test]
fn a_lane_is_grouped_named_and_takes_no_focus() {
    let world = World::new();
    let own = world.open_pane(".");
    world.project("", &["api | | claude-opus-5"]);
    // Claude Code lets this file outrank a pane's environment.
    world.write(".claude/settings.local.json", r#"{"env": {"PORT": "1"}}"#);
    world.hold("api");
    let _watcher = world.spawn(&["run"]);
    world.wait_begun("api");
    let row = world.wait_state("api", "working");
    assert_eq!(world.worked(), [format!("begin api P1 port {}", row["port"])]);
    // Until herdr lists the agent, the workspace's name also carries the row's state.
    world.until("the plain name", || {
        world.herdr("workspace.list", json!({})).unwrap()["workspaces"][1]["label"] == "api"
    });
    assert_eq!(world.agent(text(&row["pane"]))["name"], "api");
    let workspaces = world.herdr("workspace.list", json!({})).unwrap();
    let [first, lane] = items(&workspaces["workspaces"]) else { panic!("{workspaces}") };
    assert!(own.starts_with(text(&first["workspace_id"])));
    assert_eq!(
        (&first["focused"], &lane["focused"], &lane["label"]),
        (&json!(true), &json!(false), &json!("api"))
    );
    assert_eq!(lane["worktree"]["repo_root"], json!(world.repo));
}

#[test]
fn a_continuation_gets_a_fresh_chat_in_the_same_process_or_a_new_one_for_another_model() {
    let world = World::new();
    world.project("merge: auto\n", &["a", "↳", "↳ | | claude-opus-5"]);
    world.before_work("a", r#"echo "$CLAUDE_PID $HERDR_PANE_ID $PWD" >>"$HOME/places""#);
    world.succeeds(&["run"]);
    let places = world.read(world.home.join("places"));
    let places: Vec<_> = places.lines().map(|line| line.split_once(' ').unwrap()).collect();
    assert_eq!((places[0].0 == places[1].0, places[1].0 == places[2].0), (true, false));
    assert_eq!((places[0].1, places[1].1), (places[2].1, places[2].1));
    let firsts: Vec<_> = world
        .requests()
        .into_iter()
        .filter(|request| request.answers == 0)
        .map(|request| request.model)
        .collect();
    assert_eq!(firsts, ["claude-sonnet-5", "claude-sonnet-5", "claude-opus-5"]);
}

#[test]
fn a_start_up_dialog_is_shown_and_the_row_goes_on_once_it_is_answered() {
    let world = World::new();
    world.project("merge: auto\n", &["a"]);
    world.distrust();
    let mut watcher = world.spawn(&["run"]);
    let row = world.wait_state("a", "asking");
    assert_has(&row["reason"], "Trust this");
    assert_has(world.succeeds(&["wait"]), "answer or close it in the pane");
    assert!(
        !world.read(world.home.join(".claude.json")).contains("\"hasTrustDialogAccepted\":true")
    );
    world.press(text(&row["pane"]), &["down"]);
    world.wait_screen(text(&row["pane"]), "❯ Yes");
    world.press(text(&row["pane"]), &["enter"]);
    assert!(watcher.wait().success());
    assert_eq!(world.prompts(), ["/herdlane:implement lane a, P1"]);
}

#[test]
fn a_failed_launch_shows_the_panes_last_lines() {
    let world = World::new();
    world.project("agent: { args: [--no-such-flag] }\n", &["a"]);
    world.fails(&["run", "--once"]);
    let row = world.wait_state("a", "failed");
    assert_has(&row["reason"], "unknown option");
    world.configure("");
    world.succeeds(&["restart", "a"]);
    world.wait_state("a", "ready");
}

#[test]
fn a_shell_that_eats_the_first_key_is_a_failed_launch() {
    let world = World::fake();
    world.project("", &["a"]);
    world.faults(|faults| faults.eat_first_key = true);
    world.fails(&["run", "--once"]);
    assert_has(&world.wait_state("a", "failed")["reason"], "laude: not found");
}

#[test]
fn a_slow_shell_is_waited_for_in_the_same_pane() {
    for config in ["", BATCH] {
        let world = World::new();
        world.project(config, &["a"]);
        world.shell_rc("sleep 0.3; sleep 2.5");
        world.succeeds(&["run", "--once"]);
        assert!(text(&world.wait_state("a", "ready")["pane"]).ends_with(":p1"));
    }
}

#[test]
fn a_launch_is_made_again_if_herdr_restarts_between_two_looks_at_it() {
    let world = World::new();
    world.project("merge: auto\n", &["a"]);
    // The first launch meets a program that hangs.
    let (claude, aside) = (world.root.join("bin/claude"), world.root.join("claude"));
    let is_installed = std::fs::rename(&claude, &aside).is_ok();
    world.script(&claude, r#"rm "$0"; touch ~/launched; sleep 60"#);
    let mut watcher = world.spawn(&["run"]);
    world.until("the launch", || world.home.join("launched").exists());
    watcher.signal(Signal::SIGSTOP);
    if is_installed {
        std::fs::rename(aside, claude).unwrap();
    }
    world.restart_herdr();
    watcher.signal(Signal::SIGCONT);
    world.wait_state("a", "merged");
    assert!(watcher.wait().success());
    assert_eq!(world.prompts().len(), 1);
}

#[test]
fn long_settings_travel_as_a_file_and_a_long_line_is_refused() {
    let world = World::new();
    let settings = json!({"env": {"LONG": "x".repeat(1500)}}).to_string();
    world.project(
        &format!("agent: {{ args: {} }}\n", json!(["--settings", settings])),
        &["a", "b | User: go"],
    );
    world.before_work("a", r#"printf %s "$LONG" >"$HOME/long""#);
    world.succeeds(&["run", "--once"]);
    world.wait_state("a", "ready");
    assert_eq!(world.read(world.home.join("long")).len(), 1500);

    world
        .configure(&format!("agent: {{ args: [--append-system-prompt, {}] }}\n", "x".repeat(1500)));
    world.succeeds(&["approve", "go"]);
    assert_has(world.fails(&["run", "--once"]), "too long to type");
}

#[test]
fn a_name_that_herdr_has_given_away_does_not_stop_the_lane() {
    let world = World::new();
    world.project("", &["api"]);
    let stranger = world.start_agent("api", &[]);
    world.succeeds(&["run", "--once"]);
    assert_ne!(world.wait_state("api", "ready")["pane"], json!(stranger));
}

#[test]
fn a_shell_with_something_typed_is_left_alone() {
    let world = World::new();
    world.project(BATCH, &["a", "↳ | User: go"]);
    world.succeeds(&["run", "--once"]);
    let pane = text(&world.wait_state("a", "ready")["pane"]).to_string();
    world.type_draft(&pane, "touch mine");
    world.succeeds(&["approve", "go"]);
    world.succeeds(&["run", "--once"]);
    world.until("both rows", || world.states() == ["ready", "ready"]);
    assert!(world.screen(&pane).trim_end().ends_with("touch mine"));
    assert!(!world.lane("a").join("mine").exists());
}

#[test]
fn headless_runs_claude_without_herdr() {
    let world = World::new();
    world.project("merge: auto\n", &["a | | claude-opus-5", "b | a merged"]);
    world
        .herdlane(&["run", "--headless"])
        .env("HERDR_SOCKET_PATH", world.root.join("none.sock"))
        .assert()
        .success();
    let firsts: Vec<_> = world.requests().into_iter().filter(|request| request.step == 0).collect();
    assert_eq!(
        firsts.iter().map(|request| &*request.model).collect::<Vec<_>>(),
        ["claude-opus-5", "claude-sonnet-5"]
    );
    assert_has(&firsts[0].prompt, "Do part 1");
    assert_eq!(world.read("b.txt"), "P2\n");
}

#[test]
fn a_lane_without_a_commit_is_not_merged_and_opens_no_gate() {
    let world = World::batch("merge: auto\n", &["a", "b | a merged"]);
    world.before_work("a", "echo thinking; exit 0");
    assert_has(world.fails(&["run", "--headless"]), "no row can move");
    assert_eq!(world.states(), ["stalled", "waiting"]);
    assert_has(&world.status()["rows"][0]["reason"], "open: “Do part 1”; last said: thinking");
    assert_has(world.succeeds(&["clean"]), "kept a");
    assert_has(world.fails(&["merge", "a"]), "no finished row");
    assert!(world.lane("a").exists());
}

#[test]
fn a_worktree_that_is_there_is_adopted_and_a_foreign_folder_is_not_touched() {
    let world = World::batch("", &["a", "b"]);
    world.git(&["worktree", "add", "-q", "-b", "lane/a", "../repo.lanes/a"]);
    world.write(world.lane("a").join("unsaved.txt"), "mine");
    world.write(world.lane("b").join("theirs.txt"), "theirs");
    world.fails(ONCE);
    world.wait_state("a", "ready");
    assert_eq!(world.git(&["show", "lane/a:unsaved.txt"]), "mine");
    assert_has(&world.wait_state("b", "failed")["reason"], "is not a worktree of this repository");
    assert_eq!(fs::read_dir(world.lane("b")).unwrap().count(), 1);
    assert_eq!(world.git(&["branch", "--list", "lane/b"]), "");
}

#[test]
fn eight_lanes_start_at_once_beside_a_held_config_lock_and_a_leftover_branch() {
    let lanes = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let world = World::batch("max_lanes: 8\n", &lanes);
    world.git(&["config", "branch.autoSetupMerge", "always"]);
    world.git(&["branch", "--no-track", "lane/c", "HEAD~"]);
    world.write(".git/config.lock", "");
    world.succeeds(ONCE);
    world.until("all eight", || world.states() == ["ready"; 8]);
    let mut ports: Vec<_> =
        items(&world.status()["rows"]).iter().map(|row| row["port"].to_string()).collect();
    assert!(
        lanes
            .iter()
            .zip(&ports)
            .all(|(lane, port)| world.read(BOARD).contains(&format!("| {lane} | {port} |")))
    );
    ports.sort();
    ports.dedup();
    assert_eq!(ports.len(), 8);
}

#[test]
fn a_failing_filter_shows_gits_error_and_leaves_nothing() {
    let world = World::batch("", &["a"]);
    world.write(".gitattributes", "*.bin filter=vault\n");
    world.write("data.bin", "x");
    world.commit("Filter");
    for (key, value) in [("required", "true"), ("clean", "cat"), ("smudge", "false")] {
        world.git(&["config", &format!("filter.vault.{key}"), value]);
    }
    assert_has(world.fails(ONCE), "smudge filter vault failed");
    world.assert_no_lanes();
    assert_has(world.fails(&["restart", "a"]), "smudge filter vault failed");
    world.assert_no_lanes();
    world.git(&["config", "filter.vault.smudge", "cat"]);
    world.succeeds(&["restart", "a"]);
    world.wait_state("a", "ready");
}

#[test]
fn lanes_start_from_the_base_whatever_is_checked_out_and_however_the_remote_is_called() {
    let world = World::batch("", &["a"]);
    world.git(&["branch", "-m", "trunk"]);
    world.git(&["clone", "-q", "-o", "upstream", ".", "../clone"]);
    let clone = world.root.join("clone");
    world.commit("Later");
    world.git_in(&clone, &["fetch", "-q"]);
    world.git_in(&clone, &["switch", "-qc", "feature"]);
    world.git_in(&clone, &["commit", "-q", "--allow-empty", "-m", "Feature"]);
    let run = world
        .herdlane(&["run", "--headless", "--merge", "auto"])
        .current_dir(clone.join("docs"))
        .assert()
        .success();
    assert_has(printed(run.get_output()), "trunk is behind its upstream by 1");
    assert_eq!(
        world.git_in(&clone, &["log", "--topo-order", "--no-merges", "--format=%s", "trunk"]),
        "Do P1\nPlan\nStart"
    );
    assert_eq!(world.git_in(&clone, &["branch", "--show-current"]), "feature");
}

#[test]
fn included_files_reach_setup_and_no_commit() {
    let world = World::batch(
        "merge: auto\nsetup: ['cat .env \"local/a b[1].key\" shared/x >\"$HOME/seen\"; echo $PORT >>\"$HOME/seen\"']\n",
        &["a"],
    );
    world.write(".gitignore", ".env\nshared/\n");
    world.write(".worktreeinclude", ".env\r\nlocal/\r\nshared\r\n");
    world.commit("Include");
    world.write(".env", "secret ");
    world.write("local/a b[1].key", "key ");
    world.write("../elsewhere/x", "linked ");
    std::os::unix::fs::symlink("../elsewhere", world.repo.join("shared")).unwrap();
    world.succeeds(&["run", "--headless"]);
    assert_eq!(
        world.read(world.home.join("seen")),
        format!("secret key linked {}\n", world.status()["rows"][0]["port"])
    );
    assert_eq!(
        world.git(&["diff", "--name-only", "HEAD~", "HEAD"]),
        format!("a.txt\n{PLAN}\npart1/work")
    );
    assert_eq!(world.read("../elsewhere/x"), "linked ");
    world.assert_no_lanes();
}

#[test]
fn a_failing_setup_shows_its_output_and_starts_no_worker() {
    let world = World::batch("setup: ['echo no such package >&2; exit 3']\n", &["a"]);
    world.fails(&["run", "--headless"]);
    assert_has(&world.status()["rows"][0]["reason"], "exited with 3:\\nno such package");
    assert_eq!(world.worked(), [""; 0]);
}

#[test]
fn ports_are_tested_and_leased_across_repositories() {
    let listener = (30_000..32_000)
        .step_by(10)
        .find_map(|port| TcpListener::bind(("127.0.0.1", port)).ok())
        .unwrap();
    let taken = listener.local_addr().unwrap().port();
    let world = World::batch(&format!("ports: {taken}-{}\n", taken + 9), &["a"]);
    world.git(&["clone", "-q", ".", "../second"]);
    std::thread::scope(|scope| {
        for folder in ["repo", "second"] {
            let mut run = world.herdlane(ONCE);
            run.current_dir(world.root.join(folder));
            scope.spawn(move || run.assert().success());
        }
    });
    world.until("both workers", || world.worked().len() == 4);
    let mut begun: Vec<_> =
        world.worked().into_iter().filter(|line| line.starts_with("begin")).collect();
    begun.sort();
    assert_eq!(begun, [1, 2].map(|next| format!("begin a P1 port {}", taken + next)));

    world.write(PLAN, plan(2));
    world.write(BOARD, board(&["a", "b"]).replace("| b | – |", &format!("| b | {taken} |")));
    world.commit("A fixed port");
    assert_has(world.fails(ONCE), &format!("another program listens on port {taken}"));
}

#[test]
fn what_is_missing_is_named_and_nothing_is_made() {
    let world = World::bare();
    world.project("", &["a"]);
    assert_has(world.fails(&["run"]), "install herdr");
    assert_has(world.fails(&["run", "--headless"]), "npm install -g @anthropic-ai/claude-code");
    let without_git = world
        .command("sh", &["-c", "own=$(command -v herdlane); PATH=/nowhere $own run"])
        .assert()
        .code(1);
    assert_has(printed(without_git.get_output()), "git is not on PATH");
    world.git(&["rm", "-q", "--cached", PLAN]);
    world.git(&["commit", "-qm", "Untrack"]);
    assert_has(
        world.fails(&["run", "--headless"]),
        &format!("{BOARD}:5: {PLAN} is not on main; commit it there, or run with --docs-branch"),
    );
    world.assert_no_lanes();
    assert!(!world.repo.join(".git/herdlane").exists());
    assert_eq!(world.read(BOARD), board(&["a"]));
}
