//! Promise 3. A figure that anything confidential feeds gets noise, sized by the policy's bounds and
//! never by the rows. It is a count, or a sum or an average of numbers.
//!
//! ```sql
//! -- With `bounds = { salary = [20000, 150000] }`, these are accepted.
//! SELECT avg(salary * 1.1), count(DISTINCT id) FILTER (WHERE sick) FROM emp
//! SELECT sum(least(greatest(bonus, 0), 5000)) FROM emp
//! -- Accepted, and blank unless it has many managers, since the noise is sized to one employee.
//! SELECT avg(m.age) FROM emp e JOIN emp m ON m.id = e.manager_id WHERE e.sick
//! -- Accepted, with no margin: a noisy average picks its rows.
//! SELECT count(*) FROM emp WHERE salary > (SELECT avg(salary) FROM emp)
//! -- Refused: nothing bounds `bonus`.
//! SELECT sum(bonus) FROM emp
//! -- Refused: `DISTINCT` may count only the entity.
//! SELECT count(DISTINCT salary) FROM emp
//! -- Refused: noise would decide which departments are left.
//! SELECT name FROM depts EXCEPT SELECT dept FROM emp WHERE sick
//! ```

use std::collections::BTreeMap;

use super::decision::{Approximate, Figure, Measure, Noise, Release};
use super::group_size;
use crate::analyze::Analysis;
use crate::analyze::entities::Unit;
use crate::analyze::keys::{Domain, Key, has_one_row_each, is_unique};
use crate::analyze::provenance::{Feed, can_take_noise};
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::policy::Bounds;
use crate::plan::{ColumnId, Definition, Expr, Node, NodeId};
use crate::syntax::functions::Function;

pub fn applies(analysis: &Analysis, column: ColumnId, figure: &Expr) -> bool {
    analysis.provenance.approximate_figure(column).is_some()
        && can_take_noise(figure, &analysis.index)
}

pub fn decide(
    analysis: &Analysis,
    node: &Node,
    column: ColumnId,
    figure: &Expr,
    noise: &Noise,
) -> Result<Figure> {
    let Analysis {
        index, provenance, ..
    } = analysis;
    // A count that stands nowhere in the file is one by which `EXCEPT` or `INTERSECT` tests for a row.
    if figure.span.is_nowhere() {
        return Err(Refusal::new(
            Code::Approximate,
            node.span,
            "this set operation would tell a few rows from none, and what it reads is not exact",
        )
        .help(
            "`LEFT JOIN` the private table, group, and return its count, which is then approximate",
        ));
    }
    let feeds = provenance.approximate_figure(column).into_iter().flatten();
    let measure = match figure.function() {
        Function::Count if figure.call().is_some_and(|call| call.distinct) => {
            if !analysis
                .entities
                .keys(&figure.args[0])
                .iter()
                .any(|key| is_the_entity(analysis, key, noise))
            {
                return Err(Refusal::new(Code::Approximate, figure.span, "an approximate `count(DISTINCT …)` can count only the entity")
                    .help("count the entity column or the rows, or group by this value and count the groups"));
            }
            Measure::Entities
        }
        Function::Count => Measure::Count,
        Function::Sum => {
            let bounds = bounds(analysis, &figure.args[0])?;
            let is_count = index.type_of(&figure.args[0]).is_integer()
                && bounds.low >= 0.
                && bounds.high <= 1.;
            Measure::Sum {
                bounds,
                is_count: is_count || analysis.values.is_indicator(&figure.args[0]),
            }
        }
        _ => {
            let is_exact = |feed: &Feed| *feed != Feed::Noise && !feed.is_confidential(index);
            let is_filter_exact = figure
                .filter()
                .is_none_or(|filter| provenance.feeds(filter).iter().all(is_exact));
            // An outer join makes it NULL only where no row matched, and that is part of presence.
            let stored = figure.args[0]
                .column()
                .and_then(|column| index.stored(column));
            let is_stored_not_null = stored.is_some_and(|(_, ruled)| ruled.column.not_null);
            let is_count_exact = provenance.approximate_presence(node).is_none()
                && is_filter_exact
                && (is_stored_not_null || analysis.values.is_never_null(&figure.args[0]));
            Measure::Average {
                bounds: bounds(analysis, &figure.args[0])?,
                is_count_exact,
            }
        }
    };
    let added_up = figure.args.first().filter(|_| measure.bounds().is_some());
    let units = added_up
        .map(|value| analysis.value(value).units)
        .unwrap_or_default();
    let is_other = |unit: &Unit| {
        unit.source()
            .is_none_or(|source| !noise.same_entity.contains(&source))
    };
    let mut others = group_size::counted(analysis, node, Some(figure));
    others.retain(|own| is_other(&own.unit) && units.iter().any(is_other));
    Ok(Figure::Approximate(Approximate {
        others,
        has_margin: feeds.clone().all(|feed| *feed != Feed::Noise),
        measure,
        because: feeds.filter_map(|feed| feed.name(index)).collect(),
        shares: 1,
    }))
}

/// Whether each entity has one value of this key, as it has of `user_id -> users(id)`.
fn is_the_entity(analysis: &Analysis, key: &Key, noise: &Noise) -> bool {
    let catalog = analysis.index.catalog;
    let has_one_value = match &key.domain {
        Domain::Entity => true,
        Domain::Columns(table, columns) => {
            has_one_row_each(&catalog.tables[table], catalog)
                && is_unique(&catalog.tables[table], &columns[0])
        }
    };
    key.is_whole() && has_one_value && noise.same_entity.contains(&key.source)
}

fn bounds(analysis: &Analysis, value: &Expr) -> Result<Bounds> {
    let Analysis { index, .. } = analysis;
    let range = |value: &Expr| analysis.bounds.of(index, &analysis.values, value);
    let is_bounded = |range: Bounds| range.low.is_finite() && range.high.is_finite();
    if is_bounded(range(value)) {
        return Ok(range(value));
    }
    let carried = analysis.lineage.of(value).carries.into_iter();
    let mut numbers = carried.filter(|column| {
        index.type_of(&column.expr()).is_number() && !is_bounded(range(&column.expr()))
    });
    let is_total = analysis.index.nodes.iter().any(|node| {
        let mut totals = node.definitions().into_iter().filter(|(_, definition)| matches!(definition, Definition::Figure(total) if matches!(total.function(), Function::Sum | Function::Count)));
        totals.any(|(total, _)| value.columns().contains(&total))
    });
    let in_query = "`least(greatest(…, LOW), HIGH)`";
    let help = match numbers
        .find_map(|column| index.stored(column))
        .filter(|_| !is_total)
    {
        Some((listed, ruled)) => format!(
            "add `bounds = {{ {} = [LOW, HIGH] }}` under [tables.{}], or bound the value in the query: {in_query}",
            ruled.column.name, listed.table.name.name
        ),
        None => {
            format!("bound it with literals: {in_query}. A total for each entity always needs that")
        }
    };
    Err(Refusal::new(
        Code::Approximate,
        value.span,
        "this figure is approximate, and nothing bounds what one row can add to it",
    )
    .help(format!(
        "{help}\na value beyond a bound counts as that bound, and wider bounds give a wider margin"
    )))
}

/// Sets how many figures of the whole result each figure's most widely read secret feeds. The noise
/// grows with the square root of that, so that several figures together tell no more than one.
pub fn share_noise(analysis: &Analysis, releases: &mut BTreeMap<NodeId, Release>) {
    // The copies of a step draw their noise once.
    let mut fed: BTreeMap<String, BTreeMap<(&str, usize), usize>> = BTreeMap::new();
    for (node, release) in releases.iter() {
        let aggregate = analysis
            .index
            .node(*node)
            .aggregate()
            .expect("a release is an aggregate");
        for (place, (column, _)) in aggregate.figures.iter().enumerate() {
            if let Some(Figure::Approximate(figure)) = release.figures.get(column) {
                for secret in &figure.because {
                    fed.entry(secret.clone())
                        .or_default()
                        .insert((&aggregate.name, place), aggregate.sets.len());
                }
            }
        }
    }
    for (node, release) in releases {
        let sets = analysis
            .index
            .node(*node)
            .aggregate()
            .map_or(1, |aggregate| aggregate.sets.len());
        for figure in release.figures.values_mut() {
            if let Figure::Approximate(figure) = figure {
                figure.shares = figure
                    .because
                    .iter()
                    .map(|secret| fed[secret].values().sum())
                    .fold(sets, usize::max);
            }
        }
    }
}
