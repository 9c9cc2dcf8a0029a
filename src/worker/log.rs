//! What a batch worker has to tell: it goes to its pane, if it has one, and to the lane's log.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use crate::error::Result;
use crate::sys::BoundedLog;
use crate::text;

pub struct Log {
    file: BoundedLog,
    is_shown: bool,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { file: BoundedLog::open(path)?, is_shown: true })
    }

    /// For a run that has no pane.
    pub fn quiet(path: &Path) -> Result<Self> {
        Ok(Self { is_shown: false, ..Self::open(path)? })
    }

    /// The work goes on although nobody can read of it.
    pub fn line(&self, line: impl Display) {
        let line = text::plain(&line.to_string()) + "\n";
        let _ = self.file.add(line.as_bytes());
        let _ = self.is_shown.then(|| io::stdout().write_all(line.as_bytes()));
    }
}
