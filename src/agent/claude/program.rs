//! The program's names, and where it keeps its files.

use std::path::{Path, PathBuf};

pub const PROGRAM: &str = "claude";
pub const INSTALL: &str = "install it with `npm install -g @anthropic-ai/claude-code`, or set agent.command in .herdlane.yaml";
/// In a project.
pub const FOLDER: &str = ".claude";

/// The plugin that brings a lane's skills. They are called with its name and a colon.
pub const PLUGIN: &str = "herdlane";
pub const SKILL: &str = "/herdlane:";
pub const CLEAR: &str = "/clear";
pub const EXIT: &str = "/exit";

pub const SESSION: &str = "CLAUDE_CODE_SESSION_ID";
/// Set for all that a chat starts.
pub const CHILD_SESSION: &str = "CLAUDE_CODE_CHILD_SESSION";
pub const CHAT_VARIABLES: [&str; 5] =
    ["CLAUDECODE", CHILD_SESSION, SESSION, "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PID"];

#[derive(Clone, Debug)]
pub struct Claude {
    pub(super) home: PathBuf,
    /// Where it remembers which projects it trusts.
    pub(super) state: PathBuf,
    /// The user's own choice of the context at which it compacts.
    pub(super) compact_window: Option<u64>,
}

impl Claude {
    pub fn new(home: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let chosen = variable("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        Self {
            state: chosen.as_deref().unwrap_or(home).join(".claude.json"),
            home: chosen.unwrap_or_else(|| home.join(FOLDER)),
            compact_window: variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW")
                .and_then(|it| it.parse().ok()),
        }
    }
}
