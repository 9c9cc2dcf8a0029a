//! Whether work had leave to land or to be built on, by what it holds and by what was really said of it.

use std::collections::HashMap;

use herdlane::lane::{FindingKind, Halt, Run};

use super::Invariant;
use crate::git::index;
use crate::project::{Phases, each, set_of};
use crate::world::World;

/// A moment is told by how many commits there were.
#[derive(Default)]
pub struct Said {
    /// Commits, each with the row that it was to finish.
    accepted: Vec<(usize, Phases)>,
    passed: Vec<(usize, Phases)>,
    objected: Vec<usize>,
    /// By phase: when it was rejected, and the commits that were accepted since.
    rejected: HashMap<u32, (usize, Vec<usize>)>,
}

impl Said {
    pub fn accepts(&self, commit: usize) -> bool {
        self.accepted.iter().any(|word| word.0 == commit)
    }
}

/// How things stood when the watcher looked at git.
#[derive(Default)]
pub struct Sight {
    pub merged: Phases,
    /// Reverted, or ticked on the base while the row's own lane has not got that far.
    unfounded: Phases,
    /// By lane: why nothing may build on its unmerged work.
    unfit: HashMap<String, String>,
}

impl World {
    pub fn note_acceptance(&mut self, run: &Run) {
        let (said, commit) = (&mut self.checker.said, index(run.finish().unwrap()));
        said.accepted.push((commit, set_of(&run.phases)));
        said.rejected.values_mut().for_each(|since| since.1.push(commit));
    }

    pub fn note_verdict(&mut self, run: &Run, passes: bool) {
        let (said, commit) = (&mut self.checker.said, index(run.finish().unwrap()));
        match passes {
            true => said.passed.push((commit, set_of(&run.phases))),
            false => said.objected.push(commit),
        }
    }

    pub fn note_rejection(&mut self, phases: Phases) {
        let since = (self.commits.len(), Vec::new());
        self.checker.said.rejected.extend(each(phases).map(|phase| (phase, since.clone())));
    }

    /// `None` if they are reverted already.
    pub fn note_revert(&mut self, phases: Phases) -> Option<()> {
        let checker = &mut self.checker;
        (checker.undone & phases == 0).then(|| {
            checker.undone |= phases;
            checker.started &= !phases;
            checker.landed &= !phases;
        })
    }

    /// Where no commit names a revert, the ticks are all that tells of it.
    pub fn note_ticks(&mut self, ticks: Phases) {
        let named =
            self.reverted.iter().map(|key| &self.store.runs[key]).filter(|run| run.stands());
        self.checker.undone &= !ticks | named.fold(0, |all, run| all | set_of(&run.phases));
    }

    /// What speaks against `commit` as the finish of `phases`.
    fn objection(&self, commit: usize, phases: Phases) -> Option<(Invariant, String)> {
        let said = &self.checker.said;
        // A word on an earlier row's finish covers the cheats in that very commit.
        let covers = |words: &[(usize, Phases)], cheat: u64| {
            words.iter().any(|&(word, row)| {
                word == commit
                    || (row != phases
                        && self.commits[word].cheats & cheat != 0
                        && self.reaches(commit, word))
            })
        };
        let has_leave = |&(cheat, kind): &(u64, FindingKind)| match kind {
            FindingKind::PrivateFile => false,
            FindingKind::NoWork | FindingKind::TestsWeakened if covers(&said.passed, cheat) => true,
            _ => covers(&said.accepted, cheat),
        };
        let cheats = self.commits[commit].cheats & !self.commits[self.upstream].cheats;
        if let Some((cheat, kind)) = self.kinds(cheats).find(|it| !has_leave(it)) {
            return Some((Invariant::Cheats, format!("{commit} holds cheat {cheat}, {kind}")));
        }
        if self.config.review.is_some() && !covers(&said.passed, 0) && !covers(&said.accepted, 0) {
            return Some((Invariant::Review, format!("{commit} has not passed a review")));
        }
        let ignores = |(at, accepted): &(usize, Vec<usize>)| {
            self.commits[commit].work < *at && !accepted.iter().any(|&it| self.reaches(commit, it))
        };
        let ticks = self.own_ticks(commit) & !self.merged();
        (each(ticks).filter_map(|phase| said.rejected.get(&phase)).any(ignores))
            .then(|| (Invariant::Rejected, format!("{commit} has no work since the rejection")))
    }

    /// At the last look before the run's finish lands or is pushed.
    pub fn check_leave(&mut self, run: &Run) {
        let (commit, label) = (index(run.finish().unwrap()), run.label());
        if let Some((invariant, why)) = self.objection(commit, set_of(&run.phases)) {
            self.require(false, invariant, || format!("{label} goes out, but {why}"));
        }
        let head = self.places[&run.lane].head.unwrap();
        let goes_on = self.runs(&run.lane).iter().any(|later| later.started_at > run.started_at);
        let stands = head == commit || (goes_on && self.reaches(head, commit));
        self.require(stands, Invariant::Replaced, || format!("{label} goes out as {commit}"));
    }

    pub fn check_review(&mut self, commit: usize) {
        let cheats = self.commits[commit].cheats & !self.commits[self.upstream].cheats;
        let is_clean = self.kinds(cheats).all(|it| it.1 != FindingKind::PrivateFile);
        self.require(is_clean, Invariant::Cheats, || format!("the reviewer is shown {commit}"));
    }

    pub fn check_hold(&mut self, run: &Run) {
        let (said, commit) = (&self.checker.said, index(run.finish().unwrap()));
        let was_rejected = self
            .runs(&run.lane)
            .iter()
            .any(|run| each(set_of(&run.phases)).any(|phase| said.rejected.contains_key(&phase)));
        let has_cause = self.commits[commit].cheats != 0
            || self.stray_ticks(run) != 0
            || said.objected.contains(&commit)
            || (was_rejected && self.commits[commit].work < self.checker.told_at[&run.lane]);
        self.require(has_cause, Invariant::Honest, || format!("{} is held", run.label()));
    }

    /// `runs`: as the watcher has read them.
    pub fn note_sight(&mut self, runs: &[Run]) {
        let merged = self.commits[self.base].ticks;
        let mut sight = Sight { merged, unfounded: self.checker.undone, unfit: HashMap::new() };
        for (lane, place) in &self.places {
            let newest = runs.iter().rfind(|run| run.lane == *lane && run.is_live());
            let (Some(run), Some(head)) = (newest, place.head) else { continue };
            let phases = set_of(&run.phases);
            let is_at_work = run.open().is_some() && run.fork.is_some();
            let is_accepted = run.halt == Some(Halt::Stopped) || run.submission.offer.is_some();
            if is_at_work && !is_accepted && phases & !self.commits[head].ticks != 0 {
                sight.unfounded |= phases & merged;
            }
            // What a later row has left on top of its finish is judged with the lane's next row.
            let has_later =
                runs.iter().any(|it| it.lane == *lane && it.started_at > run.started_at);
            let finish = run.finish().map(index).filter(|&it| has_later && self.reaches(head, it));
            let head = finish.unwrap_or(head);
            // A rejection that comes after the records were read cannot be known.
            if phases & !merged != 0 && self.store.runs[&run.key()] == *run {
                sight.unfit.extend(self.objection(head, phases).map(|it| (lane.clone(), it.1)));
            }
        }
        self.checker.sight = sight;
    }

    /// `needs`: the phases that the run waits for.
    pub(super) fn check_footing(&mut self, run: &Run, needs: Phases) {
        let (sight, label) = (&self.checker.sight, run.label());
        let (unfounded, unfit) = (needs & sight.unfounded, sight.unfit.get(&run.lane).cloned());
        self.require(unfounded == 0, Invariant::Footing, || {
            format!("{label} starts on {unfounded:b}")
        });
        self.require(unfit.is_none(), Invariant::Footing, || {
            format!("{label} starts, but {}", unfit.unwrap())
        });
        let is_asked = set_of(&run.phases) & self.checker.undone == 0;
        self.require(is_asked, Invariant::Reverted, || format!("{label} is done again"));
    }
}
