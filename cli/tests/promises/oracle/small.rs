//! Promises 1 and 2: k entities stand behind every row and every figure that is shown.

use super::answer::{Answer, Shown, Truth};
use super::census::Census;
use super::evidence::Group;
use crate::generate::{Output, Query, Reach, Verdict};

pub fn check(query: &Query, truth: &Truth, answer: &Answer) -> Result<(), String> {
    let is_allowed = |shown: &Shown, row| {
        let mut outputs = query.outputs.iter().enumerate();
        row_is_allowed(query, shown, &truth.groups(row))
            && outputs.all(|(column, output)| {
                // Noisy figures are added up and compared only where they are reported.
                let is_of_noise = output.reach.is_across() && answer.noisy.contains(&column);
                shown.values[column].is_none()
                    || is_of_noise
                    || value_is_allowed(query, truth, row, output)
            })
    };
    match answer.misfit(truth, is_allowed) {
        Some(row) if !query.traits.is_unguarded => {
            Err(format!("too few entities stand behind {row:?}"))
        }
        _ => Ok(()),
    }
}

fn row_is_allowed(query: &Query, shown: &Shown, groups: &[&Group]) -> bool {
    let Some(own) = groups.first() else {
        return true;
    };
    let traits = &query.traits;
    let is_no_figure = |(output, value): (&Output, &Option<String>)| {
        output.reach == Reach::Key || output.reach.is_across() || value.is_none()
    };
    // A row tells nothing by being there if it has no key, or if a list gives it.
    let is_listed = traits.has_public_rows
        || traits.is_zero_filled && query.outputs.iter().zip(&shown.values).all(is_no_figure);
    (is_listed
        || groups
            .iter()
            .any(|group| group.allowed.group || !group.has_keys))
        && traits
            .filtered_by
            .iter()
            .all(|&figure| own.allowed.figures[figure])
}

fn value_is_allowed(query: &Query, truth: &Truth, row: usize, output: &Output) -> bool {
    let release = &query.releases[0];
    let holds = |figures: &[bool]| output.figures.iter().all(|&figure| figures[figure]);
    match output.reach {
        Reach::Key | Reach::Rank | Reach::Open => true,
        Reach::Figure | Reach::FigureOrZero | Reach::Own => match truth.own(row) {
            Some(group) => holds(&group.allowed.figures),
            None => release.empty_groups != Verdict::Refuse,
        },
        Reach::Total => holds(
            &Census::together(release, truth.evidence.k, &truth.reached(row))
                .allowed()
                .figures,
        ),
        Reach::Neighbour | Reach::Each => truth
            .reached(row)
            .iter()
            .all(|group| holds(&group.allowed.figures)),
    }
}
