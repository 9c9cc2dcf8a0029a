//! Timing commands, finding peers, and printing medians.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::support::World;

pub const LIMIT: Duration = Duration::from_secs(600);

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    milliseconds(start.elapsed())
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// From start to exit, with the output read. The command must succeed.
pub fn once(world: &World, line: &[&str]) -> f64 {
    let mut command = world.plain_command(line[0]);
    command.args(&line[1..]);
    timed(|| {
        let output = herdlane::sys::process::output(&mut command, b"", LIMIT).unwrap();
        assert!(output.status.success(), "{line:?}: {output:?}");
    })
}

/// The commands' medians. They take turns, so that a busy moment hits all of them.
pub fn side_by_side(world: &World, lines: &[&[&str]], rounds: usize) -> Vec<f64> {
    let round = |_| lines.iter().map(|line| once(world, line)).collect::<Vec<_>>();
    let rounds: Vec<_> = (0..=rounds).map(round).skip(1).collect();
    (0..lines.len()).map(|at| median(rounds.iter().map(|round| round[at]).collect())).collect()
}

pub fn peer(program: &str) -> Option<String> {
    let folders: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    let found = herdlane::sys::process::find(program, &folders);
    if found.is_none() {
        println!("({program} is not on PATH)");
    }
    Some(found?.to_str()?.into())
}

pub fn real_world() -> Option<World> {
    let world = Some(World::new()).filter(World::is_real);
    if world.is_none() {
        println!("(needs HERDLANE_TEST_HERDR and HERDLANE_TEST_CLAUDE)");
    }
    world
}

/// One table row: ours, then each peer with how many times longer it takes.
pub fn report(job: &str, ours: f64, peers: &[(&str, f64)]) {
    let beside = |(name, time): &(&str, f64)| format!("{name} {time:.0} ms, {:.1}×", time / ours);
    println!(
        "| {job} | {ours:.1} ms | {} |",
        peers.iter().map(beside).collect::<Vec<_>>().join("; ")
    );
}
