//! The screen from top to bottom: the tally, the rows, the chosen row, and what the keys do.

use ratatui::Frame;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span, Text};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use super::{Dashboard, Mode, Page, details, offers};
use crate::lane::{State, Time};
use crate::text;
use crate::view::columns::{Tone, dollars, tone};
use crate::view::order::longest_chain;
use crate::view::table::wrapped;

/// The lines that the chosen row keeps under a long list.
const DETAILS: usize = 7;

/// To at most `width` columns of the terminal.
pub fn cut(line: &str, width: usize) -> String {
    let line = text::plain(line).replace(['\n', '\t'], " ");
    match width {
        _ if line.width() <= width => line,
        0 => String::new(),
        _ => format!("{}…", line.unicode_truncate(width - 1).0),
    }
}

pub fn brief_span(milliseconds: Time) -> String {
    match milliseconds.max(0) / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..6000 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h{:02}", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}

impl Dashboard {
    pub fn draw(&mut self, frame: &mut Frame) {
        let (width, height) = (frame.area().width.into(), usize::from(frame.area().height));
        let (mut lines, foot) = (self.head(width), self.foot(width));
        let room = height.saturating_sub(lines.len() + foot.len());
        lines.extend(self.body(width, room));
        lines.resize(height.saturating_sub(foot.len()), Line::default());
        if let (Mode::Writing { .. }, Some(prompt)) = (&self.mode, foot.first()) {
            frame.set_cursor_position((prompt.width() as u16, lines.len() as u16));
        }
        lines.extend(foot);
        frame.render_widget(Text::from(lines), frame.area());
    }

    pub(super) fn paint(&self, tone: Tone) -> Style {
        match tone {
            Tone::Broken if self.colour => Color::Red.into(),
            Tone::Asking if self.colour => Color::Yellow.into(),
            Tone::Moving if self.colour => Color::Cyan.into(),
            Tone::Done if self.colour => Color::Green.into(),
            _ => Style::new(),
        }
    }

    fn head(&self, width: usize) -> Vec<Line<'static>> {
        let report = &self.overview.report;
        let needy = report.rows.iter().filter(|row| row.attention).count();
        let urgent = match needy {
            0 => Span::styled("nothing needs you", self.paint(Tone::Done)),
            _ => Span::styled(
                format!("{needy} {} you", if needy == 1 { "needs" } else { "need" }),
                self.paint(Tone::Asking).add_modifier(Modifier::BOLD),
            ),
        };
        let calm = || report.rows.iter().filter(|row| !row.attention);
        let moving = calm().filter(|row| tone(row) == Tone::Moving).count();
        let merged = report.rows.iter().filter(|row| row.state == State::Merged).count();
        let cost = report.rows.iter().filter_map(|row| row.cost).reduce(|sum, cost| sum + cost);
        let cost = cost.map(|cost| format!(" · {}", dollars(cost))).unwrap_or_default();
        let tally = format!(" · {moving} at work · {merged} of {} merged{cost}", report.rows.len());
        let room = width.saturating_sub(urgent.width() + tally.width() + 2);
        let board = if report.board.width() > room { "" } else { &report.board };
        let board = Span::styled(format!("  {:>room$}", cut(board, room)), Modifier::DIM);

        let notices = self.trouble.iter().chain(&report.notices).cloned();
        let notices = (notices.take(3).chain(report.unwatched()))
            .map(|notice| Line::styled(cut(&notice, width), self.paint(Tone::Broken)));
        let chain = longest_chain(&self.overview).filter(|_| self.page == Page::Tree);
        let chain = chain.map(|chain| cut(&chain, width).into());
        [vec![urgent, tally.into(), board].into()].into_iter().chain(notices).chain(chain).collect()
    }

    fn body(&mut self, width: usize, height: usize) -> Vec<Line<'static>> {
        let Some(item) = self.item().cloned() else { return Vec::new() };
        let age = item.since.map(|since| format!(" for {}", brief_span(self.overview.now - since)));
        let title = format!("── {}: {}{} ", item.name(), item.entry.state, age.unwrap_or_default());
        let place = format!(" row {} of {} ──", self.position() + 1, self.places.len());
        let rule = "─".repeat(width.saturating_sub(title.width() + place.width()));
        let rule = Line::styled(cut(&[title, rule, place].concat(), width), Modifier::BOLD);

        if let Page::Details(scroll) = &mut self.page {
            let details = details::lines(&item, width, None);
            self.height = height.saturating_sub(1);
            *scroll = details.len().saturating_sub(self.height).min(*scroll);
            return [rule].into_iter().chain(details.into_iter().skip(*scroll)).collect();
        }
        if let Page::Diff(scroll) = &mut self.page {
            *scroll = self.diff.len().saturating_sub(1).min(*scroll);
            let scroll = *scroll;
            return [rule]
                .into_iter()
                .chain(self.diff_lines(scroll, width, height.saturating_sub(1)))
                .collect();
        }
        let sheet = self.sheet(width);
        let listed = self.lines_needed(&sheet).min(height - (DETAILS + 1).min(height / 2));
        let mut lines = self.rows(&sheet, listed);
        lines.resize(listed, Line::default());
        lines.push(rule);
        lines.extend(details::lines(&item, width, Some(height.saturating_sub(listed + 1))));
        lines
    }

    /// Long lines wrap, so a page holds as many as there is room for.
    fn diff_lines(&mut self, scroll: usize, width: usize, height: usize) -> Vec<Line<'static>> {
        let (mut lines, mut whole) = (Vec::new(), 0);
        for line in self.diff.iter().skip(scroll).take(height) {
            let style = self.paint(match line.chars().next() {
                Some('+') => Tone::Done,
                Some('-') => Tone::Broken,
                Some('@') => Tone::Moving,
                _ => Tone::Resting,
            });
            let pieces = wrapped(&format!("{}\n", line.replace('\t', "    ")), width);
            lines.extend(pieces.into_iter().map(|piece| Line::styled(piece, style)));
            whole += usize::from(lines.len() <= height);
        }
        self.height = whole;
        lines
    }

    fn foot(&self, width: usize) -> Vec<Line<'static>> {
        let (mut lines, mut keys) = (Vec::new(), Vec::new());
        if let Mode::Writing { verb, lane } = &self.mode {
            let draft = self.drafts.get(lane).map_or("", String::as_str).replace(['\n', '\t'], " ");
            let lead = format!("{} {lane}: ", super::lead(verb));
            let (end, _) = draft.unicode_truncate_start(width.saturating_sub(lead.len() + 1));
            lines.push(vec![Span::styled(lead, Modifier::BOLD), end.to_owned().into()].into());
        }
        if let Some(outcome) = &self.outcome {
            let (said, tone) = match outcome {
                Ok(said) => (said.clone(), Tone::Done),
                Err(error) => (error.to_string(), Tone::Broken),
            };
            let said = wrapped(&text::line(&said, width * 4), width).into_iter();
            lines.extend(said.map(|line| Line::styled(line, self.paint(tone))));
        }
        let running = self.running.iter().map(|command| format!("running: {} …", command.name));
        lines.extend(running.map(|line| Line::styled(cut(&line, width), self.paint(Tone::Moving))));
        match &self.mode {
            Mode::Writing { verb, .. } => {
                keys.extend([("enter", *verb), ("esc", "later"), ("ctrl-u", "erase")])
            }
            Mode::Confirming(command) => {
                lines.push(Line::styled(cut(&format!("{}?", command.name), width), Modifier::BOLD));
                keys.extend([("y", "yes"), ("n", "no")]);
            }
            Mode::Browsing => {
                keys.extend(self.item().into_iter().flat_map(offers));
                let needy = self.overview.report.rows.iter().any(|row| row.attention);
                keys.extend(needy.then_some(("n", "next")));
                keys.push(("g", if self.page == Page::Tree { "list" } else { "graph" }));
                keys.extend(matches!(self.page, Page::Diff(_)).then_some(("esc", "list")));
                let detailed = matches!(self.page, Page::Details(_));
                keys.extend([("d", if detailed { "list" } else { "details" }), ("q", "quit")]);
            }
        }
        let mut line = Line::default();
        for (key, does) in keys {
            if line.width() + key.len() + 1 + does.len() > width {
                lines.push(std::mem::take(&mut line));
            }
            line.push_span(Span::styled(key, Modifier::BOLD));
            line.push_span(Span::styled(format!(" {does}  "), Modifier::DIM));
        }
        lines.push(line);
        lines
    }
}
