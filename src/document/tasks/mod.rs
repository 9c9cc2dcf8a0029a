//! Task plans, the reports that agents end with, prerequisites files, and the texts of a run.
//!
//! The format is line-based and partly blind to Markdown, so these readers use no Markdown parser.

mod checkbox;
mod commit;
mod declaration;
mod detect;
mod edit;
mod fields;
mod header;
mod injection;
mod markup;
mod plan;
mod prerequisites;
mod report;
#[cfg(test)]
mod tests;

pub use checkbox::Status;
pub use commit::CommitMessage;
pub use declaration::{Declaration, Routing};
pub use detect::is_task_plan;
pub use edit::{block, tick};
pub use fields::{Extras, FieldIssue};
pub use header::{Header, Level};
pub use injection::{Injection, InjectionMode};
pub use plan::{MAX_TASKS, Stage, Task, TaskPlan, UnknownBlock};
pub use prerequisites::{Prerequisite, Prerequisites, Tag};
pub use report::{
    Blocker, Bug, Change, Claim, Counts, Finding, FindingKind, Report, ReportBody, Signal,
};
