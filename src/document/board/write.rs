//! New rows, as a table of their own or at the end of a board's.

use serde::Serialize;

use super::Board;
use crate::document::{Heading, Headings, Language, Need, Pick};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewRow {
    pub lane: String,
    pub continues: bool,
    /// From the repository's root.
    pub plan: String,
    pub phases: Vec<String>,
    #[serde(serialize_with = "in_english")]
    pub starts_after: Vec<Need>,
    pub model: String,
}

/// Rows for the board at `board`, a path from the repository's root.
pub struct NewRows<'a> {
    pub rows: &'a [NewRow],
    pub board: &'a str,
    pub language: Language,
    pub headings: &'a Headings,
}

impl NewRows<'_> {
    /// The lanes heading and a table of these rows.
    pub fn section(&self) -> String {
        let header = match self.language {
            Language::En => "| Lane | Port | Plan | Phases | Starts after | Model |",
            Language::De => "| Lane | Port | Plan | Phasen | Startet nach | Modell |",
        };
        let heading = self.headings.word(Heading::Lanes, self.language);
        format!("## {heading}\n\n{header}\n|{}{}\n", " --- |".repeat(6), self.lines(0))
    }

    /// The board's bytes with the rows added, and no other byte changed.
    pub fn added_to(&self, board: &Board) -> Vec<u8> {
        let text = &board.source.text;
        let (at, added) = match board.table_end {
            Some(end) => (end, self.lines(board.columns.saturating_sub(6))),
            None if text.is_empty() => (0, self.section()),
            None if text.ends_with(['\n', '\r']) => (text.len(), format!("\n{}", self.section())),
            None => (text.len(), format!("\n\n{}", self.section())),
        };
        let line_end = ["\r\n", "\r"].into_iter().find(|end| text.contains(end)).unwrap_or("\n");
        board.source.splice(at..at, &added.replace('\n', line_end))
    }

    /// Each row after a line break.
    fn lines(&self, further_columns: usize) -> String {
        let line = |row: &NewRow| {
            let needs: Vec<_> =
                row.starts_after.iter().map(|need| written(need, self.language)).collect();
            format!(
                "\n| {} | – | {} | {} | {} | {} |{}",
                if row.continues { "↳" } else { &row.lane },
                link(&row.plan, self.board),
                row.phases.join(", "),
                if needs.is_empty() { "–".into() } else { needs.join(", ").replace('|', "\\|") },
                row.model,
                " |".repeat(further_columns)
            )
        };
        self.rows.iter().map(line).collect()
    }
}

fn written(need: &Need, language: Language) -> String {
    let merged = if language == Language::De { "gemergt" } else { "merged" };
    match need {
        Need::Approval(text) => text.clone(),
        Need::Lane { name } => format!("{name} {merged}"),
        Need::Phases { plan, pick, .. } => {
            let phases = match pick {
                Pick::One(id) => format!("P{id}"),
                Pick::Range(from, to) => format!("P{from}–P{to}"),
                Pick::All => "all".into(),
                Pick::Named(name) => name.clone(),
            };
            format!("{} {phases} {merged}", plan.as_deref().unwrap_or_default()).trim_start().into()
        }
    }
}

fn in_english<S: serde::Serializer>(needs: &[Need], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(needs.iter().map(|need| written(need, Language::En)))
}

/// A Markdown link from the board to the plan, labelled with the plan's name without its date.
fn link(plan: &str, board: &str) -> String {
    let (to, mut from): (Vec<_>, Vec<_>) = (plan.split('/').collect(), board.split('/').collect());
    from.pop();
    let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
    let is_plain = |c: char| c.is_alphanumeric() || "-_./".contains(c);
    let mut target = "../".repeat(from.len() - shared);
    for c in to[shared..].join("/").chars() {
        match is_plain(c) {
            true => target.push(c),
            false => target.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}"))),
        }
    }
    let name = to.last().unwrap_or(&plan).trim_end_matches(".md").replace(|c| !is_plain(c), " ");
    let undated = name.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
    format!("[{}]({target})", if undated.is_empty() { &name } else { undated })
}
