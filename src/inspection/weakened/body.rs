//! What a test does. Read only for the few tests that changed.

use std::collections::HashSet;

use super::Test;
use super::code::{Code, is_word};
use super::outline::starts_with_any;

impl<'a> Test<'a> {
    pub fn text(&self) -> &'a str {
        self.code.source(self.block.body.clone())
    }

    fn words(&self) -> impl Iterator<Item = (usize, &'a str)> {
        self.code.words(self.block.body.clone())
    }

    /// The lines that assert, from that word on. `assert True` and its like do not.
    pub fn assertions(&self) -> impl Iterator<Item = &'a str> {
        let code = self.code;
        let found =
            self.words().filter(move |&(at, word)| (self.file.language.asserts)(code, at, word));
        found.filter_map(move |(at, _)| {
            let end = code.line(at).end.min(self.block.body.end);
            let (mut has_constant, mut has_more) = (false, false);
            for (at, word) in code.words(at..end).skip(1) {
                let is_constant = ["true", "True", "1"].contains(&word);
                has_constant |= is_constant;
                has_more |=
                    !is_constant && code.byte(at - 1) != b'.' && !["eq", "be"].contains(&word);
            }
            (has_more || !has_constant).then(|| code.source(at..end).trim_end())
        })
    }

    pub fn asserts(&self) -> bool {
        self.assertions().next().is_some()
    }

    /// What it calls, apart from printing and asserting.
    pub fn calls(&self) -> impl Iterator<Item = &'a str> {
        let idle = ["print", "eprint", "log", "Log", "Print", "dbg", "puts", "to", "Ok", "func"];
        let is_call = move |&(at, word): &(usize, &str)| {
            b"(!".contains(&self.code.byte(at + word.len()))
                && !starts_with_any(word, &idle)
                && !(self.file.language.asserts)(self.code, at, word)
        };
        self.words().filter(is_call).map(|(_, word)| word)
    }

    /// Whether it asserts nothing and calls nothing new, such as a helper that asserts for it.
    pub fn is_hollow(&self, old_calls: &HashSet<&str>) -> bool {
        !self.asserts() && self.calls().all(|call| old_calls.contains(call))
    }

    /// How many rows its table has beyond the first.
    pub fn more_rows(&self) -> usize {
        let Some(open) = self.block.table else { return 0 };
        let rows = self.code.masked(open + 1..self.code.close(open)).trim_ascii();
        let mut depth = 0;
        let parts_rows = |byte: &&u8| {
            depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
            depth == 0 && **byte == b','
        };
        rows.strip_suffix(b",").unwrap_or(rows).iter().filter(parts_rows).count()
    }

    pub fn returns_at_once(&self) -> bool {
        let at = self.code.past_space(self.block.body.start);
        self.code.word(at) == "return"
            && matches!(self.code.masked(at + 6..self.code.line(at).end).trim_ascii(), b"" | b";")
    }

    /// Its strings and numbers, or its words where it has none.
    pub fn values(&self) -> HashSet<&'a str> {
        let all: Vec<_> = tokens(self.code, self.block.body.clone()).collect();
        let has_literal = all.iter().any(|&(_, is_literal)| is_literal);
        all.into_iter().filter(|it| it.1 == has_literal).map(|it| it.0).collect()
    }
}

/// Words and the insides of strings, each with whether it is a literal.
fn tokens<'a>(
    code: &Code<'a>,
    range: std::ops::Range<usize>,
) -> impl Iterator<Item = (&'a str, bool)> {
    let mut at = range.start;
    std::iter::from_fn(move || {
        let start =
            at + code.masked(at..range.end).iter().position(|&b| is_word(b) || b == b'"')?;
        if code.byte(start) == b'"' {
            let text;
            (text, at) = code.string(start);
            return Some((text, true));
        }
        at = code.past(start, is_word);
        Some((code.source(start..at), code.byte(start).is_ascii_digit()))
    })
}

/// The values on the new lines of a file that runs tests from a table.
pub fn table_values<'a>(before: &str, after: &Code<'a>) -> Vec<&'a str> {
    let signs =
        [".each", ".for", "for ", "for(", "parametrize", "Parameterized", "DataProvider", "case("];
    if !signs.iter().any(|sign| after.all(sign).next().is_some()) {
        return Vec::new();
    }
    let old: HashSet<_> = before.lines().map(str::trim).collect();
    let (mut values, mut start) = (Vec::new(), 0);
    for end in after.all("\n").chain([after.mask.len()]) {
        if !old.contains(after.source(start..end).trim()) {
            for (value, _) in tokens(after, start..end) {
                values.push(value);
                // A row may be one string, as in `@CsvSource`.
                values.extend(
                    value.split([',', '|', '\n']).map(|cell| cell.trim_matches([' ', '\''])),
                );
            }
        }
        start = end + 1;
    }
    values
}
