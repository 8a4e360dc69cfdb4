//! Each caller's share of the gateway, which lasts from one request to the next.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::reply::Refusal;
use crate::auth::Identity;
use crate::caller::{Allowance, Caller, Proof};

/// Above the limit on calls, so that a call is refused with an audit line.
const MAX_REQUESTS: usize = 192;
/// Seconds' worth of requests other than calls. A client starts with several at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// Longer than any call may take.
const FORGOTTEN_AFTER: Duration = Duration::from_hours(2);

pub(super) struct Team {
    rate: Option<NonZeroU32>,
    shares: moka::sync::Cache<(Proof, String), Arc<Share>>,
}

pub(super) struct Share {
    calls: Arc<Allowance>,
    requests: Semaphore,
    others: Option<DefaultDirectRateLimiter>,
}

impl Team {
    pub(super) fn new(rate: Option<NonZeroU32>) -> Self {
        let shares = moka::sync::Cache::builder().time_to_idle(FORGOTTEN_AFTER);
        Self {
            rate,
            shares: shares.build(),
        }
    }

    pub(super) fn seat(&self, Identity { proof, name, roles }: Identity) -> (Caller, Arc<Share>) {
        let share = self.shares.get_with((proof, name.clone()), || {
            let quota =
                |rate| Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST_SECONDS));
            Arc::new(Share {
                calls: Arc::new(Allowance::in_a_team(self.rate)),
                requests: Semaphore::new(MAX_REQUESTS),
                others: self.rate.map(quota).map(RateLimiter::direct),
            })
        });
        let caller = Caller {
            name,
            proof: Some(proof),
            roles,
            allowance: Arc::clone(&share.calls),
        };
        (caller, share)
    }
}

impl Share {
    /// Held from before a request's body is read.
    pub(super) fn request(&self) -> Result<SemaphorePermit<'_>, Refusal> {
        self.requests.try_acquire().map_err(|_| Refusal::TooMany)
    }

    /// For whatever is not a call, such as a list of the tools.
    pub(super) fn admit_other(&self) -> Result<(), Refusal> {
        let checked = self.others.as_ref().map_or(Ok(()), RateLimiter::check);
        checked.map_err(|_| Refusal::TooMany)
    }
}
