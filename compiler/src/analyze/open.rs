//! For which keys it is no secret that a group exists, or that it is empty.
//!
//! ```sql
//! FROM depts d LEFT JOIN emp ON dept = d.name GROUP BY d.name                     -- open: public
//! FROM generate_series(…) m LEFT JOIN emp ON hired >= m AND … GROUP BY m          -- open: a dimension
//! FROM generate_series(1, 99) bin LEFT JOIN emp ON salary / 1000 = bin GROUP BY bin  -- not open
//! ```

use std::collections::BTreeSet;

use super::exposure::Exposure;
use super::{Analysis, dates};
use crate::plan::{ColumnId, Definition, Expr, JoinKind, Node, Operator};

impl Analysis<'_> {
    /// Whether it is a dimension, comes from a stored public table, or is matched with one.
    pub fn is_open(&self, key: &Expr) -> bool {
        let copies = self.lineage.of(key).copies;
        let is_shared = |column: &ColumnId| {
            self.matches.shared.contains(column)
                && !self.parameters.met.contains(column)
                && !self.meets_a_list(*column)
        };
        let is_public = |column: &ColumnId| self.exposure.of(&self.index, &column.expr()).is_open();
        let is_matched = copies.iter().any(is_shared)
            && copies
                .iter()
                .all(|column| is_shared(column) || is_public(column));
        (is_matched || self.exposure.of(&self.index, key).is_open()) && !self.bins_a_secret(key)
    }

    /// Whether a generated list could ask which values it has, beyond those of a public table.
    fn meets_a_list(&self, column: ColumnId) -> bool {
        let is_generated =
            |read: &ColumnId| matches!(self.index.definition(*read), Definition::Generated);
        self.matches.meetings.iter().any(|met| {
            self.lineage.of(&met.this).carries.contains(&column)
                && self.provenance.reads(&met.other).iter().any(is_generated)
        })
    }

    /// Whether it is a dimension or public in every one of `rows`, and not only where a match is found.
    pub fn is_dimension_or_public(&self, key: &Expr, rows: &Node) -> bool {
        let is_open = |value: &Expr| {
            self.exposure.of(&self.index, value).is_open() && !self.bins_a_secret(value)
        };
        let mut terms = self
            .row_by_row(rows)
            .into_iter()
            .flat_map(|node| match &node.operator {
                Operator::Filter { terms, .. }
                | Operator::Join {
                    kind: JoinKind::Inner,
                    on: terms,
                    ..
                } => &terms[..],
                _ => &[],
            });
        is_open(key)
            || terms.any(|term| {
                term.equated()
                    .into_iter()
                    .any(|(own, other)| own == key && is_open(other))
            })
    }

    /// Whether it reads a generated list that is set against a private value that is no dimension.
    /// Which of that list's values find a match then tells which values occur.
    pub fn bins_a_secret(&self, value: &Expr) -> bool {
        let Self { index, .. } = self;
        let generated = self
            .provenance
            .reads(value)
            .into_iter()
            .filter(|column| matches!(index.definition(*column), Definition::Generated));
        let lists: BTreeSet<_> = generated.map(|column| index.home(column).id).collect();
        if lists.is_empty() {
            return false;
        }
        let mut meetings = self
            .matches
            .meetings
            .iter()
            .filter(|met| self.entities.meets_private_rows(index.node(met.node)));
        meetings.any(|met| {
            let mut listed = self
                .lineage
                .of(&met.this)
                .carries
                .into_iter()
                .filter(|column| lists.contains(&index.home(*column).id));
            listed.any(|column| match self.exposure.of(index, &met.other) {
                Exposure::Dated { grain, .. } => dates::series(index, &column.expr())
                    .is_none_or(|(_, step)| !dates::is_whole_step(index, step, grain)),
                exposure => !exposure.is_open(),
            })
        })
    }
}
