//! The little Markdown that the readers share: lines, fences, comments, headings and code spans.

use std::collections::HashMap;
use std::ops::Range;

use super::checkbox::split_blocker;
use crate::document::Source;

pub const BLANKS: [char; 2] = [' ', '\t'];

/// A line without its ending.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Counted from one.
    pub number: usize,
    pub start: usize,
    pub text: &'a str,
}

impl Line<'_> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

pub fn lines(source: &Source) -> Vec<Line<'_>> {
    let (mut lines, mut rest) = (Vec::new(), source.text.as_str());
    while !rest.is_empty() {
        let (text, after) = rest.split_at(rest.find(['\n', '\r']).unwrap_or(rest.len()));
        lines.push(Line { number: lines.len() + 1, start: source.text.len() - rest.len(), text });
        rest = after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or("");
    }
    lines
}

/// The indent and the rest, unless four spaces make the line indented code.
fn unindent(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start_matches(' ');
    Some((text.len() - rest.len(), rest)).filter(|&(indent, _)| indent < 4)
}

#[derive(Clone, Copy)]
pub struct Fence<'a> {
    indent: usize,
    /// The run of backticks or tildes.
    marks: &'a str,
    pub info: &'a str,
}

impl<'a> Fence<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        let (indent, rest) = unindent(text)?;
        let mark = rest.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let (marks, info) = rest.split_at(rest.len() - rest.trim_start_matches(mark).len());
        let inline_code = mark == '`' && info.contains('`');
        (marks.len() >= 3 && !inline_code).then(|| Self { indent, marks, info: info.trim() })
    }

    /// `plan` for a `rafa:plan` fence.
    pub fn kind(&self) -> Option<&'a str> {
        self.info.strip_prefix("rafa:")?.split(char::is_whitespace).next()
    }

    /// Whether the line that closes `inner` closes this fence too.
    pub fn ends_with(&self, inner: &Fence) -> bool {
        inner.marks.starts_with(self.marks)
    }

    fn closer(&self, line: &Line<'a>) -> Option<Fence<'a>> {
        Fence::read(line.text).filter(|other| other.info.is_empty() && self.ends_with(other))
    }

    /// Which of the lines after the fence closes it.
    fn close(&self, after: &[Line<'a>]) -> Option<usize> {
        let first = after.iter().position(|line| self.closer(line).is_some())?;
        if self.kind() != Some("report") {
            return Some(first);
        }
        // Agents quote commands in `feedback: |`. Such a fence is indented, and part of the YAML.
        let level = |line| self.closer(line).is_some_and(|other| other.indent <= self.indent);
        let is_last = || after[first + 1..].iter().all(|line| line.text.trim().is_empty());
        after.iter().position(level).or_else(|| is_last().then_some(first))
    }
}

/// A fenced block. One that is never closed reaches to the end of the document.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub fence: Fence<'a>,
    pub opening: Line<'a>,
    pub body: &'a [Line<'a>],
    pub closed: bool,
}

impl Block<'_> {
    /// The body, less the fence's indent.
    pub fn text(&self) -> String {
        let dedented = self.body.iter().map(|line| {
            let spaces = line.text.bytes().take(self.fence.indent).take_while(|&b| b == b' ');
            &line.text[spaces.count()..]
        });
        dedented.collect::<Vec<_>>().join("\n")
    }
}

pub enum Part<'a> {
    Line(Line<'a>),
    Block(Block<'a>),
    /// An HTML comment that starts a line. One that is never closed is ordinary text.
    Comment(&'a [Line<'a>]),
}

pub fn parts<'a>(mut lines: &'a [Line<'a>]) -> impl Iterator<Item = Part<'a>> {
    // A blocker comment ends only itself, or blocking a task could hide the tasks above it.
    let ends_comment = |line: &Line| split_blocker(line.text).0.contains("-->");
    let last_comment_end = lines.iter().rfind(|line| ends_comment(line)).map(|line| line.number);
    std::iter::from_fn(move || {
        let (&line, after) = lines.split_first()?;
        let (part, length) = if let Some(fence) = Fence::read(line.text) {
            let close = fence.close(after);
            let body = &after[..close.unwrap_or(after.len())];
            let block = Block { fence, opening: line, body, closed: close.is_some() };
            (Part::Block(block), lines.len().min(body.len() + 2))
        } else if unindent(split_blocker(line.text).0).is_some_and(|it| it.1.starts_with("<!--"))
            && Some(line.number) <= last_comment_end
            && let Some(end) = lines.iter().position(ends_comment)
        {
            (Part::Comment(&lines[..=end]), end + 1)
        } else {
            (Part::Line(line), 1)
        };
        lines = &lines[length..];
        Some(part)
    })
}

/// A heading's level and title.
pub fn heading(text: &str) -> Option<(usize, &str)> {
    let (_, rest) = unindent(text)?;
    let title = rest.trim_start_matches('#');
    let level = rest.len() - title.len();
    if !(1..=6).contains(&level) || !(title.is_empty() || title.starts_with(BLANKS)) {
        return None;
    }
    let unclosed = title.trim_end().trim_end_matches('#');
    Some((level, if unclosed.ends_with(BLANKS) { unclosed } else { title }.trim()))
}

/// What follows a list marker such as `- ` or `1. `.
pub fn after_bullet(text: &str) -> Option<&str> {
    let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits.len() < text.len() {
        after_digits.strip_prefix(['.', ')'])
    } else {
        text.strip_prefix(['-', '*', '+'])
    }?;
    // `-[ ]` is no list item to Markdown, but whoever typed it meant a task.
    Some(
        rest.strip_prefix(BLANKS)
            .or(rest.starts_with('[').then_some(rest))?
            .trim_start_matches(BLANKS),
    )
}

pub fn strip_prefix_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The code spans of a text in order, each with its backticks.
pub fn code_spans(text: &str) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (at, _) in text.match_indices('`') {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    let mut end_of_length = HashMap::new();
    let ends: Vec<_> =
        runs.iter().rev().map(|run| end_of_length.insert(run.len(), run.end)).collect();
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (run, end) in runs.iter().zip(ends.into_iter().rev()) {
        if spans.last().is_none_or(|span| span.end <= run.start) {
            spans.extend(end.map(|end| run.start..end));
        }
    }
    spans
}
