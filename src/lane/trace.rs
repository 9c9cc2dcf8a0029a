//! What a worker has left on disk, for what no hook tells.

use super::{MINUTE, Time};

/// After this long with no sign of progress, a person is told.
pub const SILENCE: Time = 60 * MINUTE;

/// A part is empty unless a decision may hang on it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// The message that the chat ends with.
    pub last_message: Option<String>,
    /// When a person last prompted the chat.
    pub spoken_to_at: Option<Time>,
    /// For `SILENCE` it has had no prompt, and has made no output, commit or edit.
    pub is_silent: bool,
}
