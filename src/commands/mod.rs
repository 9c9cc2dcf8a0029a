//! What each command does.

pub mod approve;
pub mod ask;
pub mod brief;
pub mod check;
pub mod clean;
mod clearing;
pub mod demo;
pub mod diff;
pub mod doctor;
pub mod handover;
pub mod init;
pub mod lane;
pub mod merge;
pub mod plans;
pub mod plugin;
pub mod preflight;
pub mod reject;
pub mod restart;
mod reverted;
pub mod send;
pub mod stop;
pub mod tasks;
mod terms;
