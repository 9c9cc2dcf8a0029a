//! What `doctor` has to say of one check.

use serde::Serialize;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    /// Lanes cannot run like this.
    Error,
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub check: &'static str,
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Default)]
pub struct Diagnoses(pub Vec<Diagnosis>);

impl Diagnoses {
    /// `level`: what an error means here.
    pub fn add(&mut self, check: &'static str, level: Level, outcome: Result<String>) {
        self.0.push(match outcome {
            Ok(message) => Diagnosis { check, level: Level::Ok, message, fix: None },
            Err(error) => Diagnosis { check, level, message: error.cause, fix: error.next },
        });
    }
}

/// An error if `wrong`, else `fine`.
pub fn judge(wrong: bool, fine: &str, cause: impl ToString, fix: impl ToString) -> Result<String> {
    if wrong { Err(Error::new(cause.to_string()).next(fix.to_string())) } else { Ok(fine.into()) }
}
