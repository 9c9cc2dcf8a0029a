//! The user's own commands: `setup`, `gate` and hooks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::Result;
use crate::sys::files;
use crate::sys::process::{self, Tethered};
use crate::text;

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

    /// `Some` tells how the command failed, with its last lines.
    pub fn run(&mut self, command: &str) -> Result<Option<String>> {
        files::write(&self.log, "")?;
        let output = files::append(&self.log)?;
        let mut child = Tethered::spawn(
            process::command("sh", self.folder)
                .args(["-c", command])
                .envs(&self.env)
                .stdout(output.try_clone()?)
                .stderr(output),
        )?;
        let how = match child.wait(Some(self.limit))? {
            Some(0) => {
                self.groups.push(child);
                return Ok(None);
            }
            Some(code) => format!("exited with {code}"),
            None => format!("was ended after {}", text::span(self.limit.as_millis() as i64)),
        };
        let said = files::tail(&self.log, 40);
        Ok(Some(if said.is_empty() { how } else { format!("{how}:\n{said}") }))
    }

    /// Runs the commands up to the first that fails, and tells of that one.
    pub fn run_all(&mut self, commands: &[String]) -> Result<Option<String>> {
        for command in commands {
            if let Some(how) = self.run(command)? {
                return Ok(Some(format!("`{command}` {how}")));
            }
        }
        Ok(None)
    }

    /// Lets what runs in the background live on.
    pub fn release(self) {
        self.groups.into_iter().for_each(Tethered::release);
    }
}
