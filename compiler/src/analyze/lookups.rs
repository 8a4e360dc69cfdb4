//! Finds where private rows look other entities up without joining them.
//!
//! ```sql
//! SELECT manager_id, count(*) FROM emp WHERE manager_id IN (SELECT id FROM emp WHERE sick) GROUP BY 1
//! ```
//!
//! Each group has many employees, and yet tells of one manager. So `manager_id` is a *lookup*, and a
//! group needs k different values of it, as it would need k managers in a join. That holds for
//! `EXISTS`, `NOT IN` and an outer join too, where finding nobody tells just as much.

use super::entities::{Entities, Rows, Unit};
use super::index::Index;
use super::lineage::Lineage;
use super::matches::{How, Matches, Meeting};
use crate::plan::{ColumnId, Expr, Node, Operator, distinct};

pub(super) struct Search<'a> {
    pub index: &'a Index<'a>,
    pub lineage: &'a Lineage,
    pub matches: &'a Matches,
    pub entities: &'a Entities,
    /// The rows that the operator's expressions see.
    pub rows: &'a Rows,
}

impl Search<'_> {
    pub fn lookups(&self, node: &Node) -> Vec<Expr> {
        if !self.rows.is_private() {
            return Vec::new();
        }
        let mut inside = node.subqueries();
        if let Operator::Join { right, .. } = &node.operator {
            inside.extend(Some(right).filter(|right| !right.outer.is_empty()));
        }
        let places: Vec<_> = inside
            .into_iter()
            .flat_map(|rel| rel.nodes())
            .chain([node])
            .map(|node| node.id)
            .collect();
        let at_hand: Vec<_> = node
            .inputs()
            .into_iter()
            .flat_map(|input| &input.columns)
            .collect();
        let is_at_hand = |value: &Expr| {
            let columns = value.columns();
            !columns.is_empty() && columns.iter().all(|column| at_hand.contains(&column))
        };
        let meetings = self
            .matches
            .meetings
            .iter()
            .filter(|met| places.contains(&met.node) && met.how != How::Stacking);
        distinct(
            meetings
                .filter(|met| is_at_hand(&met.this) && self.looks_up(met))
                .map(|met| met.this.clone()),
        )
    }

    fn looks_up(&self, met: &Meeting) -> bool {
        let Self { index, matches, .. } = self;
        let this = self.lineage.of(&met.this).carries;
        // The rows' own k entities already differ in a key of theirs.
        let is_own_key = self
            .entities
            .keys(&met.this)
            .iter()
            .any(|key| key.is_whole() && self.rows.has(key.source));
        if is_own_key || this.iter().any(|column| self.is_foreign(*column)) {
            return false;
        }
        // Many share a dimension, a public value, and a value that the group's own entities have too.
        let may_single_out = |column: ColumnId| {
            let is_dimension = index
                .stored(column)
                .is_some_and(|(_, ruled)| ruled.rules.dimension.is_some());
            let is_own_column = this
                .iter()
                .any(|own| index.full_name(*own) == index.full_name(column));
            !is_dimension && !is_own_column && !matches.shared.contains(&column)
        };
        self.lineage
            .of(&met.other)
            .carries
            .into_iter()
            .any(|column| {
                let names_entity = matches.names_entity(index, column);
                let may_be_unmatched = self
                    .rows
                    .optional
                    .contains(&Unit::Source(index.home(column).id));
                match self.is_foreign(column) {
                    true => {
                        names_entity
                            || (met.how == How::Equality
                                && (matches.references.contains(&column) || may_single_out(column)))
                    }
                    false => names_entity && may_be_unmatched && met.how != How::Computation,
                }
            })
    }

    /// Whether it is a column of private rows whose entities are not counted among these rows.
    fn is_foreign(&self, column: ColumnId) -> bool {
        let source = self.index.home(column).id;
        self.matches.is_private(self.index, source) && !self.rows.has(self.entities.anchor(source))
    }
}
