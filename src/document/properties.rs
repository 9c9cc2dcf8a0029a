//! What holds for any input.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::config::{Config, with_value};

pub const PLAN: &str = include_str!("../../fixtures/shop/de/docs/plans/2027-01-02-shop.md");
pub const BOARD: &str = include_str!("../../fixtures/shop/de/docs/plans/2027-01/board.md");
const CONFIG: &str = "base: main\nports: 1-2\nagent:\n  args: [a]\nplans: { language: de }\n";

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n\n", "\r", "\r\n", " ", "\t", "\u{a0}", "\u{fe0f}", "\u{200b}", "|", "\\", "`", "```", "~~~",
    "<!--", "-->", "<br>", "&", "#", "## ", "---", "|-|-|", "- [ ] ", "[x]", "[", "]", "(", ")", "](",
    "{", "}", "*", "_", "→", " → P2", "->", "↳", "–", "⬜", "✅", "ß", "İ", "%", "%ff", ":", ",", ".", "/",
    " und ", " merged", "P", "1", "2a", "99999999999", "Phase 3", "a.md", ">", "\"",
];

/// `text` after a few slips of the hand.
pub fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    let slip = (any::<Index>(), 0..4_usize, prop::collection::vec(select(PIECES), 0..4));
    prop::collection::vec(slip, 1..24).prop_map(move |slips| {
        slips.into_iter().fold(text.to_string(), |mut text, (at, cut, pieces)| {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + cut), &pieces.concat());
            text
        })
    })
}

fn plan(text: &str) -> Plan {
    Plan::parse(Source::new("p.md", text), &Headings::default())
}

fn board(text: &str) -> Board {
    Board::parse(Source::new("docs/plans/x/b.md", text), &Headings::default())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2027),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_problem_points_into_the_text(text in prop_oneof![damaged(PLAN), damaged(BOARD), damaged(CONFIG), damaged("")]) {
        let (plan, board) = (plan(&text), board(&text));
        let config = Config::parse(&plan.source).map_or_else(|error| vec![error], |(_, warnings)| warnings);
        let phases = plan.phases.iter().flat_map(|phase| &phase.problems);
        let rows = board.rows.iter().flat_map(|row| &row.problems);
        for problem in phases.chain(rows).chain(&plan.problems).chain(&board.problems).chain(&config) {
            prop_assert!(text.get(problem.span.clone()).is_some());
        }
    }

    #[test]
    fn any_bytes_are_refused_or_written_back_as_they_came(mark in select(vec![&b""[..], b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]), rest in prop::collection::vec(any::<u8>(), 0..12)) {
        let bytes = [mark, &rest].concat();
        if let Ok(source) = Source::decode("p.md", &bytes) {
            prop_assert_eq!(source.encode(&source.text), bytes);
        }
    }

    #[test]
    fn setting_a_key_of_any_config_loses_no_line(text in damaged(CONFIG)) {
        for (section, key) in [(None, "base"), (Some("agent"), "permission_mode")] {
            let edited = with_value(&text, section, key, "x");
            prop_assert!(text.lines().filter(|line| !edited.contains(line)).count() <= 1);
        }
    }

    #[test]
    fn a_port_changes_no_other_byte(text in damaged(BOARD)) {
        let before = board(&text);
        for (at, row) in before.rows.iter().enumerate() {
            let Some(bytes) = before.with_port(at, 4321) else { continue };
            let expected = [&text[..row.cells[1].start], "4321", &text[row.cells[1].end..]].concat();
            prop_assert_eq!(bytes, expected.as_bytes());
            if row.problems.is_empty() && !text[row.cells[1].clone()].contains(['`', '<', '[', ']', '(', ')']) {
                prop_assert_eq!(&board(&expected).rows[at].port, &Some(4321));
            }
        }
    }

    #[test]
    fn blanking_and_restoring_gives_the_plan_back(text in damaged(PLAN), ticks in 0..20_usize) {
        let text = text.replacen("[ ]", "[X]", ticks).replacen('⬜', "✅", ticks % 3);
        let ticked = plan(&text);
        let blank = plan(&ticks::blank(&ticked));
        prop_assert_eq!(ticks::changed(&ticked, &ticked), []);
        prop_assert_eq!(ticks::restore(&blank, Some(&blank), &blank, &ticked).map(|text| ticks::changed(&ticked, &plan(&text))), Some(vec![]));
        prop_assert_eq!(ticks::restore(&blank, Some(&ticked), &ticked, &ticked), Some(text));
    }
}
