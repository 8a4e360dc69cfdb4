//! Promise 3. No join may show one private row in many groups, and no group may show by being
//! there that somebody is in it.
//!
//! ```sql
//! -- Accepted. Every department is listed, and one with few or none is blank.
//! SELECT d.name, count(id) FROM depts d LEFT JOIN emp ON dept = d.name AND sick GROUP BY 1
//! -- Refused: repeating an element would give as many noisy copies of one figure as the caller likes.
//! SELECT n, avg(salary) FROM emp JOIN unnest(:depts) WITH ORDINALITY u (name, n) ON dept = u.name GROUP BY n
//! ```

use std::collections::BTreeSet;

use crate::analyze::Analysis;
use crate::analyze::matches::{pairs, reached};
use crate::analyze::privacy::Class;
use crate::plan::{Aggregate, ColumnId, Definition, Expr, JoinKind, Node, Operator};

/// A key that comes from rows which are joined by a range, by an array, or by nothing at all.
pub fn repeating_key<'a>(analysis: &Analysis, aggregate: &'a Aggregate) -> Option<&'a Expr> {
    let Analysis { index, matches, .. } = analysis;
    let below = aggregate.input.nodes();
    let equated: Vec<_> = below
        .iter()
        .flat_map(|node| node.conditions())
        .flat_map(Expr::equated)
        .collect();
    let homes = |value: &Expr| -> Vec<_> {
        analysis
            .lineage
            .of(value)
            .carries
            .into_iter()
            .map(|column| index.home(column).id)
            .collect()
    };
    let steps: Vec<_> = equated
        .iter()
        .flat_map(|(a, b)| pairs(&homes(a), &homes(b)))
        .collect();
    let private = below
        .iter()
        .map(|node| node.id)
        .filter(|node| matches.is_private(index, *node));
    let joined = reached(private.collect(), &steps);
    let fixed = analysis.fixed_by_private_rows(&aggregate.input);

    let repeats = |column: ColumnId| match (index.definition(column), &index.home(column).operator)
    {
        _ if fixed.fixes(&column.expr()) => false,
        (_, Operator::Series { .. }) => {
            let is_equated = |(own, other): &(&Expr, &Expr)| {
                analysis.lineage.of(own).copies.contains(&column) && !other.columns().is_empty()
            };
            !(equated.iter().any(is_equated) && index.home(column).outer.is_empty())
        }
        (Definition::Stored(_) | Definition::Generated, _) => {
            !joined.contains(&index.home(column).id)
        }
        _ => false,
    };
    let mut keys = aggregate.keys.iter().map(|(_, key)| key);
    keys.find(|key| !fixed.fixes(key) && analysis.provenance.reads(key).into_iter().any(repeats))
}

/// Whether the groups would be the same whatever the private tables held.
pub fn has_public_groups(analysis: &Analysis, aggregate: &Aggregate) -> bool {
    let kept = public_columns(analysis, &aggregate.input);
    !aggregate.is_total()
        && kept.is_some_and(|kept| {
            aggregate
                .keys
                .iter()
                .all(|(_, key)| is_within(analysis, key, &kept))
        })
}

/// The columns of the public rows that this relation keeps, whether or not they match private ones.
fn public_columns(analysis: &Analysis, node: &Node) -> Option<BTreeSet<ColumnId>> {
    if node
        .nodes()
        .iter()
        .all(|below| !analysis.matches.is_private(&analysis.index, below.id))
    {
        return Some(node.columns.iter().copied().collect());
    }
    let mut kept = match &node.operator {
        Operator::Join {
            kind: JoinKind::Left,
            left,
            ..
        } => return public_columns(analysis, left),
        Operator::Join {
            kind: JoinKind::Inner,
            left,
            right,
            ..
        } if right.outer.is_empty() => {
            &public_columns(analysis, left)? | &public_columns(analysis, right)?
        }
        Operator::Step { input, .. }
        | Operator::Filter { input, .. }
        | Operator::Compute { input, .. } => public_columns(analysis, input)?,
        _ => return None,
    };
    let computed = node.definitions().into_iter().map(|(column, _)| column);
    let computed: Vec<_> = computed
        .filter(|column| {
            node.parts_of(*column)
                .into_iter()
                .all(|part| is_within(analysis, part, &kept))
        })
        .collect();
    kept.extend(computed);
    node.conditions()
        .into_iter()
        .all(|condition| is_within(analysis, condition, &kept))
        .then_some(kept)
}

fn is_within(analysis: &Analysis, value: &Expr, kept: &BTreeSet<ColumnId>) -> bool {
    value.columns().is_subset(kept) && analysis.value(value).class == Class::Public
}
