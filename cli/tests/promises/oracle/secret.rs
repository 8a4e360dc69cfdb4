//! Promises 1 and 2 once more: change values that may not be shown, and nothing may move.
//!
//! This sees what counting cannot: a leak through a window, an order or a filter.

use super::answer::Answer;
use super::evidence::Evidence;
use crate::generate::{Dice, Mode, Order, Query, Reach};

pub struct Change {
    pub update: String,
}

impl Change {
    /// Changes the stored values behind one figure that is not allowed. Zeros and NULLs stay, since
    /// it is no secret that an exact group is small.
    pub fn new(query: &Query, evidence: &Evidence, dice: &mut Dice) -> Option<Self> {
        let counts_withheld = |reach| matches!(reach, Reach::Total | Reach::Rank | Reach::Open);
        if query.mode != Mode::Exact
            || query.traits.is_unguarded
            || query
                .outputs
                .iter()
                .any(|output| counts_withheld(output.reach))
        {
            return None;
        }
        let mut updates = Vec::new();
        for group in evidence.groups.values() {
            let release = &query.releases[group.release];
            for (index, figure) in release.figures.iter().enumerate() {
                let (Some(column), Some(&reference)) =
                    (figure.argument.stored, figure.argument.reads.first())
                else {
                    continue;
                };
                let rows = group
                    .rows
                    .iter()
                    .filter(|row| row.readings[index].passes && row.readings[index].is_nonzero);
                let traces: Vec<_> = rows.flat_map(|row| row.traces[reference].clone()).collect();
                if !group.allowed.figures[index] && !traces.is_empty() {
                    updates.push(format!(
                        "UPDATE {} SET {column} = {column} * {} WHERE trace IN ('{}')",
                        release.references[reference].table,
                        dice.pick(&[37, -37]),
                        traces.join("', '")
                    ));
                }
            }
        }
        dice.any(updates).map(|update| Self { update })
    }

    /// Whether only secrets differ. The stored values may also feed a filter, a key or a large group.
    pub fn is_secret<'a>(before: &'a Evidence, after: &'a Evidence) -> bool {
        let outline = |evidence: &'a Evidence| -> Vec<_> {
            let mut outline = Vec::new();
            for (link, group) in &evidence.groups {
                for row in &group.rows {
                    let readings = row.readings.iter().zip(&group.allowed.figures).map(
                        |(reading, &is_allowed)| {
                            let known = reading
                                .value
                                .as_ref()
                                .filter(|_| is_allowed && reading.passes);
                            (
                                reading.passes,
                                reading.value.is_some(),
                                reading.is_nonzero,
                                known,
                            )
                        },
                    );
                    outline.push((
                        link,
                        &row.traces,
                        &group.allowed,
                        &group.plain,
                        readings.collect::<Vec<_>>(),
                    ));
                }
            }
            outline
        };
        outline(before) == outline(after)
    }
}

pub fn is_unmoved(query: &Query, is_limited: bool, before: &Answer, after: &Answer) -> bool {
    let sorted = |answer: &Answer| {
        let mut rows = answer.rows.clone();
        rows.sort_by(|a, b| a.values.cmp(&b.values));
        rows
    };
    let has_same_rows = match query.order {
        Order::Total | Order::Unseen => before.rows == after.rows,
        // An update moves rows on disk, and with them which of several ties make the cut.
        _ if is_limited => before.rows.len() == after.rows.len(),
        _ => sorted(before) == sorted(after),
    };
    // The flag may tell whether a withheld group ranks above the `LIMIT`.
    let may_flag_move = is_limited && query.traits.filtered_by.is_empty();
    has_same_rows && (may_flag_move || before.guard_counts == after.guard_counts)
}
