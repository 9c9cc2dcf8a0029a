//! The lane table.

use comfy_table::{
    Attribute, Cell, Color, ColumnConstraint, ContentArrangement, Table, Width, presets,
};

use super::history::clock;
use crate::lane::{self, State};
use crate::ops::report::{Entry, Report};
use crate::text;

#[derive(Clone, Copy)]
pub struct Style {
    /// `None` where the output is not a terminal.
    pub width: Option<u16>,
    pub colour: bool,
}

/// The room that the reason keeps before other columns give way.
const REASON: usize = 28;

struct Column {
    title: &'static str,
    /// Columns with a higher number give way first; 0 never does.
    spare: u8,
    cell: fn(&Entry) -> String,
}

const COLUMNS: [Column; 10] = [
    Column {
        title: "LANE",
        spare: 0,
        cell: |row| if row.continues { format!("↳ {}", row.lane) } else { row.lane.clone() },
    },
    Column {
        title: "PLAN",
        spare: 4,
        cell: |row| row.plan.rsplit('/').next().unwrap_or_default().trim_end_matches(".md").into(),
    },
    Column { title: "PHASES", spare: 0, cell: |row| text::line(&lane::label(&row.phases), 16) },
    Column { title: "STATE", spare: 0, cell: |row| row.state.to_string() },
    Column { title: "DONE", spare: 1, cell: |row| format!("{}/{}", row.done, row.total) },
    Column {
        title: "PORT",
        spare: 2,
        cell: |row| {
            row.port.filter(|_| !row.continues).map(|port| port.to_string()).unwrap_or_default()
        },
    },
    Column { title: "MODEL", spare: 3, cell: |row| row.model.trim_start_matches("claude-").into() },
    Column { title: "GIT", spare: 5, cell: git },
    Column { title: "CONTEXT", spare: 6, cell: |row| row.context.map(tokens).unwrap_or_default() },
    Column { title: "USED", spare: 7, cell: used },
];

fn git(row: &Entry) -> String {
    let count = |sign, count: Option<usize>| {
        count.filter(|&count| count > 0).map(|count| format!("{sign}{count}"))
    };
    [
        count('↑', row.ahead),
        count('↓', row.behind),
        row.dirty.filter(|&dirty| dirty).map(|_| "dirty".into()),
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<_>>()
    .join(" ")
}

fn tokens(count: u64) -> String {
    if count < 1_000_000 {
        format!("{}k", count.div_ceil(1000))
    } else {
        format!("{:.1}M", count as f64 / 1e6)
    }
}

fn used(row: &Entry) -> String {
    row.tokens
        .map(tokens)
        .into_iter()
        .chain(row.cost.map(|cost| format!("${cost:.2}")))
        .collect::<Vec<_>>()
        .join(" ")
}

fn why(row: &Entry) -> String {
    let until = row.until.map(|until| format!("tried again at {}", clock(until, "%R")));
    let next = row.next.as_ref().map(|next| format!("→ {next}"));
    let lines = row.reason.clone().into_iter().chain(until).chain(next).chain(warnings(row));
    text::plain(&lines.collect::<Vec<_>>().join("\n")).replace('\t', " ")
}

/// A line for the coming conflicts, and one for the undeclared writes.
fn warnings(row: &Entry) -> impl Iterator<Item = String> {
    let conflicts = row.conflicts.iter();
    let conflicts: Vec<_> =
        conflicts.map(|with| format!("{} ({})", with.lane, text::some(&with.files))).collect();
    let line = |lead, items: &[String]| {
        (!items.is_empty()).then(|| text::line(&format!("{lead} {}", text::some(items)), 200))
    };
    [line("may conflict with", &conflicts), line("undeclared:", &row.undeclared)]
        .into_iter()
        .flatten()
}

fn colour(row: &Entry) -> Color {
    match row.state {
        State::Failed | State::NoAgent => Color::Red,
        _ if row.attention => Color::Yellow,
        State::Merged => Color::Green,
        State::Starting | State::Working | State::Merging | State::InReview => Color::Cyan,
        _ => Color::Reset,
    }
}

pub fn status(report: &Report, style: Style) -> String {
    let one_plan = report.rows.windows(2).all(|pair| pair[0].plan == pair[1].plan);
    let cells = |column: &Column| {
        report.rows.iter().map(|row| text::line(&(column.cell)(row), 34)).collect::<Vec<_>>()
    };
    let mut columns: Vec<(&Column, Vec<String>)> = COLUMNS
        .iter()
        .filter(|column| column.title != "PLAN" || !one_plan)
        .map(|column| (column, cells(column)))
        .collect();
    columns
        .retain(|(column, cells)| column.spare == 0 || cells.iter().any(|cell| !cell.is_empty()));
    let reasons: Vec<String> = report.rows.iter().map(why).collect();
    let reason_width = reasons
        .iter()
        .flat_map(|reason| reason.lines())
        .map(|line| line.chars().count().min(REASON))
        .max()
        .unwrap_or(0);
    let width = |(column, cells): &(&Column, Vec<String>)| {
        cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0).max(column.title.len()) + 2
    };
    while style
        .width
        .is_some_and(|room| columns.iter().map(width).sum::<usize>() + reason_width > room.into())
    {
        let Some(spare) =
            columns.iter().map(|(column, _)| column.spare).max().filter(|&spare| spare > 0)
        else {
            break;
        };
        columns.retain(|(column, _)| column.spare != spare);
    }

    let mut table = Table::new();
    table.load_style(presets::NOTHING).force_no_tty();
    if style.colour {
        table.enforce_styling();
    }
    if let Some(room) = style.width {
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(room);
    }
    let titles =
        columns.iter().map(|(column, _)| column.title).chain((reason_width > 0).then_some("WHY"));
    table.set_header(titles.map(|title| Cell::new(title).add_attribute(Attribute::Bold)));
    for (index, (row, reason)) in report.rows.iter().zip(&reasons).enumerate() {
        let cell = |(column, cells): &(&Column, Vec<String>)| {
            if column.title == "STATE" {
                Cell::new(&cells[index]).fg(colour(row))
            } else {
                Cell::new(&cells[index])
            }
        };
        table
            .add_row(columns.iter().map(cell).chain((reason_width > 0).then(|| Cell::new(reason))));
    }
    let fits = style
        .width
        .is_none_or(|room| columns.iter().map(width).sum::<usize>() + reason_width <= room.into());
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, if index < columns.len() { 2 } else { 0 }));
        if let Some(known) = columns.get(index).filter(|_| fits) {
            column.set_constraint(ColumnConstraint::Absolute(Width::Fixed(width(known) as u16)));
        }
    }

    let merged = report.rows.iter().filter(|row| row.state == State::Merged).count();
    let heading = format!(
        "{}: {merged} of {} merged into {} (merge: {})",
        report.board,
        report.rows.len(),
        report.base,
        report.merge
    );
    let unwatched = (!report.watched && !report.all_merged())
        .then(|| "no watcher runs; `herdlane run` starts one".to_string());
    let wrap = |line: String| wrap(&text::plain(&line), style.width);
    [wrap(heading), table.trim_fmt()]
        .into_iter()
        .chain(report.notices.iter().cloned().chain(unwatched).map(wrap))
        .collect::<Vec<_>>()
        .join("\n")
}

fn wrap(line: &str, width: Option<u16>) -> String {
    let Some(width) = width else { return line.into() };
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .force_no_tty()
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(width)
        .add_row([line]);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 0)));
    table.trim_fmt()
}
