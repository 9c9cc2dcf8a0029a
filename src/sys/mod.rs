//! Processes, locks, signals and atomic writes. Knows nothing of boards or lanes.

mod clock;
pub mod files;
mod lock;
mod log;
pub mod modes;
pub mod process;
pub mod running;
pub mod wake;

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub use clock::{Clock, now, poll, poll_by, sleep};
pub use lock::Lock;
pub use log::BoundedLog;

/// glibc keeps what each finished thread has freed, which a process that runs for days should give back.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes the allocator's own locks, and touches only free memory.
    unsafe {
        nix::libc::malloc_trim(0)
    };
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
