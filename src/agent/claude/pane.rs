//! Claude Code in a pane: what to type, and what its screen and files say.

use std::path::{Path, PathBuf};

use super::program::{CLEAR, Claude, EXIT, PROGRAM, SKILL};
use super::status::{self, Status};
use super::{launch, screen, transcript};
use crate::agent::interactive::{Interactive, Line, Receipts, Screen};
use crate::agent::setup::Setup;
use crate::error::{Error, Result};
use crate::herdr::AgentPane;
use crate::lane::{Input, Reading};
use crate::sys::files;

/// Claude Code can mark a longer paste as text that the user did not write. Commands are exempt.
const PASTE: usize = 19;

impl Interactive for Claude {
    fn name(&self) -> &str {
        "Claude Code"
    }

    fn program(&self) -> &str {
        PROGRAM
    }

    fn say(&self, line: Line) -> String {
        match line {
            Line::Implement(row) => format!("{SKILL}implement {row}"),
            Line::Continue(because) => format!("{SKILL}continue {because}"),
            Line::Orchestrate(board) => format!("/orchestrate {board}"),
            Line::Prose(message) => as_prose(message.trim()),
            Line::FreshChat => CLEAR.into(),
            Line::Exit => EXIT.into(),
        }
    }

    fn paste_limit(&self, line: &str) -> usize {
        if line.starts_with('/') { usize::MAX } else { PASTE }
    }

    fn launch(
        &self,
        setup: &Setup,
        model: &str,
        session: Option<&str>,
        prompt: Option<&str>,
    ) -> Result<Vec<String>> {
        let resume = session.into_iter().flat_map(|session| ["--resume", session]);
        // Without `--`, a flag that takes a list swallows the prompt.
        let prompt = prompt.into_iter().flat_map(|prompt| ["--", prompt]);
        let own = ["--model", model].into_iter().chain(resume).chain(prompt).map(Into::into);
        Ok(launch::flags(setup, true)?.into_iter().chain(own).collect())
    }

    fn can_resume(&self, session: &str) -> bool {
        transcript::find(&self.home, session).is_some()
    }

    fn screen(&self) -> Box<dyn Screen + '_> {
        Box::new(Pane { home: &self.home, screen: None, status_file: None, transcript: None })
    }
}

/// Claude Code acts on a leading sign, even after a space, and on `exit`.
fn as_prose(message: &str) -> String {
    let is_plain = message.starts_with(char::is_alphanumeric)
        && !["exit", "quit"].contains(&&*message.to_lowercase());
    if is_plain { message.into() } else { format!("Message: {message}") }
}

/// As of the last look.
struct Pane<'a> {
    home: &'a Path,
    screen: Option<screen::Screen>,
    status_file: Option<(PathBuf, [i64; 4])>,
    /// With its session.
    transcript: Option<(String, PathBuf)>,
}

impl Pane<'_> {
    fn transcript(&mut self, session: Option<&str>) -> Option<PathBuf> {
        let session = session?;
        if self.transcript.as_ref().is_none_or(|known| known.0 != session) {
            self.transcript =
                transcript::find(self.home, session).map(|path| (session.into(), path));
        }
        self.transcript.as_ref().map(|known| known.1.clone())
    }
}

impl Screen for Pane<'_> {
    fn read(&mut self, listed: &AgentPane, pids: &[i32], ansi: &str) -> Reading {
        let mut paths = pids.iter().map(|&pid| Status::path(self.home, pid));
        self.status_file = paths.find_map(|path| files::stamp(&path).map(|stamp| (path, stamp)));
        let own = self.status_file.as_ref().and_then(|(path, _)| Status::read(path));
        status::reading(listed, own.as_ref(), self.screen.insert(screen::Screen::read(ansi)))
    }

    fn input(&mut self, ansi: &str) -> Input {
        self.screen.insert(screen::Screen::read(ansi)).input.clone()
    }

    fn has_changed(&self) -> Option<bool> {
        self.status_file.as_ref().map(|(path, stamp)| files::stamp(path) != Some(*stamp))
    }

    fn receipts(&mut self, session: Option<&str>, line: &str) -> Receipts {
        Receipts {
            transcript: self.transcript(session).map_or(0, |path| files::size(&path)),
            echoes: self.screen.as_ref().map_or(0, |screen| screen.echoes(line)),
            refusals: self.screen.as_ref().map_or(0, |screen| screen.refusals(line)),
        }
    }

    fn has_arrived(
        &mut self,
        session: Option<&str>,
        line: &str,
        before: &Receipts,
    ) -> Result<bool> {
        let transcript = self.transcript(session);
        let Some(screen) = &self.screen else { return Ok(false) };
        if screen.refusals(line) > before.refusals {
            return Err(Error::new(format!("Claude Code does not know the command in: {line}"))
                .next("check its name, or run `herdlane init`"));
        }
        Ok(screen.echoes(line) > before.echoes
            || transcript
                .is_some_and(|path| transcript::holds_prompt(&path, before.transcript, line)))
    }
}
