//! Operators to nested `SELECT`s and `WITH` steps.
//!
//! One `SELECT` takes as many operators as it can hold, in SQL's own order of clauses. It lists every
//! column that it has, and [`super::prune`] then drops those that nothing reads.

mod operators;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use crate::diagnostic::Result;
use crate::input::policy::Catalog;
use crate::plan::{ColumnId, Columns, Expr, Node, Operator, Rel};
use crate::resolve::introspection;
use crate::source::Span;
use crate::syntax::parse::unsupported;
use crate::syntax::tree::build::{self, column, item, leaf, number};
use crate::syntax::tree::{self, Cte, Input, Names, Query, Relation, Select};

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
