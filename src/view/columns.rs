//! The columns that the lane table and the dashboard share, and which of them give way.

use unicode_width::UnicodeWidthStr;

use crate::lane::{self, State};
use crate::report::status::RowStatus;
use crate::text;

struct Kind {
    title: &'static str,
    /// Columns with a higher number give way first; 0 never does.
    spare: u8,
    cell: fn(&RowStatus) -> String,
}

const KINDS: [Kind; 10] = [
    Kind {
        title: "LANE",
        spare: 0,
        cell: |row| if row.continues { format!("↳ {}", row.lane) } else { row.lane.clone() },
    },
    Kind {
        title: "PLAN",
        spare: 4,
        cell: |row| row.plan.rsplit('/').next().unwrap_or_default().trim_end_matches(".md").into(),
    },
    Kind { title: "PHASES", spare: 0, cell: |row| text::line(&lane::label(&row.phases), 16) },
    Kind { title: "STATE", spare: 0, cell: |row| row.state.to_string() },
    Kind { title: "DONE", spare: 1, cell: |row| format!("{}/{}", row.done, row.total) },
    Kind {
        title: "PORT",
        spare: 2,
        cell: |row| {
            row.port
                .filter(|_| row.is_live() || !row.continues)
                .map(|port| port.to_string())
                .unwrap_or_default()
        },
    },
    Kind { title: "MODEL", spare: 3, cell: |row| row.model.trim_start_matches("claude-").into() },
    Kind { title: "GIT", spare: 5, cell: git },
    Kind { title: "CONTEXT", spare: 6, cell: |row| row.context.map(tokens).unwrap_or_default() },
    Kind { title: "USED", spare: 7, cell: used },
];

pub fn git(row: &RowStatus) -> String {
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

pub fn tokens(count: u64) -> String {
    if count < 1_000_000 {
        format!("{}k", count.div_ceil(1000))
    } else {
        format!("{:.1}M", count as f64 / 1e6)
    }
}

pub fn used(row: &RowStatus) -> String {
    row.tokens.map(tokens).into_iter().chain(row.cost.map(dollars)).collect::<Vec<_>>().join(" ")
}

pub fn dollars(cost: f64) -> String {
    format!("${cost:.2}")
}

/// A line each for the coming conflicts, the undeclared writes, and the findings that do not hold the row.
pub fn warnings(row: &RowStatus) -> impl Iterator<Item = String> {
    let conflicts = row.conflicts.iter();
    let conflicts: Vec<_> =
        conflicts.map(|with| format!("{} ({})", with.lane, text::some(&with.files))).collect();
    let line = |lead, items: &[String]| {
        (!items.is_empty()).then(|| text::line(&format!("{lead} {}", text::some(items)), 200))
    };
    // What holds a row is in its reason.
    let is_named =
        |finding: &String| row.reason.as_ref().is_some_and(|reason| reason.contains(finding));
    let findings: Vec<_> =
        row.findings.iter().map(ToString::to_string).filter(|it| !is_named(it)).collect();
    [
        line("may conflict with", &conflicts),
        line("undeclared:", &row.undeclared),
        line("found:", &findings),
    ]
    .into_iter()
    .flatten()
}

/// What a row's colour says.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Broken,
    Asking,
    Moving,
    Resting,
    Done,
}

pub fn tone(row: &RowStatus) -> Tone {
    match row.state {
        State::Failed | State::NoAgent => Tone::Broken,
        _ if row.attention => Tone::Asking,
        State::Merged => Tone::Done,
        State::Starting | State::Working | State::Merging | State::InReview => Tone::Moving,
        _ => Tone::Resting,
    }
}

pub struct Column {
    pub title: &'static str,
    spare: u8,
    pub cells: Vec<String>,
    /// With the gap after it.
    pub width: usize,
}

impl Column {
    pub fn new(title: &'static str, spare: u8, cells: impl Iterator<Item = String>) -> Self {
        let cells: Vec<String> = cells.collect();
        let widest = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        Self { title, spare, width: widest.max(title.len()) + 2, cells }
    }
}

/// Without the plan where all rows have the same.
pub fn all<'a>(rows: impl Iterator<Item = &'a RowStatus> + Clone) -> Vec<Column> {
    let one_plan = rows.clone().zip(rows.clone().skip(1)).all(|(one, next)| one.plan == next.plan);
    let kinds = KINDS.iter().filter(|kind| kind.title != "PLAN" || !one_plan);
    let cells = |kind: &Kind| rows.clone().map(kind.cell).map(|cell| text::line(&cell, 34));
    kinds.map(|kind| Column::new(kind.title, kind.spare, cells(kind))).collect()
}

pub fn width(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.width).sum()
}

/// Drops the empty columns, and then takes out the least needed until the rest fits into `room`.
pub fn fit(columns: &mut Vec<Column>, room: usize) -> Vec<Column> {
    let mut taken = Vec::new();
    columns.retain(|column| column.spare == 0 || column.cells.iter().any(|cell| !cell.is_empty()));
    while let Some(spare @ 1..) = columns.iter().map(|column| column.spare).max()
        && width(columns) > room
    {
        taken.splice(..0, columns.extract_if(.., |column| column.spare == spare));
    }
    taken
}
