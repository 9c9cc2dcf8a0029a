//! The commit message for a task.

use std::ops::Range;

use super::Task;
use super::markup::code_spans;

const MAX_SUBJECT_CHARS: usize = 72;
/// A task is about tests when that word starts within this many characters.
const TEST_WORD_WITHIN: usize = 40;
const TYPES: [(&str, &str); 3] = [
    ("fix", "fix repair correct resolve"),
    ("refactor", "remove delete drop move rename relocate extract split inline collapse"),
    (
        "feat",
        "add implement introduce register extend call wire expose parse strip enforce generate",
    ),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitMessage {
    /// `type: description`, in at most 72 characters.
    pub subject: String,
    /// The task's whole text, on one line.
    pub body: String,
}

impl CommitMessage {
    pub fn new(task: &Task) -> Self {
        let words = task.text.split(|c: char| c.is_whitespace() || c.is_control());
        let body = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        let prefix = format!("{}: ", commit_type(&body));
        let clause = lower_first_word(first_clause(&body));
        let subject = format!("{prefix}{}", fit(&clause, MAX_SUBJECT_CHARS - prefix.len()));
        Self { subject, body }
    }
}

fn commit_type(text: &str) -> &'static str {
    let text = text.to_ascii_lowercase();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let verb = words.clone().next().unwrap_or_default();
    let mut column = 0;
    let about_tests = words.any(|word| {
        let early = column < TEST_WORD_WITHIN;
        column += word.chars().count() + 1;
        early && matches!(word, "test" | "tests")
    });
    match TYPES.iter().find(|(_, verbs)| verbs.split(' ').any(|known| known == verb)) {
        _ if about_tests => "test",
        _ if text.contains(".md") => "docs",
        Some((name, _)) => name,
        None => "chore",
    }
}

fn is_outside(spans: &[Range<usize>], at: usize) -> bool {
    spans.get(spans.partition_point(|span| span.end <= at)).is_none_or(|span| at < span.start)
}

fn first_clause(text: &str) -> &str {
    let spans = code_spans(text);
    let mut ends = text.match_indices([',', ':', '(', ')']).map(|(at, _)| at);
    let clause = match ends.find(|&at| is_outside(&spans, at)) {
        None | Some(0) => text,
        Some(end) => text[..end].trim_end(),
    };
    // In "e.g." the last dot belongs to the word.
    let ends_sentence = |rest: &&str| rest.rsplit(' ').next().is_some_and(|it| !it.contains('.'));
    clause.strip_suffix('.').filter(ends_sentence).unwrap_or(clause).trim_end()
}

fn lower_first_word(text: &str) -> String {
    let word = text.split(' ').next().unwrap_or_default();
    let is_acronym = word.chars().count() > 1 && !word.contains(char::is_lowercase);
    let mut chars = text.chars();
    match chars.next() {
        Some(first) if !is_acronym => first.to_lowercase().chain(chars).collect(),
        _ => text.into(),
    }
}

/// Cuts at a space outside any code span. A first word that is too long loses its backticks.
fn fit(text: &str, chars: usize) -> String {
    let Some((limit, _)) = text.char_indices().nth(chars) else { return text.into() };
    let spans = code_spans(text);
    match (1..=limit).rfind(|&at| text.as_bytes()[at] == b' ' && is_outside(&spans, at)) {
        Some(end) => text[..end].into(),
        None => text[..limit].replace('`', "").trim().into(),
    }
}
