//! From what is seen of a started row's worker to its state and the next step.

mod absent;
mod present;
mod turn_over;

use super::*;
use crate::text;

const NUDGES: u32 = 2;
/// The most nudges, resumes and hand-overs that a row gets with no word from a person.
const PROMPTS: u32 = 20;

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
    pub open: &'a Open,
    pub lane: &'a Lane,
    pub worker: &'a Worker,
    pub chat: Option<&'a Chat>,
    pub trace: &'a Trace,
    pub work: &'a Result<Work, String>,
    pub trespasses: &'a dyn Fn(&Work) -> Vec<String>,
    /// A usage limit that any lane has met.
    pub limit: Option<&'a Limit>,
    pub max_repairs: u32,
    pub now: Time,
}

impl Live<'_> {
    pub fn verdict(&self) -> Verdict {
        let verdict = self.judge();
        // It is left to run: a long build looks the same.
        match self.trace.is_silent && verdict.state == State::Working && verdict.step.is_none() {
            true => Verdict { reason: Some(Reason::Silent), ..verdict },
            false => verdict,
        }
    }

    fn judge(&self) -> Verdict {
        match (&self.run.halt, self.worker, self.open.prompt) {
            (Some(Halt::Stopped), ..) => {
                Verdict::new(State::Stopped, Reason::Stopped("stopped by hand"))
            }
            (Some(Halt::Failed(why)), ..) => {
                Verdict::new(State::Failed, Reason::Failed(why.clone()))
            }
            (_, Worker::Unknown(why), _) => {
                Verdict::new(State::Unknown, Reason::CannotLook(why.clone()))
            }
            _ if self.is_answered() => {
                Verdict::plain(State::Working).record(Event::Answered, "was answered in its pane")
            }
            (_, _, Some(prompt)) => self.prompted(prompt),
            (_, Worker::Batch, _) => Verdict::plain(State::Working),
            (_, Worker::Agent { reading, restarted }, _) => self.present(reading, *restarted),
            (_, Worker::Absent { .. } | Worker::PaneClosed, _) => self.absent(),
        }
    }

    fn is_answered(&self) -> bool {
        let heard = self.chat.filter(|chat| chat.personal).map(|chat| chat.prompted_at);
        let spoken_to_at = heard.max(self.trace.spoken_to_at);
        self.open.question.as_ref().is_some_and(|question| spoken_to_at > Some(question.at))
    }

    fn prompted(&self, prompt: Prompt) -> Verdict {
        let pending = Verdict::pending(prompt.purpose);
        let dispatch = Verdict { step: Some(Step::Dispatch), ..pending.clone() };
        // What was launched only has to be confirmed, unless herdr has put an agent of its own in its place.
        if self.lane.launch.as_ref().is_some_and(|launch| launch.prompt == prompt.at)
            && !matches!(self.worker, Worker::Agent { restarted: true, .. })
        {
            return if self.now < prompt.not_before {
                pending.until(prompt.not_before)
            } else {
                dispatch
            };
        }
        if let Some(limit) = self.limit {
            return Verdict::limited(State::Limited, limit);
        }
        if self.now < prompt.not_before {
            return pending.until(prompt.not_before);
        }
        let Worker::Agent { reading, .. } = self.worker else {
            return if *self.worker == Worker::Batch { pending } else { dispatch };
        };
        // Someone else has prompted the agent meanwhile; what that turn brings is judged afresh.
        let overtaken = self.chat.is_some_and(|chat| chat.prompted_at > prompt.at);
        if overtaken && matches!(prompt.purpose, Purpose::Nudge | Purpose::Retry) {
            return Verdict::plain(State::Working).record(Event::DropPrompt, "");
        }
        match reading.obstacle() {
            _ if reading.is_running() => pending,
            // An attempt that died before Enter left its own line there.
            Some(Obstacle::Draft) if prompt.typing && reading.holds_command => dispatch,
            Some(obstacle) => self.asking(obstacle),
            None => dispatch,
        }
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
        if self.open.repair_due {
            return Verdict::pending(Purpose::Repair).record(Event::BeginRepair, "");
        }
        // Every box may be ticked, as in a repair that cannot be made.
        if self.open.question.is_some() {
            return open("its question is not answered".into());
        }
        if let Some(lack) = work.lacks(self.run) {
            return open(lack);
        }
        // Ticks do not show whether a repair is done, and a task plan's worker has more to do after its last.
        if cut_short && (self.open.feedback.is_some() || self.run.is_tasks) {
            return open("its last turn was cut short".into());
        }
        let trespasses = (self.trespasses)(work);
        if let Some(first) = trespasses.first() {
            let feedback = Feedback::Fix(trespasses.join("\n"));
            let event = Event::SentBack { feedback, limit: self.max_repairs };
            return Verdict::pending(Purpose::Repair).record(event, format!("sent back: {first}"));
        }
        let note = format!("finished at {}", work.head.short());
        Verdict::plain(State::Ready).record(Event::Finished(work.head.clone()), note)
    }

    /// Why the row gets no more prompts, if it has had them all.
    fn spent(&self) -> Option<String> {
        (self.run.prompts >= PROMPTS).then(|| format!("not finished after {PROMPTS} prompts"))
    }

    fn may_nudge(&self) -> bool {
        self.tries().nudges < NUDGES && self.spent().is_none()
    }

    /// What a row lacks that gets no more nudges.
    fn given_up(&self, lack: String) -> String {
        self.spent().map(|spent| format!("{spent}; {lack}")).unwrap_or(lack)
    }

    /// `said`: the message that the nudge answers.
    fn nudged(&self, said: &str) -> Verdict {
        let Tries { head, nudges, .. } = self.tries();
        let said = match text::line(&text::tail(said, 4), 1600) {
            said if said.is_empty() => "no message is known".into(),
            said => format!("last said: {said}"),
        };
        let note = format!("nudge {} of {NUDGES}; {said}", nudges + 1);
        Verdict::pending(Purpose::Nudge).record(Event::Nudge(head), note)
    }

    fn prompt(&self, purpose: Purpose, note: &str) -> Verdict {
        Verdict::pending(purpose).record(Event::Prompt(purpose), note)
    }

    fn tries(&self) -> Tries {
        let tries = &self.open.tries;
        self.work.as_ref().map_or_else(|_| tries.clone(), |work| tries.at(&work.head))
    }
}

#[cfg(test)]
mod tests;
