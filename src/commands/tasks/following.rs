//! Showing the lines that another process adds to a log.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crate::sys::files;

/// Hears of progress, a line at a time.
pub type Tell<'a> = &'a (dyn Fn(&str) + Sync);

pub struct Following<'a> {
    log: PathBuf,
    /// How much of it has been told.
    shown: Mutex<u64>,
    tell: Tell<'a>,
}

impl<'a> Following<'a> {
    pub fn from_now(log: PathBuf, tell: Tell<'a>) -> Self {
        Self { shown: files::size(&log).into(), log, tell }
    }

    pub fn catch_up(&self) {
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        // A long log loses its beginning.
        *shown = files::size(&self.log).min(*shown);
        let new = files::read_from(&self.log, *shown).unwrap_or_default();
        for line in new.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"))
        {
            *shown += line.len() as u64;
            (self.tell)(String::from_utf8_lossy(line).trim_end());
        }
    }

    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let (end, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(Duration::from_millis(50))
                    == Err(RecvTimeoutError::Timeout)
                {
                    self.catch_up();
                }
                self.catch_up();
            });
            let _end = end;
            work()
        })
    }
}
