//! Drops the columns, joins and steps that nothing reads.
//!
//! The checker carries out of each subquery whatever a guard might need. What is left after this is
//! what a reviewer reads, and what the gateway's role must be allowed to read.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::syntax::tree::build::{item, number};
use crate::syntax::tree::{Body, Cte, Expr, Input, Query, Relation};

/// The columns that are read under each alias.
type Used = HashMap<String, HashSet<String>>;

/// `spare` are the aliases of outer joins that change no row. False if the steps depend on each
/// other in a circle.
pub fn prune(query: &mut Query, spare: &BTreeSet<String>) -> bool {
    loop {
        if !order_steps(query) {
            return false;
        }
        let mut used = Used::new();
        let mut only_joined = Vec::new();
        query.visit_queries(&mut |inner| {
            inner
                .select()
                .into_iter()
                .flat_map(|select| &select.from)
                .for_each(|input| spare_keys(input, spare, &mut only_joined));
        });
        let mut needed = HashSet::new();
        query.visit(&mut |expr| {
            if let Some((alias, name)) = expr.column() {
                used.entry(alias.to_owned())
                    .or_default()
                    .insert(name.to_owned());
                needed.extend(
                    (!only_joined.contains(&std::ptr::from_ref(expr))).then(|| alias.to_owned()),
                );
            }
        });
        let unneeded = spare
            .iter()
            .filter(|alias| !needed.contains(*alias))
            .cloned()
            .collect();
        let mut of_steps = Used::new();
        for leaf in query.all_leaves() {
            if let Some(step) = step_name(&leaf.relation) {
                of_steps
                    .entry(step.to_owned())
                    .or_default()
                    .extend(used.get(&leaf.alias).into_iter().flatten().cloned());
            }
        }
        let mut changed = false;
        for cte in query.with.iter_mut().filter(|cte| cte.columns.is_empty()) {
            changed |= narrow(&mut cte.query, of_steps.get(&cte.name));
        }
        query.rewrite_queries(&mut |inner| {
            for input in inner
                .select_mut()
                .into_iter()
                .flat_map(|select| &mut select.from)
            {
                changed |= prune_input(input, &used, &unneeded);
            }
        });
        if !changed {
            return true;
        }
    }
}

/// Finds the columns by which spare inputs are joined, which are no reason to keep them.
fn spare_keys(input: &Input, spare: &BTreeSet<String>, found: &mut Vec<*const Expr>) {
    if let Input::Join(join) = input {
        if matches!(&join.right, Input::Leaf(leaf) if spare.contains(&leaf.alias)) {
            found.push(&join.on[0].args[0]);
        }
        spare_keys(&join.left, spare, found);
        spare_keys(&join.right, spare, found);
    }
}

fn step_name(relation: &Relation) -> Option<&str> {
    match relation {
        Relation::Named(parts) if parts.len() == 1 => Some(&parts[0]),
        _ => None,
    }
}

/// Keeps the steps that are read, each after those that it reads.
fn order_steps(query: &mut Query) -> bool {
    fn visit(query: &Query, waiting: &mut HashMap<String, Cte>, ordered: &mut Vec<Cte>) -> bool {
        query
            .all_leaves()
            .iter()
            .filter_map(|leaf| step_name(&leaf.relation))
            .all(|name| match waiting.remove(name) {
                Some(cte) => {
                    let sound = visit(&cte.query, waiting, ordered);
                    ordered.push(cte);
                    sound
                }
                None => ordered.iter().any(|cte| cte.name == name),
            })
    }
    let mut waiting = std::mem::take(&mut query.with)
        .into_iter()
        .map(|cte| (cte.name.clone(), cte))
        .collect();
    let mut ordered = Vec::new();
    let sound = visit(query, &mut waiting, &mut ordered);
    query.with = ordered;
    sound
}

fn prune_input(input: &mut Input, used: &Used, unneeded: &BTreeSet<String>) -> bool {
    match input {
        Input::Leaf(leaf) => match &mut leaf.relation {
            Relation::Derived { query, .. } => narrow(query, used.get(&leaf.alias)),
            _ => false,
        },
        Input::Join(join) => {
            if let Input::Leaf(leaf) = &join.right
                && unneeded.contains(&leaf.alias)
            {
                *input = join.left.clone();
                return true;
            }
            prune_input(&mut join.left, used, unneeded)
                | prune_input(&mut join.right, used, unneeded)
        }
    }
}

fn narrow(query: &mut Query, used: Option<&HashSet<String>>) -> bool {
    let is_used = |name: &String| used.is_some_and(|used| used.contains(name));
    let keep: Vec<_> = query.column_names().iter().map(is_used).collect();
    retain(query, &keep)
}

fn retain(query: &mut Query, keep: &[bool]) -> bool {
    match &mut query.body {
        Body::Values(_) => false,
        Body::Set(set) => retain(&mut set.left, keep) | retain(&mut set.right, keep),
        Body::Select(select) => {
            let before = select.items.clone();
            let mut keep = keep.iter();
            select.items.retain(|_| keep.next() == Some(&true));
            if select.items.is_empty() {
                select.items.push(item(number(1), "unused"));
            }
            select.items != before
        }
    }
}
