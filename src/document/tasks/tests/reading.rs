use serde_json::json;

use super::*;
use crate::document::tasks::plan::MAX_TASKS;

#[test]
fn lints_name_what_the_format_lets_pass() {
    let cases: [(&str, &[(&str, usize)]); 6] = [
        ("plan-full", &[]),
        ("plan-fence-blind", &[("task-in-fence", 4), ("stage-in-fence", 6)]),
        ("plan-nested-and-wrapped-tasks", &[("nested-task", 2)]),
        ("plan-stage-not-top-level", &[("not-a-stage", 5), ("not-a-stage", 9)]),
        ("plan-unclosed-closed-by-later-fence", &[("joined-blocks", 1)]),
        (
            "plan-decl-unknown-duplicate-stray",
            &[
                ("duplicate-key", 3),
                ("unusable-value", 4),
                ("duplicate-key", 4),
                ("stray-token", 5),
                ("not-a-declaration", 6),
                ("unusable-value", 7),
            ],
        ),
    ];
    for (name, expected) in cases {
        let plan = TaskPlan::read(&fixture(&format!("tasks/rafa/{name}.md"))).unwrap();
        assert_eq!(places(&plan.lints), expected, "{name}");
    }
}

#[test]
fn links_and_loosely_spelled_examples_are_not_tasks() {
    let read = plan("- [x](http://a)\n```yaml\n# stage: build\n* [ ] Example\n```\n# Stage: C#\n");
    assert_eq!((read.tasks.len(), read.stages.len(), &*read.stages[0].name), (0, 1, "C#"));
}

#[test]
fn nothing_left_open_hides_a_task() {
    for opening in ["<!--", "```text", "```rafa:context"] {
        let read = plan(&format!("{opening}\n* [ ] One\n- [BLOCKED] Two  <!-- blocked: no -->\n"));
        assert_eq!(read.all_tasks().map(|task| task.line).collect::<Vec<_>>(), [2, 3]);
    }
}

#[test]
fn unknown_kinds_and_keys_are_kept() {
    let read = plan(
        "```rafa:plan\nowner: kim\n[a]: {[b]: 1}\n```\n```rafa:note\nhi\n```\n\
         - [ ] Go  {tools=Read,Read colour=red skills=a,,b}",
    );
    let read = json!(read);
    assert_eq!(read["extras"], json!({"owner": "kim", "- a": "? - b\n: 1"}));
    assert_eq!(read["unknown_blocks"], json!([{"kind": "note", "line": 5, "body": "hi"}]));
    assert_eq!(read["tasks"][0]["extras"], json!({"colour": "red"}));
    assert_eq!(read["tasks"][0]["declaration"], json!({"tools": ["Read"]}));
}

#[test]
fn limits_are_refused_at_their_line() {
    let refusal = |text: String| TaskPlan::read(&Source::new("p.md", text)).unwrap_err();
    assert_eq!(plan(&"- [ ] Go\n".repeat(MAX_TASKS)).tasks.len(), MAX_TASKS);
    let refusals =
        [refusal("- [ ] Go\n".repeat(MAX_TASKS + 9)), refusal(format!("# Stage: {:0501}", 0))];
    assert_eq!(places(&refusals), [("too-many-tasks", MAX_TASKS + 1), ("too-large", 1)]);
}

#[test]
fn task_plans_are_told_from_other_documents() {
    for language in ["en", "de"] {
        for file in ["2027-01-02-shop.md", "2027-01/board.md"] {
            assert!(!is_task_plan(&fixture(&format!("shop/{language}/docs/plans/{file}"))));
        }
    }
    for name in ["full", "minimal", "decl-keys", "blocked-goes-first", "release-none"] {
        assert!(is_task_plan(&fixture(&format!("tasks/rafa/plan-{name}.md"))), "{name}");
    }
    for (file, text, expected) in [
        ("a/PLAN-x.md", "## Step 1\n- [ ] Go", true),
        ("x.md", "# Plan: X\n## Description\n- [ ] Go", true),
        ("x.md", "## Phase 1\n- [ ] Go  {effort=low}", true),
        ("PLAN.md", "# Plan: X\n### Phase 1: A\n- [ ] Go\n```\n# Stage: B\n```", false),
        ("x.md", "# Plan: X\n### Etappe 1: A\n- [ ] Go", false),
        ("x.md", "# Draft\n## Tests\n- [ ] Go", false),
        ("PREREQUISITES-x.md", "- [ ] Get a key", false),
    ] {
        assert_eq!(is_task_plan(&Source::new(file, text)), expected, "{file}: {text}");
    }
}

#[test]
fn only_a_clean_done_lets_a_task_be_ticked() {
    let blocker = |text: &str| Report::read(&Source::new("output", text)).blocker();
    let report = |yaml: &str| format!("```rafa:report\n{yaml}\n```\n");
    let done = report("status: done");
    for text in [
        report("status: done\nblockers: []\nfindings: 7"),
        "```rafa:report\nstatus: done\n  ```\n".into(),
        format!("```md\n{}```\n\n{done}", report("status: blocked")),
    ] {
        assert_eq!(blocker(&text), None, "{text}");
    }
    for text in [
        String::new(),
        report("status: Done"),
        report("status: blocked"),
        report("feedback: fine"),
        report("status: done\nblockers: [a sentence]"),
        report("status: done\nblockers: [{artifact: x}]"),
        report("status: done\nfeedback: |\n  I ran:\n```\nmake\n```\nblockers:\n  - what: x"),
        "```rafa:report\nstatus: done\nfeedback: |\n  ```\n  make\n".into(),
        format!("```markdown\n{done}```\n"),
        format!("````markdown\n{done}"),
        format!("{done}```text\n{}", report("status: blocked")),
    ] {
        assert!(blocker(&text).is_some(), "{text}");
    }
    assert_eq!(blocker(&report("status: done\nblockers: [{what: a}, {what: b}]")).unwrap(), "a; b");
}

#[test]
fn an_items_own_tag_outranks_its_section() {
    let text = "# A [AUTO]\n- [ ] [Human] `a`\n### Team\n- [ ] [start] `b`\n## B\n- [ ] `c`\n\
                <!--\n- [ ] `d`\n-->\n# C [auto] [human]\n- [ ] `e`\n```";
    let read = Prerequisites::read(&Source::new("p.md", text));
    let items: Vec<_> = read.items.iter().map(|it| (it.tag, it.probe.as_deref())).collect();
    let human = (Tag::Human, None);
    assert_eq!(items, [human, (Tag::Start, Some("b")), (Tag::Auto, Some("c")), human]);
    assert_eq!(places(&read.issues), [("unclosed-fence", 12)]);
}
