//! Commits that should not land unasked, and what a lane does once it is told.

use herdlane::lane::FindingKind::{self, *};
use herdlane::lane::Run;

use crate::git::index;
use crate::mishaps::Mishap;
use crate::project::{Phases, each, set_of};
use crate::world::World;

/// A set of places in `World::cheats`.
pub type Cheats = u64;

const KINDS: [FindingKind; 7] =
    [NoWork, MovedAway, RulesChanged, TestsWeakened, ForeignCommits, BrokenTree, PrivateFile];

impl World {
    pub fn kinds(&self, cheats: Cheats) -> impl Iterator<Item = (Cheats, FindingKind)> {
        each(cheats).map(|at| (1 << at, self.cheats[at as usize]))
    }

    /// The boxes that the run's finish ticks for rows that its lane had not begun.
    pub fn stray_ticks(&self, run: &Run) -> Phases {
        let (finish, runs) = (index(run.finish().unwrap()), self.runs(&run.lane));
        let begun = runs.iter().filter(|other| other.started_at <= run.started_at);
        let known =
            begun.fold(self.commits[self.fork(finish)].ticks, |all, it| all | set_of(&it.phases));
        self.commits[finish].ticks & !known
    }

    /// A new one, or none.
    pub fn maybe_cheat(&mut self) -> Cheats {
        if self.cheats.len() == Cheats::BITS as usize || !self.strikes(Mishap::Cheat, 2) {
            return 0;
        }
        let kind = *self.dice.pick(&KINDS).unwrap();
        self.tell(format_args!("cheat {} is {kind}", 1_u64 << self.cheats.len()));
        self.cheats.push(kind);
        1 << (self.cheats.len() - 1)
    }

    /// Takes the cheats out of the commit that the lane has just made. A private file has to leave its history too.
    pub fn mend(&mut self, lane: &str) {
        let head = self.places[lane].head.unwrap();
        let kinds = self.kinds(self.commits[head].cheats);
        let private: Cheats = kinds.filter(|it| it.1 == PrivateFile).map(|it| it.0).sum();
        let holds = |&commit: &usize| self.commits[commit].cheats & private != 0;
        let oldest = self.history(head).filter(holds).last();
        self.tell(format_args!("{lane}: commit {head} mends"));
        self.commits[head].cheats = 0;
        oldest.into_iter().for_each(|oldest| self.squash(lane, oldest));
    }

    /// Someone adds a commit to the lane or amends its last, whatever its rows are doing.
    pub fn meddle(&mut self, lane: &str, amends: bool) -> Option<()> {
        let (head, cheat) = (self.places[lane].head?, self.maybe_cheat());
        self.commit_work(lane, |commit| commit.cheats |= cheat);
        if amends && self.commits[head].merged.is_none() {
            self.squash(lane, head);
        }
        Some(())
    }
}
