use super::*;

#[test]
fn blocking_and_ticking_keep_every_other_byte() {
    let file = |line: &str| format!("\u{feff}# Stage: A\r\n{line} \r\n- [ ] Two").into_bytes();
    let list = Checklist::read(Source::decode("p.md", &file("* [ ] One  {effort=low}")).unwrap());
    let list = list.unwrap();
    let set =
        |list: &Checklist, mark| list.with(&[(list.plan.tasks[0].key(), mark)].into()).unwrap();
    let blocked = set(&list, Mark::Blocked("a\\b\n<!-- \u{1b} -->".into()));
    let line = r"* [BLOCKED] One  {effort=low}  <!-- blocked: a\\b\n<\!-- \u001b --\> -->";
    assert_eq!(blocked.bytes(), file(line));
    let unexplained = set(&blocked, Mark::Blocked(" ".into()));
    assert_eq!(unexplained.bytes(), file("* [BLOCKED] One  {effort=low}"));
    assert_eq!(set(&blocked, Mark::Done).bytes(), file("* [x] One  {effort=low}"));
    assert!(set(&list, Mark::Blocked("why".repeat(100_000))).bytes().len() < 3000);
    assert_eq!(blocked.blank(), list.blank());
}

#[test]
fn marks_follow_their_tasks_through_an_edit() {
    let read = |text| Checklist::read(Source::new("p.md", text)).unwrap();
    let marks = read("- [x] Test\n- [BLOCKED] Two <!-- blocked: why -->\n- [ ] Test").marks();
    let edited = read("- [ ] New\n- [ ] Test\n- [ ] Test\n- [ ] Two  {budget=9}").with(&marks);
    assert_eq!(
        edited.unwrap().source.text,
        "- [ ] New\n- [x] Test\n- [ ] Test\n- [BLOCKED] Two  {budget=9}  <!-- blocked: why -->"
    );
}

#[test]
fn a_plans_name_settles_its_tracker_prerequisites_and_stub() {
    let names = |path, text| {
        let (names, plan) = (Names::of(path), plan(text));
        [names.plan(), names.tracker(), names.prerequisites(&plan), names.stub(&plan)].join(" ")
    };
    let own = "a/PLAN-x.md a/PLAN_TRACKER-x.md a/PREREQUISITES-x.md x";
    assert_eq!([names("a/PLAN-x.md", ""), names("a/PLAN_TRACKER-x.md", "")], [own, own]);
    assert_eq!(names("PLAN.md", ""), "PLAN.md PLAN_TRACKER.md PREREQUISITES.md untitled");
    assert_eq!(
        names("PLANS.md", "# Plan: -Add $(loans)!"),
        "PLANS.md PLANS.md PREREQUISITES-add-loans.md add-loans"
    );
}

#[test]
fn notes_keep_each_thing_once_and_a_doubtful_bug_private() {
    let mut notes = Notes::default();
    let mut add = |task, yaml: &str| {
        let report = Report::read(&Source::new("r", format!("```rafa:report\n{yaml}\n```")));
        notes.add(task, &report.body.unwrap());
    };
    let bug = |security| format!("out_of_scope_bugs: [{{what: Leak, security: {security}}}]");
    add("0:A", "findings: [{what: Old, artifact: E1}, {what: Slow  build}, {}]");
    add("0:A", "findings: [{what: New, artifact: E1}, {what: slow build}]");
    add("0:A", &format!("findings: [{{what: {}}}]", "long".repeat(5000)));
    ["false", "null", "false"].into_iter().for_each(|security| add("0:A", &bug(security)));
    // The same words with another artifact, and the same artifact with other words.
    add("0:A", "out_of_scope_bugs: [{what: leak, artifact: a.rs, security: false}]");
    add("0:A", "out_of_scope_bugs: [{what: It leaks, artifact: a.rs, security: false}]");
    for task in ["0:A", "0:B", "0:Gone"] {
        add(task, &format!("changes: [{{summary: Both}}, {{summary: '{task}'}}]"));
    }
    assert_eq!(notes.findings_for_prompt(), ["slow build", "New | sign: E1"]);
    assert_eq!(notes.out_of_scope_bugs.iter().map(Bug::is_public).collect::<Vec<_>>(), [false; 2]);
    let changes = notes.changes(&plan("- [x] B\n- [x] A"));
    assert_eq!(release::change_list(&changes), "- Both\n- 0:B\n- 0:A\n");
}

#[test]
fn settings_may_be_empty_and_a_bad_value_has_its_line() {
    let read = |text| Settings::read(&Source::new(Settings::FILE, text));
    for empty in ["", "# plan:\n", "version: 1\nplan:\nprerequisites:\n  required:\n"] {
        assert_eq!(read(empty).unwrap().plan_dir(), ".rafa/plans");
    }
    assert_eq!(read("version: 1\nplan:\n  inject: all").unwrap_err().line, 3);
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
    let inject = |mode| excerpt(mode, &read, &read.tasks[1]);
    let context = "## Plan context\n\nLoans live under src/loans.\n\nDates are stored in UTC.\n\n\
                   ## Stage: Model\n\nA loan never changes its member.\n\n";
    let stage = "- [x] Add the Loan type\n- [ ] Add the due date rule\n\
                 - [ ] Add a test for an overdue loan\n\n\
                 ## Stages\n\n1. Model (current stage)\n2. Desk\n";
    assert_eq!(inject(InjectionMode::Stage), format!("{context}{stage}"));
    assert_eq!(inject(InjectionMode::Task), format!("{context}- [ ] Add the due date rule\n"));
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
