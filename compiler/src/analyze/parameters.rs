//! Which values the caller chooses.
//!
//! ```sql
//! WITH p AS (SELECT :x + 1 AS x)                   -- `p.x` is chosen
//! SELECT … FROM numbers n WHERE n.v = :x           -- so is `n.v`, unless it is joined to private rows
//! SELECT CASE WHEN dept = :d THEN salary END …     -- a comparison only says yes or no, and is not
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::entities::Entities;
use super::index::Index;
use super::lineage::Lineage;
use super::matches::{Matches, reached};
use crate::plan::{ColumnId, Definition, Expr, Form, Node, NodeId, Op, Operator, Type};
use crate::source::Span;
use crate::syntax::functions::Function;

#[derive(Default)]
pub struct Parameters {
    /// For each column that depends on a parameter in any way, where that parameter stands.
    depends: BTreeMap<ColumnId, Span>,
    /// The same for those whose very value the caller can steer.
    chosen: BTreeMap<ColumnId, Span>,
    /// The public relations of which the caller picks the rows, and that no equality joins to
    /// private rows. Their columns count as parameters.
    picked: BTreeMap<NodeId, Span>,
    /// The stored columns that meet a parameter anywhere, before release or after.
    pub met: BTreeSet<ColumnId>,
}

impl Parameters {
    pub fn new(index: &Index, lineage: &Lineage, matches: &Matches, entities: &Entities) -> Self {
        let mut parameters = Self::default();
        for (column, node, _) in index.columns() {
            let param = node
                .parts_of(column)
                .into_iter()
                .find_map(|part| parameters.depends(part));
            parameters
                .depends
                .extend(param.map(|param| (column, param)));
        }
        parameters.find_picked(index, lineage, matches, entities);
        for (column, node, definition) in index.columns() {
            let steered = node
                .parts_of(column)
                .into_iter()
                .find_map(|part| parameters.chosen(index, part));
            let picked = match definition {
                Definition::Stored(_) | Definition::Generated => {
                    parameters.picked.get(&node.id).copied()
                }
                Definition::Figure(_) | Definition::Window(_)
                    if !entities.input(node).is_private() =>
                {
                    parameters.picked_within(node)
                }
                _ => None,
            };
            parameters
                .chosen
                .extend(steered.or(picked).map(|param| (column, param)));
        }
        parameters
    }

    fn find_picked(
        &mut self,
        index: &Index,
        lineage: &Lineage,
        matches: &Matches,
        entities: &Entities,
    ) {
        let mut picks: Vec<(NodeId, Span)> = Vec::new();
        for met in &matches.meetings {
            let Some(param) = self.depends(&met.other) else {
                continue;
            };
            let columns = lineage.of(&met.this).carries;
            // A filter on the groups comes too late to pick the rows that they are made from.
            let node = index.node(met.node);
            let is_in_time = |home: &&Node| {
                entities.meets_private_rows(node) || !entities.is_before_release(home)
            };
            picks.extend(
                columns
                    .iter()
                    .map(|column| index.home(*column))
                    .filter(is_in_time)
                    .map(|home| (home.id, param)),
            );
            self.met.extend(columns);
        }
        for node in index
            .nodes
            .iter()
            .filter(|node| !entities.input(node).is_private())
        {
            let Some(param) = node
                .conditions()
                .into_iter()
                .find_map(|condition| self.depends(condition))
            else {
                continue;
            };
            match &node.operator {
                Operator::Series { .. } => picks.push((node.id, param)),
                Operator::Limit(limit) if limit.picks() => {
                    let beside = node
                        .nodes()
                        .into_iter()
                        .filter(|below| entities.is_inner(below) == entities.is_inner(node));
                    picks.extend(
                        beside
                            .filter(|below| below.inputs().is_empty())
                            .map(|below| (below.id, param)),
                    );
                }
                _ => {}
            }
        }
        // A generated list that is equated with a private column is that column by another name.
        let stands_alone = |node: NodeId| {
            !matches.joined.contains(&node) || index.listed(index.node(node)).is_none()
        };
        let links: Vec<_> = matches
            .links
            .iter()
            .filter(|(_, to)| !matches.joined.contains(to))
            .copied()
            .collect();
        for (start, param) in picks.into_iter().filter(|(node, _)| stands_alone(*node)) {
            if !self.picked.contains_key(&start) {
                self.picked.extend(
                    reached([start].into(), &links)
                        .into_iter()
                        .map(|node| (node, param)),
                );
            }
        }
    }

    /// A parameter that picks public rows beneath this operator, so that it steers even their count.
    fn picked_within(&self, node: &Node) -> Option<Span> {
        node.nodes()
            .into_iter()
            .find_map(|below| self.picked.get(&below.id).copied())
    }

    pub fn depends(&self, expr: &Expr) -> Option<Span> {
        expr.parts().into_iter().find_map(|part| match &part.op {
            Op::Form(Form::Param(_)) => Some(part.span),
            Op::Column(column) => self.depends.get(column).copied(),
            Op::Subquery(subquery) => subquery
                .columns
                .iter()
                .find_map(|column| self.depends.get(column).copied()),
            _ => None,
        })
    }

    pub fn chosen(&self, index: &Index, expr: &Expr) -> Option<Span> {
        match &expr.op {
            Op::Form(Form::Param(_)) => Some(expr.span),
            Op::Column(column) => self.chosen.get(column).copied(),
            _ if expr.is_comparison() || expr.is_connective() => None,
            Op::Subquery(subquery) => self.chosen.get(&subquery.columns[0]).copied(),
            _ => operands(index, expr)
                .into_iter()
                .find_map(|operand| self.chosen(index, operand)),
        }
    }
}

/// The parts of `expr` that its value is made from, without those that only choose among them: the
/// conditions of a `CASE`, a `FILTER`, and a parameter with a list of values that names a period.
pub fn operands<'e>(index: &Index, expr: &'e Expr) -> Vec<&'e Expr> {
    let is_listed = |arg: &Expr| {
        index
            .param(arg.uncast())
            .is_some_and(|param| !param.allowed.is_empty())
    };
    match (&expr.op, &expr.args[..]) {
        (Op::Form(Form::Case { operand, .. }), [first, ..]) => {
            let is_unlisted = *operand
                && index.param(first.uncast()).is_some()
                && !is_listed(first)
                && index.type_of(first) != Type::Bool;
            expr.choices()
                .into_iter()
                .chain(is_unlisted.then_some(first))
                .collect()
        }
        (Op::Call(call), [field, rest @ ..])
            if matches!(call.function, Function::DateTrunc | Function::DatePart)
                && is_listed(field) =>
        {
            rest.iter().collect()
        }
        (Op::Call(call), args) => {
            let frame = call
                .over
                .iter()
                .flat_map(|over| &over.frame)
                .flat_map(|(_, edges)| edges);
            let sorted = expr.argument().filter(|_| call.within_group);
            args.iter()
                .chain(sorted)
                .chain(frame.flat_map(|(offset, _)| offset))
                .collect()
        }
        (_, args) => args.iter().collect(),
    }
}
