//! A model of landing and of clean-up, with git and the forge as plain values.

use herdlane::commit::CommitId;
use herdlane::config::Merge;
use herdlane::lane::{Candidate, Event, Feedback, Run, SECOND, Setback, send_back};
use herdlane::pane;
use herdlane::pull::{Answer, Check, Checks, Contact, Offer, Outage, PullRequest, PullState, Step};

use crate::clock::Sim;
use crate::mishaps::Mishap;
use crate::world::{World, id};

impl World {
    fn send_back(&mut self, run: &Run) {
        self.tell(format_args!("{}: {} sent back", run.lane, run.label()));
        let runs: Vec<Run> =
            self.store.runs.values().filter(|other| other.lane == run.lane).cloned().collect();
        for (key, event) in
            send_back(&runs, run, Feedback::Fix("it fails".into()), self.config.max_repairs)
        {
            self.apply_to(&key, event);
            self.checker.owing.insert(run.lane.clone());
        }
    }

    fn still_stands(&self, run: &Run) -> bool {
        self.store.runs.get(&run.key()).is_some_and(|current| current.finish() == run.finish())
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

    fn push(&mut self, lane: &str, finish: &CommitId) -> PullRequest {
        let open = self.pulls.iter().position(|(other, pull)| other == lane && pull.is_open());
        let number = open.unwrap_or(self.pulls.len());
        let checks = Checks { pending: 1, ..Checks::default() };
        let pull = PullRequest {
            number: number as u64,
            head: finish.clone(),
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
            (self.with(|world| world.store.runs.get(&key) == Some(run)), run.finish())
        else {
            return;
        };
        if self.with(|world| world.config.merge == Merge::Pr) {
            return self.offer(run, finish).await;
        }
        if run
            .finished()
            .unwrap()
            .candidate
            .as_ref()
            .is_none_or(|candidate| candidate.base != id(base))
        {
            self.pause(100..15 * SECOND).await;
            if self.with(|world| world.strikes(Mishap::Rejection, 3)) {
                return self.effect(|world| world.send_back(run)).await;
            }
        }
        let candidate =
            Candidate { base: id(base), commit: finish.clone(), docs: Default::default() };
        if !self.with(|world| world.still_stands(run)) {
            return;
        }
        self.effect(|world| {
            world.apply(run, Event::Gated { finish: finish.clone(), candidate: Some(candidate) })
        })
        .await;
        self.effect(|world| {
            if world.strikes(Mishap::BlockedMerge, 2) {
                world.apply(
                    run,
                    Event::Blocked { why: "an edit is in the way".into(), red_base: None },
                );
            } else if world.base == base {
                let commit = world.commits[finish.parse::<usize>().unwrap()];
                world.check_landing(run, commit);
                world.merge(&run.lane, commit);
            }
        })
        .await;
    }

    async fn offer(&self, run: &Run, finish: &CommitId) {
        let base = self.with(|world| world.base);
        self.pause(100..2 * SECOND).await;
        if !self.effect(|world| world.reach_forge() && world.base == base).await {
            return;
        }
        let mut submission = run.submission.clone();
        submission.pull = self
            .with(|world| Some(world.pulls[submission.pull.as_ref()?.number as usize].1.clone()));
        let step = submission.next_step(finish, &id(base), run.is_merge_wanted());
        if step == Step::Push {
            self.pause(100..15 * SECOND).await;
            if !self.with(|world| world.still_stands(run)) {
                return;
            }
            let (pull, at) = self.effect(|world| (world.push(&run.lane, finish), world.now)).await;
            submission.pull = Some(pull);
            submission.offer =
                Some(Offer { finish: finish.clone(), pushed: finish.clone(), base: id(base), at });
        }
        self.effect(|world| {
            let is_red =
                step == Step::Answer && submission.answer(&[], world.now) != Answer::Nothing;
            world.apply(run, Event::Submitted(submission));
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
                let pull = asked
                    .submission
                    .pull
                    .as_ref()
                    .map(|pull| pulls[pull.number as usize].1.clone());
                if pull != asked.submission.pull
                    && world.store.runs[&key].submission == asked.submission
                {
                    world.apply(&asked, Event::PullSeen(pull));
                }
            }
            world.store.contact = Contact { at: world.now, base: id(base), outage: None };
        })
        .await;
    }

    pub async fn clean(&self, lane: &str) {
        let keep = |world: &mut World| {
            let kept = Setback { why: "something would be lost".into(), at: world.now };
            world.store.lanes.get_mut(lane).unwrap().kept = Some(kept);
        };
        let record = self.with(|world| world.store.lanes[lane].clone());
        if self.blocking(move |caller| pane::lane::closable(caller, &record, false)).await.is_err()
        {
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
