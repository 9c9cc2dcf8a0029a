//! The loop that observes, decides and acts, and tells people.

mod alerts;
mod changes;
mod coordinator;
mod notify;
mod outbox;
mod progress;
pub mod record;
pub mod restarts;
pub mod sidebar;
mod watch;

pub use watch::{Ending, Stay, take_board, watch};
