//! `herdlane merge`.

use super::clearing::{self, Word};
use super::{lane, reverted};
use crate::config::Merge;
use crate::error::{Error, Result};
use crate::landing::{gate, land};
use crate::lane::{Clearance, Event, Feedback, Halt, Lane, Run};
use crate::repo::Repo;
use crate::schedule::{self, Action, Snapshot};
use crate::store::Store;
use crate::sys::Lock;
use crate::watcher::record::settle;
use crate::workspace::remove::{self, Removal};

/// Lands the lane's finished rows in order; `tell` hears of each. With no watcher to do it, then cleans up.
/// `accept`: also those that are held.
pub fn merge(
    repo: &Repo,
    name: &str,
    accept: bool,
    tell: &mut dyn FnMut(&str),
) -> Result<Option<Removal>> {
    if accept && let Some(said) = reverted::find(repo, name)?.and_then(|row| row.accept(repo)) {
        return said.map(|said| tell(&said)).map(|()| None);
    }
    let lane = lane::named(&repo.own.reading_store()?, name)?;
    let store = repo.own.store()?;
    let snapshot = settle(repo, &store, &lane.board)?;
    snapshot.terms_notice().iter().for_each(|notice| tell(notice));
    let (under, mut cleared) = (&repo.under(&snapshot.watch), Vec::new());
    let (finished, is_shown) = as_shown(&snapshot, &lane)?;
    let word = match (accept, is_shown) {
        (false, _) => Word::None,
        (true, false) => Word::Accept,
        (true, true) => Word::AcceptShown,
    };
    // The rows before one that is held still land.
    let all_clear = finished.into_iter().try_for_each(|run| {
        let now = clearing::clear(under, &store, run, word, tell)?;
        match now.finish() == run.finish() {
            true => cleared.push(now),
            false => return Err(went_back(repo, &store, run).unwrap_or_else(|error| error)),
        }
        Ok(())
    });
    repo.own.wake_watchers();
    let removal = match cleared.is_empty() {
        true => None,
        false => land_rows(repo, &store, &snapshot, &lane, &cleared, tell)?,
    };
    all_clear.map(|()| removal)
}

/// The finished rows, but none beyond what `diff` has shown, and whether it has shown them.
fn as_shown<'a>(snapshot: &'a Snapshot, lane: &Lane) -> Result<(Vec<&'a Run>, bool)> {
    let mut finished = lane::finished(snapshot, &lane.name)?;
    let was_shown = |run: &Run| run.finish().is_some() && run.finish() == lane.shown.as_ref();
    match finished.iter().rposition(|run| was_shown(run)) {
        Some(last) => finished.truncate(last + 1),
        None if lane.shown.is_none() || snapshot.runs.iter().any(was_shown) => {
            return Ok((finished, false));
        }
        None => {
            return Err(Error::new(format!(
                "lane {} has changed since `herdlane diff` showed it",
                lane.name
            ))
            .next(format!("herdlane diff {}", lane.name)));
        }
    }
    Ok((finished, true))
}

fn land_rows(
    repo: &Repo,
    store: &Store,
    snapshot: &Snapshot,
    lane: &Lane,
    finished: &[Run],
    tell: &mut dyn FnMut(&str),
) -> Result<Option<Removal>> {
    store.atomically(|| {
        let mut wanted = finished.iter().filter_map(|run| Some((run.key(), run.finish()?.clone())));
        wanted.try_for_each(|(key, finish)| store.apply(&key, Event::MergeWanted(finish)).map(drop))
    })?;
    if snapshot.config.merge == Merge::Pr {
        let answer = request_pull(repo, store, &finished[0]);
        repo.own.wake_watchers();
        return answer.map(|answer| tell(&answer)).map(|()| None);
    }
    let mut untold = Vec::new();
    for run in finished {
        untold.push(run.label());
        if !snapshot.config.gate.is_empty() {
            let log = repo.own.lane(&lane.name).join(gate::LOG);
            tell(&format!(
                "{} {} goes to the gate, which writes {}",
                lane.name,
                run.label(),
                log.display()
            ));
        }
        if see_through(repo, store, lane, run)? {
            for label in untold.drain(..) {
                tell(&format!("{} {label} is merged into {}", lane.name, snapshot.base.branch));
            }
        }
    }
    repo.own.wake_watchers();
    let done = Action::Clean(lane.name.clone());
    if repo.own.is_watched(&lane.board)?
        || !schedule::decide(&settle(repo, store, &lane.board)?).actions.contains(&done)
    {
        return Ok(None);
    }
    remove::lane(repo, &lane.name, &|_| false, false).map(Some)
}

/// True once the run is on the base; false if it is to land with the lane's next row.
fn see_through(repo: &Repo, store: &Store, lane: &Lane, run: &Run) -> Result<bool> {
    loop {
        let lock = Lock::wait(&repo.own.merge_lock())?;
        settle(repo, store, &lane.board)?;
        let current: Run = store.existing(&run.key())?;
        match current.blocked() {
            _ if !current.is_live() => return Ok(true),
            Some(blocked) => {
                return Err(Error::new(format!(
                    "the merge of {} waits: {}",
                    run.label(),
                    blocked.why
                )));
            }
            _ if current.finish() == run.finish() => land_if_clear(repo, store, lock, &current)?,
            _ => {
                let runs = store.runs(&lane.name)?;
                if runs
                    .iter()
                    .any(|later| later.started_at > run.started_at && later.is_merge_wanted())
                {
                    return Ok(false);
                }
                return Err(went_back(repo, store, run)?);
            }
        }
    }
}

/// A base that was rewritten meanwhile can have brought a finding.
fn land_if_clear(repo: &Repo, store: &Store, lock: Lock, run: &Run) -> Result<()> {
    match run.clearance(repo.under(&store.watch(&run.board)?).config.review.is_some()) {
        Clearance::Clear => land::land(repo, lock, run),
        Clearance::Held { causes, binding } => Err(clearing::held(run, causes, binding)),
        Clearance::Uninspected | Clearance::Unreviewed(_) => Err(lane::changed_meanwhile(run)),
    }
}

/// Why `run` has lost its finish.
fn went_back(repo: &Repo, store: &Store, run: &Run) -> Result<Error> {
    let (label, name) = (run.label(), &run.lane);
    let last = store.current_run(name)?.unwrap_or_default();
    if let Some(Halt::Failed(why)) = &last.halt {
        return Ok(Error::new(format!("{label} has failed: {why}"))
            .next(format!("herdlane restart {name}")));
    }
    let Some(feedback) = last.feedback() else { return Ok(lane::changed_meanwhile(run)) };
    let start = format!("`{}` starts the repair; ", store.watch(&run.board)?.command(&run.board));
    let start = if repo.own.is_watched(&run.board)? { "" } else { &start };
    Ok(Error::new(format!("{label} went back to its lane. {}", feedback.text()))
        .next(format!("{start}merge again when {name} is ready")))
}

/// Sees to it now that the row has an open pull request, and names that.
fn request_pull(repo: &Repo, store: &Store, run: &Run) -> Result<String> {
    // A base that has moved is fetched by one attempt and pushed against by the next.
    for _ in 0..3 {
        let lock = Lock::wait(&repo.own.merge_lock())?;
        let current: Run = store.existing(&run.key())?;
        if current.is_merge_wanted() && current.blocked().is_none() {
            land_if_clear(repo, store, lock, &current)?;
        }
    }
    let (run, outage) =
        (store.existing::<Run>(&run.key())?, store.watch(&run.board)?.contact.outage);
    let why = match (&run.submission.pull, run.blocked()) {
        _ if run.open().is_some() => {
            format!("it went back to its lane. {}", run.feedback().map_or("", Feedback::text))
        }
        (_, Some(blocked)) => blocked.why.clone(),
        (Some(pull), _) if !run.is_merge_wanted() => {
            return Ok(format!("{} {} is in review; merge {}", run.lane, run.label(), pull.url));
        }
        _ => outage.map_or("the base keeps moving".into(), |outage| outage.why),
    };
    Err(Error::new(format!("{} is not pushed: {why}", run.label())))
}
