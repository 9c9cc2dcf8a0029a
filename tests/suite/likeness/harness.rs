//! The harness itself does its job.

use super::*;

#[test]
fn faults_spoil_input() {
    let world = World::fake();
    let pane = world.start_agent("api", &[]);
    let chat = session(&world, &pane);
    world.faults(|faults| {
        (faults.drop_enters, faults.drop_clear, faults.ignore_pasted_prose) = (1, true, true)
    });
    world.submit(&pane, "/clear");
    world.wait_screen(&pane, "❯\u{a0}/clear");
    world.press(&pane, &["enter"]);
    world.submit(&pane, "some prose that is all one paste");
    world.faults(|faults| faults.start_late = Duration::from_millis(50));
    world.type_draft(&pane, "Please: ");
    world.submit(&pane, "some prose that is all one paste");
    assert_eq!(world.wait_prompt("prose").session, chat);
    assert_eq!(world.prompts(), ["Please: some prose that is all one paste"]);
}

#[test]
fn faults_spoil_answers() {
    let world = World::fake();
    world.faults(|faults| {
        (
            faults.no_session_ids,
            faults.no_status_file,
            faults.no_transcript,
            faults.newer_version,
        ) = (true, true, true, true);
        faults.agent_kind = Some("codex".into());
    });
    let pane = world.start_agent("api", &["hello"]);
    world.wait_prompt("hello");
    world.faults(|faults| {
        faults.screens.insert(pane.clone(), "Allow?".into());
        faults.statuses.insert(pane.clone(), "blocked".into());
    });
    let agent = world.agent(&pane);
    assert_eq!((text(&agent["agent"]), text(&agent["agent_status"])), ("codex", "blocked"));
    assert!(agent["agent_session"].is_null() && agent["added_later"].is_object());
    assert!(world.status_file(&pane).is_null() && !world.home.join(".claude/projects").exists());
    assert_eq!(world.screen(&pane), "Allow?\n");
    for outage in [Outage::Garbage, Outage::HangUp] {
        world.faults(|faults| faults.outage = Some(outage));
        assert_eq!(code(&world, "ping", json!({})), "unreachable");
    }
}

#[test]
fn a_bare_world_inherits_nothing_and_ends_what_it_started() {
    let world = World::bare();
    world
        .command(
            "sh",
            &["-c", "command -v claude || command -v herdr || env | grep -e ^HERDR -e ^CARGO"],
        )
        .assert()
        .code(1);
    assert_eq!(world.git(&["log", "--format=%s", "main"]), "Start");
    // The orphan is the pipe's only writer, so the pipe ends when it does.
    world.command("mkfifo", &["pipe"]).assert().success();
    world.command("sh", &["-c", "exec >/dev/null 2>&1; sleep 600 >pipe &"]).assert().success();
    let pipe = fs::File::open(world.repo.join("pipe")).unwrap();
    let reader = std::thread::spawn(move || std::io::read_to_string(pipe));
    let root = world.root.clone();
    drop(world);
    wait_for("the orphan to end", || reader.is_finished().then_some(()));
    assert!(!root.exists());
}
