//! Which stored or generated columns show through in a value.
//!
//! In `SELECT id::text AS a, lower(email) AS b, count(id) AS c`, `a` is a *copy* of `id`, `b`
//! *carries* `email`, and `c` carries nothing. A copy is carried too.

use std::collections::{BTreeMap, BTreeSet};

use super::index::Index;
use crate::plan::{ColumnId, Definition, Expr, Form, Op};
use crate::syntax::functions::{Aggregate, Function, Kind};
use crate::syntax::tree::SubqueryKind;

#[derive(Clone, Default)]
pub struct Shown {
    pub copies: BTreeSet<ColumnId>,
    pub carries: BTreeSet<ColumnId>,
}

pub struct Lineage(BTreeMap<ColumnId, Shown>);

impl Lineage {
    pub fn new(index: &Index) -> Self {
        let mut lineage = Self(BTreeMap::new());
        for (column, node, definition) in index.columns() {
            let mut shown = lineage.of_any(node.parts_of(column));
            if matches!(definition, Definition::Stored(_) | Definition::Generated) {
                shown.copies.insert(column);
                shown.carries.insert(column);
            }
            lineage.0.insert(column, shown);
        }
        lineage
    }

    pub fn of(&self, expr: &Expr) -> Shown {
        let changed = |shown: Shown| Shown {
            copies: BTreeSet::new(),
            ..shown
        };
        match &expr.op {
            _ if expr.is_comparison() || expr.is_connective() => Shown::default(),
            Op::Column(column) => self.0[column].clone(),
            Op::Form(Form::Cast(_) | Form::Collate(_)) => self.of(&expr.args[0]),
            Op::Form(Form::Case { .. }) => changed(self.of_any(expr.choices())),
            Op::Subquery(subquery) if subquery.kind == SubqueryKind::Scalar => {
                self.0[&subquery.columns[0]].clone()
            }
            Op::Subquery(subquery) => changed(self.0[&subquery.columns[0]].clone()),
            Op::Call(call) => match call.kind {
                _ if call.function == Function::Coalesce => self.of_any(&expr.args),
                Kind::Aggregate(Aggregate::Count | Aggregate::Level) | Kind::Rank => {
                    Shown::default()
                }
                _ => changed(
                    self.of_any(
                        expr.args
                            .iter()
                            .chain(expr.argument().filter(|_| call.within_group)),
                    ),
                ),
            },
            _ => changed(self.of_any(&expr.args)),
        }
    }

    fn of_any<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Shown {
        let mut all = Shown::default();
        for shown in exprs.into_iter().map(|expr| self.of(expr)) {
            all.copies.extend(shown.copies);
            all.carries.extend(shown.carries);
        }
        all
    }
}
