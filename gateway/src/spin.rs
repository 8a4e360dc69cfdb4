//! Waiting for a database on the same machine without going to sleep.
//!
//! Waking a sleeping core takes about as long as PostgreSQL takes for a small statement. So when a
//! tool's last answer came that quickly, and nothing else is going on, the next is polled for.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The most processor time that one call can spend on it.
const LONGEST: Duration = Duration::from_micros(250);

pub(crate) static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

#[derive(Default)]
pub(crate) struct Spin {
    pays: AtomicBool,
}

impl Spin {
    /// Awaits `answer`, and keeps the runtime awake for a moment while `alone` holds.
    pub(crate) async fn wait<T>(
        &self,
        answer: impl Future<Output = T>,
        alone: impl Fn() -> bool,
    ) -> T {
        let started = Instant::now();
        let stay_awake = async {
            // On one core, polling would only keep PostgreSQL from running.
            let pays = self.pays.load(Relaxed) && *CORES > 1;
            while pays && alone() && started.elapsed() < LONGEST {
                // The runtime looks at its sockets before it comes back here.
                tokio::task::yield_now().await;
            }
            std::future::pending().await
        };
        let answer = tokio::select! {
            biased;
            answer = answer => answer,
            never = stay_awake => never,
        };
        self.pays.store(started.elapsed() < LONGEST, Relaxed);
        answer
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_slow_answer_ends_the_polling_and_the_next_is_slept_for() {
        let spin = Spin {
            pays: AtomicBool::new(true),
        };
        let polls = Cell::new(0);
        let alone = || {
            polls.set(polls.get() + 1);
            true
        };
        spin.wait(tokio::time::sleep(LONGEST * 20), alone).await;
        assert_eq!(polls.replace(0) > 0, *CORES > 1);
        spin.wait(tokio::time::sleep(LONGEST * 20), alone).await;
        assert_eq!(polls.get(), 0);
    }
}
