//! Text to values with spans, and byte-exact edits. Knows no file system, git or clock.

mod problem;
mod source;
pub mod tasks;
pub mod yaml;

pub use problem::{Problem, Severity};
pub use source::{MAX_BYTES, Source};
