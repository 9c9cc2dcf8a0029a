//! A long board under random kills. `HERDLANE_TEST_SEED` picks the mishaps.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::TcpListener;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::project::{BOARD, PLAN, WORK};
use crate::support::{World, items, text};

const LANES: usize = 8;
const ROWS: usize = 3;

/// False if the lane that was picked has no agent just now.
fn kill_an_agent(world: &World, pick: usize) -> bool {
    let agents = world.herdr("agent.list", json!({})).unwrap_or_default();
    let agents = items(&agents["agents"]);
    let Some(agent) = agents.get(pick % agents.len().max(1)) else { return false };
    let info =
        world.herdr("pane.process_info", json!({"pane_id": agent["pane_id"]})).unwrap_or_default();
    let processes = items(&info["process_info"]["foreground_processes"]);
    let claude = processes.iter().find(|process| process["argv"][0] == "claude");
    claude.is_some_and(|claude| {
        kill(Pid::from_raw(claude["pid"].as_i64().unwrap() as i32), Signal::SIGKILL).is_ok()
    })
}

#[test]
#[ignore = "takes minutes"]
fn every_row_is_merged_once_and_nothing_is_left() {
    let seed = std::env::var("HERDLANE_TEST_SEED").unwrap_or_default();
    let random = |round: usize, what: &str| {
        let mut hasher = DefaultHasher::new();
        (&seed, round, what).hash(&mut hasher);
        hasher.finish() as usize
    };
    let world = World::new();
    let names: Vec<String> = (0..LANES).map(|lane| format!("l{lane}")).collect();
    let rows: Vec<&str> =
        names.iter().flat_map(|name| [name.as_str()].into_iter().chain(["↳"; ROWS - 1])).collect();
    world.project(
        "merge: auto\nmax_lanes: 8\ngate: ['true']\nhandover: { at_tokens: 50000 }\n",
        &rows,
    );
    // A row's first chat fills up and leaves a note; only a chat that has the note does the work.
    let work = format!(
        r#"if herdlane brief | grep -q 'Note from your last chat'; then
            rm -f "$(git rev-parse --git-path index.lock)"
            if git diff --quiet HEAD -- {PLAN}; then herdlane brief | grep -q '^- \[ \]' && {WORK}; else git add -A; git commit -qm Again; fi
        fi; true"#
    );
    // Claude Code writes its transcript, which has the token counts, a moment late.
    let full = |tokens: u64| json!({"bash": "true", "tokens": tokens, "wait": 0.5});
    let steps = json!([{"bash": work, "wait": 1}, full(60_000), full(61_000), {"say": "My note.", "tokens": 62_000, "wait": 1}]);
    world.rules(json!([{"when": "herdlane:", "steps": steps}]));

    let (start, mut watcher, mut mishaps) = (Instant::now(), world.spawn(&["run"]), [0; 3]);
    for round in 0.. {
        std::thread::sleep(Duration::from_millis(1000 + random(round, "pause") as u64 % 6000));
        if !watcher.is_running() {
            break;
        }
        assert!(start.elapsed().as_secs() < 1500, "{}", world.succeeds(&["status"]));
        // Mishaps end, so that the board can.
        match (start.elapsed().as_secs() < 600).then(|| random(round, "mishap") % 10) {
            Some(0..4) => {
                watcher.signal(Signal::SIGKILL);
                watcher.wait();
                watcher = world.spawn(&["run"]);
                mishaps[0] += 1;
            }
            Some(4..9) => mishaps[1] += usize::from(kill_an_agent(&world, random(round, "agent"))),
            Some(_) => {
                world.restart_herdr();
                mishaps[2] += 1;
            }
            None => {}
        }
        assert!(!world.states().contains(&"failed".into()), "{}", world.succeeds(&["status"]));
        // Dying four times without a commit is for a person to look at.
        for row in items(&world.status()["rows"]).iter().filter(|row| row["state"] == "no-agent") {
            println!("restarting by hand: {}", row["reason"]);
            let _ = world.herdlane(&["restart", text(&row["lane"])]).ok();
        }
    }
    assert!(watcher.wait().success(), "{}", watcher.output());

    let merges = world.git(&["log", "--first-parent", "--format=%s", "main"]);
    assert_eq!(merges.lines().count(), 2 + LANES * ROWS, "{merges}");
    assert_eq!(world.read(PLAN).matches("[x]").count(), LANES * ROWS);
    assert_eq!(world.git(&["status", "--porcelain"]), format!(" M {BOARD}"));
    assert_eq!(
        world.git(&["worktree", "list"]).lines().count(),
        1,
        "{}",
        world.succeeds(&["status"])
    );
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
    let panes = world.herdr("pane.list", json!({})).unwrap();
    assert!(items(&panes["panes"]).iter().all(|pane| pane["cwd"] == json!(world.repo)), "{panes}");
    assert_eq!(
        herdlane::sys::process::marked(&world.root.join("repo.lanes"), &[]).unwrap(),
        [0; 0]
    );
    for row in items(&world.status()["rows"]) {
        TcpListener::bind(("127.0.0.1", row["port"].as_u64().unwrap() as u16)).unwrap();
    }
    let handovers = world.succeeds(&["log"]).matches("handing over at").count();
    assert!(handovers >= LANES * ROWS);
    println!(
        "{:.0?}, {handovers} hand-overs; watcher, agent and herdr ended {mishaps:?} times",
        start.elapsed()
    );
}
