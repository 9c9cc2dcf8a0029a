//! A run that lands on a branch of the user's own, which they may rename or delete at any time.

use crate::config::Merge;
use crate::error::{Error, Kind, Result};
use crate::lane::{Run, Watch};
use crate::repo::Repo;
use crate::store::Store;
use crate::text;

/// The branch that the board's row lands on, if that is no longer there.
pub fn missing(repo: &Repo, watch: &Watch) -> Result<Option<String>> {
    let Some(branch) = &watch.base else { return Ok(None) };
    Ok(repo.git.commit(&format!("refs/heads/{branch}"))?.is_none().then(|| branch.clone()))
}

/// A run that has landed needs its branch no more, and is then measured against the base.
pub fn checked(repo: &Repo, store: &Store, board: &str, watch: Watch) -> Result<Watch> {
    let Some(branch) = missing(repo, &watch)? else { return Ok(watch) };
    match store.all::<Run>()?.iter().find(|run| run.board == board && run.is_live()) {
        Some(run) => Err(stranded(run, &branch)),
        None => Ok(Watch { base: None, merge: Some(Merge::Ask), ..watch }),
    }
}

pub fn stranded(run: &Run, branch: &str) -> Error {
    let plan = text::quoted(&run.board);
    let start = run.fork.as_ref().map_or("HEAD", |fork| fork.short());
    Error::new(format!("{branch}, on which {} is to land, was renamed or deleted", run.board))
        .of_kind(Kind::Stranded)
        .next(format!(
            "switch to its new name or bring it back with `git branch {} {start}`, then \
             `herdlane tasks run {plan}`; or give up with `herdlane tasks drop {plan}`",
            text::quoted(branch)
        ))
}
