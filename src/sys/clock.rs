//! The time, and waiting. All in milliseconds.

use std::thread;
use std::time::Duration;

/// Since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub fn sleep(milliseconds: u64) {
    thread::sleep(Duration::from_millis(milliseconds));
}

/// The system's, unless a simulation brings its own.
pub trait Clock {
    fn now(&self) -> i64 {
        now()
    }

    fn sleep(&self, milliseconds: u64) {
        sleep(milliseconds);
    }
}

/// Asks every `step` until there is an answer, for at most `limit`.
pub fn poll<T, E>(
    limit: i64,
    step: u64,
    ask: impl FnMut() -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    struct System;
    impl Clock for System {}
    poll_by(&System, limit, step, ask)
}

pub fn poll_by<T, E>(
    clock: &dyn Clock,
    limit: i64,
    step: u64,
    mut ask: impl FnMut() -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    let deadline = clock.now() + limit;
    loop {
        let answer = ask()?;
        if answer.is_some() || clock.now() >= deadline {
            return Ok(answer);
        }
        clock.sleep(step);
    }
}
