//! Where task plans lie, and what is wrong with one.

use std::path::Path;

use super::tracker::Tracker;
use crate::agent::Profiles;
use crate::document::tasks::{Checklist, Names, Prerequisites, Settings};
use crate::document::{MAX_BYTES, Problem, Source};
use crate::error::{Error, Result};
use crate::plans::file;
use crate::repo::Repo;
use crate::sys::files;

/// Any file, under the name that was typed. Needs no repository, and so starts no git.
pub fn read(path: &Path) -> Result<Source> {
    let name = path.to_string_lossy();
    let missing = || Error::new(format!("there is no {name}")).next("check the path");
    Ok(Source::decode(&name, &files::read(path, MAX_BYTES)?.ok_or_else(missing)?)?)
}

pub fn settings(repo: &Repo) -> Result<Settings, Problem> {
    file::optional(repo.checkout(), Settings::FILE)?
        .as_ref()
        .map_or(Ok(Settings::default()), Settings::read)
}

/// Where task plans lie.
pub fn folder(repo: &Repo) -> Option<String> {
    inside(repo, settings(repo).ok()?.plan_dir(), "").ok()
}

/// A file in one of the folders that the settings name, as a path from the repository's root.
pub fn inside(repo: &Repo, folder: &str, name: impl AsRef<Path>) -> Result<String> {
    repo.relative(&repo.checkout().join(folder).join(name))
}

/// The given path or stub; else `PLAN.md` in the plans' folder, or at the root.
pub fn plan(repo: &Repo, given: Option<&Path>) -> Result<String> {
    let settings = settings(repo)?;
    let in_folder = |name: &Path| inside(repo, settings.plan_dir(), name).ok();
    let places: Vec<String> = match given {
        Some(given) => {
            let by_stub = format!("PLAN-{}.md", given.display());
            [Some(repo.relative(given)?), in_folder(given), in_folder(by_stub.as_ref())]
        }
        None => [in_folder("PLAN.md".as_ref()), Some("PLAN.md".into()), None],
    }
    .into_iter()
    .flatten()
    .collect();
    let is_there = |path: &&String| files::is_file(&repo.checkout().join(path)) != Ok(false);
    if let Some(path) = places.iter().find(is_there) {
        return Ok(Names::of(path).plan());
    }
    // A run outlasts its plan's file, which may also be on another branch.
    let names = places.iter().map(String::as_str).chain(given.and_then(Path::to_str));
    let runs = names.map(|name| repo.task_board(name)).collect::<Result<Vec<_>>>()?;
    match runs.into_iter().flatten().next() {
        Some(path) => Ok(path),
        None => Err(Error::new(format!("there is no task plan at {}", places.join(" or ")))
            .next("name its path, or write one with `herdlane tasks new --spec FILE`")),
    }
}

/// All that is wrong with a plan, its tracker, its agents and its prerequisites.
pub fn problems(repo: &Repo, tracker: &Tracker) -> Result<Vec<Problem>> {
    let mut problems = tracker.list.plan.problems();
    problems.extend(unknown_agents(&tracker.list, repo.agent().profiles(repo.checkout())?));
    problems.extend(tracker.list.emptiness().into_iter().chain(tracker.staleness()));
    problems.extend(prerequisites(repo, tracker).map_or_else(|it| vec![it], |read| read.issues));
    Ok(problems)
}

/// Refuses a plan that cannot run as written in `folder`.
pub fn require_runnable(repo: &Repo, list: &Checklist, folder: &Path) -> Result<()> {
    refuse(&Vec::from_iter(list.plan.obstacles().into_iter().chain(list.emptiness())))?;
    if list.plan.next_task().is_none() {
        return Ok(());
    }
    refuse(&unknown_agents(list, repo.agent().profiles(folder)?))?;
    repo.agent().require(&repo.env.path)
}

fn unknown_agents(list: &Checklist, known: Option<Profiles>) -> Vec<Problem> {
    list.plan
        .unknown_agents(&list.source, |name| known.as_ref().is_none_or(|known| known.has(name)))
}

pub fn prerequisites(repo: &Repo, tracker: &Tracker) -> Result<Prerequisites, Problem> {
    let path = Names::of(&tracker.path).prerequisites(&tracker.plan.plan);
    Ok(file::optional(repo.checkout(), &path)?
        .as_ref()
        .map(Prerequisites::read)
        .unwrap_or_default())
}

pub fn listed(problems: &[Problem]) -> Error {
    Error::new(problems.iter().take(20).map(Problem::to_string).collect::<Vec<_>>().join("\n"))
}

pub fn refuse(problems: &[Problem]) -> Result<()> {
    if problems.is_empty() { Ok(()) } else { Err(listed(problems)) }
}
