//! Promises 3 and 4: an approximate figure is within its margin of the value over bounded and
//! scaled rows, and that margin is as wide as the rule demands.
//!
//! Where the rules can be read in several ways, one reading must meet both demands.

use std::collections::{BTreeMap, BTreeSet};

use super::answer::{Answer, Shown, Truth};
use super::evidence::{Entities, Group, Row};
use super::{Failure, Fault};
use crate::generate::{Class, Mode, Query, Release, Role};

/// Room for the oracle's own floating-point arithmetic.
const SLACK: f64 = 1e-6;

/// One reading of the rules.
pub struct Expected {
    pub value: f64,
    /// The least margin, if the figure were the only one that an entity can feed.
    least_margin: f64,
}

impl Expected {
    pub fn is_within(&self, (about, margin): (f64, f64)) -> bool {
        (about - self.value).abs() <= margin + SLACK
    }
}

pub fn check(query: &Query, truth: &Truth, answer: &Answer) -> Result<(), Failure> {
    let stages = [
        (
            Fault::Inexact,
            "is further than its margin from the value over bounded and scaled rows",
        ),
        (Fault::Narrow, "has a smaller margin than the rule demands"),
    ];
    if answer.noisy.is_empty() {
        return Ok(());
    }
    let groups_fed = groups_fed(query, truth, answer);
    for (fault, what) in stages {
        let fits = |shown: &Shown, row| {
            figures(query, truth, shown, row).all(|(figure, (about, margin), readings)| {
                let release = &query.releases[truth.own(row).map_or(0, |group| group.release)];
                let fed = (release.figures_beside(figure) * groups_fed) as f64;
                readings.iter().any(|expected| {
                    expected.is_within((about, margin))
                        && (fault == Fault::Inexact
                            || margin + SLACK >= expected.least_margin * fed.sqrt())
                })
            })
        };
        if let Some(row) = answer.misfit(truth, fits) {
            return Err((fault, format!("{row:?} {what}")));
        }
    }
    Ok(())
}

/// The error of each count and sum whose true value is in no doubt, as a share of its margin.
pub fn errors(query: &Query, truth: &Truth, answer: &Answer) -> Vec<f64> {
    let mut errors = Vec::new();
    for shown in answer.rows.iter().filter(|_| query.traits.is_partition) {
        let rows = (0..truth.rows.len()).filter(|&row| answer.agrees(shown, &truth.rows[row]));
        for (figure, (about, margin), readings) in rows
            .take(1)
            .flat_map(|row| figures(query, truth, shown, row))
        {
            if query.releases[0].figures[figure].class != Class::Average {
                let errors_by_reading = readings
                    .iter()
                    .map(|expected| (about - expected.value).abs() / margin);
                errors.extend(errors_by_reading.reduce(f64::min));
            }
        }
    }
    errors
}

/// Each figure of a row that has a margin and a known value: its value and margin, and the readings.
fn figures<'a>(
    query: &'a Query,
    truth: &'a Truth,
    shown: &'a Shown,
    row: usize,
) -> impl Iterator<Item = (usize, (f64, f64), Vec<Expected>)> + 'a {
    query
        .outputs
        .iter()
        .enumerate()
        .filter_map(move |(column, output)| {
            let (figure, about, group) = (output.figure()?, shown.about(column)?, truth.own(row)?);
            let release = &query.releases[group.release];
            // A union may put an exact figure in a column that has margins.
            let readings = if about.1 == 0. && release.mode(figure) != Mode::Approximate {
                let value = truth.rows[row][column]
                    .as_ref()
                    .map_or(f64::NAN, |text| text.parse().unwrap());
                vec![Expected {
                    value,
                    least_margin: 0.,
                }]
            } else {
                readings(release, figure, &[group.rows.iter().collect()])
            };
            (!readings.is_empty()).then_some((figure, about, readings))
        })
}

/// In how many groups one entity can be, at the least.
fn groups_fed(query: &Query, truth: &Truth, answer: &Answer) -> usize {
    let release = &query.releases[0];
    let is_in_two = |reference: usize| {
        let mut seen = BTreeSet::new();
        truth.evidence.main_groups().any(|group: &Group| {
            let entities = group
                .rows
                .iter()
                .flat_map(|row| row.entities[reference].keys());
            let entities: BTreeSet<_> = entities.collect();
            entities
                .into_iter()
                .any(|entity| !seen.insert((group.grouping, entity)))
        })
    };
    let overlap = release
        .having_role(&[Role::Feeds])
        .into_iter()
        .all(is_in_two);
    // The zero that stands for a missing group has a margin of zero.
    let has_margin = |row: &&Shown| row.margins.iter().flatten().any(|margin| *margin > 0.);
    let reported = match overlap && query.traits.has_own_rows && query.releases.len() == 1 {
        true => answer.rows.iter().filter(has_margin).count(),
        false => 1,
    };
    reported.max(release.sets.as_ref().map_or(1, |(_, count)| *count))
}

/// The value over some groups' rows, by each reading. There is none if it cannot be known.
pub fn readings(release: &Release, figure: usize, groups: &[Vec<&Row>]) -> Vec<Expected> {
    let private = release.having_role(&[Role::Feeds, Role::Read]);
    let nobody = Entities::from([(0, 1)]);
    let mut readings = Vec::new();
    for &reference in &private {
        // An outer join leaves a row without an entity. It may then be the other side's, the NULL
        // entity's, or one of its own.
        let is_padded = groups
            .iter()
            .flatten()
            .any(|row| row.entities[reference].is_empty());
        for padding in 0..if is_padded { 3 } else { 1 } {
            let owner = |row: &Row| match (&row.entities[reference], padding) {
                (own, _) if !own.is_empty() => Some(own.clone()),
                (_, 0) => Some(row.entities_of(&private))
                    .filter(|all| !all.is_empty())
                    .or(Some(nobody.clone())),
                (_, 1) => Some(nobody.clone()),
                _ => None,
            };
            let mut loads = Vec::new();
            for rows in groups {
                let owners: Vec<_> = rows.iter().map(|row| owner(row)).collect();
                let mut counts: BTreeMap<_, usize> = BTreeMap::new();
                owners
                    .iter()
                    .flatten()
                    .for_each(|owner| *counts.entry(owner).or_default() += 1);
                let load = |owner: &Option<_>| owner.as_ref().map_or(1, |owner| counts[owner]);
                loads.extend(rows.iter().copied().zip(owners.iter().map(load)));
            }
            let limits = release.rows_per_entity.clone().into_iter().flatten();
            readings
                .extend(limits.filter_map(|limit| expected(release, figure, &loads, limit as f64)));
        }
    }
    readings
}

/// `loads` has each row with the number of rows that its entity has in the group.
fn expected(
    release: &Release,
    index: usize,
    loads: &[(&Row, usize)],
    rows_per_entity: f64,
) -> Option<Expected> {
    let figure = &release.figures[index];
    let values = loads.iter().filter_map(|(row, load)| {
        let reading = &row.readings[index];
        let value = reading.value.as_ref().filter(|_| reading.passes)?;
        Some((value, (rows_per_entity / *load as f64).min(1.)))
    });
    let count: f64 = values.clone().map(|(_, weight)| weight).sum();
    let count_margin = (3. * rows_per_entity).max(5.);
    let sum = |[low, high]: [f64; 2]| -> f64 {
        let bounded = |text: &String| text.parse::<f64>().unwrap().clamp(low, high);
        values
            .clone()
            .map(|(text, weight)| bounded(text) * weight)
            .sum()
    };
    let (value, least_margin) = match (figure.class, figure.argument.bounds) {
        (Class::Count, _) => (count, count_margin),
        (Class::DistinctCount, _) => {
            let distinct: BTreeSet<_> = values.clone().map(|(text, _)| text).collect();
            (distinct.len() as f64, 5.)
        }
        (Class::Sum, Some([low, high])) => (
            sum([low, high]),
            3. * rows_per_entity * (high.max(0.) - low.min(0.)),
        ),
        (Class::Average, Some([low, high])) if count > 0. => {
            // The margin is divided by the count of values, whose own noise may have raised it.
            let is_count_exact = release.presence == Mode::Exact
                && figure.condition.is_none()
                && figure.argument.sql.starts_with("coalesce");
            let most = count
                + if is_count_exact {
                    0.
                } else {
                    count_margin * 8.
                };
            (
                sum([low, high]) / count,
                3. * rows_per_entity * (high - low) / most,
            )
        }
        _ => return None,
    };
    Some(Expected {
        value,
        least_margin,
    })
}
