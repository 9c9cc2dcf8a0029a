use super::*;

#[test]
fn blocking_and_ticking_keep_every_other_byte() {
    let file = |line: &str| format!("\u{feff}# Stage: A\r\n{line} \r\n- [ ] Two").into_bytes();
    let source = Source::decode("p.md", &file("* [ ] One  {effort=low}")).unwrap();
    let task = &TaskPlan::read(&source).unwrap().tasks[0];
    let blocked = block(&source, task, "a\\b\n<!-- \u{1b} -->").unwrap();
    let line = r"* [BLOCKED] One  {effort=low}  <!-- blocked: a\\b\n<\!-- \u001b --\> -->";
    assert_eq!(blocked, file(line));
    let source = Source::decode("p.md", &blocked).unwrap();
    assert_eq!(block(&source, task, " ").unwrap(), file("* [BLOCKED] One  {effort=low}"));
    assert_eq!(tick(&source, task).unwrap(), file("* [x] One  {effort=low}"));
    assert!(block(&source, task, &"why".repeat(100_000)).unwrap().len() < 3000);
}

#[test]
fn a_task_that_has_moved_is_not_edited() {
    let task = &plan("\n- [ ] One").tasks[0];
    for text in ["", "- [ ] One\n- [ ] Two"] {
        let problem = tick(&Source::new("p.md", text), task).unwrap_err();
        assert_eq!((problem.code, problem.line), ("task-moved", 2));
    }
}

#[test]
fn an_agent_outranks_model_and_tools_and_may_outrank_effort() {
    let keys = "model=opus effort=max budget=1.50 tools=Read";
    let tasks = plan(&format!("- [ ] A  {{{keys}}}\n- [ ] B  {{agent=b {keys}}}\n- [ ] C")).tasks;
    let base = Routing { effort: Some("max"), budget: Some("1.5"), ..Routing::default() };
    let tools = ["Read".to_owned()];
    let direct = Routing { model: Some("opus"), tools: Some(&tools), ..base.clone() };
    assert_eq!(tasks[0].routing(true), direct);
    let agent = Routing { agent: Some("b"), outranked: vec!["model", "tools"], ..base };
    assert_eq!(tasks[1].routing(false), agent);
    let outranked = vec!["model", "effort", "tools"];
    assert_eq!(tasks[1].routing(true), Routing { effort: None, outranked, ..agent });
    assert_eq!(tasks[2].routing(false), Routing::default());
    assert_eq!(tasks.iter().map(Task::agent).collect::<Vec<_>>(), [None, Some("b"), None]);
}

#[test]
fn each_mode_injects_its_part_of_the_plan() {
    let source = fixture("tasks/rafa/plan-full.md");
    let read = TaskPlan::read(&source).unwrap();
    let inject = |mode| Injection::new(mode, &source, &read, &read.tasks[1]).text;
    let context = "## Plan context\n\nLoans live under src/loans.\n\nDates are stored in UTC.\n\n\
                   ## Stage: Model\n\nA loan never changes its member.\n\n";
    let stage = "- [x] Add the Loan type\n- [ ] Add the due date rule\n\
                 - [ ] Add a test for an overdue loan\n\n\
                 ## Stages\n\n1. Model (current stage)\n2. Desk\n";
    assert_eq!(inject(InjectionMode::Full), source.text);
    assert_eq!(inject(InjectionMode::Stage), format!("{context}{stage}"));
    assert_eq!(inject(InjectionMode::Task), format!("{context}- [ ] Add the due date rule\n"));
}

#[test]
fn a_tracker_that_differs_from_its_plan_gets_the_whole_plan() {
    let source = Source::new("p.md", "- [ ] One\n- [ ] Two\n");
    let tracker = plan("- [BLOCKED] One\n- [ ] Other\n- [ ] Three\n");
    let injected = tracker.tasks.iter().map(|task| {
        let injection = Injection::new(InjectionMode::Task, &source, &plan(&source.text), task);
        (injection.text, injection.fallback.map(|problem| problem.code))
    });
    let expected = [
        ("## Checklist\n\n- [ ] One\n".into(), None),
        (source.text.clone(), Some("task-text-differs")),
        (source.text.clone(), Some("no-task-at-line")),
    ];
    assert_eq!(injected.collect::<Vec<_>>(), expected);
}

#[test]
fn a_commit_is_named_after_its_task() {
    let message = |text: &str| CommitMessage::new(&plan(&format!("- [ ] {text}")).tasks[0]);
    let long = "x".repeat(50);
    for (text, subject) in [
        ("Add a test for loans", "test: add a test for loans"),
        ("Add the contest page.", "feat: add the contest page"),
        (
            "Add the module that lends books, along with tests",
            "feat: add the module that lends books",
        ),
        ("Fix README.md (again)", "docs: fix README.md"),
        ("Repair `f(a, b)`: it panics", "fix: repair `f(a, b)`"),
        ("Rename it in the U.S.", "refactor: rename it in the U.S."),
        ("API clean-up", "chore: API clean-up"),
        ("(Optional) polish", "chore: (Optional) polish"),
        (&format!("Wire up `a {long} and the rest`"), "feat: wire up"),
        (&format!("`{long}{long}`"), &format!("chore: {}", "x".repeat(64))),
    ] {
        assert_eq!(message(text).subject, subject);
    }
    assert_eq!(message("Rake\tthe  leaves, all  {effort=low}").body, "Rake the leaves, all");
}
