//! The database that a command reads: a throwaway one, unless it is given a URL.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, Row};
use sqlx::{Connection, PgConnection};
use tallygate::db::{self, Backend, Server, Servers};
use tallygate::spec::{Limits, Session};
use tallygate_compiler::{Extent, settings_sql};

use crate::terminal::{progress, warning};
use crate::throwaway::Throwaway;

/// For each statement that describes. One that runs a tool has that tool's time limit.
pub const LIMITS: Limits = Limits {
    statement: Duration::from_secs(30),
    lock: Duration::from_secs(5),
};

/// The server process that works for this command in the database of `--database-url`.
static WORKING: Mutex<Option<(Server, Backend)>> = Mutex::new(None);

pub struct Target {
    /// In a read-only transaction.
    pub connection: PgConnection,
    _throwaway: Option<Throwaway>,
}

impl Target {
    pub async fn open(root: &Path, url: Option<&str>) -> Result<Self> {
        let Some(url) = url else {
            let throwaway = Throwaway::of_project(root).await?;
            return Self::reading(throwaway.database.connect().await?, Some(throwaway)).await;
        };
        let servers = Servers::of(url).context("--database-url is not valid")?;
        progress("Connecting", "to --database-url");
        let connected = servers.connect().await;
        let (mut connection, server) = connected.context("cannot connect to --database-url")?;
        let backend = begin(&mut connection).await?;
        *WORKING.lock().expect("nothing panics with the lock") = Some((server.clone(), backend));
        Ok(Self {
            connection,
            _throwaway: None,
        })
    }

    /// A throwaway database that does not load the sample rows.
    pub async fn empty(root: &Path) -> Result<Self> {
        let throwaway = Throwaway::of_schema(root).await?;
        Self::reading(throwaway.database.connect().await?, Some(throwaway)).await
    }

    pub async fn reading(
        mut connection: PgConnection,
        throwaway: Option<Throwaway>,
    ) -> Result<Self> {
        begin(&mut connection).await?;
        Ok(Self {
            connection,
            _throwaway: throwaway,
        })
    }
}

/// The transaction never ends, so not even a setting outlives it behind a connection pooler.
async fn begin(connection: &mut PgConnection) -> Result<Backend> {
    std::mem::forget(connection.begin_with("BEGIN READ ONLY").await?);
    let session = Session {
        time_zone: "UTC".to_owned(),
        ..Session::default()
    };
    let sql = settings_sql(&session, Some(LIMITS), Extent::Transaction);
    let process = sqlx::raw_sql(AssertSqlSafe(sql))
        .fetch_one(connection)
        .await?;
    Ok((process.try_get(0)?, process.try_get(1)?))
}

/// Call it when a command has been dropped. PostgreSQL would go on with its query, and keep its locks.
pub async fn stop_query() {
    let working = WORKING.lock().expect("nothing panics with the lock").take();
    if let Some((server, backend)) = working
        && let Err(error) = db::terminate(&server, &[backend]).await
    {
        warning(&format!("a query may run on until its time limit: {error}"));
    }
}

/// Gives a connection the settings that every tool's statement assumes, and makes it read-only.
///
/// That includes `plan_cache_mode = force_custom_plan`, so set any other mode afterwards.
pub async fn apply_session(connection: &mut PgConnection, session: &Session) -> sqlx::Result<()> {
    let sql = AssertSqlSafe(settings_sql(session, None, Extent::Session));
    sqlx::raw_sql(sql).execute(connection).await.map(drop)
}
