//! Questions about commits, answered away from every checkout.

pub mod combine;
pub mod proof;
pub mod span;
