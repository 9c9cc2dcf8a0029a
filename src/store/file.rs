//! Opening the store's file, and using it in transactions.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Params, Row, Transaction, TransactionBehavior};

use super::migration::{self, FORMAT, SCHEMA};
use crate::error::{Context, Error, Kind, Result};
use crate::sys::{Lock, files};

pub(super) const DAMAGED: &str =
    "move the file away and run again: lanes, branches and ticks are adopted as they are";

pub struct Store {
    connection: Connection,
    pub(super) path: PathBuf,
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

fn format_of(connection: &Connection) -> rusqlite::Result<i64> {
    connection.query_row("PRAGMA user_version", [], |row| row.get(0))
}

/// The file appears whole or not at all. Switching to WAL does not wait for other processes, so they take turns.
fn create(path: &Path) -> Result<()> {
    let _making = Lock::wait(&path.with_extension("lock"))?;
    if files::is_there(path)? {
        return Ok(());
    }
    // The log of a store that was moved away would be replayed into the new one.
    for leftover in ["db-wal", "db-shm", "new", "new-wal", "new-shm"] {
        let _ = std::fs::remove_file(path.with_extension(leftover));
    }
    let fresh = path.with_extension("new");
    drop(files::append(&fresh)?);
    let fill = |connection: Connection| {
        connection.execute_batch(&format!(
            "{SCHEMA} PRAGMA user_version = {FORMAT}; PRAGMA journal_mode = WAL;"
        ))?;
        connection.close().map_err(|failed| failed.1)
    };
    Connection::open(&fresh).and_then(fill).map_err(|error| explain(path, &error))?;
    Ok(std::fs::rename(&fresh, path)?)
}

impl Store {
    /// Makes the file if there is none, and brings an older one to the current format.
    pub fn open(path: &Path) -> Result<Self> {
        if !files::is_there(path)? {
            create(path)?;
        }
        let connection = Connection::open(path).map_err(|error| explain(path, &error))?;
        let store = Self { connection, path: path.into() };
        store.sql(|connection| {
            connection.busy_timeout(Duration::from_secs(10))?;
            // A hook must not wait for the disk. A power cut can lose the last writes, but not damage the file.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 64;")
        })?;
        if store.format()? < FORMAT {
            // Another process may have done it while this one waited for its turn.
            let upgrade = || migration::upgrade(&store.connection, store.format()?);
            store.atomically(upgrade).context(format_args!("cannot upgrade {}", path.display()))?;
        }
        Ok(store)
    }

    /// One that this version can read.
    fn format(&self) -> Result<i64> {
        match self.sql(format_of)? {
            format @ 1..=FORMAT => Ok(format),
            ..=0 => Err(Error::new(format!("{} is not a herdlane store", self.path.display()))
                .next(DAMAGED)),
            _ => Err(self.too_new()),
        }
    }

    fn too_new(&self) -> Error {
        Error::new(format!("{} was written by a newer herdlane", self.path.display()))
            .next("upgrade herdlane")
            .of_kind(Kind::StoreTooNew)
    }

    /// For reading commands: where there is no file, an empty store that leaves none.
    pub fn read(path: &Path) -> Result<Self> {
        if files::is_there(path)? {
            return Self::open(path);
        }
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self { connection, path: path.into() })
    }

    pub(super) fn sql<'a, T>(
        &'a self,
        work: impl FnOnce(&'a Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        // A newer herdlane may have changed the tables since the file was opened.
        work(&self.connection).map_err(|error| match format_of(&self.connection) {
            Ok(format) if format > FORMAT => self.too_new(),
            _ => explain(&self.path, &error),
        })
    }

    pub(super) fn change(&self, statement: &str, values: impl Params) -> Result<()> {
        self.sql(|connection| connection.prepare_cached(statement)?.execute(values).map(drop))
    }

    pub(super) fn select<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.sql(|connection| connection.prepare_cached(query)?.query_map(values, read)?.collect())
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
