//! A plan in the user's checkout, and the copy beside it that holds its ticks.

use super::origin::Origin;
use crate::document::tasks::{Checklist, Mark, Marks, Names};
use crate::document::{Plan, Problem};
use crate::error::{Error, Result};
use crate::history::proof;
use crate::lane::TrackerNote;
use crate::plans::file;
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::files;

pub struct Tracker {
    pub plan: Checklist,
    /// What runs: the tracker's tasks, or the plan's where there is none or only the plan was edited.
    pub list: Checklist,
    /// The two differ in more than their ticks, and the plan's edits cannot be carried over.
    is_stale: bool,
    pub stub: String,
    pub path: String,
}

fn hash(list: &Checklist) -> String {
    files::name_for(&list.blank())
}

/// That of the tracker's note.
fn key(repo: &Repo, tracker: &str) -> String {
    repo.checkout().join(tracker).to_string_lossy().into()
}

fn unreadable(path: &str, error: Error) -> Problem {
    Problem::in_file(path, "unreadable", error.cause)
}

impl Tracker {
    /// As the plan's run sees it, whichever branch the checkout is on.
    pub fn read(repo: &Repo, path: &str) -> Result<Self, Problem> {
        Self::load(repo, path, Origin::of(repo, path).map_err(|it| unreadable(path, it))?.as_ref())
    }

    /// As a new run sees it.
    pub fn in_checkout(repo: &Repo, path: &str) -> Result<Self, Problem> {
        Self::load(repo, path, None)
    }

    fn load(repo: &Repo, path: &str, origin: Option<&Origin>) -> Result<Self, Problem> {
        let read = |path: &str| {
            let replaced = origin.map_or(Ok(None), |origin| origin.replaced(repo, path));
            match replaced.map_err(|error| unreadable(path, error))? {
                None => file::optional(repo.checkout(), path),
                replaced => Ok(replaced),
            }
        };
        let missing = || Problem::in_file(path, "missing-plan", format!("there is no {path}"));
        let source = read(path)?.ok_or_else(missing)?;
        let (names, plan) = (Names::of(path), Checklist::read(source)?);
        let (stub, copy) = (names.stub(&plan.plan), names.tracker());
        let mut tracker = Self { list: plan.clone(), plan, is_stale: false, stub, path: copy };
        let note = tracker.note(repo).map_err(|error| unreadable(path, error))?;
        if let Some(copy) = read(&tracker.path)?.filter(|it| it.file != path) {
            tracker.take_copy(Checklist::read(copy)?, note.origin)?;
        }
        if !note.owed.is_empty() {
            tracker.list = tracker.list.with(&note.owed)?;
        }
        Ok(tracker)
    }

    /// `origin`: the plan's hash when the two last agreed.
    fn take_copy(&mut self, copy: Checklist, origin: Option<String>) -> Result<(), Problem> {
        self.list = copy;
        let (planned, copied) = (hash(&self.plan), hash(&self.list));
        if planned != copied {
            let marks = self.list.marks();
            let carried = self.plan.with(&marks)?;
            let kept = carried.marks();
            // A ticked task that was reworded would run again.
            let whole =
                marks.iter().all(|(key, mark)| *mark != Mark::Done || kept.contains_key(key));
            if origin == Some(copied) && whole {
                self.list = carried;
            } else {
                self.is_stale = origin != Some(planned);
            }
        }
        Ok(())
    }

    pub fn staleness(&self) -> Option<Problem> {
        let message = format!(
            "this plan's edits do not reach {}, which is what runs; edit that, or delete it to start over",
            self.path
        );
        self.is_stale
            .then(|| Problem::in_file(&self.plan.source.file, "stale-tracker", message).warning())
    }

    pub fn with(self, marks: &Marks) -> Result<Self> {
        Ok(if marks.is_empty() { self } else { Self { list: self.list.with(marks)?, ..self } })
    }

    pub fn as_plan(&self) -> Plan {
        Plan::of_tasks(self.plan.source.clone(), &self.list)
    }

    fn note(&self, repo: &Repo) -> Result<TrackerNote> {
        Ok(repo.own.reading_store()?.get(&*key(repo, &self.path))?.unwrap_or_default())
    }

    /// The branch to which `tasks run` brought the ticked tasks, if `commit` lacks its work.
    pub fn branch_missing_from(&self, repo: &Repo, commit: &str) -> Result<Option<String>> {
        let branch = self.note(repo)?.branch.filter(|_| self.list.plan.progress().0 > 0);
        let Some(branch) = branch else { return Ok(None) };
        Ok((!holds(repo, commit, &branch)?).then_some(branch))
    }

    /// Makes the tracker if there is none. `branch`: where the work is, if not on the base.
    pub fn tick(
        &self,
        repo: &Repo,
        store: &Store,
        marks: Marks,
        branch: Option<String>,
    ) -> Result<()> {
        match Origin::of(repo, &self.plan.source.file)? {
            Some(origin) if origin.is_tracked(repo, &self.path)? => {
                let owe = |note: &mut TrackerNote| {
                    note.owed.extend(marks);
                    (note.owed_to, note.branch) = (Some(origin.branch), branch);
                };
                store.update_or_add(&*key(repo, &self.path), owe).map(drop)
            }
            _ => self.write(repo, store, &marks, branch),
        }
    }

    /// Writes the ticks that had to wait, if the checkout has their work. Otherwise gives the branch that they wait for.
    pub fn catch_up(repo: &Repo, store: &Store, path: &str) -> Result<Option<String>> {
        let note = store.get::<TrackerNote>(&*key(repo, &Names::of(path).tracker()))?;
        let Some(TrackerNote { owed_to: Some(owed_to), branch, .. }) = note else {
            return Ok(None);
        };
        if !holds(repo, &repo.git.head()?, &owed_to)? {
            return Ok(Some(owed_to));
        }
        Self::in_checkout(repo, path)?.write(repo, store, &Marks::new(), branch).map(|()| None)
    }

    fn write(
        &self,
        repo: &Repo,
        store: &Store,
        marks: &Marks,
        branch: Option<String>,
    ) -> Result<()> {
        files::write(&repo.checkout().join(&self.path), self.list.with(marks)?.bytes())?;
        let origin = Some(hash(&self.plan)).filter(|origin| *origin == hash(&self.list));
        let note = |note: &mut TrackerNote| {
            let origin = origin.or(note.origin.take());
            *note = TrackerNote { origin, branch, ..TrackerNote::default() }
        };
        store.update_or_add(&*key(repo, &self.path), note).map(drop)
    }
}

/// Whether `commit` has the branch's work. A branch that is gone counts as merged.
fn holds(repo: &Repo, commit: &str, branch: &str) -> Result<bool> {
    let tip = repo.git.commit(&format!("refs/heads/{branch}"))?;
    tip.map_or(Ok(true), |tip| proof::is_on_base(repo, &[], &tip, commit))
}
