//! `ops::dispatch`, effect by effect.

use herdlane::lane::*;

use crate::agent::{Line, Pane};
use crate::clock::Sim;
use crate::world::World;

fn line(why: Why) -> Option<&'static str> {
    match why {
        Why::Begin | Why::Renew => Some("/herdlane:implement"),
        Why::Relaunch => None,
        _ => Some("/herdlane:continue"),
    }
}

impl World {
    fn take_in(&mut self, lane: &str) {
        let base = self.commits[self.base].ticks;
        if self.head(lane).is_none_or(|head| head.forked != base) {
            self.commit(lane, |commit| (commit.ticks, commit.forked) = (commit.ticks | base, base));
        }
    }

    /// Whether a pane may be closed. `busy_too`: a running turn or a dialog is no reason.
    pub fn is_closable(&mut self, lane: &str, busy_too: bool) -> bool {
        match self.look(lane) {
            Look::Agent(reading) if matches!(reading.input, Input::Draft { .. }) => false,
            Look::Agent(reading) => {
                busy_too || !(reading.is_running() || reading.obstacle().is_some())
            }
            look => look == Look::NoAgent || self.is_batch(),
        }
    }

    pub fn close_pane(&mut self, lane: &str) {
        self.end_agent(lane, Some(false));
        self.place(lane).pane = None;
    }
}

impl Sim {
    pub async fn dispatch(&self, expected: &Run) {
        let key = expected.key();
        let (true, Some(order)) =
            (self.with(|world| world.store.runs.get(&key) == Some(expected)), expected.order)
        else {
            return;
        };
        let outcome = self.carry_out(expected, order).await;
        self.effect(|world| {
            world.tell(format_args!("{}: {:?} ends with {outcome:?}", expected.lane, order.why));
            let attempt = match outcome {
                Ok(true) => Dispatched::Done,
                Ok(false) => Dispatched::Later,
                Err(_) if !world.herdr_is_up => Dispatched::Later,
                Err(why) if world.place(&expected.lane).missed => Dispatched::Missed(why),
                Err(why) => Dispatched::Failed(why),
            };
            let now = world.now;
            world.update(&key, |run| run.attempted(order, attempt, now));
        })
        .await;
    }

    /// False if the order has to wait.
    async fn carry_out(&self, run: &Run, order: Order) -> Result<bool, String> {
        let (name, key) = (run.lane.as_str(), run.key());
        let (worker, launch, chat, now) = self.with(|world| {
            world.place(name).missed = false;
            let lane = world.store.lanes[name].clone();
            let (worker, chat) = (world.worker(&lane), world.store.chats.get(name).cloned());
            (worker, lane.launch.unwrap_or_default(), chat, world.now)
        });
        if launch.order == order.at {
            let prompted = chat.as_ref().is_some_and(|chat| chat.prompted_at >= launch.at);
            if launch.began || prompted || matches!(worker, Worker::Agent { restarted: false, .. })
            {
                return Ok(true);
            }
            if now < launch.at + 3 * SECOND {
                return Ok(false);
            }
        }
        if matches!(worker, Worker::Batch | Worker::Unknown(_)) {
            return Ok(false);
        }
        if run.fork.is_none() || order.why == Why::Repair {
            self.pause(20..500).await;
            self.effect(|world| world.take_in(name)).await;
            self.effect(|world| {
                let head = world.place(name).head.map(|head| head.to_string());
                world.update(&key, |run| {
                    run.tries.head = head.clone().unwrap_or_default();
                    run.fork = run.fork.take().or(head);
                });
            })
            .await;
        }
        if let Worker::Agent { restarted, .. } = worker {
            self.effect(|world| world.update(&key, |run| run.typed_for = order.at)).await;
            if launch.model == run.model
                && !restarted
                && !matches!(order.why, Why::Resume | Why::Relaunch)
            {
                return self.prompt(run, order).await;
            }
            if !self.exit(name, order.at).await.unwrap_or(false) {
                if !self.with(|world| world.is_closable(name, false)) {
                    return Ok(false);
                }
                self.effect(|world| world.close_pane(name)).await;
            }
        }

        let chat = chat.filter(|chat| chat.prompted_at.max(chat.started_at) >= run.started_at);
        let resume = chat.map(|chat| chat.session).filter(|_| !order.why.needs_fresh_chat());
        let text = line(if resume.is_some() { order.why } else { Why::Begin });
        if text.is_some() {
            self.effect(|world| {
                let now = world.now;
                world.update(&key, |run| run.told_at = now.max(order.at));
            })
            .await;
        }
        let launched = self.launch(run, order.at, resume, text).await;
        self.with(|world| {
            let lane = world.store.lanes[name].clone();
            world.place(name).missed = launched.is_err() && world.worker(&lane).excuses_launch();
        });
        launched.map(|()| true)
    }

    async fn launch(
        &self,
        run: &Run,
        order: Time,
        resume: Option<String>,
        text: Option<&'static str>,
    ) -> Result<(), String> {
        let (name, is_batch) = (run.lane.as_str(), self.with(|world| world.is_batch()));
        let needs_herdr =
            |world: &World| world.herdr_is_up.then_some(()).ok_or("herdr does not answer");
        if !is_batch {
            self.effect(|world| {
                needs_herdr(world).map(|()| world.place(name).pane = Some(Pane::default()))
            })
            .await?;
            if resume.is_none() && run.note.is_none() {
                self.effect(|world| world.store.chats.remove(name)).await;
            }
        }
        let at = self
            .effect(|world| {
                let (kind, pane) = match is_batch {
                    true => (WorkerKind::Command, None),
                    false => (WorkerKind::Interactive, Some(String::new())),
                };
                let launch = Launch {
                    order,
                    at: world.now,
                    pane,
                    model: run.model.clone(),
                    kind,
                    ..Launch::default()
                };
                world.store.lanes.get_mut(name).unwrap().launch.insert(launch).at
            })
            .await;
        if is_batch {
            self.effect(|world| world.start_batch(name, order)).await;
            return Ok(());
        }
        let prompt = text.map(|text| Line { text, order: Some(order) });
        self.effect(|world| world.start_agent(name, resume, prompt, true)).await;
        loop {
            self.pause(60..300).await;
            let started = self.with(|world| {
                needs_herdr(world)?;
                let (now, heard) = (
                    world.now,
                    world.store.chats.get(name).is_some_and(|chat| chat.started_at >= at),
                );
                let shows = world.agent(name).map(|agent| agent.ready_at <= now);
                if heard { Ok(true) } else { shows.ok_or("claude did not start") }
            });
            if started? {
                return Ok(());
            }
        }
    }

    async fn prompt(&self, run: &Run, order: Order) -> Result<bool, String> {
        self.effect(|world| {
            let now = world.now;
            world.update(&run.key(), |run| {
                if run.told_at < order.at {
                    run.told_at = now.max(order.at);
                }
            });
        })
        .await;
        self.with(|world| world.place(&run.lane).missed = true);
        let text = line(order.why).unwrap_or_default();
        let Err(error) =
            self.deliver(&run.lane, order.at, text, order.why.needs_fresh_chat()).await
        else {
            return Ok(true);
        };
        self.with(|world| match world.look(&run.lane) {
            Look::Agent(_) if world.holds_own_text(&run.lane) => Err(error),
            Look::Agent(reading) if reading.obstacle().is_none() && !reading.is_running() => {
                Err(error)
            }
            _ => Ok(false),
        })
    }
}
