//! Promise 2. Other entities that decide which rows a group has need k too, however they are read.
//!
//! ```sql
//! -- Accepted. Each department needs k managers, as it would in a join.
//! SELECT dept, count(*) FROM emp WHERE manager_id IN (SELECT id FROM emp WHERE sick) GROUP BY 1
//! -- Refused: no guard could count the managers inside this subquery.
//! SELECT dept, count(*) FROM emp WHERE id IN (SELECT e.id FROM emp e JOIN emp m ON m.id = e.manager_id WHERE m.sick) GROUP BY 1
//! -- Refused: the departments that are shown would spell out one small group's average.
//! SELECT d.name, count(*) FROM depts d, emp WHERE d.floor * 1000 < (SELECT avg(salary) FROM emp WHERE dept = 'legal') GROUP BY 1
//! ```

use crate::analyze::Analysis;
use crate::analyze::entities::Unit;
use crate::analyze::matches::{How, Meeting, reached};
use crate::diagnostic::{Code, Refusal, Result};
use crate::plan::{Aggregate, ColumnId, Node, NodeId, Operator};

/// Refuses a subquery among private rows that itself reaches a further entity by its key.
pub fn check_subqueries(analysis: &Analysis) -> Result<()> {
    let Analysis {
        index, entities, ..
    } = analysis;
    let among_private_rows = index
        .nodes
        .iter()
        .filter(|node| entities.is_before_release(node));
    for subquery in among_private_rows
        .flat_map(|node| node.subqueries())
        .filter(|rel| entities.output(rel).is_private())
    {
        let inside: Vec<_> = subquery.nodes().into_iter().map(|node| node.id).collect();
        let is_inside = |met: &&Meeting| {
            inside.contains(&met.node)
                && (&met.this.columns() | &met.other.columns()).is_disjoint(&subquery.outer)
        };
        if let Some(met) = analysis
            .matches
            .meetings
            .iter()
            .filter(is_inside)
            .find(|met| reaches_another_entity(analysis, met))
        {
            return Err(Refusal::new(
                Code::RowValue,
                met.other.span,
                "this subquery joins a further entity, whom no guard outside it could count",
            )
            .help("join that table in the `FROM` of the query that aggregates"));
        }
    }
    Ok(())
}

fn reaches_another_entity(analysis: &Analysis, met: &Meeting) -> bool {
    let Analysis { index, matches, .. } = analysis;
    let is_private = |column: &ColumnId| matches.is_private(index, index.home(*column).id);
    let is_key = |column: &ColumnId| matches.names_entity(index, *column);
    let this = analysis.lineage.of(&met.this).carries;
    met.how == How::Equality
        && analysis.lineage.of(&met.other).carries.iter().any(is_key)
        && this.iter().any(is_private)
        && !this.iter().any(is_key)
}

pub fn check_release(analysis: &Analysis, node: &Node, aggregate: &Aggregate) -> Result<()> {
    let Analysis {
        index, entities, ..
    } = analysis;
    let rows = entities.input(node);
    for unit in &rows.units {
        if let Unit::Lookup(at, place) = unit
            && let Some((_, key)) = aggregate
                .shared_keys()
                .find(|(_, key)| *key == entities.lookups[at][*place])
        {
            return Err(Refusal::new(Code::RowValue, key.span, "this key looks up another entity, so each group would tell of that one")
                .label(entities.lookups[at][*place].span, "it is looked up here")
                .help("group by something else that many share. If many share the values that it is compared with, list that column under `dimensions`"));
        }
    }

    let linked = reached(rows.sources().collect(), &analysis.matches.links);
    let is_loose = |home: &Node| {
        home.inputs().is_empty()
            && !linked.contains(&home.id)
            && !analysis.matches.is_private(index, home.id)
    };
    for (_, value) in aggregate.keys.iter().chain(&aggregate.figures) {
        let mut homes = analysis
            .provenance
            .reads(value)
            .into_iter()
            .map(|column| index.home(column));
        if let Some(public) =
            homes.find(|home| is_loose(home) && is_picked_by_others(analysis, node, home.id))
        {
            return Err(Refusal::new(Code::RowValue, public.span, "a private figure picks these rows, and nothing joins them to the private rows beside them")
                .label(value.span, "they leave through this")
                .help("join the two on a condition, or aggregate the private rows in a `WITH` step first"));
        }
    }
    Ok(())
}

/// Whether a condition beneath `release` picks among the rows of `public` by a borrowed value.
fn is_picked_by_others(analysis: &Analysis, release: &Node, public: NodeId) -> bool {
    let cluster = reached([public].into(), &analysis.matches.links);
    release.nodes().into_iter().any(|node| {
        let mut borrowing = node
            .conditions()
            .into_iter()
            .filter(|condition| !analysis.value(condition).borrowed.is_empty());
        borrowing.any(|condition| match &node.operator {
            Operator::Series { .. } => false,
            Operator::Limit(_) => node.nodes().iter().any(|below| cluster.contains(&below.id)),
            _ => analysis
                .provenance
                .reads(condition)
                .into_iter()
                .any(|column| {
                    let home = analysis.index.home(column);
                    home.inputs().is_empty()
                        && cluster.contains(&home.id)
                        && !analysis.matches.is_private(&analysis.index, home.id)
                }),
        })
    })
}
