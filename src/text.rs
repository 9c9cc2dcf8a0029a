//! Shortening other people's text, and making it harmless.

/// Without control and direction characters; line breaks and tabs stay.
pub fn plain(text: &str) -> String {
    text.chars().filter(|&c| is_plain(c)).collect()
}

pub fn is_plain(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c == '\n' || c == '\t' || !(c.is_control() || reorders)
}

/// Plain, with every other character spelled out, for text in which nothing may hide.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_plain(c) { shown.push(c) } else { shown.extend(c.escape_default()) }
    }
    shown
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
    some_of(items, ", ")
}

pub fn some_of<T: AsRef<str>>(items: &[T], joint: &str) -> String {
    const SHOWN: usize = 5;
    let shown = items.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(joint);
    match items.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Such as `1 row` and `2 rows`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What to say after a name that is none of `known`.
pub fn suggest<T: AsRef<str>>(typed: &str, known: &[T]) -> String {
    let typed = line(typed, 40).to_lowercase();
    let distance = |name: &&str| strsim::osa_distance(&typed, name);
    let is_close =
        |name: &&str| distance(name) <= name.len().div_ceil(3) || name.starts_with(&typed);
    match known.iter().map(AsRef::as_ref).filter(is_close).min_by_key(distance) {
        Some(name) => format!("did you mean {name}?"),
        None => format!("choose from {}", some(known)),
    }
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
    fn a_mistyped_name_gets_the_nearest_or_all() {
        let lanes = ["api", "orders", "search"];
        assert_eq!(suggest("Ordres", &lanes), "did you mean orders?");
        assert_eq!(suggest("se", &lanes), "did you mean search?");
        assert_eq!(suggest("billing", &lanes), "choose from api, orders, search");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(line("äöüäöü", 4), "äöü…");
        assert_eq!(tail("1\n2\n\n3\n \n", 2), "2\n3");
    }
}
