//! A database with the fixture's schema, seen as its administrator.

use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use tallygate_cli::throwaway::{Options, Server};
use url::Url;

use super::{Gateway, eventually};

pub fn server() -> Server {
    Server::start_with(&Options {
        tcp: true,
        ..Options::default()
    })
    .unwrap()
}

pub fn with_port(url: &str, port: u16) -> String {
    let mut url = Url::parse(url).unwrap();
    url.set_port(Some(port)).unwrap();
    url.into()
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    runtime().block_on(work)
}

#[derive(Clone)]
pub struct Site {
    /// Where changes are made.
    pub primary: String,
    /// Where the gateway's statements run: the primary or its replica.
    pub serving: String,
    /// What the gateway is given.
    pub url: String,
}

impl Site {
    pub fn on(server: &Server) -> Self {
        let database = block_on(server.database()).unwrap();
        block_on(database.load_project(env!("CARGO_MANIFEST_DIR").as_ref())).unwrap();
        let url = database.url().to_owned();
        Self {
            primary: url.clone(),
            serving: url.clone(),
            url,
        }
    }

    /// Has the gateway connect through whatever listens on `port`.
    pub fn through(self, port: u16) -> Self {
        Self {
            url: with_port(&self.url, port),
            ..self
        }
    }

    pub fn gateway(&self) -> Gateway {
        Gateway::start(&self.url, &[])
    }

    /// The first column of the last row, which must be text.
    pub fn ask(url: &str, sql: &str) -> String {
        block_on(async {
            let mut conn = PgConnection::connect(url).await.unwrap();
            let rows = sqlx::raw_sql(AssertSqlSafe(sql))
                .fetch_all(&mut conn)
                .await
                .expect(sql);
            conn.close().await.unwrap();
            rows.last().map(|row| row.get(0)).unwrap_or_default()
        })
    }

    /// Runs `sql` in a transaction that lasts until what it returns is dropped.
    pub fn hold(&self, sql: &str) -> impl Sized + use<> {
        let runtime = runtime();
        let conn = runtime.block_on(async {
            let mut conn = PgConnection::connect(&self.primary).await.unwrap();
            let begun = sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {sql}")));
            begun.execute(&mut conn).await.unwrap();
            conn
        });
        (conn, runtime)
    }

    /// Returns once the gateway's server has the change.
    pub fn change(&self, sql: &str) {
        Self::ask(&self.primary, sql);
        if self.serving != self.primary {
            // Only a commit that waits for the log is sure to send it at once.
            let flush = "SET synchronous_commit = on; CREATE TEMP TABLE flush ()";
            Self::ask(&self.primary, flush);
            let written = Self::ask(&self.primary, "SELECT pg_current_wal_flush_lsn()::text");
            let replayed = format!("SELECT (pg_last_wal_replay_lsn() >= '{written}')::text");
            eventually("the replica catches up", || {
                Self::ask(&self.serving, &replayed) == "true"
            });
        }
    }

    /// `aggregate` over the gateway's server processes that meet `condition`.
    fn backends(&self, aggregate: &str, condition: &str) -> usize {
        let sql = format!(
            "SELECT {aggregate}::text FROM pg_stat_activity
             WHERE datname = current_database() AND application_name ~ '^tallygate' AND {condition}"
        );
        Self::ask(&self.serving, &sql).parse().unwrap()
    }

    pub fn connections(&self) -> usize {
        self.backends("count(*)", "true")
    }

    pub fn lock_waiters(&self) -> usize {
        self.backends("count(*)", "wait_event_type = 'Lock'")
    }

    pub fn kill_backends(&self) -> usize {
        self.backends("count(pg_terminate_backend(pid))", "true")
    }

    #[track_caller]
    pub fn await_sleepers(&self, count: usize) {
        eventually(&format!("{count} slow queries"), || {
            self.backends("count(*)", "wait_event = 'PgSleep'") == count
        });
    }
}
