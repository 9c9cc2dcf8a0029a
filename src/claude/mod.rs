//! All that herdlane knows of Claude Code: flags, hooks, screen, status file and transcript.

pub mod agents;
pub mod hook;
pub mod launch;
pub mod permissions;
pub mod print;
pub mod screen;
pub mod setup;
mod status;
pub mod transcript;

pub use status::{Status, Witness, reading};

/// The program, and herdr's name for this kind of agent.
pub const PROGRAM: &str = "claude";
/// Set for all that a chat starts.
pub const CHILD_SESSION: &str = "CLAUDE_CODE_CHILD_SESSION";
pub const CLEAR: &str = "/clear";
pub const EXIT: &str = "/exit";
pub const INSTALL: &str = "install it with `npm install -g @anthropic-ai/claude-code`, or set agent.command in .herdlane.yaml";

/// A message in the form that reaches the model. Claude Code acts on a leading sign, even after a space, and on `exit`.
pub fn as_prose(message: &str) -> String {
    let message = message.trim();
    match message.starts_with(char::is_alphanumeric)
        && !["exit", "quit"].contains(&&*message.to_lowercase())
    {
        true => message.into(),
        false => format!("Message: {message}"),
    }
}
