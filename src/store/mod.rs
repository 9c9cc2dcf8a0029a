//! One versioned SQLite file in the git common directory. Records are JSON under a kind and a key.

mod file;
mod history;
mod migration;
mod records;

pub use file::Store;
pub use history::Entry;
pub use records::Record;
