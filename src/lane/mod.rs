//! What is recorded and seen of one lane, and what follows from it. No I/O and no clock.

mod chat;
mod claims;
mod clearance;
mod completion;
mod delivery;
mod event;
mod keys;
mod outbox;
mod pane;
mod question;
mod records;
mod run;
mod sending_back;
mod state;
mod supervise;
mod tasks;
mod timing;
mod trace;
mod verdict;

pub use chat::{Chat, Failure, Fault, Limit, Signal, Usage};
pub use claims::{Claims, overlap};
pub use clearance::{Clearance, Finding, FindingKind, Inspection, Rejection, Review, Ruling};
pub use completion::{Edit, Owner, Work};
pub use delivery::{Delivery, START, Situation};
pub use event::{Attempt, Event, joined};
pub use keys::{ChatKey, RunKey, UsageKey};
pub use outbox::{Notice, NoticeKind, Outbox, Pending};
pub use pane::{Input, Look, Obstacle, Reading, Turn};
pub use question::{Question, closing_question};
pub use records::*;
pub use run::*;
pub use sending_back::{Events, after_inspection, after_review, send_back};
pub use state::{Place, Reason, State};
pub use supervise::{Live, Worker};
pub use tasks::{Reservation, TaskOutcome, TaskReport, TaskRun, TrackerNote};
pub use timing::{Spend, Timings};
pub use trace::{SILENCE, Trace};
pub use verdict::{Step, Verdict};

/// Milliseconds since 1970.
pub type Time = i64;

pub const SECOND: Time = 1000;
pub const MINUTE: Time = 60 * SECOND;
