//! Shortening other people's text, and making it harmless.

/// Without control and direction characters; line breaks and tabs stay.
pub fn plain(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|&c| c == '\n' || c == '\t' || !(c.is_control() || reorders(c))).collect()
}

/// One plain line of at most `max` characters.
pub fn line(text: &str, max: usize) -> String {
    let line = plain(text).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.chars().nth(max) {
        Some(_) => line.chars().take(max.saturating_sub(1)).chain(['…']).collect(),
        None => line,
    }
}

/// The last `count` lines that are not blank.
pub fn tail(text: &str, count: usize) -> String {
    let lines = text.lines().rev().filter(|line| !line.trim().is_empty()).take(count);
    let mut lines: Vec<String> =
        lines.map(|line| plain(line.trim_end()).chars().take(400).collect()).collect();
    lines.reverse();
    lines.join("\n")
}

/// The first few items, and how many more there are.
pub fn some<T: AsRef<str>>(items: &[T]) -> String {
    const SHOWN: usize = 5;
    let shown = items.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Such as `1 row` and `2 rows`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One word of a shell command.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}

/// A length of time, to the unit a person cares about.
pub fn span(milliseconds: i64) -> String {
    match milliseconds.max(0) / 1000 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_lose_their_power() {
        assert_eq!(line("a\x1b[2J\u{9b}b\r\n c\u{202e}", 20), "a[2Jb c");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(line("äöüäöü", 4), "äöü…");
        assert_eq!(tail("1\n2\n\n3\n \n", 2), "2\n3");
    }
}
