//! One box: a `- [ ]` line or a row of the closing table, and the arrow that moves it.

use std::ops::Range;

use crate::document::markdown::{Line, Markdown};
use crate::document::words::{is_dash, is_one_of, single_spaced};
use crate::document::{Headings, PhaseId, Source};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkbox {
    pub line: usize,
    /// Its line, trimmed.
    pub span: Range<usize>,
    /// What stands between the brackets or, `in_table`, the `⬜` or `✅`.
    pub mark: Range<usize>,
    /// Without the arrow.
    pub text: String,
    pub ticked: bool,
    /// Always another phase of the plan.
    pub moved_to: Option<PhaseId>,
    /// An arrow to a phase that is not at the line's end, and so moves nothing.
    pub stray_arrow: bool,
    pub in_gate: bool,
    pub in_table: bool,
    pub in_documentation: bool,
    /// The arrow and the spaces before it; empty, where one would go, if there is none.
    pub arrow: Range<usize>,
    /// Where `text` ends.
    pub text_end: usize,
    /// The mark is neither open nor a tick, as in `[~]`; the box counts as open.
    pub odd_mark: bool,
}

const TICKS: [&str; 6] = ["x", "✅", "✔", "✓", "☑", "☒"];
const OPEN: [&str; 5] = ["", "⬜", "☐", "◻", "🔲"];
/// Longest first, where one ends in another.
const ARROWS: [&str; 9] = ["-->", "->", "–>", "—>", "→", "⟶", "⇒", "➜", "➡"];
const EMOJI_STYLE: char = '\u{fe0f}';

pub struct BoxReader<'a> {
    pub source: &'a Source,
    pub markdown: &'a Markdown,
    pub headings: &'a Headings,
}

impl BoxReader<'_> {
    /// The box of a list item such as `- [ ] text`.
    pub fn item(&self, line: &Line) -> Option<Checkbox> {
        let (mark, rest) = after_bullets(line.text)?.strip_prefix('[')?.split_once(']')?;
        let mut checkbox = self.marked(line, mark);
        let sign = mark.trim().chars().count() == 1 && !mark.contains(char::is_alphanumeric);
        let is_link = rest.starts_with(['(', '[']) && !mark.trim().is_empty();
        if is_link
            || (checkbox.odd_mark && !sign && !is_one_of(mark, &["blocked", "wip", "todo", "o"]))
        {
            return None;
        }
        self.set_text(&mut checkbox, rest);
        Some(checkbox)
    }

    /// The box of a table row. `status` is the column of that name, if the table has one.
    pub fn row(
        &self,
        line: &Line,
        cells: &[Range<usize>],
        status: Option<usize>,
    ) -> Option<Checkbox> {
        let cell = |at: usize| &self.markdown.text[cells[at].clone()];
        let status = status.filter(|&at| at < cells.len());
        let marked = status
            .into_iter()
            .chain((0..cells.len()).rev())
            .find_map(|at| Some((at, symbol(cell(at))?)));
        let marked = marked.filter(|(at, _)| status.is_none_or(|status| status == *at));
        let at = marked.map(|(at, _)| at).or(status)?;
        let (before_arrow, target) = self.split_arrow(cell(at));
        let mut checkbox = self.marked(line, marked.map_or(before_arrow, |(_, mark)| mark));
        checkbox.in_table = !self.markdown.text[..checkbox.mark.start].ends_with('[');

        let others = || (0..cells.len()).filter(|&other| other != at);
        let is_number = |text: &str| {
            text.chars().all(|c| c.is_ascii_digit() || c == '.') || PhaseId::parse(text).is_some()
        };
        let task = others()
            .find(|&task| !is_number(self.split_arrow(cell(task)).0))
            .or_else(|| others().next())?;
        self.set_text(&mut checkbox, cell(task));
        if checkbox.moved_to.is_none() {
            checkbox.arrow = self.markdown.span_of(&cell(at)[before_arrow.len()..]);
            checkbox.stray_arrow = target.is_none() && self.has_arrow(line.text);
            checkbox.moved_to = target;
        }
        Some(checkbox)
    }

    fn marked(&self, line: &Line, mark: &str) -> Checkbox {
        let sign = mark.trim().trim_end_matches(EMOJI_STYLE);
        let ticked = is_one_of(sign, &TICKS);
        Checkbox {
            line: self.source.line_of(line.span.start),
            span: line.span.clone(),
            mark: self.markdown.span_of(mark),
            ticked,
            odd_mark: !ticked && !OPEN.contains(&sign),
            ..Checkbox::default()
        }
    }

    fn set_text(&self, checkbox: &mut Checkbox, typed: &str) {
        let (text, target) = self.split_arrow(typed);
        checkbox.text = single_spaced(text);
        checkbox.arrow = self.markdown.span_of(&typed[text.len()..]);
        checkbox.text_end = checkbox.arrow.start;
        checkbox.stray_arrow = target.is_none() && self.has_arrow(text);
        checkbox.moved_to = target;
    }

    /// The text before the arrows that end it, and the phase that the last one names.
    fn split_arrow<'t>(&self, mut text: &'t str) -> (&'t str, Option<PhaseId>) {
        let mut target = None;
        while let Some((before, id)) = self.final_arrow(text) {
            text = before;
            target = target.or(Some(id));
        }
        (text, target)
    }

    fn final_arrow<'t>(&self, text: &'t str) -> Option<(&'t str, PhaseId)> {
        let (before, after) = arrows(text).next()?;
        let (id, tail) = self.target(after)?;
        if !tail.chars().all(|c| "*_`).".contains(c)) {
            return None;
        }
        // Marks around the arrow go with it. In `(see → P3)`, the arrow only ends a remark.
        let opens =
            |c| matches!(c, '*' | '_' | '`') && tail.contains(c) || c == '(' && tail.contains(')');
        let (before, arrow) = text.split_at(before.trim_end_matches(opens).len());
        let whole = arrow.matches('`').count().is_multiple_of(2)
            && arrow.contains('(') == arrow.contains(')');
        whole.then(|| (before.trim_end(), id))
    }

    fn target<'t>(&self, after_arrow: &'t str) -> Option<(PhaseId, &'t str)> {
        let mark = |c: char| c.is_whitespace() || matches!(c, '*' | '_' | '`' | EMOJI_STYLE);
        PhaseId::take_named(after_arrow.trim_start_matches(mark), self.headings.phase.as_deref())
    }

    /// Whether an arrow to a phase stands anywhere outside code.
    pub fn has_arrow(&self, text: &str) -> bool {
        text.split('`').step_by(2).flat_map(arrows).any(|(_, after)| self.target(after).is_some())
    }
}

/// What stands before and after each arrow, from the last to the first.
fn arrows(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.rmatch_indices(['>', '→', '⟶', '⇒', '➜', '➡']).filter_map(|(at, head)| {
        let (through, after) = text.split_at(at + head.len());
        Some((ARROWS.iter().find_map(|arrow| through.strip_suffix(arrow))?, after))
    })
}

/// What follows a line's bullets or numbers, if it has any.
pub fn after_bullets(line: &str) -> Option<&str> {
    let mut rest = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace());
    let mut found = None;
    loop {
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let next = if after_digits.len() < rest.len() {
            after_digits.strip_prefix(['.', ')'])
        } else {
            rest.strip_prefix(|c| is_dash(c) || matches!(c, '*' | '+' | '•'))
        };
        let Some(next) = next else { return found };
        rest = next.trim_start();
        found = Some(rest);
    }
}

/// The mark that a status cell starts with.
fn symbol(cell: &str) -> Option<&str> {
    let cell = cell.trim_start_matches(['*', '`']);
    if let Some((mark, _)) = cell.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        return is_one_of(mark, &[" ", "x"]).then_some(mark);
    }
    let rest = TICKS[1..].iter().chain(&OPEN[1..]).find_map(|sign| cell.strip_prefix(sign))?;
    Some(&cell[..cell.len() - rest.trim_start_matches(EMOJI_STYLE).len()])
}
