//! A person who does what `status` says, and nothing more.

use herdlane::lane::*;
use herdlane::pane;
use herdlane::schedule::Outcome;

use crate::agent::Line;
use crate::machine::Caller;
use crate::world::World;

impl World {
    /// Looks again and again. `seen`: the last look. What has passed by itself since is left alone.
    pub fn attend(&mut self, seen: Vec<Outcome>) {
        let mut outcomes = self.watcher.decision.outcomes.clone();
        outcomes.retain(|outcome| {
            outcome.reason.as_ref().is_some_and(|reason| reason.next(Place::default()).is_some())
        });
        for outcome in outcomes.iter().filter(|outcome| seen.contains(outcome)) {
            let (lane, reason) = (
                outcome.run.as_ref().map_or("", |run| &run.lane),
                outcome.reason.as_ref().unwrap(),
            );
            self.tell(format_args!("{lane}: the operator reads: {reason}"));
            self.check_need(outcome.run.as_ref(), reason);
            // `send` and `stop` refuse, and name the draft that is in their way.
            let is_refused = matches!(
                reason,
                Reason::Question(_)
                    | Reason::Stalled { .. }
                    | Reason::Interrupted
                    | Reason::TickedElsewhere { .. }
            );
            if is_refused && self.agent(lane).is_some_and(|agent| agent.input.is_some()) {
                self.clear_the_way(lane);
            }
            match (reason, outcome.run.as_ref().and_then(|run| run.submission.pull.as_ref())) {
                (Reason::Needs { approvals, .. }, _) if !approvals.is_empty() => {
                    self.store.approved = true
                }
                (Reason::Obstacle(_), _) => self.clear_the_way(lane),
                (Reason::Question(_) | Reason::Stalled { .. } | Reason::Interrupted, _) => {
                    _ = self.send(lane)
                }
                (
                    Reason::Exited { .. }
                    | Reason::Gone(_)
                    | Reason::Stopped(_)
                    | Reason::Failed(_),
                    _,
                ) => _ = self.restart(lane),
                (Reason::TickedElsewhere { .. }, _) => _ = self.stop(lane),
                (Reason::Pull { .. }, Some(pull)) if pull.is_open() => self.merge_pull(pull.number),
                (Reason::AwaitsMerge | Reason::Pull { .. }, _) => self.want_merge(lane, false),
                (Reason::Held { binding, .. }, _) => match self.dice.below(4) {
                    0 => _ = self.restart(lane),
                    1 | 2 if !binding => self.want_merge(lane, true),
                    _ => _ = self.reject(lane),
                },
                (Reason::Reverted { .. }, _) => self.release(outcome.run.as_ref().unwrap()),
                _ => continue,
            }
            self.ring();
        }
        self.later(5 * SECOND..40 * SECOND, move |world| world.attend(outcomes));
    }

    /// Answers the dialog, or sends or deletes the draft.
    pub fn clear_the_way(&mut self, lane: &str) {
        let sends = self.dice.one_in(2);
        let Some(agent) = self.agent(lane) else { return };
        if !std::mem::take(&mut agent.dialog)
            && agent.input.take() == Some(Line::personal())
            && sends
        {
            self.submit(lane, Line::personal());
        }
        self.notice(SECOND);
    }

    /// The lane's newest row, with nobody else at work on it.
    fn hold(&self, lane: &str) -> Option<Run> {
        self.run(lane).filter(|run| run.is_live() && !self.watcher.jobs.contains(lane)).cloned()
    }

    pub fn send(&mut self, lane: &str) -> Option<()> {
        let (run, now, is_batch) = (self.hold(lane)?, self.now, self.is_batch());
        if !is_batch {
            let Worker::Agent { reading, .. } = self.worker(&self.store.lanes[lane].clone()) else {
                return None;
            };
            if reading.obstacle().is_some()
                || run.prompt().is_some_and(|prompt| prompt.purpose.needs_fresh_chat())
            {
                return None;
            }
            self.submit(lane, Line::personal());
        }
        let event = match is_batch {
            true => Event::MessageQueued("a message".into()),
            false => Event::MessageTyped(now),
        };
        let runs = self.runs(lane);
        self.apply_all(send_back(&runs, runs.iter().find(|run| run.is_live())?, event));
        Some(())
    }

    /// Whether `stop` and `restart` may close the lane's pane.
    fn is_closable(&mut self, lane: &str) -> bool {
        let lane = self.store.lanes[lane].clone();
        pane::lane::closable(&Caller::Glance(self.into()), &lane, true).is_ok()
    }

    pub fn stop(&mut self, lane: &str) -> Option<()> {
        let run = self.hold(lane).filter(|_| self.is_closable(lane))?;
        self.apply(&run, Event::Halted(Some(Halt::Stopped)));
        self.close_pane(lane);
        Some(())
    }

    pub fn restart(&mut self, lane: &str) -> Option<()> {
        let run = self.hold(lane)?;
        if run.finish().is_some() {
            let is_held = matches!(run.clearance(false), Clearance::Held { .. });
            return is_held.then(|| self.apply(&run, Event::Reconsidered));
        }
        if matches!(
            self.worker(&self.store.lanes[lane].clone()),
            Worker::Batch | Worker::Agent { .. }
        ) {
            if !self.is_closable(lane) {
                // The command names the draft that keeps the pane open.
                self.clear_the_way(lane);
                return None;
            }
            self.close_pane(lane);
        }
        self.apply(&run, Event::Restarted(None));
        Some(())
    }
}
