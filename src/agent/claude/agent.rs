//! Claude Code behind the seam.

use std::path::{Path, PathBuf};

use super::hook::{self, Payload};
use super::program::{Claude, INSTALL, PROGRAM};
use super::{doctor, print, profiles, trace, transcript};
use crate::agent::batch::{Assignment, Batch, Output, Profiles};
use crate::agent::interactive::Interactive;
use crate::agent::seam::{Agent, Hook, Surroundings};
use crate::agent::setup::Setup;
use crate::diagnosis::Diagnoses;
use crate::document::tasks::Routing;
use crate::error::{Error, Result};
use crate::lane::{Time, Trace, Usage};
use crate::sys::{files, process};

impl Agent for Claude {
    fn batch(
        &self,
        setup: &Setup,
        assignment: Assignment,
        routing: &Routing,
        input: &str,
    ) -> Result<Batch> {
        print::batch(setup, assignment, routing, input)
    }

    fn output(&self, line: &str, now: Time) -> Option<Output> {
        print::output(line, now)
    }

    fn interactive(&self) -> Option<&dyn Interactive> {
        Some(self)
    }

    fn hear(&self, input: &[u8], now: Time) -> Result<Option<Hook>> {
        Ok(serde_json::from_slice::<Payload>(input)?.into_hook(self.compact_window, now))
    }

    fn answer(&self, hook: &Hook, text: &str) -> String {
        hook::with_context(&hook.name, text)
    }

    fn count(&self, usage: &mut Usage) {
        transcript::catch_up(usage);
    }

    fn trace(&self, session: &str) -> Trace {
        transcript::find(&self.home, session).map(|path| trace::read(&path)).unwrap_or_default()
    }

    fn chat_files(&self, session: &str) -> Vec<PathBuf> {
        let Some(own) = transcript::find(&self.home, session) else { return Vec::new() };
        let subagents = files::list(&own.with_extension("").join("subagents")).unwrap_or_default();
        subagents.iter().map(|entry| entry.path()).chain([own]).collect()
    }

    fn profiles(&self, folder: &Path) -> Result<Option<Profiles>> {
        profiles::find(&self.home, folder).map(Some)
    }

    fn require(&self, path: &[PathBuf]) -> Result<()> {
        let missing = || Error::new("Claude Code (`claude`) is not on PATH").next(INSTALL);
        process::find(PROGRAM, path).map(drop).ok_or_else(missing)
    }

    fn examine(&self, diagnoses: &mut Diagnoses, surroundings: &Surroundings) {
        doctor::examine(self, diagnoses, surroundings);
    }
}
