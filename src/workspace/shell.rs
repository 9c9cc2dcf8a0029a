//! The user's own commands: `setup`, `gate` and hooks.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::Result;
use crate::sys::process::{self, Tethered};
use crate::sys::running::{self, End, Stream};
use crate::sys::{BoundedLog, files};
use crate::text;

/// A command that did not succeed.
#[derive(Clone, Debug, PartialEq)]
pub struct Failed {
    pub command: String,
    pub ending: Ending,
    /// The end of what it printed.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Exited(i32),
    TimedOut(Duration),
    Prompted,
}

impl Failed {
    /// Without the command.
    pub fn how(&self) -> String {
        let how = match self.ending {
            Ending::Exited(code) => format!("exited with {code}"),
            Ending::TimedOut(limit) => {
                format!("was ended after {}", text::span(limit.as_millis() as i64))
            }
            Ending::Prompted => running::PROMPTED.into(),
        };
        if self.output.is_empty() { how } else { format!("{how}:\n{}", self.output) }
    }
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}", self.command, self.how())
    }
}

/// What its commands leave in the background ends with this value, or with this process.
pub struct Shell<'a> {
    folder: &'a Path,
    env: BTreeMap<&'static str, String>,
    log: PathBuf,
    /// For each command.
    limit: Duration,
    groups: Vec<Tethered>,
}

impl<'a> Shell<'a> {
    pub fn new(
        folder: &'a Path,
        env: BTreeMap<&'static str, String>,
        log: PathBuf,
        limit: Duration,
    ) -> Self {
        Self { folder, env, log, limit, groups: Vec::new() }
    }

    pub fn run(&mut self, command: &str) -> Result<Option<Failed>> {
        files::write(&self.log, "")?;
        let (log, (printed, output)) = (BoundedLog::open(&self.log)?, std::io::pipe()?);
        let mut child = Tethered::spawn(
            process::command("sh", self.folder)
                .args(["-c", command])
                .envs(&self.env)
                .stdout(output.try_clone()?)
                .stderr(output),
        )?;
        // A log that cannot be written is no fault of the command's.
        let mut keep = |bytes: &[u8]| drop(log.add(bytes));
        let mut streams = [Stream::new(Some(printed), &mut keep)?];
        let ending = match child.wait(&mut streams, self.limit)? {
            End::Exited(status) if status.success() => {
                let [stream] = streams;
                stream.pass_on(files::append(&self.log)?)?;
                self.groups.push(child);
                return Ok(None);
            }
            End::Exited(status) => Ending::Exited(process::code(status)),
            End::Late => Ending::TimedOut(self.limit),
            End::Prompted => Ending::Prompted,
        };
        Ok(Some(Failed { command: command.into(), ending, output: files::tail(&self.log, 40) }))
    }

    /// Runs the commands up to the first that fails, and tells of that one.
    pub fn run_all(&mut self, commands: &[String]) -> Result<Option<Failed>> {
        for command in commands {
            if let Some(failure) = self.run(command)? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// Lets what runs in the background live on.
    pub fn release(self) {
        self.groups.into_iter().for_each(Tethered::release);
    }
}
