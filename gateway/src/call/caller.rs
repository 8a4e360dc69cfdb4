//! Who makes a call, and how much of the gateway they may use.

use std::num::NonZeroU32;
use std::sync::Arc;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use serde::Serialize;
use tallygate_spec::Roles;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::call::failure::Failure;
use crate::call::settings::Settings;

/// Calls that are running or waiting for a connection. More are refused, not queued.
const MAX_CALLS_ALONE: usize = 256;
const MAX_CALLS_IN_A_TEAM: usize = 128;

pub(crate) struct Caller {
    pub name: String,
    /// None for the user who started the process.
    pub proof: Option<Proof>,
    pub roles: Roles,
    pub allowance: Arc<Allowance>,
}

/// How a caller's name is known. The same name under another proof is someone else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Proof {
    Token,
    Oidc,
    Proxy,
}

impl Caller {
    /// The user who started the process, and has it to themselves.
    pub(crate) fn local(name: &str, settings: &Settings) -> anyhow::Result<Self> {
        let allowance = Allowance::new(settings.rate_limit()?, MAX_CALLS_ALONE, MAX_CALLS_ALONE);
        Ok(Self {
            name: name.to_owned(),
            proof: None,
            roles: settings.roles()?,
            allowance: Arc::new(allowance),
        })
    }
}

/// Shared by all the calls of one caller.
pub(crate) struct Allowance {
    rate: Option<DefaultDirectRateLimiter>,
    calls: Semaphore,
    queries: Semaphore,
}

impl Allowance {
    /// Whatever this caller does, about half of the database's `connections` are left to the others.
    pub(crate) fn in_a_team(rate: Option<NonZeroU32>, connections: usize) -> Self {
        Self::new(rate, MAX_CALLS_IN_A_TEAM, connections.div_ceil(2))
    }

    fn new(rate: Option<NonZeroU32>, calls: usize, queries: usize) -> Self {
        Self {
            rate: rate.map(|calls| RateLimiter::direct(Quota::per_second(calls))),
            calls: Semaphore::new(calls),
            queries: Semaphore::new(queries),
        }
    }

    pub(crate) fn admit(&self) -> Result<SemaphorePermit<'_>, Failure> {
        if self.rate.as_ref().is_some_and(|rate| rate.check().is_err()) {
            return Err(Failure::RateLimited);
        }
        self.calls.try_acquire().map_err(|_| Failure::Busy)
    }

    /// Waits behind this caller's own queries.
    pub(crate) async fn turn(&self) -> SemaphorePermit<'_> {
        self.queries.acquire().await.expect("it is never closed")
    }
}
