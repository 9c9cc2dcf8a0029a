//! Text to values with spans, and byte-exact edits. Knows no file system, git or clock.

mod board;
mod headings;
mod markdown;
mod model;
mod needs;
mod phase_id;
mod plan;
mod problem;
#[cfg(test)]
pub mod properties;
mod source;
pub mod tasks;
pub mod ticks;
pub(crate) mod words;
pub mod yaml;

pub use board::{Board, NewRow, NewRows, Row};
pub use headings::{Heading, Headings, Language};
pub use model::{is_model_alias, read_model};
pub use needs::{Need, Pick};
pub use phase_id::PhaseId;
pub use plan::{Checkbox, Phase, Plan, Progress};
pub use problem::Problem;
pub use source::{MAX_BYTES, Source};
pub use words::{approval_key, same_approval};
