//! One row on a virtual clock. The scene records what a verdict asks for, as the watcher would.

use std::sync::Arc;

use super::*;
use crate::document::{Headings, PhaseId, Plan, Source};

struct Scene {
    run: Run,
    lane: Lane,
    worker: Worker,
    chat: Chat,
    trace: Trace,
    work: Result<Work, String>,
    limit: Option<Limit>,
    now: Time,
}

fn work(head: &str, mark: char) -> Result<Work, String> {
    let text = format!("### Phase 1: Part\n\n- [{mark}] Do it\n");
    let source = Source::decode("plan.md", text.as_bytes()).unwrap();
    let after = Ok(Arc::new(Plan::parse(source, &Headings::default())));
    let edits = vec![Edit { path: "plan.md".into(), before: None, after }];
    Ok(Work { head: head.into(), uncommitted: Some(Vec::new()), edits, ..Work::default() })
}

impl Scene {
    /// The agent has just been given its row.
    fn new() -> Self {
        let phases: Vec<PhaseId> = serde_json::from_str(r#"["1"]"#).unwrap();
        let mut scene = Self {
            run: Run {
                plan: "plan.md".into(),
                phases,
                fork: Some("fork".into()),
                ..Run::default()
            },
            lane: Lane { launch: Some(Launch::default()), ..Lane::default() },
            worker: Worker::PaneClosed,
            chat: Chat::default(),
            trace: Trace::default(),
            work: work("fork", ' '),
            limit: None,
            now: MINUTE,
        };
        scene.hear(Signal::Started);
        scene.deliver();
        scene
    }

    fn hear(&mut self, signal: Signal) {
        self.now += 1;
        self.chat.hear("chat", signal, self.now);
    }

    fn show(&mut self, turn: Turn) {
        self.worker =
            Worker::Agent { reading: Reading { turn, ..Reading::idle("chat") }, restarted: false };
    }

    fn reading(&mut self) -> &mut Reading {
        let Worker::Agent { reading, .. } = &mut self.worker else { panic!("no agent") };
        reading
    }

    fn deliver(&mut self) {
        self.run = Run { told_at: self.now, ..self.run.apply(Event::DropPrompt, self.now) };
        self.hear(Signal::Prompted { personal: false });
        self.show(Turn::Running("busy".into()));
    }

    fn end(&mut self, signal: Signal) {
        self.hear(signal);
        self.show(Turn::Over { since: self.now });
    }

    fn say(&mut self, message: &str) {
        self.end(Signal::Stopped { message: message.into(), subagents: false });
    }

    fn fail(&mut self, fault: Fault) {
        self.end(Signal::Failed(Failure { fault, message: "API Error".into() }));
    }

    fn restart_herdr(&mut self) {
        self.worker = Worker::Agent { reading: Reading::idle("chat"), restarted: true };
    }

    fn verdict(&mut self) -> Verdict {
        let verdict = Live {
            run: &self.run,
            open: self.run.open().unwrap(),
            lane: &self.lane,
            worker: &self.worker,
            chat: Some(&self.chat),
            trace: &self.trace,
            work: &self.work,
            trespasses: &|_| Vec::new(),
            limit: self.limit.as_ref(),
            max_repairs: 2,
            now: self.now,
        }
        .verdict();
        if let Some(Step::Record(event, _)) = &verdict.step {
            self.run = self.run.apply((**event).clone(), self.now);
            if self.run.finish().is_none() {
                return self.verdict();
            }
        }
        verdict
    }

    /// The prompt that is to be delivered now, else the state with its reason.
    fn said(&mut self) -> String {
        let verdict = self.verdict();
        match (verdict.step, verdict.reason) {
            (Some(Step::Dispatch), _) => format!("{:?}", self.run.prompt().unwrap().purpose),
            (_, Some(reason)) => format!("{}: {reason}", verdict.state),
            _ => verdict.state.to_string(),
        }
    }

    /// Jumps to the verdict's own deadline, before which nothing changes. Returns the time that passed.
    fn wait(&mut self) -> Time {
        let (start, before, until) = (self.now, self.said(), self.verdict().until.unwrap());
        self.now = until - 1;
        assert_eq!(self.said(), before);
        self.now = until;
        until - start
    }

    #[track_caller]
    fn stays(&mut self, expected: &str) {
        assert_eq!(self.said(), expected);
        self.now += 600 * MINUTE;
        assert_eq!(self.said(), expected);
    }
}

#[test]
fn a_row_is_finished_only_when_the_turn_is_over_and_all_is_committed() {
    let mut scene = Scene::new();
    scene.work = work("done", 'x');
    scene.stays("working");
    scene.say("Done. Anything else?");
    scene.work.as_mut().unwrap().uncommitted = Some(vec!["a.txt".into()]);
    assert_eq!(scene.said(), "asking: Done. Anything else?");
    scene.work = Err("the worktree is gone".into());
    scene.stays("unknown: could not look: the worktree is gone");
    scene.work = work("done", 'x');
    assert_eq!((scene.said().as_str(), scene.run.finish()), ("ready", Some(&"done".into())));
}

#[test]
fn a_silent_agent_is_nudged_twice_and_again_after_a_commit() {
    let mut scene = Scene::new();
    for _ in 0..2 {
        scene.say("I looked around.");
        assert_eq!(scene.said(), "Nudge");
        scene.deliver();
    }
    scene.say("Still looking.");
    scene.stays("stalled: open: “Do it”; last said: Still looking.");
    scene.work = work("more", ' ');
    assert_eq!(scene.said(), "Nudge");
}

#[test]
fn a_nudge_waits_for_a_person_and_for_a_background_shell() {
    let mut scene = Scene::new();
    scene.say("The tests run.");
    scene.reading().background_shell = true;
    assert_eq!((scene.wait(), scene.said()), (5 * MINUTE, "Nudge".into()));
    scene.hear(Signal::Prompted { personal: true });
    scene.say("Here you are.");
    assert_eq!((scene.wait(), scene.said()), (MINUTE, "Nudge".into()));
    scene.reading().input = Input::Draft { text: "also".into(), hinted: false };
    scene.stays("asking: a draft is in the input box");
}

#[test]
fn a_dialog_shows_what_it_asks() {
    let mut scene = Scene::new();
    scene.hear(Signal::Asked("permission for Bash rm x".into()));
    scene.show(Turn::Waiting("permission prompt".into()));
    scene.stays("asking: a dialog is open: permission for Bash rm x");
}

#[test]
fn overloads_back_off_and_a_person_hears_of_the_eighth() {
    let mut scene = Scene::new();
    let round = |_| {
        scene.fail(Fault::Overload);
        let seen = (scene.verdict().state, scene.wait() / SECOND);
        assert_eq!(scene.said(), "Retry");
        scene.deliver();
        seen
    };
    let (states, waits): (Vec<_>, Vec<_>) = (0..8).map(round).unzip();
    assert_eq!(waits, [5, 10, 20, 40, 80, 160, 300, 300]);
    assert_eq!(states[6..], [State::Working, State::Stalled]);
    scene.fail(Fault::Other);
    scene.stays("stalled: open: “Do it”; last said: API Error");
}

#[test]
fn a_limit_holds_nudges_and_hand_overs_until_its_reset() {
    let mut scene = Scene::new();
    scene.chat.asked_at = Some(150_000);
    scene.fail(Fault::Limit { resets: Some(scene.now + 20 * MINUTE) });
    assert_eq!(scene.said(), "limited: usage limit: API Error");
    assert_eq!((scene.wait() / MINUTE, scene.said()), (20, "Retry".into()));

    let mut other = Scene::new();
    other.limit = Some(Limit { message: "elsewhere".into(), until: other.now + MINUTE });
    other.say("Half done.");
    assert_eq!(other.said(), "limited: usage limit: elsewhere");
    other.limit = None;
    assert_eq!(other.said(), "Nudge");
}

#[test]
fn the_note_is_recorded_first_and_hand_overs_without_a_commit_end() {
    let mut scene = Scene::new();
    scene.chat.asked_at = Some(150_000);
    for round in 0..5 {
        scene.say(&format!("note {round}. Which db?"));
        assert_eq!(scene.said(), "Renew");
        assert_eq!(scene.run.note(), Some(&*format!("note {round}. Which db?")));
        scene.deliver();
    }
    scene.say("note");
    scene.stays("stalled: 5 hand-overs without a commit; open: “Do it”; last said: note");
}

#[test]
fn a_dead_agent_is_resumed_three_times() {
    let mut scene = Scene::new();
    for seconds in [1, 2, 4] {
        scene.worker = Worker::Absent { restarted: false };
        assert_eq!((scene.wait(), scene.said()), (seconds * SECOND, "Resume".into()));
        scene.deliver();
    }
    scene.worker = Worker::Absent { restarted: false };
    scene.stays("no-agent: the worker died 4 times");
}

#[test]
fn what_a_person_ended_is_left_alone() {
    let mut scene = Scene::new();
    scene.worker = Worker::PaneClosed;
    scene.stays("stopped: its pane was closed");
    scene.hear(Signal::Ended { on_purpose: true });
    scene.worker = Worker::Absent { restarted: false };
    scene.stays("stopped: a person ended the agent");
    scene.worker = Worker::Agent { reading: Reading::idle("their own"), restarted: false };
    scene.stays("stopped: a person ended the agent and started their own");
}

#[test]
fn an_interrupted_turn_stays_so_even_after_a_herdr_restart() {
    let mut scene = Scene::new();
    scene.now += MINUTE;
    scene.show(Turn::Over { since: scene.now });
    assert_eq!(scene.wait(), SECOND);
    scene.stays("stopped: the turn was interrupted, or its Stop hook was lost");
    scene.restart_herdr();
    assert_eq!(scene.said(), "Relaunch");
}

#[test]
fn a_herdr_restart_resumes_work_and_leaves_a_question_asked() {
    let mut scene = Scene::new();
    scene.worker = Worker::Unknown("herdr does not answer".into());
    scene.stays("unknown: could not look: herdr does not answer");
    scene.restart_herdr();
    assert_eq!(scene.said(), "Resume");
    scene.deliver();
    scene.say("Which db?");
    scene.restart_herdr();
    assert_eq!(scene.said(), "Relaunch");
}

#[test]
fn without_hooks_a_turn_counts_as_over_only_after_a_while() {
    let mut scene = Scene::new();
    (scene.chat, scene.run.told_at) = (Chat::default(), scene.now);
    scene.show(Turn::Quiet { seq: 1 });
    assert_eq!((scene.wait(), scene.said()), (10 * SECOND, "Nudge".into()));
}

#[test]
fn a_repair_that_was_cut_short_is_not_finished_although_every_box_is_ticked() {
    let cuts = [
        ((|scene| scene.fail(Fault::Overload)) as fn(&mut Scene), "Retry"),
        (Scene::restart_herdr, "Resume"),
        (|scene| scene.worker = Worker::Absent { restarted: false }, "Resume"),
    ];
    for (cut, purpose) in cuts {
        let mut scene = Scene::new();
        let feedback = Some(Feedback::Fix("The gate failed.".into()));
        (scene.work, scene.run.stage) =
            (work("done", 'x'), Stage::Open(Open { feedback, ..Open::default() }));
        cut(&mut scene);
        scene.verdict();
        scene.now += MINUTE;
        assert_eq!(scene.said(), purpose);
        scene.deliver();
        scene.say("Repaired.");
        assert_eq!(scene.said(), "ready");
    }
}

#[test]
fn an_exit_that_a_crash_left_in_the_box_is_finished_and_a_persons_is_not() {
    let mut scene = Scene::new();
    scene.say("Which one?");
    scene.restart_herdr();
    scene.reading().input = Input::Draft { text: "/exit".into(), hinted: false };
    scene.reading().holds_command = true;
    assert_eq!(scene.said(), "asking: a draft is in the input box");
    scene.run = scene.run.apply(Event::Typing, scene.now);
    assert_eq!(scene.said(), "Relaunch");
}

#[test]
fn a_batch_worker_is_run_again_after_a_limit_or_an_overload_and_fails_at_another_error() {
    let ended_by = |fault| {
        let mut scene = Scene::new();
        scene.fail(fault);
        let exit = Some(Exit { code: 1, last_words: "API Error".into(), question: None });
        scene.lane.launch = Some(Launch { kind: WorkerKind::Headless, exit, ..Launch::default() });
        scene.worker = Worker::Absent { restarted: false };
        scene
    };
    let mut scene = ended_by(Fault::Limit { resets: Some(21 * MINUTE) });
    assert_eq!(scene.said(), "limited: usage limit: API Error");
    assert_eq!((scene.wait() / MINUTE, scene.said()), (20, "Retry".into()));
    let mut scene = ended_by(Fault::Overload);
    assert_eq!((scene.wait(), scene.said()), (5 * SECOND, "Retry".into()));
    ended_by(Fault::Other).stays("failed: the worker exited with 1:\nAPI Error");
}

#[test]
fn a_launch_that_cannot_be_confirmed_yet_is_not_asked_about_without_a_pause() {
    let mut scene = Scene::new();
    scene.run = scene.run.apply(Event::Prompt(Purpose::Resume), scene.now);
    let prompt = scene.run.prompt().unwrap().at;
    scene.lane.launch = Some(Launch { prompt, ..Launch::default() });
    scene.run = scene.run.apply(Event::Attempted(prompt, Attempt::Later), scene.now);
    assert_eq!((scene.wait(), scene.said()), (SECOND, "Resume".into()));
    scene.restart_herdr();
    scene.reading().input = Input::Draft { text: "also".into(), hinted: false };
    scene.stays("asking: a draft is in the input box");
}

#[test]
fn a_command_in_the_box_that_turns_out_not_to_be_ours_is_shown_to_a_person() {
    let mut scene = Scene::new();
    scene.say("Done.");
    assert_eq!(scene.said(), "Nudge");
    scene.run = scene.run.apply(Event::Typing, scene.now);
    scene.reading().input = Input::Draft { text: "/clear also".into(), hinted: false };
    scene.reading().holds_command = true;
    assert_eq!(scene.said(), "Nudge");
    let prompt = scene.run.prompt().unwrap().at;
    scene.run = scene.run.apply(Event::Attempted(prompt, Attempt::Draft), scene.now);
    scene.wait();
    scene.stays("asking: a draft is in the input box");
    scene.reading().input = Input::Empty;
    assert_eq!(scene.said(), "Nudge");
}

#[test]
fn a_question_outranks_a_finish_a_retry_and_a_resume_until_a_person_replies() {
    let mut scene = Scene::new();
    scene.run = scene.run.apply(Event::Asked("Which key?".into()), scene.now);
    scene.work = work("done", 'x');
    assert_eq!(scene.said(), "working");
    scene.worker = Worker::Absent { restarted: false };
    scene.wait();
    assert_eq!(scene.said(), "Relaunch");
    scene.deliver();
    scene.fail(Fault::Overload);
    scene.stays("asking: Which key?");
    scene.hear(Signal::Prompted { personal: true });
    scene.say("Thanks.");
    assert_eq!(scene.said(), "ready");
}

#[test]
fn prompts_end_whatever_is_committed_until_a_person_speaks() {
    let mut scene = Scene::new();
    for round in 0..20 {
        scene.work = work(&format!("commit {round}"), ' ');
        scene.chat.asked_at = (round % 2 == 0).then_some(1);
        scene.say("More to do.");
        assert_eq!(scene.said(), ["Renew", "Nudge"][round % 2]);
        scene.deliver();
    }
    scene.work = work("another", ' ');
    scene.worker = Worker::Absent { restarted: false };
    scene.stays("no-agent: the worker died, not finished after 20 prompts");
    for asked_at in [Some(1), None] {
        scene.chat.asked_at = asked_at;
        scene.say("More.");
        scene.stays("stalled: not finished after 20 prompts; open: “Do it”; last said: More.");
    }
    scene.run = scene.run.apply(Event::MessageTyped(0), scene.now);
    assert_eq!(scene.said(), "Nudge");
}
