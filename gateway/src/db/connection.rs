//! One connection, which reaches a server process of its own or a pooler's shared ones.
//!
//! Its own process takes the settings once. Behind a pooler only a transaction stays with us, so
//! each piece of work is one, with settings that end with it.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection as _, PgConnection, PgTransaction};
use tallygate_spec::Session;
use tokio::time::sleep;
use uuid::Uuid;

use super::statements::{self, Extent, Limits};
use super::{Server, Servers, Unreachable};

/// A server process. The start time tells it from a later one that reuses its id.
pub type Backend = (i32, String);

/// Where connections go, and the settings that work on them gets.
pub(crate) struct Target {
    servers: Servers,
    session: Session,
    pub limits: Limits,
    /// For each server. Remembered, since asking waits for one of the pooler's processes. Transactions
    /// are right on any connection, so only a direct one is proved each time.
    pooled: Vec<AtomicBool>,
}

pub(crate) struct Connection {
    conn: PgConnection,
    pub server: Server,
    pooled: bool,
    caches_plans: bool,
    /// Behind a pooler, there is one only during a [`Scope`].
    backend: Option<Backend>,
}

/// A connection with the target's settings in force.
pub(crate) enum Scope<'a> {
    Direct(&'a mut PgConnection),
    Pooled(PgTransaction<'a>, &'a mut Option<Backend>),
}

impl Target {
    pub(crate) fn new(servers: Servers, session: Session, limits: Limits) -> Self {
        Self {
            pooled: (0..servers.count()).map(|_| false.into()).collect(),
            servers,
            session,
            limits,
        }
    }

    pub(crate) async fn connect(&self) -> Result<Connection, Unreachable> {
        // A server process that started with this name was started for us alone. A pooler starts its
        // own, and passes a client's name on with SET.
        let name = format!("tallygate {}", Uuid::new_v4().simple());
        let known: Vec<_> = self.pooled.iter().map(|own| own.load(Relaxed)).collect();
        let options = |server: &Server| match known[server.place] {
            true => unprepared(server),
            false => server.options.clone().application_name(&name),
        };
        let (mut conn, server) = self.servers.connect_as(options).await?;
        let mut backend = None;
        let set_up = async {
            if known[server.place] {
                return Ok(conn);
            }
            if statements::startup_name(&mut conn).await? == name {
                backend = Some(self.configure(&mut conn, server, Extent::Session).await?);
                return Ok(conn);
            }
            self.pooled[server.place].store(true, Relaxed);
            conn.close().await?;
            unprepared(server).connect().await
        };
        Ok(Connection {
            conn: server.in_time(set_up).await?,
            server: server.clone(),
            pooled: backend.is_none(),
            caches_plans: false,
            backend,
        })
    }

    async fn configure(
        &self,
        conn: &mut PgConnection,
        server: &Server,
        extent: Extent,
    ) -> sqlx::Result<Backend> {
        let name = server.options.get_application_name();
        statements::configure(conn, &self.session, Some(self.limits), name, extent).await
    }
}

/// PgBouncer keeps track of named statements only from 1.21, and by default only from 1.24.
fn unprepared(server: &Server) -> PgConnectOptions {
    server.options.clone().statement_cache_capacity(0)
}

/// Gives a connection that is in a transaction these limits until that ends.
pub async fn limit(conn: &mut PgConnection, limits: Limits) -> sqlx::Result<Backend> {
    let session = Session {
        time_zone: "UTC".to_owned(),
        ..Session::default()
    };
    statements::configure(conn, &session, Some(limits), None, Extent::Transaction).await
}

/// Ends server processes whose connections were abandoned, and with them any query. It returns once
/// they are gone, so that they count against no limit.
pub async fn terminate(server: &Server, backends: &[Backend]) -> sqlx::Result<()> {
    let work = async {
        let mut conn = loop {
            match unprepared(server).connect().await {
                // Those processes may be what fills the role's limit. Most notice our leaving in time.
                Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some("53300") => {
                    sleep(Duration::from_millis(250)).await;
                }
                conn => break conn?,
            }
        };
        let mut transaction = statements::begin(&mut conn).await?;
        while statements::terminate(&mut transaction, backends).await? > 0 {
            sleep(Duration::from_millis(5)).await;
        }
        transaction.rollback().await?;
        conn.close().await
    };
    server.in_time(work).await
}

impl Connection {
    pub(crate) fn is_pooled(&self) -> bool {
        self.pooled
    }

    /// Costs a round trip only when the mode changes. Behind a pooler, no plan outlives its call.
    pub(crate) async fn cache_plans(&mut self, wanted: bool) -> sqlx::Result<()> {
        if !self.pooled && self.caches_plans != wanted {
            Box::pin(statements::cache_plans(&mut self.conn, wanted)).await?;
            self.caches_plans = wanted;
        }
        Ok(())
    }

    /// Costs no round trip on a direct connection, and nor does [`Scope::end`].
    pub(crate) async fn scope(&mut self, target: &Target) -> sqlx::Result<Scope<'_>> {
        if !self.pooled {
            return Ok(Scope::Direct(&mut self.conn));
        }
        // Boxed, so that a direct call's future carries no room for it.
        Box::pin(async {
            let mut transaction = statements::begin(&mut self.conn).await?;
            let backend = target.configure(&mut transaction, &self.server, Extent::Transaction);
            self.backend = Some(backend.await?);
            Ok(Scope::Pooled(transaction, &mut self.backend))
        })
        .await
    }

    /// Hangs up, and gives the server process that may still be working. PgBouncer never reuses
    /// one whose client left in a transaction, so ending it harms no other client.
    pub(crate) fn abandon(self) -> Option<(Server, Backend)> {
        Some((self.server, self.backend?))
    }

    pub(crate) async fn close(self) -> sqlx::Result<()> {
        self.conn.close().await
    }
}

impl Scope<'_> {
    pub(crate) async fn end(self) -> sqlx::Result<()> {
        let Self::Pooled(transaction, backend) = self else {
            return Ok(());
        };
        // Forgotten first: once the rollback is sent, the process may be serving someone else.
        *backend = None;
        transaction.rollback().await
    }
}

impl Deref for Scope<'_> {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        match self {
            Self::Direct(conn) => conn,
            Self::Pooled(transaction, _) => transaction,
        }
    }
}

impl DerefMut for Scope<'_> {
    fn deref_mut(&mut self) -> &mut PgConnection {
        match self {
            Self::Direct(conn) => conn,
            Self::Pooled(transaction, _) => transaction,
        }
    }
}
