//! A detached watcher that is killed is started again.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::support::{World, wait_for};

const DETACH: &[&str] = &["run", "--headless", "--detach"];

fn at_work() -> World {
    let world = World::batch("merge: auto\n", &["a", "b | a merged"]);
    world.hold("a");
    world.succeeds(DETACH);
    world.wait_begun("a");
    world
}

/// The watcher's id, once it has started the shell that outlives it.
fn watcher(world: &World) -> Pid {
    wait_for("a watcher", || {
        let said = world.fails(&["run", "--headless"]);
        let pid = said.split_once("(pid ")?.1.split_once(')')?.0.parse().ok()?;
        guarded(world).contains(&pid).then(|| Pid::from_raw(pid.cast_signed()))
    })
}

/// The parents of the processes that act on a watcher's death.
fn guarded(world: &World) -> Vec<u32> {
    let mut system = System::new().unwrap();
    let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let words = ["unwatched".into(), world.repo.clone().into_os_string()];
    let all = system.processes().values();
    all.filter(|process| words.iter().all(|word| process.cmd().contains(word)))
        .filter_map(|process| Some(process.parent()?.as_u32()))
        .collect()
}

fn kill_and_hear(world: &World, alert: &str) {
    kill(watcher(world), Signal::SIGKILL).unwrap();
    world.until(alert, || world.succeeds(&["log"]).contains(alert));
}

#[test]
fn the_board_goes_on_five_times_and_then_says_what_to_do() {
    let world = at_work();
    world.write(".herdlane.yaml", world.read(".herdlane.yaml") + "notify: ['cat >>~/events']\n");
    world.write(world.home.join("events"), "");
    world.succeeds(DETACH);
    for count in 1..=5 {
        kill_and_hear(&world, &format!("has been started again ({count} of 5 times)"));
    }
    kill_and_hear(&world, "killed 6 times and stays down; `herdlane run");
    world
        .until("the notification", || world.read(world.home.join("events")).contains("stays down"));
    assert_eq!(world.status()["watched"], false);
    world.succeeds(DETACH);
    kill(watcher(&world), Signal::SIGKILL).unwrap();
    world.release("a");
    world.until("both rows", || world.states() == ["merged"; 2]);
    assert_eq!(world.worked().len(), 4);
}

#[track_caller]
fn assert_stays_down(world: &World) {
    world.until("the guard to end", || guarded(world).is_empty());
    assert_eq!(world.status()["watched"], false);
    assert!(!world.succeeds(&["log"]).contains("was killed"));
}

#[test]
fn not_after_a_stop_that_has_to_kill_it() {
    let world = World::batch("", &["a"]);
    // A watcher that waits for git hears no signal.
    let shim = r#"[ "$PPID" != "$(cat ~/stuck)" ] || { touch ~/waits; sleep 600; }
exec "${PATH##*:}/git" "$@""#;
    world.write(world.home.join("stuck"), "");
    world.script("../bin/git", shim);
    world.succeeds(DETACH);
    world.wait_state("a", "ready");
    world.write(world.home.join("stuck"), watcher(&world).to_string());
    world.git(&["commit", "-q", "--allow-empty", "-m", "Meanwhile"]);
    world.until("git to hang", || world.home.join("waits").exists());
    world.succeeds(&["stop"]);
    assert_stays_down(&world);
}

#[test]
fn not_after_it_was_asked_to_end_nor_in_the_foreground() {
    let world = at_work();
    kill(watcher(&world), Signal::SIGINT).unwrap();
    world.until("the watcher to end", || world.status()["watched"] == false);
    assert_stays_down(&world);
    let mut foreground = world.spawn(&["run", "--headless"]);
    world.until("its guard", || guarded(&world).contains(&foreground.id()));
    foreground.signal(Signal::SIGKILL);
    foreground.wait();
    assert_stays_down(&world);
}
