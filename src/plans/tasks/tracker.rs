//! A plan in the user's checkout, and the copy beside it that holds its ticks.

use crate::document::tasks::{Checklist, Mark, Marks, Names};
use crate::document::{Plan, Problem};
use crate::error::Result;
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

impl Tracker {
    pub fn read(repo: &Repo, path: &str) -> Result<Self, Problem> {
        let source = file::required(repo.checkout(), path)?;
        let (names, plan) = (Names::of(path), Checklist::read(source)?);
        let (stub, copy) = (names.stub(&plan.plan), names.tracker());
        let mut tracker = Self { list: plan.clone(), plan, is_stale: false, stub, path: copy };
        let Some(copy) =
            file::optional(repo.checkout(), &tracker.path)?.filter(|it| it.file != path)
        else {
            return Ok(tracker);
        };
        tracker.list = Checklist::read(copy)?;
        let (planned, copied) = (hash(&tracker.plan), hash(&tracker.list));
        if planned != copied {
            let record =
                repo.own.reading_store().and_then(|it| it.get::<TrackerNote>(&tracker.key(repo)));
            let record =
                record.map_err(|error| Problem::in_file(path, "unreadable", error.cause))?;
            let origin = record.and_then(|record| record.origin);
            let marks = tracker.list.marks();
            let carried = tracker.plan.with(&marks)?;
            let kept = carried.marks();
            // A ticked task that was reworded would run again.
            let whole =
                marks.iter().all(|(key, mark)| *mark != Mark::Done || kept.contains_key(key));
            if origin == Some(copied) && whole {
                tracker.list = carried;
            } else {
                tracker.is_stale = origin != Some(planned);
            }
        }
        Ok(tracker)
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

    fn key(&self, repo: &Repo) -> String {
        repo.checkout().join(&self.path).to_string_lossy().into()
    }

    /// The branch to which `tasks run` brought the ticked tasks, if `commit` lacks its work.
    pub fn branch_missing_from(&self, repo: &Repo, commit: &str) -> Result<Option<String>> {
        let record = repo.own.reading_store()?.get::<TrackerNote>(&self.key(repo))?;
        let branch = record.and_then(|it| it.branch).filter(|_| self.list.plan.progress().0 > 0);
        let Some(branch) = branch else { return Ok(None) };
        let tip = repo.git.commit(&format!("refs/heads/{branch}"))?;
        let is_there = tip.map_or(Ok(true), |tip| proof::is_on_base(repo, &[], &tip, commit))?;
        Ok((!is_there).then_some(branch))
    }

    /// Makes the tracker if there is none. `branch`: where the work is, if not on the base.
    pub fn write(
        &self,
        repo: &Repo,
        store: &Store,
        marks: &Marks,
        branch: Option<String>,
    ) -> Result<()> {
        files::write(&repo.checkout().join(&self.path), self.list.with(marks)?.bytes())?;
        let origin = Some(hash(&self.plan)).filter(|origin| *origin == hash(&self.list));
        let note = |note: &mut TrackerNote| {
            (note.origin, note.branch) = (origin.or(note.origin.take()), branch)
        };
        store.update_or_add(&*self.key(repo), note).map(drop)
    }
}
