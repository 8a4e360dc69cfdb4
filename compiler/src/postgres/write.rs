//! Operators to nested `SELECT`s and `WITH` steps.
//!
//! One `SELECT` takes as many operators as it can hold, in SQL's own order of clauses. It lists every
//! column that it has, and [`super::prune`] then drops those that nothing reads.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use crate::diagnostic::Result;
use crate::input::policy::Catalog;
use crate::plan::{Aggregate, ColumnId, Columns, Expr, JoinKind, Limit, Node, Operator, Rel};
use crate::resolve::introspection;
use crate::source::Span;
use crate::syntax::parse::{too_intricate, unsupported};
use crate::syntax::tree::build::{
    self, boolean, column, derived, item, leaf, named, number, union_all,
};
use crate::syntax::tree::{self, Body, Cte, Input, Leaf, Names, Query, Relation, Select};

/// The guards of a correlated subquery repeat it, so nested ones could make a statement of any size.
const MOST_OPERATORS: usize = 100_000;

/// How each column of a relation is written.
pub type Scope = BTreeMap<ColumnId, tree::Expr>;

pub struct Writer<'a> {
    pub columns: &'a Columns,
    catalog: &'a Catalog<'a>,
    /// Where the SQL begins in its file.
    at: Span,
    /// Each comes after those that it reads.
    pub steps: Vec<Cte>,
    step_names: Names,
    /// The name of each step that is written, by its operator and by its wanted name and SQL.
    by_operator: HashMap<*const Node, (String, Vec<String>)>,
    by_sql: HashMap<(String, Query), String>,
    /// The aliases of the step that is being written. Equal steps get equal ones.
    aliases: Names,
    pub draws_noise: bool,
    /// The columns of the queries around the one at hand, innermost last.
    pub scopes: Vec<Scope>,
    operators: usize,
}

/// A `SELECT` that is still being built, with no list yet.
pub struct Block {
    query: Query,
    columns: Vec<ColumnId>,
    scope: Scope,
    /// The columns that are expressions here. Reading one takes a further `SELECT`, so that it is
    /// neither written nor computed twice.
    computed: BTreeSet<ColumnId>,
    stage: Stage,
    is_correlated: bool,
}

/// The last clause that a block has.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    From,
    Where,
    Window,
    /// `GROUP BY` or `ORDER BY`, after which nothing is added.
    Closed,
}

impl Block {
    fn select(&mut self) -> &mut Select {
        self.query.select_mut().expect("a block is a SELECT")
    }
}

impl<'a> Writer<'a> {
    pub fn new(columns: &'a Columns, catalog: &'a Catalog<'a>, at: Span) -> Self {
        Self {
            columns,
            catalog,
            at,
            steps: Vec::new(),
            step_names: introspection::STEPS.into_iter().collect(),
            by_operator: HashMap::new(),
            by_sql: HashMap::new(),
            aliases: Names::default(),
            draws_noise: false,
            scopes: Vec::new(),
            operators: 0,
        }
    }

    /// Writes a step unless it is written already. Returns its name, and those of its columns.
    pub fn step(&mut self, rel: &Rel) -> Result<(String, Vec<String>)> {
        let Operator::Step {
            name,
            materialized,
            input,
        } = &rel.operator
        else {
            unreachable!("the caller has a step");
        };
        if let Some(known) = self.by_operator.get(&Rc::as_ptr(rel)) {
            return Ok(known.clone());
        }
        let around = (
            std::mem::take(&mut self.aliases),
            std::mem::take(&mut self.scopes),
            std::mem::take(&mut self.draws_noise),
        );
        let query = self.query(input, &input.columns);
        let draws_noise = self.draws_noise;
        (self.aliases, self.scopes, self.draws_noise) = around;

        let key = (name.clone(), query?);
        let columns = key.1.column_names();
        if !self.by_sql.contains_key(&key) {
            // The margins count on each approximate figure being drawn once.
            if draws_noise && self.by_sql.keys().any(|(own, _)| own == name) {
                return Err(unsupported(
                    self.at,
                    "a step with approximate figures that is used in two different ways",
                )
                .help("write the step twice, under two names"));
            }
            let own = self.step_names.fresh(name);
            self.steps
                .push(build::cte(&own, *materialized, key.1.clone()));
            self.by_sql.insert(key.clone(), own);
        }
        let written = (self.by_sql[&key].clone(), columns);
        self.by_operator.insert(Rc::as_ptr(rel), written.clone());
        Ok(written)
    }

    /// A query that selects these columns of `rel`.
    pub fn query(&mut self, rel: &Rel, columns: &[ColumnId]) -> Result<Query> {
        let block = self.block(rel)?;
        let values = columns
            .iter()
            .map(|column| block.scope[column].clone())
            .collect();
        Ok(self.listing(block, columns, values))
    }

    fn listing(&self, mut block: Block, columns: &[ColumnId], values: Vec<tree::Expr>) -> Query {
        block.select().items = values
            .into_iter()
            .zip(self.names_of(columns))
            .map(|(value, name)| item(value, &name))
            .collect();
        if columns.is_empty() {
            block.select().items.push(item(number(1), "unused"));
        }
        block.query
    }

    fn names_of(&self, columns: &[ColumnId]) -> Vec<String> {
        let mut names = Names::default();
        columns
            .iter()
            .map(|column| names.fresh(self.columns.name(*column)))
            .collect()
    }

    /// A block that reads one entry of `FROM`, whose columns have these `names`.
    fn reading(
        &mut self,
        node: &Node,
        hint: &str,
        names: Vec<String>,
        input: impl FnOnce(&str) -> Input,
    ) -> Block {
        let alias = self.aliases.fresh(hint);
        Block {
            query: build::select(Vec::new(), input(&alias)).into(),
            columns: node.columns.clone(),
            scope: node
                .columns
                .iter()
                .zip(names)
                .map(|(id, name)| (*id, column(&alias, &name)))
                .collect(),
            computed: BTreeSet::new(),
            stage: Stage::From,
            is_correlated: !node.outer.is_empty(),
        }
    }

    /// Puts the block into the `FROM` of a new one.
    fn nested(&mut self, block: Block) -> Block {
        let (columns, is_correlated) = (block.columns.clone(), block.is_correlated);
        let values = columns
            .iter()
            .map(|column| block.scope[column].clone())
            .collect();
        let (query, alias) = (
            self.listing(block, &columns, values),
            self.aliases.fresh("t"),
        );
        Block {
            scope: columns
                .iter()
                .zip(query.column_names())
                .map(|(id, name)| (*id, column(&alias, &name)))
                .collect(),
            query: build::select(Vec::new(), subquery(query, is_correlated, &alias)).into(),
            columns,
            computed: BTreeSet::new(),
            stage: Stage::From,
            is_correlated,
        }
    }

    /// The block of `input`, nested if it is past `latest` or computes a column that `exprs` read.
    fn block_for(&mut self, input: &Rel, latest: Stage, exprs: &[&Expr]) -> Result<Block> {
        let block = self.block(input)?;
        let reads_computed = !block.computed.is_empty()
            && exprs
                .iter()
                .any(|expr| !expr.columns().is_disjoint(&block.computed));
        Ok(if block.stage > latest || reads_computed {
            self.nested(block)
        } else {
            block
        })
    }

    /// Runs `write` with the block's columns in scope.
    fn within<T>(
        &mut self,
        block: &mut Block,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scopes.push(std::mem::take(&mut block.scope));
        let written = write(self);
        block.scope = self.scopes.pop().expect("pushed above");
        written
    }

    fn block(&mut self, rel: &Rel) -> Result<Block> {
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

fn subquery(query: Query, is_correlated: bool, alias: &str) -> Input {
    leaf(
        Relation::Derived {
            query: Box::new(query),
            lateral: is_correlated,
        },
        alias,
    )
}
