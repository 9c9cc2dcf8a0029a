//! Telling an agent's changes from the user's uncommitted edits, and committing only the former.
//!
//! A lane's worktree is the agent's alone. In the user's checkout, what was there before a run is theirs.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::agent::MARK;
use super::runner::Runner;
use crate::document::tasks::Names;
use crate::error::{Error, Result};
use crate::lane::{Attempt, MINUTE, Stamps, TaskRun};
use crate::sys::{self, files, process};
use crate::text;

pub struct Edits {
    pub theirs: Stamps,
    /// An earlier run's changes are still uncommitted.
    pub unfinished: bool,
}

/// When the file last changed; for a deleted one, its folder.
fn changed_at(path: &Path) -> Option<(i64, i64)> {
    let meta = path.ancestors().find_map(|path| path.symlink_metadata().ok())?;
    Some((meta.ctime(), meta.ctime_nsec()))
}

impl Runner<'_> {
    /// Runs `work`, and records what it leaves uncommitted, so that the next run knows whose that is.
    pub(super) fn editing<T>(&self, work: impl FnOnce(&Edits) -> Result<T>) -> Result<T> {
        // A killed run's commit may still be in its hooks.
        let lock = self.git.git_path("index.lock")?;
        if sys::poll(MINUTE, 50, || Ok::<_, Error>((!lock.exists()).then_some(())))?.is_none() {
            return Err(Error::new(format!("{} stays locked", lock.display()))
                .next("let git finish, or delete the file if no git runs"));
        }
        let edits = self.sort_edits()?;
        let record = |left| {
            let attempt = Some(Attempt { theirs: edits.theirs.clone(), left });
            self.store.update(&self.key, |record: &mut TaskRun| record.attempt = attempt)
        };
        record(None)?;
        let _stone = process::Gravestone::set(&self.home.join("ended"))?;
        let result = work(&edits);
        record(Some(self.left(&edits)?))?;
        result
    }

    /// The uncommitted changes that are not the user's.
    pub(super) fn left(&self, edits: &Edits) -> Result<Stamps> {
        let mut left = self.uncommitted()?;
        left.retain(|path, _| !edits.theirs.contains_key(path) && !self.is_plan(path));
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

    fn sort_edits(&self) -> Result<Edits> {
        let earlier = self.store.get::<TaskRun>(&self.key)?.and_then(|record| record.attempt);
        if earlier.as_ref().is_some_and(|attempt| attempt.left.is_none()) {
            // An agent's commands have process groups of their own, and so outlive a kill.
            let mark = [(MARK, self.log.to_string_lossy().into())];
            process::end(|| process::marked(&self.git.folder, &mark));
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
                        || changed_at(&self.git.folder.join(path)) > died
                });
            }
        }
        Ok(Edits { unfinished: theirs.len() < all, theirs })
    }

    /// Why the run's changes cannot be told from the user's, if so.
    pub(super) fn entangled(&self, edits: &Edits) -> Option<String> {
        let changed = edits.theirs.iter().filter(|(path, stamp)| {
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
    pub(super) fn commit(&self, edits: &Edits, message: &str) -> Result<bool> {
        let changes = self.uncommitted()?;
        let kept_out = |path: &&String| edits.theirs.contains_key(*path) || self.is_plan(path);
        let mut except: Vec<&str> = changes.keys().filter(kept_out).map(String::as_str).collect();
        if self.row.is_some() || self.git.is_merging()? {
            // A lane must end clean, and a merge may bring a new version of the plan.
            let staged = self.git.staged()?;
            except.retain(|path| self.row.is_none() && !staged.iter().any(|other| other == path));
        }
        self.git.commit_all(&except, message)
    }
}
