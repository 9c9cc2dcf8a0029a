use super::table::wrapped;
use super::{Style, status};
use crate::document::PhaseId;
use crate::lane::{MINUTE, State};
use crate::report::overview::{Item, Overview};
use crate::report::status::{BoardStatus, RowStatus};
use crate::schedule::Conflict;

pub fn item(lane: &str, phase: usize, state: State, reason: &str) -> Item {
    let started = !matches!(state, State::Waiting | State::Queued | State::Merged);
    let entry = RowStatus {
        lane: lane.into(),
        plan: "docs/plans/shop.md".into(),
        phases: PhaseId::parse(&phase.to_string()).into_iter().collect(),
        model: "claude-sonnet-5".into(),
        state,
        reason: Some(reason.to_string()).filter(|reason| !reason.is_empty()),
        done: if state == State::Merged { 5 } else { 2 * usize::from(started) },
        total: 5,
        port: started.then_some(4100 + phase as u16),
        branch: started.then(|| format!("lane/{lane}")),
        pane: started.then(|| format!("w{phase}:p1")),
        ahead: started.then_some(2),
        context: started.then_some(61_000),
        tokens: started.then_some(1_240_000),
        cost: started.then_some(1.5),
        ..RowStatus::default()
    };
    let (key, socket) = (format!("{lane} {phase}"), Some("herdr.sock".into()));
    Item { entry, key, socket, since: Some(phase as i64 * MINUTE), ..Item::default() }
}

pub fn overview(rows: Vec<Item>, longest_chain: &[usize]) -> Overview {
    let report = BoardStatus {
        board: "docs/plans/2027-01/board.md".into(),
        base: "main".into(),
        watched: true,
        rows: rows.iter().map(|item| item.entry.clone()).collect(),
        ..BoardStatus::default()
    };
    Overview { report, rows, longest_chain: longest_chain.into(), now: 30 * MINUTE }
}

pub fn shop() -> Overview {
    let question = "Should a refund restock the item, or only credit the customer?";
    let mut rows = vec![
        item("orders", 1, State::Merged, ""),
        item("orders", 2, State::Working, ""),
        item("orders", 4, State::Waiting, "waits for orders (P2)"),
        item("guide", 6, State::Waiting, "waits for orders (P4), refunds (P5)"),
        item("checkout", 3, State::Waiting, "needs approval: User: 日本語 mockups"),
        item("refunds", 5, State::Asking, question),
        item("search", 7, State::Waiting, "waits for orders (P2)"),
    ];
    let order =
        [(1, 1, &[][..]), (2, 2, &[1]), (3, 3, &[2, 5]), (4, 2, &[]), (5, 1, &[]), (6, 2, &[1])];
    for (row, step, after) in order {
        (rows[row].step, rows[row].after) = (Some(step), after.into());
    }
    (rows[1].entry.continues, rows[2].entry.continues) = (true, true);
    rows[1].entry.conflicts =
        vec![Conflict { lane: "refunds".into(), files: vec!["db.rs".into()] }];
    rows[4].approvals = vec!["User: 日本語 mockups".into()];
    for (row, next) in [(4, "herdlane approve mockups"), (5, "herdlane send refunds TEXT")] {
        (rows[row].entry.attention, rows[row].entry.next) = (true, Some(next.into()));
    }
    rows[5].said = Some(format!("The table\x1b[2J is done.\n\n{question}"));
    rows[5].open_boxes =
        ["Restock", "Mail the customer", "Test partial refunds"].map(Into::into).into();
    rows[5].changed = ["db.rs", "src/refunds.rs"].map(Into::into).into();
    overview(rows, &[1, 2, 3])
}

#[test]
fn the_table_at_several_widths() {
    for width in [Some(50), Some(80), Some(130), None] {
        let table = status(&shop().report, Style { width, colour: false });
        let name = width.map_or("table_in_a_pipe".into(), |width| format!("table_{width}"));
        insta::assert_snapshot!(name, table);
    }
}

#[test]
fn lines_break_at_spaces_by_the_columns_they_take() {
    assert_eq!(wrapped("run --no-gate\n\n  a\tb", 10), ["run", "--no-gate", "", "  a b"]);
    assert_eq!(wrapped("⚠️ a b", 5), ["⚠️ a", "b"]);
    assert_eq!(wrapped("⚠️日本🇩🇪語", 5), ["⚠️日", "本🇩🇪", "語"]);
}
