//! The id of a git commit.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// A full id, and never a branch's name: it means the same tomorrow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CommitId(String);

impl CommitId {
    /// As people read it.
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

impl<T: Into<String> + AsRef<std::ffi::OsStr>> From<T> for CommitId {
    fn from(id: T) -> Self {
        Self(id.into())
    }
}

impl Deref for CommitId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
