//! Telling an agent's changes from the user's uncommitted edits, and committing only the former.
//!
//! A lane's worktree is the agent's alone. In the user's checkout, what was there before a run is theirs.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::runner::Runner;
use crate::document::tasks::Names;
use crate::error::{Error, Result};
use crate::lane::{Attempt, MINUTE, Stamps, TaskRun};
use crate::ops::child;
use crate::sys::process::Will;
use crate::sys::{self, files};
use crate::text;

/// When the file last changed, in nanoseconds; for a deleted one, its folder.
fn changed_at(path: &Path) -> Option<i64> {
    let meta = path.ancestors().find_map(|path| path.symlink_metadata().ok())?;
    Some(meta.ctime() * 1_000_000_000 + meta.ctime_nsec())
}

impl Runner<'_> {
    /// Runs `work`, and records what it leaves uncommitted, so that the next run knows whose that is.
    pub(super) fn editing<T>(&self, work: impl FnOnce(&mut Attempt) -> Result<T>) -> Result<T> {
        // A killed run's commit may still be in its hooks.
        let lock = self.git.git_path("index.lock")?;
        if sys::poll(MINUTE, 50, || Ok::<_, Error>((!lock.exists()).then_some(())))?.is_none() {
            return Err(Error::new(format!("{} stays locked", lock.display()))
                .next("let git finish, or delete the file if no git runs"));
        }
        let record = |attempt: &Attempt| {
            self.store.update(&self.key, |run: &mut TaskRun| run.attempt = Some(attempt.clone()))
        };
        let (mut attempt, ended) = (self.begin()?, self.home.join("ended"));
        record(&attempt)?;
        files::make_parent(&ended)?;
        let _time_of_death = Will::make(&[&"touch", &ended])?;
        let result = work(&mut attempt);
        files::write(&ended, sys::now().to_string())?;
        attempt.left = Some(self.left(&attempt)?);
        record(&attempt)?;
        result
    }

    /// Adds to the user's edits those that the agent `disowns`, and the files that it has only un-ignored.
    pub(super) fn cede(&self, attempt: &mut Attempt, disowns: &[String]) -> Result<()> {
        if self.git.current_branch()?.as_ref() != Some(&self.branch) {
            return Ok(());
        }
        let (mut theirs, folder) = (self.uncommitted()?, &self.git.folder);
        let named: Vec<_> =
            disowns.iter().map(|it| folder.join(it)).filter(|it| it != folder).collect();
        let is_disowned = |path: &String| {
            self.row.is_none()
                && named.iter().any(|it| folder.join(path).starts_with(it))
                && !self.predates(attempt, path)
        };
        theirs.retain(|path, _| is_disowned(path) || self.was_hidden(attempt, path));
        attempt.theirs.extend(theirs);
        Ok(())
    }

    fn predates(&self, attempt: &Attempt, path: &str) -> bool {
        changed_at(&self.git.folder.join(path)) < Some(attempt.began_at * 1_000_000)
    }

    /// Whether git ignored it before the run, which has not touched it.
    fn was_hidden(&self, attempt: &Attempt, path: &str) -> bool {
        let is_listed =
            |entry: &str| attempt.ignored.binary_search_by(|it| it.as_str().cmp(entry)).is_ok();
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..=at]);
        (is_listed(path) || folders.any(is_listed)) && self.predates(attempt, path)
    }

    /// The uncommitted changes that are not the user's.
    pub(super) fn left(&self, attempt: &Attempt) -> Result<Stamps> {
        let mut left = self.uncommitted()?;
        left.retain(|path, _| !attempt.theirs.contains_key(path) && !self.is_plan(path));
        Ok(left)
    }

    fn uncommitted(&self) -> Result<Stamps> {
        let stamped = |path: String| (path.clone(), files::stamp(&self.git.folder.join(path)));
        let status = self.git.status()?;
        if status.branch.as_ref() != Some(&self.branch) {
            return Err(Error::new(format!(
                "{} has left {}",
                self.git.folder.display(),
                self.branch
            ))
            .next("switch back, then run the plan again"));
        }
        Ok(status.changes.into_iter().map(stamped).collect())
    }

    /// The plan and its tracker are never committed.
    fn is_plan(&self, path: &str) -> bool {
        path == self.path || path == Names::of(&self.path).tracker()
    }

    /// Sorts what is uncommitted into the user's and an earlier run's.
    fn begin(&self) -> Result<Attempt> {
        let earlier = self.store.get::<TaskRun>(&self.key)?.and_then(|record| record.attempt);
        if let Some(killed) = earlier.as_ref().filter(|attempt| attempt.left.is_none()) {
            child::sweep(&self.git.folder, killed.runner);
        }
        let mut theirs = self.uncommitted()?;
        theirs.retain(|path, _| !self.is_plan(path));
        let all = theirs.len();
        match earlier {
            _ if self.row.is_some() => theirs.clear(),
            None => {}
            Some(Attempt { left: Some(left), .. }) => {
                let edited =
                    |path: &&String| theirs.get(*path).is_some_and(|now| *now != left[*path]);
                let mixed: Vec<_> = left.keys().filter(edited).collect();
                if !mixed.is_empty() {
                    let cause = "holds both a task's unfinished work and your later edit";
                    return Err(Error::new(format!("{} {cause}", text::some(&mixed)))
                        .next("commit it or discard it, then run the plan again"));
                }
                theirs.retain(|path, _| !left.contains_key(path));
            }
            Some(killed) => {
                // After a power cut, the log is the last sign of life.
                let signs = [self.home.join("ended"), self.log.clone()];
                let died =
                    signs.iter().filter(|it| it.exists()).filter_map(|it| changed_at(it)).max();
                theirs.retain(|path, _| {
                    killed.theirs.contains_key(path)
                        || self.was_hidden(&killed, path)
                        || changed_at(&self.git.folder.join(path)) > died
                });
            }
        }
        let mut ignored = self.git.ignored()?;
        ignored.sort();
        let (began_at, runner, resumes) = (sys::now(), std::process::id(), theirs.len() < all);
        Ok(Attempt { began_at, runner, theirs, ignored, resumes, left: None })
    }

    /// Why the run's changes cannot be told from the user's, if so.
    pub(super) fn entangled(&self, attempt: &Attempt) -> Option<String> {
        if self.row.is_some() && !attempt.theirs.is_empty() {
            // A lane must end clean, so these cannot just be left out.
            let paths = text::some(&Vec::from_iter(attempt.theirs.keys()));
            return Some(format!(
                "git no longer ignores {paths}, which the next attempt would commit; ignore it again, unless that is meant"
            ));
        }
        let changed = attempt.theirs.iter().filter(|(path, stamp)| {
            !path.ends_with('/') && files::stamp(&self.git.folder.join(path)) != **stamp
        });
        let changed: Vec<_> = changed.map(|entry| entry.0).collect();
        (!changed.is_empty()).then(|| {
            format!(
                "{} held your uncommitted edits and changed during the task, so nothing was \
                 committed; commit or discard what is in it",
                text::some(&changed)
            )
        })
    }

    /// False if there was nothing to commit.
    pub(super) fn commit(&self, attempt: &Attempt, message: &str) -> Result<bool> {
        let changes = self.uncommitted()?;
        let kept_out = |path: &&String| attempt.theirs.contains_key(*path) || self.is_plan(path);
        let mut except: Vec<&str> = changes.keys().filter(kept_out).map(String::as_str).collect();
        if self.row.is_some() || self.git.is_merging()? {
            // A lane must end clean, and a merge may bring a new version of the plan.
            let staged = self.git.staged()?;
            except.retain(|path| self.row.is_none() && !staged.iter().any(|other| other == path));
        }
        self.git.commit_all(&except, message)
    }
}
