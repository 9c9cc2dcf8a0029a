//! `herdlane reject`.

use super::{lane, reverted};
use crate::error::Result;
use crate::landing::land::LAST_LOOK;
use crate::landing::send_back;
use crate::lane::{Event, Lane, Run, send_back};
use crate::repo::Repo;
use crate::watcher::record::settle;

/// Sends the lane's finished rows back with `words`, or has a reverted one done again. Returns what to say.
pub fn reject(repo: &Repo, name: &str, words: &str) -> Result<String> {
    if let Some(reverted) = reverted::find(repo, name)? {
        return reverted.redo(repo, Some(words));
    }
    let lane = lane::named(&repo.own.reading_store()?, name)?;
    let store = repo.own.store()?;
    // Either the row has landed by now, or it will not.
    let _turn = repo.own.take_turn(LAST_LOOK)?;
    let snapshot = settle(repo, &store, &lane.board)?;
    let finished = lane::finished(&snapshot, &lane.name)?;
    let label = finished.iter().map(|run| run.label()).collect::<Vec<_>>().join(", ");
    let (run, text) =
        (finished[0], format!("A person has rejected {label}. Mend it and commit.\n\n{words}"));
    send_back::with(&store, run, &format!("rejected: {words}"), |runs| {
        send_back(runs, run, Event::Rejected(text))
    })?;
    if store.existing::<Run>(&run.key())?.open().is_none() {
        return Err(lane::changed_meanwhile(run));
    }
    store.update(&*lane.name, |lane: &mut Lane| lane.shown = None)?;
    repo.own.wake_watchers();
    let start = format!("; `{}` starts the repair", snapshot.watch.command(&lane.board));
    Ok(format!(
        "{} {label} goes back to its lane{}",
        lane.name,
        if snapshot.is_watched { "" } else { &start }
    ))
}
