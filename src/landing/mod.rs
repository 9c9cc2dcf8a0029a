//! From a finish to the base.

pub mod advance;
mod candidate;
pub mod gate;
pub mod land;
pub mod pull_request;
mod send_back;
