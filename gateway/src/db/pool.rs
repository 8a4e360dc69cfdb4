//! Connections: kept between calls, reused without a ping, and never left running a query.
//!
//! Each server process holds a slot from before it is started until it is gone, so their number stays
//! within the limit however callers come and go. sqlx's own pool does not see to that, and it pings on
//! each release, which would double a call's round trips.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::task::TaskTracker;

use super::connection::{Connection, Doubt, Target, terminate};
use super::{Backend, Server, Unreachable};

/// An assistant may pause for half an hour, and its next call should find a connection.
const MAX_IDLE: Duration = Duration::from_secs(35 * 60);
/// For the others, which only a burst of calls needs.
const MAX_IDLE_SPARE: Duration = Duration::from_secs(60);
/// How long closing may wait for abandoned queries to be stopped.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a server that had no room is left alone.
const WHEN_FULL: Duration = Duration::from_millis(500);

pub(crate) struct Pool {
    pub target: Target,
    /// How many connections calls may have. One more is kept for stopping abandoned queries.
    pub size: usize,
    /// The same, or the role's `CONNECTION LIMIT` if that is lower.
    room: AtomicUsize,
    slots: Arc<Semaphore>,
    /// The most recently used comes last. These hold no slot, but none is made while one is here.
    idle: Mutex<Vec<Connection>>,
    returned: Notify,
    full_until: Mutex<Option<Instant>>,
    abandoned: Mutex<Vec<(Server, Backend, OwnedSemaphorePermit)>>,
    /// Whoever holds it may open the one more.
    spare: tokio::sync::Mutex<()>,
    tasks: TaskTracker,
    leased: AtomicUsize,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics with the lock")
}

impl Pool {
    /// `max_connections` is at least two.
    pub(crate) fn new(target: Target, max_connections: usize) -> Arc<Self> {
        let size = max_connections - 1;
        Arc::new(Self {
            target,
            size,
            room: size.into(),
            slots: Arc::new(Semaphore::new(size)),
            idle: Mutex::default(),
            returned: Notify::new(),
            full_until: Mutex::default(),
            abandoned: Mutex::default(),
            spare: Default::default(),
            tasks: TaskTracker::new(),
            leased: AtomicUsize::new(0),
        })
    }

    /// How many connections calls can have, as far as is known.
    pub(crate) fn room(&self) -> usize {
        self.room.load(Relaxed)
    }

    /// Waits for a slot, and under a role's `CONNECTION LIMIT` for a connection too.
    pub(crate) async fn lease(self: &Arc<Self>) -> Result<Lease, Unreachable> {
        let slot = Arc::clone(&self.slots).acquire_owned().await;
        let mut slot = slot.expect("it is never closed");
        loop {
            if let Some(connection) = self.take_idle() {
                return Ok(self.lend(connection, slot));
            }
            let full_until = *locked(&self.full_until);
            if let Some(until) = full_until.filter(|until| Instant::now() < *until) {
                let _ = timeout_at(until, self.returned.notified()).await;
                continue;
            }
            // In a task of its own, so that the handshake ends even if nobody waits for it.
            let pool = Arc::clone(self);
            let connecting = tokio::spawn(async move {
                match pool.target.connect().await {
                    Ok(connection) => {
                        let limit = connection.role_limit.unwrap_or(pool.size);
                        pool.room.store(limit.clamp(1, pool.size), Relaxed);
                        Ok(pool.lend(connection, slot))
                    }
                    Err(failure) => Err((failure, slot)),
                }
            });
            let connected = tokio::select! {
                biased;
                connected = connecting => connected.expect("connecting does not panic"),
                lease = self.next_returned() => return Ok(lease),
            };
            match connected {
                Ok(lease) => return Ok(lease),
                Err((failure, own)) if failure.is_full() => {
                    slot = own;
                    let before = locked(&self.full_until).replace(Instant::now() + WHEN_FULL);
                    if before.is_none() {
                        tracing::warn!(cause = ?failure.to_string(), "calls wait for a connection");
                    }
                }
                Err((failure, _)) => return Err(failure),
            }
        }
    }

    /// A connection that another call gives back is often there sooner than a new one.
    async fn next_returned(self: &Arc<Self>) -> Lease {
        loop {
            self.returned.notified().await;
            if let Ok(slot) = Arc::clone(&self.slots).try_acquire_owned()
                && let Some(connection) = self.take_idle()
            {
                return self.lend(connection, slot);
            }
        }
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = locked(&self.idle);
        let latest = idle.pop();
        let stale = idle.partition_point(|own| own.idle_for() > MAX_IDLE_SPARE);
        idle.drain(..stale)
            .for_each(|own| _ = self.tasks.spawn(own.close()));
        latest.filter(|connection| connection.idle_for() < MAX_IDLE)
    }

    fn lend(self: &Arc<Self>, connection: Connection, slot: OwnedSemaphorePermit) -> Lease {
        self.leased.fetch_add(1, Relaxed);
        Lease {
            pool: Arc::clone(self),
            held: Some((connection, slot)),
            is_busy: false,
        }
    }

    /// Ends only if a doubted connection stays silent, and its server process has heard nothing.
    pub(crate) async fn until_lost(self: &Arc<Self>, doubt: Option<Doubt>) {
        if let Some(doubt) = doubt {
            sleep(doubt.silence).await;
            let pool = Arc::clone(self);
            let asking = tokio::spawn(async move {
                let _spare = pool.spare.lock().await;
                doubt.is_lost().await
            });
            if let Ok(Ok(true)) = asking.await {
                return;
            }
        }
        std::future::pending().await
    }

    pub(crate) fn in_use(&self) -> usize {
        self.leased.load(Relaxed)
    }

    /// How many connections are in use, and how many are idle.
    pub(crate) fn connections(&self) -> [usize; 2] {
        [self.in_use(), locked(&self.idle).len()]
    }

    /// Drops the idle connections, which whatever ended one has most likely ended too.
    pub(crate) fn forget_idle(&self) {
        locked(&self.idle).clear();
    }

    /// Waits for transactions to end and abandoned queries to be stopped, and then says goodbye on the
    /// idle connections.
    pub(crate) async fn close(&self) {
        self.tasks.close();
        let closing = async {
            self.tasks.wait().await;
            let idle = std::mem::take(&mut *locked(&self.idle));
            for connection in idle {
                let _ = connection.close().await;
            }
        };
        if timeout(CLOSE_TIMEOUT, closing).await.is_err() {
            tracing::warn!(
                "the database did not answer in time; a query may run on until its time limit"
            );
        }
    }

    /// All that are waiting are stopped over one connection.
    async fn stop_abandoned(self: Arc<Self>) {
        let _spare = self.spare.lock().await;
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

    is_busy: bool,
}

impl Lease {
    /// The connection counts as busy from now until it is released.
    pub(crate) fn connection(&mut self) -> &mut Connection {
        self.is_busy = true;
        &mut self.held.as_mut().expect("it holds one until it ends").0
    }

    /// Returns a connection that has finished its work. The reply does not wait for its transaction to end.
    pub(crate) fn release(mut self) {
        let (is_open, tasks) = (
            self.connection().is_in_transaction(),
            self.pool.tasks.clone(),
        );
        if !is_open {
            self.connection().rest();
            self.is_busy = false;
            return;
        }
        tasks.spawn(async move {
            let patience = self.connection().server.patience;
            if let Ok(Ok(())) = timeout(patience, self.connection().end()).await {
                self.release();
            }
        });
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
            locked(&pool.idle).push(connection);
            drop(slot);
            pool.returned.notify_one();
        } else if let Some((server, backend)) = connection.abandon() {
            locked(&pool.abandoned).push((server, backend, slot));
            pool.tasks.spawn(Arc::clone(pool).stop_abandoned());
        }
    }
}
