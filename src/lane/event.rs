//! All that can happen to a run, and the one function that says what becomes of it.

use super::run::*;
use super::{FindingKind, Inspection, Limit, Question, Rejection, Review, SECOND, Time};
use crate::commit::CommitId;
use crate::pull::{PullRequest, Submission};

/// After this many missed attempts at one prompt, the row fails.
const MISSES: u32 = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    // What supervision decides. A commit is the lane's, at which tries are counted.
    Prompt(Purpose),
    Nudge(CommitId),
    Resume {
        head: CommitId,
        purpose: Purpose,
        delay: Time,
    },
    HandOver {
        head: CommitId,
        note: String,
    },
    BeginRepair,
    /// Someone else has prompted the agent meanwhile.
    DropPrompt,
    /// With the start of the turn.
    Interrupted(Time),
    Finished(CommitId),
    Asked(String),
    /// A person has prompted the agent in its pane since it asked.
    Answered,

    // Delivering a prompt.
    /// The lane has taken in the base, or else gets the feedback.
    Prepared {
        head: CommitId,
        behind: Option<Feedback>,
    },
    Typing,
    /// The worker is about to get the prompt, or to get it anew.
    Told {
        anew: bool,
    },
    /// With the prompt's id.
    Attempted(Time, Attempt),
    /// A worker has acted on the feedback and the message.
    Heeded,

    // What a person does.
    Halted(Option<Halt>),
    /// With the model that the board names now.
    Restarted(Option<String>),
    /// Puts a message into the brief, or takes it out.
    MessageKept(Option<String>),
    /// With the time at which typing began.
    MessageTyped(Time),
    /// For a batch worker, which reads it when it runs again.
    MessageQueued(String),
    MergeWanted(CommitId),
    /// `merge --accept`, for this finish.
    Accepted(CommitId),
    Rejected(String),
    /// Inspection and review are done anew.
    Reconsidered,
    /// A person has dealt with the revert of its merge, perhaps with a word for the next attempt.
    Released(Option<String>),

    // Clearance and landing. An event that names a finish counts only while the row has that finish.
    Inspected {
        finish: CommitId,
        inspection: Inspection,
    },
    /// Findings go back to the lane. That uses up no repair.
    Found {
        text: String,
        kinds: Vec<FindingKind>,
    },
    Reviewed(Review),
    ReviewPostponed(Limit),
    /// What has passed the gate under other terms has to pass again.
    TermsChanged,
    /// The lane's branch no longer holds the finish as its last word.
    Moved,
    Gated {
        finish: CommitId,
        candidate: Option<Candidate>,
    },
    Blocked {
        why: String,
        red_base: Option<CommitId>,
    },
    /// What it waited for has changed.
    Unblocked,
    /// A blocked row is tried again at once, and shows its reason until then.
    PauseEnded,
    Reopened,
    /// Fails the row once that has happened `limit` times.
    SentBack {
        feedback: Feedback,
        limit: u32,
    },
    /// The base has its ticks. With the finish, if that was not recorded.
    Landed(Option<CommitId>),

    // Its pull request.
    PullSeen(Option<PullRequest>),
    /// This finish may be pushed.
    PassedForPush(CommitId),
    /// The forge has all that there is to give it.
    Submitted(Submission),
    /// It has failed only checks that the base fails too.
    Excused(Submission),
}

/// How an attempt to deliver a prompt ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Attempt {
    Done,
    /// Something is in the way that passes, or that a person is told of.
    Later,
    /// The box holds a draft that is not ours, whatever it looks like.
    Draft,
    /// A line was not delivered, as on a very busy machine, or herdr cut a launch short.
    /// The next attempt goes on where this one stopped.
    Missed(String),
    Failed(String),
}

impl Run {
    /// An event that does not fit the stage changes nothing: it was decided on an older look.
    pub fn apply(&self, event: Event, now: Time) -> Self {
        let mut run = self.clone();
        if event.reopens() && self.finished().is_some() {
            run.stage = Stage::default();
        }
        if run.open().is_some() {
            run.prompts = event.prompts_after(self.prompts);
        }
        // Later than every earlier prompt, even within one millisecond.
        let at = now.max(self.told_at + 1).max(self.prompt().map_or(0, |prompt| prompt.at + 1));
        let prompt = |purpose, delay| {
            Some(Prompt { at, purpose, not_before: now + delay, misses: 0, typing: false })
        };
        match (&mut run.stage, event) {
            (Stage::Open(open), Event::Prompt(purpose)) => open.prompt = prompt(purpose, 0),
            (Stage::Open(open), Event::Nudge(head)) => {
                (open.prompt, open.tries) = (prompt(Purpose::Nudge, 0), open.tries.at(&head));
                open.tries.nudges += 1;
            }
            (Stage::Open(open), Event::Resume { head, purpose, delay }) => {
                (open.prompt, open.tries) = (prompt(purpose, delay), open.tries.at(&head));
                open.tries.resumes += 1;
            }
            (Stage::Open(open), Event::HandOver { head, note }) => {
                (open.prompt, open.tries) = (prompt(Purpose::Renew, 0), open.tries.at(&head));
                open.tries.renewals += 1;
                open.note = Some(note);
            }
            (Stage::Open(open), Event::BeginRepair) => {
                (open.prompt, open.tries) = (prompt(Purpose::Repair, 0), Tries::default());
                open.repair_due = false;
            }
            (Stage::Open(open), Event::DropPrompt) => open.prompt = None,
            (Stage::Open(open), Event::Interrupted(turn)) => open.interrupted = Some(turn),
            (Stage::Open(open), Event::Asked(text)) => {
                open.question = Some(Question { text, at: now })
            }
            (Stage::Open(open), Event::Answered) => open.question = None,
            (Stage::Open(_), Event::Finished(commit)) => {
                if let Some(rejection) = &mut run.rejection {
                    rejection.answered |=
                        rejection.head.as_ref().is_some_and(|head| *head != commit);
                }
                run.stage = Stage::Finished(Finished { commit, at: now, ..Finished::default() });
                run.message = None;
            }

            (Stage::Open(open), Event::Prepared { head, behind }) => {
                open.tries.head = head.clone();
                open.feedback = open.feedback.take().or(behind);
                if let Some(rejection) =
                    run.rejection.as_mut().filter(|it| !it.answered && !open.repair_due)
                {
                    rejection.head = Some(head.clone());
                }
                run.fork.get_or_insert(head);
            }
            (Stage::Open(Open { prompt: Some(prompt), .. }), Event::Typing) => prompt.typing = true,
            (Stage::Open(Open { prompt: Some(prompt), .. }), Event::Told { anew })
                if anew || run.told_at < prompt.at =>
            {
                run.told_at = now.max(prompt.at)
            }
            (Stage::Open(open), Event::Attempted(id, attempt)) => {
                let Some(prompt) = open.prompt.filter(|prompt| prompt.at == id) else { return run };
                let again = |misses| Some(Prompt { not_before: now + SECOND, misses, ..prompt });
                match attempt {
                    Attempt::Done => open.prompt = None,
                    Attempt::Later => open.prompt = again(prompt.misses),
                    Attempt::Draft => {
                        open.prompt = again(prompt.misses).map(|it| Prompt { typing: false, ..it })
                    }
                    Attempt::Missed(_) if prompt.misses < MISSES => {
                        open.prompt = again(prompt.misses + 1)
                    }
                    Attempt::Missed(why) | Attempt::Failed(why) => {
                        _ = run.halt.get_or_insert(Halt::Failed(why))
                    }
                }
            }
            (Stage::Open(open), Event::Heeded) if !open.repair_due => {
                (open.feedback, run.message) = (None, None)
            }

            (_, Event::Halted(halt)) => run.halt = halt,
            (Stage::Open(open), Event::Restarted(model)) => {
                let purpose = match open.prompt {
                    Some(prompt) if prompt.purpose.needs_fresh_chat() => prompt.purpose,
                    _ if open.repair_due => Purpose::Repair,
                    _ => Purpose::Resume,
                };
                (open.prompt, open.tries) = (prompt(purpose, 0), Tries::default());
                (open.repair_due, run.halt, run.repairs) = (false, None, 0);
                open.question = None;
                run.model = model.unwrap_or(run.model);
            }
            (_, Event::MessageKept(message)) => run.message = message,
            (Stage::Open(open), Event::MessageTyped(at)) => {
                open.question.take_if(|question| question.at < at);
                (open.tries, run.halt, run.told_at) = (Tries::default(), None, run.told_at.max(at))
            }
            (Stage::Open(open), Event::MessageQueued(mut message)) => {
                // The next run does not remember what this one asked.
                if let Some(Question { text, .. }) = open.question.take() {
                    message = format!("You asked: {text}\n\nThe reply: {message}");
                }
                (open.tries, open.repair_due) = (Tries::default(), true);
                (run.halt, run.message) = (None, Some(joined(run.message.as_deref(), message)));
            }
            (Stage::Finished(finished), Event::MergeWanted(finish))
                if finish == finished.commit =>
            {
                (finished.merge_wanted, finished.blocked) = (true, None)
            }
            (Stage::Finished(finished), Event::Accepted(finish)) if finish == finished.commit => {
                finished.accepted = true
            }
            (Stage::Open(open), Event::Rejected(text)) => {
                open.send_back(Feedback::Fix(text.clone()));
                (run.halt, run.repairs) = (None, 0);
                run.rejection = Some(Rejection { text, head: None, answered: false });
            }
            (Stage::Finished(finished), Event::Reconsidered) => {
                (finished.inspection, finished.blocked, run.review) = (None, None, None)
            }
            (Stage::Landed(landed), Event::Released(word)) => {
                (landed.released, run.message) = (true, word)
            }

            (Stage::Finished(finished), Event::Inspected { finish, inspection })
                if finish == finished.commit =>
            {
                // A person has accepted only what they could see.
                let known = self.inspection().map(|known| &known.findings);
                finished.accepted &= inspection
                    .findings
                    .iter()
                    .all(|it| known.is_some_and(|known| known.contains(it)));
                (finished.inspection, finished.blocked) = (Some(inspection), None);
            }
            (Stage::Open(open), Event::Found { text, kinds }) => {
                open.send_back(Feedback::Fix(text));
                run.told.retain(|kind| !kinds.contains(kind));
                run.told.extend(kinds);
            }
            (Stage::Finished(finished), Event::Reviewed(review))
                if review.commit == finished.commit =>
            {
                (finished.review_limit, finished.blocked, run.review) = (None, None, Some(review))
            }
            (Stage::Finished(finished), Event::ReviewPostponed(limit)) => {
                finished.review_limit = Some(limit)
            }
            (Stage::Finished(finished), Event::TermsChanged) => {
                (finished.candidate, run.submission.gated) = (None, None)
            }
            // A stop by hand has ended the worker of a finished row, and is no verdict on the new commit.
            (Stage::Open(_), Event::Moved) if self.finished().is_some() => run.halt = None,
            (Stage::Finished(finished), Event::Gated { finish, candidate })
                if finish == finished.commit =>
            {
                finished.candidate = candidate
            }
            (Stage::Finished(finished), Event::Blocked { why, red_base }) => {
                finished.blocked = Some(Blocked { why, at: now, red_base })
            }
            (Stage::Finished(finished), Event::Unblocked) => finished.blocked = None,
            (Stage::Finished(Finished { blocked: Some(blocked), .. }), Event::PauseEnded) => {
                blocked.at = 0
            }
            (Stage::Open(open), Event::SentBack { feedback, limit }) => {
                if run.repairs >= limit {
                    let why = format!("sent back {limit} times, and still: {}", feedback.text());
                    run.halt = Some(Halt::Failed(why));
                }
                run.repairs += 1;
                open.send_back(feedback);
            }
            (Stage::Open(_) | Stage::Finished(_), Event::Landed(unrecorded)) => {
                // A pull request can be merged while its repair is under way, and then holds only what was pushed.
                let pushed = self.submission.offer.as_ref().filter(|_| self.merge().is_none());
                let finish = pushed.map(|offer| &offer.finish).or(self.finish()).cloned();
                let merge = self.merge().cloned();
                run.stage = Stage::Landed(Landed {
                    at: now,
                    finish: finish.or(unrecorded),
                    merge,
                    released: false,
                });
            }

            (_, Event::PullSeen(pull)) => run.submission.pull = pull,
            (_, Event::PassedForPush(finish)) => run.submission.gated = Some(finish),
            (stage, Event::Submitted(submission)) => {
                if let Stage::Finished(finished) = stage {
                    (finished.blocked, finished.merge_wanted) = (None, false);
                }
                run.submission = submission;
            }
            (_, Event::Excused(submission)) => {
                run.submission = Submission { excused: true, ..submission }
            }
            _ => {}
        }
        run
    }
}

impl Event {
    fn prompts_after(&self, before: u32) -> u32 {
        match self {
            Self::Nudge(_) | Self::HandOver { .. } => before + 1,
            Self::Resume { purpose, .. } => before + u32::from(*purpose != Purpose::Relaunch),
            Self::Restarted(_)
            | Self::MessageTyped(_)
            | Self::MessageQueued(_)
            | Self::Rejected(_) => 0,
            _ => before,
        }
    }

    /// Whether it gives a finished row back to its worker.
    fn reopens(&self) -> bool {
        matches!(
            self,
            Self::Reopened
                | Self::Moved
                | Self::Found { .. }
                | Self::Rejected(_)
                | Self::SentBack { .. }
                | Self::MessageTyped(_)
                | Self::MessageQueued(_)
        )
    }
}

/// What has not been acted on yet stays.
pub fn joined(earlier: Option<&str>, text: String) -> String {
    match earlier {
        Some(earlier) if !text.contains(earlier) => format!("{earlier}\n\n{text}"),
        _ => text,
    }
}

impl Open {
    fn send_back(&mut self, feedback: Feedback) {
        let unread = self.feedback.take().filter(|_| self.repair_due);
        self.feedback = Some(match unread {
            Some(Feedback::Fix(unread)) => {
                Feedback::Fix(joined(Some(&unread), feedback.text().into()))
            }
            _ => feedback,
        });
        self.repair_due = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(events: impl IntoIterator<Item = Event>) -> Run {
        events.into_iter().fold(Run::default(), |run, event| run.apply(event, 1))
    }

    fn gated(finish: &str) -> Event {
        let candidate = Candidate { base: "base".into(), commit: "merge".into(), docs: None };
        Event::Gated { finish: finish.into(), candidate: Some(candidate) }
    }

    #[test]
    fn a_gate_and_a_persons_word_hold_for_one_commit() {
        let finished = |commit: &str| Event::Finished(commit.into());
        let wanted = || Event::MergeWanted("one".into());
        let run = after([finished("one"), wanted(), gated("one")]);
        assert!(run.is_merge_wanted() && run.merge().is_some());
        let again = [Event::MessageTyped(1), finished("two"), wanted(), gated("one")];
        let run = again.into_iter().fold(run, |run, event| run.apply(event, 2));
        assert_eq!(
            run.finished(),
            Some(&Finished { commit: "two".into(), at: 2, ..Finished::default() })
        );
    }

    #[test]
    fn nothing_reopens_a_landed_row() {
        let run = after([Event::Finished("one".into()), gated("one"), Event::Landed(None)]);
        let landed = Landed {
            at: 1,
            finish: Some("one".into()),
            merge: Some("merge".into()),
            released: false,
        };
        assert_eq!(run.stage, Stage::Landed(landed));
        let back = Event::SentBack { feedback: Feedback::Fix("red".into()), limit: 3 };
        for event in
            [back, Event::Reopened, Event::MessageQueued("more".into()), Event::Restarted(None)]
        {
            assert_eq!(run.apply(event, 2), run);
        }
    }

    #[test]
    fn an_attempt_at_an_earlier_prompt_leaves_the_newer_one() {
        let run = after([Event::Prompt(Purpose::Nudge)]);
        let late = Event::Attempted(run.prompt().unwrap().at, Attempt::Done);
        let run = run.apply(Event::Restarted(None), 1);
        assert_eq!(run.apply(late, 1).prompt().unwrap().purpose, Purpose::Resume);
    }

    #[test]
    fn a_prompt_that_fails_with_nothing_typed_is_tried_again_but_not_for_ever() {
        let mut run = after([Event::Prompt(Purpose::Nudge)]);
        let failed = (1..10).find(|_| {
            let missed = Attempt::Missed("no answer".into());
            run = run.apply(Event::Attempted(run.prompt().unwrap().at, missed), 1);
            run.halt.is_some()
        });
        assert_eq!((failed, run.halt), (Some(6), Some(Halt::Failed("no answer".into()))));
    }
}
