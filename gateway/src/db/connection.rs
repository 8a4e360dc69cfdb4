//! One connection, which reaches a server process of its own or a pooler's shared ones.
//!
//! Its own process takes the settings once. Behind a pooler only a transaction stays with us, so
//! each piece of work is one, with settings that end with it.

use std::io;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection as _, PgConnection};
use tokio::time::{Instant, sleep, timeout};
use uuid::Uuid;

use super::catalog::{self, Found, Wanted};
use super::statements::{self, SessionSql};
use super::{Server, Servers, Unreachable};

/// A firewall may drop a connection that has been idle for longer, and tell neither end.
const SURELY_ALIVE: Duration = Duration::from_secs(1);
/// Such a one is doubted if it is silent for this long, and for two round trips.
const SILENCE: Duration = Duration::from_millis(300);

/// A server process. The start time tells it from a later one that reuses its id.
pub type Backend = (i32, String);

/// Where connections go, and the settings that work on them gets.
pub(crate) struct Target {
    servers: Servers,
    sql: SessionSql,
    /// For each server. Remembered, since asking waits for one of the pooler's processes. Transactions
    /// are right on any connection, so only a direct one is proved each time.
    poolers: Vec<OnceLock<Pooler>>,
}

#[derive(Clone, Copy)]
struct Pooler {
    keeps_statements: bool,
}

pub(crate) struct Connection {
    conn: PgConnection,
    pub server: Server,
    /// The role's `CONNECTION LIMIT`, if it has one and this is a direct connection.
    pub role_limit: Option<usize>,
    pooled: bool,
    caches_plans: bool,
    /// Behind a pooler, there is one only between [`Self::begin`] and [`Self::end`].
    backend: Option<Backend>,
    round_trip: Duration,
    /// By the wall clock, which runs on while a laptop sleeps.
    used_at: SystemTime,
}

/// A direct connection that may have been dropped in silence.
pub(crate) struct Doubt {
    server: Server,
    backend: Backend,
    pub silence: Duration,
    /// Its server process has had nothing to do since before this.
    idle_since: SystemTime,
}

impl Target {
    pub(crate) fn new(servers: Servers, sql: SessionSql) -> Self {
        let poolers = (0..servers.count()).map(|_| OnceLock::new()).collect();
        Self {
            servers,
            sql,
            poolers,
        }
    }

    pub(crate) async fn connect(&self) -> Result<Connection, Unreachable> {
        // A server process that started with this name was started for us alone. A pooler starts its
        // own, and passes a client's name on with SET.
        let mark = format!("tallygate:{:016x}:", Uuid::new_v4().as_u64_pair().1);
        let known = Vec::from_iter(self.poolers.iter().map(|own| own.get().copied()));
        let options = |server: &Server| match known[server.place] {
            Some(Pooler {
                keeps_statements: true,
            }) => server.options.clone(),
            Some(_) => unprepared(server),
            None => {
                let name = server.options.get_application_name().unwrap_or_default();
                server
                    .options
                    .clone()
                    .application_name(&format!("{mark}{name}"))
            }
        };
        let started = Instant::now();
        let (conn, server) = self.servers.connect_as(options).await?;
        let mut connection = Connection {
            conn,
            server: server.clone(),
            role_limit: None,
            pooled: true,
            caches_plans: false,
            backend: None,
            // Connecting takes at least three.
            round_trip: started.elapsed() / 3,
            used_at: SystemTime::now(),
        };
        if known[server.place].is_none() {
            server.in_time(self.meet(&mut connection)).await?;
        }
        Ok(connection)
    }

    /// Finds out what is at the other end. A server process of our own gets its settings on the way.
    async fn meet(&self, connection: &mut Connection) -> sqlx::Result<()> {
        let Connection { conn, server, .. } = connection;
        let started = Instant::now();
        let process = statements::configure(conn, self.sql.connect).await?;
        connection.round_trip = connection.round_trip.min(started.elapsed());
        if process.is_own {
            (connection.pooled, connection.role_limit) = (false, process.role_limit);
            connection.backend = Some(process.backend);
            return Ok(());
        }
        let keeps_statements = statements::pooler_keeps_statements(conn).await?;
        self.poolers[server.place].get_or_init(|| Pooler { keeps_statements });
        if !keeps_statements {
            let fresh = unprepared(server).connect().await?;
            std::mem::replace(conn, fresh).close().await?;
        }
        Ok(())
    }
}

/// PgBouncer keeps track of named statements only from 1.21, and by default only from 1.24.
fn unprepared(server: &Server) -> PgConnectOptions {
    server.options.clone().statement_cache_capacity(0)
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

impl Doubt {
    /// Asks over another connection whether our statement never arrived.
    pub(crate) async fn is_lost(&self) -> sqlx::Result<bool> {
        let work = async {
            let mut conn = unprepared(&self.server).connect().await?;
            let idle = self.idle_since.elapsed().unwrap_or_default();
            let has_worked = statements::has_worked(&mut conn, &self.backend, idle).await?;
            conn.close().await.map(|()| !has_worked)
        };
        self.server.in_time(work).await
    }
}

impl Connection {
    pub(crate) fn is_pooled(&self) -> bool {
        self.pooled
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.pooled && self.backend.is_some()
    }

    /// Its idle time counts from now.
    pub(crate) fn rest(&mut self) {
        self.used_at = SystemTime::now();
    }

    pub(crate) fn idle_for(&self) -> Duration {
        self.used_at.elapsed().unwrap_or_default()
    }

    /// How long it may be silent before it is doubted, if it has been idle for long enough.
    fn silence(&self) -> Option<Duration> {
        (self.idle_for() > SURELY_ALIVE).then(|| SILENCE + 2 * self.round_trip)
    }

    pub(crate) fn doubt(&self) -> Option<Doubt> {
        Some(Doubt {
            silence: self.silence()?,
            backend: self.backend.clone()?,
            server: self.server.clone(),
            idle_since: self.used_at + SURELY_ALIVE / 2,
        })
    }

    /// Costs a round trip only when the mode changes. Behind a pooler, no plan outlives its call.
    pub(crate) async fn cache_plans(&mut self, wanted: bool) -> sqlx::Result<()> {
        if !self.pooled && self.caches_plans != wanted {
            Box::pin(statements::cache_plans(&mut self.conn, wanted)).await?;
            self.caches_plans = wanted;
        }
        Ok(())
    }

    /// Puts the settings in force. That costs no round trip on a direct connection, nor does [`Self::end`].
    pub(crate) async fn begin(&mut self, target: &Target) -> sqlx::Result<&mut PgConnection> {
        if self.pooled {
            let silence = self.silence().unwrap_or(Duration::MAX);
            // Boxed, so that a direct call's future carries no room for it.
            let begun = Box::pin(timeout(
                silence,
                statements::configure(&mut self.conn, target.sql.begin),
            ));
            let process = begun
                .await
                .map_err(|_| io::Error::from(io::ErrorKind::TimedOut))?;
            self.backend = Some(process?.backend);
        }
        self.rest();
        Ok(&mut self.conn)
    }

    /// For a further statement between [`Self::begin`] and [`Self::end`].
    pub(crate) fn as_begun(&mut self) -> &mut PgConnection {
        &mut self.conn
    }

    pub(crate) async fn end(&mut self) -> sqlx::Result<()> {
        if self.is_in_transaction() {
            // Forgotten first: once the rollback is sent, the process may be serving someone else.
            self.backend = None;
            Box::pin(statements::rollback(&mut self.conn)).await?;
        }
        Ok(())
    }

    pub(crate) async fn read_catalog(
        &mut self,
        target: &Target,
        wanted: &Wanted<'_>,
    ) -> sqlx::Result<Found> {
        self.end().await?;
        let pooled = self.pooled;
        let conn = self.begin(target).await?;
        if !pooled {
            return catalog::read(conn, wanted).await;
        }
        statements::settle(conn).await?;
        let found = catalog::read_settled(conn, wanted).await?;
        self.end().await.map(|()| found)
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
