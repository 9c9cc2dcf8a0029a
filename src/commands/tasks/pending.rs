//! The runs of task plans that a board's table does not show.

use crate::config::Merge;
use crate::error::Result;
use crate::lane::Run;
use crate::repo::Repo;
use crate::text;

/// A line for each run that has not landed, except that of `shown`.
pub fn pending(repo: &Repo, shown: &str) -> Result<Vec<String>> {
    let (store, mut lines) = (repo.own.reading_store()?, Vec::new());
    for run in store.all::<Run>()?.iter().filter(|run| run.is_live() && run.board != shown) {
        let (watch, plan) = (store.watch(&run.board)?, &run.board);
        if watch.tasks.is_none() {
            continue;
        }
        lines.push(if run.finish().is_some() && watch.merge == Some(Merge::Ask) {
            format!("{plan} is finished; `herdlane merge {}` lands it", run.lane)
        } else {
            format!("{plan} has not landed; see `herdlane status {}`", text::quoted(plan))
        });
    }
    Ok(lines)
}
