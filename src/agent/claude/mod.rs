//! Claude Code: its flags, hooks, screen, status file and transcript.

mod agent;
mod doctor;
mod hook;
mod launch;
mod pane;
mod permissions;
mod print;
mod profiles;
mod program;
mod screen;
mod settings;
mod status;
mod trace;
mod transcript;

pub use permissions::{SETTINGS, allowing};
pub use program::{CHAT_VARIABLES, Claude, FOLDER, SESSION};
