//! Which values are masked columns, and which are computed from one.

use std::collections::BTreeMap;

use tallygate_spec::Mask;

use super::index::Index;
use super::lineage::Lineage;
use super::matches::{How, Matches};
use crate::plan::{ColumnId, Definition, Expr, Op};
use crate::syntax::functions::Function;
use crate::syntax::tree::SubqueryKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masking {
    Unmasked,
    /// The column itself, which leaves masked: `email`.
    Column(Mask),
    /// Computed from a masked column, so it cannot leave: `left(email, 1)`.
    Derived,
}

pub struct Masks(BTreeMap<ColumnId, Masking>);

impl Masks {
    pub fn new(index: &Index, lineage: &Lineage, matches: &Matches) -> Self {
        // A generated list that is matched against a masked column spells it out.
        let is_masked = |column: &ColumnId| {
            index
                .stored(*column)
                .is_some_and(|(_, ruled)| ruled.rules.mask.is_some())
        };
        let meetings = matches.meetings.iter().filter(|met| {
            met.how != How::Stacking && lineage.of(&met.other).carries.iter().any(is_masked)
        });
        let spelling: Vec<_> = meetings
            .flat_map(|met| lineage.of(&met.this).carries)
            .collect();

        let mut masks = Self(BTreeMap::new());
        for (column, node, definition) in index.columns() {
            let masking = match definition {
                Definition::Stored(_) => index
                    .stored(column)
                    .and_then(|(_, ruled)| ruled.rules.mask)
                    .map_or(Masking::Unmasked, Masking::Column),
                Definition::Generated if spelling.contains(&column) => Masking::Derived,
                Definition::Generated => masks.computed_from(node.parts_of(column)),
                Definition::Either(values) => {
                    masks.either(values.into_iter().filter(|value| !value.is_null()))
                }
                Definition::Computed(expr)
                | Definition::Key(expr)
                | Definition::Figure(expr)
                | Definition::Window(expr) => masks.of(expr),
            };
            masks.0.insert(column, masking);
        }
        masks
    }

    pub fn of(&self, expr: &Expr) -> Masking {
        match &expr.op {
            Op::Column(column) => self.0[column],
            Op::Subquery(subquery) if subquery.kind == SubqueryKind::Scalar => {
                self.0[&subquery.columns[0]]
            }
            Op::Subquery(subquery) => {
                let selected: Vec<_> = subquery
                    .columns
                    .iter()
                    .map(|column| column.expr())
                    .collect();
                self.computed_from(selected.iter().chain(&expr.args))
            }
            // A masked column may be counted, grouped on, and merged with its twin after a full join.
            Op::Call(call) => {
                let ordered = call
                    .over
                    .iter()
                    .flat_map(|over| &over.order)
                    .chain(&call.order)
                    .map(|sort| &sort.expr);
                match call.function {
                    Function::Coalesce => self.either(&expr.args),
                    Function::Count | Function::Grouping => self.computed_from(ordered),
                    _ => self.computed_from(expr.args.iter().chain(&call.filter).chain(ordered)),
                }
            }
            _ => self.computed_from(&expr.args),
        }
    }

    fn computed_from<'e>(&self, parts: impl IntoIterator<Item = &'e Expr>) -> Masking {
        match parts
            .into_iter()
            .all(|part| self.of(part) == Masking::Unmasked)
        {
            true => Masking::Unmasked,
            false => Masking::Derived,
        }
    }

    fn either<'e>(&self, values: impl IntoIterator<Item = &'e Expr>) -> Masking {
        let each = values.into_iter().map(|value| self.of(value));
        each.reduce(|a, b| if a == b { a } else { Masking::Derived })
            .unwrap_or(Masking::Unmasked)
    }
}
