//! The lane, port and plan cells. An `Err` gives the cause and the next step.

use std::ops::Range;

use crate::document::markdown::Markdown;
use crate::document::needs::is_lane_name;
use crate::document::words::{
    MAX_PATH, ascii_dashes, bare, is_one_of, label, quoted, repo_path, says_none,
};

/// Whether the cell continues the lane above, and the name in it.
pub fn lane(cell: &str) -> (bool, String) {
    let text = bare(&label(cell));
    match ["↳", "⤷", "↪", "└─", "└", "→", "->"].iter().find_map(|arrow| text.strip_prefix(arrow))
    {
        Some(name) => (true, name.trim().into()),
        None => (false, text),
    }
}

pub fn lane_name(typed: &str) -> Result<String, String> {
    let name = ascii_dashes(typed).to_ascii_lowercase();
    if is_lane_name(&name) {
        Ok(name)
    } else if says_none(&name) {
        Err("the row names no lane; write a name, or `↳` to continue the lane above".into())
    } else {
        Err(format!(
            "{} cannot name an agent and a branch; use a letter, then up to 31 letters, digits, `-` or `_`",
            quoted(typed)
        ))
    }
}

pub fn port(cell: &str) -> Result<Option<u16>, String> {
    let text = bare(&label(cell));
    if says_none(&text) || is_one_of(&text, &["auto"]) {
        return Ok(None);
    }
    match text.trim_start_matches(':').parse() {
        Ok(port) if port > 0 => Ok(Some(port)),
        _ => Err(format!(
            "{} is not a port; write a number from 1 to 65535, or a dash to get a free one",
            quoted(cell)
        )),
    }
}

/// The plan's path from the repository root.
pub fn plan(
    markdown: &Markdown,
    cell: &Range<usize>,
    board: &str,
) -> Result<Option<String>, String> {
    let text = &markdown.text[cell.clone()];
    // A remark may link to anything.
    let is_remark = |target: &&str| {
        target.contains("://") && !text.trim_start_matches(['*', '_']).starts_with(['[', '<'])
    };
    let mut links = markdown.links(cell).filter(|target| !is_remark(target));
    let first = links.next();
    if links.any(|other| other.ends_with(".md") && Some(other) != first && !other.contains("://")) {
        return Err("the cell links to more than one plan; give each plan a row".into());
    }
    // To Markdown, a target with a space in it makes no link.
    let spaced = || Some(text.split_once("](")?.1.split_once(')')?.0.trim());
    let path = match first.or_else(|| spaced().filter(|target| !is_remark(target))) {
        Some(target) => percent_decoded(target.split(['#', '?']).next().unwrap_or(target)),
        None if says_none(&bare(text)) || lane(text) == (true, String::new()) => return Ok(None),
        None => {
            let path = bare(&text.replace("..\\", "../"));
            path.split_once(".md#").map(|(stem, _)| format!("{stem}.md")).unwrap_or(path)
        }
    };
    let folder = if path.starts_with('/') {
        ""
    } else {
        board.rsplit_once('/').map_or("", |(folder, _)| folder)
    };
    let elsewhere = path.contains("://") || path.starts_with('~') || path.contains(":\\");
    let is_file = !matches!(path.rsplit(['/', '\\']).next(), Some("" | "." | ".."));
    if !is_file || path.len() > MAX_PATH || path.contains(char::is_control) {
        return Err(format!(
            "{} names no file; link to the plan, relative to the board",
            quoted(text)
        ));
    }
    match repo_path(&format!("{folder}/{path}")).filter(|_| !elsewhere) {
        Some(path) => Ok(Some(path)),
        None => Err(format!(
            "{} is outside the repository; link to a plan inside it, relative to the board",
            quoted(&path)
        )),
    }
}

fn percent_decoded(target: &str) -> String {
    let mut parts = target.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let digits = part.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(part.bytes().skip(2))),
            None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| target.into())
}
