//! The `git` program, so that users' hooks, filters and signing apply. Knows nothing of boards or herdr.

mod changes;
mod committing;
mod forks;
mod index;
mod inspect;
mod locks;
mod merge;
mod objects;
mod refs;
mod remote;
mod suspects;
mod worktree;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

pub use changes::Change;
pub use inspect::Status;
pub use merge::Conflict;
pub use refs::Refs;
pub use worktree::Listed;

use crate::error::{Error, Result};
use crate::sys::process;

/// For one call, with the hooks and filters that it runs.
const LIMIT: Duration = Duration::from_secs(3600);
/// Long enough to type a passphrase or touch a key. Meanwhile the merge queue stands.
const SIGNING: Duration = Duration::from_secs(120);

/// git, run in one folder.
#[derive(Clone, Debug)]
pub struct Git {
    pub folder: PathBuf,
    signing: Duration,
}

/// Where a folder lies in its repository.
pub struct Location {
    pub common: PathBuf,
    /// `None` in a bare repository or inside `.git`.
    pub top: Option<PathBuf>,
}

impl Git {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), signing: SIGNING }
    }

    /// Shortens the wait for a signature to `seconds`.
    pub fn signing_within(self, seconds: u64) -> Self {
        Self { signing: SIGNING.min(Duration::from_secs(seconds)), ..self }
    }

    fn command<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Command {
        let mut command = process::command("git", &self.folder);
        command
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("LC_MESSAGES", "C")
            .args(args);
        command
    }

    fn output(&self, command: &mut Command, input: &[u8]) -> Result<Output> {
        self.output_until(command, input, LIMIT)
    }

    fn output_until(&self, command: &mut Command, input: &[u8], limit: Duration) -> Result<Output> {
        process::output(command, input, limit).map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::Interrupted => {
                Error::new(format!("git {}: {error}", verb(command).display()))
            }
            io::ErrorKind::NotFound if self.folder.is_dir() => {
                Error::new("git is not on PATH").next("install git 2.39 or newer")
            }
            _ => Error::new(format!("cannot run git in {}: {error}", self.folder.display())),
        })
    }

    fn checked(&self, command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(command, input)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(command, &output)) }
    }

    /// What git prints, without the last line break.
    pub fn run<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Result<String> {
        self.feed(args, b"")
    }

    fn feed<A: AsRef<OsStr>>(
        &self,
        args: impl IntoIterator<Item = A>,
        input: &[u8],
    ) -> Result<String> {
        Ok(text(&self.checked(&mut self.command(args), input)?))
    }

    /// For commands that say "no" with exit code 1.
    fn ask<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Result<Option<String>> {
        let mut command = self.command(args);
        let output = self.output(&mut command, b"")?;
        match output.status.code() {
            Some(0) => Ok(Some(text(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(failure(&command, &output)),
        }
    }

    /// For commands that print with `-z`.
    fn list<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Result<Vec<String>> {
        Ok(self.run(args)?.split_terminator('\0').map(Into::into).collect())
    }

    pub fn locate(&self) -> Result<Location> {
        let mut command = self.command([
            "rev-parse",
            "--path-format=absolute",
            "--git-common-dir",
            "--show-toplevel",
        ]);
        let output = self.output(&mut command, b"")?;
        let printed = text(&output.stdout);
        let mut paths = printed.lines().map(|line| crate::sys::files::resolve(Path::new(line)));
        let common = paths.next().ok_or_else(|| {
            failure(&command, &output).next("run herdlane inside a git repository")
        })?;
        Ok(Location { common, top: paths.next() })
    }

    pub fn require_version(&self) -> Result<String> {
        let printed = self.run(["--version"])?;
        let version = printed.split_whitespace().nth(2).unwrap_or_default();
        if version.split('.').map_while(|part| part.parse::<u32>().ok()).lt([2, 39]) {
            return Err(
                Error::new(format!("git {version} is too old")).next("install git 2.39 or newer")
            );
        }
        Ok(version.into())
    }

    pub fn config(&self, key: &str) -> Result<Option<String>> {
        self.ask(["config", "--get", key])
    }

    pub fn set_config_in(&self, file: &Path, key: &str, value: &Path) -> Result<()> {
        let args: [&OsStr; 5] =
            ["config".as_ref(), "--file".as_ref(), file.as_ref(), key.as_ref(), value.as_ref()];
        self.run(args).map(drop)
    }

    /// Takes a key out of the repository's config, if it is there.
    pub fn unset_config(&self, key: &str) -> Result<()> {
        match self.ask(["config", "--local", "--get", key])? {
            Some(_) => self.run(["config", "--local", "--unset-all", key]).map(drop),
            None => Ok(()),
        }
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}

fn verb(command: &Command) -> &OsStr {
    command.get_args().find(|arg| !arg.as_encoded_bytes().starts_with(b"-")).unwrap_or_default()
}

fn failure(command: &Command, output: &Output) -> Error {
    let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    Error::new(format!("git {}: {}", verb(command).display(), crate::text::tail(&text(said), 12)))
}
