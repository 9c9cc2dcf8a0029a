//! Setting one key of a config that someone else wrote.

use super::reader::key_span;
use crate::document::Source;

/// The text with `key`, in `section` if given, set to a plain word. Comments and layout stay.
/// YAML has more forms than this knows, so the caller reads the result back.
pub fn with_value(text: &str, section: Option<&str>, key: &str, value: &str) -> String {
    let source = Source::new("", text);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let splice =
        |start: usize, end: usize, with: &str| [&text[..start], with, &text[end..]].concat();
    let after_colon = |end: usize| end + text[end..].find(':').map_or(0, |at| at + 1);
    let appended = |lines: String| {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { line_end };
        format!("{text}{gap}{lines}{line_end}")
    };
    let start = match section.map(|name| (name, key_span(&source, None, name))) {
        Some((name, None)) => return appended(format!("{name}:{line_end}  {key}: {value}")),
        Some((_, Some(span))) => Some(after_colon(span.end)),
        None => None,
    };
    if let Some(span) = key_span(&source, start, key) {
        let at = after_colon(span.end);
        let old = text[at..].split(['#', ',', '}', '\r', '\n']).next().unwrap_or_default();
        return splice(at, at + old.trim_end().len(), &format!(" {value}"));
    }
    let Some(start) = start else { return appended(format!("{key}: {value}")) };
    let end = source.line_span(source.line_of(start)).end;
    if let Some(inner) = text[start..end].trim_start().strip_prefix('{') {
        let at = end - inner.len();
        let comma = if inner.trim_start().starts_with('}') { " " } else { "," };
        return splice(at, at, &format!(" {key}: {value}{comma}"));
    }
    let next =
        text[end..].lines().find(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let indent = next.map_or(0, |line| line.len() - line.trim_start().len());
    splice(
        end,
        end,
        &format!("{line_end}{}{key}: {value}", " ".repeat(if indent == 0 { 2 } else { indent })),
    )
}

#[cfg(test)]
mod tests {
    use super::with_value;

    #[test]
    fn only_the_key_changes() {
        for (before, after) in [
            ("", "merge: auto\n"),
            ("# merge: pr\r\nbase: main", "# merge: pr\r\nbase: main\r\nmerge: auto\r\n"),
            ("merge: 'ask'  # for now\nbase: x\n", "merge: auto  # for now\nbase: x\n"),
            ("Merge:\n", "Merge: auto\n"),
        ] {
            assert_eq!(with_value(before, None, "merge", "auto"), after);
        }
        for (before, after) in [
            ("base: x\n", "base: x\nagent:\n  permission_mode: auto\n"),
            (
                "agent: # ours\n    args: []\n",
                "agent: # ours\n    permission_mode: auto\n    args: []\n",
            ),
            ("agent:\nbase: x\n", "agent:\n  permission_mode: auto\nbase: x\n"),
            ("agent: { args: [] }\n", "agent: { permission_mode: auto, args: [] }\n"),
            ("agent: {}\n", "agent: { permission_mode: auto }\n"),
            (
                "agent: { permissionMode: null, args: [] }",
                "agent: { permissionMode: auto, args: [] }",
            ),
        ] {
            assert_eq!(with_value(before, Some("agent"), "permission_mode", "auto"), after);
        }
    }
}
