//! What the policy says about a table's figures: which are exact, and how much one entity can add
//! to those that are approximate.
//!
//! ```toml
//! [tables.employees]
//! entity = "id"
//! exact = ["department"]
//! bounds = { salary = [20000, 150000] }
//! ```

use serde::Deserialize;
use toml::Spanned;

use super::file::{Entry, Text, mistake};
use crate::diagnostic::{Code, Refusal, Result};

/// A table's `exact` key. Which columns it covers is recorded with each column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exactness {
    /// The policy does not say, so no query may read the table without the `differencing` waiver.
    Undecided,
    /// `exact = true`, or a public table.
    Everything,
    /// A list of columns. It is no secret that a row exists.
    Listed,
    /// `exact = false`. Even the number of rows is approximate.
    Nothing,
}

/// The least and the most that a value counts for in an approximate figure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
}

/// `exact` as it is written.
#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "`exact` must be `true`, `false` or a list of column names"
)]
pub enum WrittenExact {
    All(bool),
    Columns(Vec<String>),
}

impl Entry {
    pub fn exactness(&self) -> Exactness {
        match self.exact.as_ref().map(Spanned::get_ref) {
            _ if self.public => Exactness::Everything,
            None => Exactness::Undecided,
            Some(WrittenExact::All(true)) => Exactness::Everything,
            Some(WrittenExact::All(false)) => Exactness::Nothing,
            Some(WrittenExact::Columns(_)) => Exactness::Listed,
        }
    }

    /// The names in a list of exact columns, each with the place of the list.
    pub fn exact_columns(&self) -> Vec<Text> {
        let Some(exact) = &self.exact else {
            return Vec::new();
        };
        let WrittenExact::Columns(names) = exact.get_ref() else {
            return Vec::new();
        };
        let placed = |name: &String| Spanned::new(exact.span(), name.clone());
        names.iter().map(placed).collect()
    }

    /// Refuses the combinations of `exact` and `rows_per_entity` that can have no meaning.
    pub fn check_exactness(&self) -> Result<()> {
        let refuse = |span: std::ops::Range<usize>, message: &str, help: &str| {
            Err(Refusal::new(Code::Policy, span.into(), message).help(help))
        };
        match (&self.exact, &self.rows_per_entity) {
            (Some(exact), _) if self.public => refuse(
                exact.span(),
                "a public table has no `exact`, since its rows may leave as they are",
                "delete this line, or make the table private with `entity`",
            ),
            (Some(exact), _)
                if self.weight.is_some() && self.exactness() != Exactness::Everything =>
            {
                refuse(
                    exact.span(),
                    "a `weight` table can only be `exact = true`, since its rows do not say whose they are",
                    "write `exact = true`, or list the table that it summarizes, with an `entity`",
                )
            }
            (_, Some(rows)) if self.entity.is_none() => refuse(
                rows.span(),
                "only a table with an `entity` has `rows_per_entity`",
                "delete this line",
            ),
            (_, Some(rows)) if *rows.get_ref() == 0 => refuse(
                rows.span(),
                "`rows_per_entity` cannot be zero",
                "give the most rows that an ordinary entity has in one group of a result",
            ),
            _ => Ok(()),
        }
    }
}

impl Bounds {
    /// Past this, a bound is no longer a whole number exactly, and no margin would be of any use.
    const LARGEST: f64 = 1e15;

    pub(super) fn read(column: &Text, written: &[f64]) -> Result<Self> {
        match *written {
            [low, high] if low < high && low.abs().max(high.abs()) <= Self::LARGEST => {
                Ok(Self { low, high })
            }
            _ => Err(
                mistake(column, format!("the bounds of `{column}` are no range")).help(format!(
                    "give two numbers within ±1e15, the lower one first: `{column} = [0, 900]`"
                )),
            ),
        }
    }
}
