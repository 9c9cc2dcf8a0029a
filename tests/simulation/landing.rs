//! `ops::land`, `ops::review` and `ops::remove`, effect by effect.

use herdlane::config::Merge;
use herdlane::lane::{Candidate, Run, SECOND, Setback};
use herdlane::pull::{Check, Checks, Contact, Offer, Outage, PullRequest, PullState};

use crate::clock::Sim;
use crate::mishaps::Mishap;
use crate::world::World;

impl World {
    fn send_back(&mut self, run: &Run) {
        self.tell(format_args!("{}: {} sent back", run.lane, run.label()));
        let built_on = |other: &&mut Run| {
            other.lane == run.lane && other.is_live() && other.started_at >= run.started_at
        };
        let mut runs: Vec<_> = self.store.runs.values_mut().filter(built_on).collect();
        if runs.first().is_some_and(|first| first.finish == run.finish) {
            runs.iter_mut().for_each(|run| run.reopen());
            runs.last_mut().unwrap().send_back("it fails".into(), self.config.max_repairs);
            self.checker.owing.insert(run.lane.clone());
        }
    }

    fn still_stands(&self, run: &Run) -> bool {
        self.store.runs.get(&run.key()).is_some_and(|current| current.finish == run.finish)
    }

    /// False, with the outage noted, if the forge is away.
    fn reach_forge(&mut self) -> bool {
        let (contact, away) = (&mut self.store.contact, self.now < self.offline_until);
        if away {
            contact.outage.get_or_insert_with(Outage::default).failures += 1;
            contact.at = self.now;
        } else {
            self.base = self.upstream;
        }
        !away
    }

    pub fn merge_pull(&mut self, number: u64) {
        let (lane, pull) = self.pulls[number as usize].clone();
        if pull.is_open() {
            self.pulls[number as usize].1.state = PullState::Merged;
            self.merge(&lane, self.commits[pull.head.parse::<usize>().unwrap()]);
        }
    }

    fn push(&mut self, lane: &str, finish: &str) -> PullRequest {
        let open = self.pulls.iter().position(|(other, pull)| other == lane && pull.is_open());
        let number = open.unwrap_or(self.pulls.len());
        let checks = Checks { pending: 1, ..Checks::default() };
        let pull = PullRequest {
            number: number as u64,
            head: finish.into(),
            checks,
            ..PullRequest::default()
        };
        self.pulls
            .splice(number..number + usize::from(open.is_some()), [(lane.into(), pull.clone())]);
        self.later(SECOND..40 * SECOND, move |world| {
            let failed =
                world.strikes(Mishap::Rejection, 3).then(Check::default).into_iter().collect();
            world.pulls[number].1.checks = Checks { passed: 1, failed, ..Checks::default() };
        });
        pull
    }
}

impl Sim {
    pub async fn land(&self, run: &Run) {
        let (key, base) = (run.key(), self.with(|world| world.base));
        let (true, Some(finish)) =
            (self.with(|world| world.store.runs.get(&key) == Some(run)), &run.finish)
        else {
            return;
        };
        if self.with(|world| world.config.merge == Merge::Pr) {
            return self.offer(run, finish).await;
        }
        if run.candidate.as_ref().is_none_or(|candidate| candidate.base != base.to_string()) {
            self.pause(100..15 * SECOND).await;
            if self.with(|world| world.strikes(Mishap::Rejection, 3)) {
                return self.effect(|world| world.send_back(run)).await;
            }
        }
        let candidate =
            Candidate { base: base.to_string(), commit: finish.clone(), docs: Default::default() };
        if !self.with(|world| world.still_stands(run)) {
            return;
        }
        self.effect(|world| world.update(&key, |run| run.candidate = Some(candidate))).await;
        self.effect(|world| {
            if world.strikes(Mishap::BlockedMerge, 2) {
                let blocked = Setback { why: "an edit is in the way".into(), at: world.now };
                world.update(&key, |run| run.blocked = Some(blocked));
            } else if world.base == base {
                let commit = world.commits[finish.parse::<usize>().unwrap()];
                world.check_landing(run, commit);
                world.merge(&run.lane, commit);
            }
        })
        .await;
    }

    async fn offer(&self, run: &Run, finish: &str) {
        let (key, base) = (run.key(), self.with(|world| world.base));
        self.pause(100..2 * SECOND).await;
        if !self.effect(|world| world.reach_forge() && world.base == base).await {
            return;
        }
        let mut review = run.review.clone();
        review.pull =
            self.with(|world| Some(world.pulls[review.pull.as_ref()?.number as usize].1.clone()));
        let ended = review.pull.is_some() && !review.is_open() && !run.merge_wanted;
        let pushes = !ended && review.needs_push(finish, &base.to_string());
        if pushes {
            self.pause(100..15 * SECOND).await;
            if !self.with(|world| world.still_stands(run)) {
                return;
            }
            let (pull, at) = self.effect(|world| (world.push(&run.lane, finish), world.now)).await;
            review.pull = Some(pull);
            review.offer = Some(Offer {
                finish: finish.into(),
                pushed: finish.into(),
                base: base.to_string(),
                at,
            });
        }
        self.effect(|world| {
            let is_red = !ended && !review.complaints(world.now).0.is_empty();
            world.update(&key, |run| (run.review, run.merge_wanted) = (review, false));
            if is_red {
                world.send_back(run);
            }
        })
        .await;
    }

    pub async fn survey(&self) {
        let asked =
            self.with(|world| (world.store.runs.clone(), world.pulls.clone(), world.upstream));
        let (runs, pulls, base) = asked;
        self.pause(100..2 * SECOND).await;
        if !self.effect(World::reach_forge).await {
            return;
        }
        self.effect(|world| {
            for (key, asked) in runs {
                if let Some(run) =
                    world.store.runs.get_mut(&key).filter(|run| run.review == asked.review)
                {
                    run.review.pull =
                        asked.review.pull.map(|pull| pulls[pull.number as usize].1.clone());
                }
            }
            world.store.contact = Contact { at: world.now, base: base.to_string(), outage: None };
        })
        .await;
    }

    pub async fn clean(&self, lane: &str) {
        let keep = |world: &mut World| {
            let kept = Setback { why: "something would be lost".into(), at: world.now };
            world.store.lanes.get_mut(lane).unwrap().kept = Some(kept);
        };
        if !self.with(|world| world.is_closable(lane, false)) {
            if !self.with(|world| world.herdr_is_up) {
                // The job fails, and the watcher starts it again after a while.
                return self.pause(SECOND..2 * SECOND).await;
            }
            return self.effect(keep).await;
        }
        self.effect(|world| world.close_pane(lane)).await;
        self.pause(20..500).await;
        let holds_work = self.with(|world| {
            let place = &world.places[lane];
            place.dirty || world.head(lane).is_some_and(|head| head.made > place.landed)
        });
        if holds_work {
            return self.effect(keep).await;
        }
        self.effect(|world| world.place(lane).head = None).await;
        self.effect(|world| {
            world.tell(format_args!("{lane}: removed"));
            world.store.chats.remove(lane);
            world.store.lanes.remove(lane);
        })
        .await;
    }
}
