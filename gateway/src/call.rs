//! The one path of a call, whatever brought it: validate, execute, encode, audit, reply.

use std::fmt;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use jiff::tz::TimeZone;
use tallygate_spec::{Arguments, Schema, Tool, validate};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::audit::AuditLog;
use crate::bind::Binds;
use crate::cache::Cache;
use crate::connection::Target;
use crate::drift::Watch;
use crate::failure::Failure;
use crate::generated::Statement;
use crate::pace::Pace;
use crate::pool::{Lease, Pool};
use crate::registry::Registry;
use crate::result::{Encoded, Encoder, Layout};
use crate::settings::Settings;
use crate::spin::Spin;

pub(crate) const MAX_REQUEST_BYTES: usize = 1 << 20;
/// Calls that are running or waiting for a connection. More are refused, not queued.
const MAX_CALLS: usize = 256;

pub(crate) struct Call<'a> {
    pub caller: &'a str,
    pub tool: &'a str,
    /// JSON text, so that no number has been rounded on the way.
    pub arguments: &'a str,
}

/// A failure, with the id of its audit line.
#[derive(Debug)]
pub(crate) struct CallError {
    pub id: String,
    pub failure: Failure,
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (id {})", self.failure, self.id)
    }
}

impl std::error::Error for CallError {}

pub(crate) struct Gateway {
    /// Ordered by name.
    tools: Vec<Arc<Served>>,
    zone: TimeZone,
    schema: Schema,
    exposed: Option<Vec<String>>,
    pool: Pool,
    audit: AuditLog,
    rate: Option<DefaultKeyedRateLimiter<String>>,
    calls: Semaphore,
    /// Made when a tool with `@cache` is first called.
    cache: OnceLock<Cache>,
}

struct Served {
    spec: Tool,
    statement: Statement,
    layout: Layout,
    drift: Watch,
    pace: Pace,
    spin: Spin,
}

impl Gateway {
    /// Checks the settings, but leaves connecting to the first call.
    pub(crate) fn new(registry: Registry, settings: &Settings) -> anyhow::Result<Self> {
        let database = settings.database()?;
        let key = settings.mask_key();
        let mut tools = Vec::with_capacity(registry.tools.len());
        for (spec, statement) in registry.tools {
            let layout = Layout::new(&spec, key.as_ref())?;
            tools.push(Arc::new(Served {
                spec,
                statement,
                layout,
                drift: Watch::new(),
                pace: Pace::default(),
                spin: Spin::default(),
            }));
        }
        // A little later than any call's own limit, so that the gateway's comes first.
        let longest = tools
            .iter()
            .map(|tool| tool.spec.timeout_ms)
            .max()
            .unwrap_or(0);
        let backstop = Duration::from_millis(longest) + Duration::from_secs(1);
        Ok(Self {
            tools,
            zone: registry.zone,
            schema: registry.schema,
            exposed: registry.exposed,
            pool: Pool::new(Target::new(database, registry.session, backstop)),
            rate: settings
                .rate_limit()?
                .map(|calls| RateLimiter::keyed(Quota::per_second(calls))),
            audit: AuditLog::open(settings.audit_log())?,
            calls: Semaphore::new(MAX_CALLS),
            cache: OnceLock::new(),
        })
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().map(|tool| &tool.spec)
    }

    pub(crate) fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// To stop a call, cancel the token and let the future finish, so that it is audited.
    pub(crate) async fn call(
        self: &Arc<Self>,
        call: Call<'_>,
        cancel: &CancellationToken,
    ) -> Result<Encoded, CallError> {
        let started = Instant::now();
        let id = Uuid::new_v4().to_string();
        let found = self
            .tools
            .binary_search_by(|tool| tool.spec.name.as_str().cmp(call.tool));
        let tool = found.ok().map(|index| &self.tools[index]);
        let mut outcome = self.answer(&call, tool, cancel).await;
        if let Some(cause) = outcome.as_ref().err().and_then(Failure::for_operator) {
            tracing::warn!(id, tool = call.tool, "{cause}; run `gateway doctor`");
        }
        let sql_hash = tool.map(|tool| tool.spec.sql_hash.as_str());
        if let Err(error) =
            self.audit
                .record(&id, &call, sql_hash, outcome.as_ref(), started.elapsed())
        {
            tracing::error!(id, %error, "cannot write the audit log");
            outcome = Err(Failure::Unaudited);
        }
        outcome.map_err(|failure| CallError { id, failure })
    }

    /// Makes sure that no query outlives the gateway.
    pub(crate) async fn close(&self) {
        self.pool.close().await;
    }

    async fn answer(
        self: &Arc<Self>,
        call: &Call<'_>,
        tool: Option<&Arc<Served>>,
        cancel: &CancellationToken,
    ) -> Result<Encoded, Failure> {
        if self
            .rate
            .as_ref()
            .is_some_and(|rate| rate.check_key(&call.caller.to_owned()).is_err())
        {
            return Err(Failure::RateLimited);
        }
        let tool = tool.ok_or(Failure::UnknownTool)?;
        if call.arguments.len() > MAX_REQUEST_BYTES {
            return Err(Failure::TooLarge);
        }
        let arguments = validate(&tool.spec.params, call.arguments, &self.zone)
            .map_err(Failure::InvalidArguments)?;
        let _permit = self.calls.try_acquire().map_err(|_| Failure::Busy)?;
        tokio::select! {
            biased;
            () = cancel.cancelled() => Err(Failure::Cancelled),
            outcome = self.recall(tool, &arguments) => outcome,
        }
    }

    async fn recall(
        self: &Arc<Self>,
        tool: &Arc<Served>,
        arguments: &Arguments,
    ) -> Result<Encoded, Failure> {
        let Some(lifetime) = tool.spec.cache_ms.map(Duration::from_millis) else {
            return self.execute_in_time(tool, arguments).await;
        };
        // It may outlive this call. Boxed, so that an uncached call's future carries no room for it.
        let compute = Box::pin({
            let (this, tool, arguments) = (Arc::clone(self), Arc::clone(tool), arguments.clone());
            async move { this.execute_in_time(&tool, &arguments).await }
        });
        let cache = self.cache.get_or_init(Cache::new);
        cache
            .get(&tool.spec.name, arguments, lifetime, &self.zone, compute)
            .await
    }

    async fn execute_in_time(
        &self,
        tool: &Served,
        arguments: &Arguments,
    ) -> Result<Encoded, Failure> {
        let binds = Binds {
            arguments,
            tables: self.exposed.as_deref(),
        };
        let limit = Duration::from_millis(tool.spec.timeout_ms);
        let outcome = tokio::time::timeout(limit, self.execute(tool, binds)).await;
        outcome.unwrap_or_else(|_| {
            // If the network went silent, each idle connection would cost another call its limit.
            self.pool.forget_idle();
            Err(Failure::Timeout(limit))
        })
    }

    /// Finding a dead connection by using it saves a ping on every call, and a read is safe to repeat.
    async fn execute(&self, tool: &Served, binds: Binds<'_>) -> Result<Encoded, Failure> {
        let mut retried = false;
        loop {
            let mut lease = self
                .pool
                .lease()
                .await
                .map_err(|error| Failure::of_connecting(&error))?;
            let alone = || self.calls.available_permits() + 1 == MAX_CALLS;
            let ran = {
                let run = pin!(self.run(&mut lease, tool, binds));
                tool.spin.wait(run, alone).await
            };
            let error = match ran {
                // The statement may have been left half read.
                Ok(Err(Failure::Internal)) => return Err(Failure::Internal),
                Ok(outcome) => {
                    lease.release();
                    return outcome;
                }
                Err(error) => error,
            };
            let failure = Failure::of_statement(&error);
            // In any other case work was left half done, and dropping the lease stops it.
            if matches!(failure, Failure::Unavailable { .. }) {
                let may_have_died_idle = lease.is_reused();
                lease.discard();
                self.pool.forget_idle();
                if may_have_died_idle && !retried {
                    retried = true;
                    continue;
                }
            }
            return Err(failure);
        }
    }

    /// The outer error is one after which the connection cannot be used again.
    async fn run(
        &self,
        lease: &mut Lease<'_>,
        tool: &Served,
        binds: Binds<'_>,
    ) -> sqlx::Result<Result<Encoded, Failure>> {
        // A statement with nothing to bind is planned once in any mode.
        if !tool.spec.params.is_empty() {
            // No one plan suits a filter that is sometimes left out.
            let same_shape = !tool.spec.params.iter().any(|param| param.optional);
            lease
                .cache_plans(same_shape && tool.pace.is_quick())
                .await?;
        }
        let mut scope = lease.scope().await?;
        let started = Instant::now();
        let mut encoder = Encoder::new(&tool.spec, &tool.layout);
        let fetching = async {
            (tool.statement)(&mut scope, binds, &mut encoder)?
                .try_collect::<()>()
                .await
        };
        let fetched = match fetching.await {
            Ok(()) => Ok(()),
            Err(error) => match Failure::of_statement(&error) {
                Failure::Unavailable { .. } => return Err(error),
                failure => Err(failure),
            },
        };
        tool.pace.record(started.elapsed());
        if fetched.is_err() {
            // The error may have aborted a transaction.
            scope.end().await?;
            scope = lease.scope().await?;
        }
        // Drift is also the likeliest cause of an error, and the one that can be explained.
        let drifted = tool
            .drift
            .has_drifted(&mut scope, &tool.spec, &self.schema)
            .await?;
        scope.end().await?;
        if drifted {
            return Ok(Err(Failure::Drift));
        }
        Ok(fetched.map(|()| encoder.finish()))
    }
}
