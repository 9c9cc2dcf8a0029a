//! Adding rules to a project's Claude Code settings, with no other byte changed.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Value, json};

pub const SETTINGS: &str = ".claude/settings.json";

/// The settings with each of these herdlane commands allowed, unless a rule already speaks of it.
/// `None` if the text is not settings.
pub fn allowing(text: &str, commands: &[&str]) -> Option<String> {
    let settings: Value =
        if text.trim().is_empty() { json!({}) } else { serde_json::from_str(text).ok()? };
    let known = settings["permissions"].to_string();
    let commands =
        commands.iter().filter(|command| !known.contains(&format!("Bash(herdlane {command}")));
    let rules: Vec<String> =
        commands.map(|command| format!("Bash(herdlane {command}:*)")).collect();
    if rules.is_empty() {
        return Some(text.into());
    }
    if settings.as_object()?.is_empty() {
        return Some(format!("{:#}\n", json!({"permissions": {"allow": rules}})));
    }
    let root = text.find('{')?;
    let Some(permissions) = member(text, root, "permissions") else {
        return inserted(
            text,
            root,
            '{',
            &[format!(r#""permissions": {{"allow": {}}}"#, json!(rules))],
        );
    };
    match member(text, permissions, "allow") {
        Some(list) => inserted(
            text,
            list,
            '[',
            &rules.iter().map(|rule| json!(rule).to_string()).collect::<Vec<_>>(),
        ),
        None => inserted(text, permissions, '{', &[format!(r#""allow": {}"#, json!(rules))]),
    }
}

/// Where the value of `key` starts, in the object that opens at `open`.
fn member(text: &str, open: usize, key: &str) -> Option<usize> {
    fn next<T: DeserializeOwned>(text: &str) -> Option<(T, &str)> {
        let mut values = Deserializer::from_str(text).into_iter();
        let value = values.next()?.ok()?;
        Some((
            value,
            text[values.byte_offset()..].trim_start_matches([':', ',', ' ', '\t', '\r', '\n']),
        ))
    }
    let mut rest = text[open..].strip_prefix('{')?;
    loop {
        let (name, value) = next::<String>(rest)?;
        if name == key {
            return Some(text.len() - value.len());
        }
        rest = next::<IgnoredAny>(value)?.1;
    }
}

/// Puts items first in the list or object that opens at `open`, spaced like the item that was first.
fn inserted(text: &str, open: usize, bracket: char, items: &[String]) -> Option<String> {
    let inside = text[open..].strip_prefix(bracket)?;
    let first = inside.trim_start();
    let gap = &inside[..inside.len() - first.len()];
    let items: Vec<_> = items.iter().map(|item| format!("{gap}{item}")).collect();
    let comma = if first.starts_with([']', '}']) { "" } else { "," };
    Some(format!("{}{}{comma}{inside}", &text[..=open], items.join(",")))
}

#[cfg(test)]
mod tests {
    use super::allowing;

    #[test]
    fn rules_are_added_and_nothing_else_moves() {
        for (before, after) in [
            ("", "{\n  \"permissions\": {\n    \"allow\": [\n      RULE\n    ]\n  }\n}\n"),
            (
                "{\r\n\t\"z\": 1.10\r\n}",
                "{\r\n\t\"permissions\": {\"allow\": [RULE]},\r\n\t\"z\": 1.10\r\n}",
            ),
            (
                r#"{"env": {"permissions": "}"}, "permissions": {}}"#,
                r#"{"env": {"permissions": "}"}, "permissions": {"allow": [RULE]}}"#,
            ),
            (
                r#"{"n": 1, "permissions": {"allow": [ "Read" ]}}"#,
                r#"{"n": 1, "permissions": {"allow": [ RULE, "Read" ]}}"#,
            ),
            (
                r#"{"permissions": {"ask": ["Bash(herdlane log *)"]}}"#,
                r#"{"permissions": {"ask": ["Bash(herdlane log *)"]}}"#,
            ),
        ] {
            assert_eq!(
                allowing(before, &["log"]).unwrap(),
                after.replace("RULE", "\"Bash(herdlane log:*)\"")
            );
        }
        for text in ["[]", "{,}", r#"{"permissions": 1}"#, r#"{"permissions": {"allow": "all"}}"#] {
            assert_eq!(allowing(text, &["log"]), None);
        }
    }
}
