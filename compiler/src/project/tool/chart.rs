//! `@chart` and a tool's columns, to a chart.

use std::collections::HashSet;

use tallygate_spec::{Chart, ChartKind, Column, Scale};

use super::purpose::{Purpose, Purposes};
use super::signature::column_named;
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::header::Wish;
use crate::source::Span;

/// Spells each name as the result does.
pub fn resolve(mut wish: Wish, span: Span, labels: &[String]) -> Result<Wish> {
    let mut seen = HashSet::new();
    for name in wish.names_mut() {
        let label = column_named(name, span, labels)?;
        if !seen.insert(label) {
            let message = format!("the chart uses `{label}` twice");
            return Err(Refusal::new(Code::Header, span, message).help("name it once"));
        }
        name.clone_from(label);
    }
    Ok(wish)
}

/// Fills in what `wish` leaves open.
pub fn choose(wish: &Wish, span: Span, columns: &[Column], purposes: &Purposes) -> Result<Chart> {
    let mistake = |message: String, help| Err(Refusal::new(Code::Header, span, message).help(help));
    let is_number = |column: &Column| column.scale() == Scale::Number;
    let mut drawn = columns
        .iter()
        .filter(|column| wish.y.contains(&column.name));
    if let Some(column) = drawn.find(|column| !is_number(column)) {
        return mistake(
            format!("`{}` is no number, so it cannot be drawn", column.name),
            "give `y` a numeric column that is not masked, or cast this one to `numeric`",
        );
    }

    let is_named = |column: &Column| {
        [&wish.x, &wish.y, &wish.series]
            .iter()
            .any(|names| names.contains(&column.name))
    };
    let free = |wanted: &'static [Purpose]| {
        let all = columns.iter().zip(&purposes.columns);
        all.filter(|(column, purpose)| !is_named(column) && wanted.contains(purpose))
            .map(|(column, _)| column)
    };
    let first_figure = free(&[Purpose::Figure]).find(|column| is_number(column));
    // Where nothing is aggregated, ids and years come before what is measured.
    let last_plain = free(&[Purpose::Plain]).rfind(|column| is_number(column));
    let y = match first_figure.or(last_plain) {
        _ if !wish.y.is_empty() => wish.y.clone(),
        Some(column) => vec![column.name.clone()],
        None => {
            return mistake(
                "this chart has no numbers to draw".to_owned(),
                "name a numeric column with `y=`, or delete this line",
            );
        }
    };

    let mut keys: Vec<_> = free(&[Purpose::Plain, Purpose::Key])
        .filter(|column| !y.contains(&column.name))
        .collect();
    let first = |scale| keys.iter().copied().find(|column| column.scale() == scale);
    let x = match wish.x.first() {
        Some(name) => columns.iter().find(|column| column.name == *name),
        // Of a year and a month, the month.
        None => (first(Scale::Time).or(first(Scale::Text)))
            .or_else(|| free(&[Purpose::Key]).rfind(|column| keys.contains(column)))
            .or(keys.first().copied())
            .or_else(|| free(&[Purpose::Rank]).find(|column| !y.contains(&column.name))),
    };
    let is_grouped = purposes.columns.contains(&Purpose::Figure);
    keys.retain(|key| Some(*key) != x && (is_grouped || !is_number(key)));
    let kind = match (wish.kind, x) {
        (Some(ChartKind::Line), None) => {
            return mistake(
                "this line has nothing to run along".to_owned(),
                "name a column with `x=`, or write `@chart bar`",
            );
        }
        (Some(kind), _) => kind,
        (None, Some(x)) if x.scale() == Scale::Time => ChartKind::Line,
        (None, _) => ChartKind::Bar,
    };
    Ok(Chart {
        kind,
        x: x.map(|column| column.name.clone()),
        y,
        has_totals: purposes.has_totals,
        series: match &wish.series[..] {
            [] => keys.iter().map(|key| key.name.clone()).collect(),
            named => named.to_vec(),
        },
    })
}
