//! Results that are given again: those of tools with `@cache`, and the held answers of approximate tools.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, FutureExt, WeakShared};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use moka::Expiry;
use tallygate_spec::Arguments;

use crate::call::failure::Failure;
use crate::result::{Encoded, moment};

/// For all the tools of one cache together, arguments included.
const MAX_BYTES: u64 = 64 << 20;
/// About what the cache itself spends on an entry.
const ENTRY_BYTES: usize = 512;

/// A tool's name and its validated arguments, so that two spellings of a call are one.
type Key = String;
type Entry = (Arc<Encoded>, Duration);

type Query = BoxFuture<'static, Result<Arc<Encoded>, Failure>>;

pub(crate) struct Cache {
    kept: moka::sync::Cache<Key, Entry>,
    /// moka's own sharing would start the query again whenever its first caller is cancelled.
    running: Mutex<HashMap<Key, WeakShared<Query>>>,
}

struct OwnLifetime;

impl Expiry<Key, Entry> for OwnLifetime {
    fn expire_after_create(&self, _: &Key, (_, lifetime): &Entry, _: Instant) -> Option<Duration> {
        Some(*lifetime)
    }

    /// An entry that replaces an expired one counts as an update.
    fn expire_after_update(
        &self,
        key: &Key,
        entry: &Entry,
        now: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        self.expire_after_create(key, entry, now)
    }
}

impl Cache {
    pub(crate) fn new() -> Self {
        let bytes = |key: &Key, (result, _): &Entry| {
            u32::try_from(ENTRY_BYTES + key.len() + result.json.len()).unwrap_or(u32::MAX)
        };
        Self {
            kept: moka::sync::Cache::builder()
                .max_capacity(MAX_BYTES)
                .weigher(bytes)
                .expire_after(OwnLifetime)
                .build(),
            running: Mutex::default(),
        }
    }

    pub(crate) fn kept(&self, tool: &str, arguments: &Arguments) -> Option<Encoded> {
        let (result, _) = self.kept.get(&key(tool, arguments))?;
        Some(copy(&result, true))
    }

    /// `begin` is called only if there is neither a result nor a query to share, and its refusal is
    /// this call's alone. Calls that arrive while its query runs share the outcome, and the query
    /// stops only when the last of them is cancelled. A failure is not kept.
    pub(crate) async fn get<F: Future<Output = Result<Encoded, Failure>> + Send + 'static>(
        &self,
        tool: &str,
        arguments: &Arguments,
        lifetime: Duration,
        zone: &TimeZone,
        begin: impl FnOnce() -> Result<F, Failure>,
    ) -> Result<Encoded, Failure> {
        let key = key(tool, arguments);
        let (query, cached) = {
            let mut running = self.running.lock().expect("nothing panics with the lock");
            if let Some((result, _)) = self.kept.get(&key) {
                return Ok(copy(&result, true));
            }
            let unfinished =
                |query: &WeakShared<Query>| query.upgrade().filter(|query| query.peek().is_none());
            if let Some(query) = running.get(&key).and_then(unfinished) {
                (query, true)
            } else {
                let query = self
                    .kept_when_done(key.clone(), lifetime, zone, begin()?)
                    .shared();
                running.retain(|_, query| query.upgrade().is_some());
                running.extend(query.downgrade().map(|query| (key, query)));
                (query, false)
            }
        };
        Ok(copy(&*query.await?, cached))
    }

    /// A result's age counts from when its query began.
    fn kept_when_done(
        &self,
        key: Key,
        lifetime: Duration,
        zone: &TimeZone,
        compute: impl Future<Output = Result<Encoded, Failure>> + Send + 'static,
    ) -> Query {
        let (kept, started) = (self.kept.clone(), Instant::now());
        let time = moment(Timestamp::now(), zone);
        Box::pin(async move {
            let result = Arc::new(compute.await?.computed_at(&time));
            if let Some(left) = lifetime.checked_sub(started.elapsed()) {
                kept.insert(key, (Arc::clone(&result), left));
            }
            Ok(result)
        })
    }
}

fn key(tool: &str, arguments: &Arguments) -> Key {
    format!("{tool} {arguments:?}")
}

fn copy(result: &Encoded, cached: bool) -> Encoded {
    Encoded {
        cached,
        ..result.clone()
    }
}
