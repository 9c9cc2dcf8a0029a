//! Looking on disk for what no hook has told of a worker.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::error::Result;
use crate::lane::{Chat, Lane, Run, SECOND, SILENCE, Time, Trace, Worker};
use crate::repo::Repo;
use crate::sys;
use crate::workspace::worktree;

/// `run`: the row that the lane works on.
pub fn look(repo: &Repo, lane: &Lane, run: &Run, worker: &Worker, chat: Option<&Chat>) -> Trace {
    let agent = repo.env.agents.of_chats();
    let session = match worker {
        Worker::Agent { reading, .. } => reading.session.as_deref(),
        Worker::Batch => None,
        _ => return Trace::default(),
    };
    let is_heard = |session: &&str| {
        chat.is_some_and(|chat| {
            chat.session == *session && chat.prompted_at >= run.told_at && chat.stopped_at.is_some()
        })
    };
    let unheard = session.filter(|session| !worker.is_running() && !is_heard(session));
    let outputs = || {
        let of_chat = session.into_iter().flat_map(|session| agent.chat_files(session));
        of_chat.chain([repo.own.worker_log(&lane.name)])
    };
    // The cheapest sign comes first, so that git is asked only about a lane that seems to hang.
    let is_silent = (worker.is_running() || chat.is_some_and(|chat| chat.subagents))
        && !is_recent(run.told_at)
        && !outputs().any(is_fresh)
        && has_worked(lane) != Ok(true);
    Trace { is_silent, ..unheard.map(|session| agent.trace(session)).unwrap_or_default() }
}

fn has_worked(lane: &Lane) -> Result<bool> {
    let git = worktree::of(lane)?;
    Ok(is_recent(git.committed_at()?)
        || git.status()?.changes.iter().any(|path| is_fresh(lane.worktree.join(path))))
}

fn is_fresh(file: PathBuf) -> bool {
    file.symlink_metadata().is_ok_and(|meta| is_recent(meta.mtime().saturating_mul(SECOND)))
}

/// A date far in the future must not vouch for a worker for ever.
fn is_recent(time: Time) -> bool {
    time.abs_diff(sys::now()) < SILENCE.unsigned_abs()
}
