use std::fmt;
use std::ops::Range;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Something wrong in a file. The message gives the cause, then the next step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
pub struct Problem {
    pub file: String,
    /// Counted from one.
    pub line: usize,
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    /// Bytes of the decoded text.
    #[serde(skip)]
    pub span: Range<usize>,
}

impl Problem {
    /// An error about a file as a whole.
    pub fn in_file(file: &str, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            file: file.into(),
            line: 1,
            severity: Severity::Error,
            code,
            message: message.into(),
            span: 0..0,
        }
    }

    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)
    }
}
