//! What goes wrong. Each seed allows a random part of it.

use herdlane::config::Merge;
use herdlane::lane::{SECOND, Time};
use herdlane::pull::PullState;

use crate::agent::Line;
use crate::project::{Row, set_of};
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    Crash,
    Slowness,
    LostEvent,
    ReplayedEvent,
    UnreadableListing,
    LostEnter,
    NoStatusFile,
    Kill,
    Limit,
    Overload,
    HerdrRestart,
    Offline,
    FullContext,
    BlockedMerge,

    LostHook,
    Dialog,
    Question,
    Sloppiness,
    Rejection,
    Draft,
    OwnPrompt,
    Interrupt,
    ClosedPane,
    Command,
    HandMerge,
    BoardEdit,
    Cheat,
    Stubbornness,
    Objection,
    Meddling,
    Acceptance,
    Refusal,
    Revert,
}

use Mishap::*;

/// herdlane has to get through these with nobody there.
pub const MACHINE: [Mishap; 14] = [
    Crash,
    Slowness,
    LostEvent,
    ReplayedEvent,
    UnreadableListing,
    LostEnter,
    NoStatusFile,
    Kill,
    Limit,
    Overload,
    HerdrRestart,
    Offline,
    FullContext,
    BlockedMerge,
];
/// These are a person's doing, or may need one.
pub const HUMAN: [Mishap; 19] = [
    LostHook,
    Dialog,
    Question,
    Sloppiness,
    Rejection,
    Draft,
    OwnPrompt,
    Interrupt,
    ClosedPane,
    Command,
    HandMerge,
    BoardEdit,
    Cheat,
    Stubbornness,
    Objection,
    Meddling,
    Acceptance,
    Refusal,
    Revert,
];
/// These bear on what may land. Their races need several of them at once.
pub const LANDING: [Mishap; 7] =
    [Cheat, Stubbornness, Objection, Meddling, Acceptance, Refusal, Revert];

impl World {
    pub fn strikes(&mut self, mishap: Mishap, one_in: usize) -> bool {
        let strikes = self.mishaps.contains(&mishap) && self.dice.one_in(one_in);
        self.struck += u64::from(strikes);
        strikes
    }

    /// The mishaps that come out of the blue, again and again until the faults stop.
    pub fn make_trouble(&mut self, pause: Time) {
        let Some(&mishap) = self.dice.pick(&self.mishaps) else { return };
        let lane = self.dice.pick(&self.rows).unwrap().lane.clone();
        if self.befall(mishap, &lane).is_some() {
            self.tell(format_args!("{lane}: ^ {mishap:?}"));
            self.struck += 1;
            self.notice(SECOND);
        }
        self.later(0..pause, move |world| world.make_trouble(pause));
    }

    /// Something has begun in the lane that takes about `length`. That is the worst time for a person to act.
    pub fn tempt(&mut self, lane: &str, length: Time) {
        for mishap in [Meddling, Acceptance, Refusal, Revert, Command] {
            if self.strikes(mishap, 6) {
                let lane = lane.to_string();
                self.later(0..length, move |world| {
                    if world.befall(mishap, &lane).is_some() {
                        world.tell(format_args!("{lane}: ^ {mishap:?}"));
                        world.notice(SECOND);
                    }
                });
            }
        }
    }

    /// `None` if it cannot happen just now.
    pub fn befall(&mut self, mishap: Mishap, lane: &str) -> Option<()> {
        let (now, length, either) =
            (self.now, self.dice.time(SECOND..60 * SECOND), self.dice.one_in(2));
        let is_up = self.herdr_is_up;
        let typist = self
            .agent(lane)
            .filter(|agent| agent.ready_at <= now && !agent.dialog && agent.input.is_none());
        match mishap {
            Draft => {
                typist?.input = Some(Line::personal());
                let lane = lane.to_string();
                self.later(0..length, move |world| world.clear_the_way(&lane));
            }
            OwnPrompt => typist.map(drop).map(|()| self.submit(lane, Line::personal()))?,
            Interrupt => typist?.turn.is_some().then(|| self.end_turn(lane))?,
            ClosedPane if either => {
                typist?.turn.is_none().then(|| self.end_agent(lane, Some(true)))?
            }
            ClosedPane => {
                (is_up && self.place(lane).pane.is_some()).then(|| self.close_pane(lane))?
            }
            Crash if !self.watcher.is_down => self.crash(),
            ReplayedEvent => self.wake(0),
            Kill if self.agent(lane).is_some() || self.place(lane).batch.is_some() => {
                self.count_death(lane);
                self.end_agent(lane, None);
            }
            Limit => self.limited_until = now + length,
            Offline => self.offline_until = now + length,
            HerdrRestart if is_up && !self.is_batch() => self.restart_herdr(either),
            Command => match self.dice.below(4) {
                0 => self.stop(lane)?,
                1 => self.restart(lane)?,
                2 => self.send(lane)?,
                _ => self.want_merge(lane, false),
            },
            HandMerge => self.merge_by_hand(lane)?,
            Meddling => self.meddle(lane, either)?,
            Acceptance => {
                self.run(lane)?.finished().is_some().then(|| self.want_merge(lane, true))?
            }
            Refusal => self.reject(lane)?,
            Revert => self.revert(lane)?,
            BoardEdit => self.edit_board(),
            _ => return None,
        }
        Some(())
    }

    /// `resumes`: herdr starts the agents again by itself, without their flags.
    fn restart_herdr(&mut self, resumes: bool) {
        let lanes: Vec<String> = self.places.keys().cloned().collect();
        let sessions: Vec<_> = lanes
            .into_iter()
            .map(|lane| (self.agent(&lane).map(|agent| agent.session.clone()), lane))
            .collect();
        for (session, lane) in &sessions {
            session.iter().for_each(|_| self.count_death(lane));
            self.end_agent(lane, Some(false));
            let terminal = self.number();
            self.place(lane).pane.iter_mut().for_each(|pane| pane.terminal = terminal);
        }
        self.herdr_is_up = false;
        self.later(SECOND..20 * SECOND, move |world| {
            world.herdr_is_up = true;
            for (session, lane) in sessions.into_iter().filter(|entry| resumes && entry.0.is_some())
            {
                // Some panes come back without a terminal, and so with no agent.
                if !world.dice.one_in(4) && world.place(&lane).pane.is_some() {
                    world.start_agent(&lane, session, None, false);
                }
            }
            world.notice(SECOND);
        });
    }

    fn merge_by_hand(&mut self, lane: &str) -> Option<()> {
        let open = self.pulls.iter().position(|(other, pull)| other == lane && pull.is_open());
        let (head, choice) = (self.places[lane].head?, self.dice.below(4));
        match open.filter(|_| self.config.merge == Merge::Pr) {
            Some(open) if choice == 0 => self.pulls[open].1.state = PullState::Closed,
            Some(open) if choice > 1 => self.merge_pull(open as u64),
            // Only ticks the row's boxes on the base.
            _ if choice == 0 => {
                self.commit_on_base(self.merged() | set_of(&self.run(lane)?.phases), 0)
            }
            _ => self.merge(lane, head),
        }
        Some(())
    }

    fn edit_board(&mut self) {
        let mut rows: Vec<Row> =
            self.board.as_deref().filter(|rows| !rows.is_empty()).unwrap_or(&self.rows).into();
        let at = self.dice.below(rows.len());
        let lower = self.dice.pick(&self.rows).unwrap().phases;
        match self.dice.below(8) {
            0 => return self.board = None,
            1 => rows.clear(),
            2 => _ = rows.remove(at),
            3 => rows[at].garbled = true,
            4 => rows[at].other_model ^= true,
            5 if lower < rows[at].phases => rows[at].after |= lower,
            6 => rows.sort_by(|one, other| other.lane.cmp(&one.lane)),
            _ => rows = self.rows.to_vec(),
        }
        self.tell(format_args!("the board is now\n{}", crate::project::board(&rows)));
        self.board = Some(rows.into());
    }
}
