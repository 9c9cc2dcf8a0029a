//! herdlane's own folder in a repository: the store, the locks and each lane's files.

use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::store::Store;
use crate::sys::{Lock, files, modes, wake};

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// `common`: git's common directory.
    pub fn inside(common: &Path) -> Self {
        Self(common.join("herdlane"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn store_file(&self) -> PathBuf {
        self.0.join("store.db")
    }

    pub fn store(&self) -> Result<Store> {
        self.make()?;
        Store::open(&self.store_file())
    }

    /// Logs, settings and files that were moved aside may all hold secrets.
    fn make(&self) -> Result<()> {
        modes::private_folder(&self.0).context(format_args!("cannot write {}", self.0.display()))
    }

    /// Makes no file where there is none.
    pub fn reading_store(&self) -> Result<Store> {
        Store::read(&self.store_file())
    }

    pub fn lanes(&self) -> PathBuf {
        self.0.join("lanes")
    }

    pub fn lane(&self, lane: &str) -> PathBuf {
        self.lanes().join(lane)
    }

    /// Holds what clean-up did not dare to delete.
    pub fn aside(&self) -> PathBuf {
        self.0.join("aside")
    }

    pub fn worker_log(&self, lane: &str) -> PathBuf {
        self.lane(lane).join("worker.log")
    }

    /// Held by whoever starts, prompts, stops or removes the lane.
    pub fn job_lock(&self, lane: &str) -> PathBuf {
        self.lane(lane).join("job.lock")
    }

    /// Held by a batch worker while it runs.
    pub fn worker_lock(&self, lane: &str) -> PathBuf {
        self.lane(lane).join("worker.lock")
    }

    /// Held while the lane's finish is inspected or reviewed.
    pub fn judge_lock(&self, lane: &str) -> PathBuf {
        self.lane(lane).join("judge.lock")
    }

    pub fn merge_lock(&self) -> PathBuf {
        self.0.join("merge.lock")
    }

    pub fn watcher_lock(&self, board: &str) -> PathBuf {
        self.0.join("watchers").join(files::name_for(board))
    }

    pub fn is_watched(&self, board: &str) -> Result<bool> {
        Lock::is_held(&self.watcher_lock(board))
    }

    /// For one short step that two processes must not interleave.
    pub fn take_turn(&self, step: &str) -> Result<Lock> {
        self.make()?;
        Lock::wait(&self.0.join(format!("{step}.lock")))
    }

    /// The named pipe through which the board's watcher is woken.
    pub fn wake_pipe(&self, board: &str) -> PathBuf {
        self.0.join("wake").join(files::name_for(board))
    }

    pub fn wake_watchers(&self) {
        wake::wake_all(&self.0.join("wake"));
    }
}
