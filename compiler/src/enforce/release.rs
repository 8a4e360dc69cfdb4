//! A release: private rows in, groups out, with a doubt for each group and each figure.
//!
//! | Step | Holds |
//! |---|---|
//! | `…_rows` | The author's `FROM` and `WHERE`, with each row's entity |
//! | `…_quick` | The groups, tested by a cheap lower bound |
//! | `…_groups` | The same with every test settled, and with noise where it is due |

use std::collections::BTreeMap;

use super::bounding::Bounded;
use super::noise::Noisy;
use super::regroup::Parts;
use super::threshold::{Grouping, Groups, same_group};
use super::{Doubt, Enforcer, Guarded, Tally, step};
use crate::analyze::entities::Unit;
use crate::plan::build::{any, boolean, compute, count_rows, filter, join, not, when};
use crate::plan::{Aggregate, ColumnId, Expr, Items, JoinKind, Node, Rel, distinct};
use crate::rules::Release;

/// The rows of a release, ready to be grouped.
#[derive(Clone)]
pub struct Prepared {
    pub grouping: Grouping,
    pub tallies: BTreeMap<Unit, Tally>,
    /// The author's keys, each with the doubt that a row brings from an inner release.
    pub keys: Vec<(ColumnId, Doubt)>,
    pub figures: Vec<(ColumnId, Expr, Doubt)>,
}

/// What later steps may need of a release.
#[derive(Clone)]
pub struct Released {
    pub rows: Prepared,
    /// Its groups, small ones included.
    pub groups: Rel,
    pub is_small: Expr,
    /// False for an empty group that is shown.
    pub has_somebody: Expr,
    pub true_keys: Vec<Expr>,
    /// The aggregates that each group has.
    pub aggregates: Items,
}

/// One figure of the groups.
pub struct Computed {
    pub column: ColumnId,
    pub value: Expr,
    pub doubt: Doubt,
    pub margin: Option<Expr>,
}

impl Enforcer<'_> {
    pub(super) fn release(
        &mut self,
        node: &Node,
        aggregate: &Aggregate,
        release: &Release,
    ) -> Guarded {
        let rows = self.prepare(node, aggregate, release);
        let (mut guarded, released) = self.guarded_groups(node, rows, release, None);
        self.released.insert(node.id, released);
        // Groups that are made for an outer row are unknown if what they read of that row is.
        let outer = self.doubt_in(&node.outer);
        for column in node.columns.iter().filter(|_| !outer.is_none()) {
            let extras = self.extras.entry(*column).or_default();
            (extras.doubt, extras.truth, extras.is_blanked) =
                (extras.doubt.or(&outer), None, false);
        }
        if !aggregate.is_total() && !self.analysis.entities.is_inner(node) {
            guarded.rel = filter(guarded.rel, [outer.is_clear()]);
            guarded.missing = outer;
        }
        guarded
    }

    fn prepare(&mut self, node: &Node, aggregate: &Aggregate, release: &Release) -> Prepared {
        let mut rows = self.input(node);
        let Parts { keys, mut figures } = self.parts(node, aggregate, &mut rows);
        figures.retain(|(column, ..)| release.figures.contains_key(column));
        // The tests repeat a figure's argument and filter, and should not repeat a subquery.
        for (_, figure, _) in &mut figures {
            let mut filter = figure.filter_or_true();
            if filter.has_subquery() {
                filter = self.name(&mut rows.rel, "counted", filter);
                *figure = figure.clone().only(filter.clone());
            }
            for value in figure
                .children_mut()
                .into_iter()
                .filter(|value| value.has_subquery())
            {
                *value = self.name(&mut rows.rel, "value", when(filter.clone(), value.clone()));
            }
        }
        let key_column = |(column, key, _): &(ColumnId, Expr, Doubt)| {
            let hint = self.columns.name(*column).to_owned();
            if key.column().is_some() {
                key.clone()
            } else {
                self.add_column(&mut rows.rel, &hint, key.clone())
            }
        };
        let key_columns = keys.iter().map(key_column).collect();
        let place = |key: &ColumnId| {
            keys.iter()
                .position(|(column, ..)| column == key)
                .expect("a set has only keys")
        };
        let sets: Vec<Vec<_>> = aggregate
            .sets
            .iter()
            .map(|set| set.iter().map(place).collect())
            .collect();
        let has_twin_sets =
            distinct(sets.iter().map(std::collections::BTreeSet::from_iter)).len() < sets.len();
        let is_hashable = aggregate
            .keys
            .iter()
            .all(|(_, key)| self.analysis.values.is_hashable(&self.analysis.index, key));
        let grouping = Grouping {
            name: aggregate.name.clone(),
            rows: step(&format!("{}_rows", aggregate.name), Some(false), rows.rel),
            keys: key_columns,
            sets,
            is_joinable: is_hashable && !has_twin_sets,
            parts: None,
        };
        Prepared {
            grouping,
            tallies: rows.tallies,
            keys: keys
                .into_iter()
                .map(|(column, _, doubt)| (column, doubt))
                .collect(),
            figures,
        }
    }

    /// `other_groups` is given for the small groups together: how many groups are reported beside them.
    pub(super) fn guarded_groups(
        &mut self,
        node: &Node,
        rows: Prepared,
        release: &Release,
        other_groups: Option<Expr>,
    ) -> (Guarded, Released) {
        let grouping = &rows.grouping;
        let mut groups = self.groups(grouping);
        let true_keys: Vec<_> = groups
            .keys
            .iter()
            .map(|(column, _)| column.expr())
            .collect();
        let bounded = release
            .noise
            .as_ref()
            .map(|noise| self.bounded(&rows, &mut groups, release, noise));
        let [is_small, has_somebody] = self.group_guard(
            &rows,
            &mut groups,
            release,
            bounded.as_ref(),
            other_groups.is_some(),
        );
        let mut figures: Vec<_> = rows
            .figures
            .iter()
            .filter_map(|figure| self.figure(&rows, &mut groups, release, figure))
            .collect();
        let mut of_others = self.few_others(&rows, &mut groups, release);
        let mut carried = |this: &mut Self, doubt: &Doubt| {
            doubt
                .clone()
                .in_any_row()
                .map(|bits| this.add_figure(&mut groups.figures, "withheld_by", bits))
        };
        let of_keys = carried(
            self,
            &Doubt::any(rows.keys.iter().map(|(_, doubt)| doubt.clone())),
        );
        let of_figures: BTreeMap<_, _> = rows
            .figures
            .iter()
            .map(|(column, _, doubt)| (*column, carried(self, doubt)))
            .collect();

        // The small groups together are made from the aggregates of each, which may take a few more.
        let is_copy =
            |(own, _): (&Node, _)| own.aggregate().is_some_and(|own| own.name == grouping.name);
        let is_combined_later = self.approved.combined().is_some_and(is_copy);
        if is_combined_later && !groups.figures.is_empty() {
            self.add_figure(&mut groups.figures, "row_count", count_rows());
            self.merged(&groups.figures.clone(), &mut groups.figures);
        }
        let aggregates = groups.figures.clone();
        let mut rel = self.all_groups(grouping, groups, bounded.as_ref());
        let value = |part: &Expr| {
            Some(
                figures
                    .iter()
                    .find(|figure| Some(figure.column) == part.column())?
                    .value
                    .clone(),
            )
        };
        rel = filter(
            rel,
            release
                .early_terms
                .iter()
                .map(|term| term.replace(&mut |part| value(part))),
        );
        let mut is_small = self.name(&mut rel, "too_small", is_small);
        let has_somebody = match self.analysis.entities.input(node).inhabited {
            true => boolean(true),
            false => self.name(&mut rel, "has_somebody", has_somebody),
        };
        if let Some((bounded, noise)) = bounded.as_ref().zip(release.noise.as_ref()) {
            if noise.hides_presence {
                let is_reported = self.passes_noisy_threshold(bounded.entities.clone());
                is_small = self.name(&mut rel, "too_small", any([is_small, not(is_reported)]));
            }
            let spread =
                self.groups_of_one_entity(&mut rel, noise, &is_small, other_groups.clone());
            for (
                column,
                Noisy {
                    value,
                    margin,
                    doubt,
                },
            ) in self.noisy_figures(&mut rel, bounded, release, noise, &spread)
            {
                figures.push(Computed {
                    column,
                    value,
                    doubt: doubt
                        .or(&self
                            .name_doubt(&mut rel, of_others.remove(&column).unwrap_or_default())),
                    margin,
                });
            }
        }
        figures
            .iter_mut()
            .for_each(|figure| figure.doubt = figure.doubt.or(&of_figures[&figure.column]));
        let rel = step(&format!("{}_groups", grouping.name), Some(true), rel);
        let released = Released {
            rows,
            groups: rel,
            is_small,
            has_somebody,
            true_keys,
            aggregates,
        };
        (
            self.show(node, release, &released, figures, of_keys),
            released,
        )
    }

    /// The groups with their exact figures, joined to those with bounded ones if these took a pass of their own.
    fn all_groups(
        &mut self,
        grouping: &Grouping,
        groups: Groups,
        bounded: Option<&Bounded>,
    ) -> Rel {
        let Some((scaled, identity)) = bounded.and_then(|bounded| bounded.by_entity.clone()) else {
            return self.counted_groups(grouping, groups);
        };
        let own = groups.identity();
        // Grouped by entity first, a total of no rows would be lost.
        let has_total = grouping.sets.len() > 1 && grouping.sets.iter().any(Vec::is_empty);
        if !has_total
            && groups
                .figures
                .iter()
                .all(|(column, _)| own.contains(&column.expr()))
        {
            return compute(
                scaled,
                own.iter().filter_map(Expr::column).zip(identity).collect(),
            );
        }
        let on = same_group(grouping, &own, &identity);
        join(
            JoinKind::Left,
            self.counted_groups(grouping, groups),
            scaled,
            on,
        )
    }
}
