//! A query in normal form to a plan.

mod expr;
mod from;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Resolved;
use super::sets::first_expr;
use crate::diagnostic::Result;
use crate::input::header::{Header, pg_type};
use crate::input::policy::Catalog;
use crate::plan::{
    Aggregate, ColumnId, Columns, Expr, Items, Limit, Node, NodeId, Operator, Plan, Rel, Sort,
    Type, distinct,
};
use crate::source::Span;
use crate::syntax::functions::Function;
use crate::syntax::parse::too_intricate;
use crate::syntax::tree::{self, Body, Query, Select};

/// Each use of a step copies it, so a short file could ask for a plan of any size.
const MOST_OPERATORS: usize = 4_000;

/// A relation, and an expression for each column that the author selects from it.
type Selected = (Rel, Vec<Expr>);

struct Lowering<'a> {
    catalog: &'a Catalog<'a>,
    steps: &'a [tree::Cte],
    /// The columns that the query names, by alias and name. A scan has no others.
    named: HashSet<(&'a str, &'a str)>,
    /// The same, to the id in the copy that is being made.
    ids: HashMap<(&'a str, String), ColumnId>,
    /// The windows of the `SELECT` whose list is being lowered.
    windows: Vec<(&'a tree::Expr, ColumnId)>,
    columns: Columns,
    operators: usize,
    expressions: usize,
}

pub fn lower(resolved: &Resolved, header: &Header, catalog: &Catalog) -> Result<Plan> {
    let mut lowering = Lowering {
        catalog,
        steps: &resolved.query.with,
        named: HashSet::new(),
        ids: HashMap::new(),
        windows: Vec::new(),
        columns: Columns::default(),
        operators: 0,
        expressions: 0,
    };
    let params = header
        .params
        .iter()
        .map(|(param, _)| (param.name.clone(), Type::from(&pg_type(&param.ty))));
    lowering.columns.params = params.collect();
    resolved
        .query
        .visit(&mut |expr| lowering.named.extend(expr.column()));
    let (mut root, outputs) = lowering.query(&resolved.query, "")?;
    // A limit at the root is taken for the final one, so a subquery's must not stand there.
    let is_inner_limit = matches!(&root.operator, Operator::Limit(limit) if limit.picks())
        && !resolved.query.is_limited()
        && resolved
            .query
            .select()
            .is_some_and(|select| select.distinct_on.is_empty());
    if is_inner_limit {
        root = lowering.node(
            Operator::Compute {
                input: root.clone(),
                items: Items::new(),
            },
            root.span,
        )?;
    }
    crate::plan::check_expansion([&root], root.span)?;
    Ok(Plan {
        root,
        outputs,
        columns: lowering.columns,
    })
}

impl<'a> Lowering<'a> {
    fn node(&mut self, operator: Operator, span: Span) -> Result<Rel> {
        self.operators += 1;
        if self.operators > MOST_OPERATORS {
            return Err(too_intricate(span));
        }
        Ok(Rc::new(Node {
            id: NodeId(self.operators),
            span,
            ..Node::new(operator)
        }))
    }

    /// Every expression that it returns is a bare column. `alias` is what the query stands under.
    fn query(&mut self, query: &'a Query, alias: &str) -> Result<Selected> {
        let names = query.column_names();
        let operator = match &query.body {
            Body::Select(select) if select.group.is_empty() => return self.select(query, select),
            Body::Select(select) => return self.grouping(select, alias),
            Body::Values(written) => {
                let rows = written
                    .iter()
                    .map(|row| self.exprs(row))
                    .collect::<Result<Vec<_>>>()?;
                Operator::Values {
                    columns: self.stacked(&names, &rows),
                    rows,
                }
            }
            Body::Set(set) => {
                let arms = [self.arm(&set.left)?, self.arm(&set.right)?];
                let columns = self.stacked(&names, &[arms[0].1.clone(), arms[1].1.clone()]);
                Operator::Union { columns, arms }
            }
        };
        let rel = self.node(operator, first_expr(query).span)?;
        let columns = rel.columns.iter().map(|column| column.expr()).collect();
        Ok((rel, columns))
    }

    /// The columns of `rows` that stand on top of each other.
    fn stacked(&mut self, names: &[String], rows: &[Vec<Expr>]) -> Vec<ColumnId> {
        let column = |(place, name): (usize, &String)| {
            let ty = self.columns.common_type(rows.iter().map(|row| &row[place]));
            self.columns.add(name, ty)
        };
        names.iter().enumerate().map(column).collect()
    }

    /// A literal stays one in an arm of a union, since it takes its type from the other arm.
    fn arm(&mut self, query: &'a Query) -> Result<Selected> {
        let (rel, mut values) = self.query(query, "")?;
        let items = query.select().into_iter().flat_map(|select| &select.items);
        for (value, item) in values
            .iter_mut()
            .zip(items)
            .filter(|(_, item)| item.expr.is_literal())
        {
            *value = self.expr(&item.expr)?;
        }
        Ok((rel, values))
    }

    fn select(&mut self, query: &'a Query, select: &'a Select) -> Result<Selected> {
        let around = std::mem::take(&mut self.windows);
        let mut rel = self.rows(select)?;
        let listed = select.items.iter().map(|item| &item.expr);
        let sorted = query
            .order
            .iter()
            .map(|sort| &sort.expr)
            .chain(&select.distinct_on);
        let mut items = Items::new();
        for written in listed.chain(sorted) {
            self.lower_windows(written, &mut items)?;
        }
        if !items.is_empty() {
            rel = self.node(Operator::Window { input: rel, items }, select.span)?;
        }
        let (mut items, mut values) = (Items::new(), Vec::new());
        for item in &select.items {
            let mut value = self.expr(&item.expr)?;
            // A column of the query around this one becomes its own, which an outer join can make NULL.
            if value
                .column()
                .is_none_or(|column| !rel.columns.contains(&column))
            {
                items.push(self.columns.define(&item.name, value));
                value = items[items.len() - 1].0.expr();
            }
            values.push(value.at(item.expr.span.or(select.span)));
        }
        if !items.is_empty() {
            rel = self.node(Operator::Compute { input: rel, items }, select.span)?;
        }
        if !query.order.is_empty() || query.is_limited() || !select.distinct_on.is_empty() {
            let limit = self.limit(query, select, rel, &values)?;
            let picks = query
                .limit
                .iter()
                .chain(&query.offset)
                .chain(&select.distinct_on)
                .next();
            rel = self.node(
                limit,
                picks.map_or(select.span, |expr| expr.span.or(select.span)),
            )?;
        }
        self.windows = around;
        Ok((rel, values))
    }

    fn lower_windows(&mut self, written: &'a tree::Expr, items: &mut Items) -> Result<()> {
        if !written.is_window() {
            return written
                .children()
                .into_iter()
                .try_for_each(|child| self.lower_windows(child, items));
        }
        if self.windows.iter().all(|(known, _)| *known != written) {
            let window = self.expr(written)?;
            items.push(self.columns.define(written.function(), window));
            self.windows.push((written, items[items.len() - 1].0));
        }
        Ok(())
    }

    fn limit(
        &mut self,
        query: &'a Query,
        select: &'a Select,
        input: Rel,
        values: &[Expr],
    ) -> Result<Operator> {
        // `DISTINCT ON` and `ORDER BY` must come to the very same expression.
        let mut known: Vec<_> = select
            .items
            .iter()
            .map(|item| &item.expr)
            .zip(values.to_vec())
            .collect();
        let mut key = |this: &mut Self, written: &'a tree::Expr| -> Result<Expr> {
            if let Some((_, value)) = known.iter().find(|(own, _)| *own == written) {
                return Ok(value.clone().at(written.span));
            }
            known.push((written, this.expr(written)?));
            Ok(known[known.len() - 1].1.clone())
        };
        let mut order = Vec::new();
        for sort in &query.order {
            order.push(Sort {
                expr: key(self, &sort.expr)?,
                descending: sort.descending,
                nulls_first: sort.nulls_first,
            });
        }
        Ok(Operator::Limit(Limit {
            input,
            order,
            distinct_on: select
                .distinct_on
                .iter()
                .map(|written| key(self, written))
                .collect::<Result<_>>()?,
            limit: self.optional(&query.limit)?,
            offset: self.optional(&query.offset)?,
            with_ties: query.with_ties,
        }))
    }

    fn grouping(&mut self, select: &'a Select, alias: &str) -> Result<Selected> {
        let input = self.rows(select)?;
        let written_keys = distinct(select.group.iter().flatten());
        let mut keys = Items::new();
        for written in &written_keys {
            let item = select.items.iter().find(|item| item.expr == **written);
            let mut key = self.expr(written)?;
            // Two names for one column are still two keys, which grouping sets must tell apart.
            while select.group.len() > 1 && keys.iter().any(|(_, other)| *other == key) {
                key = key.through(Function::Coalesce);
            }
            keys.push(
                self.columns
                    .define(item.map_or("key", |item| &item.name), key),
            );
        }
        let key = |written: &tree::Expr| {
            Some(keys[written_keys.iter().position(|own| *own == written)?].0)
        };
        let (mut figures, mut values) = (Items::new(), Vec::new());
        for item in &select.items {
            let column = match key(&item.expr) {
                Some(key) => key,
                None => {
                    let mut figure = self.expr(&item.expr)?;
                    if figure.function() == Function::Grouping {
                        figure.args = item
                            .expr
                            .args
                            .iter()
                            .filter_map(key)
                            .map(ColumnId::expr)
                            .collect();
                    }
                    figures.push(self.columns.define(&item.name, figure));
                    figures[figures.len() - 1].0
                }
            };
            values.push(column.expr().at(item.expr.span));
        }
        let sets = select
            .group
            .iter()
            .map(|set| set.iter().filter_map(key).collect())
            .collect();
        let aggregate = Aggregate {
            name: alias.to_owned(),
            input,
            keys,
            sets,
            figures,
        };
        Ok((
            self.node(Operator::Aggregate(aggregate), select.span)?,
            values,
        ))
    }
}
