//! Promise 4: what has no noise is psql's, and later steps see what has only with its noise.

use super::answer::{Answer, Shown, Truth, Values};
use crate::generate::{Mode, Order, Query, Reach};

pub fn check(query: &Query, truth: &Truth, answer: &Answer) -> Result<(), String> {
    let (shown, real) = (&answer.rows, truth.limited());
    if let Some(row) = answer.misfit(truth, |_, _| true) {
        return Err(format!("the author's SQL does not give {row:?}"));
    }
    let may_lack_rows = answer.lacks_rows || query.traits.has_noisy_filter;
    if shown.len() > real.len() || shown.len() < real.len() && !may_lack_rows {
        return Err(format!("{} rows instead of {}", shown.len(), real.len()));
    }
    if let Some(row) = shown.iter().find(|row| !follows_from_noise(query, row)) {
        return Err(format!("a later step has seen other figures than {row:?}"));
    }
    match is_in_order(query, truth, answer) {
        true => Ok(()),
        false => Err("the order is not that of the author's SQL".to_owned()),
    }
}

/// Whether the filter and the copies of a figure agree with the value that is shown for it.
fn follows_from_noise(query: &Query, row: &Shown) -> bool {
    let outputs = || query.outputs.iter().enumerate();
    let value = |figure: usize| {
        let (column, _) = outputs().find(|(_, output)| output.figure() == Some(figure))?;
        row.number(column).filter(|number| number.is_finite())
    };
    let mut copies = outputs().filter(|(_, output)| output.reach == Reach::FigureOrZero);
    let passes = |(figure, floor)| value(figure).is_none_or(|number| number > floor);
    // The author may write one figure twice, and each may then have noise of its own.
    let is_twice = query.releases[0].has_figure_twice();
    is_twice
        || query.traits.floor.is_none_or(passes)
            && copies.all(|(column, copy)| {
                value(copy.figures[0]).is_none_or(|number| row.number(column) == Some(number))
            })
}

fn is_in_order(query: &Query, truth: &Truth, answer: &Answer) -> bool {
    let pairs = || answer.rows.iter().zip(truth.limited());
    if let Some((column, descends)) = query.sorted_by
        && answer.noisy.contains(&column)
    {
        let numbers = answer.rows.iter().filter_map(|row| row.number(column));
        return numbers.is_sorted_by(|a, b| {
            a.is_nan() || b.is_nan() || if descends { a >= b } else { a <= b }
        });
    }
    match (
        query.order,
        answer.withheld || query.traits.has_noisy_filter,
    ) {
        (Order::Unseen, _) if query.mode != Mode::Exact => true,
        (Order::Total | Order::Unseen, false) => {
            pairs().all(|(shown, real)| answer.agrees(shown, real))
        }
        (Order::By(column), false) => {
            pairs().all(|(shown, real)| is_tie(&shown.values[column], &real[column]))
        }
        // Blanks go last, and the other rows keep their order.
        (Order::Total, true) => {
            let is_whole = |row: &&Shown| {
                answer
                    .blanked
                    .iter()
                    .all(|&column| row.values[column].is_some())
            };
            let mut rest = truth.rows.iter();
            let mut whole = answer.rows.iter().filter(is_whole);
            whole.all(|row| rest.any(|real: &Values| answer.agrees(row, real)))
        }
        _ => true,
    }
}

/// `0` and `0.00` sort alike.
fn is_tie(a: &Option<String>, b: &Option<String>) -> bool {
    let digits = |value: &Option<String>| {
        value.as_deref().map(|text| match text.contains('.') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text.to_owned(),
        })
    };
    digits(a) == digits(b)
}
