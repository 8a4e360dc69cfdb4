//! Random schemas, policies, data, queries and arguments, judged on PostgreSQL by an oracle that
//! shares no code with the compiler.
//!
//! A case is one query, with all of its calls. For a longer run, or another one:
//!
//! ```sh
//! TALLYGATE_PROMISES_SEED=7 TALLYGATE_PROMISES_CASES=100000 \
//!     cargo test --test promises random_queries -- --nocapture
//! ```
//!
//! A seed fixes everything but the noise, and no check of a case can fail by the luck of that.
//! Promise 5, held answers and the text of a mask are the gateway's, and are not checked here.

mod case;
mod generate;
mod oracle;
mod session;
mod subject;
mod tally;
mod trial;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, thread};

use tallygate_cli::throwaway::{Options, Server};

use oracle::Fault;
use subject::Subject;
use tally::Tally;
use trial::CASES_A_WORLD;

const SEED_VARIABLE: &str = "TALLYGATE_PROMISES_SEED";
const CASES_VARIABLE: &str = "TALLYGATE_PROMISES_CASES";

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    // A wild estimate would have PostgreSQL compile a plan that runs in a millisecond.
    let settings = vec![("jit".to_owned(), "off".to_owned())];
    Server::start_with(&Options {
        settings,
        ..Options::default()
    })
    .unwrap()
});

/// Each world has the next seed, so that one can be run again without those before it.
fn run(seed: u64, cases: usize, subject: Subject) -> Tally {
    let next = AtomicUsize::new(0);
    let work = async || {
        let (database, mut tally) = (SERVER.database().await.unwrap(), Tally::default());
        loop {
            let world = next.fetch_add(1, Ordering::Relaxed);
            let left = cases.saturating_sub(world * CASES_A_WORLD);
            if left == 0 {
                return tally;
            }
            let seed = seed.wrapping_add(world as u64);
            tally.merge(trial::run(&database, seed, left.min(CASES_A_WORLD), subject).await);
        }
    };
    let worker = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        runtime.unwrap().block_on(work())
    };
    let count = thread::available_parallelism().map_or(1, usize::from);
    let count = count.min(cases.div_ceil(CASES_A_WORLD)).min(16);
    let mut tally = Tally::default();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .for_each(|worker| tally.merge(worker.join().unwrap()));
    });
    tally
}

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| {
        text.parse().expect("a setting is a whole number")
    })
}

#[test]
fn random_queries_keep_the_promises() {
    let cases = setting(CASES_VARIABLE, 480) as usize;
    let tally = run(setting(SEED_VARIABLE, 1), cases, Subject::Tool);
    assert!(tally.findings.is_empty(), "\n{tally}");
    // A generator whose queries are all refused, or all come back empty, would prove nothing.
    for what in [
        "refused",
        "accepted, and withheld nothing",
        "accepted, and withheld a part",
        "accepted, and showed a margin",
        "calls with combined groups",
        "calls repeated with a secret changed",
        "calls repeated with one entity changed",
    ] {
        assert!(tally.get(what) >= cases / 200, "too few {what}:\n{tally}");
    }
    // Noise that fills its margin is this far off about one time in three. A short run has too few
    // figures to tell weak noise from luck.
    let far = tally.get("figures off by over a third of their margin");
    assert!(
        far >= tally.get("figures with a known error").saturating_sub(100) / 8,
        "the noise is too weak:\n{tally}"
    );
    println!("{tally}");
}

/// Runs one world after another until each of these faults has been found.
fn assert_finds(subject: Subject, first_seed: u64, faults: &[Fault]) {
    let mut tally = Tally::default();
    let is_found = (first_seed..first_seed + 40).any(|seed| {
        tally.merge(run(seed, CASES_A_WORLD / 2, subject));
        faults.iter().all(|&fault| tally.found(fault))
    });
    assert!(is_found, "not all of {faults:?} are found:\n{tally}");
}

/// The seeds of a world whose tables are all exact, and of one with lists of exact columns.
const EXACT_WORLD: u64 = 3;
const LISTED_WORLD: u64 = 2;

#[test]
fn the_oracle_sees_what_unguarded_sql_leaks() {
    assert_finds(
        Subject::Unguarded,
        EXACT_WORLD,
        &[Fault::Small, Fault::Moved],
    );
}

#[test]
fn the_oracle_sees_a_threshold_that_is_off_by_one() {
    assert_finds(Subject::OtherK(-1), EXACT_WORLD, &[Fault::Small]);
    assert_finds(Subject::OtherK(1), EXACT_WORLD, &[Fault::Needless]);
}

#[test]
fn the_oracle_sees_withholding_that_is_not_reported() {
    assert_finds(Subject::Silent, EXACT_WORLD, &[Fault::Inexact]);
}

#[test]
fn the_oracle_sees_figures_that_lack_noise() {
    assert_finds(Subject::AllExact, LISTED_WORLD, &[Fault::Bare]);
}

#[test]
fn the_oracle_sees_noise_that_repeats() {
    assert_finds(Subject::Still, LISTED_WORLD, &[Fault::Stale]);
}

#[test]
fn the_oracle_sees_margins_that_are_too_small() {
    assert_finds(
        Subject::Boastful,
        LISTED_WORLD,
        &[Fault::Narrow, Fault::Inexact, Fault::Swayed],
    );
}
