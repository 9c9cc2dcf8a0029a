//! Source text with its comments and strings blanked, so that a plain search finds only code.

use std::cell::Cell;
use std::ops::Range;

use memchr::{memchr, memchr2, memchr2_iter, memchr3, memmem, memrchr};

/// A stretch that is not code, by where it ends.
pub enum Quoted {
    Comment(usize),
    Text(usize),
    /// It begins on a later line than its marker.
    Heredoc(Range<usize>),
}

pub struct Syntax {
    /// The bytes that may open a comment or a string, in the threes that `memchr3` takes.
    pub openers: [[u8; 3]; 2],
    pub quoted: fn(&[u8], usize) -> Option<Quoted>,
}

pub struct Code<'a> {
    pub text: &'a str,
    /// As long as `text`. A comment is all spaces and a string all quotes, line breaks included.
    pub mask: Vec<u8>,
    /// Bytes left for matching brackets, which unbalanced text would make quadratic.
    budget: Cell<usize>,
}

impl<'a> Code<'a> {
    pub fn new(text: &'a str, syntax: &Syntax) -> Self {
        let bytes = text.as_bytes();
        let mut mask = bytes.to_vec();
        let next = |[a, b, c]: [u8; 3], from: usize| {
            memchr3(a, b, c, &bytes[from..]).map_or(bytes.len(), |at| from + at)
        };
        let mut ahead = syntax.openers.map(|three| next(three, 0));
        while let at = ahead[0].min(ahead[1])
            && at < bytes.len()
        {
            let (range, filler) = match (syntax.quoted)(bytes, at) {
                Some(Quoted::Comment(end)) => (at..end, b' '),
                Some(Quoted::Text(end)) => (at..end, b'"'),
                Some(Quoted::Heredoc(range)) => (range, b'"'),
                None => (at..at + 1, bytes[at]),
            };
            let end = range.end.min(bytes.len());
            mask[range.start..end].fill(filler);
            for (ahead, three) in ahead.iter_mut().zip(syntax.openers) {
                if *ahead < end {
                    *ahead = next(three, end);
                }
            }
        }
        Self { text, mask, budget: Cell::new(32 * bytes.len()) }
    }

    pub fn byte(&self, at: usize) -> u8 {
        self.mask.get(at).copied().unwrap_or(0)
    }

    pub fn source(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or("")
    }

    pub fn masked(&self, range: Range<usize>) -> &[u8] {
        self.mask.get(range).unwrap_or(&[])
    }

    pub fn has(&self, range: Range<usize>, part: &str) -> bool {
        let mask = self.masked(range);
        memchr::memchr_iter(part.as_bytes()[0], mask)
            .any(|at| mask[at..].starts_with(part.as_bytes()))
    }

    pub fn all(&self, part: &'static str) -> impl Iterator<Item = usize> {
        memmem::find_iter(&self.mask, part)
    }

    /// The first place from `at` on whose byte does not pass.
    pub fn past(&self, at: usize, pass: impl Fn(u8) -> bool) -> usize {
        at + self.masked(at..self.mask.len()).iter().take_while(|&&byte| pass(byte)).count()
    }

    pub fn past_space(&self, at: usize) -> usize {
        self.past(at, |byte| byte.is_ascii_whitespace())
    }

    /// The word that begins at `at`.
    pub fn word(&self, at: usize) -> &'a str {
        let rest = self.masked(at..self.mask.len()).iter().take(LONGEST_WORD);
        self.source(at..at + rest.take_while(|&&byte| is_word(byte)).count())
    }

    /// The word that ends at `at`.
    pub fn word_before(&self, at: usize) -> &'a str {
        let length =
            self.masked(0..at).iter().rev().take(LONGEST_WORD).take_while(|&&b| is_word(b)).count();
        self.source(at - length..at)
    }

    pub fn words(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &'a str)> {
        let mut at = range.start;
        std::iter::from_fn(move || {
            let start = at + self.masked(at..range.end).iter().position(|&byte| is_word(byte))?;
            at = self.past(start, is_word);
            Some((start, self.source(start..at)))
        })
    }

    /// What stands between the quotes of the string at `at`, and where it ends.
    pub fn string(&self, at: usize) -> (&'a str, usize) {
        let end = self.past(at, |byte| byte == b'"');
        (self.source(at..end).trim_matches(['"', '\'', '`']), end)
    }

    /// The line around `at`, or the near part of a very long one.
    pub fn line(&self, at: usize) -> Range<usize> {
        let (from, to) = (at.saturating_sub(NEAR), self.mask.len().min(at + NEAR));
        let start = memrchr(b'\n', self.masked(from..at)).map_or(from, |found| from + found + 1);
        start..memchr(b'\n', self.masked(at..to)).map_or(to, |found| at + found)
    }

    pub fn indent(&self, at: usize) -> usize {
        let start = self.line(at).start;
        self.past(start, |byte| matches!(byte, b' ' | b'\t')) - start
    }

    /// The bracket that closes the one at `open`, or the end. Without a bracket there, `open`.
    pub fn close(&self, open: usize) -> usize {
        let (opener, closer) = match self.byte(open) {
            b'(' => (b'(', b')'),
            b'[' => (b'[', b']'),
            b'{' => (b'{', b'}'),
            _ => return open,
        };
        let rest = self.masked(open..self.mask.len().min(open + self.budget.get()));
        let mut depth = 0;
        let closes = |&at: &usize| {
            depth += if rest[at] == opener { 1 } else { -1 };
            depth == 0
        };
        let length = memchr2_iter(opener, closer, rest).find(closes);
        self.budget.set(self.budget.get() - length.unwrap_or(rest.len()));
        length.map_or(self.mask.len(), |length| open + length)
    }
}

/// How far a search for the end of a line or of a one-line string goes.
const NEAR: usize = 2000;
const LONGEST_WORD: usize = 300;

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

pub fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |found| at + found)
}

/// Just past the next `closer`, or the end.
pub fn through(bytes: &[u8], from: usize, closer: &[u8]) -> usize {
    memmem::find(&bytes[from..], closer).map_or(bytes.len(), |found| from + found + closer.len())
}

/// Just past the next `closer` that no backslash escapes, or the end.
pub fn through_unescaped(bytes: &[u8], mut at: usize, closer: &[u8]) -> usize {
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr2(closer[0], b'\\', rest)) {
        at += found;
        if bytes[at..].starts_with(closer) {
            return at + closer.len();
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len()
}

/// A string that closes on its line. A lone quote, as in JSX text, so hides nothing.
pub fn short_string(bytes: &[u8], open: usize) -> Option<Quoted> {
    let (mut at, end) = (open + 1, bytes.len().min(open + 8 * NEAR));
    loop {
        at += memchr3(bytes[open], b'\\', b'\n', bytes.get(at..end)?)?;
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' => return None,
            _ => return Some(Quoted::Text(at + 1)),
        }
    }
}

/// A slash opens a regular expression only where a value may begin.
pub fn regex(bytes: &[u8], at: usize) -> Option<Quoted> {
    let before = bytes[..at].trim_ascii_end();
    let may_begin = before.last().is_none_or(|byte| b"(,=:[!&|?{;~".contains(byte))
        || ["=>", "return", "match"].iter().any(|end| before.ends_with(end.as_bytes()));
    short_string(bytes, at).filter(|_| may_begin)
}

/// The comments and plain strings that Go, Java and JavaScript share.
pub fn like_c(bytes: &[u8], at: usize) -> Option<Quoted> {
    match bytes[at..] {
        [b'/', b'/', ..] => Some(Quoted::Comment(line_end(bytes, at))),
        [b'/', b'*', ..] => Some(Quoted::Comment(through(bytes, at + 2, b"*/"))),
        [b'"' | b'\'', ..] => short_string(bytes, at),
        _ => None,
    }
}
