//! Starting and prompting a row's worker, running a batch worker, and hearing an agent's signals.

mod access;
pub mod batch;
pub mod brief;
pub mod child;
mod dispatch;
mod launch;
mod local;
pub mod log;
mod shell_pane;
pub mod signals;
mod tasks;

pub use access::LaneAccess;
pub use dispatch::deliver;
pub use local::dispatch;
