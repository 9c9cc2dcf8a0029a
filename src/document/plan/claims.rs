//! The `Writes` and `Serial marker` cells.

use crate::document::needs::AND;
use crate::document::words::{
    bare, is_one_of, label, quoted, repo_path, says_none, unescape, without_links, without_remarks,
};

pub const EVERYTHING: &str = "**";

fn is_undecided(text: &str) -> bool {
    is_one_of(text, &["tbd", "todo", "unknown", "offen", "unklar", "unbekannt"])
        || text.chars().all(|c| matches!(c, '?' | '…'))
        || text == "..."
}

pub fn markers(cell: &str) -> Result<Vec<String>, String> {
    let mut markers = Vec::new();
    for item in bare(&label(cell)).split([',', ';']) {
        let words: Vec<_> = item.split_whitespace().collect();
        let parts = words.split(|word| is_one_of(word, &AND)).map(|words| words.join(" "));
        markers.extend(parts.filter(|marker| !says_none(marker)));
    }
    match markers.iter().find(|marker| is_undecided(marker)) {
        Some(marker) => Err(format!(
            "{} is no serial marker; name one such as `Migration`, or write a dash",
            quoted(marker)
        )),
        None => Ok(markers),
    }
}

pub fn writes(cell: &str) -> Result<Vec<String>, String> {
    if !cell.contains('*') && says_none(&bare(cell)) {
        return match cell.split_once('(').filter(|(_, remark)| remark.contains(['/', '`'])) {
            Some(_) => {
                Err(format!("{} says none and names a path; write one or the other", quoted(cell)))
            }
            None => Ok(Vec::new()),
        };
    }
    let text = unescape(cell);
    let text =
        if text.contains("](") { without_links(&text, |label, _| label.into()) } else { text };
    let text = without_remarks(&text);
    let mut depth = 0_usize;
    let items = text.split(|c| {
        depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
        depth == 0 && matches!(c, ',' | ';')
    });
    let typed: Vec<_> = items.flat_map(paths_in).collect();
    if typed.is_empty() || typed.iter().any(|path| is_undecided(path)) {
        return Err(format!(
            "cannot tell which paths {} means; list them, or write a dash",
            quoted(cell)
        ));
    }
    typed.into_iter().filter(|path| !says_none(path)).map(normalised).collect()
}

/// What stands in backticks, looks like a path or is listed on its own. In a sentence that
/// names no path at all, the words as they are.
fn paths_in(item: &str) -> Vec<&str> {
    let item = unbolded(item.trim());
    let mut paths = Vec::new();
    for (at, part) in item.split('`').enumerate() {
        if at % 2 == 1 {
            paths.extend(Some(part.trim()).filter(|path| !path.is_empty()));
            continue;
        }
        let words: Vec<_> = part.split_whitespace().map(unbolded).collect();
        for run in words.split(|word| is_one_of(word, &AND)) {
            let is_path = |word: &&str| {
                run.len() == 1 || word.trim_end_matches('.').contains(['/', '\\', '.', '*'])
            };
            paths.extend(
                run.iter()
                    .copied()
                    .filter(is_path)
                    .filter(|word| word.contains(char::is_alphanumeric)),
            );
        }
    }
    if paths.is_empty() && !item.is_empty() { vec![item] } else { paths }
}

/// `**src/a**` is bold, while `**/*.rs` and `src/**` are globs.
fn unbolded(text: &str) -> &str {
    let inner = text.strip_prefix("**").and_then(|text| text.strip_suffix("**"));
    inner.filter(|inner| !inner.is_empty() && !inner.starts_with('/')).unwrap_or(text)
}

fn normalised(typed: &str) -> Result<String, String> {
    let path = typed.trim_end_matches('…');
    let path = path.strip_suffix("/...").unwrap_or(path);
    match repo_path(path) {
        Some(path) if is_one_of(&path, &["", "*", "all", "everything", "alles"]) => {
            Ok(EVERYTHING.into())
        }
        Some(path) => Ok(path),
        None => {
            Err(format!("{} is outside the repository; write paths from its root", quoted(typed)))
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_beside_a_dash_is_not_dropped() {
        assert!(super::writes("— (later `src/api/`)").is_err());
        assert_eq!(super::writes("— (reads only)"), Ok(Vec::new()));
    }
}
