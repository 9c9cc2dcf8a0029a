//! Finding plans, and their ticks.

pub mod cache;
pub mod docs_branch;
pub mod done;
pub mod file;
pub mod on_disk;
pub mod tasks;
