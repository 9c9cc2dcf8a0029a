//! Task plans as files in the user's checkout: finding and checking them, their ticks, reports and release.

pub mod find;
mod origin;
pub mod own_branch;
pub mod pull_text;
pub mod release;
pub mod reports;
pub mod rows;
mod tracker;

pub use tracker::Tracker;
