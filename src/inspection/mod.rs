//! Looks at what a row changed, before it lands.

pub mod weakened;
