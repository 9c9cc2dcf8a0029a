//! What a worker has left on disk, for what no hook tells.

use super::Time;

/// A part is `None` unless a decision may hang on it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// The message that the chat ends with.
    pub last_message: Option<String>,
    /// When a person last prompted the chat.
    pub spoken_to_at: Option<Time>,
}
