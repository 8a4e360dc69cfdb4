//! A release: private rows in, groups out, with a doubt for each group and each figure.
//!
//! | Step | Holds |
//! |---|---|
//! | `…_rows` | The author's `FROM` and `WHERE`, with each row's entity |
//! | `…_quick` | The groups, tested by a cheap lower bound |
//! | `…_groups` | The same with every test settled, and with noise where it is due |

use std::collections::BTreeMap;

use super::noise::{Bounded, Noisy};
use super::reason::Reason;
use super::regroup::Parts;
use super::threshold::{Count, Grouping, Groups, Subset, contributing_rows, same_group};
use super::{Doubt, Enforcer, Extras, Guarded, Tally, step};
use crate::analyze::entities::Unit;
use crate::plan::build::{
    all, any, boolean, compute, count_rows, distinct, filter, join, not, number, subquery, when,
};
use crate::plan::{Aggregate, ColumnId, Expr, Items, JoinKind, Node, Rel};
use crate::rules::{Counted, Figure, Need, Release};
use crate::syntax::functions::{Aggregate as Family, Function};
use crate::syntax::tree::SubqueryKind;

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
    pub true_keys: Vec<Expr>,
    /// The aggregates that each group has.
    pub aggregates: Items,
}

/// One figure of the groups.
struct Computed {
    column: ColumnId,
    value: Expr,
    doubt: Doubt,
    margin: Option<Expr>,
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
        let outer = Doubt::any(node.outer.iter().map(|column| self.extras(*column).doubt));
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
            let mut filter = figure.filter().cloned().unwrap_or_else(|| boolean(true));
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
        let is_small = self.is_small(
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
        if let Some((bounded, noise)) = bounded.as_ref().zip(release.noise.as_ref()) {
            if noise.hides_presence {
                let is_reported = self.passes_noisy_threshold(&mut rel, bounded.entities.clone());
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
                    doubt,
                    margin: Some(margin),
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

    /// True for a group that fails the exact part of the group guard.
    fn is_small(
        &mut self,
        rows: &Prepared,
        groups: &mut Groups,
        release: &Release,
        bounded: Option<&Bounded>,
        is_combined: bool,
    ) -> Expr {
        // The rows that a figure's guard looks at anyway, and that most rows are likely to be among.
        let is_dense = |(column, figure, _): &&(ColumnId, Expr, Doubt)| {
            let is_tested = matches!(
                release.figures[column],
                Figure::Guarded {
                    need: Need::NonZero,
                    ..
                }
            );
            is_tested && figure.filter().is_none() && figure.args[0].case_places().is_empty()
        };
        let dense = rows.figures.iter().find(is_dense).map(|(_, figure, _)| {
            contributing_rows(&self.columns, figure, &self.contribution(&figure.args[0]))[1].clone()
        });
        let everyone = Subset {
            rows: boolean(true),
            witness: dense.unwrap_or_else(|| boolean(true)),
            null_if_empty: None,
        };
        let count = |counted: &Counted| match bounded.filter(|bounded| {
            bounded.by_entity.is_some() && bounded.owner == rows.tallies[&counted.unit]
        }) {
            Some(bounded) => Count {
                has_enough: bounded.entities.clone().infix(">=", number(self.k())),
                is_empty: bounded.entities.clone().infix("=", number(0)),
            },
            None => self.count(
                &rows.grouping,
                groups,
                &rows.tallies[&counted.unit],
                counted.how,
                &everyone,
            ),
        };
        let counts: Vec<_> = release.counted.iter().map(count).collect();
        let hides_presence = release
            .noise
            .as_ref()
            .is_some_and(|noise| noise.hides_presence);
        fails(
            &release.counted,
            &counts,
            (release.empty_is_secret || is_combined) && !hides_presence,
        )
    }

    /// One figure that takes no noise.
    fn figure(
        &mut self,
        rows: &Prepared,
        groups: &mut Groups,
        release: &Release,
        (column, written, _): &(ColumnId, Expr, Doubt),
    ) -> Option<Computed> {
        let name = self.columns.name(*column).to_owned();
        let key = |part: &Expr| {
            Some(
                groups.keys[rows
                    .keys
                    .iter()
                    .position(|(key, _)| Some(*key) == part.column())?]
                .0
                .expr(),
            )
        };
        let figure = if written.function() == Function::Grouping {
            written.replace(&mut |part| key(part))
        } else {
            written.clone()
        };
        let doubt = match &release.figures[column] {
            Figure::Approximate(_) => return None,
            Figure::Count | Figure::Unguarded => Doubt::none(),
            Figure::Constant => {
                let value = when(
                    figure.filter().cloned().unwrap_or_else(|| boolean(true)),
                    figure.args[0].clone(),
                );
                let of = |function| {
                    figure.clone().with_call(|call| {
                        (call.function, call.name) = (function, Function::name(function).to_owned())
                    })
                };
                let values = value.through(Function::Count);
                let is_partly_null = all([
                    values.clone().infix(">", number(0)),
                    values.infix("<", count_rows()),
                ]);
                let varies = any([
                    of(Function::Min).infix("IS DISTINCT FROM", of(Function::Max)),
                    is_partly_null,
                ]);
                let varies = self.add_figure(&mut groups.figures, "varies", varies);
                self.reasons
                    .doubt(Reason::Varies {
                        name: Some(name.clone()),
                    })
                    .only_where(varies)
            }
            Figure::Guarded {
                need,
                counted,
                empty_is_secret,
            } => {
                let is_thin =
                    self.is_thin(rows, groups, &figure, (*need, counted, *empty_is_secret));
                self.reasons
                    .doubt(Reason::Figure {
                        who: self.who(counted),
                        name: Some(name.clone()),
                    })
                    .only_where(is_thin)
            }
        };
        Some(Computed {
            column: *column,
            value: self.add_figure(&mut groups.figures, &name, figure),
            doubt,
            margin: None,
        })
    }

    /// True where too few are behind `figure`.
    fn is_thin(
        &mut self,
        rows: &Prepared,
        groups: &mut Groups,
        figure: &Expr,
        (need, counted, empty_is_secret): (Need, &[Counted], bool),
    ) -> Expr {
        let value = figure
            .argument()
            .map_or_else(|| number(1), |value| self.contribution(value));
        let [read, not_zero] = contributing_rows(&self.columns, figure, &value);
        let is_null_if_empty = matches!(figure.family(), Some(Family::Selector | Family::Truth))
            || matches!(figure.function(), Function::Sum | Function::Avg);
        let witness = if need == Need::NonZero {
            not_zero
        } else {
            read.clone()
        };
        let mut subsets = vec![Subset {
            rows: read,
            witness: witness.clone(),
            null_if_empty: is_null_if_empty.then(|| figure.clone()),
        }];
        subsets.extend((need == Need::NonZero).then(|| Subset {
            rows: witness.clone(),
            witness,
            null_if_empty: None,
        }));
        any(subsets
            .iter()
            .map(|subset| {
                let counts: Vec<_> = counted
                    .iter()
                    .map(|own| {
                        self.count(
                            &rows.grouping,
                            groups,
                            &rows.tallies[&own.unit],
                            own.how,
                            subset,
                        )
                    })
                    .collect();
                fails(counted, &counts, empty_is_secret)
            })
            .collect::<Vec<_>>())
    }

    /// The groups as the rest of the query sees them, under the author's own columns.
    fn show(
        &mut self,
        node: &Node,
        release: &Release,
        released: &Released,
        figures: Vec<Computed>,
        of_keys: Doubt,
    ) -> Guarded {
        let (is_total, is_inner) = (
            released.rows.keys.is_empty(),
            self.analysis.entities.is_inner(node),
        );
        let hides_presence = release
            .noise
            .as_ref()
            .is_some_and(|noise| noise.hides_presence);
        let who = self.who(&release.counted);
        let guard = self.reasons.doubt(match (hides_presence, is_total) {
            (true, true) => Reason::NoisyGroup,
            (true, false) => Reason::NoisyGroups,
            _ if release.empty_is_secret => Reason::GroupOrEmpty { who },
            _ => Reason::Group { who },
        });
        // A `HAVING` on counts could single one withheld group out for a total.
        let mut shown = Guarded {
            faithful: release.early_terms.is_empty(),
            ..released.groups.clone().into()
        };
        let mut small = guard.clone().only_where(released.is_small.clone());
        let is_listed_anyway = release
            .noise
            .as_ref()
            .is_some_and(|noise| hides_presence && noise.has_public_groups);
        if hides_presence && !is_total {
            self.throughout = self.throughout.or(&guard);
            if !is_listed_anyway {
                (shown.rel, shown.may_lack, small) = (
                    filter(shown.rel, [not(released.is_small.clone())]),
                    guard,
                    Doubt::none(),
                );
            }
        }
        let gone = self.name_doubt(&mut shown.rel, small.or(&of_keys));
        // An exact inner release keeps its true values, so that the figures over its rows are exact.
        let keeps_true_values = is_inner && release.noise.is_none();
        let removes =
            !keeps_true_values && !is_listed_anyway && (!is_total || release.stands_alone);
        let gone_too = if removes {
            gone.clone().unshown()
        } else {
            gone.clone()
        };

        let mut items = Items::new();
        let mut define = |this: &mut Self, column: ColumnId, value: Expr, mut extras: Extras| {
            let is_steered = this
                .analysis
                .parameters
                .chosen(&this.analysis.index, &column.expr())
                .is_some();
            extras.is_blanked = true;
            extras.truth = Some(value.clone()).filter(|_| extras.margin.is_none() && !is_steered);
            items.push((
                column,
                if keeps_true_values {
                    value
                } else {
                    extras.doubt.blank(value)
                },
            ));
            this.extras.insert(column, extras);
        };
        for ((column, carried), value) in released.rows.keys.iter().zip(&released.true_keys) {
            let is_open =
                (release.open_keys.contains(column) || is_listed_anyway) && carried.is_none();
            define(
                self,
                *column,
                value.clone(),
                Extras {
                    doubt: if is_open {
                        Doubt::none()
                    } else {
                        gone_too.clone()
                    },
                    ..Extras::default()
                },
            );
        }
        let mut blanks = Doubt::none();
        for Computed {
            column,
            value,
            doubt,
            margin,
        } in figures
        {
            let is_level = node.parts_of(column)[0].function() == Function::Grouping;
            let doubt = if is_level {
                Doubt::none()
            } else {
                self.name_doubt(&mut shown.rel, gone_too.otherwise(doubt))
            };
            let margin =
                margin.map(|margin| self.name(&mut shown.rel, "margin", doubt.blank(margin)));
            blanks = blanks.or(&doubt);
            define(
                self,
                column,
                value,
                Extras {
                    doubt,
                    is_bare_figure: margin.is_none() && !is_level,
                    margin,
                    ..Extras::default()
                },
            );
        }
        let unread = node
            .aggregate()
            .into_iter()
            .flat_map(|aggregate| &aggregate.figures)
            .filter(|(column, _)| !release.figures.contains_key(column));
        items.extend(unread.map(|(column, figure)| (*column, self.nothing_like(figure))));
        shown.rel = compute(shown.rel, items);

        match (is_inner, keeps_true_values) {
            (true, true) => {}
            // Private rows meet only what could be shown, so the result may lack some of them.
            (true, false) => {
                let anywhere = self.anywhere(&shown.rel, gone.or(&blanks));
                self.throughout = self.throughout.or(&anywhere);
                shown = filter(shown.rel, removes.then(|| gone.is_clear())).into();
            }
            (false, _) => shown.hidden = if removes { gone } else { Doubt::none() },
        }
        shown
    }

    /// Where a public row has some of the private `rows` that `matches` pick, and fewer than k entities.
    pub(super) fn has_few(
        &mut self,
        rows: &Guarded,
        matches: Vec<Expr>,
        counted: &[Counted],
    ) -> Doubt {
        let grouping = Grouping {
            name: "found".to_owned(),
            rows: filter(rows.rel.clone(), matches),
            keys: Vec::new(),
            sets: vec![Vec::new()],
            is_joinable: false,
            parts: None,
        };
        let (mut groups, everyone) = (
            self.groups(&grouping),
            Subset {
                rows: boolean(true),
                witness: boolean(true),
                null_if_empty: None,
            },
        );
        let counts: Vec<_> = counted
            .iter()
            .map(|own| {
                self.count(
                    &grouping,
                    &mut groups,
                    &rows.tallies[&own.unit],
                    own.how,
                    &everyone,
                )
            })
            .collect();
        let mut rel = self.counted_groups(&grouping, groups);
        let is_small = self.add_column(&mut rel, "too_small", fails(counted, &counts, false));
        let is_small = subquery(
            SubqueryKind::Scalar,
            rel,
            is_small.column().into_iter().collect(),
        );
        self.reasons
            .doubt(Reason::Group {
                who: self.who(counted),
            })
            .only_where(is_small)
    }
}

/// True if some unit has a few, or if there is nobody at all where that is a secret.
fn fails(counted: &[Counted], counts: &[Count], empty_is_secret: bool) -> Expr {
    let has_few = counts
        .iter()
        .map(|count| not(any([count.has_enough.clone(), count.is_empty.clone()])));
    let sources = counted
        .iter()
        .zip(counts)
        .filter(|(own, _)| matches!(own.unit, Unit::Source(_)));
    let has_nobody = empty_is_secret.then(|| all(sources.map(|(_, count)| count.is_empty.clone())));
    any(has_few.chain(has_nobody))
}
