//! `tasks new`.

use super::*;
use crate::support::project::assert_has;

#[test]
fn a_plan_is_written_checked_corrected_and_never_overwritten() {
    let world = World::new();
    world.write(
        world.home.join(".claude/settings.json"),
        r#"{"permissions": {"defaultMode": "default"}}"#,
    );
    world.write(".rafa/specs/loans.md", "Members borrow books.\n");
    let file = |path: &str| world.repo.join(path);
    let write =
        |path, text| json!({"tool": "Write", "input": {"file_path": file(path), "content": text}});
    let prerequisites = ".rafa/plans/PREREQUISITES-loans.md";
    let first = [write(PLAN, "- [ ] Add loan  {agent=builder}\n"), write("code.rs", "")];
    let agent = ".claude/agents/builder.md";
    world.rules(json!([
        {"when": "^Write the task plan", "steps": first},
        {"when": "^Correct the task plan", "steps": [write(prerequisites, "- [ ] Ask\n")]},
    ]));
    let new = ["tasks", "new", "--spec", "loans.md"];
    assert_has(world.fails(&new), "PLAN-loans.md:1: no agent is named builder");
    let requests = world.requests();
    for part in ["Members borrow books.", "spec: .rafa/specs/loans.md", "```rafa:stage-context"] {
        assert_has(&requests[0].prompt, part);
    }
    assert_has(&world.prompts()[1], "no agent is named builder");
    assert_eq!((&*requests[0].model, world.prompts().len()), ("claude-opus-5", 3));
    assert!(file(prerequisites).exists() && !file("code.rs").exists());

    assert_has(world.fails(&new), &format!("{PLAN} exists"));
    std::fs::remove_file(file(PLAN)).unwrap();
    assert_has(world.fails(&new), &format!("{prerequisites} exists"));
    assert_has(world.fails(&[&new[..], &["--stub", "other"]].concat()), "the agent wrote no ");
    world.herdlane(&[&new[..], &["--stub", "../x"]].concat()).assert().code(2);

    std::fs::remove_file(file(prerequisites)).unwrap();
    world.write(agent, "---\nname: builder\ndescription: Builds\n---\n");
    assert_has(world.succeeds(&new), &format!("{PLAN} has 1 task"));
}

#[test]
fn the_skills_example_is_a_clean_plan() {
    let world = World::bare();
    let skill = include_str!("../../../kit/skills/task-plan/SKILL.md");
    let example = skill.split("````").nth(1).unwrap().trim_start_matches("markdown");
    world.write(PLAN, example.replace("\n  ", "\n"));
    assert_has(world.succeeds(&["check"]), "0 errors, 0 warnings in 1 plan");
}
