//! Drops the columns and steps that nothing reads.
//!
//! What is left is what a reviewer reads, and what the gateway's role must be allowed to read.

use std::collections::{HashMap, HashSet};

use crate::syntax::tree::build::{item, number};
use crate::syntax::tree::{Body, Expr, Input, Op, Query, Relation};

/// The columns that are read, for each alias or for each step.
type Read = HashMap<String, HashSet<String>>;

/// Each of the query's steps must come after those that it reads.
pub fn prune(query: &mut Query) {
    let (mut of_steps, written) = (Read::new(), std::mem::take(&mut query.with));
    Pruner {
        of_aliases: Read::new(),
        of_steps: &mut of_steps,
    }
    .query(query);
    for mut step in written.into_iter().rev() {
        let Some(read) = of_steps.get(&step.name) else {
            continue;
        };
        keep(&mut step.query, Some(read));
        Pruner {
            of_aliases: Read::new(),
            of_steps: &mut of_steps,
        }
        .query(&mut step.query);
        query.with.insert(0, step);
    }
}

/// Goes through one step from the outside in. No two of its relations have the same alias.
struct Pruner<'a> {
    of_aliases: Read,
    of_steps: &'a mut Read,
}

impl Pruner<'_> {
    fn query(&mut self, query: &mut Query) {
        if let Body::Set(set) = &mut query.body {
            self.query(&mut set.left);
            return self.query(&mut set.right);
        }
        query
            .own_exprs_mut()
            .into_iter()
            .for_each(|expr| self.expr(expr));
        let Some(select) = query.select_mut() else {
            return;
        };
        // `GROUP BY ()` keeps a total at one row when none of its aggregates is read. Otherwise it
        // would only keep PostgreSQL from using its workers.
        if select.has_aggregate() && select.group == [Vec::new()] {
            select.group.clear();
        }
        // A lateral entry may read those before it.
        for leaf in select.from.iter_mut().flat_map(Input::leaves_mut).rev() {
            let read = self.of_aliases.get(&leaf.alias);
            match &mut leaf.relation {
                Relation::Derived { query, .. } => {
                    keep(query, read);
                    self.query(query);
                }
                Relation::Named(parts) if parts.len() == 1 => {
                    self.of_steps
                        .entry(parts[0].clone())
                        .or_default()
                        .extend(read.into_iter().flatten().cloned());
                }
                _ => {}
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let Some((alias, name)) = expr.column() {
            self.of_aliases
                .entry(alias.to_owned())
                .or_default()
                .insert(name.to_owned());
        }
        if let Op::Subquery(_, query) = &mut expr.op {
            self.query(query);
        }
        expr.children_mut()
            .into_iter()
            .for_each(|child| self.expr(child));
    }
}

fn keep(query: &mut Query, read: Option<&HashSet<String>>) {
    let is_read = |name: &String| read.is_some_and(|read| read.contains(name));
    keep_places(
        query,
        &query.column_names().iter().map(is_read).collect::<Vec<_>>(),
    );
}

fn keep_places(query: &mut Query, is_kept: &[bool]) {
    match &mut query.body {
        Body::Values(_) => {}
        Body::Set(set) => {
            keep_places(&mut set.left, is_kept);
            keep_places(&mut set.right, is_kept);
        }
        Body::Select(select) => {
            let mut is_kept = is_kept.iter();
            select.items.retain(|_| is_kept.next() == Some(&true));
            if select.items.is_empty() {
                select.items.push(item(number(1), "unused"));
            }
        }
    }
}
