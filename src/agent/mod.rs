//! All that is known of an agent, one folder for each kind. Nothing outside names one.

mod batch;
mod claude;
mod command;
mod installed;
mod interactive;
mod seam;
mod setup;

pub use batch::{Assignment, Batch, Ending, Output, Profiles};
pub use installed::Agents;
pub use interactive::{Interactive, Line, Receipts, Screen};
pub use seam::{Agent, Hook, Surroundings};
pub use setup::{LaneSetup, Setup};
