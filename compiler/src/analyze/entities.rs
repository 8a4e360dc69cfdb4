//! Whose rows each relation has, and so what each `GROUP BY` does to them.
//!
//! ```sql
//! SELECT customer_id, sum(total) FROM orders GROUP BY 1  -- per entity: still private rows
//! SELECT country, sum(total) FROM orders GROUP BY 1      -- across entities: groups to guard
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::index::Index;
use super::keys::{Key, sources_named};
use super::lineage::Lineage;
use super::lookups::Search;
use super::matches::{How, Matches, pairs_in, reached};
use crate::plan::{ColumnId, Definition, Expr, JoinKind, Node, NodeId, Operator};
use crate::syntax::functions::Function;
use crate::syntax::tree::SubqueryKind;

/// Something of which a group needs k different ones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    /// The entities, or the weights, of one scan of a private table or of a directory.
    Source(NodeId),
    /// The values by which this operator looks other entities up, with their place among its lookups.
    Lookup(NodeId, usize),
    /// Those of a unit whose own value is in this column, where that may be another than the row's.
    Behind(ColumnId, Box<Unit>),
}

impl Unit {
    /// The scan whose entities it counts. A lookup has none.
    pub fn source(&self) -> Option<NodeId> {
        match self {
            Self::Source(source) => Some(*source),
            Self::Behind(_, unit) => unit.source(),
            Self::Lookup(..) => None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Rows {
    /// Empty unless these are private rows.
    pub units: Vec<Unit>,
    /// Those that some rows take nothing from, as on the far side of an outer join.
    pub optional: BTreeSet<Unit>,
    /// The sources of which a step for each entity has merged many entities into one row.
    pub merged: BTreeSet<NodeId>,
    /// Rows that have one entity of the first source have that same one of the second.
    pub same: BTreeSet<(NodeId, NodeId)>,
    /// Sources that name their entities alike, though no row need have both, as in a union.
    pub alike: BTreeSet<(NodeId, NodeId)>,
    /// Every row takes something from a private row. Otherwise a group may have nobody in it.
    pub inhabited: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// It groups public or released rows.
    Regroup,
    /// Each group has one entity of these sources, so its rows are private rows again.
    PerEntity(BTreeSet<NodeId>),
    /// Its sums are only added up again, so its rows count as the private rows beneath them.
    Partial,
    AcrossEntities,
}

#[derive(Default)]
pub struct Entities {
    rows: BTreeMap<NodeId, Rows>,
    roles: BTreeMap<NodeId, Role>,
    keys: BTreeMap<ColumnId, Vec<Key>>,
    /// Each source in a subquery that has the entity of a source outside it, with that source.
    pub tied: BTreeMap<NodeId, NodeId>,
    pub lookups: BTreeMap<NodeId, Vec<Expr>>,
    before_release: BTreeSet<NodeId>,
}

impl Rows {
    pub fn is_private(&self) -> bool {
        !self.units.is_empty()
    }

    pub fn sources(&self) -> impl Iterator<Item = NodeId> {
        self.units.iter().filter_map(|unit| match unit {
            Unit::Source(source) => Some(*source),
            _ => None,
        })
    }

    pub fn has(&self, source: NodeId) -> bool {
        self.units.contains(&Unit::Source(source))
    }

    /// The sources outside these rows that a condition inside ties one of their own to.
    fn anchors(&self) -> impl Iterator<Item = NodeId> {
        self.same
            .iter()
            .map(|(from, _)| *from)
            .filter(|from| !self.has(*from))
    }

    /// `source`, and those that have the same entity wherever both are present.
    pub fn one_entity_with(&self, source: NodeId) -> BTreeSet<NodeId> {
        let both_ways = self
            .same
            .iter()
            .chain(&self.alike)
            .flat_map(|(a, b)| [(*a, *b), (*b, *a)]);
        reached([source].into(), &both_ways.collect::<Vec<_>>())
    }

    fn add(&mut self, other: &Self, is_optional: bool) {
        self.units.extend(other.units.iter().cloned());
        self.optional.extend(
            other
                .units
                .iter()
                .filter(|unit| is_optional || other.optional.contains(unit))
                .cloned(),
        );
        self.merged.extend(&other.merged);
        self.same.extend(&other.same);
        self.alike.extend(&other.alike);
    }
}

impl Entities {
    pub fn new(
        index: &Index,
        lineage: &Lineage,
        matches: &Matches,
        summed_again: &BTreeSet<NodeId>,
    ) -> Self {
        let mut entities = Self::default();
        for node in &index.nodes {
            let mut rows = entities.rows_read_by(node, index, matches);
            entities.tie_subqueries(node);
            let lookups = Search {
                index,
                lineage,
                matches,
                entities: &entities,
                rows: &rows,
            }
            .lookups(node);
            rows.units
                .extend((0..lookups.len()).map(|place| Unit::Lookup(node.id, place)));
            entities.lookups.insert(node.id, lookups);
            let role = node
                .aggregate()
                .map(|_| entities.role_of(node, &rows, summed_again));
            for (column, definition) in node.definitions() {
                let keys = match definition {
                    Definition::Stored(_) => matches.keys(index, column),
                    _ if role == Some(Role::AcrossEntities) => Vec::new(),
                    _ => entities.keys_defined(node, column, definition, &rows),
                };
                if let Definition::Either(_) = definition {
                    rows.alike.extend(same_domain(&keys, &keys));
                }
                entities.keys.insert(column, keys);
            }
            entities.rows.insert(node.id, rows);
            entities.roles.extend(role.map(|role| (node.id, role)));
        }
        for node in index.nodes.iter().rev() {
            let is_inside =
                entities.before_release.contains(&node.id) || entities.input(node).is_private();
            let below = node
                .inputs()
                .into_iter()
                .chain(node.subqueries())
                .filter(|_| is_inside);
            entities.before_release.extend(below.map(|rel| rel.id));
        }
        entities
    }

    /// The rows that an operator's expressions see. For an aggregate they are those that it groups.
    pub fn input(&self, node: &Node) -> &Rows {
        &self.rows[&node.id]
    }

    /// The rows that come out of an operator.
    pub fn output(&self, node: &Node) -> Rows {
        let mut rows = self.input(node).clone();
        match (self.role(node), node.aggregate()) {
            (Some(Role::AcrossEntities), _) => return Rows::default(),
            (Some(Role::PerEntity(fixed)), Some(aggregate)) => {
                rows.merged.extend(
                    self.input(node)
                        .sources()
                        .filter(|source| !fixed.contains(source)),
                );
                // A total comes out even of no rows.
                if aggregate.sets.iter().any(Vec::is_empty) {
                    rows.inhabited = false;
                    rows.optional.extend(rows.units.iter().cloned());
                }
            }
            _ => {}
        }
        rows
    }

    pub fn role(&self, node: &Node) -> Option<&Role> {
        self.roles.get(&node.id)
    }

    pub fn is_across(&self, node: &Node) -> bool {
        self.role(node) == Some(&Role::AcrossEntities)
    }

    /// Whether an aggregate across entities lies above it, so that its rows are not yet the result's.
    pub fn is_inner(&self, node: &Node) -> bool {
        self.before_release.contains(&node.id)
    }

    /// Whether its expressions meet private rows, or values on their way to such rows.
    pub fn is_before_release(&self, node: &Node) -> bool {
        self.is_inner(node) || self.input(node).is_private()
    }

    /// The same, or it has a subquery over private rows, as in `name NOT IN (SELECT dept FROM emp)`.
    pub fn meets_private_rows(&self, node: &Node) -> bool {
        self.is_before_release(node)
            || node
                .subqueries()
                .into_iter()
                .any(|rel| self.output(rel).is_private())
    }

    pub fn keys(&self, expr: &Expr) -> &[Key] {
        expr.column().map_or(&[], |column| &self.keys[&column])
    }

    /// The sources of `rows` that have one entity among the rows that agree on `values`.
    pub fn fixed_by<'e>(
        &self,
        rows: &Rows,
        values: impl IntoIterator<Item = &'e Expr>,
    ) -> BTreeSet<NodeId> {
        let keys: Vec<_> = values
            .into_iter()
            .flat_map(|value| self.keys_of(value, rows))
            .collect();
        let mut fixed = reached(
            sources_named(&keys).chain(rows.anchors()).collect(),
            &rows.same,
        );
        fixed.retain(|source| rows.has(*source));
        fixed
    }

    /// The source that a chain of ties leads to from a subquery's.
    pub fn anchor(&self, mut source: NodeId) -> NodeId {
        while let Some(outer) = self.tied.get(&source) {
            source = *outer;
        }
        source
    }

    fn rows_read_by(&self, node: &Node, index: &Index, matches: &Matches) -> Rows {
        let mut rows = Rows::default();
        let inputs: Vec<_> = node
            .inputs()
            .into_iter()
            .map(|input| self.output(input))
            .collect();
        let optional = match &node.operator {
            Operator::Join {
                kind: JoinKind::Left,
                ..
            } => [false, true],
            Operator::Join {
                kind: JoinKind::Full,
                ..
            }
            | Operator::Union { .. } => [true, true],
            _ => [false, false],
        };
        inputs
            .iter()
            .zip(optional)
            .for_each(|(input, optional)| rows.add(input, optional));
        rows.inhabited = match optional {
            [true, true] => inputs.iter().all(|input| input.inhabited),
            _ => inputs
                .iter()
                .zip(optional)
                .any(|(input, optional)| input.inhabited && !optional),
        };
        if matches.is_private(index, node.id) {
            rows.units.push(Unit::Source(node.id));
            rows.inhabited = true;
        }
        if let Operator::Filter { terms, .. } | Operator::Join { on: terms, .. } = &node.operator {
            // Where a left join finds no match, the right side's NULL says nothing of the left's entity.
            let holds =
                |(_, to): &(NodeId, NodeId)| optional != [false, true] || inputs[1].has(*to);
            for (a, b) in terms.iter().flat_map(Expr::equated) {
                let (a, b) = (self.keys_of(a, &rows), self.keys_of(b, &rows));
                rows.same.extend(same_domain(&a, &b).filter(holds));
            }
        }
        rows
    }

    /// `EXISTS (… WHERE o.customer_id = c.id)` and `c.id IN (SELECT customer_id …)` both read only
    /// the outer row's own entity.
    fn tie_subqueries(&mut self, node: &Node) {
        for part in node.exprs().into_iter().flat_map(Expr::parts) {
            let Some(subquery) = part.subquery() else {
                continue;
            };
            let mut rows = self.output(&subquery.rel);
            if let SubqueryKind::IN | SubqueryKind::NOT_IN = subquery.kind {
                for (_, outer, inner) in pairs_in(part)
                    .into_iter()
                    .filter(|(how, ..)| *how == How::Equality)
                {
                    rows.same
                        .extend(same_domain(self.keys(&outer), self.keys(&inner)));
                }
            }
            for anchor in rows.anchors() {
                let own = reached([anchor].into(), &rows.same)
                    .into_iter()
                    .filter(|source| rows.has(*source));
                self.tied.extend(own.map(|source| (source, anchor)));
            }
        }
    }

    fn role_of(&self, node: &Node, rows: &Rows, summed_again: &BTreeSet<NodeId>) -> Role {
        let keys = node
            .aggregate()
            .into_iter()
            .flat_map(|aggregate| aggregate.shared_keys());
        match self.fixed_by(rows, keys.map(|(_, key)| key)) {
            _ if !rows.is_private() => Role::Regroup,
            fixed if !fixed.is_empty() => Role::PerEntity(fixed),
            _ if summed_again.contains(&node.id) => Role::Partial,
            _ => Role::AcrossEntities,
        }
    }

    fn keys_defined(
        &self,
        node: &Node,
        column: ColumnId,
        definition: Definition,
        rows: &Rows,
    ) -> Vec<Key> {
        let is_shared = || {
            node.aggregate()
                .is_some_and(|aggregate| aggregate.shared_keys().any(|(key, _)| *key == column))
        };
        match definition {
            Definition::Computed(expr) => self.keys_of(expr, rows),
            Definition::Key(expr) if is_shared() => self.keys_of(expr, rows),
            Definition::Either(values) => {
                let whole = values.map(|value| -> Vec<_> {
                    self.keys(value)
                        .iter()
                        .filter(|key| key.is_whole())
                        .cloned()
                        .collect()
                });
                let mut arms = node.inputs().into_iter().zip(&whole);
                let in_every_arm =
                    arms.all(|(arm, keys)| !keys.is_empty() || !self.output(arm).is_private());
                if in_every_arm {
                    whole.concat()
                } else {
                    Vec::new()
                }
            }
            _ => Vec::new(),
        }
    }

    /// A `coalesce` of what a join equates, as after `FULL JOIN … USING (id)`, is a key too.
    fn keys_of(&self, expr: &Expr, rows: &Rows) -> Vec<Key> {
        if expr.function() != Function::Coalesce {
            return self.keys(expr).to_vec();
        }
        let whole = |arg: &Expr| -> Vec<_> {
            self.keys_of(arg, rows)
                .into_iter()
                .filter(Key::is_whole)
                .collect()
        };
        let each: Vec<_> = expr.args.iter().map(whole).collect();
        let equal = reached(each[0].iter().map(|key| key.source).collect(), &rows.same);
        let all_equal = each
            .iter()
            .all(|keys| keys.iter().any(|key| equal.contains(&key.source)));
        if all_equal { each.concat() } else { Vec::new() }
    }
}

/// The pairs of sources that have one entity if two values with these keys are equal.
pub(super) fn same_domain(a: &[Key], b: &[Key]) -> impl Iterator<Item = (NodeId, NodeId)> {
    let pairs = a.iter().flat_map(move |a| b.iter().map(move |b| (a, b)));
    pairs
        .filter(|(a, b)| a.is_whole() && a.domain == b.domain && a.source != b.source)
        .map(|(a, b)| (a.source, b.source))
}
