//! One versioned SQLite file in the git common directory. Records are JSON under a kind and a key.

mod events;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Params, Row, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use events::Event;

use crate::error::{Error, Result};
use crate::lane::{
    Abort, Approval, Chat, Lane, Reservation, Run, TaskReport, TaskRun, Usage, Watch,
};
use crate::sys::{Lock, files};

const VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS records (kind TEXT NOT NULL, key TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (kind, key)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS events (
        id INTEGER PRIMARY KEY, at INTEGER NOT NULL, board TEXT NOT NULL, lane TEXT, kind TEXT NOT NULL, text TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS events_by_board ON events (board, id);
    PRAGMA user_version = 1;";

pub trait Record: Serialize + DeserializeOwned + Default {
    const KIND: &'static str;
}

macro_rules! records {
    ($($record:ty => $kind:literal),* $(,)?) => { $(impl Record for $record { const KIND: &'static str = $kind; })* };
}

records!(Lane => "lane", Run => "run", Chat => "chat", Usage => "usage", Watch => "watch", Approval => "approval", Abort => "abort");
records!(TaskRun => "task-run", TaskReport => "task-report", Reservation => "reservation");
records!(crate::lane::Timings => "timings");

const DAMAGED: &str =
    "move the file away and run again: lanes, branches and ticks are adopted as they are";

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

/// Only a damaged file may be moved away, so each cause has its own next step.
fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let next = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => DAMAGED,
        Some(ErrorCode::DatabaseBusy) => "end the process that holds it, or try again",
        _ => "see that its folder is writable and the disk has room, then try again",
    };
    Error::new(format!("cannot use {}: {error}", path.display())).next(next)
}

/// The file appears whole or not at all. Switching to WAL does not wait for other processes, so they take turns.
fn create(path: &Path) -> Result<()> {
    let _making = Lock::wait(&path.with_extension("lock"))?;
    if path.exists() {
        return Ok(());
    }
    // The log of a store that was moved away would be replayed into the new one.
    for leftover in ["db-wal", "db-shm", "new", "new-wal", "new-shm"] {
        let _ = std::fs::remove_file(path.with_extension(leftover));
    }
    let fresh = path.with_extension("new");
    drop(files::append(&fresh)?);
    let fill = |connection: Connection| {
        connection.execute_batch(&format!("{SCHEMA} PRAGMA journal_mode = WAL;"))?;
        connection.close().map_err(|failed| failed.1)
    };
    Connection::open(&fresh).and_then(fill).map_err(|error| explain(path, &error))?;
    Ok(std::fs::rename(&fresh, path)?)
}

impl Store {
    /// Makes the file if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            create(path)?;
        }
        let connection = Connection::open(path).map_err(|error| explain(path, &error))?;
        let store = Self { connection, path: path.into() };
        let version: i64 = store.sql(|connection| {
            connection.busy_timeout(Duration::from_secs(10))?;
            // A hook must not wait for the disk. A power cut can lose the last writes, but not damage the file.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            connection
                .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 64;")?;
            connection.query_row("PRAGMA user_version", [], |row| row.get(0))
        })?;
        match version {
            VERSION => Ok(store),
            0 => {
                Err(Error::new(format!("{} is not a herdlane store", path.display())).next(DAMAGED))
            }
            _ => Err(Error::new(format!("{} was written by a newer herdlane", path.display()))
                .next("upgrade herdlane")),
        }
    }

    /// For reading commands: where there is no file, an empty store that leaves none.
    pub fn read(path: &Path) -> Result<Self> {
        if path.exists() {
            return Self::open(path);
        }
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self { connection, path: path.into() })
    }

    fn sql<'a, T>(&'a self, work: impl FnOnce(&'a Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(|error| explain(&self.path, &error))
    }

    fn change(&self, statement: &str, values: impl Params) -> Result<()> {
        self.sql(|connection| connection.prepare_cached(statement)?.execute(values).map(drop))
    }

    fn select<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.sql(|connection| connection.prepare_cached(query)?.query_map(values, read)?.collect())
    }

    fn decode<R: Record>(&self, key: &str, data: &str) -> Result<R> {
        serde_json::from_str(data).map_err(|error| {
            Error::new(format!(
                "the {} record {key} in {} is damaged: {error}",
                R::KIND,
                self.path.display()
            ))
            .next(DAMAGED)
        })
    }

    pub fn get<R: Record>(&self, key: &str) -> Result<Option<R>> {
        let query = "SELECT data FROM records WHERE kind = ?1 AND key = ?2";
        let found: Vec<String> = self.select(query, [R::KIND, key], |row| row.get(0))?;
        found.first().map(|data| self.decode(key, data)).transpose()
    }

    /// With their keys, and in their order.
    pub fn starting_with<R: Record>(&self, prefix: &str) -> Result<Vec<(String, R)>> {
        let query = "SELECT key, data FROM records WHERE kind = ?1 AND key >= ?2 AND key < ?2 || char(1114111) ORDER BY key";
        let found: Vec<(String, String)> =
            self.select(query, [R::KIND, prefix], |row| row.try_into())?;
        found
            .into_iter()
            .map(|(key, data)| self.decode(&key, &data).map(|record| (key, record)))
            .collect()
    }

    pub fn all<R: Record>(&self) -> Result<Vec<R>> {
        Ok(self.starting_with("")?.into_iter().map(|entry| entry.1).collect())
    }

    /// A lane's runs, oldest first.
    pub fn runs(&self, lane: &str) -> Result<Vec<Run>> {
        Ok(self.starting_with(&format!("{lane}@"))?.into_iter().map(|entry| entry.1).collect())
    }

    /// The run that a lane's worker is for: its newest unmerged one, else its newest. A later row can be merged first, by hand.
    pub fn current_run(&self, lane: &str) -> Result<Option<Run>> {
        Ok(self.runs(lane)?.into_iter().max_by_key(Run::is_live))
    }

    pub fn put<R: Record>(&self, key: &str, record: &R) -> Result<()> {
        self.change(
            "INSERT OR REPLACE INTO records VALUES (?1, ?2, ?3)",
            [R::KIND, key, &serde_json::to_string(record)?],
        )
    }

    pub fn delete<R: Record>(&self, key: &str) -> Result<()> {
        self.change("DELETE FROM records WHERE kind = ?1 AND key = ?2", [R::KIND, key])
    }

    /// Changes a record, or a new one, with no other writer in between.
    pub fn update<R: Record>(&self, key: &str, change: impl FnOnce(&mut R)) -> Result<R> {
        self.atomically(|| {
            let mut record = self.get(key)?.unwrap_or_default();
            change(&mut record);
            self.put(key, &record).map(|()| record)
        })
    }

    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(TransactionBehavior::Immediate, work)
    }

    /// Reads several records as they stood at one moment.
    pub fn consistently<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(TransactionBehavior::Deferred, work)
    }

    fn transaction<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !self.connection.is_autocommit() {
            return work();
        }
        let transaction =
            self.sql(|connection| Transaction::new_unchecked(connection, behavior))?;
        let result = work()?;
        self.sql(|_| transaction.commit()).map(|()| result)
    }
}
