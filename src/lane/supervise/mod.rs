//! From what is seen of a started row's worker to its state and the next step.

mod absent;
mod present;
mod resting;

use super::*;

const NUDGES: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Worker {
    /// `restarted`: herdr was restarted since the launch, which loses the agent's flags.
    Agent {
        reading: Reading,
        restarted: bool,
    },
    Batch,
    Absent {
        restarted: bool,
    },
    PaneClosed,
    Unknown(String),
}

impl Worker {
    pub fn is_running(&self) -> bool {
        matches!(self, Self::Batch)
            || matches!(self, Self::Agent { reading, .. } if reading.is_running())
    }

    /// Whether herdr, and not the worker, may be why a launch was not seen to succeed.
    pub fn excuses_launch(&self) -> bool {
        matches!(
            self,
            Self::Agent { restarted: true, .. }
                | Self::Absent { restarted: true }
                | Self::Unknown(_)
        )
    }

    /// What stands in the way and can pass with no sign to herdr or a hook.
    pub fn hindrance(&self) -> Option<&'static str> {
        match self {
            Self::Unknown(_) => Some("unknown"),
            Self::Agent { reading, .. } => Some(match reading.obstacle()? {
                Obstacle::Dialog(_) => "dialog",
                Obstacle::UnknownScreen(_) => "screen",
                Obstacle::Draft => "draft",
            }),
            _ => None,
        }
    }
}

/// A row that has started and not finished.
pub struct Live<'a> {
    pub run: &'a Run,
    pub lane: &'a Lane,
    pub worker: &'a Worker,
    pub chat: Option<&'a Chat>,
    pub work: &'a Result<Work, String>,
    pub trespasses: &'a dyn Fn(&Work) -> Vec<String>,
    /// A usage limit that any lane has met.
    pub limit: Option<&'a Limit>,
    pub max_repairs: u32,
    pub now: Time,
}

impl Live<'_> {
    pub fn verdict(&self) -> Verdict {
        match (&self.run.halt, self.worker, self.run.order) {
            (Some(Halt::Stopped), ..) => {
                Verdict::new(State::Stopped, Reason::Stopped("stopped by hand"))
            }
            (Some(Halt::Failed(why)), ..) => {
                Verdict::new(State::Failed, Reason::Failed(why.clone()))
            }
            (_, Worker::Unknown(why), _) => {
                Verdict::new(State::Unknown, Reason::CannotLook(why.clone()))
            }
            (_, _, Some(order)) => self.ordered(order),
            (_, Worker::Batch, _) => match self.chat.and_then(|chat| chat.limit(self.now)) {
                Some(limit) => Verdict::limited(State::Limited, &limit),
                None => Verdict::plain(State::Working),
            },
            (_, Worker::Agent { reading, restarted }, _) => self.present(reading, *restarted),
            (_, Worker::Absent { .. } | Worker::PaneClosed, _) => self.absent(),
        }
    }

    fn ordered(&self, order: Order) -> Verdict {
        let pending = Verdict::pending(order.why);
        let dispatch = Verdict { step: Some(Step::Dispatch), ..pending.clone() };
        // What was launched only has to be confirmed, unless herdr has put an agent of its own in its place.
        if self.lane.launch.as_ref().is_some_and(|launch| launch.order == order.at)
            && !matches!(self.worker, Worker::Agent { restarted: true, .. })
        {
            return if self.now < order.not_before {
                pending.until(order.not_before)
            } else {
                dispatch
            };
        }
        if let Some(limit) = self.limit {
            return Verdict::limited(State::Limited, limit);
        }
        if self.now < order.not_before {
            return pending.until(order.not_before);
        }
        let Worker::Agent { reading, .. } = self.worker else {
            return if *self.worker == Worker::Batch { pending } else { dispatch };
        };
        // Someone else has prompted the agent meanwhile; what that turn brings is judged afresh.
        let overtaken = self.chat.is_some_and(|chat| chat.prompted_at > order.at);
        if overtaken && matches!(order.why, Why::Nudge | Why::Retry) {
            return Verdict::plain(State::Working)
                .record(Run { order: None, ..self.run.clone() }, "");
        }
        match reading.obstacle() {
            _ if reading.is_running() => pending,
            // An attempt that died before Enter left its own line there.
            Some(Obstacle::Draft)
                if self.run.typed_for == order.at && self.holds_own_line(reading) =>
            {
                dispatch
            }
            Some(obstacle) => self.asking(obstacle),
            None => dispatch,
        }
    }

    fn holds_own_line(&self, reading: &Reading) -> bool {
        matches!(&reading.input, Input::Draft { text, .. } if ["/herdlane:", "/clear", "/exit"].iter().any(|own| text.starts_with(own)))
    }

    fn asking(&self, obstacle: Obstacle) -> Verdict {
        let question = self.chat.and_then(|chat| chat.question.as_ref());
        let obstacle = match (obstacle, question) {
            (Obstacle::Dialog(_), Some(question)) => Obstacle::Dialog(question.clone()),
            (obstacle, _) => obstacle,
        };
        Verdict::new(State::Asking, Reason::Obstacle(obstacle))
    }

    /// The verdict if the row is finished, or goes back, or cannot be looked at; otherwise `open` on what it lacks.
    /// `cut_short`: the last turn did not come to its own end.
    fn unless_complete(&self, cut_short: bool, open: impl FnOnce(String) -> Verdict) -> Verdict {
        let work = match self.work {
            Ok(work) => work,
            Err(why) => return Verdict::new(State::Unknown, Reason::CannotLook(why.clone())),
        };
        if self.run.feedback_due {
            let run = Run {
                feedback_due: false,
                tries: Tries::default(),
                ..self.run.ordered(Why::Repair, self.now, 0)
            };
            return Verdict::pending(Why::Repair).record(run, "");
        }
        if let Some(lack) = work.lacks(self.run) {
            return open(lack);
        }
        // Ticks do not show whether a repair is done, and a task plan's worker has more to do after its last.
        if cut_short && (self.run.feedback.is_some() || self.run.is_tasks) {
            return open("its last turn was cut short".into());
        }
        let (mut run, trespasses) = (self.run.clone(), (self.trespasses)(work));
        if !trespasses.is_empty() {
            run.send_back(trespasses.join("\n"), self.max_repairs);
            return Verdict::pending(Why::Repair)
                .record(run, format!("sent back: {}", trespasses[0]));
        }
        (run.finish, run.finished_at, run.feedback, run.note) =
            (Some(work.head.clone()), Some(self.now), None, None);
        Verdict::plain(State::Ready).record(run, format!("finished at {:.8}", work.head))
    }

    fn nudged(&self) -> Verdict {
        let tries = self.tries();
        let event = format!("nudge {} of {NUDGES}", tries.nudges + 1);
        let run = Run {
            tries: Tries { nudges: tries.nudges + 1, ..tries },
            ..self.run.ordered(Why::Nudge, self.now, 0)
        };
        Verdict::pending(Why::Nudge).record(run, event)
    }

    fn order(&self, why: Why, event: &str) -> Verdict {
        Verdict::pending(why).record(self.run.ordered(why, self.now, 0), event)
    }

    /// A new commit starts the counting afresh.
    fn tries(&self) -> Tries {
        match self.work {
            Ok(work) if work.head != self.run.tries.head => {
                Tries { head: work.head.clone(), ..Tries::default() }
            }
            _ => self.run.tries.clone(),
        }
    }
}

#[cfg(test)]
mod tests;
