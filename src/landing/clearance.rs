//! The last look before a row lands or is pushed: what was decided on a snapshot must still be so.

use super::inspect;
use crate::error::{Error, Result};
use crate::lane::{Event, Lane, Run};
use crate::repo::Repo;
use crate::schedule::Base;
use crate::store::Store;

/// False if the row has to be judged again first, which is then recorded.
pub fn holds_for(repo: &Repo, store: &Store, run: &Run, base: &Base) -> Result<bool> {
    let (Some(finish), Some(inspection)) = (run.finish(), run.inspection()) else {
        return Ok(false);
    };
    if !still_stands(repo, store, run)? {
        return Ok(false);
    }
    // A base that has only grown makes no finding. One that was rewritten can.
    if inspection.base != base.commit && !repo.git.reaches(&base.commit, &inspection.base)? {
        inspect::record(repo, store, run, inspect::look(repo, store, run, finish)?)?;
        return Ok(false);
    }
    Ok(true)
}

/// Whether the finish is still the lane's word, and clear as the row is recorded now.
pub fn still_stands(repo: &Repo, store: &Store, run: &Run) -> Result<bool> {
    let (true, Some(finish)) = (is_lanes_word(repo, store, run)?, run.finish()) else {
        return Ok(false);
    };
    Ok(store.existing::<Run>(&run.key())?.is_clear_at(finish, repo.config.review.is_some()))
}

/// Whether the lane's branch still ends with the finish or, under a later row, builds on it.
fn is_lanes_word(repo: &Repo, store: &Store, run: &Run) -> Result<bool> {
    let (Some(finish), branch) = (run.finish(), store.existing::<Lane>(&*run.lane)?.branch) else {
        return Ok(false);
    };
    let head = repo.git.commit(&format!("refs/heads/{branch}"))?.ok_or_else(|| {
        Error::new(format!("its branch {branch} is gone"))
            .next(format!("`git branch {branch} {finish}` brings it back"))
    })?;
    let holds = head == *finish
        || (run.has_successor(&store.runs(&run.lane)?) && repo.git.reaches(&head, finish)?);
    if !holds && store.existing::<Run>(&run.key())?.finish() == Some(finish) {
        store.apply(&run.key(), Event::Moved)?;
        store.note_run(run, "has moved since it finished, and is judged again")?;
    }
    Ok(holds)
}
