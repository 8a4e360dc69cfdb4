//! `@chart` and a tool's columns, to a chart.

use std::collections::HashSet;

use tallygate_spec::{Chart, ChartKind, Column, Scale};

use super::signature::column_named;
use crate::check::{Origin, Standing};
use crate::diagnostic::{Code, Refusal, Result};
use crate::header::Wish;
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
pub fn choose(wish: &Wish, span: Span, columns: &[Column], origins: &[Origin]) -> Result<Chart> {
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
    let is_figure = |origin: &Origin| origin.standing >= Standing::Count;
    let free = || {
        let all = columns.iter().zip(origins);
        all.filter(|(column, _)| !is_named(column))
    };
    let numbers = || free().filter(|(column, _)| is_number(column));
    // The checker tells a private table's keys from its figures. In a public one, ids come first.
    let first_figure = numbers().find(|(_, origin)| is_figure(origin));
    let y = match first_figure.or_else(|| numbers().next_back()) {
        _ if !wish.y.is_empty() => wish.y.clone(),
        Some((column, _)) => vec![column.name.clone()],
        None => {
            return mistake(
                "this chart has no numbers to draw".to_owned(),
                "return a numeric column besides `x`, or delete this line",
            );
        }
    };

    let mut keys: Vec<_> = free()
        .filter(|(column, origin)| !is_figure(origin) && !y.contains(&column.name))
        .map(|(column, _)| column)
        .collect();
    let first = |scale| keys.iter().find(|column| column.scale() == scale);
    let x = match wish.x.first() {
        Some(name) => columns.iter().find(|column| column.name == *name),
        None => [Scale::Time, Scale::Text, Scale::Number]
            .into_iter()
            .find_map(first)
            .copied(),
    };
    let is_grouped = origins.iter().any(is_figure);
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
        series: match &wish.series[..] {
            [] => keys.iter().map(|key| key.name.clone()).collect(),
            named => named.to_vec(),
        },
    })
}
