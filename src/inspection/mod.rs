//! Looks at what a row changed, before it lands.

pub mod plans;
pub mod scripts;
pub mod weakened;
