//! Promise 1. Nobody is named by being absent. A public row that is matched on an entity or key
//! column is that entity's, so its table is a *directory* and counts as private in this query.
//!
//! ```sql
//! -- Accepted, since each team then needs k entities.
//! SELECT s.team, avg(e.salary) FROM staff s JOIN emp e ON e.id = s.id GROUP BY 1
//! -- Refused: it would list whoever is sick.
//! SELECT s.name FROM staff s LEFT JOIN emp e ON e.id = s.id AND NOT e.sick GROUP BY 1 HAVING count(e.id) = 0
//! ```
//!
//! The other rules do the rest: a directory's rows cannot leave, and a parameter meets only those of
//! its columns that the policy lists as dimensions.

use crate::analyze::Analysis;
use crate::analyze::entities::Unit;
use crate::diagnostic::{Code, Refusal, Result};
use crate::plan::{Aggregate, Expr, JoinKind, Node, NodeId, Operator};
use crate::source::Span;

/// Refuses a key from a directory whose rows are kept even where they match nobody.
pub fn check(analysis: &Analysis, node: &Node, aggregate: &Aggregate) -> Result<()> {
    let Analysis { index, matches, .. } = analysis;
    let rows = analysis.entities.input(node);
    let is_always_matched = |directory| {
        let is_matched_by = |source| {
            !matches.directories.contains_key(&source)
                && rows.has(source)
                && !rows.optional.contains(&Unit::Source(source))
        };
        rows.one_entity_with(directory)
            .into_iter()
            .any(is_matched_by)
            || is_looked_up(analysis, node, directory)
    };
    for (_, key) in aggregate
        .keys
        .iter()
        .filter(|(_, key)| !analysis.is_open(key))
    {
        let mut homes = analysis
            .lineage
            .of(key)
            .carries
            .into_iter()
            .map(|column| index.home(column));
        if let Some(directory) = homes
            .find(|home| matches.directories.contains_key(&home.id) && !is_always_matched(home.id))
        {
            return Err(refusal(analysis, directory, key.span));
        }
    }
    Ok(())
}

/// Whether it is joined on its matched column to rows that are all private, such as those of a union.
fn is_looked_up(analysis: &Analysis, release: &Node, directory: NodeId) -> bool {
    let directories = &analysis.matches.directories;
    release.nodes().into_iter().any(|node| {
        let Operator::Join {
            kind: JoinKind::Inner | JoinKind::Left,
            left,
            right,
            on,
        } = &node.operator
        else {
            return false;
        };
        let rows = analysis.entities.output(left);
        let is_the_match = |(own, other): (&Expr, &Expr)| {
            own.column() == Some(directories[&directory].column)
                && other
                    .column()
                    .is_some_and(|other| left.columns.contains(&other))
        };
        right.id == directory
            && rows.inhabited
            && rows
                .sources()
                .all(|source| !directories.contains_key(&source))
            && on.iter().flat_map(Expr::equated).any(is_the_match)
    })
}

pub fn refusal(analysis: &Analysis, directory: &Node, at: Span) -> Refusal {
    let table = &analysis
        .index
        .listed(directory)
        .expect("a directory is a table")
        .table
        .name
        .name;
    Refusal::new(Code::PrivateRows, at, format!("rows of `{table}` are matched with entities one by one here, so listing them would name those entities"))
        .label(directory.span, "each of these rows is one entity's")
        .help(format!(
            "count them, or group by something that many share\n\
             if many share this column's values, add it to `dimensions` under [tables.{table}]"
        ))
}
