//! A new user in a repository of their own, from `init` to the last merge. The model plays the
//! steps that the skills prescribe, and the test answers as the user would.

use serde_json::{Value, json};

use crate::kit::filled_template;
use crate::support::project::assert_has;
use crate::support::{World, text};

const PLAN: &str = "docs/plans/2027-01-04-greetings.md";
const BOARD: &str = "docs/plans/2027-01/board.md";

/// A step of a skill, which must name it.
fn step(world: &World, skill: &str, command: &str) -> Value {
    let named = command.replace(" --docs-branch", "");
    assert_has(world.read(format!(".claude/skills/{skill}/SKILL.md")), &format!("`{named}`"));
    let command = command.replace("PLAN", PLAN).replace("BOARD", BOARD);
    json!({"bash": command.replacen("MODE", "auto", 1).replace("MODE", "acceptEdits")})
}

fn question(text: &str, yes: &str) -> Value {
    let options =
        json!([{"label": yes, "description": "This"}, {"label": "No", "description": "That"}]);
    let question =
        json!({"question": text, "header": "Choice", "options": options, "multiSelect": false});
    json!({"tool": "AskUserQuestion", "input": {"questions": [question]}})
}

/// Takes the first choice of the dialog that shows `text`.
fn agree(world: &World, pane: &str, text: &str) {
    world.wait_screen(pane, text);
    world.wait_agent(pane, "blocked");
    let before = world.requests().len();
    world.until("the dialog to close", || {
        let screen = world.screen(pane);
        let is_open = world.requests().len() == before;
        if is_open && screen.contains("❯ 1.") {
            world.press(pane, &["enter"]);
        }
        !is_open
    });
}

fn results(world: &World, prompt: &str) -> String {
    let requests =
        world.requests().into_iter().filter(|request| request.prompt.starts_with(prompt));
    requests.flat_map(|request| request.results).collect::<Vec<_>>().join("\n")
}

#[test]
fn from_init_to_the_last_merge() {
    let world = World::new();
    world.write("Makefile", "test:\n\t@! grep -r broken src\n");
    world.write("src/main.sh", "echo hello\n");
    world
        .write(".claude/settings.json", "{\n\t\"permissions\": {\"allow\": [\"Bash(sh:*)\"]}\n}\n");
    world.write(world.home.join("worker.sh"), include_str!("support/worker.sh"));
    world.commit("A project");
    // Unlike other worlds, this one allows no command in advance.
    let settings = world.home.join(".claude/settings.json");
    let mut own: Value = serde_json::from_str(&world.read(&settings)).unwrap();
    own["permissions"] = json!({});
    world.write(settings, own.to_string());
    assert_has(world.succeeds(&["init"]), "gate:  make test");
    // A machine that runs these tests need not have `make`.
    let config = world.read(".herdlane.yaml").replace("make test", "test -f src/main.sh");
    world.write(".herdlane.yaml", config + "ports: 30100-30199\n");
    world.succeeds(&["init", "--check"]);
    world.commit("Add herdlane");

    let plan = filled_template(&world).replace("| 1 | `second", "| User: wording | `second");
    let plans = |command| step(&world, "plan", command);
    let runs = |command| step(&world, "orchestrate", command);
    let work = format!("sh {}", world.home.join("worker.sh").display());
    world.rules(json!([
        {"when": "^/plan", "steps": [
            plans("herdlane plans"),
            {"tool": "Read", "input": {"file_path": world.repo.join(".claude/skills/plan/references/template.md")}},
            {"tool": "Write", "input": {"file_path": world.repo.join(PLAN), "content": plan}},
            {"tool": "Skill", "input": {"skill": "uncle-bob", "args": PLAN}},
            plans("herdlane check PLAN"),
            plans("herdlane lanes PLAN"),
            question("Where do the rows go?", "A new board"),
            plans("herdlane lanes PLAN --board BOARD"),
            {"say": "Planned."},
        ]},
        {"when": "^/orchestrate", "steps": [
            runs("herdlane brief"),
            runs("herdlane status BOARD"),
            runs("herdlane plans"),
            runs("herdlane check BOARD"),
            question("Merge without asking?", "auto"),
            runs("herdlane init --merge MODE --permission-mode MODE"),
            runs("herdlane run BOARD --dry-run"),
            question("Use a documentation branch?", "Yes"),
            runs("herdlane run BOARD --detach --docs-branch"),
            runs("herdlane status BOARD"),
            {"say": "Running."},
        ]},
        {"when": "herdlane:implement", "steps": [step(&world, "implement", "herdlane brief"), {"tool": "Skill", "input": {"skill": "herdlane:spec-review"}}, {"bash": work}, {"say": "Done."}]},
        {"when": "^herdlane: every row", "steps": [{"say": "All landed."}]},
        {"when": "^herdlane:", "steps": [runs("herdlane status BOARD"), {"say": "Is the wording fine?"}]},
        {"when": "^yes", "steps": [{"bash": "herdlane approve 'User: wording'"}, {"say": "Approved."}]},
    ]));

    let pane = world.start_agent("me", &["--permission-mode", "default"]);
    world.submit(&pane, "/plan greetings in two languages");
    agree(&world, &pane, "Do you want to");
    agree(&world, &pane, "Where do the rows go?");
    world.wait_screen(&pane, "Planned.");
    assert_has(results(&world, "/plan"), "0 errors, 0 warnings");
    assert_has(results(&world, "/plan"), &format!("added 3 rows to {BOARD}"));

    world.wait_agent(&pane, "idle");
    world.submit(&pane, &format!("/orchestrate {BOARD}"));
    agree(&world, &pane, "Merge without asking?");
    // Only the real Claude Code asks before a command. Those that decide for the user are not allowed in advance.
    let allow = |command| world.is_real().then(|| agree(&world, &pane, command));
    allow("herdlane init");
    agree(&world, &pane, "Use a documentation branch?");
    world.wait_screen(&pane, "Running.");
    assert_has(results(&world, "/orchestrate"), "is not on main");
    assert!(
        !results(&world, "/orchestrate").contains("error:"),
        "{}",
        results(&world, "/orchestrate")
    );

    world.wait_screen(&pane, "Is the wording fine?");
    assert_has(results(&world, "herdlane:"), "needs approval: User: wording");
    world.wait_agent(&pane, "idle");
    world.submit(&pane, "yes");
    allow("herdlane approve");
    world.wait_state("second-name", "merged");
    world.wait_screen(&pane, "All landed.");

    assert_eq!(world.states(), ["merged"; 3]);
    assert_has(world.succeeds(&["plans"]), "3 of 3 phases done");
    world.succeeds(&["check"]);
    assert_eq!(text(&world.status()["merge"]), "auto");
    assert_eq!(world.git(&["branch", "--list", "lane/*"]), "");
    assert_eq!(world.git(&["diff", "--name-only", "--", PLAN]), "");
    assert!(!world.root.join("repo.lanes").exists());
}
