//! Scenarios that pass on the real programs and on the fakes, and so hold the fakes to what is real.
//! The last few show that the harness itself does its job.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::fake::Outage;
use crate::support::{World, items, text, wait_for};

const EMPTY_BOX: &str = "❯\u{a0}\x1b[0m\x1b[7m \x1b[0m";

fn code(world: &World, method: &str, params: Value) -> String {
    text(&world.herdr(method, params).unwrap_err()["code"]).to_owned()
}

fn session(world: &World, pane: &str) -> String {
    wait_for("a session id", || {
        world.agent(pane)["agent_session"]["value"].as_str().map(String::from)
    })
}

/// Waits until the prompt's turn has had `steps` answers and is over.
fn finish(world: &World, pane: &str, prompt: &str, steps: usize) {
    world.until(prompt, || {
        world.requests().iter().any(|request| request.prompt == prompt && request.step + 1 == steps)
    });
    world.until("the turn to end", || {
        matches!(text(&world.status_file(pane)["status"]), "idle" | "shell")
    });
}

fn turn(world: &World, pane: &str, prompt: &str, steps: usize) {
    world.submit(pane, prompt);
    finish(world, pane, prompt, steps);
}

fn clear(world: &World, pane: &str) {
    let old = session(world, pane);
    world.submit(pane, "/clear");
    world.until("a new chat", || session(world, pane) != old);
}

fn last_result(world: &World) -> String {
    world.requests().pop().unwrap().results.concat()
}

/// Writes settings whose hooks keep their payloads, and returns the path.
fn recording_settings(world: &World) -> String {
    let hook = |command: &str| json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    let mut settings = json!({ "env": { "PORT": "4100" } });
    for event in [
        "SessionStart",
        "SessionEnd",
        "UserPromptSubmit",
        "PermissionRequest",
        "Stop",
        "StopFailure",
    ] {
        settings["hooks"][event] = hook(r#"printf '%s\n' "$(cat)" >>"$HOME/hooks-$HERDR_PANE_ID""#);
    }
    let context = json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "additionalContext": "wrap up" } });
    settings["hooks"]["PostToolUse"] = hook(&format!("echo '{context}'"));
    let path = world.root.join("settings.json");
    world.write(&path, settings.to_string());
    path.display().to_string()
}

fn json_lines(lines: &str) -> Vec<Value> {
    lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn payloads(world: &World, pane: &str, event: &str) -> Vec<Value> {
    let all = json_lines(
        &fs::read_to_string(world.home.join(format!("hooks-{pane}"))).unwrap_or_default(),
    );
    all.into_iter().filter(|payload| payload["hook_event_name"] == event).collect()
}

fn question() -> Value {
    let options =
        json!([{ "label": "pg", "description": "a" }, { "label": "sqlite", "description": "b" }]);
    let questions = json!([{ "question": "Which db?", "header": "DB", "options": options, "multiSelect": false }]);
    json!({ "tool": "AskUserQuestion", "input": { "questions": questions } })
}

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
