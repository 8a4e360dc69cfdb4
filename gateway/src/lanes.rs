//! How many quick statements run at once on a database that shares this machine's cores.
//!
//! More server processes than the cores can run only take turns, and empty each other's caches.

use std::sync::OnceLock;
use std::time::Duration;

use tokio::sync::Semaphore;

use crate::spin::CORES;

const FOR_EACH_CORE: usize = 2;
/// A statement that is usually quick may be slow this time, and must not hold up the rest.
const LONGEST: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Lanes(OnceLock<Semaphore>);

impl Lanes {
    /// Work that has waited for a lane or held one for too long goes on without.
    pub(crate) async fn run<T>(&self, mut work: impl Future<Output = T> + Unpin) -> T {
        let lanes = (self.0).get_or_init(|| Semaphore::new(*CORES * FOR_EACH_CORE));
        let in_a_lane = async {
            let _lane = lanes.acquire().await;
            (&mut work).await
        };
        match tokio::time::timeout(LONGEST, in_a_lane).await {
            Ok(outcome) => outcome,
            Err(_) => work.await,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::{pending, ready};

    use futures_util::FutureExt;
    use tokio::task::unconstrained;

    use super::*;

    #[tokio::test]
    async fn work_beyond_the_lanes_waits_and_stuck_work_gives_its_lane_up() {
        let (lanes, count, started) = (Lanes::default(), *CORES * FOR_EACH_CORE, Cell::new(0));
        let stuck = || {
            Box::pin(unconstrained(lanes.run(Box::pin(async {
                started.set(started.get() + 1);
                pending::<()>().await;
            }))))
        };
        let mut all: Vec<_> = (0..=count).map(|_| stuck()).collect();
        assert!(all.iter_mut().all(|work| work.now_or_never().is_none()));
        assert_eq!(started.get(), count);
        tokio::time::sleep(LONGEST * 2).await;
        assert!(all.iter_mut().all(|work| work.now_or_never().is_none()));
        assert_eq!(started.get(), count + 1);
        assert!(lanes.run(ready(())).now_or_never().is_some());
    }
}
