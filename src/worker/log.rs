//! What a batch worker has to tell: it goes to its pane, if it has one, and to the lane's log.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::error::Result;
use crate::sys::files;
use crate::text;

pub struct Log(File);

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        files::append(path).map(Self)
    }

    /// The work goes on although nobody can read of it.
    pub fn line(&self, line: impl Display) {
        let line = text::plain(&line.to_string()) + "\n";
        let _ = ((&self.0).write_all(line.as_bytes()), io::stdout().write_all(line.as_bytes()));
    }
}
