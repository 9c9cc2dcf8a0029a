//! `merge: pr`: hearing from the forge, and offering finished rows to it.

mod offer;
mod upstream;

pub(super) use offer::offer;
pub use upstream::{greet, survey};
