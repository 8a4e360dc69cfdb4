//! Refuses a query that would exhaust the database's memory while it is planned.
//!
//! PostgreSQL puts a step's expression in the place of each use of it. So with 200 steps like this
//! one, a short file becomes an expression with 2^200 parts.
//!
//! ```sql
//! s2 AS (SELECT x + x AS x FROM s1)
//! ```

use std::collections::{BTreeMap, HashSet};

use super::{ColumnId, Definition, Expr, Form, Node, Operator, Rel};
use crate::diagnostic::{Code, Refusal, Result};
use crate::source::Span;

/// Of all the expressions together, with those of the guards.
const MOST_PARTS: usize = 500_000;

#[derive(Default)]
struct Sizes {
    /// How many parts each column has once it is written out. Any other has one.
    columns: BTreeMap<ColumnId, usize>,
    total: usize,
    /// The guards read one relation in several places.
    seen: HashSet<*const Node>,
}

pub fn check_expansion<'p>(roots: impl IntoIterator<Item = &'p Rel>, at: Span) -> Result<()> {
    let mut sizes = Sizes::default();
    roots.into_iter().for_each(|root| sizes.add(root));
    if sizes.total <= MOST_PARTS {
        return Ok(());
    }
    let message = format!(
        "with each step's expressions written in place of their names, this query has more than {MOST_PARTS} parts"
    );
    Err(Refusal::new(Code::TooLarge, at, message).help(
        "PostgreSQL would run out of memory planning it. Write `AS MATERIALIZED` on some of the steps, which keeps them apart",
    ))
}

impl Sizes {
    fn add(&mut self, node: &Node) {
        if !self.seen.insert(node) {
            return;
        }
        let below = node.inputs().into_iter().chain(node.subqueries());
        below.for_each(|rel| self.add(rel));
        self.total = self.total.saturating_add(self.of_all(node.exprs()));
        for (column, definition) in node.definitions() {
            // A condition on a key or a union is handed down to the rows, and one on a figure is not.
            let is_handed_down = match definition {
                Definition::Computed(_) | Definition::Key(_) | Definition::Either(_) => true,
                Definition::Generated => {
                    matches!(&node.operator, Operator::Values { rows, .. } if rows.len() == 1)
                }
                _ => false,
            };
            if is_handed_down {
                self.columns
                    .insert(column, self.of_all(node.parts_of(column)));
            }
        }
        if let Operator::Step {
            materialized: Some(true),
            ..
        } = node.operator
        {
            node.columns
                .iter()
                .for_each(|column| _ = self.columns.remove(column));
        }
    }

    fn of_all(&self, exprs: Vec<&Expr>) -> usize {
        (exprs.into_iter().map(|expr| self.of(expr))).fold(0, usize::saturating_add)
    }

    fn of(&self, expr: &Expr) -> usize {
        if let Some(column) = expr.column() {
            return self.columns.get(&column).copied().unwrap_or(1);
        }
        // `x BETWEEN a AND b` and `x IN (a, b)` become two comparisons, each with its own `x`.
        let copies_of_first = match expr.form() {
            Some(Form::Between) => 2,
            // So does `(x, y) IN ((1, 1), (2, 1))`, once for each row.
            Some(Form::InList) if matches!(expr.args[0].form(), Some(Form::Row)) => {
                expr.args.len() - 1
            }
            Some(Form::InList) => {
                let varying = expr.args[1..]
                    .iter()
                    .filter(|item| !item.columns().is_empty());
                1 + varying.count()
            }
            _ => 1,
        };
        let mut parts = expr.children().into_iter().map(|part| self.of(part));
        let first = parts.next().unwrap_or(0).saturating_mul(copies_of_first);
        let inner = expr
            .subquery()
            .map_or(0, |own| self.of_correlated(&own.rel));
        parts.chain([inner, 1]).fold(first, usize::saturating_add)
    }

    /// A subquery such as `(SELECT x + x)` is copied with the outer values that it reads.
    fn of_correlated(&self, node: &Node) -> usize {
        if node.outer.is_empty() {
            return 0;
        }
        let below = node
            .inputs()
            .into_iter()
            .map(|input| self.of_correlated(input));
        below.fold(self.of_all(node.exprs()), usize::saturating_add)
    }
}
