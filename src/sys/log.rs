//! A log file that cannot fill the disk.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::files;
use crate::error::Result;

/// A log that grows past this keeps about half of it, from its end.
const LIMIT: u64 = 10 << 20;

pub struct BoundedLog {
    file: File,
    path: PathBuf,
}

impl BoundedLog {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { file: files::append(path)?, path: path.into() })
    }

    pub fn add(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = &self.file;
        let size = file.metadata()?.len();
        if size > LIMIT {
            let kept = files::read_from(&self.path, size - LIMIT / 2)?;
            let first_line = memchr::memchr(b'\n', &kept).map_or(0, |end| end + 1);
            // In place, since another process may have it open for appending.
            file.set_len(0)?;
            file.write_all(b"[herdlane has dropped the earlier output]\n")?;
            file.write_all(&kept[first_line..])?;
        }
        file.write_all(bytes)
    }
}
