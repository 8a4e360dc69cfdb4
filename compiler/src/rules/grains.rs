//! Promise 4. A date that the caller gives falls between whole periods wherever the policy or the
//! query speaks of periods. Any other argument is refused with the nearest valid dates.
//!
//! ```sql
//! -- With the dimension `month(hired)`:
//! … WHERE hired >= :since AND hired < :since + interval '3 months'  -- accepted, for a first of the month
//! … WHERE hired < :day + 3                                          -- refused
//! -- With any date, before release or after:
//! … WHERE date_trunc('month', hired) >= :since   -- a first of the month, or March 15 would drop March
//! ```
//!
//! The `differencing` waiver ignores the policy's grains, and not the query's own `date_trunc`.

use tallygate_spec::{Edge, Grain};

use super::decision::Demand;
use crate::analyze::exposure::Exposure;
use crate::analyze::matches::{How, mirrored, pairs_in};
use crate::analyze::{Analysis, dates};
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::header::Rule;
use crate::plan::{Definition, Expr, Form};
use crate::source::Span;
use crate::syntax::functions::Function;

/// What a comparison demands of its parameters, if it bounds a date dimension that has a grain.
pub fn of_bounds(analysis: &Analysis, comparison: &Expr) -> Result<Option<Vec<Demand>>> {
    let Analysis {
        index, parameters, ..
    } = analysis;
    if !matches!(
        comparison.form(),
        Some(Form::Between | Form::Infix("<" | "<=" | ">" | ">="))
    ) || index.waives(&Rule::Differencing)
    {
        return Ok(None);
    }
    let mut demands = Vec::new();
    for (how, a, b) in pairs_in(comparison) {
        let How::Comparison(op) = how else {
            return Ok(None);
        };
        let dated =
            [(op, &a, &b), (mirrored(op), &b, &a)]
                .into_iter()
                .find_map(
                    |(op, date, bound)| match analysis.exposure.of(index, date) {
                        Exposure::Dated { grain, is_date }
                            if parameters.depends(date).is_none() || date.column().is_some() =>
                        {
                            Some((op, date, bound, grain, is_date))
                        }
                        _ => None,
                    },
                );
        let Some((op, date, bound, grain, is_date)) = dated else {
            return Ok(None);
        };
        if parameters.chosen(index, bound).is_none() {
            match bound.columns().is_empty() {
                true => continue,
                false => return Ok(None),
            }
        }
        // `hired >= coalesce(:since, hired)` is an optional bound.
        let mut bound = bound.clone();
        if bound.function() == Function::Coalesce {
            bound.args.retain(|choice| choice != date);
        }
        let edge = if op == ">=" || op == "<" {
            Edge::FirstDay
        } else {
            Edge::LastDay
        };
        let is_plain =
            analysis.exposure.of(index, &bound).is_open() && (is_date || edge == Edge::FirstDay);
        let aligned = dates::alignment(index, &bound, grain, edge).filter(|_| is_plain);
        let params = aligned.ok_or_else(|| off_grain(bound.span, grain, is_date))?;
        demands.extend(params.into_iter().map(|(param, edge)| Demand::Fixed {
            param,
            grain,
            edge,
        }));
    }
    Ok(Some(demands))
}

/// What the comparisons with a truncated date demand of their parameters.
pub fn of_truncated_dates(analysis: &Analysis) -> Vec<Demand> {
    let Analysis { index, .. } = analysis;
    let mut demands = Vec::new();
    for met in analysis
        .matches
        .meetings
        .iter()
        .filter(|met| analysis.parameters.depends(&met.other).is_some())
    {
        let edge = match met.how {
            How::Equality | How::Comparison(">=" | "<") => Edge::FirstDay,
            How::Comparison("<=" | ">") => Edge::FirstOrLastDay,
            _ => continue,
        };
        let Some(field) = truncation(analysis, &met.this) else {
            continue;
        };
        // A bound that no demand could align, such as `current_date - :days`, means what it means in psql.
        let aligned = |grain| dates::alignment(index, &met.other, grain, edge).unwrap_or_default();
        match (field.uncast().param(), field.text().and_then(dates::unit)) {
            (Some(grain_param), _) => {
                demands.extend(aligned(Grain::Year).into_iter().map(|(param, edge)| {
                    Demand::Chosen {
                        param,
                        grain_param: grain_param.to_owned(),
                        edge,
                    }
                }));
            }
            (_, Some(grain)) => demands.extend(
                aligned(grain)
                    .into_iter()
                    .map(|(param, edge)| Demand::Fixed { param, grain, edge }),
            ),
            _ => {}
        }
    }
    demands
}

/// The first argument of the `date_trunc` that a value comes from.
fn truncation<'e>(analysis: &Analysis<'e>, value: &'e Expr) -> Option<&'e Expr> {
    let is_date_cast = matches!(value.form(), Some(Form::Cast(ty)) if ty.name == "date" || ty.name.starts_with("timestamp"));
    match (value.function(), &value.args[..]) {
        (Function::DateTrunc, [field, date]) => Some(field).filter(|_| !date.columns().is_empty()),
        (Function::Date | Function::Min | Function::Max | Function::Coalesce, [inner, ..]) => {
            truncation(analysis, inner)
        }
        (_, [inner]) if is_date_cast => truncation(analysis, inner),
        _ => match analysis.index.definition(value.column()?) {
            Definition::Computed(behind)
            | Definition::Key(behind)
            | Definition::Figure(behind)
            | Definition::Either([behind, _]) => truncation(analysis, behind),
            _ => None,
        },
    }
}

pub fn off_grain(at: Span, grain: Grain, is_date: bool) -> Refusal {
    let grain = grain.name();
    let between = if is_date {
        ", or `BETWEEN :first AND :last`"
    } else {
        ""
    };
    Refusal::new(Code::Grain, at, format!("this could cut a {grain}, the grain of its date dimension, in two")).help(format!(
        "write `column >= :since AND column < :until`{between}, or compare `date_trunc('{grain}', column)`. \
         Only whole {grain}s may be added to a bound, and they begin in the policy's `time_zone` alone\n\
         to filter from any day, list the date with no grain under `dimensions` in policy.toml"
    ))
}
