//! What the process was started with.

use std::path::PathBuf;

use crate::agent::Agents;

#[derive(Clone, Debug)]
pub struct Env {
    pub cwd: PathBuf,
    pub exe: PathBuf,
    pub home: PathBuf,
    /// The folders of PATH.
    pub path: Vec<PathBuf>,
    /// Port leases and pane locks, which hold across repositories.
    pub machine_state: PathBuf,
    pub agents: Agents,
    pub herdr_config: PathBuf,
    pub socket: PathBuf,
    /// The herdr pane that this process runs in.
    pub pane: Option<String>,
    /// The session of the chat that started it.
    pub session: Option<String>,
    /// Set for a lane's worker and all that it starts.
    pub worker_of: Option<String>,
}
