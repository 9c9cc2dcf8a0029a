//! Records: JSON under a kind and a key.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::file::{DAMAGED, Store};
use crate::error::{Error, Result};
use crate::lane::*;

pub trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;
    type Key: Display + ?Sized;
}

macro_rules! records {
    ($($record:ty: $kind:literal by $key:ty,)*) => {$(
        impl Record for $record {
            const KIND: &'static str = $kind;
            type Key = $key;
        }
    )*};
}

records! {
    Lane: "lane" by str,
    Run: "run" by RunKey,
    Chat: "chat" by ChatKey,
    Usage: "usage" by UsageKey,
    Watch: "watch" by str,
    Outbox: "outbox" by str,
    KeptFile: "kept-file" by str,
    Timings: "timings" by str,
    Approval: "approval" by str,
    Abort: "abort" by str,
    TaskRun: "task-run" by RunKey,
    TrackerNote: "tracker" by str,
    TaskReport: "task-report" by str,
    Reservation: "reservation" by str,
}

impl Store {
    fn decode<R: Record>(&self, key: &str, data: &str) -> Result<R> {
        serde_json::from_str(data).map_err(|error| {
            let record = format!("the {} record {key} in {}", R::KIND, self.path.display());
            // Damage does not leave well-formed JSON.
            match serde_json::from_str::<serde::de::IgnoredAny>(data) {
                Ok(_) => Error::new(format!("{record} was written by a newer herdlane: {error}"))
                    .next("upgrade herdlane"),
                Err(_) => Error::new(format!("{record} is damaged: {error}")).next(DAMAGED),
            }
        })
    }

    pub fn get<R: Record>(&self, key: &R::Key) -> Result<Option<R>> {
        let (query, key) =
            ("SELECT data FROM record WHERE kind = ?1 AND key = ?2", key.to_string());
        let found: Vec<String> = self.select(query, [R::KIND, &key], |row| row.get(0))?;
        found.first().map(|data| self.decode(&key, data)).transpose()
    }

    /// A record that has to be there.
    pub fn existing<R: Record>(&self, key: &R::Key) -> Result<R> {
        let gone = || {
            Error::new(format!("the {} {key} is no longer recorded", R::KIND))
                .next("see `herdlane status`")
        };
        self.get(key)?.ok_or_else(gone)
    }

    /// With their keys, and in their order.
    pub fn starting_with<R: Record>(&self, prefix: &str) -> Result<Vec<(String, R)>> {
        let query = "SELECT key, data FROM record WHERE kind = ?1 AND key >= ?2 AND key < ?2 || char(1114111) ORDER BY key";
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

    pub fn put<R: Record>(&self, key: &R::Key, record: &R) -> Result<()> {
        let (key, data) = (key.to_string(), serde_json::to_string(record)?);
        self.change("INSERT OR REPLACE INTO record VALUES (?1, ?2, ?3)", [R::KIND, &key, &data])
    }

    pub fn delete<R: Record>(&self, key: &R::Key) -> Result<()> {
        self.change("DELETE FROM record WHERE kind = ?1 AND key = ?2", [R::KIND, &key.to_string()])
    }

    /// Changes a record with no other writer in between. One that is not there is an error.
    pub fn update<R: Record>(&self, key: &R::Key, change: impl FnOnce(&mut R)) -> Result<R> {
        self.atomically(|| {
            let mut record = self.existing(key)?;
            change(&mut record);
            self.put(key, &record).map(|()| record)
        })
    }

    /// The same for a record that begins with its first change.
    pub fn update_or_add<R: Record + Default>(
        &self,
        key: &R::Key,
        change: impl FnOnce(&mut R),
    ) -> Result<R> {
        self.atomically(|| {
            let mut record = self.get(key)?.unwrap_or_default();
            change(&mut record);
            self.put(key, &record).map(|()| record)
        })
    }

    /// Returns the run as the event leaves it.
    pub fn apply(&self, key: &RunKey, event: Event) -> Result<Run> {
        tracing::debug!(%key, ?event, "applying");
        self.update(key, |run: &mut Run| *run = run.apply(event, crate::sys::now()))
    }

    /// All of them, or none.
    pub fn apply_all(&self, events: Events) -> Result<()> {
        self.atomically(|| {
            events.into_iter().try_for_each(|(key, event)| self.apply(&key, event).map(drop))
        })
    }

    /// A lane's runs, oldest first.
    pub fn runs(&self, lane: &str) -> Result<Vec<Run>> {
        Ok(self.starting_with(&format!("{lane}@"))?.into_iter().map(|entry| entry.1).collect())
    }

    /// The run that a lane's worker is for: its newest unmerged one, else its newest. A later row can be merged first, by hand.
    pub fn current_run(&self, lane: &str) -> Result<Option<Run>> {
        Ok(self.runs(lane)?.into_iter().max_by_key(Run::is_live))
    }

    /// How the board was last told to run; the defaults if it has not run.
    pub fn watch(&self, board: &str) -> Result<Watch> {
        Ok(self.get(board)?.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changing_a_record_that_is_gone_makes_none() {
        let store = Store::read("no/such/store".as_ref()).unwrap();
        assert!(store.apply(&RunKey::new("api", 1), Event::Reopened).is_err());
        assert!(store.update("api", |lane: &mut Lane| lane.prepared = true).is_err());
        assert_eq!((store.all::<Run>(), store.all::<Lane>()), (Ok(vec![]), Ok(vec![])));
    }

    #[test]
    fn a_record_of_a_newer_version_is_not_called_damage() {
        let store = Store::read("no/such/store".as_ref()).unwrap();
        let read = |data: &str| {
            store
                .change("INSERT OR REPLACE INTO record VALUES ('run', 'api@1', ?1)", [data])
                .unwrap();
            store.all::<Run>().unwrap_err().to_string()
        };
        let newer = read(r#"{"stage": {"dreaming": {}}}"#);
        assert!(newer.ends_with("upgrade herdlane") && !newer.contains("damaged"), "{newer}");
        assert!(read(r#"{"stage": {"op"#).contains("is damaged"));
        let format = "DROP TABLE record; PRAGMA user_version = 99";
        store.sql(|connection| connection.execute_batch(format)).unwrap();
        assert!(store.all::<Run>().unwrap_err().to_string().ends_with("upgrade herdlane"));
    }
}
