//! Effects: observing, starting, typing, merging, removing and watching. Every one can be run again after a crash.

mod advance;
mod alerts;
pub mod approve;
pub mod batch;
pub mod brief;
mod candidate;
pub mod check;
pub mod child;
pub mod clean;
mod combine;
pub mod control;
mod coordinator;
pub mod demo;
mod dispatch;
mod docs_branch;
pub mod doctor;
mod eyes;
mod gate;
pub mod handover;
pub mod hook;
mod include;
pub mod init;
mod keyboard;
mod land;
pub mod last_look;
mod launch;
mod leftovers;
mod library;
pub mod merge;
mod observe;
mod outfit;
pub mod overview;
mod panes;
mod placed;
pub mod plans;
pub mod plugin;
mod ports;
pub mod preflight;
mod prepare;
mod proof;
mod pulse;
mod record;
pub mod remove;
mod repo;
pub mod report;
pub mod review;
mod shelf;
mod shell;
pub mod sidebar;
pub mod summary;
pub mod tasks;
pub mod watch;
mod work;

use std::path::PathBuf;

pub use observe::{Depth, Observer};
pub use repo::Repo;

/// What the process was started with.
#[derive(Clone, Debug)]
pub struct Env {
    pub cwd: PathBuf,
    pub exe: PathBuf,
    pub home: PathBuf,
    /// The folders of PATH.
    pub path: Vec<PathBuf>,
    /// Port leases and pane locks, which hold across repositories.
    pub machine_state: PathBuf,
    pub claude_home: PathBuf,
    /// Where Claude Code remembers which projects it trusts.
    pub claude_state: PathBuf,
    pub herdr_config: PathBuf,
    /// The user's own choice of the context at which Claude Code compacts.
    pub compact_window: Option<u64>,
    pub socket: PathBuf,
    /// The herdr pane that this process runs in.
    pub pane: Option<String>,
    /// The Claude Code chat that started it.
    pub session: Option<String>,
    /// Set for a lane's worker and all that it starts.
    pub worker_of: Option<String>,
}
