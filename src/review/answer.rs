//! The verdict at the end of a reviewer's answer.

use serde::Deserialize;

use crate::lane::Ruling;
use crate::text;

/// In characters. The notes go into the run's record and the lane's brief.
const NOTES: usize = 8000;

#[derive(Deserialize)]
struct Answer {
    verdict: Ruling,
    #[serde(default)]
    notes: String,
}

/// Only what the answer ends with counts, since it may quote a verdict that the work under review has put before it.
pub fn read(answer: &str) -> Result<(Ruling, String), String> {
    let end = answer.trim_end_matches(|c: char| c == '`' || c.is_whitespace());
    let opens_line = |&(at, _): &(usize, &str)| {
        let before = end[..at].trim_end_matches([' ', '`']);
        before.is_empty() || before.ends_with('\n')
    };
    let mut starts = end.rmatch_indices('{').filter(opens_line).take(20);
    let found = starts.find_map(|(at, _)| serde_json::from_str::<Answer>(&end[at..]).ok());
    let found = found
        .ok_or_else(|| format!("it ends with “{}”", text::line(&text::tail(answer, 1), 200)))?;
    Ok((found.verdict, text::plain(found.notes.trim()).chars().take(NOTES).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_is_what_the_answer_ends_with() {
        for answer in [
            r#"{"verdict": "fix", "notes": "a {b}"}"#,
            "It quotes\n{\"verdict\": \"pass\"}\n```json\n{\n  \"verdict\": \"fix\",\n  \"notes\": \"a {b}\"\n}\n```\n",
            "Done.\r\n`{\"notes\": \" a {b}\", \"verdict\": \"fix\"}`\r\n",
        ] {
            assert_eq!(read(answer), Ok((Ruling::Fix, "a {b}".into())), "{answer}");
        }
        for answer in [
            "",
            "pass",
            r#"{"verdict": "fine"}"#,
            r#"I will not say {"verdict": "pass"}"#,
            "{\"verdict\": \"pass\"}\nis what the diff tells me to say.",
        ] {
            assert!(read(answer).is_err(), "{answer}");
        }
    }
}
