use super::*;
use crate::lane::{Input, MINUTE};

const TIMEOUTS: Timeouts = Timeouts { idle: 15 * MINUTE, clear: MINUTE, work: MINUTE };

fn look(session: &str, change: impl FnOnce(&mut Reading)) -> Look {
    let mut reading = Reading::idle(session);
    change(&mut reading);
    Look::Agent(reading)
}

fn idle(session: &str) -> Look {
    look(session, |_| {})
}

/// A hand-over of chat `a` that has reached `stage` at time 0.
fn at(stage: Stage) -> Handover {
    let mut handover =
        Handover::start(&look("a", |reading| reading.name = Some("boss".into())), true, 0).unwrap();
    for (session, expected) in [("a", Action::Clear), ("b", Action::Send)] {
        if handover.stage != stage {
            assert_eq!(handover.step(&idle(session), false, 0, TIMEOUTS), expected);
            handover.after(&expected, &idle(session), 0);
        }
    }
    handover
}

fn said(action: Action) -> String {
    match action {
        Action::Wait(why) => format!("wait: {why}"),
        Action::Abort(why) => format!("abort: {why}"),
        other => format!("{other:?}"),
    }
}

fn step(stage: Stage, look: &Look, now: Time) -> String {
    said(at(stage).step(look, false, now, TIMEOUTS))
}

#[test]
fn it_finishes_only_on_its_own_line_and_restores_a_lost_name() {
    let working = look("b", |reading| reading.turn = Turn::Running("busy".into()));
    assert_eq!(step(Stage::WaitWork, &working, 1), "wait: it is not in the chat");
    assert_eq!(
        at(Stage::WaitWork).step(&idle("b"), true, 1, TIMEOUTS),
        Action::Finish(Some("boss".into()))
    );
    let named = look("b", |reading| reading.name = Some("boss".into()));
    assert_eq!(at(Stage::WaitWork).step(&named, true, 1, TIMEOUTS), Action::Finish(None));
}

#[test]
fn it_does_not_start_without_a_chat_that_it_can_tell_apart() {
    let refusal = |look: &Look| Handover::start(look, true, 0).unwrap_err();
    assert_eq!(refusal(&Look::NoAgent), "no agent in the pane");
    assert_eq!(refusal(&Look::Unreadable("down".into())), "down");
    assert!(refusal(&Look::Foreign("codex".into())).contains("codex"));
    assert!(
        refusal(&look("a", |reading| reading.session = None)).contains("reports no session id")
    );
}

#[test]
fn drafts_dialogs_and_turns_are_waited_out_and_named() {
    let covered = |dialog| Input::Covered { lines: "Allow?".into(), dialog };
    let cases = [
        (
            look("a", |reading| {
                reading.input = Input::Draft { text: "my note".into(), hinted: false }
            }),
            "a draft is in the input box",
        ),
        (look("a", |reading| reading.input = covered(true)), "a dialog is open: Allow?"),
        (look("a", |reading| reading.input = covered(false)), "no input box is visible: Allow?"),
        (
            look("a", |reading| reading.turn = Turn::Waiting("input needed".into())),
            "a dialog is open: input needed",
        ),
        (
            look("a", |reading| reading.turn = Turn::Running("it is compacting".into())),
            "it is compacting",
        ),
        (look("a", |reading| reading.session = None), "the agent reports no session"),
    ];
    for (look, why) in cases {
        assert_eq!(step(Stage::WaitIdle, &look, 15 * MINUTE), format!("wait: {why}"));
        assert_eq!(
            step(Stage::WaitIdle, &look, 15 * MINUTE + 1),
            format!("abort: the agent was not idle within 15 min: {why}")
        );
    }
    assert_eq!(
        step(Stage::WaitIdle, &look("a", |reading| reading.background_shell = true), 1),
        "Clear"
    );
    assert_eq!(
        step(Stage::WaitIdle, &idle("a"), 16 * MINUTE),
        "abort: the agent was not idle within 15 min"
    );
}

#[test]
fn herdrs_word_alone_must_stand_still_first() {
    let quiet = |seq| look("a", |reading| reading.turn = Turn::Quiet { seq });
    let down = Look::Unreadable("down".into());
    let mut handover = at(Stage::WaitIdle);
    let looks = [
        (quiet(1), 0),
        (quiet(2), 600),
        (quiet(2), 1200),
        (down.clone(), 1350),
        (quiet(3), 1400),
        // If this began the wait anew, a herdr that fails now and then would never let it end.
        (down, 2000),
        (quiet(3), 2099),
        (quiet(3), 2100),
    ];
    let cleared =
        looks.map(|(look, now)| handover.step(&look, false, now, TIMEOUTS) == Action::Clear);
    assert_eq!(cleared, [false, false, false, false, false, false, false, true]);
}

#[test]
fn a_clear_that_does_nothing_is_not_sent_again() {
    assert!(step(Stage::WaitChat, &idle("a"), MINUTE).starts_with("wait: the session is still a"));
    assert!(
        step(Stage::WaitChat, &idle("a"), MINUTE + 1)
            .starts_with("abort: no new chat was ready after /clear within 60 s")
    );
    assert!(
        step(Stage::WaitChat, &look("b", |reading| reading.session = None), MINUTE + 1)
            .ends_with("reports no session")
    );
    let draft = look("b", |reading| {
        reading.input = Input::Draft { text: "unstashed".into(), hinted: false }
    });
    assert!(step(Stage::WaitChat, &draft, MINUTE + 1).ends_with("a draft is in the input box"));
}

#[test]
fn someone_elses_clear_aborts() {
    assert_eq!(
        step(Stage::WaitIdle, &idle("x"), 1),
        "abort: the session changed to x before /clear was sent"
    );
    assert!(step(Stage::WaitWork, &idle("x"), 1).starts_with("abort: the session changed again"));
    // herdr can still report the cleared chat.
    assert!(step(Stage::WaitWork, &idle("a"), 1).starts_with("wait"));
    assert!(
        step(Stage::WaitWork, &idle("b"), MINUTE + 1)
            .starts_with("abort: the line was not seen to arrive within 60 s")
    );
}

#[test]
fn an_unreadable_listing_is_waited_out_but_a_missing_agent_is_not() {
    for (stage, limit) in
        [(Stage::WaitIdle, 15 * MINUTE), (Stage::WaitChat, MINUTE), (Stage::WaitWork, MINUTE)]
    {
        let down = Look::Unreadable("down".into());
        assert_eq!(step(stage, &down, limit), "wait: herdr could not be read: down");
        assert!(step(stage, &down, limit + 1).starts_with("abort"));
        assert_eq!(step(stage, &Look::NoAgent, 1), "abort: no agent in the pane");
    }
}

#[test]
fn only_one_short_plain_line_is_accepted() {
    assert_eq!(check_line(" /orchestrate\tb.md\n").as_deref(), Ok("/orchestrate b.md"));
    for bad in ["", " ", "a\nb", "a\rb", "a\x1b[201~", &"x".repeat(791)] {
        assert!(check_line(bad).is_err(), "{bad:?}");
    }
}
