use super::*;
use crate::document::PhaseId;

const EN: &str = include_str!("../../../fixtures/shop/en/docs/plans/2027-01/board.md");
const DE: &str = include_str!("../../../fixtures/shop/de/docs/plans/2027-01/board.md");
const FILE: &str = "docs/plans/2027-01/board.md";

fn parse(text: &str) -> Board {
    Board::parse(Source::new(FILE, text), &Headings::default())
}

fn one(id: &str) -> Pick {
    Pick::One(PhaseId::parse(id).unwrap())
}

#[test]
fn reads_the_shop_in_both_languages() {
    for (text, approval) in [(EN, "User: mockups"), (DE, "User: Mockups")] {
        let board = parse(text);
        assert_eq!(board.problems, []);
        let lanes: Vec<_> = board.rows.iter().map(|row| row.lane.as_str()).collect();
        assert_eq!(lanes, ["orders", "orders", "orders", "orders", "checkout", "search"]);
        for row in &board.rows {
            assert_eq!(
                (row.plan.as_deref(), &row.problems[..]),
                (Some("docs/plans/2027-01-02-shop.md"), &[][..])
            );
        }
        assert_eq!(board.rows[3].phases, [one("6"), one("7")]);
        let first = Need::Phases { plan: None, pick: one("1"), merged: true };
        assert_eq!(board.rows[4].needs, [first, Need::Approval(approval.into())]);
        assert_eq!(
            board.with_port(0, 4100).unwrap(),
            text.replace("orders | –", "orders | 4100").as_bytes()
        );
        assert_eq!(board.table_end, Some(text.trim_end().len()));
    }
}

const HEAD: &str =
    "## Lanes\n| Lane | Port | Plan | Phases | Starts after | Model |\n|-|-|-|-|-|-|\n";
const GOOD: &str = "| a | 4100 | a.md | 1 | – | |\n";

/// The codes of each row's problems; a warning's ends in `?`.
fn codes(rows: &str) -> Vec<String> {
    let code = |problem: &Problem| {
        format!("{}{}", problem.code, if problem.is_error() { "" } else { "?" })
    };
    let board = parse(&format!("{HEAD}{rows}"));
    board
        .rows
        .iter()
        .map(|row| row.problems.iter().map(code).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn reads_the_same_however_it_is_typed_and_saved() {
    let meaning = |text: &str| {
        let board =
            Board::parse(Source::decode(FILE, text.as_bytes()).unwrap(), &Headings::default());
        let row = |row: &Row| {
            format!(
                "{:?}",
                (
                    &row.lane,
                    row.continues,
                    &row.plan,
                    &row.phases,
                    &row.needs,
                    &row.model,
                    &row.problems
                )
            )
        };
        format!("{:?} {:?}", board.problems, board.rows.iter().map(row).collect::<Vec<_>>())
            .to_lowercase()
    };
    for text in [
        EN.replace('\n', "\r\n"),
        EN.replace('\n', "\r"),
        format!("\u{feff}{}", EN.trim_end()),
        EN.to_uppercase(),
        EN.replace('–', "-"),
        EN.replace(" – ", ""),
        EN.replace("\n| ", "\n").replace(" |\n", "\n"),
        EN.replace(" |\n", " | `a|b` |\n"),
        EN.replace("| ↳ | – | [shop](../2027-01-02-shop.md)", "| ↳ **Orders** | – | "),
        EN.replace("## Lanes", "### 🚦 **Lanes** (January)"),
        EN.replace("## Lanes", "Lanes\n-----"),
        EN.replace("| search", "| | | | | | |\n<!-- | old | – | a.md | 1 | – | – | -->\n| search"),
        EN.replace("(../2027-01-02-shop.md)", "[s]") + "\n[s]: ../2027-01-02-shop.md\n",
        format!("{EN}\nNotes.\n\n| A | B |\n|-|-|\n| c | d |\n\n```\n{GOOD}```\n## Log\n{GOOD}"),
    ] {
        assert_eq!(meaning(&text), meaning(EN), "{text}");
    }
}

#[test]
fn a_fault_sticks_to_its_row() {
    for (row, expected) in [
        ("| b c | – | a.md | 2 | – | |", "bad-lane"),
        ("| 2fa | – | a.md | 2 | – | |", "bad-lane"),
        ("| | – | a.md | 2 | – | |", "bad-lane"),
        ("| ↳ b | – | a.md | 2 | – | |", "bad-lane"),
        ("| A | – | a.md | 2 | – | |", "repeated-lane"),
        ("| b | 4100 | a.md | 2 | – | |", "repeated-port"),
        ("| ↳ | 4100 | | 2 | – | |", ""),
        ("| b | 70000 | a.md | 2 | – | |", "bad-port"),
        ("| b | – | | 2 | – | |", "bad-plan"),
        ("| b | – | ../../../../a.md | 2 | – | |", "bad-plan"),
        ("| b | – | [a](https://x.test/a.md) | 2 | – | |", "bad-plan"),
        ("| b | – | a.md | #1218 | – | |", "bad-phases"),
        ("| b | – | a.md | 2 | soon | |", "bad-dependency"),
        ("| b | – | a.md | 2 | – | --help |", "bad-model"),
        ("| b | – | a.md | 2 | – | Opus 5 |", "bad-model"),
        ("| b | – | a.md | 2 – | |", "short-row"),
        ("b – a.md 2 –", "short-row"),
        ("| b | – | a.md | 2 | P1 | P3 | opus |", "long-row"),
        ("| b | – | a.md | 2 | P1 | opus | note |", "long-row?"),
        ("\n| b | – | a.md | 2 | – | |", "cut-off-row?"),
        ("\nLater:\n\n| b | – | a.md | 2 | – | |", "cut-off-row"),
        ("\n### Later\n| b | – | a | 2 | – | |", "cut-off-row"),
        ("| b | – | a | 2 | – | |\n|-|-|-|-|-|-|", ""),
    ] {
        assert_eq!(codes(&format!("{GOOD}{row}\n")), ["", expected], "{row}");
    }
}

#[test]
fn a_continuation_needs_a_sound_lane_above() {
    let next = "| ↳ | – | a.md | 2 | – | |\n";
    assert_eq!(codes(&next.repeat(2)), ["bad-lane", "bad-lane"]);
    assert_eq!(
        codes(&format!("{GOOD}{GOOD}{next}{next}")),
        ["", "repeated-lane", "bad-lane", "bad-lane"]
    );
}

#[test]
fn plans_are_found_from_the_board() {
    for (cell, expected) in [
        ("[a](../gr%C3%BCn%20a.md#phase-2)", "docs/plans/grün a.md"),
        ("[a](<../a b.md> \"title\")", "docs/plans/a b.md"),
        ("[a](../a b.md)", "docs/plans/a b.md"),
        ("`..\\_a.md` (new)", "docs/plans/_a.md"),
        ("/plans/./a.md", "plans/a.md"),
        ("../a.md ([PR](https://x.test/1))", "docs/plans/a.md"),
    ] {
        let board = parse(&format!("{HEAD}| a | – | {cell} | 1 | – | claude-opus-5[1m] (big) |"));
        assert_eq!(board.rows[0].plan.as_deref(), Some(expected), "{cell}");
        assert_eq!(board.rows[0].model.as_deref(), Some("claude-opus-5[1m]"));
    }
}

#[test]
fn a_port_goes_only_into_a_whole_row() {
    let board = parse(&format!("{HEAD}| a |  | a.md | 1 ||| \n| b\n"));
    let expected = format!("{HEAD}| a | 7 | a.md | 1 ||| \n| b\n");
    assert_eq!(board.with_port(0, 7), Some(expected.into_bytes()));
    assert_eq!((board.with_port(1, 7), board.with_port(2, 7)), (None, None));
}

#[test]
fn a_board_without_its_table_or_past_the_limit_is_refused() {
    let first = |text: &str| parse(text).problems.iter().find(|p| p.is_error()).map(|p| p.code);
    assert_eq!(first(&EN.replace("## Lanes", "## Work")), Some("no-lanes"));
    assert_eq!(first(HEAD), None);
    assert_eq!(first(&format!("{HEAD}{}", "| a |\n".repeat(MAX_ROWS + 1))), Some("too-large"));
}

#[test]
fn columns_in_another_order_hold_the_rows_instead_of_losing_a_dependency() {
    let board = parse(
        "## Lanes\n\n| Lane | Port | Plan | Phases | Model | Starts after |\n|-|-|-|-|-|-|\n| b | - | p.md | 2 | | a |\n",
    );
    assert_eq!(
        (board.rows[0].problems[0].code, board.rows[0].problems[0].line),
        ("column-order", 3)
    );
}
