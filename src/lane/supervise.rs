//! From what is seen of a started row's worker to its state and the next step.

use super::*;
use crate::text;

const NUDGES: u32 = 2;
const RESUMES: u32 = 3;
const RENEWALS: u32 = 5;
/// After this many overloads in a row a person is told; the retries go on.
const OVERLOADS: u32 = 8;
/// How long a prompt may take to show in the hooks, which a user can have turned off.
const HEARING: Time = 10 * SECOND;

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

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Replace the run's record, and log why.
    Record(Box<Run>, String),
    /// Carry out its order.
    Dispatch,
    Land,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub state: State,
    pub reason: Option<Reason>,
    pub step: Option<Step>,
    /// When the verdict changes although nothing else does.
    pub until: Option<Time>,
}

impl Verdict {
    pub fn plain(state: State) -> Self {
        Self { state, reason: None, step: None, until: None }
    }

    pub fn new(state: State, reason: Reason) -> Self {
        Self { reason: Some(reason), ..Self::plain(state) }
    }

    pub fn busy(state: State, what: impl Into<String>) -> Self {
        Self::new(state, Reason::Busy(what.into()))
    }

    pub fn limited(state: State, limit: &Limit) -> Self {
        Self::new(state, Reason::Limit(limit.clone())).until(limit.until)
    }

    pub fn record(self, run: Run, event: impl Into<String>) -> Self {
        Self { step: Some(Step::Record(Box::new(run), event.into())), ..self }
    }

    pub fn until(self, time: Time) -> Self {
        Self { until: Some(time), ..self }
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
            (_, Worker::Batch, _) => Verdict::plain(State::Working),
            (_, Worker::Agent { reading, restarted }, _) => self.present(reading, *restarted),
            (_, Worker::Absent { .. } | Worker::PaneClosed, _) => self.absent(),
        }
    }

    fn ordered(&self, order: Order) -> Verdict {
        let pending = Verdict::pending(order.why);
        let dispatch = Verdict { step: Some(Step::Dispatch), ..pending.clone() };
        if self.lane.launch.as_ref().is_some_and(|launch| launch.order == order.at) {
            return dispatch;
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
                if self.run.told_at >= order.at && self.holds_own_line(reading) =>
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

    fn present(&self, reading: &Reading, restarted: bool) -> Verdict {
        // A chat that a person started in the pane has none of our hooks.
        let chat = self
            .chat
            .filter(|chat| reading.session.as_ref().is_none_or(|session| *session == chat.session));
        let heard = chat.filter(|chat| chat.prompted_at >= self.run.told_at);
        let active = if chat.is_some() || self.run.told_at + HEARING < self.now {
            State::Working
        } else {
            State::Starting
        };
        if let Some(limit) =
            chat.and_then(|chat| chat.limit(self.now)).filter(|_| !reading.is_running())
        {
            return Verdict::limited(State::Limited, &limit);
        }
        match reading.obstacle() {
            Some(dialog @ Obstacle::Dialog(_)) => return self.asking(dialog),
            // The Stop hook rings a moment before the agent's status follows.
            _ if reading.is_running()
                && chat
                    .and_then(|chat| chat.stopped_at)
                    .is_some_and(|at| self.now < at + 2 * SECOND) =>
            {
                return Verdict::plain(active).until(self.now + 25);
            }
            _ if reading.is_running() && reading.session.is_some() => {
                return Verdict::plain(active);
            }
            Some(Obstacle::UnknownScreen(_)) if active == State::Starting => {
                return Verdict::plain(active).until(self.run.told_at + HEARING + 1);
            }
            Some(unknown @ Obstacle::UnknownScreen(_)) if chat.is_none() => {
                return self.asking(unknown);
            }
            _ if reading.is_running() => return Verdict::plain(active),
            _ => {}
        }
        let over_since = if let Turn::Over { since } = reading.turn { since } else { 0 };
        let Some(chat) = heard else {
            let sure = self.run.told_at.max(over_since).max(chat.map_or(0, |chat| chat.started_at))
                + HEARING;
            return if self.now < sure && !restarted {
                Verdict::plain(active).until(sure)
            } else {
                self.turn_over(reading, None, restarted)
            };
        };
        if chat.stopped_at.is_some() {
            let waits = chat.subagents && !restarted && matches!(reading.turn, Turn::Quiet { .. });
            return if waits {
                Verdict::busy(State::Working, "a background agent is running")
            } else {
                self.turn_over(reading, Some(chat), restarted)
            };
        }
        // The turn is open although nothing runs. Esc fires no hook, and neither does a herdr restart.
        let sure = over_since.max(chat.prompted_at)
            + if over_since > chat.prompted_at { SECOND } else { HEARING };
        let interrupted = Verdict::new(State::Stopped, Reason::Interrupted);
        match self.run.interrupted == Some(chat.prompted_at) {
            true if restarted => self.order(Why::Relaunch, "herdr was restarted"),
            true => interrupted,
            false if restarted => self.turn_over(reading, None, restarted),
            false if self.now < sure => Verdict::plain(active).until(sure),
            false => interrupted
                .record(Run { interrupted: Some(chat.prompted_at), ..self.run.clone() }, ""),
        }
    }

    /// The verdict if the row is finished, or goes back, or cannot be looked at; otherwise what it lacks.
    fn completion(&self) -> Result<String, Box<Verdict>> {
        let work = match self.work {
            Ok(work) => work,
            Err(why) => {
                return Err(Verdict::new(State::Unknown, Reason::CannotLook(why.clone())).into());
            }
        };
        if self.run.feedback_due {
            let run = Run {
                feedback_due: false,
                tries: Tries::default(),
                ..self.run.ordered(Why::Repair, self.now, 0)
            };
            return Err(Verdict::pending(Why::Repair).record(run, "").into());
        }
        if let Some(lack) = work.lacks(self.run) {
            return Ok(lack);
        }
        let (mut run, trespasses) = (self.run.clone(), (self.trespasses)(work));
        if !trespasses.is_empty() {
            run.send_back(trespasses.join("\n"), self.max_repairs);
            return Err(Verdict::pending(Why::Repair)
                .record(run, format!("sent back: {}", trespasses[0]))
                .into());
        }
        (run.finish, run.finished_at, run.feedback, run.note) =
            (Some(work.head.clone()), Some(self.now), None, None);
        Err(Verdict::plain(State::Ready)
            .record(run, format!("finished at {:.8}", work.head))
            .into())
    }

    fn turn_over(&self, reading: &Reading, chat: Option<&Chat>, restarted: bool) -> Verdict {
        let lack = match self.completion() {
            Ok(lack) => lack,
            Err(verdict) => return *verdict,
        };
        if restarted {
            return self.order(
                if chat.is_some() { Why::Relaunch } else { Why::Resume },
                "herdr was restarted",
            );
        }
        let last_message = chat.map(|chat| chat.last_message.clone()).unwrap_or_default();
        let stalled = |lack: String| {
            Verdict::new(
                State::Stalled,
                Reason::Stalled { lack, last_message: last_message.clone() },
            )
        };
        let tries = self.tries();
        let Some(chat) = chat else {
            return self.nudge(reading, tries, 0).unwrap_or_else(|| stalled(lack));
        };
        if let Some(failure) = &chat.failure {
            let error = text::line(&failure.message, 200);
            return match chat.retry_at() {
                Some(at) if self.now >= at => {
                    self.order(Why::Retry, &format!("trying again after: {error}"))
                }
                Some(at) if chat.failures < OVERLOADS => {
                    Verdict::busy(State::Working, format!("will try again after: {error}"))
                        .until(at)
                }
                at => Verdict {
                    until: at,
                    ..Verdict::new(State::Stalled, Reason::Stalled { lack, last_message: error })
                },
            };
        }
        if let Some(note) = chat.handover_note() {
            if tries.renewals >= RENEWALS {
                return stalled(format!("{RENEWALS} hand-overs without a commit; {lack}"));
            }
            let tries = Tries { renewals: tries.renewals + 1, ..tries };
            let run =
                Run { note: Some(note.into()), tries, ..self.run.ordered(Why::Renew, self.now, 0) };
            return Verdict::pending(Why::Renew)
                .record(run, format!("handing over at {} tokens", chat.context));
        }
        if let Some(question) = chat.closing_question() {
            return Verdict::new(State::Asking, Reason::Question(question.into()));
        }
        // A shell's end starts a turn by itself, and a person who is talking to the agent may go on.
        let patience = match () {
            () if reading.background_shell => 5 * MINUTE,
            () if chat.personal => MINUTE,
            () => 0,
        };
        self.nudge(reading, tries, chat.stopped_at.unwrap_or(0) + patience)
            .unwrap_or_else(|| stalled(lack))
    }

    fn nudge(&self, reading: &Reading, tries: Tries, not_before: Time) -> Option<Verdict> {
        if tries.nudges >= NUDGES {
            return None;
        }
        Some(match reading.obstacle() {
            Some(obstacle) => self.asking(obstacle),
            None if self.now >= not_before => self.nudged(tries),
            None if reading.background_shell => {
                Verdict::busy(State::Working, "the turn is over; a background shell runs")
                    .until(not_before)
            }
            None => {
                Verdict::busy(State::Stalled, "the turn is over; a nudge follows").until(not_before)
            }
        })
    }

    fn nudged(&self, tries: Tries) -> Verdict {
        let event = format!("nudge {} of {NUDGES}", tries.nudges + 1);
        let run = Run {
            tries: Tries { nudges: tries.nudges + 1, ..tries },
            ..self.run.ordered(Why::Nudge, self.now, 0)
        };
        Verdict::pending(Why::Nudge).record(run, event)
    }

    fn absent(&self) -> Verdict {
        let launch = self.lane.launch.clone().unwrap_or_default();
        if let Some(exit) =
            launch.exit.as_ref().filter(|exit| exit.code != 0 && !self.run.feedback_due)
        {
            let said = if exit.last_words.is_empty() {
                String::new()
            } else {
                format!(":\n{}", exit.last_words)
            };
            return Verdict::new(
                State::Failed,
                Reason::Failed(format!("the worker exited with {}{said}", exit.code)),
            );
        }
        let lack = match self.completion() {
            Ok(lack) => lack,
            Err(verdict) => return *verdict,
        };
        let tries = self.tries();
        match (launch.exit, self.worker, self.chat) {
            (Some(_), ..) if launch.kind == WorkerKind::Print && tries.nudges < NUDGES => {
                self.nudged(tries)
            }
            (Some(exit), ..) => {
                Verdict::new(State::Stalled, Reason::Exited { lack, last_words: exit.last_words })
            }
            (_, Worker::PaneClosed, _) => {
                Verdict::new(State::Stopped, Reason::Stopped("its pane was closed"))
            }
            (_, _, Some(chat)) if chat.left => {
                Verdict::new(State::Stopped, Reason::Stopped("a person ended the agent"))
            }
            (_, Worker::Absent { restarted: false }, None)
                if launch.kind == WorkerKind::Interactive =>
            {
                Verdict::new(
                    State::NoAgent,
                    Reason::Gone("the agent ended before its first chat began".into()),
                )
            }
            _ if tries.resumes >= RESUMES => Verdict::new(
                State::NoAgent,
                Reason::Gone(format!("the worker died {} times", RESUMES + 1)),
            ),
            _ => {
                // After a restart herdr resumes agents itself, and must not be raced.
                let delay = if *self.worker == (Worker::Absent { restarted: true }) {
                    5 * SECOND
                } else {
                    SECOND << tries.resumes
                };
                let event =
                    format!("the worker is gone; resume {} of {RESUMES}", tries.resumes + 1);
                let run = Run {
                    tries: Tries { resumes: tries.resumes + 1, ..tries },
                    ..self.run.ordered(Why::Resume, self.now, delay)
                };
                Verdict::pending(Why::Resume).record(run, event)
            }
        }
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

impl Verdict {
    /// While an order is being carried out.
    pub fn pending(why: Why) -> Self {
        match why {
            Why::Begin => Self::plain(State::Starting),
            Why::Repair => Self::busy(State::Working, "sent back for a repair"),
            Why::Nudge => Self::busy(State::Working, "being nudged"),
            Why::Retry => Self::busy(State::Working, "trying again"),
            Why::Renew => Self::busy(State::Working, "handing over to a fresh chat"),
            Why::Resume | Why::Relaunch => Self::busy(State::Starting, "being resumed"),
        }
    }
}

#[cfg(test)]
#[path = "supervise_tests.rs"]
mod tests;
