//! One checklist line, and the comment that says why it is blocked.

use serde::Serialize;

use super::markup::{BLANKS, after_bullet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Open,
    Blocked,
    Done,
}

pub struct Checkbox<'a> {
    pub status: Status,
    /// The indent and the bullet.
    pub before: &'a str,
    /// What follows the box, up to any blocker comment.
    pub after: &'a str,
    /// Still escaped.
    pub blocker: Option<&'a str>,
    /// Spelled exactly as the format has it, not just as Markdown allows.
    pub exact: bool,
}

impl<'a> Checkbox<'a> {
    /// Reads a list item with a box. Two spaces of indent make it a nested item, which is none.
    pub fn read(line: &'a str) -> Option<Self> {
        let boxed = after_bullet(line.strip_prefix(' ').unwrap_or(line))?;
        let before = &line[..line.len() - boxed.len()];
        let (mark, rest) = boxed.strip_prefix('[')?.split_once(']')?;
        let status = match mark.trim_matches(BLANKS) {
            "" => Status::Open,
            "x" | "X" => Status::Done,
            mark if mark.eq_ignore_ascii_case("blocked") => Status::Blocked,
            _ => return None,
        };
        let is_link = rest.starts_with(['(', '[', ':']);
        let exact =
            before == "- " && matches!(mark, " " | "x" | "X" | "BLOCKED") && rest.starts_with(' ');
        let (after, blocker) = split_blocker(rest);
        (!is_link).then_some(Self { status, before, after, blocker, exact })
    }

    pub fn text(&self) -> &'a str {
        self.after.trim()
    }
}

/// The text before any trailing blocker comments, and what the last of them says.
pub fn split_blocker(text: &str) -> (&str, Option<&str>) {
    let (mut text, mut last) = (text.trim_end(), None);
    while let Some((before, comment)) =
        text.strip_suffix("-->").and_then(|it| it.rsplit_once("<!--"))
        && let Some(why) = comment.trim_start().strip_prefix("blocked:")
        && !why.contains("-->")
    {
        text = before.trim_end();
        last = last.or(Some(why.trim()));
    }
    (text, last.filter(|why| !why.is_empty()))
}

/// Makes any text fit on one line inside a comment.
pub fn escape(why: &str) -> String {
    let mut escaped = String::new();
    for c in why.chars() {
        match c {
            '\\' => escaped.push_str(r"\\"),
            '\n' => escaped.push_str(r"\n"),
            '\r' => escaped.push_str(r"\r"),
            c if (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}') => {
                escaped.push_str(&format!(r"\u{:04x}", u32::from(c)));
            }
            c => escaped.push(c),
        }
    }
    escaped.replace("-->", r"--\>").replace("<!--", r"<\!--")
}

pub fn unescape(mut escaped: &str) -> String {
    let mut why = String::new();
    while let Some((before, after)) = escaped.split_once('\\') {
        let coded = || char::from_u32(u32::from_str_radix(after.get(1..5)?, 16).ok()?);
        let (c, length) = match after.chars().next() {
            Some('n') => ('\n', 1),
            Some('r') => ('\r', 1),
            Some(c @ ('\\' | '>' | '!')) => (c, 1),
            Some('u') => coded().map_or(('\\', 0), |c| (c, 5)),
            _ => ('\\', 0),
        };
        why.push_str(before);
        why.push(c);
        escaped = &after[length..];
    }
    why + escaped
}
