//! Whether a tool is quick enough for a cached plan to be both worth it and safe.
//!
//! Planning a guarded statement takes longer than running a small one. But PostgreSQL settles on a
//! generic plan whenever that beats the *average* call so far, so after a few calls for a wide
//! range, `c >= $1` scans the table for good. Where nearly every call is quick, so is that
//! average, and no scan of a large table can beat it.

use std::sync::Mutex;
use std::time::Duration;

/// Beside this, planning hardly counts.
const SLOW: Duration = Duration::from_millis(3);
const ENOUGH_CALLS: u32 = 16;
/// At most one call in this many may be slow.
const ONE_IN: u32 = 16;
/// Older calls count for less.
const REMEMBERED: u32 = 1024;

/// How many calls there were, and how many of them were slow.
#[derive(Default)]
pub(crate) struct Pace(Mutex<(u32, u32)>);

impl Pace {
    pub(crate) fn is_quick(&self) -> bool {
        let (calls, slow) = *self.0.lock().expect("nothing panics with the lock");
        calls >= ENOUGH_CALLS && slow * ONE_IN <= calls
    }

    pub(crate) fn record(&self, statement: Duration) {
        let (calls, slow) = &mut *self.0.lock().expect("nothing panics with the lock");
        let kept = if *calls < REMEMBERED { 1 } else { 2 };
        (*calls, *slow) = (
            *calls / kept + 1,
            *slow / kept + u32::from(statement >= SLOW),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_scans_keep_a_tool_on_fresh_plans_for_long() {
        let pace = Pace::default();
        let calls = |count, each| (0..count).for_each(|_| pace.record(Duration::from_millis(each)));
        calls(15, 1);
        assert!(!pace.is_quick());
        calls(1, 1);
        assert!(pace.is_quick());
        calls(5, 200);
        calls(50, 1);
        assert!(!pace.is_quick());
        calls(5000, 1);
        assert!(pace.is_quick());
        calls(70, 200);
        assert!(!pace.is_quick());
    }
}
