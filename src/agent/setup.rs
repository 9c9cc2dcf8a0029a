//! What an agent is started with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::config::Config;

#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub config: Arc<Config>,
    /// The user's checkout, from which paths in the config start.
    pub checkout: PathBuf,
    /// `None` for a run in the checkout itself.
    pub lane: Option<LaneSetup>,
}

#[derive(Clone, Debug, Default)]
pub struct LaneSetup {
    /// For the agent's files, which must not be in the worktree.
    pub folder: PathBuf,
    /// The same, for those that all lanes share.
    pub shared: PathBuf,
    pub env: BTreeMap<&'static str, String>,
    /// This herdlane.
    pub exe: PathBuf,
    /// The shell command that takes a signal on stdin.
    pub hook: String,
}
