//! A tool's statement, run on a connection within its time limit, and checked for drift.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use tallygate_spec::{Arguments, Schema, Session, Tool};
use tokio::sync::RwLock;
use tokio::time::{Instant, timeout, timeout_at};

use super::answer_limit::Reservation;
use super::failure::Failure;
use super::registry::Registered;
use super::share::Share;
use crate::db::bind::Binds;
use crate::db::catalog::Wanted;
use crate::db::connection::Connection;
use crate::db::drift::Checked;
use crate::db::pace::Pace;
use crate::db::pool::Pool;
use crate::db::watch::{Baseline, Sighting, Watch};
use crate::result::{Encoded, Encoder, Layout};

/// How long a first call waits for the connection that is being made for it, before it makes its own.
const WAIT_FOR_START: Duration = Duration::from_secs(1);

/// How often a statement is run while the definitions of its tables keep changing.
const MOST_RUNS: usize = 3;

/// A tool, with what its calls have taught.
pub(crate) struct Served {
    pub tool: Registered,
    layout: Layout,
    /// Whatever this tool does, a quarter of the connections are left to the others.
    turns: Share,
    watch: Watch,
    pace: Pace,
    met_a_lock_at: Mutex<Option<Instant>>,
}

impl Served {
    pub(crate) fn new(tool: Registered, layout: Layout) -> Self {
        Self {
            tool,
            layout,
            turns: Share::new(),
            watch: Watch::default(),
            pace: Pace::default(),
            met_a_lock_at: Mutex::default(),
        }
    }

    pub(crate) fn spec(&self) -> &Tool {
        &self.tool.spec
    }

    pub(crate) fn time_limit(&self) -> Duration {
        Duration::from_millis(self.tool.spec.timeout_ms)
    }

    fn met_a_lock_at(&self) -> std::sync::MutexGuard<'_, Option<Instant>> {
        self.met_a_lock_at
            .lock()
            .expect("nothing panics with the lock")
    }
}

pub(crate) struct Executor {
    pub pool: Arc<Pool>,
    schema: Schema,
    session: Session,
    exposed: Option<Vec<String>>,
    /// After this a statement gives up waiting for a lock.
    lock_wait: Duration,
    /// A call that has met a lock gives its connection back, and needs one of these to try again. So a
    /// locked table ties up only a quarter of the connections, however many tools read it.
    retries: Share,
    /// Held for writing by [`Self::warm_up`].
    starting: Arc<RwLock<()>>,
}

/// One call, and how far it has come.
struct Attempt<'a> {
    served: &'a Served,
    binds: Binds<'a>,
    /// It is spent when the statement starts.
    answer: Option<&'a Reservation>,
    running_since: Option<Instant>,
}

/// The outer error is one after which the connection cannot be used again.
type Outcome<T> = sqlx::Result<Result<T, Failure>>;

impl Executor {
    pub(crate) fn new(
        pool: Arc<Pool>,
        schema: Schema,
        session: Session,
        exposed: Option<Vec<String>>,
        lock_wait: Duration,
    ) -> Self {
        let (retries, starting) = (Share::new(), Arc::default());
        Self {
            pool,
            schema,
            session,
            exposed,
            lock_wait,
            retries,
            starting,
        }
    }

    fn checked<'a>(&'a self, served: &'a Served) -> Checked<'a> {
        served.tool.checked(&self.schema, &self.session)
    }

    /// Connects in the background, and reads the catalog for every tool at once. Whatever goes wrong,
    /// the first call meets it again and reports it.
    pub(crate) fn warm_up(self: Arc<Self>, tools: Vec<Arc<Served>>) {
        let starting = Arc::clone(&self.starting).try_write_owned();
        tokio::spawn(async move {
            let _starting = starting;
            let mut lease = self.pool.lease().await.ok()?;
            let wanted = Wanted::by(tools.iter().map(|served| self.checked(served)));
            let connection = lease.connection();
            let patience = connection.server.patience;
            let found = timeout(
                patience,
                connection.read_catalog(&self.pool.target, &wanted),
            );
            let found = found.await.ok()?.ok()?;
            lease.release();
            for served in &tools {
                let checked = self.checked(served);
                if served.watch.baseline().is_none() && checked.obstacle(&found).is_none() {
                    served.watch.learn(checked, &found).ok()?;
                }
            }
            Some(())
        });
    }

    pub(crate) async fn execute(
        &self,
        served: &Served,
        arguments: &Arguments,
        answer: Option<&Reservation>,
        deadline: Instant,
    ) -> Result<Encoded, Failure> {
        let binds = Binds {
            arguments,
            tables: self.exposed.as_deref(),
        };
        let mut attempt = Attempt {
            served,
            binds,
            answer,
            running_since: None,
        };
        let work = async {
            let _ = timeout(WAIT_FOR_START, self.starting.read()).await;
            let mut retry = None;
            loop {
                let turn = served.turns.turn(self.pool.room() * 3 / 4).await;
                match self.on_a_connection(&mut attempt).await {
                    Err(Failure::Locked) => *served.met_a_lock_at() = Some(Instant::now()),
                    outcome => return outcome,
                }
                attempt.running_since = None;
                drop((turn, retry));
                retry = Some(self.retries.turn(self.pool.room().div_ceil(4)).await);
            }
        };
        if let Ok(outcome) = timeout_at(deadline, work).await {
            return outcome;
        }
        let limit = served.time_limit();
        let running = attempt.running_since.map(|since| since.elapsed());
        let has_met_a_lock = served
            .met_a_lock_at()
            .is_some_and(|at| at.elapsed() < limit);
        Err(match running {
            _ if has_met_a_lock && running.is_none_or(|time| time < 2 * self.lock_wait) => {
                Failure::Locked
            }
            None => Failure::NoConnection(limit),
            Some(_) => {
                // If the network went silent, each idle connection would cost another call its limit.
                self.pool.forget_idle();
                Failure::Timeout(limit)
            }
        })
    }

    /// Finding a dead connection by using it saves a ping on every call, and a read is safe to repeat.
    async fn on_a_connection(&self, attempt: &mut Attempt<'_>) -> Result<Encoded, Failure> {
        let mut retried = false;
        loop {
            let mut lease = self.pool.lease().await?;
            attempt.running_since = Some(Instant::now());
            let connection = lease.connection();
            let lost = self.pool.until_lost(connection.doubt());
            let outcome = tokio::select! {
                biased;
                outcome = self.run(connection, attempt) => outcome,
                () = lost => {
                    self.pool.forget_idle();
                    continue;
                }
            };
            let error = match outcome {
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
                lease.discard();
                self.pool.forget_idle();
                if !retried {
                    retried = true;
                    continue;
                }
            }
            return Err(failure);
        }
    }

    /// Gives a result only if the catalog, as the statement saw it, has been read and has no obstacle.
    async fn run(&self, connection: &mut Connection, attempt: &Attempt<'_>) -> Outcome<Encoded> {
        let served = attempt.served;
        let mut baseline = match served.watch.baseline() {
            Some(baseline) => Ok(baseline),
            None => self.read_catalog(connection, served, None).await?,
        };
        for _ in 0..MOST_RUNS {
            let used = match baseline {
                Ok(baseline) => baseline,
                Err(failure) => return Ok(Err(failure)),
            };
            let mut sighting = Sighting::default();
            let fetched = self
                .fetch(connection, attempt, &used, &mut sighting)
                .await?;
            // What the result was computed under, if there is one and that is known.
            let seen = match &fetched {
                Err(Failure::Locked) => return Ok(fetched),

                Err(_) => {
                    // The error may have aborted a transaction.
                    connection.end().await?;
                    let conn = connection.begin(&self.pool.target).await?;
                    if Box::pin(used.still_holds(conn)).await? {
                        return Ok(fetched);
                    }
                    None
                }
                Ok(_) if !self.checked(served).runs_bodies() => Some(sighting),
                Ok(_) => {
                    let holds =
                        Box::pin(sighting.still_holds(connection.as_begun(), &used)).await?;
                    holds.then_some(sighting)
                }
            };
            if let Some(seen) = seen.as_ref().filter(|seen| used.fits(seen)) {
                served.watch.confirm(&used, seen);
                return Ok(fetched);
            }
            // Drift is also the likeliest cause of an error, and the one that can be explained.
            baseline = self.read_catalog(connection, served, seen.as_ref()).await?;
            let stands =
                |new: &Baseline| fetched.is_err() || seen.is_some_and(|seen| new.fits(&seen));
            if baseline.as_ref().is_ok_and(stands) {
                return Ok(fetched);
            }
        }
        Ok(baseline.and(Err(Failure::interrupted())))
    }

    async fn fetch(
        &self,
        connection: &mut Connection,
        Attempt {
            served,
            binds,
            answer,
            ..
        }: &Attempt<'_>,
        baseline: &Baseline,
        sighting: &mut Sighting,
    ) -> Outcome<Encoded> {
        let Registered {
            spec, statement, ..
        } = &served.tool;
        // No one plan suits a filter that is sometimes left out.
        let same_shape = !spec.params.iter().any(|param| param.optional);
        let is_quick = same_shape && served.pace.is_quick();
        // Without parameters no plan is a bad one, so a slow tool takes whichever mode it finds.
        if is_quick || !spec.params.is_empty() {
            connection.cache_plans(is_quick).await?;
        }
        let conn = connection.begin(&self.pool.target).await?;
        if let Some(answer) = answer {
            answer.spend(Timestamp::now());
        }
        let started = Instant::now();
        let mut encoder = Encoder::new(spec, &served.layout);
        let fetching = async {
            let rows = statement(conn, *binds, baseline, &mut encoder, sighting)?;
            rows.try_collect::<()>().await
        };
        let failure = match fetching.await {
            Ok(()) => None,
            Err(error) => match Failure::of_statement(&error) {
                Failure::Unavailable { .. } => return Err(error),
                failure => Some(failure),
            },
        };
        // Statements that run together wait for each other's cores.
        served
            .pace
            .record(started.elapsed() / self.pool.in_use().max(1) as u32);
        Ok(failure.map_or_else(|| Ok(encoder.finish()), Err))
    }

    /// It is not read if another call has meanwhile read it in the state that was `seen`.
    fn read_catalog<'a>(
        &'a self,
        connection: &'a mut Connection,
        served: &'a Served,
        seen: Option<&'a Sighting>,
    ) -> impl Future<Output = Outcome<Baseline>> {
        // Boxed, so that the usual call's future carries no room for it.
        Box::pin(async move {
            // A pooler's process must not wait with us, since the reader may need it.
            connection.end().await?;
            let before = served.watch.baseline();
            let _reading = served.watch.reading.lock().await;
            let known = served.watch.baseline();
            let will_do =
                |known: &&Baseline| seen.map_or(before.is_none(), |seen| known.fits(seen));
            if let Some(known) = known.as_ref().filter(will_do) {
                return Ok(Ok(known.clone()));
            }
            let checked = self.checked(served);
            // With the same names, the new fingerprint can be compared with the statement's.
            let still_watched = known.as_ref().map(|known| &*known.watched);
            let wanted = Wanted {
                still_watched,
                ..checked.wanted()
            };
            let found = connection.read_catalog(&self.pool.target, &wanted).await?;
            Ok(served.watch.learn(checked, &found).map_err(Failure::from))
        })
    }
}
