//! What needs real herdr and real Claude Code.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::measure::{median, milliseconds, peer, real_world, report, side_by_side};
use crate::support::project::asks;
use crate::support::{World, text};

/// How long the model takes over a turn's last answer.
const THINKING: Duration = Duration::from_secs(1);

/// From the model's last answer to the fresh chat's first request.
fn hand_over(world: &World, pane: &str, command: &str) -> f64 {
    let round = world.requests().len();
    let (old, new) = (format!("leave {round}."), format!("arrive {round}."));
    let bye = json!({"say": "Bye.", "wait": THINKING.as_secs_f64()});
    world.rules(json!([
        {"when": "leave", "steps": [{"bash": format!("{command} --send '{new}'")}, bye]},
        {"when": "arrive", "steps": [bye]},
    ]));
    world.submit(pane, &old);
    let arrived = world.wait_prompt(&new).at;
    let left = world.requests().iter().rfind(|request| request.prompt == old).unwrap().at;
    sleep(THINKING * 2);
    milliseconds(arrived - left - THINKING)
}

pub fn handover() {
    let Some(world) = real_world() else { return };
    let pane = world.start_agent("a", &[]);
    let script = std::env::var("HERDLANE_BENCH_HANDOVER")
        .ok()
        .and_then(|script| Some(format!("{} {script}", peer("bun")?)));
    let blind = "CLAUDE_CONFIG_DIR=/nonexistent herdlane handover";
    let commands: Vec<&str> =
        ["herdlane handover", blind].into_iter().chain(script.as_deref()).collect();
    let round =
        |_| commands.iter().map(|command| hand_over(&world, &pane, command)).collect::<Vec<_>>();
    let rounds: Vec<_> = (0..9).map(round).collect();
    let time = |at: usize| median(rounds.iter().map(|round| round[at]).collect());
    let peers: Vec<_> = script.iter().map(|_| ("the script", time(2))).collect();
    report("Hand-over", time(0), &peers);
    report("Hand-over on herdr's status alone", time(1), &peers);
}

fn lane_after_lane(world: &World, lane: &str) {
    let herdr = |args: &[&str]| -> Value {
        serde_json::from_slice(&world.command("herdr", args).assert().success().get_output().stdout)
            .unwrap()
    };
    let made = herdr(&[
        "worktree",
        "create",
        "--cwd",
        world.repo.to_str().unwrap(),
        "--branch",
        lane,
        "--no-focus",
    ]);
    let pane = text(&made["result"]["root_pane"]["pane_id"]);
    herdr(&[
        "agent",
        "start",
        lane,
        "--kind",
        "claude",
        "--pane",
        pane,
        "--",
        "--model",
        "claude-sonnet-5",
    ]);
    herdr(&["agent", "prompt", pane, "begin"]);
}

pub fn start() {
    const LANES: [&str; 4] = ["a", "b", "c", "d"];
    let time = |start: fn(&World)| {
        let world = real_world()?;
        world.project("", &LANES);
        world.rules(json!([{"when": "", "steps": [{"say": "Later.", "wait": 60}]}]));
        let began = Instant::now();
        start(&world);
        world.until("four requests", || world.requests().len() >= 4);
        Some(milliseconds(world.requests()[3].at - began))
    };
    let round = |_| {
        let ours = time(|world| drop(world.succeeds(&["run", "--once"])))?;
        Some((ours, time(|world| LANES.iter().for_each(|lane| lane_after_lane(world, lane)))?))
    };
    let Some((ours, theirs)) = (0..3).map(round).collect::<Option<(Vec<_>, Vec<_>)>>() else {
        return;
    };
    report("Four lanes started", median(ours), &[("herdr's CLI, lane after lane", median(theirs))]);
}

/// Half of the lanes wait for a long command, and the others for a person: one of them in a dialog.
pub fn watcher() {
    let Some(world) = real_world() else { return };
    let lanes: Vec<String> = (0..32).map(|lane| format!("l{lane}")).collect();
    crate::worktrees::fill(&world, 5000);
    world.project("max_lanes: 32\n", &lanes.iter().map(String::as_str).collect::<Vec<_>>());
    world.rules(json!([
        {"when": "lane l0,", "steps": [asks()]},
        {"when": r"lane l\d*[02468],", "steps": [{"say": "Shall I?"}]},
        {"when": "", "steps": [{"tool": "Bash", "input": {"command": "tail -f /dev/null", "timeout": 600_000}}]},
    ]));
    let mut starter = world.spawn(&["run"]);
    (1..=32)
        .for_each(|count| world.until("the lanes to start", || world.requests().len() >= count));
    sleep(Duration::from_secs(20));
    let pid = Pid::from_u32(starter.id());
    let look = || {
        let (mut system, details) =
            (System::new().unwrap(), ProcessRefreshKind::nothing().with_cpu().with_memory());
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
        system
            .process(pid)
            .map(|process| (process.accumulated_cpu_time(), process.memory()))
            .unwrap()
    };
    let (before, span) = (look(), Duration::from_secs(300));
    sleep(span);
    let after = look();
    let share = (after.0 - before.0) as f64 / milliseconds(span) * 100.0;
    let requests = world.requests().len() - 32;
    println!(
        "| Watcher, 32 quiet lanes | {share:.2}% of a core, {:.1} MB, {requests} model requests | |",
        after.1 as f64 / 1e6
    );
    let times =
        side_by_side(&world, &[&["herdlane", "status"], &["herdlane", "status", "--fresh"]], 11);
    report("`status` with 32 agents", times[0], &[]);
    report("`status --fresh` with 32 agents", times[1], &[]);
    assert!(starter.is_running());
}
