//! A database and a policy that many cases share. Nothing is started until a case needs it.

use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, RwLock};

use anyhow::{Result, anyhow};
use sqlx::{Connection, PgConnection};
use tallygate::spec::Schema;
use tallygate_cli::throwaway::{Database, Server};
use tokio::runtime::{self, Runtime};
use toml::{Table, Value};

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::start().unwrap());

pub struct World {
    policy: String,
    script: Box<dyn Fn() -> String + Send + Sync>,
    database: OnceLock<Result<Database>>,
    /// The tables under the unchanged policy. Reading them costs more than most cases do.
    pub schema: OnceLock<Schema>,
    /// A connection works only on the runtime that opened it.
    idle: Mutex<Vec<(Runtime, PgConnection)>>,
    /// A case that alters a table runs alone, or it could deadlock with one that reads it.
    turn: RwLock<()>,
}

impl World {
    pub fn new(policy: &str, script: impl Fn() -> String + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            policy: policy.to_owned(),
            script: Box::new(script),
            database: OnceLock::new(),
            schema: OnceLock::new(),
            idle: Mutex::default(),
            turn: RwLock::default(),
        })
    }

    pub fn policy(&self, changes: &[String]) -> Result<String> {
        if changes.is_empty() {
            return Ok(self.policy.clone());
        }
        let mut policy: Table = self.policy.parse()?;
        for change in changes {
            merge(&mut policy, change.parse()?);
        }
        Ok(policy.to_string())
    }

    /// Runs `work` in a transaction, which is then rolled back.
    pub fn transaction<T>(
        &self,
        alters_tables: bool,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>,
    ) -> Result<T> {
        let turn = &self.turn;
        let _shared = (!alters_tables).then(|| turn.read().unwrap_or_else(PoisonError::into_inner));
        let _alone = alters_tables.then(|| turn.write().unwrap_or_else(PoisonError::into_inner));
        let idle = self.idle.lock().unwrap().pop();
        let (runtime, mut connection) = idle.map_or_else(|| self.connect(), Ok)?;
        let outcome = runtime.block_on(async {
            let mut transaction = connection.begin().await?;
            let outcome = work(&mut transaction).await;
            transaction.rollback().await?;
            // A kept statement would go on meaning the tables of the case that prepared it.
            connection.clear_cached_statements().await?;
            anyhow::Ok(outcome)
        })?;
        self.idle.lock().unwrap().push((runtime, connection));
        outcome
    }

    fn connect(&self) -> Result<(Runtime, PgConnection)> {
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let database = self.database.get_or_init(|| runtime.block_on(self.load()));
        let database = database.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let connection = runtime.block_on(database.connect())?;
        Ok((runtime, connection))
    }

    async fn load(&self) -> Result<Database> {
        let database = SERVER.database().await?;
        database.run("schema.sql", &(self.script)()).await?;
        database.run("statistics", "ANALYZE").await?;
        Ok(database)
    }
}

fn merge(table: &mut Table, change: Table) {
    for (key, value) in change {
        match (table.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(change)) => merge(inner, change),
            (_, Value::String(word)) if word == "unset" => {
                assert!(table.remove(&key).is_some(), "`{key}` is not set");
            }
            (_, value) => drop(table.insert(key, value)),
        }
    }
}
