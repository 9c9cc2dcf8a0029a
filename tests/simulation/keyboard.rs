//! `ops::keyboard`, effect by effect, around the real hand-over.

use herdlane::handover::{Action, Handover, Stage, Timeouts};
use herdlane::lane::{Input, Look, SECOND, Time};

use crate::agent::Line;
use crate::clock::Sim;
use crate::mishaps::Mishap;
use crate::world::World;

#[derive(Default)]
pub struct Intent {
    order: Time,
    typed: &'static str,
    cleared: Option<String>,
    /// How many of our lines the chat showed when this one was submitted.
    sent: Option<usize>,
}

impl World {
    fn box_holds(&mut self, lane: &str, text: &str) -> bool {
        self.agent(lane).is_some_and(|agent| {
            !agent.dialog && agent.input.as_ref().is_some_and(|line| line.text == text)
        })
    }

    pub fn holds_own_text(&mut self, lane: &str) -> bool {
        let typed = self.place(lane).intent.typed;
        self.box_holds(lane, typed)
    }

    /// A look in which our own unsent text is no draft.
    fn look_to_type(&mut self, lane: &str) -> Look {
        match self.look(lane) {
            Look::Agent(mut reading) if self.holds_own_text(lane) => {
                reading.input = Input::Empty;
                Look::Agent(reading)
            }
            look => look,
        }
    }

    fn adopt(&mut self, lane: &str, order: Time) {
        let unsent = self.holds_own_text(lane);
        let intent = &mut self.place(lane).intent;
        if intent.order != order {
            *intent = Intent { order, typed: intent.typed, ..Intent::default() };
        } else if unsent {
            intent.sent = None;
            intent.cleared.take_if(|_| intent.typed == "/clear");
        }
    }
}

impl Sim {
    pub async fn deliver(
        &self,
        lane: &str,
        order: Time,
        text: &'static str,
        fresh: bool,
    ) -> Result<(), String> {
        let (mut handover, timeouts) = self.with(|world| {
            world.adopt(lane, order);
            let (look, now) = (world.look_to_type(lane), world.now);
            let mut handover = Handover::start(&look, fresh, now)?;
            let intent = &world.place(lane).intent;
            if let Some(old) = &intent.cleared {
                handover = handover.cleared(old.clone());
            }
            if intent.sent.is_some() {
                handover.after(&Action::Send, &look, now);
            }
            Ok::<_, String>((
                handover,
                Timeouts { idle: 2 * SECOND, ..(&world.config.handover).into() },
            ))
        })?;
        loop {
            let (look, action, session, echoes) = self.with(|world| {
                let (look, agent) =
                    (world.look_to_type(lane), world.agent(lane).cloned().unwrap_or_default());
                let echoed =
                    world.place(lane).intent.sent.is_some_and(|before| agent.echoes > before);
                let action = handover.step(
                    &look,
                    handover.stage == Stage::WaitWork && echoed,
                    world.now,
                    timeouts,
                );
                (look, action, agent.session, agent.echoes)
            });
            match &action {
                Action::Wait(_) => self.pause(8..250).await,
                Action::Clear => {
                    self.submit(lane, "/clear", |intent| intent.cleared = Some(session)).await?
                }
                Action::Send => {
                    self.submit(lane, text, |intent| intent.sent = Some(echoes)).await?
                }
                Action::Finish(_) => return Ok(()),
                Action::Abort(why) => return Err(why.clone()),
            }
            handover.after(&action, &look, self.with(|world| world.now));
        }
    }

    /// False if the agent cannot be asked to exit.
    pub async fn exit(&self, lane: &str, order: Time) -> Result<bool, String> {
        self.with(|world| world.adopt(lane, order));
        match self.with(|world| world.look_to_type(lane)) {
            Look::Agent(reading) if reading.obstacle().is_none() && !reading.is_running() => {}
            look => return Ok(look == Look::NoAgent),
        }
        self.submit(lane, "/exit", |_| {}).await?;
        Ok(self.with(|world| world.agent(lane).is_none()))
    }

    async fn submit(
        &self,
        lane: &str,
        text: &'static str,
        record: impl FnOnce(&mut Intent),
    ) -> Result<(), String> {
        if !self.with(|world| world.box_holds(lane, text)) {
            if self.with(|world| world.holds_own_text(lane)) {
                return Err("another line of ours is in the box".into());
            }
            self.effect(|world| world.place(lane).intent.typed = text).await;
            self.effect(|world| {
                world.check_typing(lane, text);
                let order = Some(world.place(lane).intent.order);
                world.agent(lane).map(|agent| agent.input.insert(Line { text, order }).clone())
            })
            .await;
            self.pause(3..30).await;
            if !self.with(|world| world.box_holds(lane, text)) {
                return Err("the input box does not show what was typed".into());
            }
        }
        self.effect(|world| record(&mut world.place(lane).intent)).await;
        for press in 0.. {
            if !self.with(|world| world.box_holds(lane, text)) {
                break;
            }
            self.effect(|world| {
                if press > 0 || !world.strikes(Mishap::LostEnter, 4) {
                    let line = world.agent(lane).unwrap().input.take().unwrap();
                    world.submit(lane, line);
                }
            })
            .await;
            self.pause(3..30).await;
        }
        self.effect(|world| world.place(lane).intent.typed = "").await;
        Ok(())
    }
}
