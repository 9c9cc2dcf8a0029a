//! Documents at and past each limit, read under a cap on memory and on processor time.

use crate::support::World;
use crate::support::project::{BOARD, PLAN, assert_has, board, plan, printed};

const MIB: usize = 1 << 20;

/// The caps are many times what linear work needs, and far below what quadratic work would.
#[track_caller]
fn capped(world: &World, args: &[&str], code: i32) -> String {
    // macOS may refuse the cap on memory.
    let script = "ulimit -t 60; ulimit -d 1048576 2>/dev/null; exec herdlane \"$@\"";
    printed(world.command("sh", &["-c", script, "sh"]).args(args).assert().code(code).get_output())
}

fn lanes(count: usize) -> String {
    let names: Vec<_> = (0..count).map(|n| format!("l{n}")).collect();
    board(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn a_document_past_8_mib_is_refused_unread() {
    let world = World::bare();
    for path in [PLAN, BOARD, ".herdlane.yaml"] {
        world.write(path, "");
        // A sparse file, twice the cap on memory.
        let file = std::fs::File::options().write(true).open(world.repo.join(path)).unwrap();
        file.set_len(2048 * MIB as u64).unwrap();
        assert_has(
            capped(&world, &["check", path], 1),
            &format!("larger than 8 MiB; split it\n--> {path}:1"),
        );
    }
}

#[test]
fn a_plan_of_8_mib_is_read() {
    let world = World::bare();
    let mut text = plan(1) + "\n**No review gate:** none.\n\n";
    text += &format!("{}\n", "word ".repeat(200)).repeat(8400);
    text.truncate(8 * MIB - 10);
    world.write(PLAN, text + "\n- [ ] end");
    assert_eq!(world.read(PLAN).len(), 8 * MIB);
    assert_has(capped(&world, &["plans", "--json"], 0), "\"open\": 2");
}

#[test]
fn ten_thousand_rows_and_phases_are_read_and_one_more_is_refused() {
    let world = World::bare();
    // All on one path, so that every pair of rows collides.
    world.write(PLAN, plan(10_000).replace("`part", "`src`, `part"));
    world.write(BOARD, lanes(10_000));
    world.commit("Plan");
    assert_has(capped(&world, &["check"], 0), "0 errors, 10003 warnings");
    world.write(BOARD, lanes(10_001));
    world.write(PLAN, plan(10_001));
    let refused = capped(&world, &["check"], 1);
    assert_has(&refused, "more than 10,000 rows");
    assert_has(&refused, "more than 10,000 phases");
}

#[test]
fn ranges_that_multiply_are_refused() {
    let world = World::bare();
    world.write(PLAN, plan(3000));
    world.write(BOARD, lanes(1) + &"| ↳ | – | | all | all merged | |\n".repeat(5000));
    world.commit("Plan");
    assert_has(
        capped(&world, &["check", "--json"], 1),
        "more than 500,000 phases and dependencies",
    );
}

#[test]
fn a_config_that_nests_or_expands_without_end_is_refused() {
    let world = World::bare();
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let laughs = format!("a0: &a0 ha\n{}", (1..30).map(level).collect::<String>());
    for (text, cause) in [("[".repeat(MIB), "more than 64 levels"), (laughs, "more than 1 MiB")] {
        world.write(".herdlane.yaml", text);
        assert_has(capped(&world, &["check"], 1), cause);
    }
}
