//! Processes, locks, signals and atomic writes. Knows nothing of boards or lanes.

pub mod files;
mod lock;
pub mod process;
pub mod wake;

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

pub use lock::Lock;

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub fn sleep(milliseconds: u64) {
    thread::sleep(Duration::from_millis(milliseconds));
}

/// glibc keeps what each finished thread has freed, which a process that runs for days should give back.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes the allocator's own locks, and touches only free memory.
    unsafe {
        nix::libc::malloc_trim(0)
    };
}

/// Asks every `step` milliseconds until there is an answer, for at most `limit`.
pub fn poll<T, E>(
    limit: i64,
    step: u64,
    mut ask: impl FnMut() -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    let deadline = now() + limit;
    loop {
        let answer = ask()?;
        if answer.is_some() || now() >= deadline {
            return Ok(answer);
        }
        sleep(step);
    }
}

/// Does two things at once.
pub fn both<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (one.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), other)
    })
}

/// Maps on as many threads as there are cores, keeping the order.
pub fn map_parallel<T: Sync, U: Send>(items: &[T], map: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let work = || {
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        claims.map_while(|at| Some((at, map(items.get(at)?)))).collect::<Vec<_>>()
    };
    let threads =
        if items.len() < 2 { 1 } else { thread::available_parallelism().map_or(2, NonZero::get) };
    let mut results = thread::scope(|scope| {
        let others: Vec<_> = (1..threads.min(items.len())).map(|_| scope.spawn(work)).collect();
        let mut results = work();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
