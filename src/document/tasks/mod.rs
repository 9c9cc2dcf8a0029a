//! Task plans, the reports that agents end with, prerequisites files, and the texts of a run.
//!
//! The format is line-based and partly blind to Markdown, so these readers use no Markdown parser.

mod checkbox;
mod checklist;
mod commit;
mod declaration;
mod detect;
mod fields;
mod header;
mod injection;
mod markup;
mod names;
mod notes;
mod plan;
mod prerequisites;
pub mod release;
mod report;
mod settings;
#[cfg(test)]
mod tests;

pub use checkbox::Status;
pub use checklist::{Checklist, Mark, Marks};
pub use commit::CommitMessage;
pub use declaration::{Declaration, Routing};
pub use detect::is_task_plan;
pub use header::{Header, Level};
pub use injection::{InjectionMode, excerpt};
pub use names::{Names, is_stub, stub_of};
pub use notes::Notes;
pub use plan::{Task, TaskPlan};
pub use prerequisites::{Prerequisite, Prerequisites, Tag};
pub use report::{Bug, Change, Finding, Report, ReportBody};
pub use settings::Settings;
