//! Looking on disk for what no hook has told of a worker.

use crate::lane::{Chat, Run, Trace, Worker};
use crate::repo::Repo;

/// `run`: the row that the lane works on.
pub fn look(repo: &Repo, run: &Run, worker: &Worker, chat: Option<&Chat>) -> Trace {
    let Worker::Agent { reading, .. } = worker else { return Trace::default() };
    let is_heard = |session: &&str| {
        chat.is_some_and(|chat| {
            chat.session == *session && chat.prompted_at >= run.told_at && chat.stopped_at.is_some()
        })
    };
    let unheard = reading.session.as_deref().filter(|it| !reading.is_running() && !is_heard(it));
    unheard.map(|session| repo.env.agents.of_chats().trace(session)).unwrap_or_default()
}
