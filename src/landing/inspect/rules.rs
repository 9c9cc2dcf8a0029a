//! Whether the row has changed what rows are run and judged by.

use std::cell::RefCell;

use super::evidence::{Evidence, finding};
use crate::agent::Agents;
use crate::config;
use crate::document::tasks::Names;
use crate::error::Result;
use crate::inspection::{plans, scripts};
use crate::lane::{Finding, FindingKind};

/// Files and folders that steer lanes or their commits, unless a phase says that it writes them.
const STEERING: [&str; 7] = [
    ".worktreeinclude",
    ".rafa/config.yaml",
    Agents::SETTINGS,
    Agents::LOCAL_SETTINGS,
    ".husky/",
    ".pre-commit-config.yaml",
    "lefthook.yml",
];

pub fn rules_changed(evidence: &Evidence) -> Result<Vec<Finding>> {
    let Evidence { repo, run, span, .. } = evidence;
    let (is_board, undeclared) = (repo.board_matcher()?, evidence.undeclared());
    let tracker = run.is_tasks.then(|| Names::of(&run.plan).tracker());
    let is_rule = |path: &&str| {
        *path == config::FILE
            || (*path == run.board && !run.is_tasks)
            || Some(*path) == tracker.as_deref()
            || is_board(path)
    };
    let hooks = repo.git.config("core.hooksPath")?;
    let hooks =
        hooks.map(|folder| format!("{}/", folder.trim_start_matches("./").trim_end_matches('/')));
    let steers = |path: &&&str| {
        let mut known = STEERING.into_iter().chain(hooks.as_deref());
        known.any(|known| **path == known || (known.ends_with('/') && path.starts_with(known)))
    };
    let files = evidence.paths().filter(is_rule).chain(undeclared.iter().filter(steers).copied());
    let mut causes: Vec<_> = files.map(|path| format!("{path} is changed")).collect();

    for (path, (before, after)) in &evidence.plans {
        match after {
            Some(after) => {
                let changes = plans::rules_changed(
                    before,
                    after,
                    &evidence.phases(path),
                    &repo.config.headings,
                );
                causes.extend(changes.iter().map(|change| format!("{path}: {change}")));
            }
            None => causes.push(format!("{path} is removed, or cannot be read")),
        }
    }

    let failure = RefCell::new(Ok(()));
    let text_in = |commit: &str, path: &str| match evidence.texts(&[format!("{commit}:{path}")]) {
        Ok(mut texts) => texts.pop().flatten(),
        Err(error) => failure.replace(Err(error)).ok().and(None),
    };
    let (before, after) =
        (|path: &str| text_in(&span.before, path), |path: &str| text_in(&span.finish, path));
    let scripts = scripts::changed(&evidence.commands, &undeclared, &before, &after);
    failure.into_inner()?;
    causes.extend(
        scripts.iter().map(|path| format!("{path} is changed, and decides what the checks run")),
    );
    Ok(finding(FindingKind::RulesChanged, &causes))
}
