//! Promises 1 and 2. A figure leaves without noise only if it is no single row's value, and is a count
//! or has k entities behind it.
//!
//! ```sql
//! SELECT count(bonus), sum(bonus) FROM emp  -- accepted; the sum is blank if few have a bonus
//! SELECT min(hired) FROM emp                -- accepted: an exact date dimension itself
//! SELECT max(salary) FROM emp               -- refused, unless the `row_values` waiver applies
//! SELECT max(retired - hired) FROM emp      -- refused: an expression, though of two dimensions
//! SELECT array_agg(salary) FROM emp         -- refused under any waiver
//! ```
//!
//! A figure over a confidential column that can take no noise, such as a median, needs `row_values`.

use super::borrowed_values::{Leaving, entering, leaves_through};
use super::decision::{Figure, Need};
use super::group_size;
use crate::analyze::Analysis;
use crate::analyze::exposure::Exposure;
use crate::analyze::privacy::Class;
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::header::Rule;
use crate::plan::{ColumnId, Expr, Node};
use crate::syntax::functions::{Aggregate, Function};

pub fn decide<'p>(
    analysis: &Analysis<'p>,
    node: &Node,
    column: ColumnId,
    figure: &'p Expr,
    leaving: &Leaving,
) -> Result<Figure> {
    let Analysis { index, .. } = analysis;
    let through = &leaving.figures[&column];
    let call = figure.call().expect("a figure is a call");
    let name = &call.name;
    let refuse = |code, message: String, help: String| {
        let refusal = leaves_through(
            Refusal::new(code, figure.span, message).help(help),
            figure.span,
            *through,
        );
        Err(entering(refusal, analysis, figure))
    };
    let confidential = analysis.provenance.approximate_figure(column);
    let bins_a_secret = analysis.bins_a_secret(figure);
    let guarded = |need| {
        let counted = group_size::counted(analysis, node, Some(figure));
        Ok(Figure::Guarded {
            need,
            counted,
            empty_is_secret: confidential.is_some() || bins_a_secret,
        })
    };
    let is_waived = index.waives(&Rule::RowValues);
    let exposure = figure
        .argument()
        .map(|value| analysis.exposure.of(index, value));
    let is_extreme = matches!(call.function, Function::Min | Function::Max);
    let is_indicator =
        call.function == Function::Sum && analysis.values.is_indicator(&figure.args[0]);

    match figure.family().expect("a figure is an aggregate") {
        Aggregate::Level => Ok(Figure::Count),
        Aggregate::Collector => refuse(
            Code::RowValue,
            format!("`{name}` gives away the private rows that it reads"),
            format!("group by the value and count first, then apply `{name}` to those groups"),
        ),
        Aggregate::Moment if call.distinct => refuse(
            Code::RowValue,
            format!("`{name}(DISTINCT …)` can come down to a single private value"),
            "leave out `DISTINCT`. To count each row of a join once, aggregate it in a `WITH` step first".to_owned(),
        ),
        Aggregate::Moment | Aggregate::Truth if confidential.is_some() && !is_waived => {
            let because: Vec<_> = confidential.into_iter().flatten().filter_map(|feed| feed.name(index)).collect();
            refuse(
                Code::Approximate,
                format!("`{}` is not exact, and this `{name}` can take no noise", because.first().map_or("a figure in it", |name| name)),
                "use a count, or a sum or average of numbers. Or add what it reads to `exact` in policy.toml\n\
                 to return it without noise all the same: `-- @allow row_values: reason`"
                    .to_owned(),
            )
        }
        // Counted for each of a list of bins, small counts would spell out the values.
        Aggregate::Count if bins_a_secret => guarded(Need::Rows),
        Aggregate::Count => Ok(Figure::Count),
        Aggregate::Moment if is_indicator && !bins_a_secret && confidential.is_none() => Ok(Figure::Count),
        Aggregate::Moment => guarded(Need::NonZero),
        Aggregate::Truth => guarded(Need::Rows),
        Aggregate::Selector if is_extreme && is_like_a_key(analysis, node, figure, is_waived) => Ok(Figure::Constant),
        Aggregate::Selector if is_waived && (is_extreme || figure.args.iter().all(is_literal_fraction)) => guarded(Need::Rows),
        Aggregate::Selector => match exposure.filter(|_| is_extreme && confidential.is_none()) {
            Some(Exposure::Period) => guarded(Need::Rows),
            Some(Exposure::Dated { .. }) if !leaving.whole_figures.contains(&column) => guarded(Need::Rows),
            Some(Exposure::Dated { grain, .. }) => refuse(
                Code::RowValue,
                "this is the exact date of a single private row".to_owned(),
                format!(
                    "return it at its grain: `date_trunc('{}', {name}(…))`, or list the date with no grain under `dimensions`\n\
                     to return it all the same: `-- @allow row_values: reason`",
                    grain.name()
                ),
            ),
            _ => refuse(
                Code::RowValue,
                format!("`{name}` returns the value of a single private row"),
                "use `avg`, or count the rows in bands with `CASE`\n\
                 to return it all the same, with a literal fraction for a percentile: `-- @allow row_values: reason`"
                    .to_owned(),
            ),
        },
    }
}

/// As `max(p.name)` is beside the key `p.id`, or `max(total)` where each row has that same total.
fn is_like_a_key(analysis: &Analysis, node: &Node, figure: &Expr, is_waived: bool) -> bool {
    let homes = |value: &Expr| -> Vec<_> {
        analysis
            .provenance
            .reads(value)
            .into_iter()
            .map(|column| analysis.index.home(column).id)
            .collect()
    };
    let keys = node
        .aggregate()
        .into_iter()
        .flat_map(|aggregate| &aggregate.keys);
    let grouped: Vec<_> = keys.flat_map(|(_, key)| homes(key)).collect();
    match analysis.value(figure).class {
        Class::Row => false,
        _ if analysis
            .parameters
            .chosen(&analysis.index, figure)
            .is_some() =>
        {
            true
        }
        Class::Borrowed => !is_waived,
        Class::Public => !is_waived && homes(figure).iter().all(|home| grouped.contains(home)),
    }
}

fn is_literal_fraction(fraction: &Expr) -> bool {
    fraction
        .parts()
        .iter()
        .all(|part| part.form().is_some() && part.param().is_none())
}
