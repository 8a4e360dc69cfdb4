//! What each output column is for, as the query's shape shows it. Only charts ask.

use std::collections::HashMap;

use crate::syntax::tree::{Body, Expr, Op, Query, Relation};

const RANKS: [&str; 4] = ["row_number", "rank", "dense_rank", "ntile"];

/// A value that is made of several has the last of their purposes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    #[default]
    Plain,
    Key,
    Rank,
    Figure,
}

#[derive(Clone, Debug)]
pub struct Purposes {
    pub columns: Vec<Purpose>,
    /// A row in which a key is null may be the total of others.
    pub has_totals: bool,
}

impl Purposes {
    /// `query` is resolved.
    pub fn of(query: &Query) -> Self {
        let mut has_totals = false;
        query.visit_queries(&mut |inner| {
            has_totals |= inner.select().is_some_and(|select| select.group.len() > 1);
        });
        Self {
            columns: Known::default().query(query),
            has_totals,
        }
    }
}

#[derive(Default)]
struct Known<'a> {
    steps: HashMap<&'a str, Columns>,
    aliases: HashMap<&'a str, Columns>,
}

type Columns = HashMap<String, Purpose>;

impl<'a> Known<'a> {
    fn named(&mut self, query: &'a Query) -> Columns {
        let names = query.column_names().into_iter();
        names.zip(self.query(query)).collect()
    }

    fn query(&mut self, query: &'a Query) -> Vec<Purpose> {
        for step in &query.with {
            let columns = self.named(&step.query);
            self.steps.insert(&step.name, columns);
        }
        for leaf in query.leaves() {
            let columns = match &leaf.relation {
                Relation::Derived { query, .. } => Some(self.named(query)),
                Relation::Named(name) if name.len() == 1 => self.steps.get(&*name[0]).cloned(),
                _ => None,
            };
            (self.aliases).insert(&leaf.alias, columns.unwrap_or_default());
        }
        match &query.body {
            Body::Select(select) => (select.items.iter())
                .map(|item| self.expr(&item.expr, &select.group))
                .collect(),
            Body::Set(set) => {
                let sides = self
                    .query(&set.left)
                    .into_iter()
                    .zip(self.query(&set.right));
                sides.map(|(left, right)| left.max(right)).collect()
            }
            Body::Values(rows) => vec![Purpose::Plain; rows[0].len()],
        }
    }

    fn expr(&mut self, expr: &'a Expr, sets: &[Vec<Expr>]) -> Purpose {
        if sets.iter().any(|set| set.contains(expr)) {
            return Purpose::Key;
        }
        let own = match (&expr.op, expr.column()) {
            (_, Some((alias, name))) => self
                .aliases
                .get(alias)
                .and_then(|all| all.get(name).copied()),
            (Op::Subquery(_, query), _) => self.query(query).first().copied(),
            _ if RANKS.contains(&expr.function()) => Some(Purpose::Rank),
            _ if expr.aggregate().is_some() || expr.is_window() => Some(Purpose::Figure),
            _ => None,
        };
        let parts = expr.args.iter().map(|part| self.expr(part, sets));
        parts.chain(own).max().unwrap_or_default()
    }
}
