//! Claude Code's screen, hooks and print mode.

use super::*;

#[test]
fn the_trust_dialog_holds_the_first_prompt() {
    let world = World::new();
    world.distrust();
    let pane = world.open_pane(".");
    world.launch(&pane, "api", &["--", "hello"]);
    world.wait_screen(&pane, "Trust this folder?");
    let agent = world.wait_agent(&pane, "blocked");
    assert!(agent["launch_pending"] == true && agent["agent_session"].is_null());
    world.press(&pane, &["down"]);
    world.wait_screen(&pane, "❯ Yes");
    world.press(&pane, &["enter"]);
    world.wait_prompt("hello");
    assert_eq!(world.wait_agent(&pane, "idle")["name"], "api");
}

#[test]
fn a_turn_fires_hooks_and_clear_starts_a_new_chat() {
    let world = World::new();
    world.rules(json!([{ "when": "work", "steps": [{ "bash": "echo $PORT" }, { "say": "finished", "tokens": 150_000 }] }]));
    let pane = world.start_agent(
        "api",
        &["--model", "claude-opus-5", "--settings", &recording_settings(&world)],
    );
    turn(&world, &pane, "work", 2);
    let (old, request) = (session(&world, &pane), world.requests().pop().unwrap());
    assert_eq!((request.model.as_str(), &request.session), ("claude-opus-5", &old));
    assert_eq!(
        (request.results, request.context),
        (vec!["4100".to_owned()], vec!["wrap up".to_owned()])
    );
    assert_eq!(payloads(&world, &pane, "UserPromptSubmit")[0]["prompt"], "work");
    let stop = wait_for("Stop", || payloads(&world, &pane, "Stop").pop());
    assert_eq!(
        (text(&stop["last_assistant_message"]), text(&stop["session_id"])),
        ("finished", old.as_str())
    );

    clear(&world, &pane);
    turn(&world, &pane, "next", 1);
    assert_eq!(world.wait_prompt("next").answers, 0);
    assert_eq!(world.agent(&pane)["name"], "api");
    assert_eq!(world.status_file(&pane)["sessionId"], session(&world, &pane));
    assert_eq!(payloads(&world, &pane, "SessionEnd")[0]["reason"], "clear");
    assert_eq!(payloads(&world, &pane, "SessionStart")[1]["source"], "clear");
    let transcript = || json_lines(&world.read(text(&stop["transcript_path"])));
    let cost =
        wait_for("the cost", || transcript().into_iter().find(|line| line["type"] == "cost-state"));
    assert_eq!(cost["modelUsage"]["claude-opus-5"]["inputTokens"], 151_000);
    assert!(
        transcript()
            .iter()
            .any(|line| line["type"] == "user" && line["message"]["content"] == "work")
    );
    assert!(transcript().iter().any(|line| line["message"]["usage"]["input_tokens"] == 150_000));
}

#[test]
fn the_box_shows_drafts_pastes_and_queued_lines() {
    let world = World::new();
    world.rules(json!([{ "when": "slow", "steps": [{ "bash": "until test -f ~/go; do sleep 0.05; done" }] }, { "when": "never", "steps": [{ "wait": 600 }] }]));
    let pane = world.start_agent("api", &[]);
    assert!(world.ansi_screen(&pane).contains(EMPTY_BOX));
    world.type_draft(&pane, "my note");
    assert!(world.ansi_screen(&pane).contains("❯\u{a0}my note\x1b[0m\x1b[7m \x1b[0m"));
    assert_eq!(world.agent(&pane)["agent_status"], "idle");
    world.submit(&pane, "/clear");
    finish(&world, &pane, "my note/clear", 1);

    world.submit(&pane, "/nosuch x");
    world.wait_screen(&pane, "Unknown command: /nosuch");
    world.herdr("pane.send_input", json!({ "pane_id": pane, "text": "a\nb\nc\nd" })).unwrap();
    world.wait_screen(&pane, "[Pasted text #1 +3 lines]");
    world.press(&pane, &["enter"]);
    let pasted = world.wait_prompt("a\nb\nc\nd").prompt;
    assert!(pasted.starts_with("<pasted_content"));
    finish(&world, &pane, &pasted, 1);

    world.submit(&pane, "never");
    world.wait_prompt("never");
    world.wait_agent(&pane, "working");
    world.press(&pane, &["esc"]);
    world.wait_screen(&pane, "❯\u{a0}never");
    world.press(&pane, &["ctrl+u"]);
    world.until("an empty box", || !world.screen(&pane).contains("❯\u{a0}never"));

    world.submit(&pane, "slow");
    world.wait_prompt("slow");
    let old = session(&world, &pane);
    world.submit(&pane, "/clear");
    world.wait_screen(&pane, "Queued");
    assert!(world.ansi_screen(&pane).contains("\x1b[7mP\x1b[0m\x1b[2mress up to edit"));
    world.write(world.home.join("go"), "");
    world.until("the queued /clear", || session(&world, &pane) != old);
}

#[test]
fn some_dialogs_read_blocked_and_some_idle() {
    let world = World::new();
    let outside = json!({ "tool": "Write", "input": { "file_path": world.root.join("outside.txt"), "content": "x" } });
    world.rules(
        json!([{ "when": "write", "steps": [outside] }, { "when": "ask", "steps": [question()] }]),
    );
    let pane = world.start_agent("api", &["--settings", &recording_settings(&world)]);
    let rule = || {
        world.herdr("agent.explain", json!({ "target": pane })).unwrap()["explain"]["matched_rule"]
            ["id"]
            .take()
    };
    assert_eq!(rule(), "live_prompt_box");
    for (prompt, waiting_for, tool) in
        [("write", "permission prompt", "Write"), ("ask", "input needed", "AskUserQuestion")]
    {
        world.submit(&pane, prompt);
        world.until(waiting_for, || world.status_file(&pane)["waitingFor"] == waiting_for);
        world.wait_agent(&pane, "blocked");
        world.until("the hook", || {
            payloads(&world, &pane, "PermissionRequest")
                .iter()
                .any(|seen| seen["tool_name"] == tool)
        });
        // Claude Code can miss a key in a dialog that has only just opened.
        world.until("the answer to be taken", || {
            world.press(&pane, &["enter"]);
            world.status_file(&pane)["status"] != "waiting"
        });
        finish(&world, &pane, prompt, 2);
    }
    assert!(last_result(&world).contains(r#""Which db?"="pg""#));
    assert_eq!(world.read("../outside.txt"), "x");

    world.submit(&pane, "/model");
    world.wait_screen(&pane, "Select model");
    world.until("the status file", || world.status_file(&pane)["waitingFor"] == "dialog open");
    world.wait_agent(&pane, "idle");
    assert_ne!(rule(), "live_prompt_box");
}

#[test]
fn a_background_shell_outlives_clear_and_starts_a_turn() {
    let world = World::new();
    let input =
        json!({ "command": "until test -f ~/go; do sleep 0.05; done", "run_in_background": true });
    world.rules(json!([{ "when": "^serve", "steps": [{ "tool": "Bash", "input": input }] }]));
    let pane = world.start_agent("api", &["--settings", &recording_settings(&world)]);
    turn(&world, &pane, "serve", 2);
    assert_eq!(world.status_file(&pane)["status"], "shell");
    assert_eq!(payloads(&world, &pane, "Stop")[0]["background_tasks"][0]["type"], "shell");
    clear(&world, &pane);
    // herdr says working or idle here, by its detection rules. The fake takes the harder case.
    if !world.is_real() {
        world.wait_agent(&pane, "working");
    }
    world.write(world.home.join("go"), "");
    assert_eq!(world.wait_prompt("<task-notification>").session, session(&world, &pane));
}

#[test]
fn api_errors_end_the_turn_with_stop_failure() {
    let world = World::new();
    let pane = world.start_agent("api", &["--settings", &recording_settings(&world)]);
    for (at, (status, kind)) in
        [(429, "rate_limit"), (529, "server_error"), (400, "unknown")].into_iter().enumerate()
    {
        world.rules(json!([{ "when": "", "steps": [{ "error": status, "message": "not now" }] }]));
        turn(&world, &pane, &format!("try {at}"), 1);
        let failure =
            wait_for("StopFailure", || payloads(&world, &pane, "StopFailure").into_iter().nth(at));
        assert_eq!(failure["error"], kind);
        assert!(text(&failure["last_assistant_message"]).contains("not now"), "{failure}");
    }
    // After a 400 the real Claude Code tries again, on older models too.
    assert_eq!(world.prompts()[..3], ["try 0", "try 1", "try 2"]);
    assert!(payloads(&world, &pane, "Stop").is_empty());
}

#[test]
fn plugins_last_and_a_skills_hooks_end_with_the_chat() {
    let world = World::new();
    world.write("../kit/.claude-plugin/plugin.json", r#"{"name":"kit"}"#);
    world.write("../kit/skills/lane/SKILL.md", "---\ndescription: Work\n---\nLane [$ARGUMENTS]\n");
    world.write("../kit/bin/greet", "#!/bin/sh\necho from the kit\n");
    fs::set_permissions(world.root.join("kit/bin/greet"), fs::Permissions::from_mode(0o755))
        .unwrap();
    let hooks = "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: echo stop >>~/stops";
    world.write(
        ".claude/skills/watch/SKILL.md",
        format!("---\ndescription: Watch\n{hooks}\n---\nWatch\n"),
    );
    world.rules(json!([{ "when": "^/kit:lane", "steps": [{ "bash": "greet" }] }]));
    let pane = world.start_agent(
        "api",
        &["--plugin-dir", world.root.join("kit").to_str().unwrap(), "--", "/watch"],
    );
    finish(&world, &pane, "/watch", 1);
    turn(&world, &pane, "again", 1);
    clear(&world, &pane);
    turn(&world, &pane, "/kit:lane api", 2);
    assert_eq!(world.wait_prompt("/kit:lane").skill.as_deref(), Some("Lane [api]"));
    assert_eq!(last_result(&world), "from the kit");
    assert_eq!(world.read(world.home.join("stops")), "stop\nstop\n");
}

#[test]
fn print_mode_reports_its_result_and_its_budget() {
    let world = World::new();
    world.rules(json!([{ "when": "work", "steps": [{ "bash": "echo x >made", "tokens": 150_000 }, { "say": "done" }] }]));
    let run = |more: &[&str], code: i32| {
        let done = world
            .command("claude", &["-p", "--model", "claude-opus-5"])
            .args(more)
            .write_stdin("work")
            .assert();
        json_lines(&String::from_utf8_lossy(&done.code(code).get_output().stdout)).pop().unwrap()
    };
    let result = run(&["--output-format", "json"], 0);
    assert_eq!((text(&result["result"]), world.read("made").as_str()), ("done", "x\n"));
    assert!((result["total_cost_usd"].as_f64().unwrap() - 0.756).abs() < 1e-9);
    let result =
        run(&["--output-format", "stream-json", "--verbose", "--max-budget-usd", "0.1"], 1);
    assert_eq!(result["subtype"], "error_max_budget_usd");
}
