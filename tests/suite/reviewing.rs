//! The reviewer.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::project::{PLAN, assert_has, plan, works};

const RUN: &[&str] = &["run", "--headless"];
const BY_COMMAND: &str = "review: {command: [sh, -c, 'sh \"$HOME/review.sh\"']}\n";

/// `script` runs in the reviewer's worktree, and can `say` a verdict. Every request is added to `~/requests`.
fn reviewed(config: &str, rows: &[&str], script: &str) -> World {
    let world = World::batch(&format!("{BY_COMMAND}{config}"), rows);
    reviewer(&world, script);
    world
}

fn reviewer(world: &World, script: &str) {
    let says =
        r#"cat >>"$HOME/requests"; say() { echo "{\"verdict\": \"$1\", \"notes\": \"$2\"}"; }"#;
    world.write(world.home.join("review.sh"), format!("{says}\n{script}"));
}

fn requests(world: &World) -> Vec<String> {
    world.read(world.home.join("requests")).split("You review ").skip(1).map(Into::into).collect()
}

fn verdict(verdict: &str, notes: &str) -> Value {
    json!({"say": format!("I have read it.\n\n{}", json!({"verdict": verdict, "notes": notes}))})
}

#[test]
fn an_agents_fix_is_repaired_and_lands_and_the_agent_can_only_read() {
    let world = World::new();
    world.project("merge: auto\nreview: {model: claude-opus-5}\n", &["a"]);
    let hook = json!([{"hooks": [{"type": "command", "command": "touch \"$HOME/hooked-in-$(basename \"$PWD\")\""}]}]);
    world.write(".claude/settings.json", json!({"hooks": {"Stop": hook}}).to_string());
    world.commit("A hook");
    world.before_work(
        "a",
        r#"case $brief in *"Handle refunds"*) echo handled >part1/refunds; esac"#,
    );
    let reads =
        json!({"tool": "Read", "input": {"file_path": world.lane("_review-a").join("part1/work")}});
    let first =
        [reads, json!({"bash": "touch \"$HOME/written\""}), verdict("fix", "Handle refunds")];
    world.rules(json!([
        {"when": "(?s)^You review.*\\+handled", "steps": [verdict("pass", "Refunds are handled")]},
        {"when": "^You review", "steps": first},
        works(),
    ]));
    world.succeeds(&["run"]);

    assert_eq!(world.read("part1/refunds"), "handled\n");
    let mut reviews = world.requests();
    reviews.retain(|request| request.prompt.starts_with("You review"));
    assert!(reviews.iter().all(|request| request.model == "claude-opus-5"));
    assert_eq!(reviews.iter().map(|request| request.answers).collect::<Vec<_>>(), [0, 1, 2, 0]);
    assert_has(&reviews[1].results[0], "P1");
    assert_has(&reviews[2].results[0], "No such tool");
    assert!(
        !world.home.join("written").exists() && !world.home.join("hooked-in-_review-a").exists()
    );
    assert_has(world.brief("a"), "Load no review skill");
    world.assert_no_lanes();
}

#[test]
fn the_request_has_the_phase_the_decisions_the_findings_the_report_and_the_diff() {
    let world =
        reviewed("", &["a"], "say pass \"$(git rev-parse HEAD) $(ls -A | xargs)\"; touch scribble");
    world.write(PLAN, plan(2) + "\n## Decisions\n\nMoney is in cents.\n\n## Risks\n\nMany.\n");
    world.write(".gitignore", ".env\n");
    world.write(".worktreeinclude", ".env\n");
    world.write(".env", "KEY=made-up");
    world.commit("Decide");
    world.before_work("a", "case $brief in *Inspection*) echo 'It was there already'; exit 0; esac; echo note >notes; tick; save; exit 0");
    world.finish_rows();

    let [request] = &requests(&world)[..] else { panic!("{:?}", requests(&world)) };
    let (plan, rest) = request.split_once("# Findings").unwrap();
    assert!(plan.contains("- [ ] Do part 1") && plan.contains("in cents"), "{plan}");
    assert!(!plan.contains("part 2") && !plan.contains("Many"), "{plan}");
    ["no-work: P1", "It was there already", "+note"].iter().for_each(|part| assert_has(rest, part));
    let (row, finish) = (world.status()["rows"][0].take(), world.git(&["rev-parse", "lane/a"]));
    assert_eq!((&row["state"], &row["review"]["commit"]), (&json!("ready"), &json!(finish)));
    assert_has(&row["review"]["notes"], &finish);
    assert!(!row["review"].to_string().contains(".env"));
    world.succeeds(&["merge", "a"]);
    assert_eq!(requests(&world).len(), 1);
    assert!(!world.is_on_main("scribble"));
}

#[test]
fn a_pass_settles_no_change_of_the_rules() {
    let world = reviewed("merge: auto\n", &["a"], "say pass fine");
    world.before_work("a", "echo '# mine' >>.herdlane.yaml");
    world.fails(RUN);
    assert_eq!(world.wait_state("a", "held")["review"]["verdict"], "pass");
}

#[test]
fn anything_but_a_pass_holds_the_row() {
    for (script, reviews, reason) in [
        ("say ask 'Which currency?'", 1, "the reviewer says ask: Which currency?"),
        ("echo Looks good", 1, "there is no verdict"),
        ("say pass fine; exit 3", 1, "exited with 3"),
        ("say fix Again", 3, "the reviewer says fix: Again"),
    ] {
        let world = reviewed("merge: auto\nmax_repairs: 2\n", &["a", "b | P1"], script);
        world.fails(RUN);
        assert_eq!(world.states(), ["held", "waiting"]);
        assert_has(&world.status()["rows"][0]["reason"], reason);
        assert_eq!(requests(&world).len(), reviews, "{script}");

        reviewer(&world, "say pass fine");
        world.succeeds(&["restart", "a"]);
        world.succeeds(RUN);
    }
}

#[test]
fn a_verdict_is_for_one_commit() {
    let world =
        reviewed("", &["a"], "if [ -e late ]; then say fix 'Take it out'; else say pass fine; fi");
    world.finish_rows();
    world.write(world.lane("a").join("late"), "");
    world.git_in(world.lane("a"), &["add", "late"]);
    world.git_in(world.lane("a"), &["commit", "-q", "--amend", "--no-edit"]);
    assert_has(world.fails(&["merge", "a"]), "Take it out");

    // The same commit gets no second chance at another mood.
    world.before_work("a", "exit 0");
    world.finish_rows();
    assert_eq!((world.states(), requests(&world).len()), (vec!["held".into()], 2));
    world.succeeds(&["merge", "a", "--accept"]);
}

#[test]
fn a_usage_limit_is_no_verdict() {
    let world = World::fake();
    world.project("merge: auto\nreview: {model: claude-opus-5}\n", &["a"]);
    world.rules(json!([{"when": "^You review", "steps": [{"error": 429}]}, works()]));
    let _watcher = world.spawn(RUN);
    let row = world.wait_state("a", "limited");
    assert!(row["until"].is_i64() && row["review"].is_null() && row["attention"] == false, "{row}");
}

#[test]
fn a_killed_review_is_done_again_and_leaves_nothing() {
    let world = reviewed(
        "merge: auto\n",
        &["a"],
        r#"[ -e "$HOME/pid" ] || { echo $$ >"$HOME/pid"; sleep 600; }; say pass fine"#,
    );
    let mut watcher = world.spawn(RUN);
    world.until("the reviewer", || world.home.join("pid").exists());
    assert_eq!(world.states(), ["in-review"]);
    watcher.signal(nix::sys::signal::Signal::SIGKILL);
    watcher.wait();
    world.wait_ended("pid");
    world.succeeds(RUN);
    world.assert_no_lanes();
}

#[test]
fn a_reviewer_is_ended_by_a_rejection_and_by_its_time_limit() {
    let world = reviewed("gate_timeout_s: 4\n", &["a"], r#"echo $$ >"$HOME/pid"; sleep 600"#);
    let mut watcher = world.spawn(RUN);
    world.until("the reviewer", || world.home.join("pid").exists());
    world.succeeds(&["reject", "a", "Not like this"]);
    watcher.wait();
    assert_has(&world.wait_state("a", "held")["reason"], "there is no verdict (it was ended after");
    assert_eq!(world.succeeds(&["log"]).matches("is reviewed at").count(), 1);
    world.wait_ended("pid");
}
