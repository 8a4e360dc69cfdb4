//! Splits a grouped `SELECT` into the grouping itself and what is computed from it.

use std::collections::{HashMap, HashSet};

use super::Resolver;
use super::scope::Entry;
use crate::diagnostic::{Code, Refusal, Result};
use crate::syntax::functions::Aggregate;
use crate::syntax::parse::unsupported;
use crate::syntax::tree::build::{call, column, derived, item, keyword};
use crate::syntax::tree::{Body, Expr, Item, Names, Op, Query, Select};

/// Well within PostgreSQL's limit on the arguments of `grouping()`.
const MOST_KEYS_IN_SETS: usize = 16;

impl Resolver<'_> {
    pub(super) fn split_grouping(&mut self, mut query: Query) -> Result<Query> {
        let Body::Select(outer) = &mut query.body else {
            return Ok(query);
        };
        let outputs = outer
            .items
            .iter()
            .map(|item| &item.expr)
            .chain(&outer.distinct_on);
        let mut outputs = outputs.chain(query.order.iter().map(|sort| &sort.expr));
        let aggregates =
            outputs.any(|expr| expr.find(&|part| part.aggregate().is_some()).is_some());
        if !aggregates && outer.group.is_empty() && outer.having.is_empty() {
            return Ok(query);
        }
        let entries = self.scopes.last().map_or(&[][..], |scope| &scope.entries);
        let mut split = Split {
            alias: self.names.fresh("grouped"),
            entries,
            inner: Select {
                from: std::mem::take(&mut outer.from),
                filter: std::mem::replace(&mut outer.filter, std::mem::take(&mut outer.having)),
                group: std::mem::take(&mut outer.group),
                span: outer.span,
                ..Select::default()
            },
            names: Names::default(),
            known: HashMap::new(),
            labels: labels(&outer.items),
        };
        split.keys()?;
        let places = outer
            .items
            .iter_mut()
            .map(|item| &mut item.expr)
            .chain(&mut outer.filter)
            .chain(&mut outer.distinct_on);
        for place in places.chain(query.order.iter_mut().map(|sort| &mut sort.expr)) {
            split.lift(place)?;
        }
        let Split {
            alias,
            mut inner,
            mut names,
            ..
        } = split;
        if inner.items.is_empty() {
            inner
                .items
                .push(item(call("count", []), &names.fresh("count")));
        }
        let mut inner = Query::from(inner);
        self.lift_set_function(&mut inner)?;
        outer.from = vec![derived(inner, &alias)];
        Ok(query)
    }

    /// `SELECT DISTINCT`, as a grouping by every column.
    pub(super) fn distinct(&mut self, mut query: Query) -> Result<Query> {
        let Body::Select(select) = &mut query.body else {
            return Ok(query);
        };
        let alias = self.names.fresh("selected");
        let keys: Vec<_> = select
            .items
            .iter()
            .map(|own| item(column(&alias, &own.name).at(own.expr.span), &own.name))
            .collect();
        for sort in &mut query.order {
            let index = select
                .items
                .iter()
                .position(|item| item.expr == sort.expr)
                .ok_or_else(|| {
                    Refusal::new(
                        Code::Grouping,
                        sort.expr.span,
                        "with `DISTINCT`, only output columns can be sorted by",
                    )
                    .help("add it to the list")
                })?;
            sort.expr = keys[index].expr.clone();
        }
        let rows = std::mem::take(&mut **select);
        **select = Select {
            group: vec![keys.iter().map(|key| key.expr.clone()).collect()],
            items: keys,
            span: rows.span,
            from: vec![derived(rows, &alias)],
            ..Select::default()
        };
        self.split_grouping(query)
    }
}

/// The name of each item. An aggregate with no item of its own takes that of the first which it is
/// the only aggregate of, as `avg(pay)` does in `round(avg(pay)) AS pay`.
fn labels(items: &[Item]) -> HashMap<Expr, String> {
    let only_aggregate = |item: &Item| {
        let is_aggregate = |part: &Expr| part.aggregate().is_some();
        let first = item.expr.find(&is_aggregate)?;
        let other = item.expr.find(&|part| is_aggregate(part) && part != first);
        other.is_none().then(|| (first.clone(), item.name.clone()))
    };
    let whole = items
        .iter()
        .map(|item| (item.expr.clone(), item.name.clone()));
    items
        .iter()
        .rev()
        .filter_map(only_aggregate)
        .chain(whole)
        .collect()
}

struct Split<'s> {
    alias: String,
    entries: &'s [Entry],
    inner: Select,
    names: Names,
    /// The name of each key and aggregate of the grouping.
    known: HashMap<Expr, String>,
    /// The author's names, so that the final SQL reads like the file.
    labels: HashMap<Expr, String>,
}

impl Split<'_> {
    fn keys(&mut self) -> Result<()> {
        let mut sets = std::mem::take(&mut self.inner.group);
        let several = sets.len() > 1;
        for set in &mut sets {
            for key in set.iter_mut().filter(|key| key.is_literal()) {
                if several {
                    return Err(unsupported(key.span, "a constant in a grouping set")
                        .help("leave it out of `GROUP BY`"));
                }
                // Printed bare, a constant would be read as a position.
                *key = keyword("coalesce", [key.clone()]);
            }
            let mut seen = HashSet::new();
            set.retain(|key| seen.insert(key.clone()));
            set.iter().for_each(|key| drop(self.declare(key)));
        }
        if several && self.inner.items.len() > MOST_KEYS_IN_SETS {
            return Err(Refusal::new(
                Code::TooLarge,
                self.inner.span,
                format!("grouping sets over more than {MOST_KEYS_IN_SETS} keys"),
            )
            .help("group by fewer"));
        }
        sets.resize(sets.len().max(1), Vec::new());
        self.inner.group = sets;
        Ok(())
    }

    fn declare(&mut self, expr: &Expr) -> Expr {
        let name = self.known.entry(expr.clone()).or_insert_with(|| {
            let own = expr
                .column()
                .map(|(_, name)| name)
                .or(expr.call().map(|call| &*call.name));
            let name = self.names.fresh(
                self.labels
                    .get(expr)
                    .map(String::as_str)
                    .or(own)
                    .unwrap_or("key"),
            );
            self.inner.items.push(Item {
                expr: expr.clone(),
                name: name.clone(),
            });
            name
        });
        column(&self.alias, name).at(expr.span)
    }

    /// Makes `expr` read the grouping's columns.
    fn lift(&mut self, expr: &mut Expr) -> Result<()> {
        if self.known.contains_key(expr) {
            *expr = self.declare(expr);
        } else if let Some(family) = expr.aggregate() {
            self.belongs_here(expr, family)?;
            *expr = self.declare(expr);
        } else if expr.column().is_some() {
            self.lift_column(expr)?;
        } else {
            expr.children_mut()
                .into_iter()
                .try_for_each(|child| self.lift(child))?;
            if let Op::Subquery(_, query) = &mut expr.op {
                let mut lifted = Ok(());
                query.rewrite(&mut |part| {
                    if part.column().is_some() && lifted.is_ok() {
                        lifted = self.lift_column(part);
                    }
                    false
                });
                lifted?;
            }
        }
        Ok(())
    }

    fn is_own(&self, alias: &str) -> bool {
        self.inner
            .from
            .iter()
            .flat_map(|input| input.leaves())
            .any(|leaf| leaf.alias == alias)
    }

    fn lift_column(&mut self, expr: &mut Expr) -> Result<()> {
        let Some((alias, name)) = expr.column().filter(|(alias, _)| self.is_own(alias)) else {
            return Ok(());
        };
        if !self.known.contains_key(expr) {
            let key = self
                .entries
                .iter()
                .find(|entry| entry.alias == alias)
                .map_or(&[][..], |entry| &entry.primary_key);
            let grouped = |part: &String| {
                self.inner
                    .group
                    .iter()
                    .all(|set| set.contains(&column(alias, part)))
            };
            if key.is_empty() || !key.iter().all(grouped) {
                return Err(Refusal::new(
                    Code::Grouping,
                    expr.span,
                    format!("`{name}` is neither grouped by nor aggregated"),
                )
                .help("add it to `GROUP BY`, or put it in an aggregate such as `sum`"));
            }
            self.inner
                .group
                .iter_mut()
                .for_each(|set| set.push(expr.clone()));
        }
        *expr = self.declare(expr);
        Ok(())
    }

    fn belongs_here(&self, aggregate: &Expr, family: Aggregate) -> Result<()> {
        if family == Aggregate::Level
            && !aggregate
                .args
                .iter()
                .all(|arg| self.known.contains_key(arg))
        {
            return Err(Refusal::new(
                Code::Grouping,
                aggregate.span,
                "`grouping` takes only keys of `GROUP BY`",
            )
            .help("group by its arguments"));
        }
        // PostgreSQL would compute it in the outer query, over other rows than it seems to read.
        let relations: Vec<_> = aggregate.relations().collect();
        if !relations.is_empty() && !relations.iter().any(|alias| self.is_own(alias)) {
            return Err(unsupported(
                aggregate.span,
                "an aggregate of only the outer query's columns",
            )
            .help("compute it in a `WITH` step, and use that step's column"));
        }
        Ok(())
    }
}

impl Select {
    pub fn has_aggregate(&self) -> bool {
        self.items
            .iter()
            .any(|item| item.expr.find(&|part| part.aggregate().is_some()).is_some())
    }
}
