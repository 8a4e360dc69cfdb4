//! The reverse fault: withholding where the rules promise an answer.

use super::answer::{Answer, Shown, Truth};
use super::census::Census;
use super::evidence::Group;
use crate::generate::{Mode, Order, Output, Query, Reach};

pub fn check(query: &Query, truth: &Truth, answer: &Answer) -> Result<(), String> {
    if answer.withheld && query.traits.is_unguarded {
        return Err("`small_groups` has not dropped the guards".to_owned());
    }
    if answer.withheld
        && query.mode == Mode::Exact
        && deciding_groups(query, truth)
            .iter()
            .all(|group| group.plain.is_whole())
    {
        return Err(
            "`withheld` is true, though no withheld group would be in the result".to_owned(),
        );
    }
    if !query.traits.has_own_rows || query.traits.has_noisy_filter || truth.limit.is_some() {
        return Ok(());
    }
    // A small group elsewhere must not cost a large one its row, or its figures.
    for (row, real) in truth.rows.iter().enumerate() {
        let Some(group) = truth.own(row) else {
            continue;
        };
        let filtered_by = &query.traits.filtered_by;
        if !group.plain.group
            || !filtered_by
                .iter()
                .all(|&figure| group.plain.figures[figure])
        {
            continue;
        }
        let outputs = query.outputs.iter().enumerate();
        let due: Vec<_> = outputs
            .filter(|(_, output)| is_due(query, truth, row, output))
            .collect();
        let keeps = |shown: &Shown| {
            due.iter()
                .all(|&(column, output)| match answer.noisy.contains(&column) {
                    // Even a sum of no rows has a value. What is computed from it may divide by zero.
                    true => shown.values[column].is_some() || output.reach != Reach::Figure,
                    false => shown.values[column] == real[column],
                })
        };
        if !answer.rows.iter().any(keeps) {
            return Err(format!(
                "{real:?} is missing or blanked, though it has enough entities"
            ));
        }
    }
    Ok(())
}

/// The groups whose withholding may set the flag.
fn deciding_groups<'a>(query: &Query, truth: &'a Truth) -> Vec<&'a Group> {
    let traits = &query.traits;
    let stands_alone = traits.has_own_rows
        && !traits.has_public_rows
        && query.releases.len() == 1
        && !query.outputs.iter().any(|output| output.reach.is_across());
    // Any filter on a figure takes away the exception for what ranks below the `LIMIT`.
    let acts_early = traits.drops_by_count && truth.limit.is_none();
    let has_figure_filter =
        (traits.drops_by_count || !traits.filtered_by.is_empty()) && !acts_early;
    if !stands_alone || has_figure_filter || traits.has_private_key_filter() {
        return truth.evidence.groups.values().collect();
    }
    // The rules do not say that an order by a value computed from figures is an exact order.
    let first = query
        .sorted_by
        .map(|(column, _)| query.outputs[column].reach);
    let count = match (truth.limit, query.order) {
        _ if matches!(first, Some(Reach::Own | Reach::FigureOrZero)) => truth.rows.len(),
        (Some(limit), Order::Total | Order::Unseen) => truth.rows.len().min(limit + truth.offset),
        _ => truth.rows.len(),
    };
    (0..count).flat_map(|row| truth.groups(row)).collect()
}

/// Whether a row whose own group is plain must have this output.
fn is_due(query: &Query, truth: &Truth, row: usize, output: &Output) -> bool {
    let holds = |figures: &[bool]| output.figures.iter().all(|&figure| figures[figure]);
    let own_holds = truth
        .own(row)
        .is_some_and(|group| holds(&group.plain.figures));
    let reached = truth.reached(row);
    let is_promised = query.mode == Mode::Exact
        && query.traits.filtered_by.is_empty()
        && !query.traits.drops_by_count;
    own_holds
        && match output.reach {
            Reach::Key | Reach::Figure | Reach::FigureOrZero | Reach::Own => true,
            Reach::Each | Reach::Open => false,
            Reach::Rank => is_promised,
            Reach::Neighbour => {
                is_promised && reached.iter().all(|group| holds(&group.plain.figures))
            }
            Reach::Total => {
                // A total of nothing but zeros has no k entities of its own to show.
                let figure = output.figures[0];
                let own = truth.own(row).into_iter().flat_map(|group| &group.rows);
                let mut readings = own.map(|row| &row.readings[figure]);
                is_promised
                    && readings.any(|reading| reading.passes && reading.is_nonzero)
                    && holds(
                        &Census::together(&query.releases[0], truth.evidence.k, &reached)
                            .plain()
                            .figures,
                    )
            }
        }
}
