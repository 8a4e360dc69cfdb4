//! Connections: made on first use, reused without a ping, and never left running a query.
//!
//! Each server process holds a slot from before it is started until it is gone, so their number stays
//! within the limit however callers come and go. sqlx's own pool does not see to that, and it pings on
//! each release, which would double a call's round trips.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::TaskTracker;

use super::connection::{Connection, Scope, Target, terminate};
use super::{Backend, Server, Unreachable};

/// Firewalls drop idle connections silently, and a call on one would wait out its whole time limit.
const MAX_IDLE: Duration = Duration::from_secs(60);
/// How long closing may wait for abandoned queries to be stopped.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a server that had no room is left alone.
const WHEN_FULL: Duration = Duration::from_millis(500);

pub(crate) struct Pool {
    pub target: Target,
    /// How many connections calls may have. One more is kept for stopping abandoned queries.
    pub size: usize,
    slots: Arc<Semaphore>,
    /// The most recently used comes last. These hold no slot, but none is made while one is here.
    idle: Mutex<Vec<(Connection, Instant)>>,
    returned: Notify,
    full_until: Mutex<Option<Instant>>,
    abandoned: Mutex<Vec<(Server, Backend, OwnedSemaphorePermit)>>,
    is_stopping: tokio::sync::Mutex<()>,
    tasks: TaskTracker,
    leased: AtomicUsize,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics with the lock")
}

impl Pool {
    /// `max_connections` is at least two.
    pub(crate) fn new(target: Target, max_connections: usize) -> Arc<Self> {
        Arc::new(Self {
            target,
            size: max_connections - 1,
            slots: Arc::new(Semaphore::new(max_connections - 1)),
            idle: Mutex::default(),
            returned: Notify::new(),
            full_until: Mutex::default(),
            abandoned: Mutex::default(),
            is_stopping: Default::default(),
            tasks: TaskTracker::new(),
            leased: AtomicUsize::new(0),
        })
    }

    /// Waits for a slot, and under a role's `CONNECTION LIMIT` for a connection too.
    pub(crate) async fn lease(self: &Arc<Self>) -> Result<Lease, Unreachable> {
        let slot = Arc::clone(&self.slots).acquire_owned().await;
        let mut slot = slot.expect("it is never closed");
        loop {
            if let Some(connection) = self.take_idle() {
                return Ok(self.lend(connection, slot, true));
            }
            let full_until = *locked(&self.full_until);
            if let Some(until) = full_until.filter(|until| Instant::now() < *until) {
                let _ = timeout_at(until, self.returned.notified()).await;
                continue;
            }
            // In a task of its own, so that a caller who leaves does not cut the handshake short.
            let pool = Arc::clone(self);
            let connecting = tokio::spawn(async move {
                match pool.target.connect().await {
                    Ok(connection) => Ok(pool.lend(connection, slot, false)),
                    Err(failure) => Err((failure, slot)),
                }
            });
            match connecting.await.expect("connecting does not panic") {
                Ok(lease) => return Ok(lease),
                Err((failure, own)) if failure.is_full() => {
                    slot = own;
                    if locked(&self.full_until)
                        .replace(Instant::now() + WHEN_FULL)
                        .is_none()
                    {
                        tracing::warn!(cause = ?failure.to_string(), "calls wait for a connection");
                    }
                }
                Err((failure, _)) => return Err(failure),
            }
        }
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = locked(&self.idle);
        idle.retain(|(_, since)| since.elapsed() < MAX_IDLE);
        idle.pop().map(|(connection, _)| connection)
    }

    fn lend(
        self: &Arc<Self>,
        connection: Connection,
        slot: OwnedSemaphorePermit,
        is_reused: bool,
    ) -> Lease {
        self.leased.fetch_add(1, Relaxed);
        Lease {
            pool: Arc::clone(self),
            held: Some((connection, slot)),
            is_reused,
            is_busy: false,
        }
    }

    /// How many connections are in use, and how many are idle.
    pub(crate) fn connections(&self) -> [usize; 2] {
        [self.leased.load(Relaxed), locked(&self.idle).len()]
    }

    /// Drops the idle connections, which whatever ended one has most likely ended too.
    pub(crate) fn forget_idle(&self) {
        locked(&self.idle).clear();
    }

    /// Waits for abandoned queries to be stopped, and says goodbye on the idle connections.
    pub(crate) async fn close(&self) {
        for (idle, _) in locked(&self.idle).drain(..) {
            self.tasks.spawn(idle.close());
        }
        self.tasks.close();
        if timeout(CLOSE_TIMEOUT, self.tasks.wait()).await.is_err() {
            tracing::warn!(
                "the database did not answer in time; a query may run on until its time limit"
            );
        }
    }

    /// All that are waiting are stopped over one connection.
    async fn stop_abandoned(self: Arc<Self>) {
        let _alone = self.is_stopping.lock().await;
        let mut waiting = std::mem::take(&mut *locked(&self.abandoned));
        waiting.sort_by_key(|(server, ..)| server.place);
        for together in waiting.chunk_by(|(a, ..), (b, ..)| a.place == b.place) {
            let backends = Vec::from_iter(together.iter().map(|(_, backend, _)| backend.clone()));
            if let Err(error) = terminate(&together[0].0, &backends).await {
                tracing::warn!(cause = ?error.to_string(), "cannot stop an abandoned query; it may run on until its time limit");
            }
        }
    }
}

/// A connection in use. If it is dropped in the middle of its work, its server process is terminated,
/// since dropping a future does nothing to the query that it started.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    held: Option<(Connection, OwnedSemaphorePermit)>,
    /// It sat in the pool, where it may have died unnoticed.
    pub is_reused: bool,
    is_busy: bool,
}

impl Lease {
    pub(crate) async fn scope(&mut self) -> sqlx::Result<Scope<'_>> {
        self.is_busy = true;
        let (connection, _) = self.held.as_mut().expect("it holds one until it ends");
        connection.scope(&self.pool.target).await
    }

    pub(crate) async fn cache_plans(&mut self, wanted: bool) -> sqlx::Result<()> {
        self.is_busy = true;
        let (connection, _) = self.held.as_mut().expect("it holds one until it ends");
        connection.cache_plans(wanted).await
    }

    /// Returns a connection that has finished its work.
    pub(crate) fn release(mut self) {
        self.is_busy = false;
    }

    /// Drops a connection that is already lost.
    pub(crate) fn discard(mut self) {
        self.held = None;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let pool = &self.pool;
        pool.leased.fetch_sub(1, Relaxed);
        let Some((connection, slot)) = self.held.take() else {
            return;
        };
        if !self.is_busy {
            locked(&pool.idle).push((connection, Instant::now()));
            pool.returned.notify_one();
        } else if let Some((server, backend)) = connection.abandon() {
            locked(&pool.abandoned).push((server, backend, slot));
            pool.tasks.spawn(Arc::clone(pool).stop_abandoned());
        }
    }
}
