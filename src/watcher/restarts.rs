//! Whether a killed watcher is started again. A detached one has a tally, with a byte for each kill.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use super::notify::Notifier;
use crate::error::Result;
use crate::herdr::Herdr;
use crate::repo::Repo;
use crate::sys::files;
use crate::text;

const LIMIT: u64 = 5;

fn tally(repo: &Repo, board: &str) -> PathBuf {
    repo.own.watcher_lock(board).with_extension("kills")
}

pub fn allow(repo: &Repo, board: &str) -> Result<()> {
    files::write(&tally(repo, board), "")
}

pub fn forbid(repo: &Repo, board: &str) -> Result<()> {
    let tally = tally(repo, board);
    // A read-only disk refuses even to remove what is not there.
    if files::is_there(&tally)? {
        files::if_found(fs::remove_file(tally))?;
    }
    Ok(())
}

pub fn is_allowed(repo: &Repo, board: &str) -> Result<bool> {
    files::is_there(&tally(repo, board))
}

/// Counts a kill, calls `start` if another watcher is due, and tells of it.
pub fn after_kill(repo: &Repo, board: &str, start: impl FnOnce() -> Result<()>) -> Result<()> {
    // Not created, which would undo a `stop`.
    let opened = File::options().append(true).open(tally(repo, board));
    let Some(mut tally) = files::if_found(opened)? else { return Ok(()) };
    tally.write_all(b"!")?;
    let kills = tally.metadata()?.len();
    let started = (kills <= LIMIT).then(start);
    let store = repo.own.store()?;
    let watch = store.watch(board)?;
    let again = format!("`{} --detach` goes on", watch.command(board));
    let is_up = started == Some(Ok(()));
    let alert = match started {
        Some(Ok(())) => {
            format!("the watcher was killed and has been started again ({kills} of {LIMIT} times)")
        }
        Some(Err(error)) => format!("the watcher was killed, and {error}; {again}"),
        None => format!("the watcher was killed {kills} times and stays down; {again}"),
    };
    if let Some(socket) = &watch.socket {
        let _ = Herdr::at(socket).notify("herdlane", &text::line(&alert, 200));
    }
    store.log(board, None, "alert", &alert)?;
    // No watcher is left to send it.
    if is_up { Ok(()) } else { Notifier::new(repo.clone(), board).finish(&store) }
}
