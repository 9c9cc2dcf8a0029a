//! Printing. A closed pipe is no error, and control characters do not get through.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

use crate::error::{Error, Result};
use crate::text;

/// False once nobody reads.
pub fn try_line(line: impl Display) -> bool {
    writeln!(io::stdout(), "{}", text::plain(&line.to_string())).is_ok()
}

pub fn line(line: impl Display) {
    try_line(line);
}

/// For text whose escape sequences are our own.
pub fn styled(text: impl Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

pub fn json(value: &impl Serialize) -> Result<()> {
    line(serde_json::to_string_pretty(value)?);
    Ok(())
}

pub fn warning(warning: impl Display) {
    let _ = writeln!(io::stderr(), "warning: {}", text::plain(&warning.to_string()));
}

pub fn error(error: &Error) {
    let next = error.next.as_ref().map(|next| format!("\n  next: {next}")).unwrap_or_default();
    let _ = writeln!(io::stderr(), "error: {}", text::plain(&format!("{}{next}", error.cause)));
}
