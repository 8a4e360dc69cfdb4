//! Promise 2 holds for the withheld groups together: if they have k entities between them, their
//! figures leave once more, as `small_groups_combined`, under the guards of any other group.
//!
//! ```sql
//! SELECT dept, count(*), round(avg(salary)) FROM emp GROUP BY 1    -- both figures are combined
//! SELECT dept, rank() OVER (ORDER BY count(*)) FROM emp GROUP BY 1 -- no: a rank is not one group's
//! SELECT dept, count(*) FROM emp GROUP BY ROLLUP (1)               -- no: the groups overlap
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::decision::{Figure, Release};
use crate::analyze::Analysis;
use crate::plan::{ColumnId, Definition, Node, NodeId, Operator};
use crate::syntax::functions::Function;

/// The release whose groups are the result's rows, and the columns that one of its groups gives.
pub fn decide(
    analysis: &Analysis,
    releases: &BTreeMap<NodeId, Release>,
) -> Option<(NodeId, BTreeSet<ColumnId>)> {
    let [node] = keyed_releases(analysis, &analysis.index.plan.root)[..] else {
        return None;
    };
    let (aggregate, release) = (node.aggregate()?, releases.get(&node.id)?);
    let fixed = analysis.fixed_by_private_rows(&aggregate.input);
    let overlap =
        aggregate.sets.len() > 1 || aggregate.keys.iter().any(|(_, key)| !fixed.fixes(key));
    let has_exact_presence = analysis.provenance.approximate_presence(node).is_none();
    if overlap
        || !has_exact_presence
        || !node.outer.is_empty()
        || !release.early_terms.is_empty()
        || release.counted.is_empty()
    {
        return None;
    }
    let mut columns = BTreeSet::new();
    for (column, _, definition) in analysis.index.columns() {
        let is_given = match definition {
            Definition::Figure(figure) => {
                figure.function() != Function::Grouping
                    && release
                        .figures
                        .get(&column)
                        .is_some_and(|figure| !matches!(figure, Figure::Constant))
            }
            Definition::Computed(value) => {
                !value.has_subquery()
                    && !value.columns().is_empty()
                    && value.columns().is_subset(&columns)
            }
            _ => false,
        };
        columns.extend(is_given.then_some(column));
    }
    let mut outputs = analysis
        .index
        .plan
        .outputs
        .iter()
        .filter_map(|output| output.column());
    outputs
        .any(|output| columns.contains(&output))
        .then_some((node.id, columns))
}

fn keyed_releases<'n>(analysis: &Analysis, node: &'n Node) -> Vec<&'n Node> {
    match &node.operator {
        Operator::Aggregate(aggregate)
            if analysis.entities.is_across(node) && !aggregate.is_total() =>
        {
            vec![node]
        }
        Operator::Aggregate(_) | Operator::Union { .. } => Vec::new(),
        _ => node
            .inputs()
            .into_iter()
            .flat_map(|input| keyed_releases(analysis, input))
            .collect(),
    }
}
