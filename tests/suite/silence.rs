//! A worker that runs and shows no progress.

use std::path::Path;

use nix::sys::signal::Signal;

use crate::support::project::assert_has;
use crate::support::{World, text};

const SILENT: &str = "no output, commit or edit for over 60 min";

fn shell(world: &World, script: &str, folder: &Path) {
    world.command("sh", &["-ec", script]).current_dir(folder).assert().success();
}

/// Dates the lane's prompt and its last commit back.
fn age(world: &World) {
    let commit = "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -q --allow-empty -m Old";
    shell(world, commit, &world.lane("a"));
    let store = rusqlite::Connection::open(world.repo.join(".git/herdlane/store.db")).unwrap();
    let change = "UPDATE record SET data = json_set(data, '$.told_at', 1) WHERE kind = 'run'";
    assert_eq!(store.execute(change, []).unwrap(), 1);
}

fn is_silent(world: &World) -> bool {
    let row = world.wait_state("a", "working");
    row["attention"] == true && text(&row["reason"]) == SILENT
}

#[test]
fn a_command_with_no_output_commit_or_edit_raises_an_alert_and_runs_on() {
    let world = World::batch("merge: auto\n", &["a"]);
    world.hold("a");
    let mut first = world.spawn(&["run", "--headless"]);
    world.wait_begun("a");
    first.signal(Signal::SIGTERM);
    first.wait();
    let log = world.repo.join(".git/herdlane/lanes/a/worker.log").display().to_string();
    for sign in
        [&format!("echo more >>'{log}'"), "touch edit", "git commit -q --allow-empty -m New"]
    {
        age(&world);
        shell(&world, &format!("touch -t 202001010000 '{log}' edit"), &world.lane("a"));
        world.until("silence", || is_silent(&world));
        shell(&world, sign, &world.lane("a"));
        assert!(!is_silent(&world), "{sign}");
    }
    age(&world);
    let mut watcher = world.spawn(&["run", "--headless"]);
    world.until("the alert", || watcher.output().contains("if it hangs, herdlane restart a"));
    assert_has(world.succeeds(&["wait"]), SILENT);
    world.release("a");
    assert!(watcher.wait().success(), "{}", watcher.output());
}

#[test]
fn a_chat_is_silent_once_its_transcripts_stand_still() {
    let world = World::new();
    world.project("", &["a"]);
    world.hold("a");
    let _watcher = world.spawn(&["run"]);
    world.wait_begun("a");
    world.until("the prompt to be confirmed", || {
        world.wait_state("a", "working")["reason"].is_null()
    });
    age(&world);
    assert!(!is_silent(&world));
    let chats = world.home.join(".claude/projects");
    world.until("silence", || {
        shell(&world, "touch -t 202001010000 ./*/*.jsonl", &chats);
        is_silent(&world)
    });
    let subagent = "for chat in ./*/*.jsonl; do mkdir -p ${chat%.*}/subagents; touch ${chat%.*}/subagents/a.jsonl; done";
    shell(&world, subagent, &chats);
    assert!(!is_silent(&world));
}
