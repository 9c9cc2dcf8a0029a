//! One look at a pane.

use std::fmt;

use super::Time;

#[derive(Clone, Debug, PartialEq)]
pub enum Look {
    Agent(Reading),
    NoAgent,
    /// An agent whose screen and chats herdlane cannot read, in words.
    Foreign(String),
    Unreadable(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub session: Option<String>,
    pub name: Option<String>,
    pub turn: Turn,
    pub input: Input,
    pub background_shell: bool,
    /// The box holds one of the commands that herdlane types.
    pub holds_command: bool,
    /// Only herdr's status tells how the turn stands.
    pub on_herdrs_word: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    /// With the evidence.
    Running(String),
    /// The agent waits for an answer, of this kind.
    Waiting(String),
    /// On the agent's own word.
    Over { since: Time },
    /// Only herdr says so. The number changes when its status does.
    Quiet { seq: u64 },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Empty,
    /// `hinted`: all that follows the first word is the agent's own hint about a command's arguments.
    Draft {
        text: String,
        hinted: bool,
    },
    /// No input box is to be seen. `dialog`: what is there asks for a key.
    Covered {
        lines: String,
        dialog: bool,
    },
}

impl Input {
    /// Whether the box holds this line and nothing else, however it is wrapped.
    pub fn holds(&self, line: &str) -> bool {
        let Self::Draft { text, hinted } = self else { return false };
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        // A draft of spaces is a person's too, and would turn a command into prose.
        (!line.is_empty() && squeezed(text) == squeezed(line))
            || (*hinted && text.split_whitespace().next() == Some(line.trim()))
    }
}

/// Why nothing may be typed.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    Dialog(String),
    UnknownScreen(String),
    Draft,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dialog(lines) => write!(f, "a dialog is open: {}", crate::text::line(lines, 400)),
            Self::UnknownScreen(lines) => {
                write!(f, "no input box is visible: {}", crate::text::line(lines, 200))
            }
            Self::Draft => f.write_str("a draft is in the input box"),
        }
    }
}

impl Reading {
    pub fn obstacle(&self) -> Option<Obstacle> {
        match (&self.input, &self.turn) {
            (Input::Covered { lines, dialog: true }, _)
            | (Input::Covered { lines, .. }, Turn::Waiting(_)) => {
                Some(Obstacle::Dialog(lines.clone()))
            }
            (Input::Covered { lines, .. }, _) => Some(Obstacle::UnknownScreen(lines.clone())),
            (_, Turn::Waiting(kind)) => Some(Obstacle::Dialog(kind.clone())),
            (Input::Draft { .. }, _) => Some(Obstacle::Draft),
            (Input::Empty, _) => None,
        }
    }

    /// Whether the screen shows an input box or a dialog, as it does once the agent has started.
    pub fn is_drawn(&self) -> bool {
        !matches!(self.input, Input::Covered { dialog: false, .. })
    }

    pub fn is_running(&self) -> bool {
        matches!(self.turn, Turn::Running(_))
    }

    /// A reading for tests: the turn is over and the box is empty.
    #[cfg(test)]
    pub fn idle(session: &str) -> Self {
        let (turn, input) = (Turn::Over { since: 0 }, Input::Empty);
        Self {
            session: Some(session.into()),
            name: None,
            turn,
            input,
            background_shell: false,
            holds_command: false,
            on_herdrs_word: false,
        }
    }
}
