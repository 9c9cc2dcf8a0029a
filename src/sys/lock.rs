use std::fs::{File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::Path;

use super::{files, poll};
use crate::error::{Context, Result};

/// An exclusive file lock. The system frees it when its process dies, so it also shows who is alive.
pub struct Lock(File);

impl Lock {
    pub fn wait(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().context(format_args!("cannot lock {}", path.display()))?;
        Ok(Self(file))
    }

    /// `None` if it is still held after `limit` milliseconds.
    pub fn within(path: &Path, limit: i64) -> Result<Option<Self>> {
        let file = open(path)?;
        let taken = poll(limit, 5, || match file.try_lock() {
            Ok(()) => Ok(Some(())),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).context(format_args!("cannot lock {}", path.display()))
            }
        })?;
        Ok(taken.map(|()| Self(file)))
    }

    /// `None` if it has a holder. It waits for a moment, since `holder` also takes the lock.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        Self::within(path, 200)
    }

    /// The holder's note, or `None` if nobody holds the lock.
    pub fn holder(path: &Path) -> Result<Option<String>> {
        let look = || {
            let Some(file) = files::if_found(File::open(path))? else { return Ok(None) };
            match file.try_lock_shared() {
                Ok(()) => file.unlock().map(|()| None),
                // The note can be caught half written.
                Err(TryLockError::WouldBlock) => {
                    let mut note = Vec::new();
                    (&file)
                        .read_to_end(&mut note)
                        .map(|_| Some(String::from_utf8_lossy(&note).into()))
                }
                Err(TryLockError::Error(error)) => Err(error),
            }
        };
        look().context(format_args!("cannot read {}", path.display()))
    }

    pub fn is_held(path: &Path) -> Result<bool> {
        Ok(Self::holder(path)?.is_some())
    }

    /// What this or the previous holder wrote.
    pub fn note(&self) -> Result<String> {
        let mut note = String::new();
        (&self.0).rewind()?;
        (&self.0).read_to_string(&mut note)?;
        Ok(note)
    }

    pub fn set_note(&self, note: &str) -> Result<()> {
        (&self.0).rewind()?;
        (&self.0).write_all(note.as_bytes())?;
        Ok(self.0.set_len(note.len() as u64)?)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked still shares the descriptor.
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let open = |_| {
        File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
    };
    files::make_parent(path).and_then(open).context(format_args!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_that_cannot_be_read_is_not_free() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        assert_eq!(Lock::holder(&path), Ok(None));
        std::os::unix::fs::symlink(&path, &path).unwrap();
        assert!(Lock::holder(&path).is_err());
    }
}
