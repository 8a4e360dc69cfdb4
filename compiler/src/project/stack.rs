//! Threads with room for deep recursion.

use std::thread::{self, Scope, ScopedJoinHandle};

/// Every stage recurses, and an unoptimized build has large frames. Only what is touched is used.
const STACK: usize = 512 << 20;

fn spawn_with_large_stack<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    thread::Builder::new()
        .stack_size(STACK)
        .spawn_scoped(scope, work)
        .expect("a thread starts")
}

/// What the thread returned. If it panicked, so does this one.
fn joined<T>(worker: ScopedJoinHandle<T>) -> T {
    worker
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| joined(spawn_with_large_stack(scope, work)))
}

pub fn map_on_every_core<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let shares = items.chunks(items.len().div_ceil(cores).max(1));
    let work = |share: &[T]| -> Vec<U> { share.iter().map(&work).collect() };
    thread::scope(|scope| {
        let start = |share| spawn_with_large_stack(scope, move || work(share));
        let workers: Vec<_> = shares.map(start).collect();
        workers.into_iter().flat_map(joined).collect()
    })
}
