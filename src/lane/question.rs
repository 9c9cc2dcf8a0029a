//! What a worker asks of a person: with `herdlane ask`, or in its last message.

use serde::{Deserialize, Serialize};

use super::Time;

/// It stands until a person has had a word with the worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub at: Time,
}

/// How many paragraphs of prose, from the end, can hold the question.
const ENDING: usize = 3;

/// These ask without a question mark.
const REQUESTS: &[&str] = &[
    "please confirm",
    "please advise",
    "please approve",
    "please choose",
    "please clarify",
    "please decide",
    "please pick",
    "please provide",
    "please reply",
    "please specify",
    "please tell",
    "let me know",
    "tell me",
    "say the word",
    "need your",
    "needs your",
    "need you to",
    "need a decision",
    "need confirmation",
    "need approval",
    "need permission",
    "awaiting your",
    "waiting for your",
    "waiting on your",
    "wait for your",
    "your go ahead",
    "your call",
    "once you confirm",
    "until you confirm",
    "bitte bestätige",
    "bitte bestätigen",
    "bitte entscheide",
    "bitte entscheiden",
    "sag mir",
    "gib mir bescheid",
    "brauche deine",
    "brauche ihre",
    "warte auf deine",
    "warte auf ihre",
];

/// These only sound like it.
const COURTESIES: &[&str] =
    &["let me know if you need", "let me know if you have", "let me know if anything"];

/// A question with one of these is put to the reader, and is not one that the writer goes on to answer.
const ADDRESSES: &[&str] =
    &["you", "your", "should", "shall", "may i", "can i", "ok", "okay", "proceed", "soll", "du"];

/// The end of a message, from the paragraph on that asks the reader for something.
pub fn closing_question(message: &str) -> Option<&str> {
    let (mut prose, mut awaits_reply, mut start) = (0, true, None);
    for (offset, paragraph) in paragraphs(message).into_iter().rev() {
        let words = words(paragraph);
        let has = |phrases: &[&str]| phrases.iter().any(|it| words.contains(&format!(" {it} ")));
        let asks =
            has(REQUESTS) || (has_question_mark(paragraph) && (awaits_reply || has(ADDRESSES)));
        if asks {
            start = Some(offset);
        }
        // Options or a request show that a question before them is meant.
        awaits_reply = asks || is_list(paragraph);
        prose += usize::from(!is_list(paragraph));
        if prose == ENDING {
            break;
        }
    }
    start.map(|start| message[start..].trim())
}

/// With their offsets, and without fenced code.
fn paragraphs(message: &str) -> Vec<(usize, &str)> {
    let (mut found, mut is_code, mut start, mut offset) = (Vec::new(), false, None, 0);
    for line in message.split_inclusive('\n').chain([""]) {
        let is_fence = line.trim_start().starts_with("```");
        is_code ^= is_fence;
        if is_code || is_fence || line.trim().is_empty() {
            found.extend(start.take().map(|start| (start, &message[start..offset])));
        } else {
            start.get_or_insert(offset);
        }
        offset += line.len();
    }
    found
}

/// In lower case, each between spaces, and without courtesies.
fn words(paragraph: &str) -> String {
    let words = paragraph.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words = format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase());
    COURTESIES.iter().fold(words, |words, courtesy| words.replace(courtesy, ""))
}

fn has_question_mark(paragraph: &str) -> bool {
    let asks = |word: &str| word.trim_end_matches(['*', '_', ')', '"', '”']).ends_with('?');
    paragraph.contains('？') || paragraph.split_whitespace().any(asks)
}

fn is_list(paragraph: &str) -> bool {
    paragraph.trim_start().starts_with(|c: char| c.is_ascii_digit() || "-*|".contains(c))
}

#[cfg(test)]
mod tests {
    use super::closing_question;

    #[test]
    fn a_question_is_found_with_what_follows_it() {
        for question in [
            "**Which db?**\n\n1. pg\n2. sqlite",
            "Which db?\n\n1. pg\n\n2. sqlite\n\n3. none\n\nThe first is simplest.",
            "May I delete the cache?\n\nIt holds 3 GB.\n\nNothing else reads it.",
            "Run this?\n\n```sh\nrm -r data\n\nmake\n```",
            "Is the key in the vault?\n\nIf you tell me where, I can finish.",
            "This deletes the backups, so I'm waiting for your approval.",
            "Let me know if I should rotate the key.",
            "Ich brauche deine Freigabe.",
            "続けますか？はい、いいえ。",
        ] {
            assert_eq!(closing_question(&format!("Half done.\n\n{question}\n")), Some(question));
        }
    }

    #[test]
    fn a_report_is_no_question() {
        for report in [
            "",
            "Why did it fail?\n\nA typo in `a?.b`, fixed.",
            "It reads:\n\n```sql\nSELECT * FROM t WHERE id = ?\n```",
            "The parser is in. Let me know if you need more.",
            "Should it be cached?\n\nNo.\n\nThe parser is in.\n\nThe tests are next.",
        ] {
            assert_eq!(closing_question(report), None, "{report}");
        }
    }
}
