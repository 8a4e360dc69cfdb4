//! Everything that feeds each value, and so which figures are exact.
//!
//! ```sql
//! SELECT dept, count(*), sum(salary) FROM emp WHERE hired < :day GROUP BY 1
//! ```
//!
//! `dept` and `hired` feed the count, and `salary` feeds the sum as well. A figure is exact if the
//! policy's `exact` covers all of its feeds.

use std::collections::{BTreeMap, BTreeSet};

use super::entities::Entities;
use super::index::Index;
use crate::input::policy::{Exactness, Privacy};
use crate::plan::{ColumnId, Definition, Expr, Node, NodeId, Op, Type};
use crate::syntax::functions::Function;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feed {
    /// A stored column.
    Column(ColumnId),
    /// That the rows of this scan exist.
    Rows(NodeId),
    /// An approximate figure, or groups that a noisy count lets through. What fed those is hidden.
    Noise,
}

pub type Feeds = BTreeSet<Feed>;

#[derive(Default)]
pub struct Provenance {
    feeds: BTreeMap<ColumnId, Feeds>,
    /// What decides which rows each operator has.
    presence: BTreeMap<NodeId, Feeds>,
    /// For each aggregate across entities, the feeds that make its groups' presence approximate.
    approximate_presence: BTreeMap<NodeId, Feeds>,
    /// The same for each of their figures.
    approximate_figures: BTreeMap<ColumnId, Feeds>,
    /// The stored, generated and released columns that stand in each column's own expression.
    reads: BTreeMap<ColumnId, BTreeSet<ColumnId>>,
}

impl Feed {
    /// Whether the policy's `exact` leaves it out. An undecided table gets this far only by a waiver.
    pub fn is_confidential(self, index: &Index) -> bool {
        match self {
            Self::Column(column) => index.stored(column).is_some_and(|(listed, ruled)| {
                !ruled.rules.exact && listed.exactness != Exactness::Undecided
            }),
            Self::Rows(scan) => index
                .listed(index.node(scan))
                .is_some_and(|listed| listed.exactness == Exactness::Nothing),
            Self::Noise => false,
        }
    }

    /// The scan that it comes from.
    pub fn source(self, index: &Index) -> Option<NodeId> {
        match self {
            Self::Column(column) => Some(index.home(column).id),
            Self::Rows(scan) => Some(scan),
            Self::Noise => None,
        }
    }

    /// `table.column`, or the table alone if none of it is exact.
    pub fn name(self, index: &Index) -> Option<String> {
        let listed = index.listed(index.node(self.source(index)?))?;
        match self {
            Self::Column(column) if listed.exactness != Exactness::Nothing => {
                index.full_name(column)
            }
            _ => Some(listed.table.name.name.clone()),
        }
    }
}

/// Whether noise of a known size can hide one entity's part in this aggregate.
pub fn can_take_noise(figure: &Expr, index: &Index) -> bool {
    let is_number =
        |arg: &Expr| matches!(index.type_of(arg), ty if ty.is_number() || ty == Type::Unknown);
    match figure.function() {
        Function::Count => true,
        Function::Sum | Function::Avg => {
            figure.args.iter().all(is_number) && figure.call().is_some_and(|call| !call.distinct)
        }
        _ => false,
    }
}

impl Provenance {
    pub fn new(index: &Index, entities: &Entities) -> Self {
        let mut provenance = Self::default();
        for node in &index.nodes {
            let mut presence: Feeds = node
                .inputs()
                .into_iter()
                .flat_map(|input| provenance.presence[&input.id].clone())
                .collect();
            presence.extend(
                node.conditions()
                    .into_iter()
                    .flat_map(|condition| provenance.feeds(condition)),
            );
            if index
                .listed(node)
                .is_some_and(|listed| listed.privacy != Privacy::Public)
            {
                presence.insert(Feed::Rows(node.id));
            }
            let keys = node
                .aggregate()
                .into_iter()
                .flat_map(|aggregate| &aggregate.keys);
            presence.extend(keys.flat_map(|(_, key)| provenance.feeds(key)));
            for (column, definition) in node.definitions() {
                provenance.define(
                    node,
                    column,
                    definition,
                    &presence,
                    entities.is_across(node),
                );
            }
            if entities.is_across(node) {
                provenance.release(index, node, &mut presence);
            }
            if node
                .aggregate()
                .is_some_and(|aggregate| aggregate.is_total())
                && !entities.output(node).is_private()
            {
                presence.clear();
            }
            provenance.presence.insert(node.id, presence);
        }
        provenance
    }

    fn define(
        &mut self,
        node: &Node,
        column: ColumnId,
        definition: Definition,
        presence: &Feeds,
        is_released: bool,
    ) {
        let parts = node.parts_of(column);
        let mut feeds: Feeds = parts.iter().flat_map(|part| self.feeds(part)).collect();
        let mut reads: BTreeSet<_> = parts.iter().flat_map(|part| self.reads(part)).collect();
        match definition {
            Definition::Stored(_) => _ = feeds.insert(Feed::Column(column)),
            Definition::Figure(figure) if figure.function() == Function::Grouping => feeds.clear(),
            Definition::Figure(_) | Definition::Window(_) => feeds.extend(presence),
            _ => {}
        }
        if is_released || matches!(definition, Definition::Stored(_) | Definition::Generated) {
            reads.insert(column);
        }
        self.feeds.insert(column, feeds);
        self.reads.insert(column, reads);
    }

    /// Notes what is approximate in an aggregate across entities, and hides what fed it behind noise.
    fn release(&mut self, index: &Index, node: &Node, presence: &mut Feeds) {
        let inexact = |feeds: &Feeds| -> Feeds {
            feeds
                .iter()
                .copied()
                .filter(|feed| *feed == Feed::Noise || feed.is_confidential(index))
                .collect()
        };
        let hides_groups = inexact(presence);
        for (column, definition) in node.definitions() {
            let because = inexact(&self.feeds[&column]);
            match definition {
                Definition::Figure(figure) if !because.is_empty() => {
                    self.approximate_figures.insert(column, because);
                    if can_take_noise(figure, index) {
                        self.feeds.insert(column, [Feed::Noise].into());
                    }
                }
                Definition::Key(_) if !hides_groups.is_empty() => {
                    _ = self.feeds.insert(column, Feeds::new())
                }
                _ => {}
            }
        }
        if !hides_groups.is_empty() {
            self.approximate_presence.insert(node.id, hides_groups);
            *presence = [Feed::Noise].into();
        }
    }

    pub fn feeds(&self, expr: &Expr) -> Feeds {
        let mut feeds = Feeds::new();
        for part in expr.parts() {
            match &part.op {
                Op::Column(column) => feeds.extend(&self.feeds[column]),
                Op::Subquery(subquery) => {
                    feeds.extend(
                        subquery
                            .columns
                            .iter()
                            .flat_map(|column| &self.feeds[column]),
                    );
                    feeds.extend(&self.presence[&subquery.rel.id]);
                }
                _ => {}
            }
        }
        feeds
    }

    pub fn reads(&self, expr: &Expr) -> BTreeSet<ColumnId> {
        let selected = |part: &Expr| {
            part.subquery()
                .map(|subquery| subquery.columns.clone())
                .unwrap_or_default()
        };
        let columns = expr
            .parts()
            .into_iter()
            .flat_map(selected)
            .chain(expr.columns());
        columns
            .flat_map(|column| self.reads[&column].clone())
            .collect()
    }

    pub fn is_noisy(&self, expr: &Expr) -> bool {
        self.feeds(expr).contains(&Feed::Noise)
    }

    /// What makes the presence of this aggregate's groups approximate. None if it is exact.
    pub fn approximate_presence(&self, node: &Node) -> Option<&Feeds> {
        self.approximate_presence.get(&node.id)
    }

    /// What makes this figure approximate. None if it is exact.
    pub fn approximate_figure(&self, figure: ColumnId) -> Option<&Feeds> {
        self.approximate_figures.get(&figure)
    }
}
