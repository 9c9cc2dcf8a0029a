//! An agent that has a chat in a pane.

use serde::{Deserialize, Serialize};

use super::setup::Setup;
use crate::error::Result;
use crate::herdr::AgentPane;
use crate::lane::{Input, Reading};

/// What herdlane says to an agent. Each kind has its own words for it.
#[derive(Clone, Copy, Debug)]
pub enum Line<'a> {
    /// Work on this row. The brief has the rest.
    Implement(&'a str),
    /// Read the brief again and go on, for this reason.
    Continue(&'a str),
    /// Coordinate this board.
    Orchestrate(&'a str),
    /// A person's words, which must reach the model and trigger nothing.
    Prose(&'a str),
    FreshChat,
    Exit,
}

pub trait Interactive {
    /// What people call it.
    fn name(&self) -> &str;

    /// Its program, and herdr's name for its kind.
    fn program(&self) -> &str;

    fn say(&self, line: Line) -> String;

    /// How many characters of `line` may go into one paste.
    fn paste_limit(&self, line: &str) -> usize;

    /// Writes the files that it needs, and returns its arguments. `prompt` is its first.
    fn launch(
        &self,
        setup: &Setup,
        model: &str,
        session: Option<&str>,
        prompt: Option<&str>,
    ) -> Result<Vec<String>>;

    fn can_resume(&self, session: &str) -> bool;

    /// A reader for one pane.
    fn screen(&self) -> Box<dyn Screen + '_>;
}

/// Reads one pane, and remembers its last look. `ansi` is what the pane shows, with its styles.
pub trait Screen {
    /// `pids`: the agent's processes.
    fn read(&mut self, listed: &AgentPane, pids: &[i32], ansi: &str) -> Reading;

    /// Quicker than `read`.
    fn input(&mut self, ansi: &str) -> Input;

    /// Whether the agent's status has changed since `read`. `None` if that cannot be told without herdr.
    fn has_changed(&self) -> Option<bool>;

    /// To be taken just before `line` is submitted.
    fn receipts(&mut self, session: Option<&str>, line: &str) -> Receipts;

    /// Whether the chat has got `line` since. That the agent works proves nothing: a background task can begin a turn too.
    fn has_arrived(&mut self, session: Option<&str>, line: &str, before: &Receipts)
    -> Result<bool>;
}

/// The signs that a chat has had a line before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Receipts {
    /// The length of its transcript.
    pub transcript: u64,
    /// How often the screen shows the line as submitted, and as refused.
    pub echoes: usize,
    pub refusals: usize,
}
