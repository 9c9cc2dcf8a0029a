//! The rows, as a list or as a tree.

use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::draw::{brief_span, cut};
use super::{Dashboard, Page, Place};
use crate::lane::{self, State};
use crate::text;
use crate::view::columns::{self, Column, warnings};

/// The room that the reason keeps before other columns give way.
const REASON: usize = 24;
/// For the marks of the chosen row and of one that needs a person.
const MARKS: usize = 3;

pub struct Sheet {
    columns: Vec<Column>,
    /// Those that gave way.
    folded: Vec<Column>,
    reasons: Vec<String>,
    /// What is left for the reasons.
    room: usize,
    width: usize,
}

impl Dashboard {
    pub(super) fn sheet(&self, width: usize) -> Sheet {
        let items = || self.places.iter().map(|place| &self.overview.rows[place.row]);
        let mut columns = columns::all(items().map(|item| &item.entry));
        let at = columns.iter().position(|column| column.title == "STATE").unwrap_or(0);
        if self.page == Page::Tree {
            let names = self.places.iter().zip(items()).map(|(place, item)| {
                let name = format!("{} {}", item.entry.lane, lane::label(&item.entry.phases));
                format!("{}{}", place.branches, text::line(&name, 24))
            });
            let steps = items().map(|item| item.step.map_or("held".into(), |it| it.to_string()));
            let state = columns.swap_remove(at);
            columns = vec![Column::new("ROW", 0, names), Column::new("STEP", 1, steps), state];
        } else {
            // Sorted by urgency, a `↳` would point at another lane's row.
            columns[0] =
                Column::new("LANE", 0, items().map(|item| text::line(&item.entry.lane, 34)));
            let since =
                items().map(|item| item.since.filter(|_| item.entry.state != State::Merged));
            let ages = since.map(|since| since.map(|since| brief_span(self.overview.now - since)));
            columns.insert(at + 1, Column::new("FOR", 1, ages.map(Option::unwrap_or_default)));
        }
        let reasons: Vec<String> = self.places.iter().map(|place| self.reason(place)).collect();
        let kept = reasons.iter().map(|reason| reason.width().min(REASON)).max().unwrap_or(0);
        let folded = columns::fit(&mut columns, width.saturating_sub(MARKS + kept));
        let room = width.saturating_sub(MARKS + columns::width(&columns));
        Sheet { columns, folded, reasons, room, width }
    }

    fn reason(&self, place: &Place) -> String {
        let rows = &self.overview.rows;
        let item = &rows[place.row];
        let parts: Vec<String> = if self.page == Page::Tree {
            let others = item.after.iter().filter(|&&other| Some(other) != place.parent);
            let others: Vec<_> = others.map(|&other| rows[other].name()).collect();
            let others =
                (!others.is_empty()).then(|| format!("also after {}", text::some(&others)));
            let approvals = item.approvals.iter().map(|name| format!("needs “{name}”"));
            let rival = item.yields_to.map(|other| format!("collides with {}", rows[other].name()));
            approvals.chain(rival).chain(others).collect()
        } else {
            item.entry.reason.iter().cloned().chain(warnings(&item.entry)).collect()
        };
        text::line(&parts.join("; "), 500)
    }

    /// What needs a person is never cut short for the sake of a column: it gets a line of its own.
    fn spills(&self, sheet: &Sheet, at: usize) -> bool {
        let entry = &self.overview.rows[self.places[at].row].entry;
        self.page == Page::List && entry.attention && sheet.reasons[at].width() > sheet.room
    }

    /// A live row keeps the columns that gave way, on a line of their own.
    fn folded(&self, sheet: &Sheet, at: usize) -> Option<String> {
        let entry = &self.overview.rows[self.places[at].row].entry;
        if self.page != Page::List || !entry.is_live() {
            return None;
        }
        let filled =
            sheet.folded.iter().filter(|it| it.title != "PLAN" && !it.cells[at].is_empty());
        let part = |column: &Column| match column.title {
            "MODEL" | "GIT" => column.cells[at].clone(),
            title => format!("{} {}", title.to_lowercase(), column.cells[at]),
        };
        filled.map(part).reduce(|all, part| format!("{all} · {part}"))
    }

    fn height_of(&self, sheet: &Sheet, at: usize) -> usize {
        1 + usize::from(self.spills(sheet, at)) + usize::from(self.folded(sheet, at).is_some())
    }

    /// With the titles.
    pub(super) fn lines_needed(&self, sheet: &Sheet) -> usize {
        1 + (0..self.places.len()).map(|at| self.height_of(sheet, at)).sum::<usize>()
    }

    /// The titles and as many rows as fit, the chosen one among them.
    pub(super) fn rows(&mut self, sheet: &Sheet, height: usize) -> Vec<Line<'static>> {
        self.height = height.saturating_sub(1);
        let (chosen, count) = (self.position(), self.places.len());
        // The first place from which on all up to `last` fit.
        let first_for = |last: usize| {
            let mut used = 0;
            let fitting = (0..count.min(last + 1)).rev().take_while(|&at| {
                used += self.height_of(sheet, at);
                used <= self.height
            });
            fitting.last().unwrap_or(last)
        };
        self.offset = self.offset.min(first_for(count)).clamp(first_for(chosen), chosen);

        let titles = sheet.columns.iter().map(|it| format!("{:1$}", it.title, it.width));
        let why = if sheet.reasons.iter().all(String::is_empty) { "" } else { "WHY" };
        let titles = format!("{:MARKS$}{}{why}", "", titles.collect::<String>());
        let rows = (self.offset..count).flat_map(|at| self.row(sheet, at, at == chosen));
        [Line::styled(titles, Modifier::DIM)].into_iter().chain(rows).take(height).collect()
    }

    fn row(&self, sheet: &Sheet, at: usize, chosen: bool) -> Vec<Line<'static>> {
        let entry = &self.overview.rows[self.places[at].row].entry;
        let paint = self.paint(columns::tone(entry));
        let urgent =
            if entry.attention { paint.add_modifier(Modifier::BOLD) } else { Style::new() };
        let marks = [if chosen { ">" } else { " " }, if entry.attention { "! " } else { "  " }];
        let mut spans = vec![Span::styled(marks.concat(), urgent)];
        for (index, column) in sheet.columns.iter().enumerate() {
            let cell = &column.cells[at];
            let style = match column.title {
                "STATE" => paint,
                _ if index == 0 => urgent,
                _ => Style::new(),
            };
            spans
                .push(Span::styled(cell.clone() + &" ".repeat(column.width - cell.width()), style));
        }
        let (reason, spills) = (&sheet.reasons[at], self.spills(sheet, at));
        let beside = if spills { String::new() } else { cut(reason, sheet.room) };
        spans.push(format!("{beside}{:1$}", "", sheet.room - beside.width()).into());
        let line = Line::from(spans);
        let line = match entry.state {
            _ if chosen => line.style(Modifier::REVERSED),
            State::Merged => line.style(Modifier::DIM),
            _ => line,
        };
        let below =
            |text: &str, style| Line::styled(cut(&format!("     {text}"), sheet.width), style);
        let folded = self.folded(sheet, at).map(|text| below(&text, Modifier::DIM.into()));
        [line].into_iter().chain(spills.then(|| below(reason, paint))).chain(folded).collect()
    }
}
