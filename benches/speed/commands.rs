//! Every other command, at the usual size and at ten times that.

use serde_json::json;

use crate::measure::{LIMIT, median, once, peer, report, side_by_side};
use crate::support::World;
use crate::support::project::{BOARD, board};
use crate::worktrees::busy_lanes;

fn line(command: &str) -> Vec<&str> {
    ["herdlane"].into_iter().chain(command.split(' ')).collect()
}

fn each(world: &World, size: &str, commands: &[&str]) {
    for command in commands {
        report(&format!("`{command}`, {size}"), side_by_side(world, &[&line(command)], 11)[0], &[]);
    }
}

pub fn tasks() {
    let rafa = peer("rafa").zip(peer("bun"));
    for count in [80, 800] {
        let world = World::bare();
        let task = |task: usize| {
            let stage =
                format!("\n# Stage: Stage {task}\n\n```rafa:stage-context\nWhat to know.\n```\n\n");
            let stage = if task.is_multiple_of(10) { stage } else { String::new() };
            format!("{stage}- [ ] Write part {task} with its tests {{model=sonnet effort=high}}\n")
        };
        let (plan, tasks) = (".rafa/plans/PLAN-shop.md", (0..count).map(task).collect::<String>());
        world.write(plan, format!("# Plan: Shop\n\n```rafa:plan\nstub: shop\n```\n{tasks}"));
        world.write(".rafa/config.yaml", "version: 1\n");
        let ours = ["herdlane", "tasks", "show", plan];
        let theirs = rafa.as_ref().map(|(rafa, bun)| [bun, rafa, "plan", "show", "shop"]);
        let lines: Vec<&[&str]> =
            [&ours[..]].into_iter().chain(theirs.as_ref().map(|line| &line[..])).collect();
        let times = side_by_side(&world, &lines, 51);
        let peers: Vec<_> = times[1..].iter().map(|&time| ("`rafa plan show`", time)).collect();
        report(&format!("`tasks show`, {count} tasks"), times[0], &peers);
        each(&world, &format!("{count} tasks"), &[&format!("check {plan}")]);
    }
}

/// Plans of ten phases, one row for each phase, and every row of a plan after the one before.
fn planned(plans: usize) -> World {
    let world = World::bare();
    let mut rows = board(&[]);
    for plan in 0..plans {
        let (mut entries, mut phases) = (String::new(), String::new());
        for phase in 1..=10 {
            let after = if phase == 1 { "—".into() } else { format!("{}", phase / 2) };
            entries += &format!(
                "| {phase} | {after} | `app/p{plan}/m{phase}/`, `docs/p{plan}-{phase}.md` | — |\n"
            );
            let boxes = "- [ ] Write this part of the work, with its tests\n".repeat(8);
            phases += &format!(
                "\n### Phase {phase}: Part\n\nSome prose about it.\n\n{boxes}\n**No review gate:** small\n"
            );
            rows += &format!(
                "| p{plan}-{phase} | – | [plan](../plan{plan}.md) | {phase} | – | claude-sonnet-5 |\n"
            );
        }
        let table = format!(
            "| Phase | Depends on | Writes | Serial marker |\n|---|---|---|---|\n{entries}"
        );
        world.write(
            format!("docs/plans/plan{plan}.md"),
            format!("# Plan {plan}\n\n## Implementation\n\n{table}{phases}"),
        );
    }
    world.write(BOARD, rows);
    world.commit("Plans");
    world
}

pub fn documents() {
    for plans in [10, 100, 1000] {
        let commands = [
            "check",
            "plans",
            "lanes docs/plans/plan0.md",
            "status",
            "status --all",
            "run --dry-run",
        ];
        each(&planned(plans), &format!("{} rows over {plans} plans", plans * 10), &commands);
    }
    each(&World::bare(), "a new repository", &["init", "init --check", "completions zsh", "demo"]);
}

pub fn lanes() {
    for lanes in [4, 40] {
        let (world, size) = (busy_lanes(lanes, 500), format!("{lanes} lanes"));
        each(
            &world,
            &size,
            &["status", "log", "brief --lane l1", "clean --dry-run", "send l1 hello"],
        );
        hook(&world, lanes * 100);
        for command in ["stop l1", "restart l1"] {
            report(&format!("`{command}`, {size}, one run"), once(&world, &line(command)), &[]);
        }
    }
}

/// After a tool call, in a chat that has had `calls` of them, each with 20 kB of output.
fn hook(world: &World, calls: usize) {
    let (transcript, output) = (world.root.join("chat.jsonl"), "x".repeat(20_000));
    let lines = |id: usize| {
        let said = json!({"type": "assistant", "message": {"id": id.to_string(), "usage": {"input_tokens": id}}});
        format!("{said}\n{}\n", json!({"type": "user", "message": {"content": output}}))
    };
    let payload = json!({"hook_event_name": "PostToolUse", "session_id": "s", "transcript_path": transcript, "tool_response": output});
    world.write(&transcript, (0..calls).map(lines).collect::<String>());
    let mut file = std::fs::File::options().append(true).open(&transcript).unwrap();
    let mut command = world.plain_command("herdlane");
    command.args(["hook", "--common", ".git", "--at-tokens", "150000"]).env("HERDLANE_LANE", "l0");
    let call = |id| {
        std::io::Write::write_all(&mut file, lines(id).as_bytes()).unwrap();
        crate::measure::timed(|| {
            drop(
                herdlane::sys::process::output(&mut command, payload.to_string().as_bytes(), LIMIT)
                    .unwrap(),
            )
        })
    };
    report(
        &format!("`hook`, after {calls} tool calls"),
        median((calls..calls + 101).map(call).collect()),
        &[],
    );
}
