//! A lane's worker for a task plan: one fresh agent run and one commit for each task.

mod commit;
mod leavings;
mod prerequisites;
mod row;
mod runner;
mod step;

pub use row::work;
