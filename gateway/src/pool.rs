//! Connections: made on first use, reused without a ping, and never left running a query.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::connection::{Connection, Scope, Target};

pub(crate) const MAX_CONNECTIONS: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Firewalls drop idle connections silently, and a call on one would wait out its whole time limit.
const MAX_IDLE: Duration = Duration::from_secs(60);
/// How long closing may wait for abandoned queries to be stopped.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// sqlx's own pool pings on each release, which would double a call's round trips.
pub(crate) struct Pool {
    connections: managed::Pool<Connector>,
    stopping: TaskTracker,
}

impl Pool {
    pub(crate) fn new(target: Target) -> Self {
        let connections = managed::Pool::builder(Connector(Arc::new(target)))
            .max_size(MAX_CONNECTIONS)
            .queue_mode(QueueMode::Lifo)
            .build()
            .expect("only timeouts can make the builder fail");
        Self {
            connections,
            stopping: TaskTracker::new(),
        }
    }

    pub(crate) async fn lease(&self) -> sqlx::Result<Lease<'_>> {
        match self.connections.get().await {
            Ok(object) => Ok(Lease {
                pool: self,
                object: Some(object),
            }),
            Err(PoolError::Backend(error)) => Err(error),
            Err(_) => Err(sqlx::Error::PoolClosed),
        }
    }

    pub(crate) fn status(&self) -> deadpool::Status {
        self.connections.status()
    }

    /// Drops the idle connections, which whatever ended one has most likely ended too.
    pub(crate) fn forget_idle(&self) {
        self.connections.retain(|_, _| false);
    }

    /// Waits for abandoned queries to be stopped, and says goodbye on the idle connections.
    pub(crate) async fn close(&self) {
        for idle in self.connections.retain(|_, _| false).removed {
            self.stopping.spawn(idle.close());
        }
        self.stopping.close();
        if timeout(CLOSE_TIMEOUT, self.stopping.wait()).await.is_err() {
            tracing::warn!(
                "the database did not answer in time; a query may run on until its time limit"
            );
        }
    }
}

/// A connection in use. Dropped without [`Lease::release`], its server process is terminated,
/// since dropping a future does nothing to the query that it started.
pub(crate) struct Lease<'a> {
    pool: &'a Pool,
    object: Option<Object<Connector>>,
}

impl Lease<'_> {
    /// Whether it sat in the pool, where it may have died unnoticed.
    pub(crate) fn is_reused(&self) -> bool {
        self.object
            .as_ref()
            .is_some_and(|object| Object::metrics(object).recycle_count > 0)
    }

    pub(crate) async fn scope(&mut self) -> sqlx::Result<Scope<'_>> {
        let target = &self.pool.connections.manager().0;
        self.connection().scope(target).await
    }

    pub(crate) async fn cache_plans(&mut self, wanted: bool) -> sqlx::Result<()> {
        self.connection().cache_plans(wanted).await
    }

    fn connection(&mut self) -> &mut Connection {
        self.object
            .as_mut()
            .expect("a lease holds its connection until it ends")
    }

    /// Returns a connection that has finished its work.
    pub(crate) fn release(mut self) {
        self.object = None;
    }

    /// Drops a connection that is already lost.
    pub(crate) fn discard(mut self) {
        drop(self.object.take().map(Object::take));
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let conn = self.object.take().map(Object::take);
        let Some(backend) = conn.and_then(Connection::abandon) else {
            return;
        };
        let target = Arc::clone(&self.pool.connections.manager().0);
        self.pool.stopping.spawn(async move {
            if let Err(error) = in_time(target.terminate(&backend)).await {
                tracing::warn!(cause = ?error.to_string(), "cannot stop an abandoned query; it may run on until its time limit");
            }
        });
    }
}

struct Connector(Arc<Target>);

impl managed::Manager for Connector {
    type Type = Connection;
    type Error = sqlx::Error;

    async fn create(&self) -> sqlx::Result<Connection> {
        // Boxed, or every call's future would carry room for a TLS handshake.
        Box::pin(in_time(self.0.connect())).await
    }

    async fn recycle(&self, _: &mut Connection, metrics: &Metrics) -> RecycleResult<sqlx::Error> {
        if metrics.last_used() > MAX_IDLE {
            return Err(RecycleError::message("idle for too long"));
        }
        Ok(())
    }
}

async fn in_time<T>(connecting: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let timed_out = |_| io::Error::from(io::ErrorKind::TimedOut);
    timeout(CONNECT_TIMEOUT, connecting)
        .await
        .map_err(timed_out)?
}
