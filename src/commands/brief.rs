//! `herdlane brief`.

use super::lane;
use crate::error::{Error, Result};
use crate::lane::{Chat, ChatKey, Lane, Run};
use crate::repo::Repo;

/// The lane that the command was given in or for, with its current row.
pub fn current(repo: &Repo, name: Option<&str>) -> Result<Option<(Lane, Run)>> {
    let Some(name) = name
        .or(repo.lane_here.as_ref().map(|lane| lane.name.as_str()))
        .or(repo.env.worker_of.as_deref())
    else {
        return Ok(None);
    };
    let store = repo.own.reading_store()?;
    let lane = lane::named(&store, name)?;
    let run = store
        .current_run(&lane.name)?
        .ok_or_else(|| Error::new(format!("lane {name} has no row")))?;
    Ok(Some((lane, run)))
}

/// Outside a lane: the note that the last chat in this pane left.
pub fn coordinators_note(repo: &Repo) -> Result<Option<String>> {
    let Some(pane) = &repo.env.pane else { return Ok(None) };
    let chat: Chat =
        repo.own.reading_store()?.get(&ChatKey::coordinator(pane))?.unwrap_or_default();
    Ok(chat.handover_note().map(Into::into).or(chat.note))
}
