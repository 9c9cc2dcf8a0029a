use std::collections::HashSet;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::*;
use crate::document::properties::{self, damaged};
use crate::document::{Headings, NewRows};
use crate::schedule::tests::{board, plan as table, snapshot};
use crate::schedule::{Action, decide};

const SHOP: &str = include_str!("../../fixtures/shop/en/docs/plans/2027-01-02-shop.md");
const PLAN: &str = "docs/plans/p.md";
const BOARD: &str = "docs/plans/b/board.md";
const HEADER: &str = "## Lanes\n\n|a|b|c|d|e|f|\n|-|-|-|-|-|-|\n";

fn parse(path: &str, text: &str) -> Plan {
    Plan::parse(Source::new(path, text), &Headings::default())
}

fn library(board: &str, plans: &[(&str, &str)]) -> Library {
    let read = |&(path, text): &(&str, &str)| (path.to_string(), Ok(parse(path, text).into()));
    Library {
        boards: vec![Board::parse(Source::new(BOARD, board), &Headings::default())],
        plans: plans.iter().map(read).collect(),
        subjects: plans.iter().map(|plan| plan.0).chain([BOARD]).map(Into::into).collect(),
    }
}

fn brief(problems: Vec<Problem>) -> Vec<String> {
    let brief = |problem: &Problem| {
        format!("{}{} {}", problem.code, if problem.is_error() { "!" } else { "" }, problem.line)
    };
    sorted(problems).iter().map(brief).collect()
}

fn own(text: &str, before: Option<&str>) -> Vec<String> {
    brief(plan(
        &parse(PLAN, text),
        before.map(|text| parse(PLAN, text)).as_ref(),
        &Config::default(),
    ))
}

fn related(rows: &[&str], entries: &[&str]) -> Vec<String> {
    brief(relations(&library(&board(rows), &[(PLAN, &table(entries))]), &Config::default()))
}

#[test]
fn a_stray_arrow_counts_in_an_open_box_of_a_changed_plan() {
    let stray = SHOP.replace("[ ] Add the order type", "[ ] → P6 Add the order type");
    assert_eq!(own(&stray, Some(SHOP)), ["stray-arrow! 44"]);
    assert_eq!(own(&stray.replace("[ ] → P6", "[x] → P6"), Some(SHOP)), [""; 0]);
    let unchanged = parse(PLAN, &stray);
    assert_eq!(plan(&unchanged, Some(&unchanged), &Config::default()), []);
}

#[test]
fn only_an_added_phase_with_tasks_needs_a_gate_or_a_reason() {
    let bare = SHOP.replace("**No review gate:** documentation only.", "");
    assert_eq!(own(SHOP, None), [""; 0]);
    assert_eq!(own(&bare, None), ["no-review-gate! 89"]);
    assert_eq!(own(&bare, Some(SHOP)), [""; 0]);
    assert_eq!(own(&SHOP.replace(" documentation only.", ""), None), ["no-review-gate! 89"]);
    assert_eq!(own(&SHOP.replace("No review gate", "Kein Review-Gate"), None), [""; 0]);
}

#[test]
fn a_gate_left_open_is_reported_unless_the_change_ticks_on() {
    let built = SHOP.replacen("[ ]", "[x]", 2);
    assert_eq!(own(&built, Some(SHOP)), [""; 0]);
    assert_eq!(own(&format!("{built}\n"), Some(&built)), ["left-open 48", "left-open 49"]);
    assert_eq!(own(&SHOP.replacen("[ ]", "[x]", 3), Some(&built)), [""; 0]);
    assert_eq!(
        own(&built.replacen("committable", "committable → P6", 1), Some(&built)),
        ["left-open 49"]
    );
}

#[test]
fn gaps_in_the_form_are_warnings() {
    for (from, to, expected) in [
        ("## Decisions", "## Choices", "missing-heading 1"),
        ("| Phase | Model |", "| Part | Model |", "missing-table 1"),
        ("## 7 —", "## N —", "literal-n 99"),
        ("| 5 — Search index | claude-sonnet-5 | Default |\n", "", "unlisted-phase 79"),
        ("| 6 — Guide | 3, 4 | `docs/guide/` | — |\n", "", "unlisted-phase 88"),
        ("claude-opus-5", "Opus", "model-alias 23"),
        ("→ P6", "→ P9", "bad-move! 55"),
        ("| 4 — Refunds | 2 |", "| 4 — Refunds | 4 |", "cycle! 37"),
    ] {
        assert_eq!(own(&SHOP.replacen(from, to, 1), None), [expected]);
    }
}

#[test]
fn rows_that_cannot_run_are_errors() {
    let chain = ["– | a | –", "1 | b | –", "2 | c | –"];
    assert_eq!(related(&["a | 1 | –", "↳ | 2, 3 | –"], &chain), [""; 0]);
    assert_eq!(related(&["a | 1, 3 | –", "b | 2 | –"], &chain), ["cycle! 5"]);
    assert_eq!(related(&["a | 2 | –", "↳ | 1 | –"], &chain), ["cycle! 5"]);
    assert_eq!(related(&["a | 1–2 | –", "b | 2 | –"], &chain), ["phase-in-two-rows! 6"]);
    assert_eq!(related(&["a | 1 | nobody merged"], &chain), ["unknown-dependency! 5"]);
    assert_eq!(related(&["a | 1 | –", "a | 2 | –"], &chain), ["repeated-lane! 6"]);
    assert_eq!(related(&["a | 2 | –"], &chain), ["unplanned 5"]);
    assert_eq!(
        related(&[], &["2 | a | –", "1 | b | –", "7 | c | –"]),
        ["cycle! 3", "unknown-dependency! 5"]
    );
}

#[test]
fn plans_that_wait_for_each_other_are_a_cycle() {
    let plans =
        [(PLAN, &*table(&["q P1 | a | –"])), ("docs/plans/q.md", &table(&["p.md P1 | b | –"]))];
    assert_eq!(brief(relations(&library(HEADER, &plans), &Config::default())), ["cycle! 3"]);
}

#[test]
fn claims_collide_only_between_rows_that_nothing_orders() {
    let entries =
        ["– | src | –", "1 | b | –", "2 | src/a.ts | –", "– | SRC/*.ts | –", "– | b2 | –"];
    let rows = ["a | 1 | –", "b | 2 | –", "c | 3 | –", "d | 4 | –", "e | 5 | –"];
    assert_eq!(related(&rows, &entries), ["collision 8"]);
    assert_eq!(related(&[&rows[..3], &["↳ | 4 | –"]].concat(), &entries), [""; 0]);
}

#[test]
fn a_number_in_a_title_is_no_phase_where_the_plan_has_that_title() {
    let text = table(&["– | a | –", "1 — 404 page | b | –"]).replacen(": x", ": 404 page", 1);
    let check = |cell: &str| {
        brief(relations(&library(&board(&[cell]), &[(PLAN, &text)]), &Config::default()))
    };
    assert_eq!(check("a | 1 — 404 page | –"), [""; 0]);
    assert_eq!(check("a | 1 — see 2 | –"), ["unknown-phase! 5"]);
    assert_eq!(check("a | 2 | P1 - not merged"), ["unplanned 5", "unknown-dependency! 5"]);
}

/// The board with the proposed rows added.
fn laid_out(board: &str, plans: &[(&str, &str)]) -> Result<(String, Proposal), Problem> {
    let (library, config) = (library(board, plans), Config::default());
    let (plan, board) = (library.plan(PLAN).unwrap(), &library.boards[0]);
    let proposal = propose(&library, plan, Some(board), HashSet::new(), &config)?;
    let rows = NewRows {
        rows: &proposal.rows,
        board: BOARD,
        language: plan.language,
        headings: &config.headings,
    };
    Ok((String::from_utf8(rows.added_to(board)).unwrap(), proposal))
}

#[test]
fn the_shop_gets_two_lanes() {
    let (board, proposal) = laid_out("", &[(PLAN, SHOP)]).unwrap();
    let expected = "\
| order-schema | – | [p](../p.md) | 1 | – | claude-opus-5 |
| ↳ | – | [p](../p.md) | 2 | – | claude-sonnet-5 |
| ↳ | – | [p](../p.md) | 4 | – | claude-opus-5 |
| ↳ | – | [p](../p.md) | 5 | – | claude-sonnet-5 |
| ↳ | – | [p](../p.md) | 7 | P3 merged, P6 merged | claude-sonnet-5 |
| checkout-page | – | [p](../p.md) | 3 | P1 merged, User: mockups | claude-sonnet-5 |
| ↳ | – | [p](../p.md) | 6 | P2 merged, P4 merged | claude-sonnet-5 |
";
    assert_eq!(board.split_once("--- |\n").unwrap().1, expected);
    assert_eq!(crate::lane::label(&proposal.longest_chain), "P1, P2, P4, P5, P7");
}

#[test]
fn a_plan_that_cannot_run_gets_no_rows() {
    let refusal = |board: &str, entries: &[&str]| {
        laid_out(board, &[(PLAN, &table(entries))]).unwrap_err().code
    };
    assert_eq!(refusal("", &["2 | a | –", "1 | b | –"]), "cycle");
    assert_eq!(refusal("", &["api merged | a | –"]), "unknown-dependency");
    assert_eq!(refusal("", &["– | TBD | –"]), "bad-writes");
    assert_eq!(
        refusal(&board(&["a | 1, 3 | –"]), &["– | a | –", "1 | b | –", "2 | c | –"]),
        "cycle"
    );
}

const PATHS: [&str; 9] =
    ["src", "src/a", "src/a/x.ts", "src/b", "src/*.ts", "**/x.ts", "db", "docs", "README.md"];
const TITLES: [&str; 7] = [
    "Part",
    "Part",
    "3D viewer",
    "Größe & Maß",
    "注文",
    "No",
    "A very long title_that-goes on_and_on_and_on_forever",
];
const OUTSIDE: [&str; 6] =
    ["", "", "", "User: mockups (a, b)", "Legal: this \\| that", "other P1–P2"];

/// A plan whose phases can be put in an order, which is not that of their numbers.
fn random_plan() -> impl Strategy<Value = String> {
    let claims = (
        subsequence(&PATHS[..], 0..3),
        select(&["–", "–", "–", "Migration", "migration, Bump"][..]),
    );
    let phase = (any::<[u16; 2]>(), claims, select(&OUTSIDE[..]), select(&TITLES[..]), 0..8_u8);
    let phases = prop::collection::vec(phase, 1..12);
    let ranked = phases.prop_flat_map(|phases| {
        (Just((0..phases.len()).collect::<Vec<_>>()).prop_shuffle(), Just(phases), any::<bool>())
    });
    ranked.prop_map(|(ranks, phases, is_german)| {
        let (mut rows, mut sections) = (String::new(), String::new());
        for (at, ([one, other], (paths, marker), outside, title, kind)) in phases.iter().enumerate() {
            let earlier = (0..phases.len()).filter(|&before| ranks[before] < ranks[at] && (one & other) >> before & 1 == 1);
            let needs: Vec<_> = earlier.map(|before| (before + 1).to_string()).chain([outside.to_string()]).collect();
            let (n, needs) = (at + 1, needs.join(", "));
            rows += &format!("| {n} | {} | {} | {marker} |\n", needs.trim_end_matches(", "), paths.join(", "));
            let later = ranks.iter().position(|&rank| rank == ranks[at] + 1).filter(|_| *kind == 1);
            let moved = later.map(|later| format!("- [ ] later → P{}\n", later + 1)).unwrap_or_default();
            sections += &format!("\n### Phase {n}: {title}\n\n- [{}] box {n}.\n{moved}", if *kind == 0 { 'x' } else { ' ' });
        }
        let header = if is_german { "Hängt ab von | Schreibt | Serieller Marker" } else { "Depends on | Writes | Serial marker" };
        format!("| Phase | {header} |\n|-|-|-|-|\n{rows}{sections}\n### Phase 99: Left out\n\n- [ ] box 99.\n")
    })
}

/// Has the scheduler start what it will, merges that, and goes on. Returns the number of rounds.
fn rounds(board: &str, mut text: String, other: &str) -> Option<usize> {
    for round in 0.. {
        let config = Config { max_lanes: 99, ..Config::default() };
        let mut snapshot =
            snapshot(board, &[(PLAN, &text), ("docs/plans/other.md", other)], config);
        for name in ["User: mockups (a, b)", "Legal: this | that"] {
            snapshot.approvals.push(crate::lane::Approval { plan: PLAN.into(), name: name.into() });
        }
        let decision = decide(&snapshot);
        if decision.all_merged() {
            return snapshot
                .plan(PLAN)?
                .phases
                .iter()
                .all(|phase| snapshot.is_done(PLAN, std::slice::from_ref(&phase.id)))
                .then_some(round);
        }
        decision.actions.first()?;
        for action in &decision.actions {
            let Action::Begin { run, .. } = action else { continue };
            for item in run.phases.iter().flat_map(|id| snapshot.plan(PLAN).unwrap().boxes(id)) {
                text.replace_range(item.mark.clone(), "x");
            }
        }
    }
    None
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::with_cases(96) })]

    #[test]
    fn damaged_documents_give_problems_that_point_into_them(text in damaged(properties::PLAN), board in damaged(properties::BOARD)) {
        let (board, config) = (board.replace("2027-01-02-shop", "p"), Config::default());
        let library = library(&board, &[(PLAN, &text)]);
        let own = plan(library.plan(PLAN).unwrap(), Some(&parse(PLAN, properties::PLAN)), &config);
        for problem in own.iter().chain(&relations(&library, &config)) {
            prop_assert!(library.source(&problem.file).unwrap().text.get(problem.span.clone()).is_some());
        }
        let shown = progress(&library, &[], &[], &config);
        prop_assert_eq!(shown[0].phases.len(), library.plan(PLAN).unwrap().phases.len());
        if let Ok((board, _)) = laid_out("", &[(PLAN, &text)]) {
            let problems = relations(&self::library(&board, &[(PLAN, &text)]), &config);
            prop_assert!(problems.iter().all(|problem| problem.file != BOARD), "{board}{problems:?}");
        }
    }

    #[test]
    fn proposed_rows_pass_the_check_and_finish_in_their_longest_chain(text in random_plan()) {
        let other = table(&["– | a | –", "– | b | –"]).replace("[ ]", "[x]");
        let plans = [(PLAN, &*text), ("docs/plans/other.md", &other)];
        let (board, proposal) = laid_out("", &plans).unwrap();
        prop_assert_eq!(relations(&library(&board, &plans), &Config::default()), [], "{}", board);
        prop_assert_eq!(rounds(&board, text.clone(), &other), Some(proposal.longest_chain.len()), "{}", board);
        prop_assert_eq!(laid_out(&board, &plans).unwrap().0, board);
    }

    #[test]
    fn rows_added_to_a_board_leave_its_bytes_and_finish_with_it(text in random_plan(), held in 1..12_usize, line_end in select(&["\n", "\r\n"][..])) {
        let other = table(&["– | a | –", "– | b | –"]).replace("[ ]", "[x]");
        let plans = [(PLAN, &*text), ("docs/plans/other.md", &other)];
        let held = held.min(parse(PLAN, &text).phases.len() - 1);
        let head = format!("# B\n\n## Lanes\n\n|a|b|c|d|e|f|Notes|\n|-|-|-|-|-|-|-|\n| part | 1 | ../p.md | {held} | | | mine |").replace('\n', line_end);
        let tail = "\n\nText below.".replace('\n', line_end);
        let (board, _) = laid_out(&format!("{head}{tail}"), &plans).unwrap();
        prop_assert!(board.starts_with(&head) && board.ends_with(&tail));
        prop_assert_eq!(board.matches(line_end).count(), board.matches('\n').count());
        let problems = relations(&library(&board, &plans), &Config::default());
        prop_assert!(problems.iter().all(|problem| problem.code == "collision"), "{problems:?}");
        prop_assert!(rounds(&board, text.clone(), &other).is_some(), "{}", board);
    }
}
