//! Finds the inner sums and counts that are only added up again.
//!
//! ```sql
//! WITH days AS (SELECT paid_on, sum(amount) AS revenue FROM payments GROUP BY 1)
//! SELECT date_trunc('month', paid_on), sum(revenue) FROM days GROUP BY 1
//! ```
//!
//! No day's figure leaves, so only the months need k entities.

use std::collections::BTreeSet;

use super::index::Index;
use crate::plan::{Aggregate, ColumnId, Definition, Expr, Form, JoinKind, Node, NodeId, Operator};
use crate::syntax::functions::Function;

pub fn only_summed_again(index: &Index) -> BTreeSet<NodeId> {
    index
        .aggregates()
        .filter_map(|(_, outer)| inner_sums(index, outer))
        .collect()
}

fn is_plain(figure: &Expr, function: Function) -> bool {
    let takes_a_row = figure.args.iter().any(|arg| arg.is(&Form::Row));
    figure.call().is_some_and(|call| {
        call.function == function && !call.distinct && call.order.is_empty() && !takes_a_row
    })
}

fn inner_sums(index: &Index, outer: &Aggregate) -> Option<NodeId> {
    let figures = outer.figures.iter().filter(|(column, figure)| {
        index.is_read(*column) && figure.function() != Function::Grouping
    });
    let figures: Vec<_> = figures.map(|(_, figure)| figure).collect();
    let summed = figures.iter().map(|figure| {
        figure
            .args
            .first()?
            .column()
            .filter(|_| is_plain(figure, Function::Sum))
    });
    let summed: Vec<ColumnId> = summed.collect::<Option<_>>()?;
    let node = index.home(*summed.first()?);
    let inner = node
        .aggregate()
        .filter(|inner| inner.sets.len() == 1 && !inner.is_total())?;
    let is_inner_sum = |column: &ColumnId| match index.definition(*column) {
        Definition::Figure(figure) => {
            index.home(*column).id == node.id
                && (is_plain(figure, Function::Sum) || is_plain(figure, Function::Count))
        }
        _ => false,
    };

    // Everything else on the way up may read only the inner keys.
    let mut others: Vec<&Expr> = figures
        .iter()
        .filter_map(|figure| figure.filter())
        .collect();
    others.extend(outer.keys.iter().map(|(_, key)| key));
    let mut read_beside = BTreeSet::new();
    for between in path(&outer.input, node.id)? {
        others.extend(between.conditions());
        let computed = between
            .definitions()
            .into_iter()
            .filter(|(column, _)| index.is_read(*column));
        others.extend(computed.flat_map(|(column, _)| between.parts_of(column)));
        read_beside.extend(between.inputs().into_iter().flat_map(|input| &input.outer));
    }
    read_beside.extend(others.into_iter().flat_map(Expr::columns));
    let only_keys = inner
        .figures
        .iter()
        .all(|(column, _)| !read_beside.contains(column));
    (only_keys && summed.iter().all(is_inner_sum)).then_some(node.id)
}

/// The operators from `from` down to `to`, if each treats the rows of `to` one by one.
fn path(from: &Node, to: NodeId) -> Option<Vec<&Node>> {
    match &from.operator {
        _ if from.id == to => Some(Vec::new()),
        Operator::Step { .. }
        | Operator::Filter { .. }
        | Operator::Compute { .. }
        | Operator::Join {
            kind: JoinKind::Inner | JoinKind::Left,
            ..
        } => {
            let mut below = from
                .inputs()
                .into_iter()
                .find_map(|input| path(input, to))?;
            below.push(from);
            Some(below)
        }
        Operator::Limit(limit) if !limit.picks() => path(&limit.input, to),
        _ => None,
    }
}
