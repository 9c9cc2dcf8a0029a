//! From one snapshot to every row's state and the actions to take. No I/O and no clock.

mod alerts;
mod clearance;
mod decide;
mod forecast;
mod graph;
mod landing;
mod order;
mod places;
mod pull_request;
mod row;
mod snapshot;
mod start;
mod warning;

pub use alerts::{Alerts, alerts, last_alerts};
pub use decide::{Action, Decision, Outcome, decide};
pub use forecast::forecast;
pub use graph::{Dependency, Graph, Node, Plans};
pub use places::wanted_plans;
pub use row::RowView;
pub use snapshot::{Base, Job, Seen, Snapshot};
pub use warning::{Conflict, Warning, warnings};

#[cfg(test)]
pub mod tests;
