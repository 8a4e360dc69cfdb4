//! Promise 3. Noise hides one entity only if that entity's effect on the result is bounded: it owns
//! its rows, it has a limited number of them, and it moves nobody else's.
//!
//! ```sql
//! -- Accepted. `salary` and `sick` are confidential here.
//! SELECT dept, avg(salary) FROM emp WHERE sick GROUP BY 1
//! -- Refused: each row has the secrets of two entities.
//! SELECT avg(e.salary) FROM emp e JOIN emp m ON m.id = e.manager_id WHERE m.sick
//! -- Refused: one raise could push somebody else out of the ten.
//! SELECT avg(salary) FROM (SELECT salary FROM emp ORDER BY salary DESC LIMIT 10) t
//! -- Refused: one row would show in every day of the calendar.
//! SELECT day, count(*) FROM calendar JOIN emp ON hired <= day WHERE sick GROUP BY 1
//! ```

use std::collections::BTreeSet;

use super::decision::Noise;
use super::group_size::{by_directness, privacy};
use super::{approximate_figures, borrowed_values, one_group, unmatched_rows};
use crate::analyze::Analysis;
use crate::analyze::entities::Unit;
use crate::analyze::provenance::Feed;
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::policy::Privacy;
use crate::plan::{Aggregate, Expr, Node, NodeId, Operator, distinct};
use crate::source::Span;

/// None if nothing in the release is noisy.
pub fn noise(analysis: &Analysis, node: &Node, aggregate: &Aggregate) -> Result<Option<Noise>> {
    let Analysis {
        index, provenance, ..
    } = analysis;
    let figures = aggregate
        .figures
        .iter()
        .filter(|(column, figure)| approximate_figures::applies(analysis, *column, figure));
    let figures: Vec<_> = figures
        .filter(|(column, _)| borrowed_values::is_computed(analysis, *column))
        .collect();
    let presence = provenance.approximate_presence(node);
    let of_figures = figures
        .iter()
        .filter_map(|(column, _)| provenance.approximate_figure(*column));
    let because: Vec<Feed> = distinct(presence.into_iter().chain(of_figures).flatten().copied());
    if because.is_empty() {
        return Ok(None);
    }
    let cause = because.iter().find_map(|feed| feed.name(index));
    let cause = cause.map_or("they read an approximate figure".to_owned(), |name| {
        format!("`{name}` is not exact")
    });
    let refuse = |at: Span, message: &str, help: &str| {
        Refusal::new(Code::Approximate, at, message).help(format!(
            "{help}\nthese figures are approximate because {cause}"
        ))
    };

    if !node.outer.is_empty() {
        let message = "an approximate aggregate cannot be computed anew for each outer row";
        return Err(refuse(
            node.span,
            message,
            "compute it in a `WITH` step with `GROUP BY`, and join that step",
        ));
    }
    if distinct(aggregate.sets.iter().map(BTreeSet::from_iter)).len() < aggregate.sets.len() {
        return Err(refuse(
            node.span,
            "a grouping set stands here twice",
            "list each set once",
        ));
    }
    let same_entity = owner(analysis, node, &because).map_err(|at| {
        let message = "the confidential values in each of these rows do not all belong to one entity";
        refuse(at, message, "join each table on its entity, read confidential columns of one entity only, and in a union select the entity in every arm")
    })?;
    if let Some(at) = moves_others(analysis, &aggregate.input).or_else(|| {
        node.subqueries()
            .into_iter()
            .find_map(|rel| moves_others(analysis, rel))
    }) {
        let message = "this ranks or compares the rows of different entities, so one entity could move another's";
        return Err(refuse(
            at,
            message,
            "do it within each entity, with `PARTITION BY` or `DISTINCT ON` the entity, or aggregate with `GROUP BY` first",
        ));
    }
    if let Some(key) = one_group::repeating_key(analysis, aggregate) {
        let message = "a join repeats each private row for many values of this key, which noise could not hide";
        return Err(refuse(
            key.span,
            message,
            "group by the row's own value, as in `date_trunc('month', day)` or a `CASE`. A calendar may be joined on an equality",
        ));
    }

    if let Some((_, figure)) = figures
        .iter()
        .find(|(_, figure)| unmatched_rows::are_counted(analysis, aggregate, &same_entity, figure))
    {
        let message = "this counts rows that found no match, and one entity could make many of those come or go";
        return Err(refuse(
            figure.span,
            message,
            "aggregate a column of the private table, as in `count(e.id)`, which leaves those rows out",
        ));
    }

    let rows = analysis.entities.input(node);
    let present = by_directness(
        analysis,
        rows.sources().filter(|source| same_entity.contains(source)),
    );
    let always_present = present
        .iter()
        .find(|source| !rows.optional.contains(&Unit::Source(**source)));
    let fixed = analysis.fixed_by_entity(&aggregate.input, &same_entity);
    let one_row_each = fixed.is_one_row();
    let counts_rows = figures
        .iter()
        .any(|(_, figure)| figure.call().is_some_and(|call| !call.distinct));
    Ok(Some(Noise {
        owners: always_present.map_or_else(|| present.clone(), |source| vec![*source]),
        rows_per_entity: if one_row_each || !counts_rows {
            1
        } else {
            rows_per_entity(analysis, node, &same_entity, &cause)?
        },
        one_row_each,
        one_group_each: aggregate.keys.iter().all(|(_, key)| fixed.fixes(key)),
        hides_presence: presence.is_some(),
        has_public_groups: one_group::has_public_groups(analysis, aggregate),
        same_entity,
    }))
}

/// The sources of the one entity that all confidential values in a row belong to, or else the place
/// of a source that has another.
fn owner(analysis: &Analysis, node: &Node, because: &[Feed]) -> Result<BTreeSet<NodeId>, Span> {
    let Analysis {
        index, entities, ..
    } = analysis;
    let rows = entities.input(node);
    let confidential: Vec<_> = because
        .iter()
        .filter_map(|feed| feed.source(index))
        .collect();
    let any_entity = || {
        rows.sources()
            .find(|source| !matches!(privacy(analysis, *source), Privacy::Weight(_)))
    };
    let first = confidential
        .first()
        .map(|source| entities.anchor(*source))
        .or_else(any_entity)
        .ok_or(node.span)?;
    let mut same_entity = rows.one_entity_with(first);
    // The arms of a union never meet in one row, and two readings of one table name entities alike.
    let table = |source: NodeId| {
        index
            .listed(index.node(source))
            .map(|listed| &listed.table.name)
    };
    for source in rows.sources().filter(|source| {
        table(*source) == table(first) && are_in_different_arms(node, first, *source)
    }) {
        same_entity.extend(rows.one_entity_with(source));
    }
    let is_owned = |source: NodeId| {
        same_entity.contains(&source) && rows.has(source) && !rows.merged.contains(&source)
    };
    match confidential
        .into_iter()
        .find(|source| !is_owned(entities.anchor(*source)))
    {
        Some(other) => Err(index.node(other).span),
        None => Ok(same_entity),
    }
}

fn are_in_different_arms(release: &Node, a: NodeId, b: NodeId) -> bool {
    let holds = |node: &Node, source| node.nodes().iter().any(|below| below.id == source);
    let lowest_with_both = release
        .nodes()
        .into_iter()
        .find(|node| holds(node, a) && holds(node, b));
    lowest_with_both.is_some_and(|node| matches!(node.operator, Operator::Union { .. }))
}

/// The place of a window, a `LIMIT` or a `DISTINCT ON` that spans the rows of several entities.
fn moves_others(analysis: &Analysis, node: &Node) -> Option<Span> {
    let entities = &analysis.entities;
    if entities.is_across(node) {
        return None;
    }
    let rows = entities.input(node);
    let spans_entities = |within: &[Expr]| {
        let fixed = entities.fixed_by(rows, within);
        rows.sources().any(|source| !fixed.contains(&source))
    };
    let own = match &node.operator {
        Operator::Window { items, .. } => {
            let mut windows = items
                .iter()
                .filter(|(column, _)| analysis.index.is_read(*column))
                .map(|(_, window)| window);
            windows
                .find(|window| {
                    window
                        .call()
                        .and_then(|call| call.over.as_ref())
                        .is_some_and(|over| spans_entities(&over.partition))
                })
                .map(|window| window.span)
        }
        Operator::Limit(limit) if limit.limit.is_some() || limit.offset.is_some() => {
            spans_entities(&[]).then_some(node.span)
        }
        Operator::Limit(limit) if limit.picks() => {
            spans_entities(&limit.distinct_on).then_some(node.span)
        }
        _ => None,
    };
    own.or_else(|| {
        node.inputs()
            .into_iter()
            .chain(node.subqueries())
            .find_map(|below| moves_others(analysis, below))
    })
}

/// The largest that any of the tables has.
fn rows_per_entity(
    analysis: &Analysis,
    node: &Node,
    same_entity: &BTreeSet<NodeId>,
    cause: &str,
) -> Result<u32> {
    let mut largest = 1;
    for source in analysis.entities.input(node).sources() {
        let scan = analysis.index.node(source);
        let listed = analysis.index.listed(scan).expect("a source is a scan");
        let needs_it = same_entity.contains(&source)
            && listed.privacy != Privacy::Public
            && !analysis.has_one_row_each(source);
        if needs_it && listed.rows_per_entity.is_none() {
            let table = &listed.table.name.name;
            return Err(Refusal::new(Code::Approximate, scan.span, format!("an entity may have many rows in `{table}`, and the policy does not say how many count")).help(format!(
                "add `rows_per_entity = N` under [tables.{table}], with the most rows that an ordinary entity has in one group. \
                 An entity with more is scaled down, and a larger N gives a wider margin\n\
                 these figures are approximate because {cause}"
            )));
        }
        largest = largest.max(listed.rows_per_entity.unwrap_or(1));
    }
    Ok(largest)
}
