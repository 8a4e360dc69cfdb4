//! Judges answers by the promises, from the rows behind them. It knows nothing of the compiler.

mod answer;
mod census;
mod columns;
mod combined;
mod evidence;
mod exact;
mod few;
mod fresh;
mod margin;
mod matching;
mod needless;
pub mod neighbour;
mod secret;
mod small;

pub use answer::{Answer, Combined, Shown, Truth, Values};
pub use columns::judge_columns;
pub use combined::{judge_combined, withheld_links};
pub use evidence::Evidence;
pub use fresh::Repeats;
pub use margin::errors;
pub use secret::{Change, is_unmoved};

use crate::generate::Query;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The generator's SQL does not run, which is the generator's fault.
    Invalid,
    /// The guarded statement fails where the author's runs.
    Fails,
    WronglyAccepted,
    WronglyRefused,
    /// Promise 1: a masked column leaves with no mask.
    Unmasked,
    /// Promises 1 and 2: a row or a value has too few entities behind it.
    Small,
    /// Promises 1 and 2: the answer changes with values that it may not show.
    Moved,
    /// Promises 1 and 3: a few entities do not look like none.
    Telling,
    /// Promise 3: a figure reads something confidential, and has no noise.
    Bare,
    /// Promise 3: a margin is smaller than the rule demands.
    Narrow,
    /// Promise 3: one entity moves a figure by more than its noise is sized for.
    Swayed,
    /// Promise 3: the noise repeats.
    Stale,
    /// Promise 4: a value is not psql's, or not within its margin of it.
    Inexact,
    /// Something is withheld or has noise, though the rules promise an answer.
    Needless,
}

pub type Failure = (Fault, String);

pub fn judge(query: &Query, truth: &Truth, answer: &Answer) -> Vec<Failure> {
    // The other checks need a true row for each that is shown.
    if let Err(detail) = exact::check(query, truth, answer) {
        return vec![(Fault::Inexact, detail)];
    }
    let faults = [
        (Fault::Small, small::check(query, truth, answer)),
        (Fault::Telling, few::check(query, truth, answer)),
        (Fault::Needless, needless::check(query, truth, answer)),
    ];
    let found = faults.into_iter();
    found
        .filter_map(|(fault, outcome)| Some((fault, outcome.err()?)))
        .chain(margin::check(query, truth, answer).err())
        .collect()
}
