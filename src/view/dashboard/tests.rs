use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::*;
use crate::error::Error;
use crate::view::tests::{item, overview, shop};

fn screen(dashboard: &mut Dashboard, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| dashboard.draw(frame)).unwrap();
    let lines = terminal.backend().to_string();
    let lines = lines.lines().map(|line| line.split('"').nth(1).unwrap_or_default().trim_end());
    lines.collect::<Vec<_>>().join("\n")
}

fn press(dashboard: &mut Dashboard, keys: &str) -> Vec<Request> {
    let code = |key| if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) };
    keys.chars().filter_map(|key| dashboard.press(code(key).into())).collect()
}

/// One chain of 200 rows, of which the 150th asks.
fn long() -> Overview {
    let row = |row: usize| {
        let mut item = item(&format!("lane{row}"), row + 1, State::Waiting, "waits");
        item.entry.attention = row == 149;
        Item { step: Some(row + 1), after: row.checked_sub(1).into_iter().collect(), ..item }
    };
    overview((0..200).map(row).collect(), &Vec::from_iter(0..200))
}

#[test]
fn every_page_at_several_widths() {
    let mut dashboard = Dashboard::new(shop(), false);
    for width in [50, 80, 130] {
        insta::assert_snapshot!(format!("list_{width}"), screen(&mut dashboard, width, 24));
    }
    press(&mut dashboard, "g");
    insta::assert_snapshot!("tree_80", screen(&mut dashboard, 80, 18));
    press(&mut dashboard, "d");
    insta::assert_snapshot!("details_80", screen(&mut dashboard, 80, 18));
}

#[test]
fn of_200_rows_the_urgent_one_is_first_and_the_chosen_one_is_seen() {
    let mut dashboard = Dashboard::new(long(), false);
    insta::assert_snapshot!("long_list", screen(&mut dashboard, 80, 24));
    dashboard.press(KeyCode::End.into());
    assert!(screen(&mut dashboard, 80, 24).contains(">  lane199"));
    press(&mut dashboard, "ng");
    insta::assert_snapshot!("long_tree", screen(&mut dashboard, 80, 24));
}

#[test]
fn no_size_is_too_small_and_no_board_too_empty() {
    for (board, rows) in [(shop(), "1 of 7"), (overview(Vec::new(), &[]), "0 of 0")] {
        for keys in ["", "g", "d", "sa long message", "x", "jjn"] {
            let mut dashboard = Dashboard::new(board.clone(), true);
            press(&mut dashboard, keys);
            for (width, height) in [(1, 0), (1, 1), (2, 30), (9, 5), (80, 1), (80, 3), (25, 7)] {
                screen(&mut dashboard, width, height);
            }
            assert!(screen(&mut dashboard, 80, 24).contains(rows));
        }
    }
}

#[test]
fn a_confirmation_holds_its_row_while_the_list_moves() {
    let mut dashboard = Dashboard::new(shop(), false);
    assert_eq!(press(&mut dashboard, "xnnnx"), []);
    dashboard.see(Ok(long()));
    let [Request::Run(command)] = &press(&mut dashboard, "y")[..] else { panic!() };
    assert_eq!(command.args, ["stop", "refunds"]);
}

#[test]
fn a_message_is_kept_until_it_is_delivered() {
    let mut dashboard = Dashboard::new(shop(), false);
    dashboard.paste("xy");
    press(&mut dashboard, "s--no ");
    dashboard.paste("one\r\ntwo\x1b");
    let sent = press(&mut dashboard, "\n");
    let [Request::Run(command)] = &sent[..] else { panic!() };
    assert_eq!(command.args, ["send", "--", "refunds", "--no one\ntwo"]);
    dashboard.ended(command, Err(Error::new("a dialog is open")));
    assert_eq!(press(&mut dashboard, "s\n"), sent);
    dashboard.ended(command, Ok("delivered".into()));
    assert_eq!(press(&mut dashboard, "s\n"), []);
}

#[test]
fn a_failed_look_leaves_the_last_one_and_says_so() {
    let mut dashboard = Dashboard::new(shop(), false);
    dashboard.see(Err(Error::new("there is no board")));
    let screen = screen(&mut dashboard, 80, 24);
    assert!(screen.contains("not up to date: there is no board") && screen.contains("refunds"));
}

#[test]
fn a_cut_keeps_whole_letters_within_the_width() {
    assert_eq!([0, 1, 4, 6].map(|width| draw::cut("日本語", width)), ["", "…", "日…", "日本語"]);
    assert_eq!(draw::cut("🇩🇪🇫🇷🇮🇹", 4), "🇩🇪…");
    assert_eq!(draw::cut("سلام سلام", 5), "سلام…");
}
