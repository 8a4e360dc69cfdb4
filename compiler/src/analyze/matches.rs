//! Which columns a query sets against each other, and what that makes of the public ones.
//!
//! ```sql
//! FROM emp e
//! JOIN depts d ON d.name = e.dept                    -- `depts` is joined, and `e.dept` is shared
//! JOIN staff s ON s.id = e.id                        -- `staff` is a directory of entities
//! JOIN bands b ON e.salary BETWEEN b.low AND b.high  -- `bands` is linked, and not joined
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::index::Index;
use super::keys::{Key, keys_of, sources_named};
use super::lineage::{Lineage, Shown};
use crate::input::policy::Privacy;
use crate::plan::{ColumnId, Definition, Expr, Form, NodeId, Op};
use crate::syntax::functions::Function;
use crate::syntax::tree::SubqueryKind;

/// Two values that one expression brings together. Each pair is listed in both orders.
pub struct Meeting {
    pub node: NodeId,
    pub how: How,
    pub this: Expr,
    pub other: Expr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum How {
    /// `=`, `<>`, `IN` and their like.
    Equality,
    /// Any other comparison, with its operator as it reads from `this` to `other`.
    Comparison(&'static str),
    /// They are arguments of one operator or function.
    Computation,
    /// A union puts them in one column.
    Stacking,
}

/// A public table whose rows are matched with entities one by one.
#[derive(Clone)]
pub struct Directory {
    /// The column that is matched.
    pub column: ColumnId,
    keys: Vec<Key>,
}

#[derive(Default)]
pub struct Matches {
    pub meetings: Vec<Meeting>,
    pub directories: BTreeMap<NodeId, Directory>,
    /// The public relations that meet an entity or key column in any other way.
    pub naming_entities: BTreeSet<NodeId>,
    /// The private columns that are equated with a key, as `manager_id` is with `id`.
    pub references: BTreeSet<ColumnId>,
    /// The private relations, and those that a chain of equalities ties to one.
    pub joined: BTreeSet<NodeId>,
    /// The columns of stored public tables, and those that a chain of equalities ties to one.
    pub shared: BTreeSet<ColumnId>,
    /// The pairs of relations that meet at all.
    pub links: BTreeSet<(NodeId, NodeId)>,
}

impl Matches {
    pub fn new(index: &Index, lineage: &Lineage) -> Self {
        let meetings = meetings(index);
        let shown: Vec<_> = meetings
            .iter()
            .map(|met| (met.how, lineage.of(&met.this), lineage.of(&met.other)))
            .collect();
        let mut matches = Self {
            meetings,
            ..Self::default()
        };
        while matches.find_directory(index, &shown) {}
        matches.find_other_uses_of_keys(index, &shown);

        let homes = |columns: &BTreeSet<ColumnId>| -> Vec<_> {
            columns
                .iter()
                .map(|column| index.home(*column).id)
                .collect()
        };
        let (mut equal_relations, mut equal_columns) = (BTreeSet::new(), BTreeSet::new());
        for (how, this, other) in &shown {
            let relations = pairs(&homes(&this.carries), &homes(&other.carries));
            if how.equates() {
                equal_relations.extend(relations.iter().copied());
                equal_columns.extend(pairs(
                    &Vec::from_iter(this.copies.clone()),
                    &Vec::from_iter(other.copies.clone()),
                ));
            }
            matches.links.extend(relations);
        }
        let private = index
            .nodes
            .iter()
            .map(|node| node.id)
            .filter(|node| matches.is_private(index, *node));
        matches.joined = reached(private.collect(), &equal_relations);
        let is_public = |column: &ColumnId| {
            index.stored(*column).is_some()
                && matches.is_plainly_public(index, index.home(*column).id)
        };
        let public = index.columns().map(|(column, ..)| column).filter(is_public);
        matches.shared = reached(public.collect(), &equal_columns);
        matches
    }

    /// Whether this scans a private table or a directory.
    pub fn is_private(&self, index: &Index, node: NodeId) -> bool {
        let listed = index.listed(index.node(node));
        listed.is_some_and(|listed| listed.privacy != Privacy::Public)
            || self.directories.contains_key(&node)
    }

    fn is_plainly_public(&self, index: &Index, node: NodeId) -> bool {
        !self.is_private(index, node) && !self.naming_entities.contains(&node)
    }

    /// The keys that a stored column is a part of.
    pub fn keys(&self, index: &Index, column: ColumnId) -> Vec<Key> {
        let source = index.home(column).id;
        let Some((listed, ruled)) = index
            .stored(column)
            .filter(|_| self.is_private(index, source))
        else {
            return Vec::new();
        };
        let directory = self
            .directories
            .get(&source)
            .filter(|directory| directory.column == column);
        let matched = directory
            .into_iter()
            .flat_map(|directory| directory.keys.clone());
        matched.chain(keys_of(listed, ruled, source)).collect()
    }

    pub fn names_entity(&self, index: &Index, column: ColumnId) -> bool {
        self.keys(index, column).iter().any(Key::is_whole)
    }

    /// Finds one more stored public table with a column that is equated with a key.
    fn find_directory(&mut self, index: &Index, shown: &[(How, Shown, Shown)]) -> bool {
        for (_, this, other) in shown.iter().filter(|(how, ..)| how.equates()) {
            let is_public = |column: &&ColumnId| {
                index.stored(**column).is_some() && !self.is_private(index, index.home(**column).id)
            };
            let Some(&column) = this.copies.iter().find(is_public) else {
                continue;
            };
            let source = index.home(column).id;
            let keys = other
                .copies
                .iter()
                .flat_map(|key| self.keys(index, *key))
                .filter(Key::is_whole);
            let keys: Vec<_> = keys.map(|key| Key { source, ..key }).collect();
            if !keys.is_empty() {
                self.directories.insert(source, Directory { column, keys });
                return true;
            }
        }
        false
    }

    fn find_other_uses_of_keys(&mut self, index: &Index, shown: &[(How, Shown, Shown)]) {
        let mut keys_met: BTreeMap<NodeId, Vec<Key>> = BTreeMap::new();
        for (how, this, other) in shown {
            let keys: Vec<_> = other
                .carries
                .iter()
                .flat_map(|key| self.keys(index, *key))
                .collect();
            for &column in &this.carries {
                let home = index.home(column).id;
                // A second reading of a directory, matched with the first by any column, is as telling.
                let is_same_directory = |twin: &ColumnId| {
                    self.directories.contains_key(&index.home(*twin).id)
                        && index.full_name(*twin) == index.full_name(column)
                };
                if self.is_private(index, home) {
                    self.references.extend(
                        (how.equates() && keys.iter().any(Key::is_whole)).then_some(column),
                    );
                } else if other.carries.iter().any(is_same_directory) {
                    self.naming_entities.insert(home);
                } else {
                    keys_met
                        .entry(home)
                        .or_default()
                        .extend(keys.iter().cloned());
                }
            }
        }
        keys_met.retain(|_, keys| sources_named(keys).next().is_some());
        self.naming_entities.extend(keys_met.into_keys());
    }
}

impl How {
    pub fn equates(self) -> bool {
        matches!(self, Self::Equality | Self::Stacking)
    }
}

pub fn pairs<T: Copy>(left: &[T], right: &[T]) -> Vec<(T, T)> {
    left.iter()
        .flat_map(|a| right.iter().map(|b| (*a, *b)))
        .collect()
}

/// `found`, and all that `steps` lead to from there.
pub fn reached<'s, T: Copy + Ord + 's>(
    mut found: BTreeSet<T>,
    steps: impl IntoIterator<Item = &'s (T, T)>,
) -> BTreeSet<T> {
    let mut onward: BTreeMap<T, Vec<T>> = BTreeMap::new();
    steps
        .into_iter()
        .for_each(|(from, to)| onward.entry(*from).or_default().push(*to));
    let mut waiting: Vec<T> = found.iter().copied().collect();
    while let Some(next) = waiting.pop() {
        waiting.extend(
            onward
                .remove(&next)
                .into_iter()
                .flatten()
                .filter(|to| found.insert(*to)),
        );
    }
    found
}

fn meetings(index: &Index) -> Vec<Meeting> {
    let mut all = Vec::new();
    for node in &index.nodes {
        let computed = node
            .exprs()
            .into_iter()
            .flat_map(Expr::parts)
            .flat_map(pairs_in);
        let stacked =
            node.definitions()
                .into_iter()
                .filter_map(|(_, definition)| match definition {
                    Definition::Either([a, b]) => Some((How::Stacking, a.clone(), b.clone())),
                    _ => None,
                });
        for (how, a, b) in computed
            .chain(stacked)
            .filter(|(_, a, b)| !a.is_literal() && !b.is_literal())
        {
            let reversed = match how {
                How::Comparison(op) => How::Comparison(mirrored(op)),
                how => how,
            };
            all.push(Meeting {
                node: node.id,
                how,
                this: a.clone(),
                other: b.clone(),
            });
            all.push(Meeting {
                node: node.id,
                how: reversed,
                this: b,
                other: a,
            });
        }
    }
    all
}

/// The operator that says the same with its sides swapped, if it is one that orders.
pub fn mirrored(op: &'static str) -> &'static str {
    let mirrors = [("<", ">"), ("<=", ">="), (">", "<"), (">=", "<=")];
    mirrors
        .into_iter()
        .find(|(own, _)| *own == op)
        .map_or(op, |(_, mirror)| mirror)
}

/// The pairs of values that this very operator or function brings together.
pub fn pairs_in(expr: &Expr) -> Vec<(How, Expr, Expr)> {
    let by = |op: &'static str| match op {
        "=" | "<>" | "IS DISTINCT FROM" | "IS NOT DISTINCT FROM" => How::Equality,
        _ if expr.is_comparison() => How::Comparison(op),
        _ => How::Computation,
    };
    let spread = |side: &Expr| {
        if side.is(&Form::Row) {
            side.args.clone()
        } else {
            vec![side.clone()]
        }
    };
    let zipped = |how: How, a: Vec<Expr>, b: Vec<Expr>| -> Vec<_> {
        a.into_iter().zip(b).map(|(a, b)| (how, a, b)).collect()
    };
    let with_first = |how: How, other: &Expr| zipped(how, spread(&expr.args[0]), spread(other));
    let rest = expr.args.iter().skip(1).filter(|arg| !arg.is_literal());
    match &expr.op {
        Op::Form(Form::Infix(op) | Form::Quantified { op, .. }) => {
            with_first(by(op), &expr.args[1])
        }
        Op::Form(Form::Between) => [
            with_first(by(">="), &expr.args[1]),
            with_first(by("<="), &expr.args[2]),
        ]
        .concat(),
        Op::Form(Form::InList) => rest
            .flat_map(|item| with_first(How::Equality, item))
            .collect(),
        Op::Form(Form::Case { operand: true, .. }) => {
            let arms = expr.args[1..].chunks_exact(2);
            arms.flat_map(|arm| with_first(How::Equality, &arm[0]))
                .collect()
        }
        Op::Subquery(subquery) => match subquery.kind {
            SubqueryKind::Quantified { op, .. } => zipped(
                by(op),
                spread(&expr.args[0]),
                subquery
                    .columns
                    .iter()
                    .map(|column| column.expr())
                    .collect(),
            ),
            _ => Vec::new(),
        },
        Op::Call(call) if call.function == Function::NullIf => rest
            .flat_map(|other| with_first(How::Equality, other))
            .collect(),
        Op::Call(_) | Op::Form(Form::Subscript | Form::Slice { .. }) => {
            let args: Vec<_> = expr.args.iter().filter(|arg| !arg.is_literal()).collect();
            let later = |place: usize| args[place + 1..].iter().map(move |other| (place, *other));
            (0..args.len())
                .flat_map(later)
                .map(|(place, other)| (How::Computation, args[place].clone(), other.clone()))
                .collect()
        }
        _ => Vec::new(),
    }
}
