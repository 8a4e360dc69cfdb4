//! `VALUES` and unions, whose rows take their doubts, margins and entities along in further columns.

use super::{Doubt, Enforcer, Extras, Guarded, Tally};
use crate::analyze::entities::Unit;
use crate::plan::build::{null, number, when};
use crate::plan::{ColumnId, Expr, Form, Node, Operator, Rel, Type};
use std::collections::BTreeMap;

/// Columns of a union that hold tallies.
struct Slot {
    /// Of the entities, if those of both arms may share the columns.
    ty: Option<Type>,
    /// For each arm: the number of a row's source, its entity, and for some weights the row's number.
    values: [Option<Vec<Expr>>; 2],
}

/// The rows of `VALUES`, or what each arm of a union selects.
struct Stack {
    columns: Vec<ColumnId>,
    rows: Vec<Vec<Expr>>,
}

impl Stack {
    fn add(&mut self, enforcer: &mut Enforcer, hint: &str, values: Vec<Expr>) -> Expr {
        let column = enforcer
            .columns
            .add(hint, enforcer.columns.common_type(&values));
        self.columns.push(column);
        self.rows
            .iter_mut()
            .zip(values)
            .for_each(|(row, value)| row.push(value));
        column.expr()
    }

    fn add_doubt(&mut self, enforcer: &mut Enforcer, doubts: Vec<Doubt>) -> Doubt {
        let bits = doubts.iter().map(Doubt::bits).collect();
        Doubt::any(doubts).map(|_| self.add(enforcer, "withheld_by", bits))
    }
}

impl Enforcer<'_> {
    pub(super) fn values(
        &mut self,
        node: &Node,
        columns: &[ColumnId],
        written: &[Vec<Expr>],
    ) -> Guarded {
        let rows = written
            .iter()
            .map(|row| row.iter().map(|value| self.expr(node, value)).collect())
            .collect();
        let stack = self.stack(node, columns, rows);
        Operator::Values {
            columns: stack.columns,
            rows: stack.rows,
        }
        .rel()
        .into()
    }

    pub(super) fn union(
        &mut self,
        node: &Node,
        columns: &[ColumnId],
        written: &[(Rel, Vec<Expr>); 2],
    ) -> Guarded {
        let arms = written.each_ref().map(|(arm, _)| self.guard(arm));
        let rows = written
            .iter()
            .map(|(_, row)| row.iter().map(|value| self.expr(node, value)).collect())
            .collect();
        let mut stack = self.stack(node, columns, rows);
        let hidden = stack.add_doubt(self, arms.iter().map(|arm| arm.hidden.clone()).collect());
        let tallies = self.stack_tallies(&mut stack, &arms);
        let [left, right] = arms;
        let arms = [
            (left.rel, stack.rows.remove(0)),
            (right.rel, stack.rows.remove(0)),
        ];
        Guarded {
            rel: Operator::Union {
                columns: stack.columns,
                arms,
            }
            .rel(),
            tallies,
            hidden,
            missing: left.missing.or(&right.missing),
            may_lack: left.may_lack.or(&right.may_lack),
            faithful: left.faithful && right.faithful,
        }
    }

    /// Each arm's entities go in the same two columns where they can: one for the entity, and one for
    /// the number of its source. With columns for each source, a long union takes seconds to plan.
    fn stack_tallies(&mut self, stack: &mut Stack, arms: &[Guarded; 2]) -> BTreeMap<Unit, Tally> {
        let (mut slots, mut placed) = (Vec::<Slot>::new(), Vec::new());
        for (side, arm) in arms.iter().enumerate() {
            let before = placed.len();
            for (place, (unit, tally)) in arm.tallies.iter().enumerate() {
                let (source, own) = match (tally.present.form(), &tally.present.args[..]) {
                    (Some(Form::Infix("=")), [source, own])
                        if own
                            .number()
                            .is_some_and(|own| own < arm.tallies.len() as f64) =>
                    {
                        (source.clone(), own.number().unwrap_or_default() as usize)
                    }
                    _ => (when(tally.present.clone(), number(place)), place),
                };
                let source = if before == 0 {
                    source
                } else {
                    source.infix("+", number(before))
                };
                let values: Vec<_> = [source, tally.value.clone()]
                    .into_iter()
                    .chain(tally.row.clone())
                    .collect();
                let ty = self.columns.type_of(&tally.value);
                let can_share = tally.row.is_none() && ty.is_hashable();
                let ty = can_share.then_some(ty);
                let fits = |slot: &Slot| match &slot.values[side] {
                    Some(known) => *known == values,
                    None => ty.is_some() && slot.ty == ty,
                };
                let slot = slots.iter().position(fits).unwrap_or_else(|| {
                    slots.push(Slot {
                        ty: ty.clone(),
                        values: [None, None],
                    });
                    slots.len() - 1
                });
                slots[slot].values[side] = Some(values);
                placed.push((unit.clone(), slot, before + own));
            }
        }
        let mut columns = Vec::new();
        for Slot { values, .. } in &slots {
            let width = values
                .iter()
                .flatten()
                .map(Vec::len)
                .max()
                .unwrap_or_default();
            let column = |(place, hint): (usize, &str)| {
                let each = values
                    .iter()
                    .map(|own| own.as_ref().map_or_else(null, |own| own[place].clone()));
                stack.add(self, hint, each.collect())
            };
            columns.push(Vec::from_iter(
                ["source", "entity", "weight_row"]
                    .into_iter()
                    .take(width)
                    .enumerate()
                    .map(column),
            ));
        }
        let tally = |(unit, slot, source): (Unit, usize, usize)| {
            let own: &Vec<Expr> = &columns[slot];
            (
                unit,
                Tally {
                    present: own[0].clone().infix("=", number(source)),
                    value: own[1].clone(),
                    row: own.get(2).cloned(),
                },
            )
        };
        placed.into_iter().map(tally).collect()
    }

    /// Puts rows of values on top of each other, with their doubts and margins in further columns.
    fn stack(&mut self, node: &Node, columns: &[ColumnId], rows: Vec<Vec<(Expr, Doubt)>>) -> Stack {
        let is_blanked = !self.is_before_release(node);
        let settled = |(expr, doubt): &(Expr, Doubt)| {
            if is_blanked && expr.column().is_none() {
                doubt.blank(expr.clone())
            } else {
                expr.clone()
            }
        };
        let mut stack = Stack {
            columns: columns.to_vec(),
            rows: rows
                .iter()
                .map(|row| row.iter().map(settled).collect())
                .collect(),
        };
        for (place, column) in columns.iter().enumerate() {
            let doubt =
                stack.add_doubt(self, rows.iter().map(|row| row[place].1.clone()).collect());
            let margins =
                self.margins_of_choices(&rows.iter().map(|row| &row[place].0).collect::<Vec<_>>());
            let margin = margins.map(|margins| stack.add(self, "margin", margins));
            self.extras.insert(
                *column,
                Extras {
                    doubt,
                    margin,
                    ..Extras::default()
                },
            );
        }
        stack
    }
}
