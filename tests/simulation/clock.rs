//! Virtual time and seeded chance. The watcher's jobs are futures, so that a crash can drop them between any two effects.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use corosensei::{Coroutine, CoroutineResult};
use herdlane::lane::Time;

use crate::machine::Caller;
use crate::mishaps::Mishap;
use crate::world::World;

/// SplitMix64, so that a seed means the same on every machine.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % count as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn time(&mut self, range: Range<Time>) -> Time {
        range.start + self.below((range.end - range.start) as usize) as Time
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len().max(1)))
    }
}

enum Event {
    Call(Box<dyn FnOnce(&mut World)>),
    /// With the life of the watcher that it belongs to.
    Resume(u32, Pin<Box<dyn Future<Output = ()>>>),
}

#[derive(Default)]
pub struct Agenda {
    events: BTreeMap<(Time, u64), Event>,
    count: u64,
    /// How long the future that has just paused wants to.
    pause: Time,
}

impl World {
    fn schedule(&mut self, delay: Time, event: Event) {
        self.agenda.count += 1;
        self.agenda.events.insert((self.now + delay, self.agenda.count), event);
    }

    pub fn later(&mut self, delay: Range<Time>, call: impl FnOnce(&mut World) + 'static) {
        let delay = self.dice.time(delay);
        self.schedule(delay, Event::Call(Box::new(call)));
    }

    /// Starts something that dies with the watcher.
    pub fn spawn<F: Future<Output = ()> + 'static>(&mut self, job: impl FnOnce(Sim) -> F) {
        let job = job(Sim(self.itself.upgrade().unwrap()));
        self.schedule(0, Event::Resume(self.watcher.life, Box::pin(job)));
    }
}

#[derive(Clone)]
pub struct Sim(pub Rc<RefCell<World>>);

impl Sim {
    /// One step that nothing can come between.
    pub fn with<T>(&self, step: impl FnOnce(&mut World) -> T) -> T {
        step(&mut self.0.borrow_mut())
    }

    /// One effect, after which the watcher may die.
    pub async fn effect<T>(&self, step: impl FnOnce(&mut World) -> T) -> T {
        let result = self.with(step);
        if self.with(World::may_crash) {
            self.pause(0..1).await;
        }
        result
    }

    /// Runs the product's blocking code on a stack of its own, so that it can wait on the virtual clock.
    pub async fn blocking<T: 'static>(&self, job: impl FnOnce(&Caller) -> T + 'static) -> T {
        // Only a small closure can be handed to a new stack.
        let (sim, job) = (self.clone(), Box::new(job));
        let mut job = Coroutine::new(move |yielder, ()| job(&Caller::Job(sim, yielder)));
        loop {
            match job.resume(()) {
                CoroutineResult::Yield(length) => self.pause(length).await,
                CoroutineResult::Return(result) => return result,
            }
        }
    }

    pub async fn pause(&self, length: Range<Time>) {
        self.with(|world| {
            let stall =
                if world.strikes(Mishap::Slowness, 20) { world.dice.time(0..1500) } else { 0 };
            world.agenda.pause = world.dice.time(length) + stall;
        });
        let mut paused = false;
        std::future::poll_fn(|_| match std::mem::replace(&mut paused, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await;
    }

    /// Plays events until `ends`, which is asked before each, says so.
    pub fn play(&self, mut ends: impl FnMut(&mut World) -> bool) {
        while let Some(((at, _), event)) = self.with(|world| world.agenda.events.pop_first()) {
            self.with(|world| world.now = at);
            if self.with(&mut ends) {
                break;
            }
            match event {
                Event::Call(call) => self.with(call),
                Event::Resume(life, mut job) => {
                    if life == self.with(|world| world.watcher.life)
                        && job.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending()
                    {
                        self.with(|world| {
                            world.schedule(world.agenda.pause, Event::Resume(life, job))
                        });
                    }
                }
            }
        }
        // The futures hold the world.
        drop(self.with(|world| std::mem::take(&mut world.agenda)));
    }
}
