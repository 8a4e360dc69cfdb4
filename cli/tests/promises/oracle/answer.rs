//! What a call returns, and what the author's own SQL does.

use super::evidence::{Evidence, Group};
use super::matching::unmatched;

/// A row, as psql shows it.
pub type Values = Vec<Option<String>>;

/// A row of an answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shown {
    pub values: Values,
    /// One for each value, where it has one.
    pub margins: Vec<Option<f64>>,
}

impl Shown {
    pub fn number(&self, column: usize) -> Option<f64> {
        self.values[column].as_ref()?.parse().ok()
    }

    /// A value and its margin.
    pub fn about(&self, column: usize) -> Option<(f64, f64)> {
        self.number(column).zip(self.margins[column])
    }
}

/// `small_groups_combined`.
#[derive(Debug)]
pub struct Combined {
    pub groups: usize,
    pub columns: Vec<usize>,
    pub row: Shown,
}

#[derive(Debug, Default)]
pub struct Answer {
    pub rows: Vec<Shown>,
    /// The columns that the tool calls approximate.
    pub noisy: Vec<usize>,
    /// Those that are computed across the rows that pass a filter which the oracle's SQL goes without.
    pub unknown: Vec<usize>,
    pub withheld: bool,
    /// A guard that applied says that rows may be missing.
    pub lacks_rows: bool,
    /// The columns in which a guard that applied says that a null may be a blank.
    pub blanked: Vec<usize>,
    /// How many rows each guard removed or blanked, from which the note is written.
    pub guard_counts: Vec<i64>,
    pub combined: Option<Combined>,
}

impl Answer {
    /// Whether `shown` is `real`, but for the noise and the blanks that the answer owns up to.
    pub fn agrees(&self, shown: &Shown, real: &Values) -> bool {
        shown.values.iter().enumerate().all(|(index, value)| {
            *value == real[index]
                || self.noisy.contains(&index)
                || self.unknown.contains(&index)
                || value.is_none() && self.blanked.contains(&index)
        })
    }

    /// A row that no true row agrees with and `fits`, if each is to have one of its own.
    pub fn misfit(&self, truth: &Truth, fits: impl Fn(&Shown, usize) -> bool) -> Option<&Shown> {
        let fits = |row: usize, real: usize| {
            self.agrees(&self.rows[row], &truth.rows[real]) && fits(&self.rows[row], real)
        };
        unmatched(self.rows.len(), truth.rows.len(), fits).map(|row| &self.rows[row])
    }
}

pub struct Truth {
    /// Without the final `LIMIT`.
    pub rows: Vec<Values>,
    /// For each row, the groups that it comes from, and those that it reaches.
    pub links: Vec<[String; 2]>,
    pub evidence: Evidence,
    pub limit: Option<usize>,
    pub offset: usize,
}

impl Truth {
    pub fn limited(&self) -> &[Values] {
        let rest = &self.rows[self.offset.min(self.rows.len())..];
        &rest[..self.limit.unwrap_or(usize::MAX).min(rest.len())]
    }

    pub fn groups(&self, row: usize) -> Vec<&Group> {
        self.find(&self.links[row][0])
    }

    pub fn own(&self, row: usize) -> Option<&Group> {
        self.groups(row).first().copied()
    }

    pub fn reached(&self, row: usize) -> Vec<&Group> {
        self.find(&self.links[row][1])
    }

    fn find(&self, links: &str) -> Vec<&Group> {
        let links = links.split('|');
        links
            .filter_map(|link| self.evidence.groups.get(link))
            .collect()
    }
}
