//! The command line as values.

mod command;
mod options;
mod since;
mod tasks;

pub use command::{Cli, Command};
pub use options::*;
pub use tasks::{Tasks, TasksRun};
