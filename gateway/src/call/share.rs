//! A part of the pool, whose size may turn out smaller than its setting.

use tokio::sync::{Semaphore, SemaphorePermit};

/// Divided by any number of connections, it leaves too little for one more.
const WHOLE: usize = 1_000_000;

pub(super) struct Share(Semaphore);

impl Share {
    pub(super) fn new() -> Self {
        Self(Semaphore::new(WHOLE))
    }

    /// Waits until fewer than `connections` turns are taken.
    pub(super) async fn turn(&self, connections: usize) -> SemaphorePermit<'_> {
        let part = WHOLE / connections.max(1);
        let turn = self.0.acquire_many(part as u32).await;
        turn.expect("it is never closed")
    }
}
