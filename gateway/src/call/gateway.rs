//! The one path of a call, whatever brought it: validate, execute, encode, audit, reply.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tallygate_spec::{Tool, validate};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;
use uuid::Uuid;

use crate::call::MAX_REQUEST_BYTES;
use crate::call::answer_limit::{AnswerLimit, Reservation};
use crate::call::audit::AuditLog;
use crate::call::cache::Cache;
use crate::call::caller::Caller;
use crate::call::execute::{Executor, Served};
use crate::call::failure::Failure;
use crate::call::metrics::Metrics;
use crate::call::registry::{Registered, Registry};
use crate::call::settings::Settings;
use crate::db::connection::Target;
use crate::db::pool::Pool;
use crate::result::{Encoded, Layout};

/// How long closing may wait for cancelled calls to be audited.
const LAST_CALLS: Duration = Duration::from_millis(250);

pub(crate) struct Call<'a> {
    pub caller: &'a Caller,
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
    executor: Arc<Executor>,
    /// Holds a token for each call in progress.
    calls: TaskTracker,
    audit: AuditLog,
    /// Made when a tool with `@cache` is first called.
    cache: OnceLock<Cache>,
    /// The same for approximate tools. It is apart, so that calls which cost no answer evict none.
    held: OnceLock<Cache>,
    answer_limit: Option<AnswerLimit>,
    metrics: Option<Metrics>,
}

impl Gateway {
    /// Checks the settings, but does not connect.
    pub(crate) fn new(
        registry: Registry,
        settings: &Settings,
        metrics: Option<Metrics>,
    ) -> anyhow::Result<Self> {
        let target = Target::new(settings.database()?, registry.session_sql);
        let (pool, key) = (
            Pool::new(target, settings.max_connections()?),
            settings.mask_key()?,
        );
        let mut tools = Vec::with_capacity(registry.tools.len());
        for tool in registry.tools {
            let layout = Layout::new(&tool.spec, key.as_ref())?;
            tools.push(Arc::new(Served::new(tool, layout)));
        }
        Ok(Self {
            tools,
            zone: registry.zone,
            executor: Arc::new(Executor::new(
                pool,
                registry.schema,
                registry.session,
                registry.exposed,
                registry.limits.lock,
            )),
            calls: TaskTracker::new(),
            audit: AuditLog::open(settings.audit_log())?,
            cache: OnceLock::new(),
            held: OnceLock::new(),
            answer_limit: settings.answer_limit()?.map(AnswerLimit::new),
            metrics,
        })
    }

    /// Starts connecting, so that the first call need not.
    pub(crate) fn warm_up(&self) {
        Arc::clone(&self.executor).warm_up(self.tools.clone());
    }

    /// For this caller, no other tool exists.
    pub(crate) fn tools<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Registered> {
        let all = self.tools.iter().map(|served| &served.tool);
        all.filter(|tool| tool.spec.is_open_to(&caller.roles))
    }

    pub(crate) fn tool(&self, name: &str, caller: &Caller) -> Option<&Tool> {
        self.served(name, caller).map(|tool| tool.spec())
    }

    fn served(&self, name: &str, caller: &Caller) -> Option<&Arc<Served>> {
        let found = (self.tools).binary_search_by(|tool| tool.spec().name.as_str().cmp(name));
        Some(&self.tools[found.ok()?]).filter(|tool| tool.spec().is_open_to(&caller.roles))
    }

    pub(crate) fn has_charts(&self) -> bool {
        self.tools.iter().any(|tool| tool.spec().chart.is_some())
    }

    pub(crate) fn zone(&self) -> &TimeZone {
        &self.zone
    }

    pub(crate) fn metrics(&self) -> Option<&Metrics> {
        self.metrics.as_ref()
    }

    pub(crate) fn metrics_text(&self) -> Option<String> {
        Some(
            self.metrics
                .as_ref()?
                .text(&self.executor.pool, self.calls.len()),
        )
    }

    /// How many connections calls may have.
    pub(crate) fn connections(&self) -> usize {
        self.executor.pool.size
    }

    /// To stop a call, cancel the token and let the future finish, so that it is audited.
    pub(crate) async fn call(
        &self,
        call: Call<'_>,
        cancel: &CancellationToken,
    ) -> Result<Encoded, CallError> {
        let (_in_progress, started) = (self.calls.token(), Instant::now());
        let id = Uuid::new_v4().to_string();
        let tool = self.served(call.tool, call.caller);
        let span = tracing::info_span!("call", id, tool = tool.map(|own| &own.spec().name));
        let mut is_valid = false;
        let mut outcome = tokio::select! {
            biased;
            () = cancel.cancelled() => Err(Failure::Cancelled),
            outcome = self.answer(&call, tool, &mut is_valid).instrument(span.clone()) => outcome,
        };
        if let Some(cause) = outcome.as_ref().err().and_then(Failure::for_operator) {
            tracing::warn!(parent: &span, "{cause}; run `gateway doctor`");
        }
        let (tool, took) = (tool.map(|tool| tool.spec()), started.elapsed());
        if let Err(error) = (self.audit)
            .record(&id, &call, is_valid, tool, outcome.as_ref(), took)
            .await
        {
            tracing::error!(parent: &span, %error, "cannot write the audit log");
            outcome = Err(Failure::Unaudited);
        }
        if let Some(metrics) = &self.metrics {
            metrics.record(tool, outcome.as_ref().err(), took);
        }
        outcome.map_err(|failure| CallError { id, failure })
    }

    /// Makes sure that no query outlives the gateway.
    pub(crate) async fn close(&self) {
        self.calls.close();
        let _ = timeout(LAST_CALLS, self.calls.wait()).await;
        self.executor.pool.close().await;
    }

    /// `is_valid` is set once the arguments are known to be.
    async fn answer(
        &self,
        call: &Call<'_>,
        tool: Option<&Arc<Served>>,
        is_valid: &mut bool,
    ) -> Result<Encoded, Failure> {
        let allowance = &call.caller.allowance;
        let _admitted = allowance.admit()?;
        let tool = tool.ok_or(Failure::UnknownTool)?;
        if call.arguments.len() > MAX_REQUEST_BYTES {
            return Err(Failure::TooLarge);
        }
        let arguments = validate(&tool.spec().params, call.arguments, &self.zone)
            .map_err(Failure::InvalidArguments)?;
        *is_valid = true;
        let lifetime = tool.spec().cache_ms.map(Duration::from_millis);
        let kept = lifetime.and_then(|_| {
            self.cache_of(tool)
                .get()?
                .kept(&tool.spec().name, &arguments)
        });
        if let Some(result) = kept {
            return Ok(result);
        }
        let deadline = Instant::now() + tool.time_limit();
        // Taken before a query is shared, so that none waits in one caller's queue.
        let turn = timeout_at(deadline, allowance.turn()).await;
        let _turn = turn.map_err(|_| Failure::NoConnection(tool.time_limit()))?;
        let Some(lifetime) = lifetime else {
            let answer = self.reserve(call.caller, tool)?;
            return (self
                .executor
                .execute(tool, &arguments, answer.as_ref(), deadline))
            .await;
        };
        // The query may outlive this call.
        let begin = || {
            let answer = self.reserve(call.caller, tool)?;
            let executor = Arc::clone(&self.executor);
            let (tool, arguments) = (Arc::clone(tool), arguments.clone());
            Ok(
                async move { (executor.execute(&tool, &arguments, answer.as_ref(), deadline)).await },
            )
        };
        let cache = self.cache_of(tool).get_or_init(Cache::new);
        let shared = cache.get(&tool.spec().name, &arguments, lifetime, &self.zone, begin);
        // A later call may have begun the query, with a later deadline.
        let outcome = timeout_at(deadline, shared).await;
        outcome.unwrap_or(Err(Failure::Timeout(tool.time_limit())))
    }

    fn cache_of(&self, tool: &Served) -> &OnceLock<Cache> {
        match tool.spec().approximation {
            Some(_) => &self.held,
            None => &self.cache,
        }
    }

    /// Sets one of the caller's fresh answers aside, if the tool's answers are limited.
    fn reserve(&self, caller: &Caller, tool: &Served) -> Result<Option<Reservation>, Failure> {
        let (Some(limit), Some(_)) = (&self.answer_limit, &tool.spec().approximation) else {
            return Ok(None);
        };
        (limit.reserve(caller, &tool.spec().name, Timestamp::now(), &self.zone)).map(Some)
    }
}
