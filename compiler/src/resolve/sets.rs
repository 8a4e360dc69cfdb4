//! Resolves `VALUES` and set operations.

use super::expr::plain;
use super::scope::{Column, Scope};
use super::{Resolver, Table, star_is_narrowed};
use crate::diagnostic::{Code, Refusal, Result};
use crate::syntax::tree::build::{
    self, boolean, call, column, derived, infix, item, node, not, number, union_all,
};
use crate::syntax::tree::{Body, Expr, Names, Op, Query, Select, Set, SetOp};

impl Resolver<'_> {
    /// Puts the body into the `FROM` of a plain `SELECT`, which takes the order and the limit.
    pub(super) fn combination(&mut self, mut query: Query) -> Result<Table> {
        let rows = match std::mem::replace(&mut query.body, Body::Values(Vec::new())) {
            Body::Set(set) => self.set(*set)?,
            Body::Values(rows) => self.values(rows)?,
            Body::Select(_) => unreachable!("the caller matched no SELECT"),
        };
        let span = first_expr(&rows.query).span;
        let alias = self.names.fresh("combined");
        let visible = |(label, name): (String, String)| Column {
            label,
            expr: column(&alias, &name),
            hidden: false,
        };
        let scope = Scope {
            columns: rows.columns().into_iter().map(visible).collect(),
            entries: Vec::new(),
        };
        let star = item(node(Op::Star(Vec::new()), []).at(span), "");
        query.body = Body::Select(Box::new(Select {
            span,
            ..build::select(vec![star], derived(rows.query, &alias))
        }));
        self.limits(&mut query)?;
        self.within(scope, |this| this.clauses(query))
    }

    fn values(&mut self, mut rows: Vec<Vec<Expr>>) -> Result<Table> {
        for value in rows.iter_mut().flatten() {
            self.expr(value)?;
            plain(value, "`VALUES`")?;
        }
        if rows
            .iter()
            .any(|row| row.is_empty() || row.len() != rows[0].len())
        {
            let span = rows
                .iter()
                .flatten()
                .next()
                .map(|value| value.span)
                .unwrap_or_default();
            return Err(
                Refusal::new(Code::Syntax, span, "these rows differ in length")
                    .help("give each row the same columns"),
            );
        }
        let query = Query::from(Body::Values(rows));
        Ok(Table {
            labels: query.column_names(),
            query,
            narrowed: None,
        })
    }

    fn set(&mut self, Set { op, left, right }: Set) -> Result<Table> {
        let (mut left, mut right) = (self.query(left)?, self.query(right)?);
        if let Some(star) = left.narrowed.or(right.narrowed) {
            return Err(star_is_narrowed(star, "a set operation"));
        }
        let span = right
            .query
            .select()
            .map(|select| select.span)
            .unwrap_or_default();
        if left.labels.len() != right.labels.len() || left.labels.is_empty() {
            let message = format!(
                "this side has {} columns and the other {}",
                right.labels.len(),
                left.labels.len()
            );
            return Err(Refusal::new(Code::Syntax, span, message)
                .help("select the same columns on both sides"));
        }
        if op == SetOp::UnionAll {
            return Ok(Table {
                query: union_all(left.query, right.query),
                ..left
            });
        }
        // The others keep one of each row, by how often each side has it.
        let (alias, names) = (self.names.fresh("both"), left.query.column_names());
        let mut having = Vec::new();
        if op != SetOp::Union {
            let others = right.query.column_names();
            let side = names
                .iter()
                .chain(&others)
                .map(String::as_str)
                .collect::<Names>()
                .fresh("is_left");
            for (arm, is_left) in [(&mut left, true), (&mut right, false)] {
                arm.query
                    .select_mut()
                    .expect("a plain SELECT")
                    .items
                    .push(item(boolean(is_left), &side));
            }
            let rows = |condition| call("count", []).only(condition);
            let on_right = if op == SetOp::Intersect { ">" } else { "=" };
            having.push(infix(rows(column(&alias, &side)), ">", number(0)));
            having.push(infix(rows(not(column(&alias, &side))), on_right, number(0)));
        }
        let mut items = build::columns(&alias, names);
        let written = &left.query.select().expect("a plain SELECT").items;
        items
            .iter_mut()
            .zip(written)
            .for_each(|(item, written)| item.expr.span = written.expr.span);
        let group = vec![items.iter().map(|item| item.expr.clone()).collect()];
        let grouped = Select {
            group,
            having,
            span,
            ..build::select(items, derived(union_all(left.query, right.query), &alias))
        };
        Ok(Table {
            query: self.split_grouping(grouped.into())?,
            labels: left.labels,
            narrowed: None,
        })
    }
}

pub fn first_expr(query: &Query) -> &Expr {
    match &query.body {
        Body::Select(select) => &select.items[0].expr,
        Body::Set(set) => first_expr(&set.left),
        Body::Values(rows) => &rows[0][0],
    }
}
