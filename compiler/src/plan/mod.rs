//! A query as a tree of relational operators, with an id and a type for each column.
//!
//! ```text
//! SELECT dept, sum(salary) FROM emp WHERE hired < :day GROUP BY 1 ORDER BY 2
//!
//! Limit      order by #5
//! Aggregate  keys #4 = #1, figures #5 = sum(#2)
//! Filter     #3 < :day
//! Scan emp   #1 = dept, #2 = salary, #3 = hired
//! ```
//!
//! A column's id is defined in exactly one place, and stays the same in every operator above it, up
//! to the next `Aggregate` or `Union`. Each use of a `WITH` step has a copy of its own.

pub mod build;
mod expansion;
mod expr;
mod types;

use std::collections::BTreeSet;
use std::rc::Rc;

use tallygate_spec::TableName;

pub use expansion::check_expansion;
pub use expr::{Call, Expr, Form, Intrinsic, Op, Over, Sort, Subquery};
pub use types::{Columns, Type};

use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnId(usize);

/// Names one operator of an author's query. The operators that guards add have none of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub usize);

pub struct Plan {
    pub root: Rel,
    /// Each is a bare column, at the place where the author selects it.
    pub outputs: Vec<Expr>,
    pub columns: Columns,
}

/// A relation: one operator with all that lies beneath it.
pub type Rel = Rc<Node>;

#[derive(Debug)]
pub struct Node {
    pub id: NodeId,
    pub span: Span,
    pub operator: Operator,
    /// The columns of its rows.
    pub columns: Vec<ColumnId>,
    /// The columns that it reads from the query around it. With any, it is *correlated*.
    pub outer: BTreeSet<ColumnId>,
}

/// Columns with the expressions that define them.
pub type Items = Vec<(ColumnId, Expr)>;

#[derive(Debug)]
pub enum Operator {
    /// A table that the policy lists.
    Scan {
        table: TableName,
        columns: Vec<(ColumnId, String)>,
    },
    /// One of the `tallygate.*` relations.
    Catalog {
        view: Vec<String>,
        columns: Vec<(ColumnId, String)>,
    },
    /// A `SELECT` with no `FROM` reads one row of no columns.
    Values {
        columns: Vec<ColumnId>,
        rows: Vec<Vec<Expr>>,
    },
    /// A function that returns rows, such as `generate_series` or `unnest`.
    Series {
        call: Expr,
        ordinality: bool,
        columns: Vec<ColumnId>,
    },
    /// A `WITH` step. Equal steps are written once.
    Step {
        name: String,
        materialized: Option<bool>,
        input: Rel,
    },
    Filter {
        input: Rel,
        terms: Vec<Expr>,
    },
    /// Adds columns to each row.
    Compute {
        input: Rel,
        items: Items,
    },
    /// Adds columns that are computed across rows.
    Window {
        input: Rel,
        items: Items,
    },
    /// The right side may read the left side's columns.
    Join {
        kind: JoinKind,
        left: Rel,
        right: Rel,
        on: Vec<Expr>,
    },
    Aggregate(Aggregate),
    /// `UNION ALL`. Each arm has one expression for each of `columns`.
    Union {
        columns: Vec<ColumnId>,
        arms: [(Rel, Vec<Expr>); 2],
    },
    Limit(Limit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    /// A right join becomes one of these, with its sides swapped.
    Left,
    Full,
}

#[derive(Clone, Debug)]
pub struct Aggregate {
    /// The same in every copy of a step.
    pub name: String,
    pub input: Rel,
    pub keys: Items,
    /// The grouping sets. A plain `GROUP BY` has one, and a total has one that is empty.
    pub sets: Vec<Vec<ColumnId>>,
    pub figures: Items,
}

/// An order, and whatever picks rows by it.
#[derive(Clone, Debug)]
pub struct Limit {
    pub input: Rel,
    pub order: Vec<Sort>,
    pub distinct_on: Vec<Expr>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub with_ties: bool,
}

/// How an operator defines one of its columns.
#[derive(Clone, Copy)]
pub enum Definition<'p> {
    /// The column of this name in a table.
    Stored(&'p str),
    /// A column of `VALUES`, of a function that returns rows, or of the catalog.
    Generated,
    Computed(&'p Expr),
    Window(&'p Expr),
    Key(&'p Expr),
    Figure(&'p Expr),
    /// A column of a union, with what each arm puts in it.
    Either([&'p Expr; 2]),
}

impl Node {
    pub fn new(operator: Operator) -> Self {
        let mut node = Self {
            id: NodeId::default(),
            span: Span::default(),
            operator,
            columns: Vec::new(),
            outer: BTreeSet::new(),
        };
        let below = node.inputs().into_iter().flat_map(|input| &input.columns);
        let below: Vec<_> = below.copied().collect();
        let own = node.definitions().into_iter().map(|(column, _)| column);
        let own: Vec<_> = own.collect();
        let mut outer: BTreeSet<_> = node.exprs().into_iter().flat_map(Expr::columns).collect();
        outer.extend(node.inputs().into_iter().flat_map(|input| &input.outer));
        below
            .iter()
            .chain(&own)
            .for_each(|column| _ = outer.remove(column));
        node.outer = outer;
        node.columns = match node.operator {
            Operator::Aggregate(_) | Operator::Union { .. } => own,
            _ => [below, own].concat(),
        };
        node
    }

    pub fn inputs(&self) -> Vec<&Rel> {
        match &self.operator {
            Operator::Scan { .. }
            | Operator::Catalog { .. }
            | Operator::Values { .. }
            | Operator::Series { .. } => Vec::new(),
            Operator::Step { input, .. }
            | Operator::Filter { input, .. }
            | Operator::Compute { input, .. }
            | Operator::Window { input, .. }
            | Operator::Aggregate(Aggregate { input, .. })
            | Operator::Limit(Limit { input, .. }) => vec![input],
            Operator::Join { left, right, .. } => vec![left, right],
            Operator::Union { arms, .. } => arms.iter().map(|(arm, _)| arm).collect(),
        }
    }

    /// Every expression that the operator itself holds.
    pub fn exprs(&self) -> Vec<&Expr> {
        let defined = self.definitions().into_iter();
        let defined = defined.flat_map(|(column, _)| self.parts_of(column));
        match &self.operator {
            Operator::Series { call, .. } => vec![call],
            _ => self.conditions().into_iter().chain(defined).collect(),
        }
    }

    /// The expressions that decide which rows it has, and their order.
    pub fn conditions(&self) -> Vec<&Expr> {
        match &self.operator {
            Operator::Filter { terms, .. } | Operator::Join { on: terms, .. } => {
                terms.iter().collect()
            }
            Operator::Series { call, .. } => call.args.iter().collect(),
            Operator::Limit(limit) => (limit.order.iter().map(|sort| &sort.expr))
                .chain(&limit.distinct_on)
                .chain(&limit.limit)
                .chain(&limit.offset)
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The columns that first appear here.
    pub fn definitions(&self) -> Vec<(ColumnId, Definition<'_>)> {
        fn each<'p>(
            items: &'p Items,
            definition: fn(&'p Expr) -> Definition<'p>,
        ) -> Vec<(ColumnId, Definition<'p>)> {
            items
                .iter()
                .map(|(column, expr)| (*column, definition(expr)))
                .collect()
        }
        let generated = |column: &ColumnId| (*column, Definition::Generated);
        match &self.operator {
            Operator::Scan { columns, .. } => (columns.iter())
                .map(|(column, name)| (*column, Definition::Stored(name)))
                .collect(),
            Operator::Catalog { columns, .. } => columns
                .iter()
                .map(|(column, _)| generated(column))
                .collect(),
            Operator::Values { columns, .. } | Operator::Series { columns, .. } => {
                columns.iter().map(generated).collect()
            }
            Operator::Compute { items, .. } => each(items, Definition::Computed),
            Operator::Window { items, .. } => each(items, Definition::Window),
            Operator::Aggregate(Aggregate { keys, figures, .. }) => [
                each(keys, Definition::Key),
                each(figures, Definition::Figure),
            ]
            .concat(),
            Operator::Union {
                columns,
                arms: [(_, left), (_, right)],
            } => (columns.iter().zip(left.iter().zip(right)))
                .map(|(column, (left, right))| (*column, Definition::Either([left, right])))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The expressions that one of its own columns is made from.
    pub fn parts_of(&self, column: ColumnId) -> Vec<&Expr> {
        let place = |columns: &[ColumnId]| {
            columns
                .iter()
                .position(|own| *own == column)
                .expect("its own column")
        };
        let lists = match &self.operator {
            Operator::Values { columns, rows } => {
                return rows.iter().map(|row| &row[place(columns)]).collect();
            }
            Operator::Union { columns, arms } => {
                return arms.iter().map(|(_, row)| &row[place(columns)]).collect();
            }
            Operator::Series { call, .. } => return vec![call],
            Operator::Compute { items, .. } | Operator::Window { items, .. } => vec![items],
            Operator::Aggregate(Aggregate { keys, figures, .. }) => vec![keys, figures],
            _ => Vec::new(),
        };
        let items = lists.into_iter().flatten();
        items
            .filter(|(own, _)| *own == column)
            .map(|(_, expr)| expr)
            .collect()
    }

    /// What it reads from the query around it.
    pub fn outer_values(&self) -> Vec<Expr> {
        let value = |column: &ColumnId| column.expr().at(self.span);
        self.outer.iter().map(value).collect()
    }

    /// The subqueries in its own expressions.
    pub fn subqueries(&self) -> Vec<&Rel> {
        let parts = self.exprs().into_iter().flat_map(Expr::parts);
        parts
            .filter_map(|part| Some(&part.subquery()?.rel))
            .collect()
    }

    /// This operator and all beneath it, subqueries too. Each comes after all that it reads.
    pub fn nodes(&self) -> Vec<&Node> {
        fn collect<'p>(node: &'p Node, all: &mut Vec<&'p Node>) {
            let below = node.inputs().into_iter().chain(node.subqueries());
            below.for_each(|rel| collect(rel, all));
            all.push(node);
        }
        let mut all = Vec::new();
        collect(self, &mut all);
        all
    }

    pub fn aggregate(&self) -> Option<&Aggregate> {
        match &self.operator {
            Operator::Aggregate(aggregate) => Some(aggregate),
            _ => None,
        }
    }
}

impl Aggregate {
    /// Whether it makes one group of all its rows.
    pub fn is_total(&self) -> bool {
        matches!(&self.sets[..], [only] if only.is_empty())
    }

    /// The keys that every grouping set has.
    pub fn shared_keys(&self) -> impl Iterator<Item = &(ColumnId, Expr)> {
        let is_shared = |key: &ColumnId| self.sets.iter().all(|set| set.contains(key));
        self.keys.iter().filter(move |(key, _)| is_shared(key))
    }
}

impl Limit {
    /// Whether it keeps only some rows. Otherwise it is a plain `ORDER BY`.
    pub fn picks(&self) -> bool {
        self.limit.is_some() || self.offset.is_some() || !self.distinct_on.is_empty()
    }
}

/// Each item once, in the order of its first appearance.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
