//! A model of landing and of clean-up, with git and the forge as plain values.

use herdlane::commit::CommitId;
use herdlane::config::Merge;
use herdlane::lane::{Candidate, Event, Feedback, Run, SECOND, Setback, send_back};
use herdlane::pane;
use herdlane::pull::{Answer, Check, Checks, Contact, Offer, Outage, PullRequest, PullState, Step};

use crate::clock::Sim;
use crate::git::{id, index};
use crate::mishaps::Mishap;
use crate::project::set_of;
use crate::world::World;

impl World {
    fn send_back(&mut self, run: &Run) {
        self.tell(format_args!("{}: {} sent back", run.lane, run.label()));
        let (feedback, limit) = (Feedback::Fix("it fails".into()), self.config.max_repairs);
        self.apply_all(send_back(&self.runs(&run.lane), run, Event::SentBack { feedback, limit }));
    }

    /// The gate has failed. A later row that is to be merged too may hold the repair.
    fn refuse(&mut self, run: &Run) {
        let is_wanted = |later: &Run| later.started_at > run.started_at && later.is_merge_wanted();
        match self.runs(&run.lane).iter().any(is_wanted) {
            true => self.apply(run, Event::Reopened),
            false => self.send_back(run),
        }
    }

    /// Whether the row, as it is recorded and as its lane stands now, may still go out.
    fn last_look(&mut self, run: &Run) -> bool {
        let is_clear = self.store.runs[&run.key()]
            .is_clear_at(run.finish().unwrap(), self.config.review.is_some());
        let (head, finish) = (self.places[&run.lane].head, index(run.finish().unwrap()));
        let Some(head) = head else { return false };
        let stands = head == finish
            || (run.has_successor(self.store.runs.values()) && self.reaches(head, finish));
        if !stands && self.store.runs[&run.key()].finish() == run.finish() {
            self.apply(run, Event::Moved);
        }
        stands && is_clear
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
            self.merge(&lane, index(&pull.head));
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
        if !self.effect(|world| world.last_look(run)).await {
            return;
        }
        if self.with(|world| world.config.merge == Merge::Pr) {
            return self.offer(run, finish).await;
        }
        if self.with(|world| set_of(&run.phases) & !world.merged() == 0) {
            return;
        }
        let candidate = run.finished().unwrap().candidate.as_ref();
        if candidate.is_none_or(|candidate| candidate.base != id(base))
            && (!self.gate(run).await || self.with(|world| world.strikes(Mishap::Rejection, 3)))
        {
            return self.effect(|world| world.refuse(run)).await;
        }
        let candidate =
            Candidate { base: id(base), commit: finish.clone(), docs: Default::default() };
        self.effect(|world| {
            world.apply(run, Event::Gated { finish: finish.clone(), candidate: Some(candidate) })
        })
        .await;
        if !self.may_go_out(run).await {
            return;
        }
        self.effect(|world| {
            if world.strikes(Mishap::BlockedMerge, 2) {
                world.apply(
                    run,
                    Event::Blocked { why: "an edit is in the way".into(), red_base: None },
                );
            } else if world.base == base {
                world.check_landing(run);
                world.merge(&run.lane, index(finish));
            }
        })
        .await;
    }

    /// False if the row's boxes would be open after the merge.
    async fn gate(&self, run: &Run) -> bool {
        let ticks =
            self.with(|world| world.merged() | world.own_ticks(index(run.finish().unwrap())));
        self.with(|world| world.tempt(&run.lane, 8 * SECOND));
        self.pause(100..15 * SECOND).await;
        set_of(&run.phases) & !ticks == 0
    }

    /// The last look, and the instant after it in which nothing stops the move or the push.
    async fn may_go_out(&self, run: &Run) -> bool {
        let may = self.with(|world| world.last_look(run).then(|| world.check_leave(run)).is_some());
        self.pause(1..20).await;
        may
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
            if !self.gate(run).await {
                return self.effect(|world| world.send_back(run)).await;
            }
            if !self.may_go_out(run).await {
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
            let is_lost = |work: usize| work > 0 && world.commits[work].merged.is_none();
            place.dirty || world.head(lane).is_some_and(|head| is_lost(head.work))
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
