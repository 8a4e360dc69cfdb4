//! Gives every name its meaning, as PostgreSQL would, and leaves the query in one normal form:
//!
//! - every relation has an alias of its own, and every column is `alias.name`;
//! - every CTE stands in one list, before those that use it;
//! - a query is a plain `SELECT`, a `UNION ALL` of two queries, `VALUES`, or a *grouping*: a
//!   `SELECT` of nothing but its keys and bare aggregates. The last three stand alone in the
//!   `FROM` of a plain `SELECT`, whose `WHERE` is then the author's `HAVING`;
//! - `DISTINCT`, `UNION`, `INTERSECT` and `EXCEPT` are groupings, `USING` is `ON`, and functions
//!   that return rows stand in `FROM`.
//!
//! [`lower`] then makes a plan of that form.

mod anti_join;
mod expr;
mod grouping;
mod input;
pub mod introspection;
mod lower;
mod naming;
mod overloads;
mod scope;
mod select;
mod sets;

pub use lower::lower;
pub use overloads::refuse_overloads;

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Refusal, Result};
use crate::input::header::Header;
use crate::input::policy::Catalog;
use crate::source::Span;
use crate::syntax::parse::{too_intricate, unsupported};
use crate::syntax::tree::{Body, Cte, Names, Query};
use scope::Scope;

/// PostgreSQL's own limit on the columns of a `SELECT`.
const MOST_COLUMNS: usize = 1664;

const MOST_STEPS: usize = 200;

/// A query in normal form.
pub struct Resolved {
    pub query: Query,
    /// The output columns, as psql names them.
    pub labels: Vec<String>,
}

/// A query whose items have unique names, and the names that the author knows them by.
struct Table {
    query: Query,
    labels: Vec<String>,
    /// Where a `*` passed over a hidden column, which shifts positions and changes what is distinct.
    narrowed: Option<Span>,
}

/// A CTE that is in scope.
struct Visible {
    label: String,
    name: String,
    columns: Vec<(String, String)>,
    narrowed: Option<Span>,
}

struct Resolver<'a> {
    catalog: &'a Catalog<'a>,
    header: &'a Header,
    names: Names,
    ctes: Vec<Cte>,
    visible: Vec<Visible>,
    scopes: Vec<Scope>,
    used_params: BTreeSet<String>,
    /// How many expressions have been copied from an output to a key that names it.
    copied: usize,
}

pub fn resolve(query: Query, header: &Header, catalog: &Catalog) -> Result<Resolved> {
    let mut resolver = Resolver {
        catalog,
        header,
        names: introspection::STEPS.into_iter().collect(),
        ctes: Vec::new(),
        visible: Vec::new(),
        scopes: Vec::new(),
        used_params: BTreeSet::new(),
        copied: 0,
    };
    let Table {
        mut query, labels, ..
    } = resolver.query(query)?;
    query.with = resolver.ctes;
    anti_join::spell_as_not_exists(&mut query, catalog);
    header.all_used(&resolver.used_params)?;
    Ok(Resolved { query, labels })
}

impl Resolver<'_> {
    fn query(&mut self, mut query: Query) -> Result<Table> {
        let outer = self.visible.len();
        for cte in std::mem::take(&mut query.with) {
            self.cte(cte, outer)?;
        }
        let table = match query.body {
            Body::Select(_) => self.select(query),
            Body::Set(_) | Body::Values(_) => self.combination(query),
        };
        self.visible.truncate(outer);
        table
    }

    fn cte(&mut self, cte: Cte, siblings_from: usize) -> Result<()> {
        if self.visible[siblings_from..]
            .iter()
            .any(|other| other.label == cte.name)
        {
            return Err(Refusal::new(
                Code::Ambiguous,
                cte.span,
                format!("`{}` is defined twice", cte.name),
            )
            .help("rename one of them"));
        }
        if self.ctes.len() >= MOST_STEPS {
            return Err(too_intricate(cte.span));
        }
        let table = self.query(cte.query)?;
        if let Some(outer) = table.query.outer_columns().first() {
            return Err(
                unsupported(outer.span, "a `WITH` query that reads the query around it")
                    .help("make it a subquery in `FROM`"),
            );
        }
        let name = self.names.fresh(&cte.name);
        let mut columns = table.columns();
        scope::rename(
            columns.iter_mut().map(|(label, _)| label),
            &cte.columns,
            table.narrowed,
            cte.span,
        )?;
        self.visible.push(Visible {
            label: cte.name,
            name: name.clone(),
            columns,
            narrowed: table.narrowed,
        });
        self.ctes.push(Cte {
            name,
            columns: Vec::new(),
            query: table.query,
            materialized: cte.materialized,
            span: cte.span,
        });
        Ok(())
    }
}

impl Table {
    /// Each column's label and its name.
    fn columns(&self) -> Vec<(String, String)> {
        self.labels
            .iter()
            .cloned()
            .zip(self.query.column_names())
            .collect()
    }
}

impl Query {
    /// The names of the columns of a query in normal form.
    pub fn column_names(&self) -> Vec<String> {
        match &self.body {
            Body::Select(select) => select.items.iter().map(|item| item.name.clone()).collect(),
            Body::Set(set) => set.left.column_names(),
            Body::Values(rows) => (1..=rows[0].len())
                .map(|index| format!("column{index}"))
                .collect(),
        }
    }
}

fn star_is_narrowed(span: Span, matters: &str) -> Refusal {
    Refusal::new(
        Code::HiddenColumn,
        span,
        format!("this `*` takes in a hidden column, which matters to {matters}"),
    )
    .help("list the columns by name")
}
