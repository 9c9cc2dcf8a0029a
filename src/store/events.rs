use serde::Serialize;

use super::Store;
use crate::error::{Context, Result};
use crate::lane::Time;

/// One line of a board's history.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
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
        let mut insert = self.0.prepare_cached(
            "INSERT INTO events (at, board, lane, kind, text) VALUES (?1, ?2, ?3, ?4, ?5)",
        )?;
        insert
            .execute((crate::sys::now(), board, lane, kind, text))
            .map(drop)
            .context("cannot write the store")
    }

    /// With the events that belong to no board.
    pub fn events_after(&self, board: &str, id: i64) -> Result<Vec<Event>> {
        let mut select = self.0.prepare_cached("SELECT id, at, lane, kind, text FROM events WHERE board IN (?1, '') AND id > ?2 ORDER BY id")?;
        let event = |row: &rusqlite::Row| {
            Ok(Event {
                id: row.get(0)?,
                at: row.get(1)?,
                board: board.into(),
                lane: row.get(2)?,
                kind: row.get(3)?,
                text: row.get(4)?,
            })
        };
        Ok(select.query_map((board, id), event)?.collect::<Result<_, _>>()?)
    }

    pub fn last_event(&self) -> Result<i64> {
        Ok(self.0.query_row("SELECT coalesce(max(id), 0) FROM events", [], |row| row.get(0))?)
    }
}
