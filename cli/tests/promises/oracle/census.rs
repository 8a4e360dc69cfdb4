//! What follows from counting the entities behind some rows.
//!
//! There are two standards. What is not *allowed* must be withheld, and what is *plain* must not
//! be. What lies between them is left to the compiler, or to the noise.

use super::evidence::{Entities, Group, Reading, Row};
use crate::generate::{Class, Mode, Release, Role, Verdict};

/// A noisy count must reach k + 5 and has a margin of 5, so this far above k it always does.
const SURE_ABOVE_K: usize = 10;

#[derive(PartialEq)]
pub struct Standing {
    pub group: bool,
    pub figures: Vec<bool>,
}

impl Standing {
    pub fn is_whole(&self) -> bool {
        self.group && self.figures.iter().all(|&holds| holds)
    }
}

pub struct Census<'a> {
    pub release: &'a Release,
    pub k: usize,
    pub has_keys: bool,
    pub rows: Vec<&'a Row>,
}

impl<'a> Census<'a> {
    /// Of several groups as one.
    pub fn together(release: &'a Release, k: usize, groups: &[&'a Group]) -> Self {
        let rows = groups.iter().flat_map(|group| &group.rows).collect();
        Self {
            release,
            k,
            has_keys: false,
            rows,
        }
    }

    /// How many entities the `chosen` rows have from these references. `None` if they have no rows there.
    fn size(&self, references: &[usize], chosen: impl Fn(&Row) -> bool) -> Option<usize> {
        let mut entities = Entities::new();
        for row in self.rows.iter().filter(|row| chosen(row)) {
            references
                .iter()
                .for_each(|&reference| entities.extend(&row.entities[reference]));
        }
        (!entities.is_empty()).then(|| entities.values().sum())
    }

    /// Whether the `chosen` rows have k entities, or no rows, from each of these references.
    fn enough(&self, references: &[usize], chosen: impl Fn(&Row) -> bool) -> bool {
        let mut sizes = references
            .iter()
            .map(|&reference| self.size(&[reference], &chosen));
        sizes.all(|size| size.is_none_or(|size| size >= self.k))
    }

    /// Whether they have so many from each that no noise can hide them.
    fn plenty(&self, chosen: impl Fn(&Row) -> bool) -> bool {
        let references = self.release.private_references().into_iter();
        let mut sizes = references.map(|reference| self.size(&[reference], &chosen));
        sizes.all(|size| size >= Some(self.k + SURE_ABOVE_K))
    }

    pub fn entity_count(&self) -> usize {
        self.size(&self.release.private_references(), |_| true)
            .unwrap_or(0)
    }

    fn group_is_allowed(&self) -> bool {
        let (release, feeds) = (self.release, self.release.having_role(&[Role::Feeds]));
        let Some(size) = self.size(&feeds, |_| true) else {
            return release.presence != Mode::Approximate
                && (!self.has_keys || release.empty_groups != Verdict::Refuse);
        };
        // With noise, a few matches of an outer join must look like none, and so cannot cost the row.
        let is_tied = self
            .rows
            .iter()
            .all(|row| row.entities_of(&feeds).len() <= 1);
        let is_listed_by = |reference: &usize| {
            release.references[*reference].table == "directory"
                && release.body().starts_with("FROM directory")
                && self.size(&[*reference], |_| true) >= Some(self.k)
        };
        self.enough(&feeds, |_| true)
            || release.presence != Mode::Exact
                && (is_tied && size >= self.k || feeds.iter().any(is_listed_by))
    }

    pub fn allowed(&self) -> Standing {
        let group = self.group_is_allowed();
        let figures = self
            .release
            .figures
            .iter()
            .enumerate()
            .map(|(index, figure)| {
                let reads = self.release.reads(figure);
                let has_value =
                    |row: &Row| row.readings[index].passes && row.readings[index].value.is_some();
                let is_nonzero = |row: &Row| has_value(row) && row.readings[index].is_nonzero;
                let as_exact = figure.class.is_count()
                    || (figure.has_else || self.enough(&reads, has_value))
                        && (figure.class.is_one_value() || self.enough(&reads, is_nonzero));
                let with_noise = match figure.class {
                    // The one row that an outer join gives an empty group is nobody's.
                    Class::Average if self.entity_count() == 0 => true,
                    Class::Average => {
                        self.size(&self.release.private_references(), has_value) >= Some(self.k)
                    }
                    Class::Count | Class::DistinctCount | Class::Sum => true,
                    Class::Variance | Class::Extreme | Class::RowValue => as_exact,
                };
                group
                    && match self.release.mode(index) {
                        Mode::Exact => as_exact,
                        Mode::Either => as_exact || with_noise,
                        Mode::Approximate => with_noise,
                    }
            });
        Standing {
            group,
            figures: figures.collect(),
        }
    }

    pub fn plain(&self) -> Standing {
        let (release, private) = (self.release, self.release.private_references());
        // A step over a NULL key makes one row of several entities, which may count as one.
        let is_mixed = |row: &&Row| {
            private
                .iter()
                .any(|&reference| row.entities[reference].len() > 1)
        };
        let is_empty = self
            .size(&release.having_role(&[Role::Feeds]), |_| true)
            .is_none();
        let group = !self.rows.iter().any(is_mixed)
            && match release.presence {
                Mode::Exact if is_empty && !release.keys.is_empty() => {
                    release.empty_groups == Verdict::Accept
                }
                Mode::Exact => self.enough(&private, |_| true),

                _ => self.plenty(|_| true),
            };
        let figures = release.figures.iter().enumerate().map(|(index, figure)| {
            let choices: [fn(&Reading) -> bool; 4] = [
                |reading| reading.passes,
                |reading| reading.passes && reading.value.is_some(),
                |reading| reading.passes && reading.is_nonzero,
                |reading| !reading.passes || reading.value.is_some(),
            ];
            let enough = |chosen: &fn(&Reading) -> bool| {
                self.enough(&private, |row| chosen(&row.readings[index]))
            };
            let as_exact = figure.class.is_count() || choices.iter().all(enough);
            let plenty = |choice: usize| self.plenty(|row| choices[choice](&row.readings[index]));
            // Noise that is sized to one entity does not hide the values of a few others.
            let hides_each = release.is_tied || plenty(2);
            let with_noise = match figure.class {
                Class::Count | Class::DistinctCount => true,
                Class::Sum => hides_each,
                Class::Average => hides_each && plenty(1),
                _ => as_exact && plenty(1),
            };
            group
                && match release.mode(index) {
                    Mode::Exact => as_exact,
                    Mode::Either => as_exact && with_noise,
                    Mode::Approximate => with_noise,
                }
        });
        Standing {
            group,
            figures: figures.collect(),
        }
    }
}
