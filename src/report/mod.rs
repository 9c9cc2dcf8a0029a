//! What the views show.

pub mod last_look;
pub mod overview;
pub mod status;
pub mod summary;
