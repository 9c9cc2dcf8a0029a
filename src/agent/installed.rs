//! The kinds of agent as this process finds them, and which of them does what.

use std::path::Path;

use super::claude::{self, Claude};
use super::command::Command;
use super::interactive::Interactive;
use super::seam::Agent;
use crate::config::Config;

#[derive(Clone, Debug)]
pub struct Agents {
    claude: Claude,
}

impl Agents {
    /// Inherited from a coordinator, these would make a worker pass for that chat or one of its children.
    pub const CHAT_VARIABLES: &[&str] = &claude::CHAT_VARIABLES;
    /// Where `init` puts the coordinator's skills, from the repository's root.
    pub const SKILLS: &str = claude::FOLDER;
    /// The project's settings for the coordinator.
    pub const SETTINGS: &str = claude::SETTINGS;

    pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

    /// `variable` reads the environment.
    pub fn new(home: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Self {
        Self { claude: Claude::new(home, variable) }
    }

    /// The session of the chat that has started this process, if one has.
    pub fn session(variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        variable(claude::SESSION)
    }

    /// The text of `SETTINGS` with these herdlane commands allowed. `None` if it is not valid.
    pub fn allowing(settings: &str, commands: &[&str]) -> Option<String> {
        claude::allowing(settings, commands)
    }

    /// The one that does the rows.
    pub fn worker(&self, config: &Config) -> &dyn Agent {
        if config.agent.command.is_empty() { &self.claude } else { &Command }
    }

    /// The one whose chats send signals and use tokens.
    pub fn of_chats(&self) -> &dyn Agent {
        &self.claude
    }

    /// The one that is read and typed to in panes.
    pub fn in_panes(&self) -> &dyn Interactive {
        &self.claude
    }
}
