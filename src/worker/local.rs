//! A lane on this machine: its records in the store, and its worktree on disk.

use std::path::Path;
use std::process::Stdio;

use super::access::LaneAccess;
use super::dispatch::deliver;
use super::launch;
use crate::agent::Setup;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::herdr::Herdr;
use crate::lane::{Chat, ChatKey, Event, Feedback, Lane, Run, START, Time, Watch, WorkerKind};
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::{self, Lock, files, process};
use crate::workspace::{prepare, take_in};

/// Delivers the run's prompt. Does nothing if the run is no longer as `expected`.
pub fn dispatch(repo: &Repo, expected: &Run) -> Result<()> {
    let Some(job) = Lock::take(&repo.own.job_lock(&expected.lane))? else { return Ok(()) };
    job.set_note("")?;
    let store = repo.own.store()?;
    if store.get(&expected.key())?.as_ref() != Some(expected) {
        return Ok(());
    }
    let watch = store.watch(&expected.board)?;
    let repo = &repo.under(&watch);
    let kind = match &watch.socket {
        _ if expected.is_tasks || repo.agent().interactive().is_none() => WorkerKind::Command,
        None => WorkerKind::Headless,
        Some(_) => WorkerKind::Interactive,
    };
    let local = Local { repo, store, job, watch: &watch, name: &expected.lane };
    deliver(&repo.env, &local, expected, kind, watch.socket.as_deref())
}

struct Local<'a> {
    repo: &'a Repo,
    store: Store,
    job: Lock,
    watch: &'a Watch,
    name: &'a str,
}

impl LaneAccess for Local<'_> {
    fn lane(&self) -> Result<Lane> {
        self.store.existing(self.name)
    }

    fn change_lane(&self, change: &dyn Fn(&mut Lane)) -> Result<()> {
        self.store.update(self.name, change).map(drop)
    }

    fn apply(&self, run: &Run, event: Event) -> Result<()> {
        self.store.apply(&run.key(), event).map(drop)
    }

    fn chat(&self) -> Result<Option<Chat>> {
        self.store.get(&ChatKey::worker(self.name))
    }

    fn forget_chat(&self) -> Result<()> {
        self.store.delete::<Chat>(&ChatKey::worker(self.name))
    }

    fn has_batch_worker(&self) -> Result<bool> {
        Lock::is_held(&self.repo.own.worker_lock(self.name))
    }

    fn prepare(&self) -> Result<()> {
        let refs = self.repo.git.refs()?;
        let users = self.watch.tasks.as_ref().and_then(|tasks| refs.branch(&tasks.from));
        let start = users.cloned().unwrap_or(self.repo.base(&refs)?.commit);
        prepare::lane(self.repo, &self.store, &self.job, &mut self.lane()?, &start)
    }

    fn take_in(&self, run: &Run) -> Result<Event> {
        let (lane, base) = (self.lane()?, self.repo.current_base()?);
        let has_base = take_in::everything(self.repo, &self.store, &lane, run, &base)?;
        let advice = format!(
            "The lane could not take in {0} by itself. First run `git merge {0}`, resolve the conflicts and commit.",
            base.name()
        );
        // A repair meets the conflict when it lands, and is told of it then.
        let behind = (!has_base && run.fork.is_none()).then_some(Feedback::Behind(advice));
        Ok(Event::Prepared { head: Git::at(&lane.worktree).head()?, behind })
    }

    fn setup(&self) -> Result<Setup> {
        Ok(self.repo.setup(Some(&self.lane()?)))
    }

    fn start_detached(&self, prompt: Time) -> Result<()> {
        let log = self.repo.own.worker_log(self.name);
        let mut command = process::command(&self.repo.env.exe, &self.lane()?.worktree);
        command.args(launch::batch_args(self.name, prompt)).stdout(Stdio::null());
        let mut child = process::detach(command.stderr(files::append(&log)?))?;
        let started = sys::poll(START, 5, || -> Result<_> {
            let ended = child.try_wait()?.is_some();
            Ok(if launch::has_begun(self)? { Some(true) } else { ended.then_some(false) })
        })?;
        std::thread::spawn(move || child.wait());
        let failed = || Error::new(format!("the worker did not start:\n{}", files::tail(&log, 8)));
        started.filter(|&started| started).map(drop).ok_or_else(failed)
    }

    fn group(&self, socket: &Path) {
        if let (Ok([main, ..]), Ok(lane)) = (self.repo.git.worktrees().as_deref(), self.lane()) {
            let _ = Herdr::at(socket).group(&main.path, &lane.worktree);
        }
    }
}
