//! What has happened on each board, for people to read.

use serde::Serialize;

use super::file::Store;
use crate::error::Result;
use crate::lane::{Lane, Run, Time};

/// One line of a board's history.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    pub id: i64,
    pub at: Time,
    pub board: String,
    pub lane: Option<String>,
    /// A row's new state, or `note` or `alert`.
    pub kind: String,
    pub text: String,
}

impl Store {
    pub fn log(&self, board: &str, lane: Option<&str>, kind: &str, text: &str) -> Result<()> {
        let insert = "INSERT INTO events (at, board, lane, kind, text) VALUES (?1, ?2, ?3, ?4, ?5)";
        self.change(insert, (crate::sys::now(), board, lane, kind, text))
    }

    pub fn note_lane(&self, lane: &Lane, text: &str) -> Result<()> {
        self.log(&lane.board, Some(&lane.name), "note", text)
    }

    /// `what` follows the row's label.
    pub fn note_run(&self, run: &Run, what: &str) -> Result<()> {
        self.log(&run.board, Some(&run.lane), "note", &format!("{} {what}", run.label()))
    }

    /// With the entries that belong to no board.
    pub fn history_after(&self, board: &str, id: i64) -> Result<Vec<Entry>> {
        let query = "SELECT id, at, lane, kind, text FROM events WHERE board IN (?1, '') AND id > ?2 ORDER BY id";
        self.select(query, (board, id), |row| {
            let (id, at, lane, kind, text) = row.try_into()?;
            Ok(Entry { id, at, board: board.into(), lane, kind, text })
        })
    }

    pub fn last_entry(&self) -> Result<i64> {
        self.sql(|connection| {
            connection.query_row("SELECT coalesce(max(id), 0) FROM events", [], |row| row.get(0))
        })
    }
}
