//! A lane's worktree, ports and files, from making them to removing them.

pub mod aside;
pub mod branch;
mod exclude;
mod hooks;
mod ignored;
pub mod include;
mod leftovers;
pub mod placed;
pub mod ports;
pub mod prepare;
pub mod private;
pub mod remove;
pub mod shell;
pub mod take_in;
pub mod worktree;
