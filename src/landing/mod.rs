//! From a finish to the base.

pub mod advance;
pub mod candidate;
mod clearance;
pub mod gate;
mod half_done;
pub mod inspect;
pub mod land;
pub mod pull_request;
pub mod send_back;
