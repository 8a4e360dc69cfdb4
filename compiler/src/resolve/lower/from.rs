//! `FROM` and `WHERE`: tables, steps and joins.

use super::Lowering;
use crate::diagnostic::Result;
use crate::plan::build::one_row;
use crate::plan::{JoinKind, Operator, Rel, Type};
use crate::resolve::introspection;
use crate::syntax::tree::{self, Input, Leaf, Relation, Select};

impl<'a> Lowering<'a> {
    pub(super) fn rows(&mut self, select: &'a Select) -> Result<Rel> {
        let mut rel = None;
        for input in &select.from {
            let right = self.input(input)?;
            rel = Some(match rel {
                Some(left) => self.node(
                    Operator::Join {
                        kind: JoinKind::Inner,
                        left,
                        right,
                        on: Vec::new(),
                    },
                    select.span,
                )?,
                None => right,
            });
        }
        let input = rel.map_or_else(|| self.node(one_row(), select.span), Ok)?;
        match self.exprs(&select.filter)? {
            terms if terms.is_empty() => Ok(input),
            terms => self.node(Operator::Filter { input, terms }, select.span),
        }
    }

    fn input(&mut self, input: &'a Input) -> Result<Rel> {
        let join = match input {
            Input::Leaf(leaf) => return self.leaf(leaf),
            Input::Join(join) => join,
        };
        let (left, right) = (self.input(&join.left)?, self.input(&join.right)?);
        let span = right.span;
        let (kind, left, right) = match join.kind {
            tree::JoinKind::Inner => (JoinKind::Inner, left, right),
            tree::JoinKind::Left => (JoinKind::Left, left, right),
            tree::JoinKind::Right => (JoinKind::Left, right, left),
            tree::JoinKind::Full => (JoinKind::Full, left, right),
        };
        let on = self.exprs(&join.on)?;
        self.node(
            Operator::Join {
                kind,
                left,
                right,
                on,
            },
            span,
        )
    }

    fn leaf(&mut self, leaf: &'a Leaf) -> Result<Rel> {
        let (rel, names, values) = match &leaf.relation {
            Relation::Derived { query, .. } => {
                let (rel, values) = self.query(query, &leaf.alias)?;
                (rel, query.column_names(), values)
            }
            Relation::Named(parts) if parts.len() == 1 => {
                let step = self
                    .steps
                    .iter()
                    .find(|step| step.name == parts[0])
                    .expect("steps are resolved");
                let (input, values) = self.query(&step.query, "")?;
                let operator = Operator::Step {
                    name: step.name.clone(),
                    materialized: step.materialized,
                    input,
                };
                (
                    self.node(operator, leaf.span)?,
                    step.query.column_names(),
                    values,
                )
            }
            _ => {
                let operator = self.source(leaf)?;
                let rel = self.node(operator, leaf.span)?;
                let names = rel
                    .columns
                    .iter()
                    .map(|column| self.columns.name(*column).to_owned())
                    .collect();
                let values = rel.columns.iter().map(|column| column.expr()).collect();
                (rel, names, values)
            }
        };
        for (name, value) in names.into_iter().zip(values) {
            self.ids.insert(
                (&leaf.alias, name),
                value.column().expect("a query selects bare columns"),
            );
        }
        Ok(rel)
    }

    /// A table, a relation of the catalog, or a function that returns rows.
    fn source(&mut self, leaf: &'a Leaf) -> Result<Operator> {
        let parts = match &leaf.relation {
            Relation::Named(parts) => parts,
            Relation::Function { call, ordinality } => {
                let call = self.expr(call)?;
                let columns = leaf
                    .columns
                    .iter()
                    .map(|name| self.columns.add(name, Type::Unknown))
                    .collect();
                return Ok(Operator::Series {
                    call,
                    ordinality: *ordinality,
                    columns,
                });
            }
            Relation::Derived { .. } => unreachable!("the caller lowers queries"),
        };
        if let Some(view) = introspection::view(parts) {
            let column = |name: &str| (self.columns.add(name, Type::Unknown), name.to_owned());
            return Ok(Operator::Catalog {
                view: parts.clone(),
                columns: view.columns().map(column).collect(),
            });
        }
        let table = self
            .catalog
            .table(parts)
            .expect("tables are resolved")
            .table;
        let named = table
            .columns
            .iter()
            .filter(|column| self.named.contains(&(&*leaf.alias, &*column.name)));
        let columns = named.map(|column| {
            (
                self.columns.add(&column.name, Type::from(&column.ty)),
                column.name.clone(),
            )
        });
        Ok(Operator::Scan {
            table: table.name.clone(),
            columns: columns.collect(),
        })
    }
}
