//! How many quick statements run at once on a database that shares this machine's cores.
//!
//! More server processes than the cores can run only take turns, and empty each other's caches.

use std::sync::OnceLock;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::spin::CORES;

const FOR_EACH_CORE: usize = 2;
/// A statement that is usually quick may be stuck on a lock, and must not hold up the rest.
const LONGEST_WAIT: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Lanes(OnceLock<Semaphore>);

impl Lanes {
    /// None if the caller is to go on without one.
    pub(crate) async fn enter(&self) -> Option<SemaphorePermit<'_>> {
        let lanes = (self.0).get_or_init(|| Semaphore::new(*CORES * FOR_EACH_CORE));
        let entered = tokio::time::timeout(LONGEST_WAIT, lanes.acquire()).await;
        entered.ok()?.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn full_lanes_delay_a_call_and_never_stop_it() {
        let (lanes, mut held) = (Lanes::default(), Vec::new());
        while let Some(lane) = lanes.enter().await {
            held.push(lane);
        }
        assert_eq!(held.len(), *CORES * FOR_EACH_CORE);
        held.pop();
        assert!(lanes.enter().await.is_some());
    }
}
