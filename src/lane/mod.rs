//! What is recorded and seen of one lane, and what follows from it. No I/O and no clock.

mod chat;
mod completion;
mod pane;
mod records;
mod state;
mod supervise;
mod tasks;
mod timing;
mod verdict;

pub use chat::{Chat, Failure, Fault, Limit, Signal, Usage};
pub use completion::{Edit, Owner, Work};
pub use pane::{Input, Look, Obstacle, Reading, Turn};
pub use records::*;
pub use state::{Reason, State};
pub use supervise::{Live, Worker};
pub use tasks::{Attempt, Reservation, Stamps, TaskOutcome, TaskReport, TaskRun};
pub use timing::{Spend, Timings};
pub use verdict::{Step, Verdict};

/// Milliseconds since 1970.
pub type Time = i64;

pub const SECOND: Time = 1000;
pub const MINUTE: Time = 60 * SECOND;
