//! A plan's file, with whatever keeps it from being read as a problem in that file.

use std::path::Path;

use crate::document::{MAX_BYTES, Problem, Source};
use crate::sys::files;

pub fn missing(path: &str) -> Problem {
    let message = format!("there is no {path}; correct the link, which is relative to the board");
    Problem::in_file(path, "missing-plan", message)
}

/// One that need not be there.
pub fn optional(folder: &Path, path: &str) -> Result<Option<Source>, Problem> {
    let bytes = files::read(&folder.join(path), MAX_BYTES);
    let bytes = bytes.map_err(|error| Problem::in_file(path, "unreadable", error.cause))?;
    bytes.map(|bytes| Source::decode(path, &bytes)).transpose()
}

pub fn required(folder: &Path, path: &str) -> Result<Source, Problem> {
    optional(folder, path)?.ok_or_else(|| missing(path))
}
