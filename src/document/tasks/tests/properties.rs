use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

#[rustfmt::skip]
const STARTS: &[&str] = &[
    "", "", "  ", "- [ ] ", "- [ ] ", "- [ ] ", "- [x] ", "- [BLOCKED] ", "* []", " 1. [X]\t",
    "# Stage: ", "# stage 2", "## [auto]", "```", "```", "````", "~~~", "  ```", "```rafa:plan",
    "```rafa:context", "```rafa:stage-context", "```rafa:report", "<!--", "-->", "status: done",
    "blockers: ", "  - what: ", "stub: ", "spec: ",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    " ", "  ", "\t", "Go", "é", "İ", "📏", "\u{a0}", "\u{85}", "\u{2028}", "\u{1b}", "`", "``", "{",
    "}", "  {agent=a}", "{budget=0.", "=", "<!--", "-->", "<!-- blocked: ", "<!-- blocked: x -->",
    "\\", "\\u", "00e9", "-", ">", "!", "[", "]", "(", ":", ",", ".", "#", "&a ", "*a", "\"",
    "a rather long run of words that fills most of a commit's subject",
];

fn words() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..6).prop_map(|pieces| pieces.concat())
}

fn document() -> impl Strategy<Value = String> {
    let rest = prop_oneof![3 => Just(String::new()), 5 => words(), 1 => ".{0,8}"];
    let line = (select(STARTS), rest, select(&["\n", "\n", "\r\n", "\r", ""][..]));
    let line = line.prop_map(|(start, rest, ending)| format!("{start}{rest}{ending}"));
    prop::collection::vec(line, 0..14).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_read_and_serialised(text in document()) {
        let source = Source::new("p.md", text);
        let read = TaskPlan::read(&source).unwrap();
        let report = Report::read(&source);
        let all = (&read, &report, Prerequisites::read(&source), is_task_plan(&source));
        prop_assert!(serde_json::to_string(&all).is_ok());
        for problem in read.problems().into_iter().chain(report.problems()) {
            prop_assert!(source.text.get(problem.span).is_some());
        }
        for task in read.all_tasks() {
            prop_assert_eq!(source.line_of(task.span.start), task.line);
            prop_assert!(CommitMessage::new(task).subject.chars().count() <= 72);
        }
        for task in &read.tasks {
            prop_assert!(excerpt(InjectionMode::Stage, &read, task).contains(&task.text));
        }
    }

    #[test]
    fn an_edit_changes_one_task_and_no_other_line(
        text in document(),
        pick: Index,
        why in prop::option::of(prop_oneof![words(), document()]),
    ) {
        let source = Source::new("p.md", format!("- [ ] First\n{text}"));
        let before = TaskPlan::read(&source).unwrap();
        let task = *pick.get(&before.all_tasks().collect::<Vec<_>>());
        let (mark, status) = match &why {
            Some(why) => (Mark::Blocked(why.clone()), Status::Blocked),
            None => (Mark::Done, Status::Done),
        };
        let list = Checklist { source: source.clone(), plan: before.clone() };
        let edited = list.with(&[(task.key(), mark)].into()).unwrap().source.text;
        let line = edited.strip_prefix(&source.text[..task.span.start]);
        let line = line.and_then(|rest| rest.strip_suffix(&source.text[task.span.end..]));
        prop_assert!(line.is_some_and(|line| !line.contains(['\n', '\r'])));

        let blocker = why.map(|why| why.trim().to_owned()).filter(|why| !why.is_empty());
        let changed = Task { status, blocker, ..task.clone() };
        let unplaced = |task: &Task| Task { span: 0..0, ..task.clone() };
        let expected = before.all_tasks().map(|it| if it == task { &changed } else { it });
        prop_assert_eq!(
            plan(&edited).all_tasks().map(unplaced).collect::<Vec<_>>(),
            expected.map(unplaced).collect::<Vec<_>>()
        );
    }
}
