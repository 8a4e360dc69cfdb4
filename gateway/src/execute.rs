//! A tool's statement, run on a connection within its time limit, and checked for drift.

use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use tallygate_spec::{Arguments, Assumptions, Schema, Session, Tool};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::answer_limit::Reservation;
use crate::db::bind::Binds;
use crate::db::drift::Checked;
use crate::db::pace::Pace;
use crate::db::pool::{Lease, Pool};
use crate::db::watch::Watch;
use crate::failure::Failure;
use crate::generated::Statement;
use crate::registry::Registered;
use crate::result::{Encoded, Encoder, Layout};

/// A tool, with what its calls have taught.
pub(crate) struct Served {
    pub spec: Tool,
    assumptions: Assumptions,
    statement: Statement,
    layout: Layout,
    /// Whatever this tool does, a quarter of the connections are left to the others.
    turns: Semaphore,
    drift: Watch,
    pace: Pace,
}

impl Served {
    pub(crate) fn new(tool: Registered, layout: Layout, pool: &Pool) -> Self {
        Self {
            spec: tool.spec,
            assumptions: tool.assumptions,
            statement: tool.statement,
            layout,
            turns: Semaphore::new((pool.size * 3 / 4).max(1)),
            drift: Watch::default(),
            pace: Pace::default(),
        }
    }

    pub(crate) fn time_limit(&self) -> Duration {
        Duration::from_millis(self.spec.timeout_ms)
    }
}

pub(crate) struct Executor {
    pub pool: Arc<Pool>,
    schema: Schema,
    session: Session,
    exposed: Option<Vec<String>>,
    /// A call that has met a lock gives its connection back, and needs one of these to try again. So a
    /// locked table ties up only a quarter of the connections, however many tools read it.
    retries: Semaphore,
}

/// How far a call has come, which says why its time ran out.
#[derive(Default)]
struct Progress {
    has_met_a_lock: bool,
    running_since: Option<Instant>,
}

impl Executor {
    pub(crate) fn new(
        pool: Arc<Pool>,
        schema: Schema,
        session: Session,
        exposed: Option<Vec<String>>,
    ) -> Self {
        let retries = Semaphore::new(pool.size.div_ceil(4));
        Self {
            pool,
            schema,
            session,
            exposed,
            retries,
        }
    }

    /// `answer` is spent when the statement starts.
    pub(crate) async fn execute(
        &self,
        tool: &Served,
        arguments: &Arguments,
        answer: Option<&Reservation>,
        deadline: Instant,
    ) -> Result<Encoded, Failure> {
        let binds = Binds {
            arguments,
            tables: self.exposed.as_deref(),
        };
        let mut progress = Progress::default();
        let work = async {
            loop {
                let _retry = match progress.has_met_a_lock {
                    true => Some(self.retries.acquire().await),
                    false => None,
                };
                let _turn = tool.turns.acquire().await;
                match self
                    .on_a_connection(tool, binds, answer, &mut progress)
                    .await
                {
                    Err(Failure::Locked) => {
                        progress = Progress {
                            has_met_a_lock: true,
                            running_since: None,
                        }
                    }
                    outcome => return outcome,
                }
            }
        };
        if let Ok(outcome) = timeout_at(deadline, work).await {
            return outcome;
        }
        let running = progress.running_since.map(|since| since.elapsed());
        let may_be_waiting = running.is_none_or(|time| time < 2 * self.pool.target.limits.lock);
        Err(if progress.has_met_a_lock && may_be_waiting {
            Failure::Locked
        } else if running.is_none() {
            Failure::NoConnection(tool.time_limit())
        } else {
            // If the network went silent, each idle connection would cost another call its limit.
            self.pool.forget_idle();
            Failure::Timeout(tool.time_limit())
        })
    }

    /// Finding a dead connection by using it saves a ping on every call, and a read is safe to repeat.
    async fn on_a_connection(
        &self,
        tool: &Served,
        binds: Binds<'_>,
        answer: Option<&Reservation>,
        progress: &mut Progress,
    ) -> Result<Encoded, Failure> {
        let mut retried = false;
        loop {
            let mut lease = self.pool.lease().await?;
            progress.running_since = Some(Instant::now());
            let error = match self.run(&mut lease, tool, binds, answer).await {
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
                let may_have_died_idle = lease.is_reused;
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
        lease: &mut Lease,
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
                Failure::Locked => return scope.end().await.map(|()| Err(Failure::Locked)),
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
        let checked = Checked {
            tool: &tool.spec,
            assumptions: &tool.assumptions,
            schema: &self.schema,
            session: &self.session,
        };
        let obstacle = tool.drift.obstacle(&mut scope, checked).await?;
        scope.end().await?;
        Ok(match obstacle {
            Some(obstacle) => Err(obstacle.into()),
            None => fetched.map(|()| encoder.finish()),
        })
    }
}
