//! One versioned SQLite file in the git common directory. Records are JSON under a kind and a key.

mod events;

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use events::Event;

use crate::error::{Context, Error, Result};
use crate::lane::{
    Abort, Approval, Chat, Lane, Reservation, Run, TaskReport, TaskRun, Usage, Watch,
};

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

pub struct Store(Connection);

impl Store {
    /// Makes the file if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            if !path.exists() {
                // Switching a new file to WAL does not wait for other processes, so they take turns.
                let _making = crate::sys::Lock::wait(&path.with_extension("lock"))?;
                let fresh = path.with_extension("new");
                drop(crate::sys::files::append(&fresh)?);
                Connection::open(&fresh)?
                    .execute_batch(&format!("PRAGMA journal_mode = WAL; {SCHEMA}"))?;
                if path.exists() {
                    std::fs::remove_file(&fresh)?
                } else {
                    std::fs::rename(&fresh, path)?
                }
            }
            let connection = Connection::open(path)?;
            connection.busy_timeout(Duration::from_secs(10))?;
            // A hook must not wait for the disk. A power cut can lose the last writes, but not damage the file.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            connection
                .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 64;")?;
            let version: i64 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
            Ok::<_, Error>((connection, version))
        };
        let damaged = "if the file is damaged, move it away: lanes, branches and ticks are adopted as they are";
        match open()
            .context(format_args!("cannot open {}", path.display()))
            .map_err(|error| error.next(damaged))?
        {
            (connection, VERSION) => Ok(Self(connection)),
            (_, 0) => {
                Err(Error::new(format!("{} is not a herdlane store", path.display())).next(damaged))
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
        Ok(Self(connection))
    }

    pub fn get<R: Record>(&self, key: &str) -> Result<Option<R>> {
        let mut select =
            self.0.prepare_cached("SELECT data FROM records WHERE kind = ?1 AND key = ?2")?;
        select
            .query_row([R::KIND, key], |row| row.get::<_, String>(0))
            .optional()?
            .map(|data| decode(key, &data))
            .transpose()
    }

    /// With their keys, and in their order.
    pub fn starting_with<R: Record>(&self, prefix: &str) -> Result<Vec<(String, R)>> {
        let mut select =
            self.0.prepare_cached("SELECT key, data FROM records WHERE kind = ?1 AND key >= ?2 AND key < ?2 || char(1114111) ORDER BY key")?;
        let rows = select.query_map([R::KIND, prefix], |row| {
            Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?))
        })?;
        rows.map(|row| {
            row.map_err(Error::from)
                .and_then(|(key, data)| decode(&key, &data).map(|record| (key, record)))
        })
        .collect()
    }

    pub fn all<R: Record>(&self) -> Result<Vec<R>> {
        Ok(self.starting_with("")?.into_iter().map(|entry| entry.1).collect())
    }

    /// A lane's runs, oldest first.
    pub fn runs(&self, lane: &str) -> Result<Vec<Run>> {
        Ok(self.starting_with(&format!("{lane}@"))?.into_iter().map(|entry| entry.1).collect())
    }

    pub fn put<R: Record>(&self, key: &str, record: &R) -> Result<()> {
        let mut insert =
            self.0.prepare_cached("INSERT OR REPLACE INTO records VALUES (?1, ?2, ?3)")?;
        insert
            .execute([R::KIND, key, &serde_json::to_string(record)?])
            .map(drop)
            .context("cannot write the store")
    }

    pub fn delete<R: Record>(&self, key: &str) -> Result<()> {
        self.0
            .execute("DELETE FROM records WHERE kind = ?1 AND key = ?2", [R::KIND, key])
            .map(drop)
            .context("cannot write the store")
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
        if !self.0.is_autocommit() {
            return work();
        }
        let transaction =
            Transaction::new_unchecked(&self.0, behavior).context("cannot write the store")?;
        let result = work()?;
        transaction.commit().context("cannot write the store")?;
        Ok(result)
    }
}

fn decode<R: Record>(key: &str, data: &str) -> Result<R> {
    serde_json::from_str(data)
        .context(format_args!("the store's {} record {key} is damaged", R::KIND))
}
