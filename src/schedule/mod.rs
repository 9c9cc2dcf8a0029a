//! From one snapshot to every row's state and the actions to take. No I/O and no clock.

mod claims;
mod decide;
mod forecast;
mod graph;
mod landing;
mod order;
mod places;
mod review;
mod snapshot;
mod start;
mod warning;

pub use claims::{Claims, overlap};
pub use decide::{Action, Decision, Outcome, decide};
pub use forecast::forecast;
pub use graph::{Dependency, Graph, Node, Plans};
pub use places::wanted_plans;
pub use snapshot::{Base, Job, Seen, Snapshot};
pub use warning::{Conflict, Warning, warnings};

#[cfg(test)]
pub mod tests;
