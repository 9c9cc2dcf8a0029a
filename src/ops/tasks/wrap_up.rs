//! What follows a plan's tasks on its own branch: taking in the base, repairs, and the release.

use super::job::Job;
use super::release::Release;
use super::runner::Runner;
use crate::document::MAX_BYTES;
use crate::error::{Context, Error, Result};
use crate::schedule::Base;
use crate::sys::files;
use crate::text;

impl Runner<'_> {
    fn with_release<T>(&self, work: impl FnOnce(&Release) -> Result<T>) -> Result<T> {
        let (tracker, notes) = (&self.tracker()?, &self.notes.borrow());
        work(&Release {
            repo: self.repo,
            store: self.store,
            settings: &self.settings,
            tracker,
            notes,
        })
    }

    /// Merges the base. An agent is asked only where that conflicts. False if there was nothing to merge.
    pub(super) fn take_in(&self, base: &Base) -> Result<bool> {
        let (git, name, merging) = (&self.git, base.name(), self.git.is_merging()?);
        if !merging && git.is_ancestor(&base.commit, "HEAD")? {
            return Ok(false);
        }
        self.tell(format_args!("merging {name}"));
        let commit = format!("Merge {name}");
        let blocker = self.editing(|attempt| {
            if !merging {
                // Two releases always conflict, so this one is taken back and made again afterwards.
                if let Some(release) = self.with_release(|it| it.outdated(&git.head()?, &base.commit))? {
                    git.run(["revert", "--no-edit", &release]).context("cannot redo the release")?;
                }
                git.merge(&base.commit, &commit).context(format_args!("cannot merge {name}"))?;
            }
            let conflicts = git.unmerged()?;
            if conflicts.is_empty() {
                return self.git.is_merging()?.then(|| self.commit(attempt, &commit)).transpose().map(|_| None);
            }
            let is_marked = |path: &&String| {
                let bytes = files::read(&git.folder.join(path), MAX_BYTES).ok().flatten();
                bytes.unwrap_or_default().split(|&b| b == b'\n').any(|it| it.starts_with(b"<<<<<<< "))
            };
            let flaw = &|| Some(format!("{} still has conflict markers", conflicts.iter().find(is_marked)?));
            let text = &format!(
                "Resolve the conflicts of the merge with {name}, keeping what both sides meant, in: {}",
                conflicts.join(", ")
            );
            self.carry_out(&Job { task: None, text, message: None, commit: commit.clone(), flaw }, attempt)
        })?;
        match blocker {
            Some(why) => Err(Error::new(format!("the merge with {name} is blocked: {why}"))
                .next(format!("finish it in {} or run the plan again", git.folder.display()))),
            None => Ok(true),
        }
    }

    /// One agent run on what went wrong after the last task.
    pub(super) fn repair(&self, what: &str) -> Result<()> {
        self.tell(format_args!("repairing: {}", text::line(what, 200)));
        let (text, commit) =
            ("Repair what is described below.", format!("fix: repair {}", self.stub));
        let job = Job { task: None, text, message: Some(what), commit, flaw: &|| None };
        match self.editing(|attempt| self.carry_out(&job, attempt))? {
            Some(why) => Err(Error::new(format!("the repair is blocked: {why}"))
                .next("deal with that and run the plan again")),
            None => Ok(()),
        }
    }

    pub(super) fn release(&self) -> Result<()> {
        if let Some((commit, version)) = self.with_release(|it| it.onto(&self.git.head()?, true))? {
            self.git.fast_forward(&commit).context("cannot commit the release")?;
            self.tell(format_args!("released {version}"));
        }
        Ok(())
    }
}
