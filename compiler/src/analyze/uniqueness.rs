//! What follows from knowing some of a row's columns: by unique keys and by equalities.
//!
//! In `orders o JOIN customers c ON c.id = o.customer_id`, one row of `orders` fixes `c.id`, and so
//! the row of `customers`, and so the joined row. The join therefore repeats no order.

use std::collections::BTreeSet;

use super::Analysis;
use super::entities::Role;
use super::keys::{Domain, has_one_row_each, is_unique};
use crate::input::policy::Privacy;
use crate::plan::{ColumnId, Definition, Expr, Form, JoinKind, Node, NodeId, Operator};
use crate::syntax::functions::Function;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    Column(ColumnId),
    /// Which row of this operator it is.
    Row(NodeId),
}

/// All that follows from some facts about a row of one relation.
pub struct Fixed {
    facts: BTreeSet<Fact>,
    relation: NodeId,
}

impl Fixed {
    /// Whether at most one row of the relation agrees with the facts.
    pub fn is_one_row(&self) -> bool {
        self.facts.contains(&Fact::Row(self.relation))
    }

    /// The same for a relation beneath it.
    pub fn fixes_row(&self, below: &Node) -> bool {
        self.facts.contains(&Fact::Row(below.id))
    }

    pub fn fixes(&self, value: &Expr) -> bool {
        value
            .columns()
            .into_iter()
            .all(|column| self.facts.contains(&Fact::Column(column)))
    }
}

/// If all the facts of the first list are known, so are those of the second.
type Inference = (Vec<Fact>, Vec<Fact>);

fn columns(columns: impl IntoIterator<Item = ColumnId>) -> Vec<Fact> {
    columns.into_iter().map(Fact::Column).collect()
}

impl Analysis<'_> {
    pub fn fixed(&self, relation: &Node, given: impl IntoIterator<Item = Fact>) -> Fixed {
        let given: BTreeSet<_> = given.into_iter().collect();
        let mut waiting: Vec<_> = self
            .row_by_row(relation)
            .into_iter()
            .flat_map(|node| self.inferences(node, &given))
            .collect();
        let mut facts = &given
            | &columns(relation.outer.iter().copied())
                .into_iter()
                .collect();
        loop {
            let before = waiting.len();
            waiting.retain(|(needs, gives)| {
                let applies = needs.iter().all(|fact| facts.contains(fact));
                facts.extend(gives.iter().filter(|_| applies));
                !applies
            });
            if waiting.len() == before {
                return Fixed {
                    facts,
                    relation: relation.id,
                };
            }
            // Facts spread up and down a chain of joins, so each pass goes the other way.
            waiting.reverse();
        }
    }

    /// What follows from knowing the entity that these sources have in common.
    pub fn fixed_by_entity(&self, relation: &Node, sources: &BTreeSet<NodeId>) -> Fixed {
        let Self {
            index, entities, ..
        } = self;
        let mut given = Vec::new();
        for node in self.row_by_row(relation) {
            let names_it = |column: &ColumnId| {
                entities
                    .keys(&column.expr())
                    .iter()
                    .any(|key| key.domain == Domain::Entity && sources.contains(&key.source))
            };
            given.extend(columns(
                node.definitions()
                    .into_iter()
                    .map(|(column, _)| column)
                    .filter(names_it),
            ));
            // All NULLs count as one entity, which a unique constraint lets have many rows.
            let is_only_row = index
                .listed(node)
                .is_some_and(|listed| match &listed.privacy {
                    Privacy::Entity(entity) => {
                        is_unique(listed, entity)
                            && listed
                                .table
                                .column(entity)
                                .is_some_and(|column| column.not_null)
                    }
                    _ => false,
                });
            given.extend((is_only_row && sources.contains(&node.id)).then_some(Fact::Row(node.id)));
        }
        self.fixed(relation, given)
    }

    /// What follows from knowing which private rows a joined row is made of.
    pub fn fixed_by_private_rows(&self, relation: &Node) -> Fixed {
        let is_private = |node: &&Node| {
            self.inputs_row_by_row(node).is_empty() && self.entities.output(node).is_private()
        };
        self.fixed(
            relation,
            self.row_by_row(relation)
                .into_iter()
                .filter(is_private)
                .map(|node| Fact::Row(node.id)),
        )
    }

    /// Whether one row of `scan` may stand in several rows of `relation`.
    pub fn repeats(&self, relation: &Node, scan: NodeId) -> bool {
        let holds_scan = |node: &Node| node.nodes().iter().any(|below| below.id == scan);
        let mut ends = self
            .row_by_row(relation)
            .into_iter()
            .filter(|node| self.inputs_row_by_row(node).is_empty());
        let Some(end) = ends.find(|end| holds_scan(end)) else {
            return true;
        };
        let repeats_within = end
            .inputs()
            .into_iter()
            .any(|input| holds_scan(input) && self.repeats(input, scan));
        repeats_within || !self.fixed(relation, [Fact::Row(end.id)]).is_one_row()
    }

    /// Whether each row of `other` matches at most one row of `side`. A shift such as
    /// `month + interval '1 year'` is taken to keep values apart.
    pub fn matches_once(&self, side: &Node, on: &[Expr]) -> bool {
        let is_own = |column: &ColumnId| side.columns.contains(column);
        let shifted = |value: &Expr| match (value.uncast().form(), &value.uncast().args[..]) {
            (Some(Form::Infix("+" | "-")), [column, shift]) if shift.columns().is_empty() => {
                column.uncast().column()
            }
            _ => value.uncast().column(),
        };
        let pairs = on
            .iter()
            .flat_map(Expr::equated)
            .filter(|(_, other)| !other.columns().iter().any(is_own));
        self.fixed(
            side,
            columns(pairs.filter_map(|(own, _)| shifted(own)).filter(is_own)),
        )
        .is_one_row()
    }

    /// Whether the scan's table has at most one row for each entity.
    pub fn has_one_row_each(&self, scan: NodeId) -> bool {
        let Some(listed) = self.index.listed(self.index.node(scan)) else {
            return false;
        };
        match self
            .matches
            .directories
            .get(&scan)
            .and_then(|directory| self.index.stored(directory.column))
        {
            Some((_, matched)) => is_unique(listed, &matched.column.name),
            None => has_one_row_each(listed, self.index.catalog),
        }
    }

    /// The operator and those beneath it, down to the first that merge or stack rows.
    pub fn row_by_row<'n>(&self, relation: &'n Node) -> Vec<&'n Node> {
        let mut all: Vec<_> = self
            .inputs_row_by_row(relation)
            .into_iter()
            .flat_map(|input| self.row_by_row(input))
            .collect();
        all.push(relation);
        all
    }

    fn inputs_row_by_row<'n>(&self, node: &'n Node) -> Vec<&'n Node> {
        match &node.operator {
            Operator::Aggregate(_) if self.entities.role(node) != Some(&Role::Partial) => {
                Vec::new()
            }
            Operator::Union { .. } => Vec::new(),
            _ => node.inputs().into_iter().map(|input| &**input).collect(),
        }
    }

    fn inferences(&self, node: &Node, given: &BTreeSet<Fact>) -> Vec<Inference> {
        let inputs: Vec<_> = self
            .inputs_row_by_row(node)
            .into_iter()
            .map(|input| Fact::Row(input.id))
            .collect();
        let own = node.definitions().into_iter().map(|(column, _)| column);
        let mut all = vec![(
            vec![Fact::Row(node.id)],
            [columns(own), inputs.clone()].concat(),
        )];
        let mut keys: Vec<Vec<Fact>> =
            Vec::from_iter(Some(inputs.clone()).filter(|inputs| !inputs.is_empty()));
        let outer = columns(node.outer.iter().copied());
        match &node.operator {
            Operator::Scan { columns: named, .. } => {
                let column = |name: &String| {
                    named
                        .iter()
                        .find(|(_, own)| own == name)
                        .map(|(column, _)| Fact::Column(*column))
                };
                let declared = self
                    .index
                    .listed(node)
                    .into_iter()
                    .flat_map(|listed| listed.table.keys());
                keys.extend(declared.filter_map(|key| key.iter().map(column).collect()));
            }
            Operator::Values { rows, .. } if rows.len() == 1 => keys.push(outer),
            Operator::Series {
                call, columns: own, ..
            } if call.function() == Function::GenerateSeries => {
                keys.push([outer, vec![Fact::Column(own[0])]].concat());
            }
            Operator::Aggregate(aggregate) if inputs.is_empty() && aggregate.sets.len() == 1 => {
                // `GROUP BY c.id, c.country` has one group for each `c.id`.
                let entity = aggregate.keys.iter().find(|(_, key)| {
                    self.entities
                        .keys(key)
                        .iter()
                        .any(|key| key.domain == Domain::Entity)
                });
                let fixed =
                    entity.map(|(_, key)| self.fixed(&aggregate.input, columns(key.column())));
                let follows = |key: &&(ColumnId, Expr)| {
                    Some(*key) != entity && fixed.as_ref().is_some_and(|fixed| fixed.fixes(&key.1))
                };
                keys.push(
                    [
                        outer,
                        columns(
                            aggregate
                                .keys
                                .iter()
                                .filter(|key| !follows(key))
                                .map(|(column, _)| *column),
                        ),
                    ]
                    .concat(),
                );
            }
            Operator::Limit(limit)
                if !limit.with_ties && limit.limit.as_ref().and_then(Expr::number) == Some(1.) =>
            {
                keys.push(outer)
            }
            Operator::Limit(limit) if !limit.distinct_on.is_empty() => {
                keys.push(
                    [
                        outer,
                        columns(limit.distinct_on.iter().flat_map(Expr::columns)),
                    ]
                    .concat(),
                );
            }
            Operator::Filter { terms, .. } | Operator::Join { on: terms, .. } => {
                for (value, other) in terms.iter().flat_map(Expr::equated) {
                    let column = value
                        .column()
                        .filter(|column| self.holds_for(node, *column, given));
                    all.extend(
                        column.map(|column| (columns(other.columns()), vec![Fact::Column(column)])),
                    );
                }
            }
            _ => {}
        }
        for (column, definition) in node.definitions() {
            if let (Definition::Computed(value) | Definition::Key(value), false) =
                (definition, inputs.is_empty())
            {
                all.push((columns(value.columns()), vec![Fact::Column(column)]));
            }
        }
        all.extend(keys.into_iter().map(|key| (key, vec![Fact::Row(node.id)])));
        all
    }

    /// Whether an equality of this operator fixes `column`. That of an outer join fixes the side that
    /// is always kept only in the rows that are known to have found a match.
    fn holds_for(&self, node: &Node, column: ColumnId, given: &BTreeSet<Fact>) -> bool {
        let is_given = |side: &Node| {
            let rows = self
                .row_by_row(side)
                .into_iter()
                .map(|node| Fact::Row(node.id));
            rows.chain(columns(side.columns.iter().copied()))
                .any(|fact| given.contains(&fact))
        };
        match &node.operator {
            Operator::Join {
                kind: JoinKind::Left,
                right,
                ..
            } => right.columns.contains(&column) || is_given(right),
            Operator::Join {
                kind: JoinKind::Full,
                left,
                right,
                ..
            } => is_given(if right.columns.contains(&column) {
                left
            } else {
                right
            }),
            _ => true,
        }
    }
}
