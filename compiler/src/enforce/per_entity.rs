//! The groupings whose rows are private rows again: those by entity, and inner sums that are only
//! added up again.
//!
//! Another source may have many entities in one entity's group, as a salesperson has customers. One
//! of them then stands for all, so that counting the groups' entities gives a lower bound.

use std::collections::{BTreeMap, BTreeSet};

use super::contribution::contributing_rows;
use super::{Enforcer, Extras, Guarded, Tally, step};
use crate::analyze::entities::Unit;
use crate::plan::build::{
    all, ascending, boolean, call, choose, compute, count_rows, form, group, intrinsic, null,
    number, when,
};
use crate::plan::{Aggregate, Expr, Form, Intrinsic, Items, Node, NodeId, Operator, Sort, Type};
use crate::syntax::functions::{Aggregate as Family, Function};

impl Enforcer<'_> {
    /// `fixed` are the sources that have one entity in each group.
    pub(super) fn per_entity(
        &mut self,
        node: &Node,
        written: &Aggregate,
        fixed: &BTreeSet<NodeId>,
    ) -> Guarded {
        let mut rows = self.input(node);
        let parts = self.parts(node, written, &mut rows);
        let mut aggregate = self.with_doubts(written, &rows, parts);
        let keys: Vec<_> = aggregate.shared_keys().cloned().collect();
        let salt: Vec<_> = keys
            .iter()
            .map(|(_, key)| key.clone())
            .chain(node.outer_values())
            .collect();
        let is_never_empty = aggregate.sets.iter().all(|set| !set.is_empty());

        let mut tallies = BTreeMap::new();
        for (unit, tally) in &rows.tallies {
            let mut one = match unit {
                Unit::Source(source) if fixed.contains(source) => self.the_entity(tally, &keys),
                _ => representative(tally, &salt, boolean(true), None),
            };
            if tally.present.is_true() && is_never_empty {
                one.present = boolean(true);
            }
            tallies.insert(unit.clone(), one);
        }
        for (column, figure) in aggregate.figures.iter().take(written.figures.len()) {
            for unit in &self.analysis.privacy.column(*column).units {
                if let Unit::Behind(own, other) = unit
                    && own == column
                    && let Some(tally) = rows.tallies.get(other)
                {
                    tallies.insert(unit.clone(), self.contributor(tally, &salt, figure));
                }
            }
        }
        for expr in tallies
            .values_mut()
            .flat_map(Tally::exprs_mut)
            .filter(|expr| expr.column().is_none() && !expr.is_literal())
        {
            *expr = self.add_figure(&mut aggregate.figures, "entity", expr.clone());
        }
        Guarded {
            tallies,
            ..Operator::Aggregate(aggregate).rel().into()
        }
    }

    /// A source that has one entity in each group.
    fn the_entity(&self, tally: &Tally, keys: &Items) -> Tally {
        let ty = self.columns.type_of(&tally.value);
        let value = match keys.iter().find(|(_, key)| *key == tally.value) {
            Some((column, _)) => column.expr(),
            None if ty.is_number() || ty == Type::Text => tally
                .value
                .clone()
                .through(Function::Min)
                .only(tally.present.clone()),
            None => first(&tally.value, tally.present.clone(), Vec::new()),
        };
        Tally {
            value,
            present: tally.present.clone().through(Function::BoolOr),
            row: None,
        }
    }

    /// An entity whose own value is in `figure`.
    fn contributor(&self, tally: &Tally, salt: &[Expr], figure: &Expr) -> Tally {
        let filter = figure.filter_or_true();
        let best = |key: Expr, descending| Sort {
            expr: key,
            descending,
            nulls_first: Some(false),
        };
        let preference = match (figure.family(), figure.function(), figure.argument()) {
            (Some(Family::Moment), _, Some(value)) => Some(best(
                contributing_rows(&self.columns, figure, value)[1].clone(),
                true,
            )),
            (Some(Family::Truth), _, Some(value)) => Some(best(
                contributing_rows(&self.columns, figure, value)[0].clone(),
                true,
            )),
            (_, function @ (Function::Min | Function::Max), Some(value)) => Some(best(
                when(filter.clone(), value.clone()),
                function == Function::Max,
            )),
            _ => None,
        };
        let is_known = preference.is_some();
        let mut one = representative(tally, salt, filter.clone(), preference);
        // A list or a percentile of several entities' values is nobody's.
        if !is_known {
            let rows = all([tally.present.clone(), filter]);
            let entities = tally
                .value
                .clone()
                .through(Function::Count)
                .only(rows.clone());
            let is_alone = all([
                entities.clone().distinct().infix("=", number(1)),
                entities.infix("=", count_rows().only(rows)),
            ]);
            one.value = when(is_alone, one.value);
        }
        one
    }

    /// Leaves the rows ungrouped, each with what it adds to the sums, so that the outer guard sees them.
    pub(super) fn partial(&mut self, node: &Node, written: &Aggregate) -> Guarded {
        let mut rows = self.input(node);
        let parts = self.parts(node, written, &mut rows);
        let mut items: Items = parts
            .keys
            .iter()
            .map(|(column, key, _)| (*column, key.clone()))
            .collect();
        let mut rounding = Items::new();
        for (column, figure, _) in parts
            .figures
            .iter()
            .filter(|(column, ..)| self.analysis.index.is_read(*column))
        {
            let filter = figure.filter_or_true();
            let value = figure.args.first().map(|value| self.contribution(value));
            let ty = self.columns.type_of(figure);
            let added = match (figure.function(), value) {
                (Function::Sum, Some(value)) => when(filter, value),
                (_, value) => choose(
                    all(value
                        .map(|value| value.test("IS NOT NULL"))
                        .into_iter()
                        .chain([filter])),
                    number(1),
                    number(0),
                ),
            };
            rounding.extend((!ty.adds_exactly()).then(|| (*column, figure.clone())));
            items.push((
                *column,
                if ty.adds_exactly() {
                    added.cast(&ty)
                } else {
                    added
                },
            ));
        }
        let unread = written
            .figures
            .iter()
            .filter(|(column, _)| !self.analysis.index.is_read(*column));
        items.extend(
            unread
                .map(|(column, figure)| (*column, self.nothing_like(figure)))
                .collect::<Items>(),
        );
        for (column, _, doubt) in parts.keys.iter().chain(&parts.figures) {
            self.extras.insert(
                *column,
                Extras {
                    doubt: doubt.clone(),
                    ..Extras::default()
                },
            );
        }
        match rounding.is_empty() {
            true => Guarded {
                rel: compute(rows.rel.clone(), items),
                ..rows
            },
            false => self.beside_inner_sums(written, rows, items, rounding),
        }
    }

    /// A sum of floats depends on how it is grouped, so psql's takes the author's own inner sums. Those
    /// are nobody's rows, and the private rows stand beside them only to be counted.
    fn beside_inner_sums(
        &mut self,
        written: &Aggregate,
        mut rows: Guarded,
        items: Items,
        rounding: Items,
    ) -> Guarded {
        rows.rel = step(&format!("{}_rows", written.name), Some(false), rows.rel);
        let (mut keys, mut figures) = (Items::new(), Items::new());
        let (mut columns, mut of_sums, mut of_rows) = (Vec::new(), Vec::new(), Vec::new());
        let mut carry = |this: &mut Self, expr: &mut Expr, of_sum: Expr| {
            columns.push(this.columns.define("of_row", expr.clone()).0);
            of_sums.push(of_sum);
            of_rows.push(std::mem::replace(expr, columns[columns.len() - 1].expr()));
        };
        rows.tallies
            .values_mut()
            .flat_map(Tally::exprs_mut)
            .for_each(|expr| carry(self, expr, null()));
        let mut own = Vec::new();
        for (column, value) in items {
            let mut extras = self.extras(column);
            extras.doubt = extras.doubt.map(|mut bits| {
                carry(self, &mut bits, number(0));
                bits
            });
            match rounding.iter().find(|(own, _)| *own == column) {
                Some((_, sum)) => {
                    let mut contribution = value;
                    carry(self, &mut contribution, null());
                    extras.contribution = Some(contribution);
                    own.push((
                        column,
                        self.add_figure(&mut figures, "sum", sum.clone()),
                        null(),
                    ));
                }
                None if written.keys.iter().any(|(key, _)| *key == column) => {
                    keys.push(self.columns.define("key", value.clone()));
                    own.push((column, keys[keys.len() - 1].0.expr(), value));
                }
                None => own.push((column, null(), value)),
            }
            self.extras.insert(column, extras);
        }
        for (column, of_sum, of_row) in own {
            columns.push(column);
            of_sums.push(of_sum);
            of_rows.push(of_row);
        }
        let sums = group(rows.rel.clone(), keys, figures);
        Guarded {
            rel: Operator::Union {
                columns,
                arms: [(sums, of_sums), (rows.rel.clone(), of_rows)],
            }
            .rel(),
            ..rows
        }
    }

    /// What one private row adds to `value`, which differs from it only for an inner sum of floats.
    pub(super) fn contribution(&self, value: &Expr) -> Expr {
        value
            .column()
            .and_then(|column| self.extras(column).contribution)
            .unwrap_or_else(|| value.clone())
    }
}

/// The first value of the group's `rows`, in `order`. Not every type has a `min`.
fn first(value: &Expr, rows: Expr, order: Vec<Sort>) -> Expr {
    let values = call(Function::ArrayAgg, [value.clone()])
        .only(rows)
        .with_call(|call| call.order = order);
    form(Form::Subscript, [values, number(1)])
}

/// One entity of the rows that pass `filter`: the first by `preference`, and among equals one that
/// differs with the `salt`, so that groups seldom pick the same.
fn representative(tally: &Tally, salt: &[Expr], filter: Expr, preference: Option<Sort>) -> Tally {
    let rows = all([tally.present.clone(), filter]);
    // Rows of unequal weight are surely different rows, so weights need no numbers of their own.
    let tie_break = match tally.row {
        Some(_) => Sort {
            expr: tally.value.clone(),
            descending: true,
            nulls_first: Some(false),
        },
        None => ascending(intrinsic(
            Intrinsic::Scatter,
            [std::slice::from_ref(&tally.value), salt].concat(),
        )),
    };
    Tally {
        value: first(
            &tally.value,
            rows.clone(),
            preference.into_iter().chain([tie_break]).collect(),
        ),
        present: rows.through(Function::BoolOr),
        row: tally.row.as_ref().map(|_| number(0)),
    }
}
