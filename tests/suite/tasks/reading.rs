//! The commands that only read.

use super::*;
use crate::support::project::assert_has;
use crate::support::{items, text};

fn parsed(printed: String) -> Value {
    serde_json::from_str(&printed).unwrap()
}

#[test]
fn files_are_read_outside_any_repository_and_nothing_runs() {
    let world = World::bare();
    world.copy_fixture("tasks/rafa");
    world.write("PREREQUISITES-x.md", "## [auto]\n- [ ] Made: `touch made`\n- [ ] [human] Ask\n");
    std::fs::remove_dir_all(world.repo.join(".git")).unwrap();
    for (command, case, field) in [
        ("show", "plan-full", "next_task_line"),
        ("report", "report-full", "counts"),
        ("report", "report-no-block", "absence"),
    ] {
        let actual = parsed(world.succeeds(&["tasks", command, &format!("{case}.md"), "--json"]));
        let expected = parsed(world.read(format!("{case}.expected.json")));
        assert!(!expected[field].is_null() && actual[field] == expected[field], "{case}");
    }
    let listed = world.succeeds(&["tasks", "prerequisites", "PREREQUISITES-x.md"]);
    assert_eq!(listed, "    2 auto  Made: `touch made`\n    3 human Ask\n");
    assert!(!world.repo.join("made").exists());
    assert_has(world.fails(&["tasks", "show", "gone.md"]), "there is no gone.md");
}

#[test]
fn a_plan_is_shown_with_its_next_task_and_its_tracker() {
    let world = World::bare();
    let plan =
        "# Plan: Loans\n# Stage: Model\n- [x] One\n- [ ] Two\x1b[2J  {budget=0.50 model=opus}\n";
    world.write(PLAN, plan);
    world.write(TRACKER, plan.replace("[ ]", "[x]"));
    assert_eq!(
        world.succeeds(&["tasks", "show", PLAN]),
        format!(
            "Loans (loans): 2 of 2 done; its ticks are in {TRACKER}\n\nStage 1: Model\n    3 [x] One\n\
             >   4 [ ] Two[2J  {{model=opus budget=0.5}}\n"
        )
    );
    assert_has(world.succeeds(&["tasks", "show", "loans"]), "Loans (loans): 2 of 2 done");
}

#[test]
fn the_task_limit_holds_for_every_command() {
    let world = World::bare();
    world.task_plan(&"- [ ] Same  {effort=low}\n".repeat(10_000));
    let shown = parsed(world.succeeds(&["tasks", "show", PLAN, "--json"]));
    assert_eq!(items(&shown["tasks"]).len(), 10_000);
    world.write(PLAN, "- [ ] Same\n".repeat(10_500));
    for command in [&["tasks", "show", PLAN], RUN, &["check", PLAN]] {
        let refusal = world.fails(command);
        assert_has(&refusal, "PLAN-loans.md:10001");
        assert_has(&refusal, "more than 10,000 tasks");
    }
}

#[test]
fn check_finds_task_plans_and_what_would_go_wrong_in_them() {
    let world = World::bare();
    world.write(".claude/agents/team/file.md", "---\nname: builder\ndescription: a: b\n---\n");
    world.task_plan(
        "# Stage: A\n- [ ] One  {agent=builder effort=hihg}\n- [ ] Two  {agent=bulder}\n\
         - [x] Old  {agent=gone}\n```text\n- [ ] An example\n```\n",
    );
    world.write(".rafa/plans/PREREQUISITES-loans.md", "```\n- [ ] Hidden\n");
    world.write("PLAN.md", "# Plan: Nothing\n");
    let found = |args: &[&str]| {
        let problems =
            parsed(world.fails(&[&["check", "--json"], args].concat()))["problems"].take();
        let place = |it: &Value| format!("{} {}", it["line"], text(&it["code"]));
        items(&problems).iter().map(place).collect::<Vec<_>>()
    };
    let own = ["2 unusable-value", "3 unknown-agent", "6 task-in-fence", "1 unclosed-fence"];
    assert_eq!(found(&[]), [&own[..], &["1 no-tasks"]].concat());
    assert_eq!(found(&[".rafa/plans/PREREQUISITES-loans.md"]), own);
    assert_has(world.fails(&["check"]), "- [ ] Two  {agent=bulder}");
}
