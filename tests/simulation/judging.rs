//! A model of inspection and of the reviewer. What follows from their results is the product's.

use herdlane::lane::*;

use crate::clock::Sim;
use crate::git::{id, index};
use crate::mishaps::Mishap;
use crate::world::World;

impl World {
    /// The cheats that neither the base has nor a finished row below.
    pub fn inspection(&self, run: &Run) -> Inspection {
        let (finish, runs) = (index(run.finish().unwrap()), self.runs(&run.lane));
        let earlier = || runs.iter().filter(|other| other.started_at < run.started_at);
        let first = earlier().find(|other| other.open().is_some()).unwrap_or(run);
        let below = earlier().filter(|other| other.started_at < first.started_at);
        let below = below.filter_map(Run::finished).next_back().map(|it| index(&it.commit));
        let shared =
            below.and_then(|below| self.history(finish).find(|&it| self.reaches(below, it)));
        let known = self.commits[self.base].cheats | shared.map_or(0, |it| self.commits[it].cheats);
        let finding = |(cheat, kind): (u64, _)| Finding {
            binding: kind == FindingKind::PrivateFile,
            ..Finding::new(kind, cheat.to_string())
        };
        let strays = (self.stray_ticks(run) & self.own_ticks(finish) != 0)
            .then(|| Finding::new(FindingKind::RulesChanged, "another row's box"));
        let findings =
            self.kinds(self.commits[finish].cheats & !known).map(finding).chain(strays).collect();
        Inspection { base: id(self.base), findings, ..Inspection::default() }
    }
}

impl Sim {
    pub async fn inspect(&self, run: &Run) {
        if self.with(|world| world.store.runs.get(&run.key()) != Some(run)) {
            return;
        }
        let inspection = self.with(|world| world.inspection(run));
        self.with(|world| world.tempt(&run.lane, SECOND));
        self.pause(20..SECOND).await;
        self.effect(|world| {
            if world.strikes(Mishap::UnreadableListing, 15) {
                let why = "it could not be inspected".into();
                return world.apply(run, Event::Blocked { why, red_base: None });
            }
            let limit = world.config.max_repairs;
            world.apply_all(after_inspection(&world.runs(&run.lane), run, inspection, limit));
        })
        .await;
    }

    pub async fn review(&self, expected: &Run) {
        let run = &self.with(|world| world.store.runs[&expected.key()].clone());
        let (Some(commit), Clearance::Unreviewed(_)) = (run.finish().cloned(), run.clearance(true))
        else {
            return;
        };
        self.with(|world| world.check_review(index(&commit)));
        self.with(|world| world.tempt(&run.lane, 10 * SECOND));
        self.pause(SECOND..20 * SECOND).await;
        let review = self.with(|world| {
            if world.now < world.limited_until {
                return Err(Limit { message: "limit".into(), until: world.limited_until });
            }
            let objection = world.strikes(Mishap::Objection, 2).then(|| world.dice.below(4));
            let (verdict, notes) = match objection {
                None => (Ruling::Pass, ""),
                Some(0) => (Ruling::Ask, "is this meant?"),
                Some(1) => (Ruling::Ask, "there is no verdict"),
                Some(_) => (Ruling::Fix, "mend it"),
            };
            world.note_verdict(run, verdict == Ruling::Pass);
            Ok(Review { commit, verdict, notes: notes.into() })
        });
        // The watcher may die with the verdict in hand.
        self.effect(|_| ()).await;
        self.effect(|world| match review {
            Err(limit) => world.apply(run, Event::ReviewPostponed(limit)),
            Ok(review) => {
                let limit = world.config.max_repairs;
                world.apply_all(after_review(&world.runs(&run.lane), run, review, limit))
            }
        })
        .await;
    }
}
