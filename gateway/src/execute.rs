//! A tool's statement, run on a connection and checked for drift.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use jiff::Timestamp;
use tallygate_spec::{Arguments, Schema, Tool};
use tokio_util::task::TaskTracker;

use crate::answer_limit::Reservation;
use crate::bind::Binds;
use crate::drift::Watch;
use crate::failure::Failure;
use crate::generated::Statement;
use crate::lanes::Lanes;
use crate::pace::Pace;
use crate::pool::{Lease, Pool};
use crate::result::{Encoded, Encoder, Layout};
use crate::spin::Spin;

/// A tool, with what its calls have taught.
pub(crate) struct Served {
    pub spec: Tool,
    statement: Statement,
    layout: Layout,
    drift: Watch,
    pace: Pace,
    spin: Spin,
}

impl Served {
    pub(crate) fn new(spec: Tool, statement: Statement, layout: Layout) -> Self {
        Self {
            spec,
            statement,
            layout,
            drift: Watch::new(),
            pace: Pace::default(),
            spin: Spin::default(),
        }
    }

    pub(crate) fn time_limit(&self) -> Duration {
        Duration::from_millis(self.spec.timeout_ms)
    }
}

pub(crate) struct Executor {
    pub pool: Pool,
    /// Only for a database on this machine.
    pub lanes: Option<Lanes>,
    pub schema: Schema,
    pub exposed: Option<Vec<String>>,
    /// Holds a token for each call in progress.
    pub calls: TaskTracker,
}

impl Executor {
    pub(crate) async fn in_time(
        &self,
        tool: &Served,
        work: impl Future<Output = Result<Encoded, Failure>>,
    ) -> Result<Encoded, Failure> {
        let outcome = tokio::time::timeout(tool.time_limit(), work).await;
        outcome.unwrap_or_else(|_| {
            // If the network went silent, each idle connection would cost another call its limit.
            self.pool.forget_idle();
            Err(Failure::Timeout(tool.time_limit()))
        })
    }

    /// `answer` is spent when the statement starts.
    pub(crate) async fn execute(
        &self,
        tool: &Served,
        arguments: &Arguments,
        answer: Option<&Reservation>,
    ) -> Result<Encoded, Failure> {
        let binds = Binds {
            arguments,
            tables: self.exposed.as_deref(),
        };
        let work = pin!(self.on_a_connection(tool, binds, answer));
        match &self.lanes {
            Some(lanes) if !self.has_one_call() && tool.pace.is_quick() => lanes.run(work).await,
            _ => work.await,
        }
    }

    fn has_one_call(&self) -> bool {
        self.calls.len() == 1
    }

    /// Finding a dead connection by using it saves a ping on every call, and a read is safe to repeat.
    async fn on_a_connection(
        &self,
        tool: &Served,
        binds: Binds<'_>,
        answer: Option<&Reservation>,
    ) -> Result<Encoded, Failure> {
        let mut retried = false;
        loop {
            let mut lease = self
                .pool
                .lease()
                .await
                .map_err(|error| Failure::of_connecting(&error))?;
            let ran = {
                let run = pin!(self.run(&mut lease, tool, binds, answer));
                tool.spin.wait(run, || self.has_one_call()).await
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
        answer: Option<&Reservation>,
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
        if let Some(answer) = answer {
            answer.spend(Timestamp::now());
        }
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
