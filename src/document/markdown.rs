//! A Markdown file as lines of a few kinds, with code fences and comments blanked out.
//!
//! pulldown-cmark finds fences, comments, headings and links. Table rows and boxes are read from
//! the lines, because it drops cells, rows and boxes that are typed slightly wrong.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::words::is_dash;
use super::{Problem, Source};

pub struct Markdown {
    /// The source's text at the same offsets, with spaces in place of what is hidden.
    pub text: String,
    /// Where each link starts, and its target.
    links: Vec<(usize, String)>,
    /// Where each underlined heading starts, and its level.
    underlined: Vec<(usize, usize)>,
    /// Fences and comments that never close, and so hide what follows.
    pub problems: Vec<Problem>,
}

pub struct Line<'a> {
    /// Without the spaces around it.
    pub span: Range<usize>,
    pub text: &'a str,
    pub kind: Kind<'a>,
    /// Whether the line before is blank or hidden.
    pub after_gap: bool,
}

pub enum Kind<'a> {
    Heading {
        level: usize,
        title: &'a str,
        underlined: bool,
    },
    /// `ruled`: a `| --- |` line follows, which makes it a table's header.
    Row {
        cells: Vec<Range<usize>>,
        ruled: bool,
    },
    Text,
}

impl Markdown {
    pub fn new(source: &Source) -> Self {
        let text = with_line_feeds(&source.text);
        let (mut links, mut underlined, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        let mut hidden: Vec<Range<usize>> = Vec::new();
        let mut unclosed = |span: &Range<usize>, what: &str, closer: &str| {
            let content =
                |line: &str| line.trim_start().starts_with(['#', '|']) || line.contains("[ ]");
            if text[span.clone()].lines().skip(1).any(content) {
                let message = format!(
                    "this {what} never closes and hides what follows; end it with {closer}"
                );
                problems.push(source.error(span.start..span.start, "unclosed", message));
            }
        };
        for (event, span) in Parser::new_ext(&text, Options::ENABLE_TABLES).into_offset_iter() {
            let mut from = hidden.last().map_or(0, |last| last.end);
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if span.start >= from => {
                    let block = text[span.clone()].trim();
                    let fence = &block[..block.len() - block.trim_start_matches(['`', '~']).len()];
                    let last = block.rsplit_once('\n').map_or("", |(_, last)| last);
                    if !last.trim_start_matches([' ', '\t', '>']).starts_with(fence) {
                        unclosed(&span, "code block", fence);
                    }
                    hidden.push(span);
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    from = from.max(span.start);
                    while let Some(at) = text.get(from..span.end).and_then(|html| html.find("<!--"))
                    {
                        let start = from + at;
                        let end = text[start + 2..].find("-->").map(|at| start + at + 5);
                        from = end.unwrap_or(text.len());
                        if end.is_none() {
                            unclosed(&(start..from), "comment", "-->");
                        }
                        hidden.push(start..from);
                    }
                }
                Event::Start(Tag::Link { dest_url, .. }) if span.start >= from => {
                    links.push((span.start, dest_url.into_string()));
                }
                Event::Start(Tag::Heading { level, .. })
                    if !text[span.start..].starts_with('#') =>
                {
                    underlined.push((span.start, level as usize));
                }
                _ => {}
            }
        }
        Self { text: blanked(text, &hidden), links, underlined, problems }
    }

    /// The targets of the links in a span.
    pub fn links(&self, span: &Range<usize>) -> impl Iterator<Item = &str> {
        let from = |offset| self.links.partition_point(|(start, _)| *start < offset);
        self.links[from(span.start)..from(span.end)].iter().map(|(_, target)| target.as_str())
    }

    /// Every line that holds something, except the rules of tables and headings.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut lines = self.text.split('\n').map(str::trim).peekable();
        let mut after_gap = true;
        std::iter::from_fn(move || {
            loop {
                let text = lines.next()?;
                if text.is_empty() || is_rule(text) {
                    after_gap |= !text.contains('|');
                    continue;
                }
                let ruled = lines.peek().is_some_and(|next| next.contains('|') && is_rule(next));
                let span = self.span_of(text);
                let kind = self.kind(text, ruled);
                return Some(Line { span, text, kind, after_gap: std::mem::take(&mut after_gap) });
            }
        })
    }

    /// Where a slice of `self.text` lies in it.
    pub fn span_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }

    fn kind<'a>(&self, text: &'a str, ruled: bool) -> Kind<'a> {
        let title = text.trim_start_matches('#');
        let level = text.len() - title.len();
        let before = &self.text[..self.span_of(text).start];
        let is_code = before.ends_with("    ") || before.ends_with('\t');
        // `##Lanes` is meant as a heading; `#1218` is not.
        if (1..=6).contains(&level)
            && !ruled
            && !is_code
            && (level > 1 || title.starts_with(char::is_whitespace))
        {
            return Kind::Heading {
                level,
                title: title.trim_end_matches('#').trim(),
                underlined: false,
            };
        }
        if text.contains('|') {
            let cells = self.cells(text);
            if ruled || text.starts_with('|') || cells.len() > 2 {
                return Kind::Row { cells, ruled };
            }
        }
        match self.underlined.binary_search_by_key(&self.span_of(text).start, |(start, _)| *start) {
            Ok(at) => Kind::Heading { level: self.underlined[at].1, title: text, underlined: true },
            Err(_) => Kind::Text,
        }
    }

    /// A line's cells, trimmed. A pipe after a backslash or inside backticks is text.
    pub fn cells(&self, line: &str) -> Vec<Range<usize>> {
        let line = line.strip_prefix('|').unwrap_or(line);
        let paired = line.matches('`').count().is_multiple_of(2);
        let (mut in_code, mut escaped) = (false, false);
        let mut cells: Vec<&str> = Vec::new();
        cells.extend(line.split(|c| {
            let splits = c == '|' && !in_code && !escaped;
            in_code ^= c == '`' && paired;
            escaped = c == '\\' && !escaped;
            splits
        }));
        cells.pop_if(|last| last.is_empty());
        let trimmed = |cell: &str| match cell.trim() {
            // What is written into an empty cell goes after its first space.
            "" => self.span_of(&cell.strip_prefix(' ').unwrap_or(cell)[..0]),
            text => self.span_of(text),
        };
        cells.into_iter().map(trimmed).collect()
    }
}

/// A table's `| --- |` line, or a horizontal rule. A row of dashes is one too: it says nothing.
fn is_rule(line: &str) -> bool {
    line.contains(|c| is_dash(c) || c == '=')
        && line.chars().all(|c| is_dash(c) || c.is_whitespace() || matches!(c, '|' | ':' | '='))
}

/// The same offsets, with a line feed in place of each lone carriage return.
fn with_line_feeds(text: &str) -> String {
    let mut parts = text.split('\r');
    let mut out = String::from(parts.next().unwrap_or_default());
    for part in parts {
        out.push(if part.starts_with('\n') { '\r' } else { '\n' });
        out.push_str(part);
    }
    out
}

fn blanked(mut text: String, hidden: &[Range<usize>]) -> String {
    for span in hidden {
        let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
        let spaces: String = text[span.clone()].bytes().map(blank).collect();
        text.replace_range(span.clone(), &spaces);
    }
    text
}
