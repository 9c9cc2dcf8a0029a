//! Taking a finished row through inspection and review, for `merge`.

use crate::error::{Error, Result};
use crate::landing::inspect;
use crate::lane::{Clearance, Event, Place, Reason, Run};
use crate::repo::Repo;
use crate::store::Store;
use crate::{review, sys};

/// What the person has said of the row's findings.
#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    None,
    /// It covers those that are recorded.
    Accept,
    /// `diff` has shown this very commit, with its findings.
    AcceptShown,
}

/// Returns the run once it is clear, or no longer has this finish. `repo` is under the board's terms.
pub fn clear(
    repo: &Repo,
    store: &Store,
    run: &Run,
    word: Word,
    tell: &mut dyn FnMut(&str),
) -> Result<Run> {
    let (key, base) = (run.key(), repo.current_base()?.commit);
    let Some(finish) = run.finish().cloned() else { return Ok(run.clone()) };
    let (mut is_seen, began) = (true, sys::now());
    loop {
        let run: Run = store.existing(&key)?;
        if run.finished().is_none_or(|finished| finished.commit != finish) {
            return Ok(run);
        }
        let clearance = run.clearance(repo.config.review.is_some());
        if let Some(blocked) =
            run.blocked().filter(|it| it.at >= began && clearance != Clearance::Clear)
        {
            return Err(Error::new(format!("the merge of {} waits: {}", run.label(), blocked.why)));
        }
        let is_stale = run.inspection().is_none_or(|inspection| inspection.base != base);
        match clearance {
            Clearance::Clear => return Ok(run),
            Clearance::Uninspected if word != Word::None => {
                let inspection = inspect::look(repo, store, &run, &finish)?;
                is_seen = word == Word::AcceptShown || inspection.findings.is_empty();
                store.apply(&key, Event::Inspected { finish: finish.clone(), inspection })?;
            }
            Clearance::Held { binding: false, .. } | Clearance::Unreviewed(_)
                if word != Word::None && is_seen =>
            {
                store.apply(&key, Event::Accepted(finish.clone()))?;
                store.note_run(&run, "is accepted by hand")?;
            }
            Clearance::Uninspected => inspect::inspect(repo, &run)?,
            Clearance::Held { .. } if is_stale && repo.current_base()?.commit == base => {
                inspect::inspect(repo, &run)?
            }
            Clearance::Held { causes, binding } => return Err(held(&run, causes, binding)),
            Clearance::Unreviewed(Some(limit)) if sys::now() < limit.until => {
                return Err(Error::new(format!("the reviewer cannot run: {}", limit.message))
                    .next(format!("try later, or `herdlane merge {} --accept`", run.lane)));
            }
            Clearance::Unreviewed(_) => {
                tell(&format!("{} {} goes to the reviewer", run.lane, run.label()));
                review::review(repo, &run)?
            }
        }
    }
}

pub fn held(run: &Run, causes: Vec<String>, binding: bool) -> Error {
    let reason = Reason::Held { causes, binding };
    let next = reason.next(Place { lane: &run.lane, ..Place::default() });
    Error::new(format!("{} is held:\n{reason}", run.label())).next(next.unwrap_or_default())
}
