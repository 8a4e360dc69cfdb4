//! Expressions, whose names become the ids of columns.

use super::Lowering;
use crate::diagnostic::Result;
use crate::plan::{Call, Expr, Op, Over, Sort, Subquery};
use crate::resolve::overloads;
use crate::syntax::functions::{Function, Kind};
use crate::syntax::parse::too_intricate;
use crate::syntax::tree::build::CATALOG;
use crate::syntax::tree::{self, SubqueryKind};

const MOST_EXPRESSIONS: usize = 400_000;

impl<'a> Lowering<'a> {
    pub(super) fn exprs(&mut self, written: &'a [tree::Expr]) -> Result<Vec<Expr>> {
        written.iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn optional(&mut self, written: &'a Option<tree::Expr>) -> Result<Option<Expr>> {
        written.as_ref().map(|expr| self.expr(expr)).transpose()
    }

    fn order(&mut self, written: &'a [tree::Sort]) -> Result<Vec<Sort>> {
        let sort = |sort: &'a tree::Sort| {
            Ok(Sort {
                expr: self.expr(&sort.expr)?,
                descending: sort.descending,
                nulls_first: sort.nulls_first,
            })
        };
        written.iter().map(sort).collect()
    }

    pub(super) fn expr(&mut self, written: &'a tree::Expr) -> Result<Expr> {
        self.expressions += 1;
        if self.expressions > MOST_EXPRESSIONS {
            return Err(too_intricate(written.span));
        }
        let known = match written.column() {
            Some((alias, name)) => Some(self.ids[&(alias, name.to_owned())]),
            None => self
                .windows
                .iter()
                .find(|(window, _)| *window == written)
                .map(|(_, column)| *column),
        };
        if let Some(column) = known {
            return Ok(column.expr().at(written.span));
        }
        let args = self.exprs(&written.args)?;
        let op = match &written.op {
            tree::Op::Call(call) => Op::Call(Box::new(
                self.call(call, written.kind().unwrap_or(Kind::Scalar))?,
            )),
            tree::Op::Subquery(kind, query) => {
                let around = std::mem::take(&mut self.windows);
                let (rel, values) = self.query(query, "")?;
                self.windows = around;
                let selected = values.iter().filter(|_| *kind != SubqueryKind::Exists);
                Op::Subquery(Subquery {
                    kind: *kind,
                    rel,
                    columns: selected.filter_map(Expr::column).collect(),
                })
            }
            form => Op::Form(form.clone()),
        };
        let mut expr = Expr {
            op,
            args,
            span: written.span,
        };
        overloads::keep_as_in_psql(&mut expr, &self.columns, self.catalog);
        Ok(expr)
    }

    fn call(&mut self, call: &'a tree::Call, kind: Kind) -> Result<Call> {
        let is_built_in = call
            .schema
            .as_deref()
            .is_none_or(|schema| schema == CATALOG);
        let mut over = None;
        if let Some(window) = &call.over {
            let mut frame = None;
            if let Some((units, [start, end])) = &window.frame {
                let edges = [
                    (self.optional(&start.offset)?, start.words),
                    (self.optional(&end.offset)?, end.words),
                ];
                frame = Some((*units, edges));
            }
            over = Some(Over {
                partition: self.exprs(&window.partition)?,
                order: self.order(&window.order)?,
                frame,
            });
        }
        Ok(Call {
            function: if is_built_in {
                Function::named(&call.name)
            } else {
                Function::Other
            },
            kind,
            schema: call.schema.clone(),
            name: call.name.clone(),
            labels: call.labels.clone(),
            distinct: call.distinct,
            order: self.order(&call.order)?,
            within_group: call.within_group,
            filter: self.optional(&call.filter)?,
            over,
        })
    }
}
