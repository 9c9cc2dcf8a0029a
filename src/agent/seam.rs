//! What herdlane asks of every kind of agent.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::batch::{Assignment, Batch, Output, Profiles};
use super::interactive::Interactive;
use super::setup::Setup;
use crate::diagnosis::Diagnoses;
use crate::document::tasks::Routing;
use crate::error::Result;
use crate::lane::{Signal, Time, Trace, Usage};

/// The defaults are those of a program that only reads its input and exits.
pub trait Agent {
    fn batch(
        &self,
        setup: &Setup,
        assignment: Assignment,
        routing: &Routing,
        input: &str,
    ) -> Result<Batch>;

    /// `None` for a line of a batch run that is plain text.
    fn output(&self, _line: &str, _now: Time) -> Option<Output> {
        None
    }

    /// `None` if it cannot hold a chat in a pane.
    fn interactive(&self) -> Option<&dyn Interactive> {
        None
    }

    /// Reads what it has sent to `herdlane hook`. `None` if that is no news.
    fn hear(&self, _input: &[u8], _now: Time) -> Result<Option<Hook>> {
        Ok(None)
    }

    /// What the hook prints, to put `text` before the model.
    fn answer(&self, _hook: &Hook, text: &str) -> String {
        text.into()
    }

    /// Adds what a chat has used since it was last counted.
    fn count(&self, _usage: &mut Usage) {}

    /// How a chat ends, by the agent's own files.
    fn trace(&self, _session: &str) -> Trace {
        Trace::default()
    }

    /// The files that grow while a chat works.
    fn chat_files(&self, _session: &str) -> Vec<PathBuf> {
        Vec::new()
    }

    /// For work in this folder. `None` if any name will do.
    fn profiles(&self, _folder: &Path) -> Result<Option<Profiles>> {
        Ok(None)
    }

    /// Fails if it is not in any of these folders.
    fn require(&self, _path: &[PathBuf]) -> Result<()> {
        Ok(())
    }

    /// Its part of `doctor`.
    fn examine(&self, _diagnoses: &mut Diagnoses, _surroundings: &Surroundings) {}
}

/// One signal from a chat.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hook {
    /// The agent's own name for it.
    pub name: String,
    pub session: String,
    pub signal: Signal,
    pub transcript: Option<PathBuf>,
    /// The context at which the agent would compact the chat, and whether that is more than a guess.
    pub compacts_at: (u64, bool),
}

/// Where `doctor` runs.
pub struct Surroundings<'a> {
    /// The folders of PATH.
    pub path: &'a [PathBuf],
    /// The process of herdr's server.
    pub herdr: Option<i32>,
    /// In a repository: its main worktree, and what lanes would be started with.
    pub project: Option<(&'a Path, &'a Setup)>,
}
