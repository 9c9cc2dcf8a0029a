//! A plan that git tracks changes with the checkout's branch. A run keeps to the branch that it was started on.

use crate::commit::CommitId;
use crate::document::Source;
use crate::error::Result;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::files;

/// The branch that `tasks run` was started on, while the checkout is elsewhere.
pub struct Origin {
    pub branch: String,
    tip: CommitId,
}

impl Origin {
    pub fn of(repo: &Repo, plan: &str) -> Result<Option<Self>> {
        let store = repo.own.reading_store()?;
        let Some(tasks) = store.watch(plan)?.tasks else { return Ok(None) };
        // Once the run is over, the checkout's file is the plan again, for a board too.
        let is_over = store.get::<Lane>(&*tasks.lane)?.is_none_or(|lane| lane.board != plan)
            && !repo.own.is_watched(plan)?
            && files::is_there(&repo.checkout().join(plan))?;
        if is_over || repo.git.current_branch()?.as_ref() == Some(&tasks.from) {
            return Ok(None);
        }
        let tip = repo.git.commit(&format!("refs/heads/{}", tasks.from))?;
        Ok(tip.map(|tip| Self { branch: tasks.from, tip }))
    }

    /// The file's blob on the branch, and on the checkout's.
    fn blobs(&self, repo: &Repo, path: &str) -> Result<[Option<String>; 2]> {
        let found = repo.git.blob_ids(&[format!("{}:{path}", self.tip), format!("HEAD:{path}")])?;
        let mut ids = found.into_iter().map(|blob| blob.map(|(id, _)| id));
        Ok([ids.next().flatten(), ids.next().flatten()])
    }

    pub fn is_tracked(&self, repo: &Repo, path: &str) -> Result<bool> {
        Ok(self.blobs(repo, path)?.iter().any(Option::is_some))
    }

    /// `None` where the switch has left the checkout's file alone, with any edits that it has.
    pub fn replaced(&self, repo: &Repo, path: &str) -> Result<Option<Source>> {
        match self.blobs(repo, path)? {
            [Some(own), other] if other.as_ref() != Some(&own) => {
                Ok(Some(Source::decode(path, &repo.git.blobs(&[&own])?.concat())?))
            }
            _ => Ok(None),
        }
    }
}
