//! How many fresh answers each caller gets from each approximate tool.
//!
//! Every fresh answer has new noise, so the mean of many comes close to the true figure. Held
//! answers do not prevent that alone, since a caller can ask the same thing with other arguments.
//! This limit counts statements, whatever their arguments were and whatever became of them.

use std::collections::{HashMap, VecDeque};
use std::num::NonZeroU32;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::call::caller::{Caller, Proof};
use crate::call::failure::Failure;
use crate::result::moment;

/// How long an answer counts.
const WINDOW_MINUTES: i64 = 24 * 60;
/// Beyond so many, a new pair of caller and tool is refused. To forget an old one would reset it.
const MAX_ACCOUNTS: usize = 100_000;

#[derive(Clone)]
pub(crate) struct AnswerLimit {
    limit: NonZeroU32,
    accounts: Arc<Mutex<Accounts>>,
}

#[derive(Default)]
struct Accounts {
    open: HashMap<Holder, Account>,
    /// The last minute in which old answers and empty accounts were removed.
    swept: i64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Holder {
    proof: Option<Proof>,
    caller: String,
    tool: String,
}

#[derive(Default)]
struct Account {
    /// The reserved answers and the spent ones that still count.
    used: u32,
    /// When spent answers stop counting, and how many do then, earliest first. They are kept by the
    /// minute, which bounds an account's size under any limit.
    spent: VecDeque<(i64, u32)>,
}

/// One answer, set aside so that calls in progress cannot pass the limit together. It is given back
/// if it is dropped before its statement starts.
pub(crate) struct Reservation {
    of: AnswerLimit,
    holder: Holder,
    is_spent: AtomicBool,
}

impl AnswerLimit {
    pub(crate) fn new(limit: NonZeroU32) -> Self {
        Self {
            limit,
            accounts: Arc::default(),
        }
    }

    pub(crate) fn reserve(
        &self,
        caller: &Caller,
        tool: &str,
        now: Timestamp,
        zone: &TimeZone,
    ) -> Result<Reservation, Failure> {
        let holder = Holder {
            proof: caller.proof,
            caller: caller.name.clone(),
            tool: tool.to_owned(),
        };
        let mut accounts = self.accounts();
        accounts.sweep(now);
        if accounts.open.len() >= MAX_ACCOUNTS && !accounts.open.contains_key(&holder) {
            return Err(Failure::Busy);
        }
        let account = accounts.open.entry(holder.clone()).or_default();
        if account.used >= self.limit.get() {
            let minute = account.spent.front().map_or(expiry(now), |spent| spent.0);
            let again = Timestamp::from_second(minute * 60).unwrap_or(Timestamp::MAX);
            return Err(Failure::AnswerLimit {
                limit: self.limit,
                again: moment(again, zone),
                minutes: minute - minute_of(now),
            });
        }
        account.used += 1;
        Ok(Reservation {
            of: self.clone(),
            holder,
            is_spent: AtomicBool::new(false),
        })
    }

    fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.accounts.lock().expect("nothing panics with the lock")
    }
}

impl Accounts {
    fn sweep(&mut self, now: Timestamp) {
        let minute = minute_of(now);
        if std::mem::replace(&mut self.swept, minute) == minute {
            return;
        }
        self.open.retain(|_, account| {
            while let Some((_, count)) = account.spent.pop_front_if(|spent| spent.0 <= minute) {
                account.used -= count;
            }
            account.used > 0
        });
    }
}

impl Reservation {
    /// Counts the answer, even if the call then fails or is cancelled, since how a statement ends
    /// can depend on the rows. A second try on another connection is the same answer.
    pub(crate) fn spend(&self, now: Timestamp) {
        if self.is_spent.swap(true, Relaxed) {
            return;
        }
        self.change(|account| match account.spent.back_mut() {
            // It is later only if the clock was set back.
            Some((minute, count)) if *minute >= expiry(now) => *count += 1,
            _ => account.spent.push_back((expiry(now), 1)),
        });
    }

    fn change(&self, change: impl FnOnce(&mut Account)) {
        let mut accounts = self.of.accounts();
        let account = accounts.open.get_mut(&self.holder);
        change(account.expect("an account stays while it has a reservation"));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if !*self.is_spent.get_mut() {
            self.change(|account| account.used -= 1);
        }
    }
}

/// Minutes are those of the wall clock, which unlike `Instant` runs on while a laptop sleeps.
fn minute_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(60)
}

/// The first minute in which an answer from `time` no longer counts.
fn expiry(time: Timestamp) -> i64 {
    minute_of(time) + 1 + WINDOW_MINUTES
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;

    use super::*;
    use crate::call::caller::Allowance;

    const NOON: Timestamp = Timestamp::constant(1_800_014_430, 0);

    fn caller(name: &str, proof: Proof) -> Caller {
        Caller {
            name: name.to_owned(),
            proof: Some(proof),
            roles: Default::default(),
            allowance: Arc::new(Allowance::in_a_team(None, 1)),
        }
    }

    fn limit(answers: u32) -> AnswerLimit {
        AnswerLimit::new(answers.try_into().unwrap())
    }

    fn reserve(limit: &AnswerLimit, name: &str, now: Timestamp) -> Result<Reservation, Failure> {
        limit.reserve(&caller(name, Proof::Token), "pay", now, &TimeZone::UTC)
    }

    fn answer(limit: &AnswerLimit, name: &str, now: Timestamp) -> Result<(), Failure> {
        reserve(limit, name, now).map(|reservation| reservation.spend(now))
    }

    #[test]
    fn a_refusal_names_the_first_moment_with_an_answer() {
        let limit = limit(2);
        answer(&limit, "ann", NOON).unwrap();
        answer(&limit, "ann", NOON + 3.hours()).unwrap();
        let refusal = answer(&limit, "ann", NOON + 4.hours()).unwrap_err();
        let told = refusal.to_string();
        assert!(
            told.contains("at 2027-01-16T12:01:00+00:00, in 20 h 1 min"),
            "{told}"
        );
        let again: Timestamp = "2027-01-16T12:01:00Z".parse().unwrap();
        assert!(answer(&limit, "ann", again - 1.second()).is_err());
        answer(&limit, "ann", again).unwrap();
        assert!(answer(&limit, "ann", again).is_err());
    }

    #[test]
    fn no_24_hours_have_more_answers_than_the_limit() {
        let (mut rng, limit) = (fastrand::Rng::with_seed(5), limit(7));
        let (mut now, mut given) = (NOON, Vec::new());
        for _ in 0..5000 {
            let longest = rng.choice([10, 1000, 20_000]).unwrap();
            now += rng.i64(0..longest).seconds();
            let within = |seconds: i64| {
                let start = now - seconds.seconds();
                given.iter().rev().take_while(|at| **at > start).count()
            };
            match answer(&limit, "ann", now) {
                Ok(()) => {
                    assert!(within(86_400) < 7);
                    given.push(now);
                }
                Err(_) => assert!(within(86_400 + 60) >= 7),
            }
        }
    }

    #[test]
    fn a_reservation_counts_until_it_is_given_back_and_is_spent_once() {
        let limit = limit(2);
        let [first, second] = [(); 2].map(|()| reserve(&limit, "ann", NOON).unwrap());
        assert!(reserve(&limit, "ann", NOON + 30.hours()).is_err());
        first.spend(NOON + 30.hours());
        first.spend(NOON + 30.hours());
        drop((first, second));
        answer(&limit, "ann", NOON + 31.hours()).unwrap();
        assert!(answer(&limit, "ann", NOON + 31.hours()).is_err());
    }

    #[test]
    fn each_caller_proof_and_tool_has_its_own_count() {
        let limit = limit(1);
        for has_one_left in [true, false] {
            for (name, proof, tool) in [
                ("ann", Proof::Token, "pay"),
                ("bob", Proof::Token, "pay"),
                ("ann", Proof::Oidc, "pay"),
                ("ann", Proof::Token, "leave"),
            ] {
                let reserved = limit.reserve(&caller(name, proof), tool, NOON, &TimeZone::UTC);
                assert_eq!(reserved.map(|it| it.spend(NOON)).is_ok(), has_one_left);
            }
        }
    }

    #[test]
    fn a_crowd_of_callers_resets_nobody_and_is_forgotten_after_a_day() {
        let limit = limit(1);
        for number in 0..MAX_ACCOUNTS {
            answer(&limit, &number.to_string(), NOON).unwrap();
        }
        assert!(matches!(answer(&limit, "late", NOON), Err(Failure::Busy)));
        let first = answer(&limit, "0", NOON);
        assert!(matches!(first, Err(Failure::AnswerLimit { .. })));
        answer(&limit, "late", NOON + 25.hours()).unwrap();
        assert_eq!(limit.accounts().open.len(), 1);
    }
}
