//! The clause that each operator becomes.

use std::collections::BTreeSet;

use super::{Block, Scope, Stage, Writer, subquery};
use crate::diagnostic::Result;
use crate::plan::{Aggregate, ColumnId, Expr, JoinKind, Limit, Node, Operator, Rel};
use crate::resolve::introspection;
use crate::source::Span;
use crate::syntax::parse::too_intricate;
use crate::syntax::tree::build::{self, boolean, derived, leaf, named, union_all};
use crate::syntax::tree::{self, Body, Input, Leaf, Query, Relation, Select};

/// The guards of a correlated subquery repeat it, so nested ones could make a statement of any size.
const MOST_OPERATORS: usize = 100_000;

impl Writer<'_> {
    pub(super) fn block(&mut self, rel: &Rel) -> Result<Block> {
        self.operators += 1;
        if self.operators > MOST_OPERATORS {
            return Err(too_intricate(self.at));
        }
        let mut block = match &rel.operator {
            Operator::Filter { input, terms } => {
                let mut block = self.block_for(input, Stage::Where, &rel.exprs())?;
                let terms = self.within(&mut block, |this| this.exprs(terms))?;
                block
                    .select()
                    .filter
                    .extend(terms.into_iter().flat_map(tree::Expr::into_terms));
                Block {
                    stage: Stage::Where,
                    ..block
                }
            }
            Operator::Compute { input, items } | Operator::Window { input, items } => {
                let mut block = self.block_for(input, Stage::Window, &rel.exprs())?;
                let values = self.within(&mut block, |this| {
                    this.exprs(items.iter().map(|(_, value)| value))
                })?;
                for ((column, value), written) in items.iter().zip(values) {
                    let is_own_column = value
                        .column()
                        .is_some_and(|own| block.scope.contains_key(&own));
                    block.computed.extend((!is_own_column).then_some(*column));
                    block.scope.insert(*column, written);
                }
                Block {
                    stage: if matches!(rel.operator, Operator::Window { .. }) {
                        Stage::Window
                    } else {
                        block.stage
                    },
                    ..block
                }
            }
            Operator::Join {
                kind,
                left,
                right,
                on,
            } => self.join(*kind, left, right, on)?,
            Operator::Aggregate(aggregate) => self.aggregate(rel, aggregate)?,
            Operator::Limit(limit) => self.limit(rel, limit)?,
            _ => self.source(rel)?,
        };
        (block.columns, block.is_correlated) = (rel.columns.clone(), !rel.outer.is_empty());
        Ok(block)
    }

    /// An operator that is one entry of `FROM`.
    fn source(&mut self, rel: &Rel) -> Result<Block> {
        let stored =
            |columns: &[(ColumnId, String)]| columns.iter().map(|(_, name)| name.clone()).collect();
        let is_correlated = !rel.outer.is_empty();
        Ok(match &rel.operator {
            Operator::Scan { table, columns } => {
                let relation = Relation::Named(vec![table.schema.clone(), table.name.clone()]);
                self.reading(rel, &table.name, stored(columns), |alias| {
                    leaf(relation, alias)
                })
            }
            Operator::Catalog { view, columns } => {
                if self
                    .steps
                    .iter()
                    .all(|step| step.name != introspection::STEPS[0])
                {
                    self.steps.extend(introspection::steps(self.catalog));
                }
                let query = introspection::view(view)
                    .expect("names are resolved")
                    .query();
                self.reading(rel, &view.join("_"), stored(columns), |alias| {
                    derived(query, alias)
                })
            }
            Operator::Values { columns, .. } if columns.is_empty() => Block {
                query: Select::default().into(),
                ..self.reading(rel, "one_row", Vec::new(), |alias| named(alias, alias))
            },
            Operator::Values { rows, .. } => {
                let query = Query::from(Body::Values(
                    rows.iter()
                        .map(|row| self.exprs(row))
                        .collect::<Result<_>>()?,
                ));
                self.reading(rel, "list", query.column_names(), |alias| {
                    subquery(query, is_correlated, alias)
                })
            }
            Operator::Series {
                call,
                ordinality,
                columns,
            } => {
                let (relation, names) = (
                    Relation::Function {
                        call: self.expr(call)?,
                        ordinality: *ordinality,
                    },
                    self.names_of(columns),
                );
                let entry = |alias: &str| {
                    Input::Leaf(Leaf {
                        relation,
                        alias: alias.to_owned(),
                        columns: names.clone(),
                        span: Span::default(),
                    })
                };
                self.reading(rel, "series", names.clone(), entry)
            }
            Operator::Step { .. } => {
                let (name, columns) = self.step(rel)?;
                self.reading(rel, &name, columns, |alias| named(&name, alias))
            }
            Operator::Union { columns, arms } => {
                let mut queries = Vec::new();
                for (arm, row) in arms {
                    let not_bare: Vec<_> = row
                        .iter()
                        .filter(|value| value.column().is_none() && !value.is_literal())
                        .collect();
                    let mut block = self.block_for(
                        arm,
                        if not_bare.is_empty() {
                            Stage::Closed
                        } else {
                            Stage::Window
                        },
                        &not_bare,
                    )?;
                    let values = self.within(&mut block, |this| this.exprs(row))?;
                    queries.push(self.listing(block, columns, values));
                }
                let query = union_all(queries.remove(0), queries.remove(0));
                self.reading(rel, "stacked", query.column_names(), |alias| {
                    subquery(query, is_correlated, alias)
                })
            }
            _ => unreachable!("the caller writes the other operators"),
        })
    }

    /// A block that has nothing but a `FROM`.
    fn side(&mut self, rel: &Rel) -> Result<Block> {
        let mut block = self.block(rel)?;
        let is_plain = block.stage == Stage::From
            && block.computed.is_empty()
            && !block.select().from.is_empty();
        Ok(if is_plain { block } else { self.nested(block) })
    }

    fn join(&mut self, kind: JoinKind, left: &Rel, right: &Rel, on: &[Expr]) -> Result<Block> {
        let mut block = self.side(left)?;
        let mut right = self.within(&mut block, |this| this.side(right))?;
        block.scope.append(&mut right.scope);
        let on = self.within(&mut block, |this| this.exprs(on))?;
        let mut on: Vec<_> = on.into_iter().flat_map(tree::Expr::into_terms).collect();
        // A list leaves PostgreSQL free to order any number of tables.
        if kind == JoinKind::Inner && on.is_empty() {
            block.select().from.append(&mut right.select().from);
            return Ok(block);
        }
        on.extend(on.is_empty().then(|| boolean(true)));
        let crossed = |side: &mut Block| {
            let inputs = std::mem::take(&mut side.select().from).into_iter();
            inputs
                .reduce(|left, right| build::join(tree::JoinKind::Inner, left, right, Vec::new()))
                .expect("a side has a FROM")
        };
        let kind = match kind {
            JoinKind::Inner => tree::JoinKind::Inner,
            JoinKind::Left => tree::JoinKind::Left,
            JoinKind::Full => tree::JoinKind::Full,
        };
        let joined = build::join(kind, crossed(&mut block), crossed(&mut right), on);
        block.select().from.push(joined);
        Ok(block)
    }

    fn aggregate(&mut self, node: &Node, aggregate: &Aggregate) -> Result<Block> {
        let mut block = self.block_for(&aggregate.input, Stage::Where, &node.exprs())?;
        // PostgreSQL would compute an aggregate of only outer columns in the outer query.
        let outer = node
            .exprs()
            .into_iter()
            .flat_map(Expr::columns)
            .filter(|column| node.outer.contains(column));
        let outer: BTreeSet<_> = outer.collect();
        if !outer.is_empty() {
            for column in outer {
                block.scope.insert(column, self.expr(&column.expr())?);
                block.columns.push(column);
            }
            block = self.nested(Block {
                is_correlated: true,
                ..block
            });
        }
        let mut scope = Scope::new();
        for (column, value) in aggregate.keys.iter().chain(&aggregate.figures) {
            let written = self.within(&mut block, |this| this.expr(value))?;
            block.scope.insert(*column, written.clone());
            scope.insert(*column, written);
        }
        block.select().group = aggregate
            .sets
            .iter()
            .map(|set| set.iter().map(|key| scope[key].clone()).collect())
            .collect();
        Ok(Block {
            scope,
            stage: Stage::Closed,
            ..block
        })
    }

    fn limit(&mut self, node: &Node, limit: &Limit) -> Result<Block> {
        let mut block = self.block_for(&limit.input, Stage::Window, &node.exprs())?;
        // A subquery must be the very same in `DISTINCT ON` and in `ORDER BY`, its aliases too.
        let mut order = self.within(&mut block, |this| this.order(&limit.order))?;
        for key in &limit.distinct_on {
            let written = match limit.order.iter().position(|sort| sort.expr == *key) {
                Some(place) => order[place].expr.clone(),
                None => self.within(&mut block, |this| this.expr(key))?,
            };
            block.select().distinct_on.push(written);
        }
        block.query.order.append(&mut order);
        block.query.limit = limit
            .limit
            .as_ref()
            .map(|bound| self.expr(bound))
            .transpose()?;
        block.query.offset = limit
            .offset
            .as_ref()
            .map(|bound| self.expr(bound))
            .transpose()?;
        block.query.with_ties = limit.with_ties;
        Ok(Block {
            stage: Stage::Closed,
            ..block
        })
    }
}
