//! Each caller's share of the gateway, which lasts from one request to the next.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reply::Refusal;
use crate::call::caller::{Allowance, Caller, Proof};
use crate::serve::auth::Identity;

/// Above the limit on calls, so that a call is refused with an audit line.
const MAX_REQUESTS: usize = 192;
/// Times the rate of calls. Beyond it nothing is audited, which bounds how fast the log can grow.
const REQUESTS_A_CALL: NonZeroU32 = NonZeroU32::new(2).unwrap();
/// Clients begin with several requests at once, however low the rate.
const SMALLEST_BURST: NonZeroU32 = NonZeroU32::new(200).unwrap();
/// Longer than any call may take.
const FORGOTTEN_AFTER: Duration = Duration::from_hours(2);

pub(super) struct Team {
    connections: usize,
    rate: Option<NonZeroU32>,
    shares: moka::sync::Cache<(Proof, String), Arc<Share>>,
}

pub(super) struct Share {
    calls: Arc<Allowance>,
    requests: Arc<Semaphore>,
    rate: Option<DefaultDirectRateLimiter>,
}

impl Team {
    pub(super) fn new(rate: Option<NonZeroU32>, connections: usize) -> Self {
        let shares = moka::sync::Cache::builder().time_to_idle(FORGOTTEN_AFTER);
        Self {
            connections,
            rate,
            shares: shares.build(),
        }
    }

    pub(super) fn seat(&self, Identity { proof, name, roles }: Identity) -> (Caller, Arc<Share>) {
        let share = self.shares.get_with((proof, name.clone()), || {
            let rate = self.rate.map(|rate| rate.saturating_mul(REQUESTS_A_CALL));
            let quota = |rate| Quota::per_second(rate).allow_burst(rate.max(SMALLEST_BURST));
            Arc::new(Share {
                calls: Arc::new(Allowance::in_a_team(self.rate, self.connections)),
                requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
                rate: rate.map(quota).map(RateLimiter::direct),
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
    pub(super) fn admit(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        let in_rate = self.rate.as_ref().is_none_or(|rate| rate.check().is_ok());
        let permit = Arc::clone(&self.requests).try_acquire_owned().ok();
        permit.filter(|_| in_rate).ok_or(Refusal::TooMany)
    }
}
