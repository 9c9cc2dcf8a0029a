//! herdr's panes, workspaces and agents.

use super::*;

#[test]
fn a_shell_runs_lines_in_its_folder_and_environment() {
    let world = World::new();
    let created = world
        .herdr("workspace.create", json!({ "cwd": world.repo, "env": { "PORT": "4100" } }))
        .unwrap();
    let pane = text(&created["root_pane"]["pane_id"]);
    world.wait_screen(pane, "$");
    world.submit(pane, r#"echo "$PORT in $(basename "$PWD") of $HERDR_PANE_ID""#);
    world.wait_screen(pane, &format!("4100 in repo of {pane}"));
    world.submit(pane, "sleep 600");
    let foreground = || {
        world.herdr("pane.process_info", json!({ "pane_id": pane })).unwrap()["process_info"].take()
    };
    world.until("sleep to run", || foreground()["foreground_processes"][0]["name"] == "sleep");
    world.until("the shell", || {
        world.press(pane, &["ctrl+c"]);
        foreground()["foreground_process_group_id"] == foreground()["shell_pid"]
    });

    world
        .herdr(
            "pane.report_metadata",
            json!({ "pane_id": pane, "source": "test", "tokens": { "port": "4100" } }),
        )
        .unwrap();
    assert_eq!(
        world.herdr("pane.get", json!({ "pane_id": pane })).unwrap()["pane"]["tokens"]["port"],
        "4100"
    );
    assert_eq!(
        world.herdr("notification.show", json!({ "title": "hi" })).unwrap()["reason"],
        "disabled"
    );
    assert_eq!(code(&world, "agent.get", json!({ "target": pane })), "agent_not_found");
    assert_eq!(
        code(&world, "pane.send_keys", json!({ "pane_id": pane, "keys": ["home"] })),
        "invalid_key"
    );
    assert_eq!(code(&world, "pane.read", json!({ "pane_id": pane })), "invalid_request");
    world.submit(pane, "exit");
    world.until("the pane to close", || {
        world.herdr("pane.get", json!({ "pane_id": pane })).is_err()
    });
    assert_eq!(code(&world, "pane.get", json!({ "pane_id": pane })), "pane_not_found");
}

#[test]
fn closing_the_repository_closes_its_lanes() {
    let world = World::new();
    world.git(&["worktree", "add", "-q", "../lane"]);
    let pane = world.open_pane("../lane");
    let opened = world
        .herdr("worktree.open", json!({ "cwd": world.repo, "path": world.root.join("lane") }))
        .unwrap();
    assert_eq!(
        (&opened["already_open"], &opened["root_pane"]["pane_id"]),
        (&json!(true), &json!(pane))
    );
    let tab = world
        .herdr("tab.create", json!({ "workspace_id": opened["workspace"]["workspace_id"] }))
        .unwrap();
    assert_eq!(tab["root_pane"]["pane_id"], "w1:p2");
    let workspaces =
        || items(&world.herdr("workspace.list", json!({})).unwrap()["workspaces"]).to_vec();
    let parent = workspaces()
        .into_iter()
        .find(|workspace| workspace["worktree"]["is_linked_worktree"] == false)
        .unwrap();
    world.herdr("workspace.close", json!({ "workspace_id": parent["workspace_id"] })).unwrap();
    assert!(workspaces().iter().all(|workspace| workspace["worktree"].is_null()));
    assert_eq!(code(&world, "pane.get", json!({ "pane_id": pane })), "pane_not_found");
}

#[test]
fn a_slow_shell_is_busy_and_a_failed_launch_stays_listed() {
    let world = World::new();
    world.shell_rc("sh -c 'echo loading; until test -f ~/go; do sleep 0.05; done'");
    let pane = world.open_pane(".");
    let start = |name: &str, args: Value| json!({ "pane_id": pane, "name": name, "kind": "claude", "args": args });
    world.wait_screen(&pane, "loading");
    assert_eq!(code(&world, "agent.start", start("api", json!([]))), "agent_pane_busy");
    assert_eq!(code(&world, "agent.start", start("Api", json!([]))), "invalid_agent_name");
    assert_eq!(
        code(&world, "agent.start", start("api", json!(["a\nb"]))),
        "invalid_agent_argument"
    );
    world.write(world.home.join("go"), "");

    let started = world.launch(&pane, "api", &["--no-such-flag"]);
    assert_eq!(
        (&started["agent"]["launch_pending"], text(&started["agent"]["agent_status"])),
        (&json!(true), "unknown")
    );
    assert_eq!(code(&world, "agent.start", start("api", json!([]))), "agent_name_taken");
    world.wait_screen(&pane, "unknown option '--no-such-flag'");
    assert_eq!(world.agent(&pane)["launch_pending"], true);
}

#[test]
fn a_renamed_agent_loses_its_name_and_a_killed_one_leaves_its_box() {
    let world = World::new();
    let pane = world.open_pane(".");
    world.wait_screen(&pane, "$");
    world.submit(&pane, "claude");
    assert!(world.wait_agent(&pane, "idle")["interactive_ready"].is_null());
    session(&world, &pane);
    assert_eq!(
        world.herdr("agent.rename", json!({ "target": pane, "name": "mine" })).unwrap()["agent"]["name"],
        "mine"
    );
    clear(&world, &pane);
    assert!(world.agent(&pane)["name"].is_null());

    turn(&world, &pane, "hello", 1);
    let chat = session(&world, &pane);
    let saved = || {
        fs::read_dir(world.home.join(".claude/projects"))
            .unwrap()
            .flatten()
            .map(|project| project.path())
    };
    world.until("the transcript", || {
        saved().any(|project| {
            fs::read_to_string(project.join(format!("{chat}.jsonl")))
                .is_ok_and(|all| all.contains("end_turn"))
        })
    });
    world.kill_agent(&pane);
    world.until("the agent to go", || world.agent(&pane).is_null());
    assert!(world.screen(&pane).contains("❯\u{a0}"));
    world.launch(&pane, "again", &["--resume", &chat, "--", "go on"]);
    let request = world.wait_prompt("go on");
    assert_eq!((request.session, request.answers), (chat, 1));
    finish(&world, &pane, "go on", 1);
    world.wait_agent(&pane, "idle");
    world.submit(&pane, "/exit");
    world.until("the agent to exit", || world.agent(&pane).is_null());
}

#[test]
fn a_restart_keeps_the_chat_and_loses_the_flags() {
    let world = World::new();
    world.rules(json!([{ "when": "port", "steps": [{ "bash": "echo \"[$PORT]\"" }] }]));
    let pane = world.start_agent(
        "api",
        &["--model", "claude-opus-5", "--settings", &recording_settings(&world)],
    );
    turn(&world, &pane, "port before", 2);
    assert_eq!(last_result(&world), "[4100]");
    let (before, chat) = (world.agent(&pane), session(&world, &pane));
    world.restart_herdr();
    world.wait_screen(&pane, "❯");
    let after = world.wait_agent(&pane, "idle");
    assert_eq!(
        (&after["name"], &after["agent_session"]),
        (&before["name"], &before["agent_session"])
    );
    assert_ne!(after["terminal_id"], before["terminal_id"]);
    assert_eq!(world.agent_process(&pane)["argv"], json!(["claude", "--resume", chat]));
    assert_eq!(payloads(&world, &pane, "SessionEnd")[0]["reason"], "other");
    turn(&world, &pane, "port after", 2);
    assert_eq!(
        (last_result(&world), world.wait_prompt("port after").model),
        ("[]".into(), "claude-opus-5".into())
    );
}
