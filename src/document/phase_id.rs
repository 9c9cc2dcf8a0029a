use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::words::{after, is_dash, quoted};

/// A phase's number, normalised: `1`, `2a`, `1.10`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PhaseId(String);

impl PhaseId {
    /// Reads `1`, `P1`, `Phase 01`, `2A` and the like.
    pub fn parse(text: &str) -> Option<Self> {
        Self::take(text.trim(), None).filter(|(_, rest)| rest.is_empty()).map(|(id, _)| id)
    }

    /// The id and the title in `1 — Title` or `Phase 1: Title`.
    pub(super) fn before_title(text: &str) -> Option<(Self, &str)> {
        let (id, rest) = Self::take(text, None)?;
        let title =
            rest.strip_prefix(':').or_else(|| rest.strip_prefix(' ')?.strip_prefix(is_dash))?;
        title.contains(char::is_alphabetic).then(|| (id, title.trim()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The id that `text` starts with, and the rest. `word` is the project's own for "phase".
    pub(super) fn take<'a>(text: &'a str, word: Option<&str>) -> Option<(Self, &'a str)> {
        Self::take_named(text, word).or_else(|| Self::take_number(text))
    }

    /// Like `take`, but a bare number is not enough.
    pub(super) fn take_named<'a>(text: &'a str, word: Option<&str>) -> Option<(Self, &'a str)> {
        let words = word.into_iter().chain(["phasen", "phases", "phase", "p"]);
        words
            .filter_map(|word| after(text, word))
            .find_map(|rest| Self::take_number(rest.trim_start()))
    }

    fn take_number(mut rest: &str) -> Option<(Self, &str)> {
        let mut id = String::new();
        loop {
            let (digits, tail) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            id.push_str(&digits.parse::<u32>().ok()?.to_string());
            rest = tail;
            if let Some(letter) = rest.chars().next().filter(char::is_ascii_alphabetic) {
                id.push(letter.to_ascii_lowercase());
                rest = &rest[1..];
            }
            match rest.strip_prefix('.') {
                Some(tail) if tail.starts_with(|c: char| c.is_ascii_digit()) => rest = tail,
                _ => break,
            }
            id.push('.');
        }
        (!rest.starts_with(char::is_alphanumeric)).then_some((Self(id), rest))
    }

    fn parts(&self) -> impl Iterator<Item = (usize, &str)> {
        // Without leading zeros, the longer number is the larger.
        self.0.split('.').map(|part| (part.bytes().filter(u8::is_ascii_digit).count(), part))
    }
}

impl Ord for PhaseId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts().cmp(other.parts())
    }
}

impl PartialOrd for PhaseId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for PhaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl From<usize> for PhaseId {
    fn from(number: usize) -> Self {
        Self(number.to_string())
    }
}

impl TryFrom<String> for PhaseId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{} is not a phase number", quoted(&text)))
    }
}
