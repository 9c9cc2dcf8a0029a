//! Probing what must be in place before a task runs.

use std::time::Duration;

use super::Tracker;
use super::runner::Runner;
use crate::document::tasks::{Prerequisite, Prerequisites, Tag};
use crate::error::{Error, Result};
use crate::ops::shell::Shell;

impl Runner<'_> {
    /// Tries every probe, then fails for those that are required. Returns the optional ones that failed.
    pub(super) fn probe(&self, tracker: &Tracker) -> Result<Vec<String>> {
        let Prerequisites { mut items, issues } = super::prerequisites(self.repo, tracker)?;
        super::refuse(&issues)?;
        items.retain(|item| item.tag != Tag::Start || tracker.list.plan.progress().0 == 0);
        let tiers = &self.settings.prerequisites;
        items.extend(tiers.required.iter().map(|item| item.prerequisite()));
        items.sort_by_key(|item| item.tag != Tag::Start);

        let mut failed = Vec::new();
        for item in &items {
            failed.extend(self.failure(item)?.map(|failure| format!("{}: {failure}", item.text)));
        }
        if !failed.is_empty() {
            return Err(Error::new(format!("a prerequisite is missing:\n{}", failed.join("\n")))
                .next("provide it, then run the plan again"));
        }
        let mut missing = Vec::new();
        for item in tiers.optional.iter().map(|item| item.prerequisite()) {
            if self.failure(&item)?.is_some() {
                self.tell(format_args!("going on without {}", item.text));
                missing.push(item.text);
            }
        }
        Ok(missing)
    }

    fn failure(&self, item: &Prerequisite) -> Result<Option<String>> {
        let Some(probe) = &item.probe else {
            self.tell(format_args!("for you: {}", item.text));
            return Ok(None);
        };
        self.tell(format_args!("checking: {}", item.text));
        let env = self.row.map(|(lane, _)| self.repo.worker_env(lane)).unwrap_or_default();
        let limit = Duration::from_secs(self.repo.config.probe_timeout_s);
        Shell::new(&self.git.folder, env, self.home.join("probe.log"), limit).run(probe)
    }
}
