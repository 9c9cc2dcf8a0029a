//! `HERDLANE_LOG`.

use std::fs;

use crate::support::World;
use crate::support::project::assert_has;

#[test]
fn diagnostics_are_written_only_when_asked_for() {
    let world = World::batch("merge: auto\n", &["a", "b | User: go"]);
    let state = world.root.join("state");
    let herdlane = |args: &[&str]| {
        let mut command = world.herdlane(args);
        command.env("XDG_STATE_HOME", &state);
        command
    };
    herdlane(&["run", "--headless"]).assert().code(1);
    assert_eq!(world.states(), ["merged", "waiting"]);
    assert!(!state.join("herdlane/logs").exists());

    world.succeeds(&["approve", "go"]);
    herdlane(&["run", "--headless"]).env("HERDLANE_LOG", "debug").assert().success();
    let logs = fs::read_dir(state.join("herdlane/logs")).unwrap();
    let log: String = logs.map(|file| world.read(file.unwrap().path())).collect();
    assert_has(&log, "DEBUG");
    assert_has(&log, "applying key=b@");
    assert!(!world.home.join(".local/state/herdlane").exists());
}
