//! Whole boards, from `run` to the last merge.

use crate::support::project::assert_has;
use crate::support::{World, items, text};

fn shop(language: &str, approval: &str) {
    let world = World::new();
    world.copy_fixture(&format!("shop/{language}"));
    world.configure("merge: auto\n");
    let board = "docs/plans/2027-01/board.md";
    let typed = world.read(board);
    let mut watcher = world.spawn(&["run"]);

    world.until("all but checkout and the guide to be merged", || {
        world.states() == ["merged", "merged", "merged", "waiting", "waiting", "merged"]
    });
    let checkout = &world.status()["rows"][4];
    assert_eq!(checkout["reason"], format!("needs approval: {approval}"));
    assert!(!world.lane("checkout").exists());
    world.succeeds(&["approve", "user: mockups"]);
    assert!(watcher.wait().success(), "{}", watcher.output());
    assert_eq!(world.states(), ["merged"; 6]);

    let rows = items(&world.status()["rows"]).to_vec();
    let worked = world.worked();
    let mut sessions = Vec::new();
    for (row, (label, model)) in rows.iter().zip([
        ("P1", "claude-opus-5"),
        ("P2", "claude-sonnet-5"),
        ("P4", "claude-opus-5"),
        ("P6, P7", "claude-sonnet-5"),
        ("P3", "claude-sonnet-5"),
        ("P5", "claude-sonnet-5"),
    ]) {
        let lane = text(&row["lane"]);
        let prompt = format!("/herdlane:implement lane {lane}, {label}");
        let requests: Vec<_> =
            world.requests().into_iter().filter(|request| request.prompt == prompt).collect();
        assert_eq!(
            requests.iter().map(|request| (&*request.model, request.answers)).collect::<Vec<_>>(),
            [(model, 0), (model, 1)],
            "{prompt}"
        );
        sessions.push(requests[0].session.clone());
        assert!(
            worked.contains(&format!("begin {lane} {label} port {}", row["port"])),
            "{worked:?}"
        );
    }
    sessions.sort();
    sessions.dedup();
    assert_eq!((sessions.len(), world.prompts().len()), (6, 6));
    let at = |start: &str| worked.iter().position(|line| line.starts_with(start)).unwrap();
    assert!(at("end orders P1") < at("begin search"), "{worked:?}");

    let mut expected = typed;
    for row in [0, 4, 5] {
        let lane = text(&rows[row]["lane"]);
        expected = expected
            .replace(&format!("| {lane} | – |"), &format!("| {lane} | {} |", rows[row]["port"]));
    }
    assert_eq!(world.read(board), expected);
    assert_ne!(rows[0]["port"], rows[4]["port"]);
    assert_ne!(rows[0]["port"], rows[5]["port"]);
    assert_eq!(world.git(&["status", "--porcelain"]), format!(" M {board}"));
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
    assert!(!world.root.join("repo.lanes").exists());
}

#[test]
fn the_english_shop_runs_to_the_end() {
    shop("en", "User: mockups");
}

#[test]
fn the_german_shop_runs_to_the_end() {
    shop("de", "User: Mockups");
}

#[test]
fn the_demo_needs_only_git() {
    let world = World::bare();
    std::fs::remove_file(world.home.join(".gitconfig")).unwrap();
    let output = world.succeeds(&["demo"]);
    for shown in [
        "waits for orders (P1)",
        "collides with orders (P1) on Migration",
        "↳ orders",
        "4 of 4 merged",
    ] {
        assert_has(&output, shown);
    }
}

#[test]
fn inside_herdr_the_demo_uses_panes_and_leaves_none() {
    let world = World::new();
    let pane = world.open_pane(".");
    world.submit(&pane, "herdlane demo; echo exit=$?");
    let panes = || items(&world.herdr("pane.list", serde_json::json!({})).unwrap()["panes"]).len();
    world.until("a lane's pane", || panes() > 1);
    world.wait_screen(&pane, "exit=0");
    assert_eq!(panes(), 1);
}
