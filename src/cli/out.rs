//! Printing. A closed pipe is no error, and control characters do not get through.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use clap::CommandFactory;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::text;

/// The spinner, while one is shown.
fn spinner() -> MutexGuard<'static, Option<ProgressBar>> {
    static SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);
    SPINNER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A spinner on a terminal's standard error, from a second after the start until this is dropped.
pub struct Progress {
    end: mpsc::Sender<()>,
    thread: Option<thread::JoinHandle<()>>,
}

impl Progress {
    pub fn start(doing: &'static str) -> Option<Self> {
        let style = io::stderr()
            .is_terminal()
            .then(|| ProgressStyle::with_template("{spinner} {msg} {elapsed}"))?
            .ok()?;
        let (end, ended) = mpsc::channel();
        let bar = ProgressBar::new_spinner().with_style(style).with_message(doing);
        let thread = thread::spawn(move || {
            let mut pause = Duration::from_secs(1);
            while ended.recv_timeout(pause).is_err() {
                spinner().insert(bar.clone()).tick();
                pause = Duration::from_millis(100);
            }
            spinner().take().inspect(|bar| bar.finish_and_clear());
        });
        Some(Self { end, thread: Some(thread) })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let _ = (self.end.send(()), self.thread.take().map(thread::JoinHandle::join));
    }
}

/// False once nobody reads.
fn write(mut to: impl Write, text: impl Display) -> bool {
    let mut write = || writeln!(to, "{text}").is_ok();
    match &*spinner() {
        Some(spinner) => spinner.suspend(write),
        None => write(),
    }
}

/// False once nobody reads.
pub fn try_line(line: impl Display) -> bool {
    write(io::stdout(), text::plain(&line.to_string()))
}

pub fn line(line: impl Display) {
    try_line(line);
}

/// For text whose escape sequences are our own.
pub fn styled(text: impl Display) {
    write(io::stdout(), text);
}

pub fn json(value: &impl Serialize) -> Result<()> {
    styled(escaped(&serde_json::to_string_pretty(value)?));
    Ok(())
}

/// What a reading command prints: `value` as JSON, or else its text.
pub fn either(as_json: bool, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    if as_json {
        return json(value);
    }
    styled(text());
    Ok(())
}

/// The same JSON value, without the control characters that JSON allows in a string.
pub fn escaped(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match text::is_plain(c) {
            true => escaped.push(c),
            false => escaped += &format!("\\u{:04x}", u32::from(c)),
        }
    }
    escaped
}

pub fn warning(warning: impl Display) {
    write(io::stderr(), text::plain(&format!("warning: {warning}")));
}

pub fn error(error: &Error) {
    let next = error.next.as_ref().map(|next| format!("\n  next: {next}")).unwrap_or_default();
    write(io::stderr(), text::plain(&format!("error: {}{next}", error.cause)));
}

pub fn completions(shell: clap_complete::Shell) {
    // The generator would offer hidden commands, and panics at a closed pipe.
    let all = super::args::Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new("herdlane").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "herdlane", &mut script);
    styled(String::from_utf8_lossy(&script).trim_end());
}
