//! Probing what must be in place before a task runs.

use std::time::Duration;

use super::runner::Runner;
use crate::document::tasks::{Prerequisite, Prerequisites, Tag};
use crate::error::{Error, Result};
use crate::lane::{Chat, ChatKey};
use crate::plans::tasks::{Tracker, find};
use crate::workspace::shell::Shell;

/// Tries every probe, then fails for those that are required. Returns the optional ones that failed.
pub fn probe(runner: &Runner, tracker: &Tracker) -> Result<Vec<String>> {
    let Prerequisites { mut items, issues } = find::prerequisites(runner.repo, tracker)?;
    find::refuse(&issues)?;
    // A run that goes on after an API error is no start.
    let chat = runner.store.get::<Chat>(&ChatKey::worker(&runner.lane.name))?;
    let is_start =
        tracker.list.plan.progress().0 == 0 && chat.is_none_or(|chat| chat.failure.is_none());
    items.retain(|item| item.tag != Tag::Start || is_start);
    let tiers = &runner.settings.prerequisites;
    items.extend(tiers.required.iter().map(|item| item.prerequisite()));
    items.sort_by_key(|item| item.tag != Tag::Start);

    let mut failed = Vec::new();
    for item in &items {
        failed.extend(failure(runner, item)?.map(|failure| format!("{}: {failure}", item.text)));
    }
    if !failed.is_empty() {
        return Err(Error::new(format!("a prerequisite is missing:\n{}", failed.join("\n"))));
    }
    let mut missing = Vec::new();
    for item in tiers.optional.iter().map(|item| item.prerequisite()) {
        if failure(runner, &item)?.is_some() {
            runner.log.line(format_args!("going on without {}", item.text));
            missing.push(item.text);
        }
    }
    Ok(missing)
}

fn failure(runner: &Runner, item: &Prerequisite) -> Result<Option<String>> {
    let Some(probe) = &item.probe else {
        runner.log.line(format_args!("for you: {}", item.text));
        return Ok(None);
    };
    runner.log.line(format_args!("checking: {}", item.text));
    let env = runner.repo.worker_env(runner.lane);
    let limit = Duration::from_secs(runner.repo.config.probe_timeout_s);
    Shell::new(
        &runner.git.folder,
        env,
        runner.repo.own.lane(&runner.lane.name).join("probe.log"),
        limit,
    )
    .run(probe)
    .map(|failed| failed.map(|failed| failed.how()))
}
