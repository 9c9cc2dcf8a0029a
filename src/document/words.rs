//! Text as people type it in a heading or a cell: marks, dashes, remarks and letter case.

/// The longest path that Linux takes.
pub const MAX_PATH: usize = 4096;

pub fn is_dash(c: char) -> bool {
    matches!(c, '-' | '\u{2010}'..='\u{2015}' | '−' | '－' | '─')
}

pub fn ascii_dashes(text: &str) -> String {
    text.chars().map(|c| if is_dash(c) { '-' } else { c }).collect()
}

pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Lower-case words without punctuation and umlauts, for comparing with a known word.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for c in text.chars().flat_map(char::to_lowercase) {
        match c {
            'ä' => folded.push_str("ae"),
            'ö' => folded.push_str("oe"),
            'ü' => folded.push_str("ue"),
            'ß' => folded.push_str("ss"),
            '\u{308}' => folded.push('e'),
            c if c.is_alphanumeric() => folded.push(c),
            _ if folded.is_empty() || folded.ends_with(' ') => {}
            _ => folded.push(' '),
        }
    }
    folded.truncate(folded.trim_end().len());
    folded
}

pub fn is_one_of(word: &str, known: &[&str]) -> bool {
    known.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// What follows `prefix`, which may be typed in any letter case.
pub fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    let lower = str::to_lowercase;
    (head.eq_ignore_ascii_case(prefix) || (!prefix.is_ascii() && lower(head) == lower(prefix)))
        .then_some(rest)
}

/// What follows the first of `words` that `text` starts with as a whole word.
pub fn after_word<'a>(text: &'a str, words: &[&str]) -> Option<&'a str> {
    words
        .iter()
        .filter_map(|word| after(text, word))
        .find(|rest| rest.is_empty() || rest.starts_with(|c: char| c.is_whitespace() || c == ':'))
}

/// Replaces line breaks, entities and escapes by what they stand for.
pub fn unescape(text: &str) -> String {
    const SPELLINGS: [(&str, &str); 17] = [
        ("<br>", ", "),
        ("<br/>", ", "),
        ("<br />", ", "),
        ("&nbsp;", " "),
        ("&ndash;", "–"),
        ("&mdash;", "—"),
        ("&amp;", "&"),
        ("\\_", "_"),
        ("\\|", "|"),
        ("\\*", "*"),
        ("\\[", "["),
        ("\\]", "]"),
        ("\\-", "-"),
        ("\\#", "#"),
        ("\u{200b}", ""),
        ("\u{fe0f}", ""),
        ("\u{fe0e}", ""),
    ];
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(['<', '&', '\\', '\u{200b}', '\u{fe0f}', '\u{fe0e}']) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let known = SPELLINGS.iter().find_map(|(typed, meant)| Some((*meant, after(rest, typed)?)));
        let (meant, tail) = known.unwrap_or_else(|| rest.split_at(1));
        out.push_str(meant);
        rest = tail;
    }
    out + rest
}

/// The text without bold, italic and code marks.
pub fn plain(text: &str) -> String {
    let text = single_spaced(&unescape(text).replace(['*', '`'], ""));
    if !text.contains('_') {
        return text;
    }
    // An underscore is a mark only in pairs and at a word's edge: `_draft.md` keeps its own.
    let words = || text.split_inclusive([' ', ',', ':', ';']);
    let edge = |word: &str| word.trim_end_matches([' ', ',', ':', ';']).len();
    if !words().any(|word| word.starts_with('_'))
        || !words().any(|word| word[..edge(word)].ends_with('_'))
    {
        return text;
    }
    words().flat_map(|word| [word[..edge(word)].trim_matches('_'), &word[edge(word)..]]).collect()
}

/// Replaces each `[label](target)` by what `keep` makes of the two.
pub fn without_links(text: &str, keep: impl Fn(&str, &str) -> String) -> String {
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, tail)) = rest.split_once("](")
        && let Some((head, label)) = before.rsplit_once('[')
        && let Some((target, tail)) = tail.split_once(')')
    {
        out.push_str(head);
        out.push_str(&keep(label, target));
        rest = tail;
    }
    out + rest
}

/// The text as it reads: no marks, and labels in place of links.
pub fn label(text: &str) -> String {
    plain(&without_links(text, |label, _| label.into()))
}

/// Drops remarks in brackets. Brackets that are part of a word stay, as in `app/(shop)/[id]`
/// and `opus[1m]`, and so does one that never closes.
pub fn without_remarks(text: &str) -> String {
    map_remarks(text, |_| " ")
}

/// Puts what `replace` gives in place of each remark.
pub fn map_remarks(text: &str, mut replace: impl FnMut(&str) -> &'static str) -> String {
    let mut out = String::with_capacity(text.len());
    let (mut depth, mut start) = (0_usize, 0);
    for (at, c) in text.char_indices() {
        out.push(c);
        if matches!(c, '(' | '[') {
            if depth == 0 {
                start = out.len() - 1;
            }
            depth += 1;
        } else if matches!(c, ')' | ']') && depth > 0 {
            depth -= 1;
            let before = out[..start].chars().next_back();
            let joined = before.is_some_and(|b| b == '/' || (c == ']' && b.is_alphanumeric()))
                || text[at + 1..].starts_with('/');
            if depth == 0 && !joined {
                let replacement = replace(&out[start..]);
                out.replace_range(start.., replacement);
            }
        }
    }
    single_spaced(&out)
}

/// A cell without marks and remarks. One that holds nothing but a remark keeps it, so that it
/// is not mistaken for an empty cell.
pub fn bare(cell: &str) -> String {
    let plain = plain(cell);
    Some(without_remarks(&plain)).filter(|text| !text.is_empty()).unwrap_or(plain)
}

/// Whether a bare cell says that there is nothing.
pub fn says_none(text: &str) -> bool {
    const NONE: [&str; 9] =
        ["none", "nothing", "no", "n/a", "keine", "keiner", "keins", "nichts", "nein"];
    text.chars().all(is_dash) || is_one_of(text.trim_end_matches('.'), &NONE)
}

/// Whether two approvals, or two serial markers, are the same but for case, spacing and dashes.
pub fn same_approval(a: &str, b: &str) -> bool {
    approval_key(a) == approval_key(b)
}

/// What is left of an approval or a marker to tell it from others.
pub fn approval_key(text: &str) -> String {
    let letters = text.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase);
    letters.map(|c| if is_dash(c) { '-' } else { c }).collect()
}

/// Typed text for a message: short, and with nothing that a terminal would act on.
pub fn quoted(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let shown: String = chars.by_ref().take(60).collect();
    format!("`{shown}{}`", if chars.next().is_some() { "…" } else { "" })
}

/// A path with `/` and without `.` or `..`; `None` if it leaves the repository.
pub fn repo_path(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
