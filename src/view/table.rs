//! The lane table.

use comfy_table::{
    Attribute, Cell, Color, ColumnConstraint, ContentArrangement, Table, Width, presets,
};
use textwrap::WordSeparator::AsciiSpace;
use textwrap::core::Word;
use textwrap::wrap_algorithms::wrap_first_fit;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use super::columns::{self, Column, Tone, warnings};
use super::history::clock;
use crate::lane::State;
use crate::report::status::{BoardStatus, RowStatus};
use crate::text;

#[derive(Clone, Copy)]
pub struct Style {
    /// `None` where the output is not a terminal.
    pub width: Option<u16>,
    pub colour: bool,
}

/// The room that the reason keeps before other columns give way.
const REASON: usize = 28;

fn why(row: &RowStatus) -> String {
    let until = row.until.map(|until| format!("tried again at {}", clock(until, "%R")));
    let next = row.next.as_ref().map(|next| format!("→ {next}"));
    let report = row.report.as_ref().filter(|_| row.state == State::Held);
    let report =
        report.map(|report| format!("the lane says: {}", text::line(&text::tail(report, 4), 300)));
    let lines =
        row.reason.clone().into_iter().chain(report).chain(until).chain(next).chain(warnings(row));
    text::plain(&lines.collect::<Vec<_>>().join("\n")).replace('\t', " ")
}

fn colour(row: &RowStatus) -> Color {
    match columns::tone(row) {
        Tone::Broken => Color::Red,
        Tone::Asking => Color::Yellow,
        Tone::Moving => Color::Cyan,
        Tone::Resting => Color::Reset,
        Tone::Done => Color::Green,
    }
}

pub fn status(report: &BoardStatus, style: Style) -> String {
    let reasons: Vec<String> = report.rows.iter().map(why).collect();
    let lines = reasons.iter().flat_map(|reason| reason.lines());
    let reason_width = lines.map(|line| line.width().min(REASON)).max().unwrap_or(0);
    let room =
        style.width.map_or(usize::MAX, |room| usize::from(room).saturating_sub(reason_width));
    let mut columns = columns::all(report.rows.iter());
    columns::fit(&mut columns, room);

    let titles = columns.iter().map(|column| column.title);
    let mut table = frame(titles.chain((reason_width > 0).then_some("WHY")), style);
    for (index, (row, reason)) in report.rows.iter().zip(&reasons).enumerate() {
        let cell = |column: &Column| match Cell::new(&column.cells[index]) {
            cell if column.title == "STATE" => cell.fg(colour(row)),
            cell => cell,
        };
        let why = (reason_width > 0).then(|| Cell::new(reason));
        table.add_row(columns.iter().map(cell).chain(why));
    }
    if columns::width(&columns) <= room {
        table.set_constraints(
            columns
                .iter()
                .map(|column| ColumnConstraint::Absolute(Width::Fixed(column.width as u16))),
        );
    }

    let age = report.age.map(|age| {
        format!(
            "as the watcher saw it; worktrees read {} ago (--fresh reads them now)",
            text::span(age)
        )
    });
    let notices = report.notices.iter().cloned().chain(report.unwatched()).chain(age);
    let notices = notices.map(|notice| wrap(&notice, style.width));
    let lines = [heading(report, style), print(table, columns.len())].into_iter().chain(notices);
    lines.collect::<Vec<_>>().join("\n")
}

pub fn heading(report: &BoardStatus, style: Style) -> String {
    let merged = report.rows.iter().filter(|row| row.state == State::Merged).count();
    let BoardStatus { board, base, merge, rows, .. } = report;
    let heading =
        format!("{board}: {merged} of {} merged into {base} (merge: {merge})", rows.len());
    wrap(&heading, style.width)
}

fn frame<'a>(titles: impl Iterator<Item = &'a str>, style: Style) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).force_no_tty();
    if style.colour {
        table.enforce_styling();
    }
    if let Some(room) = style.width {
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(room);
    }
    let titles: Vec<_> =
        titles.map(|title| Cell::new(title).add_attribute(Attribute::Bold)).collect();
    if !titles.is_empty() {
        table.set_header(titles);
    }
    table
}

/// With a gap after each of the first `spaced` columns.
fn print(mut table: Table, spaced: usize) -> String {
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, if index < spaced { 2 } else { 0 }));
    }
    table.trim_fmt()
}

/// Any other table, in the same manner. Only its last column wraps.
pub fn grid(titles: &[&str], rows: impl Iterator<Item = Vec<String>>, style: Style) -> String {
    let mut table = frame(titles.iter().copied(), style);
    for row in rows {
        table.add_row(row.iter().map(|cell| text::plain(cell).replace('\t', " ")));
    }
    let spaced = table.column_count().saturating_sub(1);
    table.set_constraints(vec![ColumnConstraint::ContentWidth; spaced]);
    print(table, spaced)
}

pub fn wrap(line: &str, width: Option<u16>) -> String {
    width.map_or_else(|| text::plain(line), |width| wrapped(line, width.into()).join("\n"))
}

/// Breaks at spaces, and inside a word only if it is longer than a line.
pub fn wrapped(text: &str, width: usize) -> Vec<String> {
    let (mut lines, width) = (Vec::new(), width.max(2));
    for line in text::plain(text).replace('\t', " ").lines() {
        let words: Vec<_> =
            AsciiSpace.find_words(line).flat_map(|word| pieces(word, width)).collect();
        for words in wrap_first_fit(&words, &[width as f64]) {
            let line: String = words.iter().flat_map(|word| [word.word, word.whitespace]).collect();
            lines.push(line.trim_end().into());
        }
    }
    lines
}

/// textwrap measures and breaks by character, so it takes ⚠️ for one column and splits flags.
fn pieces(mut rest: Word, width: usize) -> Vec<Word> {
    let mut pieces = Vec::new();
    loop {
        let (word, width) = rest.word.unicode_truncate(width);
        if word.is_empty() || word == rest.word {
            pieces.push(Word { width: rest.word.width(), ..rest });
            return pieces;
        }
        pieces.push(Word { word, width, whitespace: "", ..rest });
        rest.word = &rest.word[word.len()..];
    }
}
