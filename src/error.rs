//! The one error that reaches a user: what went wrong, and what to do next.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub kind: Kind,
    pub cause: String,
    pub next: Option<String>,
}

/// What code may act on. The words are only for people.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Other,
    /// A line did not reach an agent, or a call did not reach herdr. Another attempt may succeed.
    Undelivered,
    /// A worker's command ended before the worker had begun, and left its shell free.
    EndedEarly,
    /// The base fails the gate by itself.
    RedBase,
    /// A child was ended before its own end.
    Ended,
    /// A newer herdlane has changed the store's format.
    StoreTooNew,
    /// The run of a task plan has lost its plan, or the branch that it lands on.
    Stranded,
}

impl Error {
    pub fn new(cause: impl Display) -> Self {
        Self { kind: Kind::Other, cause: cause.to_string(), next: None }
    }

    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn next(self, step: impl Display) -> Self {
        Self { next: Some(step.to_string()), ..self }
    }

    /// For an error that names no step yet.
    pub fn or_next(self, step: impl Display) -> Self {
        if self.next.is_some() { self } else { self.next(step) }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.next {
            Some(next) => write!(f, "{}; {next}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

pub trait Context<T> {
    /// Puts what was being done before the cause.
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(Into::into)
            .map_err(|error| Error { cause: format!("{doing}: {}", error.cause), ..error })
    }
}
