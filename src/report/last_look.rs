//! With many lanes, `status` shows what the watcher last saw instead of reading every worktree again.

use serde::{Deserialize, Serialize};

use super::status::BoardStatus;
use crate::error::Result;
use crate::lane::{MINUTE, SECOND, Time};
use crate::observe::{Depth, Observer};
use crate::repo::Repo;
use crate::schedule::{Decision, Snapshot};
use crate::store::{Record, Store};
use crate::sys::{self, Lock, files};

/// With fewer lanes a fresh look is quick.
const MANY: usize = 8;
/// How often every worktree is read while the table changes, and while it does not.
const BUSY: Time = 10 * SECOND;
const QUIET: Time = 5 * MINUTE;

#[derive(Default, Serialize, Deserialize)]
struct LastLook {
    occasion: Occasion,
    report: BoardStatus,
}

impl Record for LastLook {
    const KIND: &'static str = "look";
    type Key = str;
}

/// Whoever gives a command or saves the board expects the next table to show it.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Occasion {
    watcher: Option<String>,
    event: i64,
    files: [Option<[i64; 4]>; 2],
}

impl Occasion {
    fn now(repo: &Repo, store: &Store, board: &str) -> Result<Self> {
        Ok(Self {
            watcher: Lock::holder(&repo.own.watcher_lock(board))?,
            event: store.last_entry()?,
            files: [board, crate::config::FILE]
                .map(|file| files::stamp(&repo.checkout().join(file))),
        })
    }
}

pub fn report(observer: &mut Observer, fresh: bool) -> Result<BoardStatus> {
    let last = (!fresh).then(|| read(&observer.repo, &observer.board)).flatten();
    last.map_or_else(|| BoardStatus::take(observer, Depth::Everything), Ok)
}

/// `None` if there is none that still holds.
fn read(repo: &Repo, board: &str) -> Option<BoardStatus> {
    let store = repo.own.reading_store().ok()?;
    let LastLook { occasion, report } = store.get(board).ok()??;
    let age = sys::now() - report.looked_at;
    (age < QUIET + 30 * SECOND && occasion == Occasion::now(repo, &store, board).ok()?)
        .then_some(BoardStatus { age: Some(age.max(0)), ..report })
}

/// The watcher's side.
#[derive(Default)]
pub struct Publisher {
    /// When every worktree is read next. `None` with few lanes.
    pub due: Option<Time>,
    swept_at: Time,
    rows: String,
}

impl Publisher {
    pub fn depth(&self) -> Depth {
        if self.due.is_some_and(|due| due <= sys::now()) {
            Depth::Everything
        } else {
            Depth::Decide
        }
    }

    /// `depth`: that of the snapshot.
    pub fn publish(
        &mut self,
        repo: &Repo,
        store: &Store,
        snapshot: &Snapshot,
        decision: &Decision,
        depth: Depth,
    ) -> Result<()> {
        if snapshot.seen.len() < MANY {
            return std::mem::take(self)
                .due
                .map_or(Ok(()), |_| store.delete::<LastLook>(snapshot.path()));
        }
        if depth == Depth::Everything {
            (self.swept_at, self.due) = (snapshot.now, Some(snapshot.now + QUIET));
        }
        let report = BoardStatus {
            looked_at: self.swept_at,
            ..BoardStatus::of(repo, store, snapshot, decision)?
        };
        let rows = serde_json::to_string(&report.rows)?;
        if rows != self.rows {
            (self.rows, self.due) = (rows, Some(self.swept_at + BUSY));
        }
        store.put(
            snapshot.path(),
            &LastLook { occasion: Occasion::now(repo, store, snapshot.path())?, report },
        )
    }
}
