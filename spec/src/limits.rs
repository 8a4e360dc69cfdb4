//! The time limits of a session.

use std::time::Duration;

use crate::Tool;

/// After this a call gives its connection back, and tries again.
const LONGEST_LOCK_WAIT: Duration = Duration::from_secs(1);

/// What the server enforces by itself, even if the gateway is gone. A role's lower limits stay.
#[derive(Clone, Copy)]
pub struct Limits {
    pub statement: Duration,
    pub lock: Duration,
}

impl Limits {
    /// For a gateway with these tools.
    pub fn of<'a>(tools: impl Iterator<Item = &'a Tool>) -> Self {
        let own = Vec::from_iter(tools.map(|tool| Duration::from_millis(tool.timeout_ms)));
        Self {
            // A little later than any call's own limit, so that the gateway's comes first.
            statement: own.iter().copied().max().unwrap_or_default() + Duration::from_secs(1),
            lock: own
                .iter()
                .fold(LONGEST_LOCK_WAIT, |wait, limit| wait.min(*limit / 2)),
        }
    }
}
