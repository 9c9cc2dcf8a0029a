//! Task plans: one fresh agent run and one commit per task, in the user's checkout or in a lane.

mod agent;
mod alone;
mod edits;
mod job;
mod new;
mod prerequisites;
mod pull;
mod release;
pub(super) mod rows;
mod runner;
mod tracker;
mod worker;
mod wrap_up;

use std::path::{Path, PathBuf};

pub use alone::run;
pub use new::new;
pub use runner::Options;
pub use tracker::Tracker;
pub(super) use worker::work;

use super::{Repo, library};
use crate::claude::agents::Agents;
use crate::document::tasks::{Checklist, Names, Notes, Prerequisites, Report, Settings};
use crate::document::{MAX_BYTES, Problem, Source};
use crate::error::{Error, Result};
use crate::lane::TaskReport;
use crate::store::Store;
use crate::sys::{Lock, files};

/// Hears of progress, a line at a time.
pub type Tell<'a> = &'a dyn Fn(&str);

/// Any file, under the name that was typed. Needs no repository, and so starts no git.
pub fn read(path: &Path) -> Result<Source> {
    let name = path.to_string_lossy();
    let missing = || Error::new(format!("there is no {name}")).next("check the path");
    Ok(Source::decode(&name, &files::read(path, MAX_BYTES)?.ok_or_else(missing)?)?)
}

/// A file of the checkout that need not be there.
fn optional(repo: &Repo, path: &str) -> Result<Option<Source>, Problem> {
    let read = || Source::decode(path, &library::bytes(repo.checkout(), path)?);
    repo.checkout().join(path).exists().then(read).transpose()
}

pub fn settings(repo: &Repo) -> Result<Settings, Problem> {
    optional(repo, Settings::FILE)?.as_ref().map_or(Ok(Settings::default()), Settings::read)
}

/// Where task plans lie.
pub fn folder(repo: &Repo) -> Option<String> {
    inside(repo, settings(repo).ok()?.plan_dir(), "").ok()
}

/// A file in one of the folders that the settings name, as a path from the repository's root.
fn inside(repo: &Repo, folder: &str, name: impl AsRef<Path>) -> Result<String> {
    repo.relative(&repo.checkout().join(folder).join(name))
}

/// herdlane's own folder for a plan or a checkout, and the lock that keeps others off it.
fn occupy(repo: &Repo, name: &str, busy: String) -> Result<(PathBuf, Lock)> {
    let home = repo.home().join("tasks").join(files::name_for(name));
    let lock = Lock::take(&home.with_extension("lock"))?;
    Ok((
        home,
        lock.ok_or_else(|| Error::new(busy).next("wait for it; a board runs plans side by side"))?,
    ))
}

/// The given path or stub; else `PLAN.md` in the plans' folder, or at the root.
pub fn find(repo: &Repo, given: Option<&Path>) -> Result<String> {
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
    match places.iter().find(|path| repo.checkout().join(path).is_file()) {
        Some(path) => Ok(Names::of(path).plan()),
        None => Err(Error::new(format!("there is no task plan at {}", places.join(" or ")))
            .next("name its path, or write one with `herdlane tasks new --spec FILE`")),
    }
}

/// All that is wrong with a plan, its tracker, its agents and its prerequisites.
pub fn problems(repo: &Repo, tracker: &Tracker) -> Vec<Problem> {
    let Checklist { source, plan } = &tracker.list;
    let (mut problems, agents) =
        (plan.problems(), Agents::find(&repo.env.claude_home, repo.checkout()));
    problems.extend(plan.unknown_agents(source, |name| agents.has(name)));
    problems.extend(tracker.list.emptiness().into_iter().chain(tracker.staleness()));
    problems.extend(prerequisites(repo, tracker).map_or_else(|it| vec![it], |read| read.issues));
    problems
}

fn prerequisites(repo: &Repo, tracker: &Tracker) -> Result<Prerequisites, Problem> {
    let path = Names::of(&tracker.path).prerequisites(&tracker.plan.plan);
    Ok(optional(repo, &path)?.as_ref().map(Prerequisites::read).unwrap_or_default())
}

/// A stub's reports, oldest first.
pub fn reports(store: &Store, stub: &str) -> Result<Vec<(String, Report)>> {
    let stored = store.starting_with::<TaskReport>(&format!("{stub}@"))?.into_iter();
    Ok(stored.map(|(_, it)| (it.task, Report::read(&Source::new(stub, it.text)))).collect())
}

pub fn notes(reports: &[(String, Report)]) -> Notes {
    let mut notes = Notes::default();
    for (task, report) in reports {
        report.body.iter().for_each(|body| notes.add(task, body));
    }
    notes
}

fn listed(problems: &[Problem]) -> Error {
    Error::new(problems.iter().take(20).map(Problem::to_string).collect::<Vec<_>>().join("\n"))
}

fn refuse(problems: &[Problem]) -> Result<()> {
    if problems.is_empty() { Ok(()) } else { Err(listed(problems)) }
}
