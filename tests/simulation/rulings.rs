//! What a person does with finished and merged work: `merge --accept`, `reject`, and a revert.

use herdlane::lane::{Clearance, Event, Run, send_back};

use crate::project::{Phases, set_of};
use crate::world::World;

impl World {
    fn finished_runs(&self, lane: &str) -> Vec<Run> {
        self.runs(lane).into_iter().filter(|run| run.finished().is_some()).collect()
    }

    /// `merge`, for the rows before the first that is not clear. `accept`: after `diff`, and with `--accept`.
    pub fn want_merge(&mut self, lane: &str, accept: bool) {
        let reviewed = self.config.review.is_some();
        for run in self.finished_runs(lane) {
            let (key, finish) = (run.key(), run.finish().unwrap().clone());
            if accept {
                self.note_acceptance(&run);
                if run.inspection().is_none() {
                    let inspection = self.inspection(&run);
                    self.apply(&run, Event::Inspected { finish: finish.clone(), inspection });
                }
                if let Clearance::Held { binding: false, .. } | Clearance::Unreviewed(_) =
                    self.store.runs[&key].clearance(reviewed)
                {
                    self.apply(&run, Event::Accepted(finish.clone()));
                }
            }
            if self.store.runs[&key].clearance(reviewed) != Clearance::Clear {
                return;
            }
            self.apply(&run, Event::MergeWanted(finish));
        }
    }

    pub fn reject(&mut self, lane: &str) -> Option<()> {
        let finished = self.finished_runs(lane);
        self.apply_all(send_back(
            &self.runs(lane),
            finished.first()?,
            Event::Rejected("no".into()),
        ));
        self.note_rejection(finished.iter().map(|run| set_of(&run.phases)).sum());
        Some(())
    }

    /// With `git revert`, which may leave the ticks, or with a commit that does not say what it undoes.
    pub fn revert(&mut self, lane: &str) -> Option<()> {
        let mut runs = self.runs(lane);
        runs.retain(|run| {
            let phases = set_of(&run.phases);
            run.stands() && run.finish().is_some() && phases & !self.merged() == 0
        });
        let (run, manner) = (self.dice.pick(&runs)?, self.dice.below(3));
        let phases = set_of(&run.phases);
        self.note_revert(phases)?;
        self.reverted.extend((manner > 0).then(|| run.key()));
        self.untick(if manner == 1 { 0 } else { phases });
        Some(())
    }

    /// In the person's own checkout, so that nothing has to be fetched.
    fn untick(&mut self, phases: Phases) {
        self.commit_on_base(self.merged() & !phases, 0);
        self.base = self.upstream;
    }

    /// Has a reverted row done again, or goes on without it.
    pub fn release(&mut self, run: &Run) {
        let phases = set_of(&run.phases);
        if !self.store.runs[&run.key()].stands() {
            return;
        }
        if self.merged() & phases != 0 && self.dice.one_in(2) {
            return self.untick(phases);
        }
        self.apply(run, Event::Released(None));
        self.checker.undone &= !phases;
    }
}
