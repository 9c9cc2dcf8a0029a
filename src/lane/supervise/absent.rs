//! No worker is there: it exited, a person ended it, or it died and is resumed.

use crate::lane::*;

const RESUMES: u32 = 3;

impl Live<'_> {
    pub(super) fn absent(&self) -> Verdict {
        let launch = self.lane.launch.clone().unwrap_or_default();
        // However a batch worker has ended, running it again would not answer it.
        if let Some(question) = self.run.question()
            && launch.kind != WorkerKind::Interactive
            && !self.open.repair_due
        {
            return Verdict::new(State::Asking, Reason::LeftQuestion(question.into()));
        }
        if let Some(exit) =
            launch.exit.as_ref().filter(|exit| exit.code != 0 && !self.open.repair_due)
        {
            let passes =
                |chat: &&Chat| chat.stopped_at >= Some(launch.at) && chat.retry_at().is_some();
            if let Some(chat @ Chat { failure: Some(failure), .. }) = self.chat.filter(passes) {
                return match chat.limit(self.now) {
                    Some(limit) => Verdict::limited(State::Limited, &limit),
                    None => self.failed(chat, failure, "an API error ended its run".into()),
                };
            }
            let said = if exit.last_words.is_empty() { "" } else { ":\n" };
            let why = format!("the worker exited with {}{said}{}", exit.code, exit.last_words);
            return Verdict::new(State::Failed, Reason::Failed(why));
        }
        let stopped = |how| Verdict::new(State::Stopped, Reason::Stopped(how));
        let gone = |why| Verdict::new(State::NoAgent, Reason::Gone(why));
        let concluded = |chat: &Chat| {
            launch.kind == WorkerKind::Interactive
                && chat.prompted_at >= self.run.told_at
                && chat.has_concluded()
        };
        let cut_short = launch.exit.is_none() && !self.chat.is_some_and(concluded);
        self.unless_complete(cut_short, |lack| match (launch.exit, self.worker, self.chat) {
            (Some(Exit { question: Some(question), .. }), ..) => {
                Verdict::new(State::Asking, Reason::LeftQuestion(question.clone()))
                    .record(Event::Asked(question), "")
            }
            (Some(exit), ..) if launch.kind == WorkerKind::Headless && self.may_nudge() => {
                self.nudged(&exit.last_words)
            }
            (Some(exit), ..) => {
                let lack = self.given_up(lack);
                Verdict::new(State::Stalled, Reason::Exited { lack, last_words: exit.last_words })
            }
            (_, Worker::PaneClosed, _) => stopped("its pane was closed"),
            (_, _, Some(chat)) if chat.left => stopped("a person ended the agent"),
            (_, Worker::Absent { restarted: false }, None)
                if launch.kind == WorkerKind::Interactive =>
            {
                gone("the agent ended before its first chat began".into())
            }
            _ if self.tries().resumes >= RESUMES => {
                gone(format!("the worker died {} times", RESUMES + 1))
            }
            _ => self.resume(launch.kind),
        })
    }

    fn resume(&self, kind: WorkerKind) -> Verdict {
        let tries = self.tries();
        // After a restart herdr resumes agents itself, and must not be raced.
        let delay = match self.worker {
            Worker::Absent { restarted: true } => 5 * SECOND,
            _ => SECOND << tries.resumes,
        };
        // No work was cut off, so a question stays asked and an interrupted turn stays so.
        let was_idle = |chat: &Chat| {
            chat.prompted_at >= self.run.told_at
                && (chat.stopped_at.is_some() || self.open.interrupted == Some(chat.prompted_at))
        };
        let waits = self.chat.is_some_and(was_idle) || self.question(None).is_some();
        let purpose = match (kind == WorkerKind::Interactive && waits, self.spent()) {
            (true, _) => Purpose::Relaunch,
            (false, None) => Purpose::Resume,
            (false, Some(spent)) => {
                let why = format!("the worker died, {spent}");
                return Verdict::new(State::NoAgent, Reason::Gone(why));
            }
        };
        let note = format!("the worker is gone; resume {} of {RESUMES}", tries.resumes + 1);
        Verdict::pending(purpose).record(Event::Resume { head: tries.head, purpose, delay }, note)
    }
}
